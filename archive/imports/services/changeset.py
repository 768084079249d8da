"""Tracks the changes that one file makes to one recording: digests, redaction masks and snapshots.

Digests identify the values that earlier imports supplied, so that a re-import does not revert staff edits.
They are stored in `SourceFile.digests`, so the hashed input must not change.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import msgspec
from msgspec import Struct

from archive.formats.documents import DocumentRestriction, Unit
from archive.imports.models import ImportBatch
from archive.indexing.models import Assignment, AssignmentStatus
from archive.recordings import snapshots, transcripts
from archive.recordings.models import MediaPart, Recording, Segment
from archive.recordings.redaction import NAME_MASK, PSEUDONYM_SPACE
from archive.recordings.services import restrictions

SNAPSHOT_VERSION = 1


def compute_digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:16]


def get_hashed_fields(restriction: DocumentRestriction) -> dict[str, object]:
    """Return the keys and values that `SourceFile.digests` hashes. Stored digests depend on their order."""
    return {
        "first_word": restriction.first_word,
        "end_word": restriction.end_word,
        "start": restriction.start,
        "end": restriction.end,
        "reason": restriction.reason,
        "until": restriction.until,
    }


def compute_text_digest(units: Iterable[Unit]) -> str:
    """Return a digest of speakers and text that ignores unit boundaries and timestamps."""
    turns = groupby(units, lambda unit: unit.speaker)
    return compute_digest([(speaker, " ".join(unit.text for unit in turn)) for speaker, turn in turns])


def compute_timing_digest(units: Iterable[Unit]) -> str:
    return compute_digest([None if unit.start is None else float(unit.start) for unit in units])


def compute_segment_digest(segment: Segment) -> str:
    return compute_digest(
        segment.first_word,
        segment.end_word,
        segment.title,
        segment.summary,
        segment.reviewed,
        segment.is_story,
    )


def list_masks(recording: Recording) -> list[str]:
    """Return the strings that replace restricted text in exports of `recording`."""
    rules = restrictions.list_applicable_rules(recording)
    return [
        transcripts.REDACTED_WORD,
        NAME_MASK,
        *(f"[{rule.pseudonym}]" for rule in rules if rule.pseudonym),
    ]


def contains_mask(value: object, masks: list[str]) -> bool:
    """Return whether any string in `value`, a string, list or dataclass, contains one of `masks`."""
    if not masks:
        return False
    encoded = msgspec.json.encode(value).decode().replace(PSEUDONYM_SPACE, " ")
    return any(msgspec.json.encode(mask).decode()[1:-1] in encoded for mask in masks)


class MetadataSnapshot(Struct, omit_defaults=True):
    """Previous values of `Recording` fields. A field that the import did not change is None."""

    title: str | None = None
    narrator: str | None = None
    interviewer: str | None = None
    source: str | None = None
    date: str | None = None
    language: str | None = None
    description: str | None = None
    rights: str | None = None
    subjects: list[str] | None = None
    keywords: list[str] | None = None
    machine_transcribed: bool | None = None
    edited_fields: list[str] | None = None


class PartSnapshot(Struct):
    id: int
    offset: float
    duration: float | None
    date: str
    name: str
    file: str
    path: str
    url: str
    video: bool


class ImportSnapshot(Struct, omit_defaults=True):
    """The versioned format of `ImportResult.snapshot`. Data that the import did not change is None.

    Struct field names are the stored keys. When a model field is renamed, preserve the key with
    `msgspec.field(name=...)`. For any other change, increment `SNAPSHOT_VERSION` and migrate the stored rows.
    """

    metadata: MetadataSnapshot = msgspec.field(default_factory=MetadataSnapshot)
    collection_name: str | None = None
    duration: float | None = None
    extra: dict[str, Any] | None = None
    parts: list[PartSnapshot] | None = None
    # These two are `recordings.snapshots.Snapshot` JSON, which has its own version.
    transcript: dict[str, Any] | None = None  # Units and passage positions.
    segments: dict[str, Any] | None = None
    decisions: list[tuple[int, int, str]] | None = None  # Segment id, term id, status.

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        if data and (version := data.get("version")) != SNAPSHOT_VERSION:
            raise ValueError(
                f"Import snapshot version {version} is not supported (expected {SNAPSHOT_VERSION})."
            )
        return msgspec.convert(data, cls)

    def to_json(self) -> dict[str, Any]:
        return {"version": SNAPSHOT_VERSION, **msgspec.to_builtins(self)}


def capture_parts(recording: Recording) -> list[PartSnapshot]:
    return [
        PartSnapshot(**row)
        for row in MediaPart.objects.filter(recording=recording).values(*PartSnapshot.__struct_fields__)
    ]


def capture_transcript(recording: Recording) -> dict[str, Any]:
    return msgspec.structs.replace(snapshots.capture_recording(recording), segments={}).to_json()


def capture_segments(recording: Recording) -> dict[str, Any]:
    return snapshots.Snapshot(segments=snapshots.capture_segments(recording.segments.all())).to_json()


def capture_decisions(recording: Recording) -> list[tuple[int, int, str]]:
    decisions = Assignment.objects.filter(segment__recording=recording).exclude(
        status=AssignmentStatus.SUGGESTED
    )
    return sorted(decisions.values_list("segment", "term", "status"))


@dataclass
class Changeset:
    """The changes that one file makes to `recording`. Create and use it inside `lock_for_update`."""

    recording: Recording
    batch: ImportBatch
    is_new: bool  # This file created the recording.
    is_repeat: bool  # An earlier file of this batch wrote to the recording.
    known_digests: set[str] = field(init=False)  # From the recording's earlier source files.
    digests: list[str] = field(default_factory=list)
    snapshot: ImportSnapshot = field(init=False)  # The replaced data.
    notes: list[str] = field(default_factory=list)
    is_modified: bool = False
    is_superseded: bool = False  # The file is an older version of the stored data.

    def __post_init__(self) -> None:
        digest_lists = [] if self.is_new else self.recording.source_files.values_list("digests", flat=True)
        self.known_digests = {digest for digests in digest_lists for digest in digests}
        self.snapshot = ImportSnapshot(duration=self.recording.duration)

    @cached_property
    def masks(self) -> list[str]:
        """The strings that replace restricted text in exports. Empty for a new recording."""
        return [] if self.is_new else list_masks(self.recording)

    def is_redacted(self, value: object) -> bool:
        return contains_mask(value, self.masks)

    def register_if_new(self, *values: object) -> bool:
        """Record the digest of `values`, and return whether no earlier source file had it.

        Callers skip a known value, because staff may have changed it deliberately since.
        """
        self.digests.append(digest := compute_digest(*values))
        return digest not in self.known_digests

    def set_field(self, name: str, value: Any) -> None:
        if value != (previous := getattr(self.recording, name)):
            if getattr(self.snapshot.metadata, name) is None:
                setattr(self.snapshot.metadata, name, previous)
            setattr(self.recording, name, value)
            self.is_modified = True
