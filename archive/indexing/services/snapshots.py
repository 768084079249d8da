"""Captures, compares and restores segments together with their decisions and nominations.

Suggestions are not part of a snapshot, so a labelling job never conflicts with an undo.

A correction in one unit shifts every later word offset. Each stored offset therefore has an anchor, the
unit that contained it, and is rebased by its offset in that unit.
"""

import zlib
from collections.abc import Collection, Iterable, Sequence

import msgspec
from django.db.models import QuerySet

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.indexing.models import Assignment, AssignmentStatus, Nomination
from archive.recordings.models import Segment
from archive.recordings.snapshots import (
    DecisionSnapshot,
    Position,
    SegmentSnapshot,
    Snapshot,
    UnitAnchor,
    capture_segments,
)
from archive.text.offsets import WordOffsets
from archive.thesaurus.models import Term

# The fields of `SegmentSnapshot` that are compared and reverted one by one.
CONTENT_FIELDS = {
    *("title", "summary", "keywords", "subjects", "extra", "source_id"),
    *("is_automatic", "is_reviewed", "is_story"),
}
# The (word, time) fields of `Position` for each edge of a passage.
EDGE_FIELDS = {"first": ("first_word", "start_time"), "end": ("end_word", "end_time")}


def capture_segment_states(segment_ids: Iterable[int]) -> dict[int, SegmentSnapshot]:
    states = capture_segments(Segment.objects.filter(pk__in=list(segment_ids)))
    for decision in Assignment.objects.filter(segment__in=states).exclude(status=AssignmentStatus.SUGGESTED):
        decided_at = decision.decided_at.isoformat() if decision.decided_at else None
        states[decision.segment_id].decisions[decision.term_id] = DecisionSnapshot(
            decision.status, decision.score, decision.decided_by_id, decided_at, decision.pk
        )
    nominations = Nomination.objects.filter(segment__in=states).order_by("pk")
    for nomination_id, segment_id in nominations.values_list("pk", "segment"):
        states[segment_id].nomination_ids.append(nomination_id)
    return states


def get_edge(position: Position, edge: str) -> tuple[int | None, float | None]:
    word_field, time_field = EDGE_FIELDS[edge]
    return getattr(position, word_field), getattr(position, time_field)


def replace_edge(position: Position, edge: str, value: tuple[int | None, float | None]) -> Position:
    return msgspec.structs.replace(position, **dict(zip(EDGE_FIELDS[edge], value, strict=True)))


def diff_edges(old: SegmentSnapshot | None, new: SegmentSnapshot | None) -> set[str]:
    """Return the edges that differ. None stands for a segment that does not exist."""
    if old is None or new is None:
        return set(EDGE_FIELDS)
    return {edge for edge in EDGE_FIELDS if get_edge(old.position, edge) != get_edge(new.position, edge)}


def diff_fields(old: SegmentSnapshot | None, new: SegmentSnapshot | None) -> set[str]:
    old, new = old or SegmentSnapshot(Position()), new or SegmentSnapshot(Position())
    return {name for name in CONTENT_FIELDS if getattr(old, name) != getattr(new, name)}


def diff_decisions(old: SegmentSnapshot | None, new: SegmentSnapshot | None) -> set[int]:
    """Return the ids of terms whose decision differs. The user is ignored, as an account can be deleted."""
    old_items, new_items = (
        {(term_id, item.status, item.decided_at) for term_id, item in state.decisions.items()}
        if state
        else set()
        for state in (old, new)
    )
    return {term_id for term_id, _, _ in old_items ^ new_items}


