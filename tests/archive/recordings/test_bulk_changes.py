import pytest
from django.urls import reverse
from lxml import html

from archive.core.exceptions import ConflictError
from archive.recordings.models import BulkChange, BulkChangeItem, Collection, Recording
from archive.recordings.services import metadata
from archive.recordings.services.bulk_changes import apply_bulk_change, undo_bulk_change
from tests.support.factories import make_client, make_recording

pytestmark = pytest.mark.django_db
CHANGE_URL = "/api/v1/recordings/change/"


def dump_state():
    fields = [
        *metadata.DESCRIPTIVE_FIELDS,
        *metadata.ARCHIVIST_ONLY_FIELDS,
        "access",
        "sealed",
        "sealed_until",
    ]
    recordings = Recording.objects.order_by("pk").values(*fields, "readers", "sort_date", "edited_fields")
    return list(recordings), list(Collection.objects.values("show_suggestions"))


def submit_confirmation(client, response):
    [form] = html.fromstring(response.content).xpath("//form[.//button[@name='confirm']]")
    return client.post("/recordings/change/", dict(form.form_values(), confirm=""), format="multipart")


def test_api_previews_applies_and_undoes_exactly(archivist, indexer, searcher):
    first = make_recording("One.", assignee=indexer, sealed=True, sealed_until="2040-01-01")
    metadata.update_recording(first, archivist, date="1975")
    second = make_recording("Two.", access="staff", rights="Ours", edited_fields=["rights"])
    first.collection.indexers.add(indexer)
    destination, client = Collection.objects.create(name="Harbour"), make_client(archivist)
    request = {
        "recordings": [first.pk, second.pk],
        "collection": destination.pk,
        "access": "readers",
        "sealed": False,
        "rights": "Theirs",
        "date": "1980",
        "subjects": ["Boats"],
        "readers": ["searcher"],
        "show_suggestions": True,
    }
    initial_state = dump_state()
    plan = client.post(CHANGE_URL, request | {"dry_run": True}).json()
    assert (plan["recording_count"], plan["collection_count"], plan["unassigned_count"]) == (2, 1, 1)
    assert dump_state() == initial_state

    location = client.post(CHANGE_URL, request | {"revisions": plan["revisions"]})["Location"]
    stored = Recording.objects.values_list(
        "collection__show_suggestions", "collection", "assignee", "readers"
    )
    assert set(stored) == {(True, destination.pk, None, searcher.pk)}
    assert "Location" not in client.post(CHANGE_URL, request)

    assert client.post(f"{location}undo/").data["undone_at"]
    assert dump_state() == initial_state
    assert "already been undone" in client.post(f"{location}undo/").data["detail"]


def test_undo_names_the_later_change_and_works_in_reverse_order(archivist):
    recording = make_recording("One.", access="staff", title="Harvest")
    first = apply_bulk_change([recording.pk], archivist, access="readers")
    second = apply_bulk_change([recording.pk], archivist, access="public")
    metadata.update_recording(recording, archivist, narrator="Ruth")
    with pytest.raises(
        ConflictError, match=f"access of “Harvest” was changed later by bulk change {second.pk}"
    ):
        undo_bulk_change(first, archivist)
    undo_bulk_change(second, archivist)
    undo_bulk_change(first, archivist)
    assert Recording.objects.values_list("access", "narrator").get() == ("staff", "Ruth")


def test_undo_conflicts_after_edit_back_to_same_value(archivist):
    recordings = [make_recording("One."), make_recording("Two.")]
    change = apply_bulk_change([recording.pk for recording in recordings], archivist, access="staff")
    for level in ("readers", "staff"):
        metadata.update_recording(recordings[1], archivist, access=level)
    response = make_client(archivist).post(reverse("bulk-change-undo", args=[change.pk]), follow=True)
    assert f"access of “{recordings[1]}” was changed later by an edit" in response.text
    assert set(Recording.objects.values_list("access", flat=True)) == {"staff"}


def test_deleted_recording_leaves_no_previous_value(archivist):
    deleted, retained = make_recording("One.", description="Secret"), make_recording("Two.")
    change = apply_bulk_change([deleted.pk, retained.pk], archivist, description="New")
    make_client(archivist).delete(reverse("api:recording", args=[deleted.pk]))
    assert list(BulkChangeItem.objects.values_list("previous_value", flat=True)) == [""]
    undo_bulk_change(change, archivist)
    assert Recording.objects.get().description == ""


def test_page_changes_only_what_the_confirmation_counted(archivist):
    previewed_recording, client = make_recording("One.", access="staff"), make_client(archivist)
    page = client.post("/recordings/change/", {"all": "", "access": "public"}, format="multipart")
    assert "Change 1 recording?" in page.text
    make_recording("Imported meanwhile.", access="staff")
    assert submit_confirmation(client, page).status_code == 302
    assert submit_confirmation(client, page).status_code == 302
    assert list(Recording.objects.filter(access="public")) == [previewed_recording]
    assert BulkChange.objects.count() == 1


def test_confirmation_names_the_collections_that_change(archivist):
    make_recording("One.", suggestions=False)
    client, data = make_client(archivist), {"all": "", "show_suggestions": "True"}
    page = client.post("/recordings/change/", data, format="multipart")
    assert "Show, marked as automatic" in page.text
    assert "every recording in Careful collection" in page.text
    submit_confirmation(client, page)
    assert Collection.objects.get().show_suggestions


def test_stale_confirmation_conflicts(archivist):
    recording, client = make_recording("One.", access="readers"), make_client(archivist)
    page = client.post("/recordings/change/", {"all": "", "access": "public"}, format="multipart")
    metadata.update_recording(recording, archivist, access="staff")
    conflict = submit_confirmation(client, page)
    assert (conflict.status_code, Recording.objects.get().access) == (409, "staff")
    submit_confirmation(client, conflict)
    assert Recording.objects.get().access == "public"
