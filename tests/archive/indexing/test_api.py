import json

import pytest
from django.urls import reverse

from archive.formats.documents import Unit
from tests.support.factories import make_client, make_recording, make_term

EDGE_CASE_VALUES = ["nan", "inf", -1, 10**30, "\0", "\ud800", None, [], [None], {}, {"title": 1}, True]


@pytest.mark.parametrize("units", [[Unit("one two", 0, 2), Unit("three four", 2, 4)], []])
def test_invalid_field_values_cause_no_server_error(archivist, units):
    recording, client = make_recording(*units), make_client(archivist)
    segment = recording.segments.last() or recording.segments.create(start=5)
    decision = {"term": make_term("Wheat").uri, "status": "confirmed"}
    routes = [
        ("decide", [segment.pk], decision, "term status was"),
        ("complete", [segment.pk], {}, "terms"),
        ("decide-all", [], decision, "segments min_score"),
        ("segment-edit", [segment.pk], {}, "title was is_story"),
        ("move", [segment.pk], {}, "word time"),
        ("split", [recording.pk], {}, "word time"),
        ("correct", [recording.pk, 0], {}, "speaker was"),
    ]
    for name, arguments, body, fields in routes:
        for payload in [
            [],
            *(body | {field: value} for field in fields.split() for value in EDGE_CASE_VALUES),
        ]:
            response = client.post(
                reverse(f"api:{name}", args=arguments), json.dumps(payload), content_type="application/json"
            )
            assert response.status_code in (200, 400, 409), (name, payload)
    assert client.get(reverse("api:segments", args=[recording.pk])).status_code == 200
