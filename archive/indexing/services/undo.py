"""Undoes review actions in any order, preserving later edits."""

from collections.abc import Sequence
from functools import cache

import msgspec
from django.utils import timezone
from django.utils.formats import date_format

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.indexing.ml import retraining
from archive.indexing.models import Nomination, ReviewAction
from archive.indexing.services import conflicts, history, snapshots
from archive.indexing.services.snapshots import AnchorIndex
from archive.indexing.services.transcript_edits import TRANSCRIPT_FIELD, revert_correction
from archive.recordings import pipeline, transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.snapshots import SegmentSnapshot, restore_segment

RESTRICTED_MESSAGE = (
    "This cannot be undone: it might restore text that has since been restricted. Edit it manually instead."
)
UNRECORDED_MESSAGE = (
    "This cannot be undone: the segment has since been changed by an import, a correction of the "
    "transcript or a change to the thesaurus."
)


def undo_action(action: ReviewAction, user: User) -> int:
    """Undo `action` and the rest of its bulk action, and return the number of decisions reverted.

    Each recording is a transaction of its own. If some are blocked, the others stay undone, `ConflictError`
    is raised, and a later call undoes the remainder.
    """
    pending_actions = ReviewAction.objects.visible_to(user).filter(batch=action.batch, undone_at=None)
    batch_actions = [
        action if batch_action == action else batch_action
        for batch_action in pending_actions.select_related("recording")
    ]
    if not batch_actions:
        raise ConflictError("This change has already been undone.")
    decision_count, errors = 0, []
    for batch_action in batch_actions:
        try:
            undo_single_action(batch_action, user)
        except ConflictError as error:
            errors.append(f"“{batch_action.recording}”: {error}" if len(batch_actions) > 1 else str(error))
        else:
            decision_count += history.count_decisions(batch_action)
    if len(errors) == len(batch_actions):
        raise ConflictError(errors[0])
    if errors:
        total_count, undone_count = len(batch_actions), len(batch_actions) - len(errors)
        raise ConflictError(f"Undone in {undone_count:,} of {total_count:,} recordings. Not in {errors[0]}")
    return decision_count


def undo_single_action(action: ReviewAction, user: User) -> None:
    with lock_for_update(action.recording) as recording:
        if not (stored_action := ReviewAction.objects.filter(pk=action.pk, undone_at=None).first()):
            raise ConflictError("This change has already been undone.")
        # Undoing an earlier action can have updated the stored snapshot.
        before = action.before_snapshot = stored_action.before_snapshot
        later_actions = list(recording.changes.filter(pk__gt=action.pk, undone_at=None).order_by("pk"))
        check_undo_allowed(action, later_actions)
        history.update_segment_revisions(action)
        if before.units:
            revert_correction(recording, before, action.after_snapshot)
            clear_transcript_edited_flag(action, later_actions)
        revert_segments(action)
        unpin_segments(action, later_actions)
        if before.units or requires_relabelling(action):
            pipeline.on_text_changed([recording], user)
        action.undone_at, action.undone_by = timezone.now(), user
        action.save(update_fields=["undone_at", "undone_by"])
    retraining.record_decisions(history.count_decisions(action))


def check_undo_allowed(action: ReviewAction, later_actions: Sequence[ReviewAction]) -> None:
    if blocking_action := conflicts.find_blocking_action(action, later_actions):
        timestamp = date_format(timezone.localtime(blocking_action.created_at), "j M Y, H:i")
        raise ConflictError(
            f"Undo this later change first: {blocking_action}, "
            f"by {blocking_action.user or 'a former user'} on {timestamp} (change {blocking_action.pk})."
        )
    restores_text = action.before_snapshot.units or conflicts.get_redescribed_ids(action)
    known_ids = action.after_snapshot.restriction_ids
    if restores_text and set(history.get_restriction_ids(action.recording)).difference(known_ids):
        raise ConflictError(RESTRICTED_MESSAGE)


def requires_relabelling(action: ReviewAction) -> bool:
    after = action.after_snapshot.segments
    return bool(conflicts.get_resegmented_ids(action)) or any(
        snapshots.diff_fields(state, after.get(pk)) & {"is_reviewed", "is_story"}
        for pk, state in action.before_snapshot.segments.items()
    )


