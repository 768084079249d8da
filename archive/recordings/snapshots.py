"""The versioned format in which review history and import rollback store a recording's earlier state.

The struct fields are the stored keys. They are mapped to model fields only in this module, so renaming
a model field does not affect stored rows. Give a new struct field a default; for any other change to
the format, increment `SNAPSHOT_VERSION` and migrate the stored rows.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import msgspec
from django.db.models import QuerySet
from msgspec import Struct

from archive.formats.documents import Unit
from archive.recordings import anchoring, transcripts
from archive.recordings.models import Passage, Recording, Restriction, Segment

SNAPSHOT_VERSION = 1
SEGMENT, RESTRICTION = "segment", "restriction"  # Keys of `Snapshot.positions`.


class Position(Struct, frozen=True, omit_defaults=True):
    """The word range and time range of a passage."""

    first_word: int | None = None
    end_word: int | None = None
    start_time: float | None = None
    end_time: float | None = None
    is_unanchored: bool = False  # Restrictions only.

    @classmethod
    def from_passage(cls, passage: Passage) -> Self:
        is_unanchored = isinstance(passage, Restriction) and passage.is_unanchored
        return cls(passage.first_word, passage.end_word, passage.start, passage.end, is_unanchored)

    def to_model_fields(self) -> dict[str, Any]:
        return {
            "first_word": self.first_word,
            "end_word": self.end_word,
            "start": self.start_time,
            "end": self.end_time,
        }


# By the lowercase name of a `Passage` subclass, then by primary key.
Positions = dict[str, dict[int, Position]]


class DecisionSnapshot(Struct, frozen=True):
    """A confirmed or rejected term."""

    status: str
    score: float | None = None
    user_id: int | None = None
    decided_at: str | None = None  # ISO 8601.
    assignment_id: int | None = None


class SegmentSnapshot(Struct, omit_defaults=True):
    """A segment. `decisions` (by term id) and `nomination_ids` are filled by the indexing app."""

    position: Position
    title: str = ""
    summary: str = ""
    keywords: list[Any] = []
    subjects: list[Any] = []
    extra: dict[str, Any] = {}
    source_id: str = ""
    is_automatic: bool = False
    is_pinned: bool = False
    is_reviewed: bool = False
    is_story: bool = True
    decisions: dict[int, DecisionSnapshot] = {}
    nomination_ids: list[int] = []

    @classmethod
    def from_segment(cls, segment: Segment) -> Self:
        return cls(
            position=Position.from_passage(segment),
            title=segment.title,
            summary=segment.summary,
            keywords=segment.keywords,
            subjects=segment.subjects,
            extra=segment.extra,
            source_id=segment.source_id,
            is_automatic=segment.automatic,
            is_pinned=segment.pinned,
            is_reviewed=segment.reviewed,
            is_story=segment.is_story,
        )

    def to_model_fields(self) -> dict[str, Any]:
        return self.position.to_model_fields() | {
            "title": self.title,
            "summary": self.summary,
            "keywords": self.keywords,
            "subjects": self.subjects,
            "extra": self.extra,
            "source_id": self.source_id,
            "automatic": self.is_automatic,
            "pinned": self.is_pinned,
            "reviewed": self.is_reviewed,
            "is_story": self.is_story,
        }


class UnitSnapshot(Struct, omit_defaults=True):
    """A transcript unit. In a snapshot of a correction, a field that was not changed is None."""

    text: str | None = None
    start_time: float | None = None
    end_time: float | None = None
    speaker: str | None = None
    word_times: list[tuple[float, float]] | None = None

    @classmethod
    def from_unit(cls, unit: Unit) -> Self:
        return cls(unit.text, unit.start, unit.end, unit.speaker, unit.word_times)

    def to_unit(self) -> Unit:
        return Unit(self.text or "", self.start_time, self.end_time, self.speaker or "", self.word_times)


class UnitAnchor(Struct, frozen=True):
    """The word range of a unit when a snapshot was captured, for rebasing positions after a correction."""

    first_word: int
    end_word: int
    text_checksum: int


class Snapshot(Struct, omit_defaults=True):
    """All or part of a recording's state. `segments` is keyed by id, `units` and `anchors` by index."""

    segments: dict[int, SegmentSnapshot] = {}
    units: dict[int, UnitSnapshot] = {}
    positions: Positions = {}
    anchors: dict[int, UnitAnchor] = {}
    unit_count: int | None = None
    footnote_words: list[list[int]] = []
    restriction_ids: list[int] = []
    is_transcript_edited: bool = True

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        if (version := data.get("version")) != SNAPSHOT_VERSION:
            raise ValueError(f"Snapshot version {version} is not supported (expected {SNAPSHOT_VERSION}).")
        return msgspec.convert(data, cls, str_keys=True)

    def to_json(self) -> dict[str, Any]:
        return {"version": SNAPSHOT_VERSION, **msgspec.json.decode(msgspec.json.encode(self))}


