import pytest
from django.contrib.auth.models import AnonymousUser

from archive.accounts.models import AuditLogEntry
from archive.formats.documents import Unit
from archive.jobs.models import Job
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_derived_write, lock_for_update
from archive.recordings.models import Collection, NameRestriction, Permission, Recording
from archive.recordings.redaction import Audience, RecordingContent, redact_recordings
from archive.recordings.redaction import fields as recordings_fields
from archive.recordings.services import metadata
from archive.recordings.services.restrictions import create_restrictions
from tests.support.factories import make_client, make_recording, run_job

URL = "/api/v1/name-restrictions/"


@pytest.fixture
def api_client(archivist):
    return make_client(archivist)


def create_rule(api_client, name="Ada Quill", **fields):
    response = api_client.post(URL, {"name": name, **fields})
    assert response.status_code == 201, response.data
    return response.json()


def load_public_content(recording):
    return RecordingContent(Recording.objects.get(pk=recording.pk), Audience.PUBLIC)


def load_public_text(recording):
    return " ".join(unit.text for unit in load_public_content(recording).units)


def replace_text(recording, text):
    with lock_for_update(recording):
        transcripts.save_units(recording, [Unit(text)])


@pytest.mark.parametrize(
    ("scope", "expected"), [("recording", [1]), ("collection", [1, 2]), (None, [1, 2, 3])]
)
def test_rule_covers_its_scope(api_client, scope, expected):
    recordings = [make_recording("Quill came.", suggestions=number < 3) for number in (1, 2, 3)]
    scopes = {"recording": recordings[0].pk, "collection": recordings[0].collection_id}
    create_rule(api_client, **({scope: scopes[scope]} if scope else {}))
    masked_numbers = [
        number for number, recording in enumerate(recordings, 1) if load_public_text(recording) == "▒ came."
    ]
    assert masked_numbers == expected


def test_rule_masks_metadata_and_speaker_labels(api_client):
    unit = Unit("Yes.", speaker="QUILL")
    recording = make_recording(unit, title="Ada Quill's farm", subjects=["Quill, Ada", "Farms"])
    recording.segments.update(title="Meeting Quill", source_id="https://example.org/quill")
    create_rule(api_client)
    content = load_public_content(recording)
    assert content.recording.title == "[name withheld]'s farm"
    assert content.recording.subjects == ["[name withheld]", "Farms"]
    assert content.units == [Unit("Yes.", speaker="[name withheld]")]
    assert [(segment.title, segment.source_id) for segment in content.segments] == [
        ("Meeting [name withheld]", "")
    ]
    assert not recording.has_permission(AnonymousUser(), Permission.PLAY_MEDIA)


def test_rule_covers_later_corrections_and_imports(api_client):
    recording = make_recording("We met Mrs. Kwil there.")
    create_rule(api_client)
    replace_text(recording, "We met Mrs. Quill there.")
    assert load_public_text(recording) == "We met Mrs. ▒ there."
    assert [match.word_range for match in recording.restrictions.all()] == [range(3, 4)]
    assert load_public_text(make_recording("Quill again.")) == "▒ again."


@pytest.mark.parametrize("pseudonym", ["Jo", "Jo Doe", "a close neighbor"])
def test_pseudonym_keeps_word_positions(api_client, pseudonym):
    recording = make_recording("Ada Quill's dog bit Quill.", narrator="Ada Quill")
    create_rule(api_client, pseudonym=pseudonym)
    text = load_public_text(recording)
    assert len(text.split()) == recording.word_count
    assert text.replace("\u2800", " ").replace("\u2060 ", "") == f"[{pseudonym}]'s dog bit [{pseudonym}]."
    assert load_public_content(recording).recording.narrator == f"[{pseudonym}]"


def test_exception_keeps_one_namesake_public_through_corrections(api_client):
    recording = make_recording("Ada Quill met old Tom Quill today.", title="Tom Quill")
    rule_url = f"{URL}{create_rule(api_client)['id']}/"
    title, _, namesake = api_client.get(f"{rule_url}matches/").json()["results"]
    exceptions = [api_client.post(f"{rule_url}exceptions/", match).json() for match in (namesake, title)]
    replace_text(recording, "Well, Ada Quill met old Tom Quill today.")
    assert load_public_text(recording) == "Well, ▒ ▒ met old Tom Quill today."
    assert load_public_content(recording).recording.title == "Tom Quill"
    assert api_client.post(f"{rule_url}exceptions/", namesake).status_code == 409
    assert api_client.delete(f"/api/v1/name-exceptions/{exceptions[0]['id']}/").status_code == 204
    assert load_public_text(recording) == "Well, ▒ ▒ met old Tom ▒ today."


