"""The redaction layer. Pages, the API, exports, the search index and models read recordings through it."""

from archive.recordings.redaction.content import (
    Audience,
    RecordingContent,
    get_audience,
    redact_collections,
    redact_recordings,
    redact_segments,
)
from archive.recordings.redaction.redactor import NAME_MASK, PSEUDONYM_SPACE, Redactor, load_redactors

__all__ = [
    "NAME_MASK",
    "PSEUDONYM_SPACE",
    "Audience",
    "RecordingContent",
    "Redactor",
    "get_audience",
    "load_redactors",
    "redact_collections",
    "redact_recordings",
    "redact_segments",
]
