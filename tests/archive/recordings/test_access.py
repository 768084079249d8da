from datetime import date

import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.urls import reverse

from archive.accounts.models import AuditLogEntry
from archive.formats.documents import Unit
from archive.recordings.models import Permission, Recording, Segment
from archive.recordings.redaction import Audience, RecordingContent, Redactor, redact_segments
from archive.recordings.services import metadata
from archive.recordings.services.restrictions import (
    create_name_restriction,
    create_restrictions,
    delete_name_restriction,
    delete_restriction,
)
from tests.support.factories import make_assignment, make_client, make_recording, make_term
from tests.support.forms import get_form_values

pytestmark = pytest.mark.django_db
ANONYMOUS_USER = AnonymousUser()


def get_highest_permission(recording, viewer):
    return max(
        (permission for permission in Permission if recording.has_permission(viewer, permission)),
        default=None,
    )


@pytest.mark.parametrize(
    ("fields", "anonymous_permission", "reader_permission"),
    [
        ({"access": "public"}, Permission.PLAY_MEDIA, Permission.PLAY_MEDIA),
        ({"access": "readers"}, None, Permission.PLAY_MEDIA),
        ({"access": "staff"}, None, None),
        ({"sealed": True, "sealed_until": date(2001, 1, 1)}, Permission.LIST, Permission.LIST),
        ({"media_withheld": True}, Permission.READ, Permission.READ),
    ],
)
def test_access_settings_determine_permissions(
    fields, anonymous_permission, reader_permission, searcher, indexer, archivist
):
    recording = make_recording("Words.", **fields)
    assert [get_highest_permission(recording, viewer) for viewer in (ANONYMOUS_USER, searcher, indexer)] == [
        anonymous_permission,
        reader_permission,
        reader_permission,
    ]
    recording.collection.indexers.add(indexer)
    assert (
        get_highest_permission(recording, indexer)
        == get_highest_permission(recording, archivist)
        == Permission.EDIT
    )


def test_grant_applies_to_one_recording_and_reader(searcher, indexer, archivist):
    granted_recording, other = make_recording("One.", access="staff"), make_recording("Two.", access="staff")
    metadata.set_access(granted_recording, archivist, readers=[searcher])
    assert (
        get_highest_permission(granted_recording, searcher),
        get_highest_permission(other, searcher),
        get_highest_permission(granted_recording, indexer),
    ) == (
        Permission.PLAY_MEDIA,
        None,
        None,
    )
    assert (AuditLogEntry.objects.get().user, AuditLogEntry.objects.get().change) == (
        "archivist",
        "granted to searcher",
    )


def test_tighten_access_never_loosens():
    recording = make_recording("Words.", access="readers")
    metadata.tighten_access(recording, None, "public")
    assert Recording.objects.get().access == "readers"
    metadata.tighten_access(recording, None, "staff")
    assert Recording.objects.get().access == "staff"


def test_sealed_recording_returns_listing_and_reminds_staff(archivist):
    sealed = make_recording("Words.", sealed=True, sealed_until=date(2001, 1, 1), description="A confession")
    response = make_client().get(f"/api/v1/recordings/{sealed.pk}/")
    assert response.json()["title"] == sealed.title
    assert "confession" not in response.text
    assert "was due for review" in make_client(archivist).get("/recordings/").text
    assert "was due for review" not in make_client().get("/recordings/").text


def test_name_restriction_redacts_every_mention(archivist):
    recording = make_recording(
        "I met Ada Quill.", "Ada Quill's dog barked.", Unit("Yes.", speaker="ADA QUILL")
    )
    make_client(archivist).post(
        f"/recordings/{recording.pk}/restrict/", {"phrase": "ada quill"}, format="multipart"
    )
    units = RecordingContent(Recording.objects.get(), Audience.PUBLIC).units
    assert [unit.text for unit in units] == ["I met ▒ ▒", "▒ ▒ dog barked.", "Yes."]
    assert "QUILL" not in units[2].speaker
    assert get_highest_permission(recording, ANONYMOUS_USER) == Permission.READ
    delete_name_restriction(recording.name_restrictions.get(), archivist)
    assert get_highest_permission(recording, ANONYMOUS_USER) == Permission.PLAY_MEDIA


def test_bulk_change_is_atomic(archivist, indexer):
    indexed_recording, other = (
        make_recording("One.", access="staff"),
        make_recording("Two.", access="staff", suggestions=False),
    )
    indexed_recording.collection.indexers.add(indexer)
    change = {"recordings": [indexed_recording.pk, other.pk], "access": "public", "assignee": "indexer"}
    assert make_client(archivist).post("/api/v1/recordings/change/", change).status_code == 400
    assert not Recording.objects.filter(access="public").exists()


