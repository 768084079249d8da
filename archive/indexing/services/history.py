"""Records each review action with snapshots of the state before and after it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import Max

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.indexing.ml import retraining
from archive.indexing.models import ReviewAction
from archive.indexing.services.conflicts import get_resegmented_ids, get_segment_ids
from archive.indexing.services.snapshots import (
    AnchorIndex,
    capture_segment_states,
    diff_decisions,
    diff_fields,
)
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording, Segment
from archive.recordings.snapshots import Snapshot


@contextmanager
def record_action(recording: Recording, user: User, description: str) -> Iterator[ReviewAction]:
    """Lock `recording` and yield an action. Call `track_segments` before modifying a segment.

    The action is saved, and so has an id, only if the snapshots differ.
    """
    with lock_for_update(recording):
        action = ReviewAction(recording=recording, user=user, description=description)
        before, after = action.before_snapshot, action.after_snapshot = Snapshot(), Snapshot()
        yield action
        after.segments = capture_segment_states(get_segment_ids(action))
        if after.units or after.segments != before.segments:
            save_action(action)
    retraining.record_decisions(count_decisions(action))


def save_action(action: ReviewAction) -> None:
    recording, before, after = action.recording, action.before_snapshot, action.after_snapshot
    recording.segments.filter(pk__in=after.segments).update(pinned=True)
    update_segment_revisions(action)
    if get_resegmented_ids(action):
        units = transcripts.load_unredacted_units(recording)
        positions = [state.position for snapshot in (before, after) for state in snapshot.segments.values()]
        edges = [word for position in positions for word in (position.first_word, position.end_word)]
        before.anchors, before.unit_count = AnchorIndex(units).build_anchors(edges), len(units)
    after.restriction_ids = get_restriction_ids(recording)
    action.before, action.after = before.to_json(), after.to_json()
    action.save()
    if recording.review == Recording.Review.NEW:
        recording.review = Recording.Review.IN_PROGRESS


def update_segment_revisions(action: ReviewAction) -> None:
    segments = action.recording.segments.filter(pk__in=action.segment_ids)
    action.previous_revision = segments.aggregate(latest=Max("revision"))["latest"]
    segments.update(revision=action.recording.revision)


def get_restriction_ids(recording: Recording) -> list[int]:
    """Return the ids of passage restrictions. Name restrictions also mask restored text, so are omitted."""
    return list(recording.restrictions.filter(name_restriction=None).values_list("pk", flat=True))


def track_segments(action: ReviewAction, *segment_ids: int) -> None:
    """Add the current state of the segments to the `before` snapshot of `action`."""
    states = capture_segment_states(segment_ids)
    if len(states) < len(segment_ids):
        raise ConflictError("This segment has been merged or deleted since you saw it.")
    action.before_snapshot.segments.update(states)


def track_and_refresh(action: ReviewAction, segment: Segment) -> None:
    """Track `segment`, and reload it now that its recording is locked."""
    track_segments(action, segment.pk)
    segment.refresh_from_db()
    segment.recording = action.recording


def count_decisions(action: ReviewAction) -> int:
    """Return the number of training labels that `action` wrote."""
    after = action.after_snapshot.segments
    return sum(
        len(diff_decisions(state, after.get(pk))) + ("is_reviewed" in diff_fields(state, after.get(pk)))
        for pk, state in action.before_snapshot.segments.items()
    )
