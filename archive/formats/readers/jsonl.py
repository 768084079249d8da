"""Reads Earmark JSON Lines: complete records for import, and the inputs of the offline commands."""

from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Any

from archive.formats import limits
from archive.formats.containers.json import JsonObject, convert_json, read_json_lines
from archive.formats.documents import (
    AccessLevel,
    Document,
    DocumentRestriction,
    DocumentSegment,
    StoryDocument,
    Unit,
)
from archive.formats.exceptions import FormatError
from archive.formats.parsing.access import get_strictest_level, infer_access_from_fields, parse_access_level
from archive.formats.parsing.metadata import normalize_date, parse_language_code
from archive.formats.parsing.speakers import split_speaker
from archive.formats.timing.normalization import normalize_times
from archive.formats.timing.timeline import compute_unit_starts

ACCESS_FIELDS = ("access", "restrictions", "name_restrictions", "sealed", "sealed_until")
KNOWN_FIELDS = {field.name for field in fields(Document)} | {"boundaries"}


@dataclass(slots=True)
class LabelledSegment:
    """A classifier input. `text` has no speaker labels; `labels` is None if the file has no such key."""

    text: str
    id: str = ""
    start: float | None = None
    end: float | None = None
    title: str = ""
    summary: str = ""
    labels: list[str] | None = None


@dataclass(slots=True)
class LabelledRecording:
    id: str
    segments: list[LabelledSegment]
    title: str = ""
    narrator: str = ""
    date: str = ""
    language: str = ""


@dataclass(slots=True)
class TranscriptRecord:
    """A segmenter input with unmodified units. `boundaries` is None if the file has no such key."""

    id: str
    units: list[Unit]
    source: str = ""
    date: str = ""
    language: str = ""
    boundaries: list[int] | None = None


@dataclass(slots=True)
class TopicRecord:
    id: str
    examples: list[str] = field(default_factory=list)


def read_labelled_recordings(name: str, data: bytes) -> list[LabelledRecording]:
    return read_json_lines(name, data, _parse_labelled_recording)


def read_transcripts(name: str, data: bytes) -> list[TranscriptRecord]:
    return read_json_lines(name, data, parse_transcript)


def read_stories(name: str, data: bytes) -> list[StoryDocument]:
    return read_json_lines(name, data, parse_story)


def read_topics(name: str, data: bytes) -> list[TopicRecord]:
    return read_json_lines(name, data, lambda row: convert_json(row, TopicRecord))


def parse_transcript(row: JsonObject) -> TranscriptRecord:
    transcript = convert_json(row, TranscriptRecord)
    if transcript.boundaries is not None:
        for boundary in transcript.boundaries:
            if not 0 <= boundary < max(len(transcript.units), 1):
                raise FormatError(f"boundary {boundary} is not one of the {len(transcript.units)} units")
        transcript.boundaries = sorted(set(transcript.boundaries) - {0})
    return transcript


def parse_story(row: JsonObject) -> StoryDocument:
    story = convert_json(row | {"access": _parse_row_access(row)}, StoryDocument)
    story.date = normalize_date(story.date)
    return story


def _parse_row_access(row: JsonObject) -> AccessLevel | None:
    level = None if row.get("access") is None else parse_access_level(str(row["access"]))
    other_fields = ((name, value) for name, value in row.items() if name not in ACCESS_FIELDS)
    return get_strictest_level(level, infer_access_from_fields(other_fields))


def _parse_labelled_recording(row: JsonObject) -> LabelledRecording:
    recording = convert_json(row, LabelledRecording)
    for number, segment in enumerate(recording.segments, 1):
        segment.id = segment.id or f"{recording.id}-{number}"
        segment.text = "\n".join(split_speaker(line)[1] for line in segment.text.split("\n"))
    return recording


