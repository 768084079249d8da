import pytest
from django.core.exceptions import ValidationError

from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.indexing.services.boundaries import Boundary, merge_segments, move_boundary, split_segment
from archive.indexing.services.corrections import correct_unit, edit_segment
from archive.indexing.services.decisions import decide_term
from archive.indexing.services.snapshots import capture_segment_states
from archive.indexing.services.undo import undo_action
from archive.jobs.models import Job
from archive.recordings.services.restrictions import create_restrictions
from tests.support.factories import make_assignment, make_recording, make_term

pytestmark = pytest.mark.django_db


@pytest.fixture
def recording():
    return make_recording(Unit("one two three four", 0, 4), Unit("five six seven eight", 4, 8))


def list_ranges(recording):
    return list(recording.segments.values_list("first_word", "end_word", "start", "end"))


def test_split_keeps_title_on_first_part_and_enqueues_one_label_job(recording, archivist):
    recording.segments.filter(first_word=0).update(title="Counting", reviewed=True)
    split_segment(recording, Boundary(word=2), archivist)
    split_segment(recording, Boundary(time=7), archivist)
    assert list_ranges(recording) == [(0, 2, 0, 2), (2, 4, 2, 4), (4, 7, 4, 7), (7, 8, 7, 8)]
    first_rows = recording.segments.values_list("title", "reviewed", "pinned")[:2]
    assert list(first_rows) == [("Counting", False, True), ("", False, True)]
    assert list(Job.objects.values_list("kind", "recordings", "queue")) == [
        ("label", [recording.pk], "uploads")
    ]


def test_split_creates_segment_in_unsegmented_range(archivist):
    recording = make_recording("one two three four", segmented=False)
    split_segment(recording, Boundary(word=2), archivist)
    split_segment(recording, Boundary(word=0), archivist)
    assert list_ranges(recording) == [(0, 2, None, None), (2, 4, None, None)]


def test_recording_without_transcript_is_segmented_by_time(archivist):
    recording = make_recording()
    for time in (0, 60, 30):
        split_segment(recording, Boundary(time=time), archivist)
    move_boundary(recording.segments.last(), Boundary(time=90), archivist)
    merge_segments(recording.segments.first(), archivist)
    assert list_ranges(recording) == [(None, None, 0, 90), (None, None, 90, None)]


@pytest.mark.parametrize("boundary", [Boundary(word=4), Boundary(word=8), Boundary(time=99), Boundary()])
def test_split_at_existing_boundary_or_outside_transcript_is_rejected(recording, archivist, boundary):
    with pytest.raises(ValidationError):
        split_segment(recording, boundary, archivist)


def test_merge_combines_metadata_and_decisions(recording, archivist):
    first, second = recording.segments.all()
    wheat, oats, rye = map(make_term, ("Wheat", "Oats", "Rye"))
    edit_segment(first, {"title": "Early"}, archivist, expected={})
    edit_segment(second, {"title": "Late", "summary": "The rest."}, archivist, expected={})
    for segment, term, status in (
        (first, wheat, "rejected"),
        (second, wheat, "confirmed"),
        (first, oats, "confirmed"),
        (second, oats, "rejected"),
        (second, rye, "rejected"),
    ):
        make_assignment(segment, term, status)
    before = capture_segment_states([first.pk, second.pk])

    action = merge_segments(first, archivist)
    assert list(recording.segments.values_list("title", "summary", "end_word")) == [
        ("Early; Late", "The rest.", 8)
    ]
    decisions = dict(first.assignments.values_list("term__label", "status"))
    assert decisions == {"Wheat": "confirmed", "Oats": "confirmed", "Rye": "rejected"}
    undo_action(action, archivist)
    assert capture_segment_states(recording.segments.values_list("pk", flat=True)) == before


def test_move_rejects_stale_start_and_out_of_range_target(recording, archivist):
    second = recording.segments.last()
    move_boundary(second, Boundary(word=6), archivist, expected=4)
    assert list_ranges(recording) == [(0, 6, 0, 6), (6, 8, 6, 8)]
    with pytest.raises(ConflictError):
        move_boundary(second, Boundary(word=3), archivist, expected=4)
    with pytest.raises(ValidationError):
        move_boundary(second, Boundary(word=0), archivist)


def test_split_with_stale_word_count_conflicts(recording, archivist):
    correct_unit(recording, 0, {"text": "nought one two three four"}, archivist, expected={})
    with pytest.raises(ConflictError):
        split_segment(recording, Boundary(word=6), archivist, word_count=8)


def test_undo_of_split_is_blocked_by_decision_on_new_segment(recording, archivist):
    action = split_segment(recording, Boundary(word=2), archivist)
    decide_term(recording.segments.get(first_word=2), make_term("Wheat"), "confirmed", archivist)
    with pytest.raises(ConflictError):
        undo_action(action, archivist)
    assert recording.segments.count() == 3


def test_metadata_stays_with_restricted_passage(recording, archivist):
    recording.segments.filter(first_word=0).update(title="The secret")
    create_restrictions(recording, archivist, [range(3, 4)], "")
    with pytest.raises(ValidationError, match="restricted"):
        move_boundary(recording.segments.last(), Boundary(word=3), archivist)
    split_segment(recording, Boundary(word=2), archivist)
    assert list(recording.segments.values_list("title", "is_redacted")[:2]) == [
        ("", False),
        ("The secret", True),
    ]


def test_newswire_boundary_edits_are_rejected(archivist):
    newswire = make_recording("Rain fell.", "Prices rose.", kind="newswire")
    first, second = newswire.segments.all()
    with pytest.raises(ValidationError, match="published with"):
        merge_segments(first, archivist)
    with pytest.raises(ValidationError, match="published with"):
        move_boundary(second, Boundary(word=1), archivist)
    with pytest.raises(ValidationError, match="published with"):
        split_segment(newswire, Boundary(word=1), archivist)