def restore_decisions(segment_id: int, state: SegmentSnapshot, term_ids: Collection[int]) -> None:
    """Give each of `term_ids` its decision in `state`, or no decision if it has none there."""
    for term_id in term_ids:
        assignments = Assignment.objects.filter(segment=segment_id, term=term_id)
        if (decision := state.decisions.get(term_id)) is None:
            # An assignment with a score began as a suggestion, and becomes one again.
            assignments.filter(score=None).delete()
            assignments.update(status=AssignmentStatus.SUGGESTED, decided_by=None, decided_at=None)
            continue
        if not Term.objects.filter(pk=term_id, withdrawn=False).exists():
            raise ConflictError(
                "This cannot be undone: one of its terms has been retired from the thesaurus."
            )
        fields = {
            "segment_id": segment_id,
            "term_id": term_id,
            "status": decision.status,
            "score": decision.score,
            "decided_by": User.objects.filter(pk=decision.user_id or 0).first(),
            "decided_at": decision.decided_at,
        }
        # The original id is part of the checksum by which an import rollback detects later edits.
        original_assignment = Assignment.objects.filter(pk=decision.assignment_id or 0)
        is_id_reused = original_assignment.exclude(
            term=term_id, segment__recording__segments=segment_id
        ).exists()
        if decision.assignment_id is None or is_id_reused:
            Assignment.objects.update_or_create(segment_id=segment_id, term_id=term_id, defaults=fields)
        else:
            assignments.exclude(pk=decision.assignment_id).delete()
            Assignment.objects.update_or_create(pk=decision.assignment_id, defaults=fields)


def delete_segments(segments: QuerySet[Segment]) -> None:
    """Delete `segments`, moving each nomination to the remaining segment that takes over its position."""
    for nomination in Nomination.objects.filter(segment__in=segments).select_related("segment"):
        if deleted_segment := nomination.segment:
            nomination.segment = find_successor(deleted_segment, segments)
            nomination.save(update_fields=["segment"])
    segments.delete()


def find_successor(segment: Segment, deleted_segments: QuerySet[Segment]) -> Segment | None:
    """Return the last segment that is not deleted and starts at or before `segment`, or else the first."""
    remaining_segments = Segment.objects.filter(recording=segment.recording_id).exclude(
        pk__in=deleted_segments
    )
    if segment.first_word is None:
        preceding_segments = remaining_segments.filter(start__lte=segment.start or 0)
    else:
        preceding_segments = remaining_segments.filter(first_word__lte=segment.first_word)
    return preceding_segments.last() or remaining_segments.first()


class AnchorIndex:
    """The anchors of a transcript's units. Index `len(units)` is the end of the transcript."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.units, self.offsets = units, WordOffsets(units)

    def get_anchor(self, index: int) -> UnitAnchor:
        word_range = self.offsets.get_word_range(index)
        text = self.units[index].text if index < len(self.units) else ""
        return UnitAnchor(word_range.start, word_range.stop, zlib.crc32(text.encode(errors="replace")))

    def build_anchors(self, words: Iterable[int | None]) -> dict[int, UnitAnchor]:
        indexes = {self.offsets.find_unit(word) for word in words if word is not None}
        return {index: self.get_anchor(index) for index in indexes}

    def rebase_word(self, word: int, snapshot: Snapshot) -> int | None:
        """Return the current position of `word` in `snapshot`, or None if its unit has been rewritten."""
        index = find_anchor_index(snapshot, word)
        if index is None or word == 0:  # History from before snapshot version 1 has no anchors.
            return word
        stored_anchor, current_anchor = snapshot.anchors[index], self.get_anchor(index)
        offset = word - stored_anchor.first_word
        is_unit_boundary = offset == 0 and snapshot.unit_count == len(self.units)
        if is_unit_boundary or stored_anchor.text_checksum == current_anchor.text_checksum:
            return current_anchor.first_word + offset
        return None


def find_anchor_index(snapshot: Snapshot, word: int) -> int | None:
    """Return the index of the unit that held `word`, if `snapshot` has its anchor."""
    for index, anchor in snapshot.anchors.items():
        if word == anchor.first_word or anchor.first_word < word < anchor.end_word:
            return index
    return None