def parse_record(row: JsonObject) -> Document | StoryDocument:
    """Convert `row`, which has `segments`, `units` or a story's `text`, to a document or a story."""
    if "text" in row and not row.keys() & {"units", "segments"}:
        return parse_story(row)
    if not row.keys() & {"units", "segments", "parts", "title"}:
        raise FormatError("the record needs `segments`, `units` or a story's `text`")
    # `kind` defaults to broadcast if the row has a source and no narrator.
    is_broadcast = (
        row.get("source") and not row.get("narrator") and "interview" not in str(row["source"]).lower()
    )
    defaults = {"kind": "broadcast" if is_broadcast else "interview"}
    document = convert_json(defaults | row | {"access": _parse_row_access(row)}, Document)
    if not document.id.strip():
        raise FormatError("the record's `id` is empty")
    document.language = parse_language_code(document.language)
    document.extra |= {key: value for key, value in row.items() if key not in KNOWN_FIELDS}
    segment_rows = row.get("segments") or []
    for segment, segment_row in zip(document.segments, segment_rows, strict=True):
        segment.reviewed |= bool(segment.labels) and "reviewed" not in segment_row
    for extra in (document.extra, *(segment.extra for segment in document.segments)):
        _check_depth(extra, limits.MAX_JSON_DEPTH)
    _check_times(document)
    if document.units:
        _check_word_ranges(document)
        if len(document.parts) < 2 and not (document.segments or document.restrictions):
            normalize_times(document, document.units)
        if row.get("boundaries") is not None and not document.segments:
            unit_starts = compute_unit_starts(document.units)
            boundaries = sorted(
                {0, unit_starts[-1], *(unit_starts[unit] for unit in parse_transcript(row).boundaries or ())}
            )
            document.segments = [DocumentSegment(first, end) for first, end in pairwise(boundaries)]
    else:
        _build_units_from_segments(
            document, [convert_json(segment_row.get("text") or "", str) for segment_row in segment_rows]
        )
    return document


def _build_units_from_segments(document: Document, texts: list[str]) -> None:
    segment_units = [
        (segment, Unit(text, segment.start, segment.end))
        for segment, text in zip(document.segments, texts, strict=True)
        if text.strip()
    ]
    normalize_times(document, [segment_unit for _, segment_unit in segment_units])
    word_index, speaker = 0, ""
    for segment, segment_unit in segment_units:
        units = []
        for line in segment_unit.text.split("\n"):
            name, speech = split_speaker(line)
            speaker = name or speaker
            if speech.strip():
                units.append(Unit(speech, speaker=speaker))
        if units:
            units[0].start, units[-1].end = segment_unit.start, segment_unit.end
        segment.start, segment.end = segment_unit.start, segment_unit.end
        segment.first_word = word_index
        segment.end_word = word_index = word_index + compute_unit_starts(units)[-1]
        document.units += units
    word_index = 0
    for segment in document.segments:
        if not document.units:
            segment.first_word = segment.end_word = None
        elif segment.end_word is None or segment.first_word is None:
            segment.first_word = segment.end_word = word_index
        word_index = segment.end_word or 0
    _check_word_ranges(document)


def _check_depth(value: Any, remaining_depth: int) -> None:
    if isinstance(value, dict | list):
        if not remaining_depth:
            raise FormatError(f"the JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels")
        for child in value.values() if isinstance(value, dict) else value:
            _check_depth(child, remaining_depth - 1)


def _check_times(document: Document) -> None:
    passages: list[Unit | DocumentSegment | DocumentRestriction] = [
        *document.units,
        *document.segments,
        *document.restrictions,
    ]
    times = [time for passage in passages for time in (passage.start, passage.end)]
    times += [time for part in document.parts for time in (part.offset, part.duration)]
    times += [time for unit in document.units for pair in unit.word_times or () for time in pair]
    for time in times:
        if time is not None and not 0 <= time <= limits.MAX_SECONDS:
            raise FormatError(f"the time {time} is not between 0 and {limits.MAX_SECONDS:,} seconds")
    for passage in passages:
        if passage.end is not None and passage.end < (passage.start or 0):
            document.warnings.append(f"The passage at {passage.start} seconds ends before it starts.")
            passage.end = None


def _check_word_ranges(document: Document) -> None:
    for index, unit in enumerate(document.units):
        if unit.word_times is not None and len(unit.word_times) != len(unit.text.split()):
            raise FormatError(f"unit {index} needs one pair of `word_times` for each word")
    passages: list[DocumentSegment | DocumentRestriction] = [*document.segments, *document.restrictions]
    ranges = [
        (passage.first_word, passage.end_word)
        for passage in passages
        if (passage.first_word, passage.end_word) != (None, None)
    ]
    word_count = compute_unit_starts(document.units)[-1] if ranges else 0
    for first, end in ranges:
        if first is None or end is None or not 0 <= first <= end <= word_count:
            raise FormatError(
                f"words {first} to {end} are not a range of the transcript's {word_count} words"
            )
