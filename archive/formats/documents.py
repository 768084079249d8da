"""Dataclasses for the content of transcript and story files.

Field names are JSON Lines keys, and are also stored in the database, so they must not change.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

AccessLevel = Literal["public", "readers", "staff"]

AUTOMATIC_SUFFIX = " [automatic]"  # Appended to the label of an unconfirmed term in exports.


@dataclass(slots=True)
class Unit:
    """A cue, sentence or turn. Times are seconds from the start of the whole recording."""

    text: str
    start: float | None = None
    end: float | None = None
    speaker: str = ""
    # A (start, end) pair for each word of `text.split()`, if the source has word times.
    word_times: list[tuple[float, float]] | None = None


@dataclass(slots=True)
class DocumentSegment:
    """A passage given by the word range `[first_word, end_word)`, by times, or by both.

    Word indexes are zero-based over the concatenated `unit.text.split()` of all units.
    """

    first_word: int | None = None
    end_word: int | None = None
    start: float | None = None
    end: float | None = None
    id: str = ""
    title: str = ""
    summary: str = ""
    labels: list[str] = field(default_factory=list)  # Term URIs.
    subjects: list[str] = field(default_factory=list)  # Subject headings not yet matched to terms.
    keywords: list[str] = field(default_factory=list)
    rejected: list[str] = field(default_factory=list)  # Term URIs that a reviewer rejected.
    suggested: dict[str, float] = field(default_factory=dict)  # The classifier's score by term URI.
    reviewed: bool = False  # A reviewer has marked its terms as complete.
    automatic: bool = False  # The segmenter created it.
    is_story: bool = True  # False for a broadcast's advertisements, teasers and music.
    # Preserved for export: coordinates, links, the translation. JSON values only.
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class DocumentRestriction:
    """A staff-only passage, given by a word range or by times like a `DocumentSegment`."""

    first_word: int | None = None
    end_word: int | None = None
    start: float | None = None
    end: float | None = None
    reason: str = ""
    until: str = ""  # ISO 8601.
    is_name_match: bool = False  # Derived from one of the document's `name_restrictions`.


@dataclass(slots=True)
class DocumentNameException:
    """A match that stays public: a word range of the transcript, or a whole metadata value (`text`)."""

    first_word: int | None = None
    end_word: int | None = None
    text: str = ""


@dataclass(slots=True)
class DocumentNameRestriction:
    """A rule that redacts `name` in every field of a recording."""

    name: str
    pseudonym: str = ""
    reason: str = ""
    exceptions: list[DocumentNameException] = field(default_factory=list)


@dataclass(slots=True)
class DocumentPart:
    """A media file or session that starts `offset` seconds into the recording."""

    offset: float = 0.0
    duration: float | None = None
    date: str = ""
    url: str = ""
    file_name: str = ""
    video: bool = False


@dataclass(slots=True)
class Document:
    """One recording. `id` is its accession number."""

    id: str
    kind: Literal["interview", "broadcast"] = "interview"
    title: str = ""
    narrator: str = ""  # Multiple narrators or interviewers are joined by "; ".
    interviewer: str = ""
    date: str = ""  # Free text, such as "ca. 1975".
    language: str = ""  # A BCP 47 code.
    collection: str = ""
    source: str = ""  # A broadcaster or program.
    description: str = ""
    rights: str = ""
    access: AccessLevel | None = None  # None if the file specifies no level.
    sealed: bool = False  # The metadata is listed, but the content is restricted.
    sealed_until: str = ""  # ISO 8601.
    media_withheld: bool = False
    machine_transcribed: bool = False
    subjects: list[str] = field(default_factory=list)
    keywords: list[str] = field(default_factory=list)
    parts: list[DocumentPart] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    segments: list[DocumentSegment] = field(default_factory=list)
    restrictions: list[DocumentRestriction] = field(default_factory=list)
    name_restrictions: list[DocumentNameRestriction] = field(default_factory=list)
    # Preserved for export: footnotes, the translated transcript, unknown fields. JSON values only.
    extra: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # Input that the reader repaired or skipped.


@dataclass(slots=True)
class StoryDocument:
    """One news item. `topics` is None unless the file has reference topic labels."""

    id: str
    text: str
    title: str = ""
    date: str = ""  # ISO 8601.
    source: str = ""
    file: str = ""
    url: str = ""
    language: str = ""
    access: AccessLevel | None = None
    topics: list[str] | None = None
    indexing: DocumentSegment | None = None  # Its summary, terms and review decisions.
    name_restrictions: list[DocumentNameRestriction] = field(default_factory=list)
