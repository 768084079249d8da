import pytest
from django.urls import reverse
from lxml import html

from archive.recordings.models import Collection
from archive.recordings.services.restrictions import create_name_restriction, create_restrictions
from tests.support.factories import make_client, make_recording

pytestmark = pytest.mark.django_db
NAME = "Zora Quill"


def list_ids(user=None, **query):
    """Return the listed ids, after checking that the page and the API agree."""
    client = make_client(user)
    ids = [item["id"] for item in client.get(reverse("api:recordings"), query).data["results"]]
    page = html.fromstring(client.get(reverse("recordings"), query).content)
    assert page.xpath("//td[@class='title']/a/@href") == [reverse("recording", args=[pk]) for pk in ids]
    return ids


def test_filter_ignores_case_and_accents():
    recording = make_recording("Words.", narrator="Émile Müller", title="Harvest")
    make_recording("Words.", narrator="Emile Roux")
    assert list_ids(q="emile MULLER harv") == list_ids(q="émile müller") == [recording.pk]


@pytest.mark.parametrize("scope", ["archive", "recording"])
def test_restricted_name_is_in_no_public_field(archivist, scope):
    collection = Collection.objects.create(name=f"{NAME} papers", description=f"Given by {NAME}.")
    fields = dict.fromkeys(["title", "narrator", "interviewer", "source", "description", "rights"], NAME)
    recording = make_recording(
        "Words.",
        collection=collection,
        accession="Quill-1",
        subjects=["Quill, Zora"],
        keywords=["Quill"],
        **fields,
    )
    recording.parts.create(name="Zora Quill.mp3", url="https://example.org/zora-quill.mp3")
    make_recording("Another recording.", collection=collection)
    create_name_restriction(NAME, archivist, recording=recording if scope == "recording" else None)
    for url in [
        reverse("recordings"),
        reverse("recordings", query={"collection": collection.pk}),
        reverse("api:recordings"),
        reverse("api:recording", args=[recording.pk]),
        reverse("api:collections"),
        reverse("api:collection", args=[collection.pk]),
    ]:
        public_response = make_client().get(url)
        assert public_response.status_code == 200
        assert "quill" not in public_response.text.lower(), url
        assert "Quill" in make_client(archivist).get(url).text, url
    for query in ("quill", "zor", "uill-1"):
        assert (list_ids(q=query), list_ids(archivist, q=query)) == ([], [recording.pk])


def test_restricted_passage_is_not_found_through_the_title(archivist):
    recording = make_recording("I met Zora Quill there.", title="Harvest with Zora Quill")
    create_restrictions(recording, archivist, [range(2, 4)])
    assert (list_ids(q="quill"), list_ids(q="harvest")) == ([], [recording.pk])


def test_order_does_not_reveal_a_restricted_initial(archivist):
    restricted_recording, other = (
        make_recording("Words.", title=NAME),
        make_recording("Words.", title="Orchards"),
    )
    create_name_restriction(NAME, archivist, pseudonym="Anna")
    assert list_ids() == [restricted_recording.pk, other.pk]
    assert list_ids(archivist) == [other.pk, restricted_recording.pk]


def test_staff_filters_and_orders(indexer, searcher):
    editable_recording = make_recording("Words.", review="done", title="B", sort_date="1990-01-01")
    other = make_recording("Words.", review="done", title="A", sort_date="1980-01-01", suggestions=False)
    editable_recording.collection.indexers.add(indexer)
    assert (
        list_ids(indexer, review="done")
        == list_ids(collection=editable_recording.collection_id)
        == [editable_recording.pk]
    )
    assert list_ids(searcher, review="new") == list_ids(order="date") == [other.pk, editable_recording.pk]
    assert list_ids(order="added", kind="interview") == [other.pk, editable_recording.pk]
    assert list(make_client().get(reverse("api:recordings"), {"order": "x"}).data) == ["order"]
