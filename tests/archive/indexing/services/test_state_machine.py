"""Two users interleave review actions, re-imports and undos of a recording with a restricted word."""

from collections import defaultdict
from contextlib import suppress

import pytest
from django.core.exceptions import ValidationError
from django.db import transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.imports.services import batches, rollback
from archive.indexing.models import Assignment, Nomination, ReviewAction
from archive.indexing.services import boundaries, corrections, decisions
from archive.indexing.services.snapshots import capture_segment_states
from archive.indexing.services.undo import undo_action
from archive.recordings import snapshots, transcripts
from archive.recordings.models import Recording, Transcript
from archive.recordings.redaction import Audience, RecordingContent
from archive.recordings.services.restrictions import create_restrictions
from archive.search.models import SavedPassage
from archive.text.offsets import split_words
from tests.archive.imports.samples import build_upload
from tests.support.factories import make_recording, make_term

SECRET = "Quillfeather"
LINES = [
    "we cut the wheat early",
    f"then {SECRET} drove the team",
    "the oats came later",
    "snow fell all week",
]

indexes = st.integers(0, 30)
user_indexes = st.integers(0, 1)
word_edits = st.lists(
    st.tuples(indexes, st.sampled_from([[], ["the"], ["old", "barn"]]), st.integers(0, 2)),
    min_size=1,
    max_size=2,
)


def pick_item(items, index):
    items = list(items)
    return items[index % len(items)]


def apply_word_edits(text, edits):
    words = text.split()
    for index, inserted, deleted_count in edits:
        index %= len(words) + 1
        words[index : index + deleted_count] = inserted
    return " ".join(words) or "well"


def create_recording(user, term):
    units = [Unit(line, 10 * index, 10 * index + 9, "Ann") for index, line in enumerate(LINES)]
    units[0].word_times = [(second, second + 1) for second in range(5)]
    recording = make_recording(*units, segmented=False)
    for first_word, end_word in ((0, 4), (4, 10), (10, 18)):
        segment = recording.segments.create(
            first_word=first_word, end_word=end_word, start=2 * first_word, end=2 * end_word, automatic=True
        )
    recording.segments.filter(pk=segment.pk).update(pinned=True)
    Nomination.objects.create(label="Snow", facet=term.facet, segment=segment)
    SavedPassage.objects.create(recording=recording, user=user, first_word=2, end_word=13)
    Transcript.objects.update(extra={"footnotes": [{"number": "1", "text": "A note.", "words": [3, 12]}]})
    create_restrictions(recording, user, [range(6, 7)])
    return recording