def revert_segments(action: ReviewAction) -> None:
    """Revert the fields, edges and decisions that `action` wrote, if they still have its values."""
    recording, before, after = action.recording, action.before_snapshot, action.after_snapshot
    segment_ids = conflicts.get_segment_ids(action)
    current_states = snapshots.capture_segment_states(segment_ids)
    get_anchor_index = cache(lambda: AnchorIndex(transcripts.load_unredacted_units(recording)))

    def rebase_edges(state: SegmentSnapshot | None, edges: set[str]) -> SegmentSnapshot | None:
        for edge in edges if state else ():
            assert state is not None
            word, time = snapshots.get_edge(state.position, edge)
            if word is not None and (word := get_anchor_index().rebase_word(word, before)) is None:
                raise ConflictError(UNRECORDED_MESSAGE)
            state = msgspec.structs.replace(
                state, position=snapshots.replace_edge(state.position, edge, (word, time))
            )
        return state

    for pk in sorted(segment_ids):
        edges = snapshots.diff_edges(before.segments.get(pk), after.segments.get(pk))
        old, new = (rebase_edges(snapshot.segments.get(pk), edges) for snapshot in (before, after))
        current = current_states.get(pk)
        check_segment_unchanged(old, new, current, edges)
        if old is not None:
            restore_segment(recording, pk, build_reverted_state(old, new, current, edges))
            snapshots.restore_decisions(pk, old, snapshots.diff_decisions(old, new))
            if new is None:
                Nomination.objects.filter(pk__in=old.nomination_ids).update(segment=pk)
    snapshots.delete_segments(recording.segments.filter(pk__in=segment_ids - before.segments.keys()))


def check_segment_unchanged(
    old: SegmentSnapshot | None, new: SegmentSnapshot | None, current: SegmentSnapshot | None, edges: set[str]
) -> None:
    """Raise `ConflictError` if reverting `new` to `old` would overwrite an unrecorded write."""
    if new is None and current is None:
        return
    fields, term_ids = snapshots.diff_fields(new, current), snapshots.diff_decisions(new, current)
    if old is not None:
        fields &= snapshots.diff_fields(old, new)
        term_ids &= snapshots.diff_decisions(old, new)
    if new is None or current is None or fields or term_ids or edges & snapshots.diff_edges(new, current):
        raise ConflictError(UNRECORDED_MESSAGE)


def build_reverted_state(
    old: SegmentSnapshot, new: SegmentSnapshot | None, current: SegmentSnapshot | None, edges: set[str]
) -> SegmentSnapshot:
    position = (current or old).position
    for edge in edges:
        position = snapshots.replace_edge(position, edge, snapshots.get_edge(old.position, edge))
    if (position.first_word or 0) > (position.end_word or 0):
        raise ConflictError(UNRECORDED_MESSAGE)
    fields = {name: getattr(old, name) for name in snapshots.diff_fields(old, new)}
    return msgspec.structs.replace(current or old, position=position, **fields)


def unpin_segments(action: ReviewAction, later_actions: Sequence[ReviewAction]) -> None:
    """Unpin the segments that `action` pinned, or defer that to the next action on the same segment."""
    newly_pinned_states = {
        pk: state for pk, state in action.before_snapshot.segments.items() if not state.is_pinned
    }
    for pk, current in snapshots.capture_segment_states(newly_pinned_states).items():
        successor = next(
            (later_action for later_action in later_actions if pk in later_action.before_snapshot.segments),
            None,
        )
        if successor:
            successor.before_snapshot.segments[pk].is_pinned = False
            successor.save_before_snapshot()
        else:
            has_other_edits = (
                current.nomination_ids or current.decisions.keys() - newly_pinned_states[pk].decisions.keys()
            )
            action.recording.segments.filter(pk=pk).update(pinned=bool(has_other_edits))


def clear_transcript_edited_flag(action: ReviewAction, later_actions: Sequence[ReviewAction]) -> None:
    """Allow imports to replace the transcript again, or defer that to the next correction."""
    if action.before_snapshot.is_transcript_edited:
        return
    if successor := next(
        (later_action for later_action in later_actions if later_action.before_snapshot.units), None
    ):
        successor.before_snapshot.is_transcript_edited = False
        successor.save_before_snapshot()
    else:
        recording = action.recording
        recording.edited_fields = [name for name in recording.edited_fields if name != TRANSCRIPT_FIELD]