def get_passage_querysets(recording: Recording) -> dict[str, QuerySet[Passage]]:
    """Return the passages of each type, without the restrictions that are derived from name rules."""
    return {str(rows.model._meta.model_name): rows for rows in anchoring.list_passage_querysets(recording)}


def capture_positions(recording: Recording) -> Positions:
    return {
        passage_type: {passage.pk: Position.from_passage(passage) for passage in passages}
        for passage_type, passages in get_passage_querysets(recording).items()
    }


def restore_positions(recording: Recording, positions: Positions) -> None:
    """Write `positions`. Passages that it does not list, or that have been deleted, are skipped."""
    for passage_type, passages in get_passage_querysets(recording).items():
        saved_positions = positions.get(passage_type, {})
        moved_passages = []
        for passage in passages if saved_positions else ():
            position = saved_positions.get(passage.pk)
            if position is None or position == Position.from_passage(passage):
                continue
            for name, value in position.to_model_fields().items():
                setattr(passage, name, value)
            moved_passages.append(passage)
            if isinstance(passage, Restriction):
                recording.restrictions.filter(pk=passage.pk).update(is_unanchored=position.is_unanchored)
        anchoring.save_positions(passages, moved_passages)


def capture_segments(segments: Iterable[Segment]) -> dict[int, SegmentSnapshot]:
    return {segment.pk: SegmentSnapshot.from_segment(segment) for segment in segments}


def restore_segment(recording: Recording, segment_id: int, snapshot: SegmentSnapshot) -> None:
    """Update or recreate a segment under its original id. Call it inside `lock_for_update`."""
    fields = snapshot.to_model_fields() | {"revision": recording.revision}
    recording.segments.update_or_create(pk=segment_id, defaults=fields)


def capture_recording(recording: Recording) -> Snapshot:
    """Return all units, all segments and the position of every passage."""
    units = transcripts.load_unredacted_units(recording, word_times=True)
    return Snapshot(
        segments=capture_segments(recording.segments.all()),
        units=dict(enumerate(map(UnitSnapshot.from_unit, units))),
        positions=capture_positions(recording),
        unit_count=len(units),
    )


def restore_transcript(recording: Recording, snapshot: Snapshot) -> None:
    """Restore the units and positions of a `capture_recording` snapshot. Call it inside `lock_for_update`.

    A passage that was created after the snapshot is re-anchored, so a newer restriction keeps its words.
    """
    transcripts.save_units(recording, [snapshot.units[index].to_unit() for index in sorted(snapshot.units)])
    restore_positions(recording, snapshot.positions)


def restore_segments(recording: Recording, snapshot: Snapshot) -> None:
    """Make the segments exactly those of a `capture_recording` snapshot, deleting any others."""
    recording.segments.exclude(pk__in=snapshot.segments).delete()
    current_snapshots = capture_segments(recording.segments.all())
    for segment_id, segment in snapshot.segments.items():
        if segment != current_snapshots.get(segment_id):
            restore_segment(recording, segment_id, segment)