class ReviewMachine(RuleBasedStateMachine):
    def __init__(self, recording_id, users, terms):
        super().__init__()
        self.recording_id, self.users, self.terms = recording_id, users, terms
        self.savepoint_id = transaction.savepoint()
        self.initial_state = self.capture_state()
        self.actions = []  # The review actions and import batches that have not been undone, oldest first.
        self.effects = {}  # The effect of each review action on the decisions.
        self.undo_order = []

    def teardown(self):
        try:
            self.undo_all()
        finally:
            transaction.savepoint_rollback(self.savepoint_id)

    @property
    def recording(self):
        return Recording.objects.get(pk=self.recording_id)

    def capture_state(self):
        recording = self.recording
        snapshot = snapshots.capture_recording(recording)
        snapshot.segments = capture_segment_states(snapshot.segments)
        footnote_words = [note["words"] for note in Transcript.objects.get().extra["footnotes"]]
        return snapshot, footnote_words, recording.edited_fields, recording.word_count

    def get_segment(self, index):
        return pick_item(self.recording.segments.all(), index)

    def add_action(self, action, effect=None):
        if action.pk:
            self.actions.append(action)
            self.effects[action] = effect

    @initialize(order=st.lists(indexes, max_size=8))
    def choose_final_undo_order(self, order):
        self.undo_order = order

    @rule(user=user_indexes, segment=indexes, term=indexes, status=st.sampled_from(["confirmed", "rejected"]))
    def decide_term(self, user, segment, term, status):
        user, segment, term = self.users[user], self.get_segment(segment), pick_item(self.terms, term)
        action = decisions.decide_term(segment, term, status, user, revision=segment.recording.revision)
        self.add_action(action, ("decide", segment.pk, term.pk, (status, user.pk)))

    @rule(
        user=user_indexes,
        segment=indexes,
        fields=st.sampled_from([{"title": "Harvest"}, {"title": "Winter"}, {"reviewed": True}]),
    )
    def edit_segment(self, user, segment, fields):
        self.add_action(
            corrections.edit_segment(self.get_segment(segment), fields, self.users[user], expected={})
        )

    @rule(user=user_indexes, word=indexes)
    def split_segment(self, user, word):
        recording = self.recording
        with suppress(ValidationError):
            self.add_action(
                boundaries.split_segment(
                    recording, boundaries.Boundary(word % recording.word_count), self.users[user]
                )
            )

    @rule(user=user_indexes, segment=indexes)
    def merge_segments(self, user, segment):
        segment, segment_ids = (
            self.get_segment(segment),
            {other.pk for other in self.recording.segments.all()},
        )
        with suppress(ValidationError):
            action = boundaries.merge_segments(segment, self.users[user])
            (deleted_id,) = segment_ids - {other.pk for other in self.recording.segments.all()}
            self.add_action(action, ("merge", segment.pk, deleted_id))

    @rule(user=user_indexes, segment=indexes, offset=st.sampled_from([-3, -1, 1, 2]))
    def move_boundary(self, user, segment, offset):
        segment = self.get_segment(segment)
        if segment.first_word > 0 and segment.first_word + offset > 0:
            with suppress(ValidationError):
                self.add_action(
                    boundaries.move_boundary(
                        segment, boundaries.Boundary(segment.first_word + offset), self.users[user]
                    )
                )

    @rule(user=user_indexes, unit=indexes, edits=word_edits)
    def correct_line(self, user, unit, edits):
        recording = self.recording
        index, unit = pick_item(enumerate(transcripts.load_unredacted_units(recording)), unit)
        fields = {"text": apply_word_edits(unit.text, edits)}
        self.add_action(corrections.correct_unit(recording, index, fields, self.users[user], expected={}))

    @precondition(lambda self: self.actions)
    @rule(user=user_indexes, unit=indexes, edits=word_edits, is_truncated=st.booleans())
    def reimport_transcript(self, user, unit, edits, is_truncated):
        lines = [unit.text for unit in transcripts.load_unredacted_units(self.recording)][
            : 3 if is_truncated else None
        ]
        lines[unit % len(lines)] = apply_word_edits(pick_item(lines, unit), edits)
        file = build_upload("interview.txt", "\n\n".join(f"Ann: {line}" for line in lines))
        with suppress(ValidationError):
            import_result = batches.import_file(file, self.users[user], recording=self.recording)
            if import_result.result == "updated":
                self.actions.append(import_result.batch)

    @precondition(lambda self: self.actions)
    @rule(user=user_indexes, action=indexes)
    def undo_any_action(self, user, action):
        self.try_undo(pick_item(self.actions, action), self.users[user])

    def try_undo(self, action, user):
        later_actions = self.actions[self.actions.index(action) + 1 :]
        # An import can be rolled back only from the state that it left, so no undo crosses one.
        if not all(isinstance(later, ReviewAction) for later in later_actions):
            return
        state = self.capture_state()
        if isinstance(action, ReviewAction):
            try:
                undo_action(ReviewAction.objects.get(pk=action.pk), user)
            except ConflictError as error:
                self.check_blocked_undo(str(error), later_actions, state)
                return
        elif later_actions:
            return
        else:
            rollback.roll_back_batch(action, user, lambda done, total: None)
        self.actions.remove(action)

    def check_blocked_undo(self, message, later_actions, expected_state):
        assert any(f"(change {later.pk})" in message for later in later_actions), message
        assert self.capture_state() == expected_state

    def undo_all(self):
        for index in self.undo_order:
            if self.actions:
                self.try_undo(pick_item(self.actions, index), self.users[0])
                self.check_decisions()
        for action in self.actions[::-1]:
            self.try_undo(action, self.users[1])
        assert not self.actions
        assert self.capture_state() == self.initial_state

    @invariant()
    def check_decisions(self):
        """Assert that the stored decisions equal a replay of the actions that were not undone."""
        expected = defaultdict(dict)
        for action in self.actions:
            match self.effects.get(action):
                case ("decide", segment_id, term_id, decision):
                    expected[segment_id][term_id] = decision
                case ("merge", segment_id, deleted_id):
                    for term_id, decision in expected.pop(deleted_id, {}).items():
                        retained = expected[segment_id].setdefault(term_id, decision)
                        if (retained[0], decision[0]) == ("rejected", "confirmed"):
                            expected[segment_id][term_id] = decision
        stored = defaultdict(dict)
        for row in Assignment.objects.all():
            stored[row.segment_id][row.term_id] = (row.status, row.decided_by_id)
        assert stored == expected

    @invariant()
    def check_passages(self):
        recording = self.recording
        covered = [word for segment in recording.segments.all() for word in segment.word_range]
        assert covered == list(range(recording.word_count))
        assert SECRET not in split_words(RecordingContent(recording, Audience.PUBLIC).units)
        assert Nomination.objects.get().segment_id is not None


@pytest.mark.django_db
def test_no_decision_is_lost_and_undoing_everything_restores_initial_state(archivist, admin):
    terms = [make_term("Wheat"), make_term("Oats")]
    recording = create_recording(archivist, terms[0])
    run_state_machine_as_test(
        lambda: ReviewMachine(recording.pk, [archivist, admin], terms),
        settings=settings(
            max_examples=25,
            stateful_step_count=14,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],
        ),
    )
