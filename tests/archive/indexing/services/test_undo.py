from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.state import ProjectState
from django.urls import reverse

from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.indexing.models import Assignment, Nomination, ReviewAction
from archive.indexing.services.boundaries import Boundary, merge_segments, split_segment
from archive.indexing.services.corrections import correct_unit
from archive.indexing.services.decisions import decide_in_bulk, decide_term
from archive.indexing.services.undo import undo_action
from archive.recordings import snapshots, transcripts
from archive.recordings.redaction import Audience, RecordingContent
from archive.recordings.services.restrictions import create_restrictions
from archive.search.models import SavedPassage
from tests.support.factories import make_assignment, make_client, make_recording, make_term

pytestmark = pytest.mark.django_db


@pytest.fixture
def recording():
    return make_recording("one two three four", "five six seven eight")


def list_decisions():
    return sorted(
        Assignment.objects.exclude(status="suggested").values_list("segment", "decided_by__username")
    )


def list_ranges(recording):
    return list(recording.segments.values_list("first_word", "end_word"))


def test_undo_blocked_by_merge_names_it_and_keeps_other_users_decision(recording, archivist, admin):
    (first, second), term = recording.segments.all(), make_term("Wheat")
    own_decision = decide_term(first, term, "confirmed", archivist)
    decide_term(second, term, "confirmed", admin)
    merge_action = merge_segments(first, archivist)
    with pytest.raises(
        ConflictError, match=rf"Merged two segments, by archivist .* \(change {merge_action.pk}\)"
    ):
        undo_action(own_decision, archivist)
    undo_action(merge_action, archivist)
    undo_action(own_decision, archivist)
    assert list_decisions() == [(second.pk, admin.username)]


def test_undo_of_correction_restores_every_position_and_word_time(archivist):
    times = [(second, second + 1) for second in range(6)]
    recording = make_recording(Unit("one two three four five six", 0, 6, word_times=times))
    split_segment(recording, Boundary(2), archivist)
    create_restrictions(recording, archivist, [range(4, 5)])
    SavedPassage.objects.create(recording=recording, user=archivist, first_word=1, end_word=3)
    expected = snapshots.capture_recording(recording)
    undo_action(correct_unit(recording, 0, {"text": "one fiver six"}, archivist, expected={}), archivist)
    assert (snapshots.capture_recording(recording), recording.edited_fields) == (expected, [])


def test_undo_of_merge_after_correction_of_earlier_line_is_rebased(recording, archivist, admin):
    split_segment(recording, Boundary(6), archivist)
    action = merge_segments(recording.segments.get(first_word=4), archivist)
    correct_unit(recording, 0, {"text": "zero one two three four"}, admin, expected={})
    undo_action(action, archivist)
    assert list_ranges(recording) == [(0, 5), (5, 7), (7, 9)]


def test_undo_of_correction_is_blocked_by_later_restriction(recording, archivist):
    action = correct_unit(recording, 0, {"text": "zero one two three four"}, archivist, expected={})
    create_restrictions(recording, archivist, [range(2, 3)])
    with pytest.raises(ConflictError, match="restricted"):
        undo_action(action, archivist)
    assert RecordingContent(recording, Audience.PUBLIC).units[0].text == "zero one ▒ three four"


def test_restricted_word_moved_within_line_redacts_only_that_line(recording, archivist):
    create_restrictions(recording, archivist, [range(1)])
    correct_unit(recording, 0, {"text": "two three four one"}, archivist, expected={})
    units = RecordingContent(recording, Audience.PUBLIC).units
    assert [unit.text for unit in units] == ["▒ ▒ ▒ ▒", "five six seven eight"]


def test_nomination_follows_merge_and_undo(recording, archivist):
    first, second = recording.segments.all()
    nomination = Nomination.objects.create(label="Counting", facet=make_term("Wheat").facet, segment=second)
    action = merge_segments(first, archivist)
    assert Nomination.objects.get().segment == first
    undo_action(action, archivist)
    assert Nomination.objects.get().segment == second

    action = split_segment(recording, Boundary(6), archivist)
    nomination.segment = recording.segments.last()
    nomination.save()
    undo_action(action, archivist)
    assert Nomination.objects.get().segment == second
    assert recording.segments.get(pk=second.pk).pinned