def test_delete_removes_every_match_and_keeps_chosen_passages(api_client, archivist, searcher):
    first, second = make_recording("Quill came.", title="Quill"), make_recording("So Quill left at noon.")
    create_restrictions(second, archivist, [range(4, 5)])
    assert api_client.delete(f"{URL}{create_rule(api_client)['id']}/").status_code == 204
    assert [load_public_text(first), load_public_text(second)] == ["Quill came.", "So Quill left at ▒"]
    assert first.has_permission(searcher, Permission.PLAY_MEDIA)
    assert not AuditLogEntry.objects.filter(change__icontains="quill").exists()


def test_preview_changes_nothing(api_client):
    recording = make_recording("We met Ada Quill there.")
    [match] = api_client.get(f"{URL}preview/", {"name": "Ada Quill"}).json()["results"]
    assert (match["before"], match["match"], match["after"]) == ("We met", "Ada Quill", "there.")
    assert "Quill" in load_public_text(recording)


def test_repeated_request_creates_one_rule(api_client):
    assert create_rule(api_client)["id"] == create_rule(api_client, " Ada  Quill ")["id"]


def test_stale_update_conflicts(api_client):
    rule = create_rule(api_client)
    assert api_client.patch(f"{URL}{rule['id']}/", {"pseudonym": "Jo", "revision": 0}).status_code == 200
    assert api_client.patch(f"{URL}{rule['id']}/", {"pseudonym": "Al", "revision": 0}).status_code == 409
    assert NameRestriction.objects.get().pseudonym == "Jo"


def test_invalid_rules_are_rejected(api_client):
    recording = make_recording("Words.")
    both_scopes = {"name": "Quill", "recording": recording.pk, "collection": recording.collection_id}
    for body in ({"name": "?!"}, {"name": "Ada Quill", "pseudonym": "Mrs. Quill"}, both_scopes, {}):
        assert api_client.post(URL, body).status_code == 400
    assert not NameRestriction.objects.exists()


def test_moving_between_collections_publishes_no_name(api_client, archivist):
    outgoing_recording, incoming_recording = (
        make_recording("Quill left."),
        make_recording("Quill came.", suggestions=False),
    )
    create_rule(api_client, collection=outgoing_recording.collection_id)
    metadata.update_recording(incoming_recording, archivist, collection=outgoing_recording.collection)
    metadata.update_recording(
        outgoing_recording, archivist, collection=Collection.objects.create(name="Other")
    )
    assert [load_public_text(outgoing_recording), load_public_text(incoming_recording)] == [
        "▒ left.",
        "▒ came.",
    ]


def test_restricted_passage_is_masked_in_metadata(archivist):
    recording = make_recording("My friend Ada Quill said so.", keywords=["Quill, Ada"], title="My friend")
    create_restrictions(recording, archivist, [range(2, 5)])
    public = load_public_content(recording).recording
    assert (public.keywords, public.title) == (["[name withheld]"], "My friend")


def test_redacted_copy_omits_unlisted_fields_and_cannot_be_saved(searcher, archivist):
    recording = make_recording("Words.", assignee=archivist, edited_fields=["title"])
    [redacted] = redact_recordings(searcher, [recording])
    assert "assignee" not in recordings_fields.RECORDING_FIELDS
    assert (redacted.assignee, redacted.edited_fields, recording.assignee) == (None, [], archivist)
    with pytest.raises(TypeError, match="redacted copy"):
        redacted.save()


def test_derived_write_keeps_revision(db):
    recording = make_recording("Words.")
    revision, updated_at = recording.revision, recording.updated_at
    with lock_for_derived_write(recording):
        pass
    recording.refresh_from_db()
    assert (recording.revision, recording.updated_at > updated_at) == (revision, True)


def test_segment_job_on_news_is_followed_by_detection(db):
    make_recording("The river rose overnight.", kind="broadcast", segmented=False)
    run_job("segment")
    assert list(Job.objects.order_by("pk").values_list("kind", flat=True)) == [
        "segment",
        "label",
        "detect",
        "track",
    ]
