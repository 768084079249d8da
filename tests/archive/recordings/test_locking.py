"""Stale writes to a recording or collection, and access settings that contradict each other."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from django.db import connection, transaction
from django.urls import reverse
from lxml import html

from archive.imports.services.deletion import delete_recording
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Collection, Recording, Restriction
from archive.recordings.services import metadata
from archive.recordings.services.bulk_changes import apply_bulk_change
from archive.recordings.services.restrictions import create_name_restriction
from archive.recordings.services.term_sources import rescan_recordings
from archive.thesaurus.services.versioning import lock_thesaurus
from tests.support.factories import make_client, make_recording, make_term
from tests.support.servers import wait_until

pytestmark = pytest.mark.django_db


def read_form(response):
    """Return what a browser would submit for the page's main form."""
    [form] = html.fromstring(response.content).xpath("//main//form[@class='form-fields']")
    values = {}
    for name, value in form.form_values():
        values.setdefault(name, []).append(value.lstrip("\n").replace("\n", "\r\n"))
    return values


def submit_form(client, url, form, **changes):
    values = {name: value for name, value in (form | changes).items() if value is not None}
    return client.post(url, values, format="multipart")


def test_description_conflict_keeps_input_and_shows_other_changes(archivist):
    recording, client = make_recording("Words.", subjects=["Wheat", "Barns"]), make_client(archivist)
    url = reverse("recording-edit", args=[recording.pk])
    stale_form = read_form(client.get(url))
    metadata.update_recording(recording, archivist, title="Theirs", narrator="Ruth")

    response = submit_form(client, url, stale_form, title="Mine", description="Long\r\nnotes")
    assert response.status_code == 409
    assert "changed to “Theirs”" in response.text
    assert Recording.objects.values_list("title", "description").get() == ("Theirs", "")
    form = read_form(response)
    assert (form["title"], form["narrator"], form["description"]) == (["Mine"], ["Ruth"], ["Long\r\nnotes"])

    metadata.update_recording(recording, archivist, narrator="Ruth Ames", subjects=["Oats"])
    assert submit_form(client, url, form).status_code == 302
    stored = Recording.objects.values_list("title", "narrator", "description", "subjects").get()
    assert stored == ("Mine", "Ruth Ames", "Long\r\nnotes", ["Oats"])


def test_access_conflict_on_level_and_grants(archivist, searcher, indexer):
    recording, client = make_recording("Words.", access="readers"), make_client(archivist)
    url = reverse("recording-access", args=[recording.pk])
    stale_form = read_form(client.get(url))
    metadata.set_access(recording, archivist, access="staff", readers=[indexer])

    response = submit_form(client, url, stale_form, access="public", readers=searcher.pk, phrase="Ada Quill")
    assert response.status_code == 409
    assert "changed to “Staff only”" in response.text
    assert "changed to “indexer”" in response.text
    assert read_form(response)["phrase"] == ["Ada Quill"]
    assert submit_form(client, url, stale_form, media_withheld="on").status_code == 302
    assert Recording.objects.values_list("access", "media_withheld", "readers").get() == (
        "staff",
        True,
        indexer.pk,
    )


def test_collection_form_conflict(archivist):
    collection, client = Collection.objects.create(name="Harbour"), make_client(archivist)
    url = reverse("collection-edit", args=[collection.pk])
    stale_form = read_form(client.get(url))
    metadata.save_collection(collection, archivist, description="Theirs")
    response = submit_form(client, url, stale_form, description="Mine")
    assert (response.status_code, read_form(response)["description"]) == (409, ["Mine"])
    assert submit_form(client, url, stale_form, name="Harbour voices").status_code == 302
    assert Collection.objects.values_list("name", "description").get() == ("Harbour voices", "Theirs")


@pytest.mark.parametrize(("route", "other_field"), [("api:recording", "title"), ("api:collection", "name")])
def test_api_conflicts_only_on_the_same_field(archivist, route, other_field):
    recording, client = make_recording("Words."), make_client(archivist)
    url = reverse(route, args=[recording.pk if route == "api:recording" else recording.collection_id])
    revision = client.get(url).data["revision"]
    assert client.patch(url, {"description": "First", "revision": revision}).data["revision"] > revision
    conflict = client.patch(url, {"description": "Second", "revision": revision})
    assert conflict.status_code == 409
    assert "description" in conflict.data["detail"]
    assert client.patch(url, {"description": "First", "revision": revision}).status_code == 200
    assert client.patch(url, {other_field: "Other", "revision": revision}).data["description"] == "First"
    assert client.patch(url, {"description": "Third"}).data["description"] == "Third"


def test_restriction_conflicts_only_with_a_text_change(archivist):
    recording, client = make_recording("One two three."), make_client(archivist)
    url = reverse("api:restrictions", args=[recording.pk])
    request = {"first_word": 0, "end_word": 1, "revision": recording.revision}
    metadata.update_recording(recording, archivist, title="Harvest")
    assert client.post(url, request).data["revision"] == Recording.objects.get().revision
    with lock_for_update(recording):
        recording.text_revision = recording.revision
    assert client.post(url, request).status_code == 409
    assert Restriction.objects.count() == 1


