"""Conflict detection for writes and for undo.

A write conflicts if its target has changed since `revision`, the recording revision that the client
read. The checks are per segment, so edits of other segments and labelling jobs never conflict. A
`revision` of None skips them.

Two actions commute, and can be undone in either order, unless their write sets intersect or one
creates, deletes or resizes a segment on which the other depends.
"""

from collections.abc import Hashable, Iterable, Iterator

from archive.core.exceptions import ConflictError
from archive.indexing.models import ReviewAction
from archive.indexing.services.snapshots import (
    EDGE_FIELDS,
    diff_decisions,
    diff_edges,
    diff_fields,
    find_anchor_index,
    get_edge,
)
from archive.recordings.models import Recording, Segment
from archive.recordings.snapshots import RESTRICTION, SEGMENT, Snapshot

STALE_TEXT_MESSAGE = "The transcript has been corrected since you saw it. Select the words again."


def check_segment_revision(segment: Segment, revision: int | None) -> None:
    if revision is not None and segment.revision > revision:
        raise ConflictError("This segment has been changed since you saw it. Check it and try again.")


def check_text_revision(recording: Recording, revision: int | None) -> None:
    """Raise `ConflictError` if any text has changed since `revision`, which invalidates word offsets."""
    if revision is not None and recording.text_revision > revision:
        raise ConflictError(STALE_TEXT_MESSAGE)


def check_unit_revision(recording: Recording, words: range, revision: int | None) -> None:
    """Raise `ConflictError` if the unit that spans `words` may have changed since `revision`.

    Correcting a unit sets the revision of each segment that overlaps it.
    """
    overlapping_segments = recording.segments.filter(first_word__lt=words.stop, end_word__gt=words.start)
    if revision is not None and not overlapping_segments.filter(revision__lte=revision).exists():
        check_text_revision(recording, revision)


def find_blocking_action(action: ReviewAction, later_actions: Iterable[ReviewAction]) -> ReviewAction | None:
    """Return the newest of `later_actions` (oldest first) that does not commute with `action`."""
    write_set, resegmented_ids = build_write_set(action), get_resegmented_ids(action)
    # A title may describe a restricted passage, which a later boundary edit can have moved.
    redescribed_ids = get_redescribed_ids(action) if action.after_snapshot.restriction_ids else set()
    for later_action in reversed(list(later_actions)):
        later_ids = get_segment_ids(later_action)
        is_merge = bool(later_ids - later_action.after_snapshot.segments.keys())
        if (
            write_set & build_write_set(later_action)
            or resegmented_ids & later_ids  # The later action depends on the new range.
            or (is_merge and get_segment_ids(action) & later_ids)  # It combined the decisions.
            or redescribed_ids & get_resegmented_ids(later_action)
        ):
            return later_action
    return None


def get_segment_ids(action: ReviewAction) -> set[int]:
    return action.before_snapshot.segments.keys() | action.after_snapshot.segments.keys()


def get_resegmented_ids(action: ReviewAction) -> set[int]:
    """Return the ids of the segments that `action` created, deleted or resized."""
    before, after = action.before_snapshot.segments, action.after_snapshot.segments
    return {pk for pk in get_segment_ids(action) if diff_edges(before.get(pk), after.get(pk))}


def get_redescribed_ids(action: ReviewAction) -> set[int]:
    """Return the ids of the segments whose title or summary `action` replaced."""
    before, after = action.before_snapshot.segments, action.after_snapshot.segments
    return {pk for pk in before if diff_fields(before[pk], after.get(pk)) & {"title", "summary"}}


def build_write_set(action: ReviewAction) -> set[Hashable]:
    """Return a key for each field, decision, edge and unit that `action` wrote."""
    before, after = action.before_snapshot, action.after_snapshot
    return {*iter_segment_keys(before, after), *iter_correction_keys(before), *iter_correction_keys(after)}


def iter_segment_keys(before: Snapshot, after: Snapshot) -> Iterator[Hashable]:
    is_split = bool(after.segments.keys() - before.segments.keys())
    for pk in before.segments.keys() | after.segments.keys():
        old, new = before.segments.get(pk), after.segments.get(pk)
        yield from (("field", pk, name) for name in diff_fields(old, new))
        yield from (("decision", pk, term_id) for term_id in diff_decisions(old, new))
        if is_split:  # A list that was complete for the whole segment is not complete for a part of it.
            yield "field", pk, "is_reviewed"
        for edge in diff_edges(old, new):
            yield SEGMENT, pk, edge
            for state in filter(None, (old, new)):
                if (index := find_divided_unit(before, get_edge(state.position, edge)[0])) is not None:
                    yield "text", index


def iter_correction_keys(snapshot: Snapshot) -> Iterator[Hashable]:
    for index, unit in snapshot.units.items():
        if unit.text is not None:
            yield "text", index
        if unit.speaker is not None:
            yield "speaker", index
    for pk, position in snapshot.positions.get(SEGMENT, {}).items():
        for edge in EDGE_FIELDS:
            if find_divided_unit(snapshot, get_edge(position, edge)[0]) is not None:
                yield SEGMENT, pk, edge
    # A restriction that ends between two units grows over an adjacent edit in either of them.
    for pk, position in snapshot.positions.get(RESTRICTION, {}).items():
        for edge in EDGE_FIELDS:
            word = get_edge(position, edge)[0] or 0
            if any(anchor.first_word <= word <= anchor.end_word for anchor in snapshot.anchors.values()):
                yield RESTRICTION, pk, edge


def find_divided_unit(snapshot: Snapshot, word: int | None) -> int | None:
    """Return the index of the unit that an edge at `word` divides, or None if it lies between units."""
    index = None if word is None else find_anchor_index(snapshot, word)
    return None if index is None or snapshot.anchors[index].first_word == word else index
