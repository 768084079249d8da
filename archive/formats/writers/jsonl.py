"""Writes Earmark JSON Lines, which preserves every field of a document or story."""

from typing import Any

import msgspec

from archive.formats.containers.json import JsonObject
from archive.formats.documents import Document, StoryDocument
from archive.formats.timing.timeline import list_words


def serialize_record(record: Document | StoryDocument) -> JsonObject:
    """Return `record` as a JSON object without empty fields.

    Each segment also gets its `text`, so that an export is valid training data for `classify`.
    """
    if isinstance(record, StoryDocument):
        indexing = {"indexing": _get_non_empty_fields(record.indexing)} if record.indexing else {}
        return {"id": record.id, "text": record.text} | _get_non_empty_fields(record) | indexing
    words = list_words(record)
    units = [
        {"text": unit.text, "start": unit.start, "end": unit.end, "speaker": unit.speaker}
        | _get_non_empty_fields(unit)
        for unit in record.units
    ]
    segments = [
        _get_non_empty_fields(segment)
        | {"text": " ".join(words[segment.first_word or 0 : segment.end_word or 0])}
        for segment in record.segments
    ]
    for row, segment in zip(segments, record.segments, strict=True):
        if segment.reviewed or segment.labels:  # An empty list differs from an unlabelled segment.
            row |= {"labels": segment.labels, "reviewed": segment.reviewed}
        if not segment.is_story:
            row["is_story"] = False
    return (
        {"id": record.id, "title": record.title}
        | _get_non_empty_fields(record)
        | {"units": units, "segments": segments}
    )


def write_jsonl(record: Document | StoryDocument) -> bytes:
    return msgspec.json.encode(serialize_record(record)) + b"\n"


def _get_non_empty_fields(record: Any) -> JsonObject:
    values = ((name, getattr(record, name)) for name in record.__slots__)
    return {
        name: value
        for name, value in values
        if value or type(value) in (int, float) or (name == "topics" and value is not None)
    }
