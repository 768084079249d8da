import pytest
from django.urls import reverse
from lxml import html

from tests.support.factories import make_client, make_recording, make_term

pytestmark = pytest.mark.django_db


def test_checkbox_labels_have_no_colon(archivist):
    recording, term = make_recording("Words."), make_term("Wheat")
    pages = [f"/recordings/{recording.pk}/{page}/" for page in ("access", "files")]
    for url in [*pages, "/collections/new/", "/imports/", reverse("term-edit", args=[term.pk])]:
        checkboxes = html.fromstring(make_client(archivist).get(url).text).xpath("//input[@type='checkbox']")
        assert {
            checkbox.label.text.endswith(":") for checkbox in checkboxes if checkbox.label is not None
        } == {False}


def test_collection_form_omits_indexers_field_without_indexers(archivist, request):
    assert "<legend>Indexers" not in make_client(archivist).get("/collections/new/").text
    request.getfixturevalue("indexer")
    assert "<legend>Indexers" in make_client(archivist).get("/collections/new/").text