@pytest.fixture
def bulk_actions(recording, archivist):
    term = make_term("Wheat")
    for segment in [*recording.segments.all(), make_recording("nine ten").segments.get()]:
        make_assignment(segment, term, "suggested")
    return decide_in_bulk(Assignment.objects.all(), "confirmed", archivist)[1]


def test_bulk_rows_state_the_count_that_undo_reverts(bulk_actions, archivist):
    client = make_client(archivist)
    assert "Confirmed 3 suggestions in bulk (1 in this recording)" in client.get(reverse("changes")).text
    response = client.post(reverse("undo", args=[bulk_actions[1].pk]), follow=True)
    assert "Undone: 3 decisions" in response.text
    assert list_decisions() == []


def test_partly_blocked_bulk_undo_names_blocker_and_can_be_completed(
    recording, bulk_actions, archivist, admin
):
    blocking_action = decide_term(
        recording.segments.first(), Assignment.objects.first().term, "rejected", admin
    )
    with pytest.raises(ConflictError, match=r"Undone in 1 of 2 recordings.*Rejected “Wheat”"):
        undo_action(bulk_actions[0], archivist)
    undo_action(blocking_action, admin)
    assert undo_action(bulk_actions[0], archivist) == 2
    assert list_decisions() == []


def build_released_state(first_word, end_word, **overrides):
    return {
        "first_word": first_word,
        "end_word": end_word,
        "start": None,
        "end": None,
        "title": "",
        "summary": "",
        "keywords": [],
        "subjects": [],
        "extra": {},
        "source_id": "",
        "automatic": False,
        "pinned": True,
        "reviewed": False,
        "is_story": True,
        **overrides,
    }


def build_released_apps():
    """Return models that have the names used by the data migration, mapped to the current tables."""
    state = ProjectState.from_apps(apps)
    for model_key, column, released_name in [
        (("indexing", "reviewaction"), "description", "what"),
        (("recordings", "recording"), "restriction_revision", "restricted_at"),
    ]:
        fields = state.models[model_key].fields
        fields[released_name] = fields.pop(column)
        fields[released_name].db_column = column
    state.models["indexing", "reviewaction"].options["db_table"] = ReviewAction._meta.db_table
    state.rename_model("indexing", "ReviewAction", "Change")
    return state.apps


def test_released_history_can_be_undone_after_migration(archivist):
    recording, term = make_recording("one two three four five"), make_term("Wheat")
    first = recording.segments.get()
    recording.segments.update(end_word=2, pinned=True)
    second = recording.segments.create(first_word=2, end_word=5, pinned=True)
    decided_at = "2026-01-02T03:04:05+00:00"
    Assignment.objects.create(
        segment=second, term=term, status="confirmed", score=0.5, decided_by=archivist, decided_at=decided_at
    )
    decision = {
        str(term.pk): {"status": "confirmed", "score": 0.5, "decided_by": archivist.pk, "decided": decided_at}
    }
    history = [
        (
            "Corrected the text of a line",
            {"units": {"0": {"text": "one two three for five"}}},
            {"units": {"0": {"text": "one two three four five"}}},
        ),
        (
            "Started a new segment",
            {"segments": {first.pk: build_released_state(0, 5, pinned=False, automatic=True), second.pk: {}}},
            {"segments": {first.pk: build_released_state(0, 2), second.pk: build_released_state(2, 5)}},
        ),
        (
            "Confirmed 1 in bulk",
            {"segments": {second.pk: build_released_state(2, 5)}},
            {"segments": {second.pk: build_released_state(2, 5, **decision)}},
        ),
    ]
    defaults = {"segments": {}, "restricted_at": 0}
    for description, before, after in history:
        recording.changes.create(description=description, before=defaults | before, after=defaults | after)

    released_apps = build_released_apps()
    for operation in import_module("archive.indexing.migrations.0002_change_snapshots").Migration.operations:
        operation.code(released_apps, SimpleNamespace(connection=connection))
    assert ReviewAction.objects.first().description == "Confirmed 1 suggestion in bulk"
    with pytest.raises(ConflictError, match="Confirmed 1 suggestion"):
        undo_action(ReviewAction.objects.get(description="Started a new segment"), archivist)
    for action in ReviewAction.objects.all():
        undo_action(action, archivist)
    assert list(recording.segments.values_list("pk", "end_word", "pinned", "automatic")) == [
        (first.pk, 5, False, True)
    ]
    assert transcripts.load_unredacted_units(recording)[0].text == "one two three for five"
