import json

import pytest
from django.urls import reverse

from archive.recordings.api.serializers import BulkSerializer, CollectionSerializer
from tests.support.factories import make_client, make_recording

EDGE_CASE_VALUES = ["a\0b", "\ud800", 10**30, -1, "", None, True, {"a": 1}]


@pytest.mark.parametrize(
    "edge_case_value", [*EDGE_CASE_VALUES, *([value] for value in EDGE_CASE_VALUES)], ids=ascii
)
def test_edge_case_values_cause_no_server_error(archivist, edge_case_value):
    recording, client = make_recording("Some words."), make_client(archivist)

    def send_json(method, url, **fields):
        return client.generic(method, url, json.dumps(fields), "application/json").status_code

    for name in BulkSerializer.Meta.fields:
        fields = {"recordings": [recording.pk], name: edge_case_value}
        assert send_json("POST", reverse("api:recordings-change"), **fields) in (200, 204, 400, 404)
    for name in CollectionSerializer.Meta.fields:
        url = reverse("api:collection", args=[recording.collection_id])
        assert send_json("PATCH", url, **{name: edge_case_value}) in (200, 400)