def test_stale_access_form_preserves_concurrent_change(archivist):
    recording = make_recording("Words.", access="public")
    stale_form = {
        "access": "public",
        "initial-access": "public",
        "media_withheld": "on",
        "initial-media_withheld": "False",
    }
    metadata.set_access(recording, archivist, access="staff")
    make_client(archivist).post(f"/recordings/{recording.pk}/access/", stale_form, format="multipart")
    assert Recording.objects.values_list("access", "media_withheld").get() == ("staff", True)


def test_delete_removes_rows_and_files(archivist, django_capture_on_commit_callbacks):
    recording = make_recording("Words.")
    name = recording.parts.create(file=ContentFile(b"audio", "interview.mp3")).file.name
    with django_capture_on_commit_callbacks(execute=True):
        assert make_client(archivist).delete(f"/api/v1/recordings/{recording.pk}/").status_code == 204
    assert not Recording.objects.exists()
    assert not default_storage.exists(name)


def test_stale_description_form_preserves_concurrent_subjects(archivist):
    recording, client = make_recording("Words.", subjects=["Wheat", "Barns"]), make_client(archivist)
    url = f"/recordings/{recording.pk}/edit/"
    stale_form = get_form_values(client, url)
    Recording.objects.update(subjects=["Schools"])
    client.post(url, stale_form | {"keywords": "horses\r\n\r\nmud"}, format="multipart")
    assert Recording.objects.values_list("subjects", "keywords").get() == (["Schools"], ["horses", "mud"])


def test_bulk_change_ignores_out_of_range_id(archivist):
    form_data = {"recordings": [make_recording("Words.").pk, "9" * 30], "access": "staff"}
    response = make_client(archivist).post(reverse("recordings-change"), form_data, format="multipart")
    assert "Change 1 recording?" in response.text


def test_untitled_recordings_are_sorted_by_accession(archivist):
    for title, accession in [("Barns", "1"), ("", "C-1"), ("apples", "2")]:
        make_recording("Words.", title=title, accession=accession)
    results = make_client(archivist).get("/api/v1/recordings/").data["results"]
    assert [recording["accession"] for recording in results] == ["2", "1", "C-1"]


@pytest.mark.parametrize("name_form", ["Quill's", "“Quill”", "Quills,"])
def test_speaker_label_is_redacted_for_any_name_form(name_form):
    units = [Unit(f"{name_form} dog", speaker="Ruth"), Unit("Yes.", speaker="ADA QUILL")]
    assert [unit.speaker for unit in Redactor(()).redact_units(units, [range(1)])] == ["Ruth", ""]


def test_restricted_phrase_is_redacted_in_metadata_of_other_segments(archivist):
    recording = make_recording("We met Shields there.", "He talked.", "He sang.", "He left.", "It rained.")
    _, summary_segment, keyword_segment, term_segment, other = recording.segments.all()
    recording.segments.filter(pk=summary_segment.pk).update(summary="How M.J. Shields's voice carried.")
    recording.segments.filter(pk=keyword_segment.pk).update(keywords=["shields"])
    recording.segments.filter(pk=other.pk).update(title="The weather")
    make_assignment(term_segment, make_term("Shields, M. J."))
    [restriction] = create_restrictions(recording, archivist, [range(2, 3)])
    page = make_client().get(recording.get_absolute_url()).text
    assert ("shields" in page.lower(), "The weather" in page) == (False, True)
    delete_restriction(restriction, archivist)
    assert not recording.segments.filter(is_redacted=True).exists()


@pytest.mark.parametrize("restriction_type", ["passage", "name"])
def test_segment_extra_is_public_again_after_last_restriction_is_removed(archivist, restriction_type):
    recording, extra = make_recording("We met Quill.", "It rained."), {"partial_transcript": "It rained."}
    recording.segments.filter(first_word=3).update(extra=extra)

    def load_public_extras():
        content = RecordingContent(Recording.objects.get(), Audience.PUBLIC)
        [segment] = redact_segments(ANONYMOUS_USER, Segment.objects.filter(first_word=3))
        return [content.segments[1].extra, segment.extra]

    if restriction_type == "passage":
        [restriction] = create_restrictions(recording, archivist, [range(2, 3)])
        remove_restriction = delete_restriction
    else:
        restriction = create_name_restriction("Quill", archivist)
        remove_restriction = delete_name_restriction
    assert load_public_extras() == [{}, {}]
    remove_restriction(restriction, archivist)
    assert load_public_extras() == [extra, extra]