def test_api_seal_date_requires_seal(archivist):
    url, client = reverse("api:recording", args=[make_recording("Words.").pk]), make_client(archivist)
    assert list(client.patch(url, {"sealed_until": "2040-01-01"}).data) == ["sealed_until"]
    assert client.patch(url, {"sealed_until": "2040-01-01", "sealed": True}).data["sealed"]
    assert client.patch(url, {"sealed": False}).data["sealed_until"] is None


def test_stored_date_without_seal_is_reported(archivist):
    recording, client = make_recording("Words.", sealed_until=date(2040, 1, 1)), make_client(archivist)
    url = reverse("recording-access", args=[recording.pk])
    page = client.get(url)
    assert "but it is not sealed" in page.text
    assert (
        "Select Sealed"
        in submit_form(client, url, read_form(page), media_withheld="on")
        .context["form"]
        .errors["sealed_until"][0]
    )
    assert submit_form(client, url, read_form(page), sealed="on").status_code == 302
    assert submit_form(client, url, read_form(client.get(url)), sealed=None).status_code == 302
    assert Recording.objects.values_list("sealed", "sealed_until").get() == (False, None)


def test_name_match_cannot_be_removed_individually(archivist):
    recording, client = make_recording("Ada Quill sang.", "Then Quill left."), make_client(archivist)
    rule = create_name_restriction("Ada Quill", archivist, collection=recording.collection)
    page = html.fromstring(client.get(reverse("recording-access", args=[recording.pk])).content)
    assert [cell.text_content() for cell in page.xpath("//table[@id='name-rules']//td")] == [
        "Ada Quill",
        "This collection",
        "2 matches",
    ]
    assert not page.xpath("//a[contains(@href, '/lift/')]")
    match = rule.matches.first()
    assert client.get(reverse("lift", args=[match.pk])).url == rule.get_absolute_url()
    client.post(reverse("lift", args=[match.pk]))
    assert client.delete(reverse("api:restriction", args=[match.pk])).status_code == 400
    assert rule.matches.count() == 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "Nothing was restricted"),
        ({"end_word": 9}, "word_count=1"),
        ({"phrase": "Quill"}, "matches nothing"),
    ],
)
def test_restrict_reports_when_nothing_is_withheld(archivist, data, message):
    url = reverse("restrict", args=[make_recording("Words.").pk])
    response = make_client(archivist).post(url, data, format="multipart", follow=True)
    assert message in response.text
    assert "notice success" not in response.text
    assert "#" not in response.redirect_chain[0][0]


def test_removed_indexer_is_unassigned(archivist, indexer):
    recording = make_recording("Words.", assignee=indexer)
    recording.collection.indexers.add(indexer)
    metadata.save_collection(recording.collection, archivist, indexers=[])
    assert Recording.objects.get().assignee is None


def test_stale_form_cannot_publish_after_concurrent_unsealing(archivist):
    recording, client = make_recording("Words.", access="staff", sealed=True), make_client(archivist)
    url = reverse("recording-access", args=[recording.pk])
    stale_form = read_form(client.get(url))
    metadata.update_recording(recording, archivist, sealed=False)

    response = submit_form(client, url, stale_form, access="public")
    assert (response.status_code, Recording.objects.get().access) == (409, "staff")
    assert "changed to “No”. Save again to loosen access anyway." in response.text
    assert submit_form(client, url, read_form(response)).status_code == 302
    assert Recording.objects.values_list("access", "sealed").get() == ("public", False)


@pytest.mark.parametrize(
    ("concurrent_change", "stale_change", "expected_status"),
    [
        ({"sealed": False}, {"access": "public"}, 409),
        ({"access": "public"}, {"sealed": False}, 409),
        ({"access": "public"}, {"media_withheld": False}, 409),
        ({"media_withheld": False}, {"readers": ["searcher"]}, 409),
        ({"sealed": False}, {"access": "staff"}, 200),
        ({"sealed": False}, {"title": "Harvest"}, 200),
        ({"title": "Harvest"}, {"access": "public"}, 200),
    ],
)
def test_stale_api_write_that_loosens_access_conflicts_with_other_access_changes(
    archivist, searcher, concurrent_change, stale_change, expected_status
):
    recording = make_recording("Words.", access="readers", sealed=True, media_withheld=True)
    client, url = make_client(archivist), reverse("api:recording", args=[recording.pk])
    assert client.patch(url, concurrent_change).status_code == 200
    assert client.patch(url, stale_change | {"revision": recording.revision}).status_code == expected_status


def count_lock_waiters():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no row locks.")
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    "write_recording",
    [
        lambda recording, user: metadata.set_access(recording, user, access="staff"),
        lambda recording, user: metadata.update_recording(recording, user, access="staff"),
        lambda recording, user: apply_bulk_change([recording.pk], user, access="staff"),
        lambda recording, user: create_name_restriction("Quill", user),
        lambda recording, user: delete_recording(recording, user),
    ],
    ids=["set_access", "update", "bulk_change", "name_restriction", "delete"],
)
def test_recording_write_does_not_deadlock_with_thesaurus_write(archivist, write_recording):
    make_term("Threshing", is_drafted=True)
    recording = make_recording("Quill came.", subjects=["Threshing"])

    def run_write():
        try:
            write_recording(recording, archivist)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as executor:
        with transaction.atomic():
            lock_thesaurus()
            future = executor.submit(run_write)
            wait_until(count_lock_waiters)
            rescan_recordings(Recording.objects.all())
        future.result()
