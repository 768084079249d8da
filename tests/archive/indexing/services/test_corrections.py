import pytest
from django.urls import reverse

from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.indexing.services.corrections import correct_unit, edit_segment
from archive.indexing.services.undo import undo_action
from archive.jobs.models import Job
from archive.recordings import transcripts
from archive.recordings.models import Transcript
from archive.recordings.redaction import Audience, RecordingContent
from archive.recordings.services.restrictions import create_restrictions
from tests.support.factories import make_client, make_recording

pytestmark = pytest.mark.django_db


@pytest.fixture
def recording():
    return make_recording(
        Unit("We thrashed wheat.", speaker="S1"), Unit("Olga drove the team.", speaker="S1")
    )


def list_lines(recording):
    return [(unit.speaker, unit.text) for unit in transcripts.load_unredacted_units(recording)]


def test_concurrent_edits_conflict_only_on_same_field(recording, archivist, admin):
    url, expected = (
        reverse("api:segment-edit", args=[recording.segments.first().pk]),
        {"title": "", "summary": ""},
    )
    make_client(archivist).post(url, {"title": "Harvest", "summary": "", "was": expected})
    assert (
        make_client(admin).post(url, {"title": "", "summary": "August.", "was": expected}).status_code == 200
    )
    stale_response = make_client(admin).post(url, {"title": "Threshing", "was": expected})
    assert (stale_response.status_code, "Harvest" in stale_response.json()["detail"]) == (409, True)
    assert recording.segments.values_list("title", "summary").first() == ("Harvest", "August.")


def test_correction_and_undo_shift_segments_and_footnotes(recording, archivist):
    Transcript.objects.update(extra={"footnotes": [{"number": "1", "text": "His aunt.", "words": [3]}]})

    def get_offsets():
        note = Transcript.objects.get().extra["footnotes"][0]
        return recording.segments.last().first_word, note["words"]

    action = correct_unit(recording, 0, {"text": "We threshed the wheat."}, archivist, expected={})
    assert (list_lines(recording)[0][1], get_offsets()) == ("We threshed the wheat.", (4, [4]))
    assert (recording.edited_fields, Job.objects.get().kind) == (["transcript"], "label")
    assert action.text_changes == [("We thrashed wheat.", "We threshed the wheat.")]
    undo_action(action, archivist)
    assert (list_lines(recording)[0][1], get_offsets()) == ("We thrashed wheat.", (3, [3]))


@pytest.mark.parametrize(
    ("index", "text", "boundary"), [(1, "Aunt Olga drove.", 3), (0, "We thrashed wheat. Olga", 4)]
)
def test_words_inserted_at_boundary_stay_in_edited_segment(recording, archivist, index, text, boundary):
    correct_unit(recording, index, {"text": text}, archivist, expected={})
    first, second = recording.segments.all()
    assert (first.end_word, second.first_word) == (boundary, boundary)


def test_correction_preserves_word_times(archivist):
    recording = make_recording(Unit("we thrashed wheat", 0, 3, word_times=[(0, 1), (1, 2), (2, 3)]))
    correct_unit(recording, 0, {"text": "threshed wheat"}, archivist, expected={})
    times = transcripts.load_unredacted_units(recording, word_times=True)[0].word_times
    assert (len(times), times[-1]) == (2, (2, 3))


def test_speaker_is_renamed_in_one_unit_or_all(recording, archivist):
    undo_action(correct_unit(recording, 1, {"speaker": "Ivar"}, archivist, expected={}), archivist)
    assert [speaker for speaker, _ in list_lines(recording)] == ["S1", "S1"]
    correct_unit(recording, 1, {"speaker": "Ivar"}, archivist, expected={}, rename_all=True)
    assert [speaker for speaker, _ in list_lines(recording)] == ["Ivar", "Ivar"]


def test_later_correction_blocks_stale_write_and_undo(recording, archivist, admin):
    expected = {"text": "We thrashed wheat."}
    first = correct_unit(recording, 0, {"text": "We threshed wheat."}, archivist, expected=expected)
    with pytest.raises(ConflictError):
        correct_unit(recording, 0, {"text": "We thrashed oats."}, admin, expected=expected)
    correct_unit(recording, 0, {"text": "We threshed oats."}, admin, expected={})
    with pytest.raises(ConflictError):
        undo_action(first, archivist)


def test_correction_inside_restriction_stays_redacted(recording, archivist):
    create_restrictions(recording, archivist, [range(3, 4)], "")
    correct_unit(recording, 1, {"text": "Helga Lund drove the team."}, archivist, expected={})
    assert RecordingContent(recording, Audience.PUBLIC).units[1].text == "▒ ▒ drove the team."


def test_undo_does_not_restore_text_restricted_later(recording, archivist):
    segment = recording.segments.first()
    correct_unit(recording, 0, {"text": "Olga threshed wheat."}, archivist, expected={})
    edit_segment(segment, {"title": "Olga"}, archivist, expected={})
    removals = [
        correct_unit(recording, 0, {"text": "She threshed wheat."}, archivist, expected={}),
        edit_segment(segment, {"title": "Harvest"}, archivist, expected={}),
    ]
    create_restrictions(recording, archivist, [range(3, 4)], "")
    for removal in removals:
        with pytest.raises(ConflictError, match="restricted"):
            undo_action(removal, archivist)
    assert "Olga" not in make_client().get(recording.get_absolute_url()).text


@pytest.mark.parametrize(("index", "text"), [(2, "More."), (10**30, "More."), (0, " "), (0, "a\0b")])
def test_invalid_correction_is_rejected(recording, archivist, index, text):
    url = reverse("api:correct", args=[recording.pk, index])
    assert make_client(archivist).post(url, {"text": text}).status_code == 400
