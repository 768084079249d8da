"""Citations of a recording, a segment or a passage: a permalink, a Chicago note and an RIS record."""

import re
from dataclasses import dataclass

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.urls import reverse

from archive.accounts.services import get_site_url
from archive.formats.timing.timecodes import format_timecode
from archive.formats.timing.timeline import WordTimeline
from archive.recording_pages import permalinks
from archive.recordings.models import Institution, Recording
from archive.recordings.redaction.content import load_publication_content
from archive.recordings.redaction.redactor import normalize_pseudonyms
from archive.recordings.selectors import load_origins
from archive.text.offsets import split_words

MACHINE_TRANSCRIPT_NOTICE = "Uncorrected machine transcription"
MAX_QUOTATION_WORDS = 40


@dataclass(frozen=True)
class Citation:
    recording: Recording
    link: str
    title: str = ""
    quotation: str = ""
    start: float | None = None
    end: float | None = None
    source: str = ""
    institution: str = ""

    @property
    def time_range(self) -> str:
        return "–".join(format_timecode(time) for time in (self.start, self.end) if time is not None)

    @property
    def chicago(self) -> str:
        """The Chicago note, in the form for an unpublished interview or for a broadcast."""
        recording = self.recording
        if recording.kind == Recording.Kind.INTERVIEW:
            attribution = (
                f"interview by {format_name_list(recording.interviewer)}"
                if recording.interviewer
                else "interview"
            )
            title_parts = [format_name_list(recording.narrator) or str(recording), attribution]
        else:
            title_parts = [f"“{self.title},” {recording}" if self.title else str(recording), self.source]
        location_parts = [recording.accession, recording.collection.name, self.institution, self.link]
        note = ", ".join(
            filter(None, [*title_parts, format_date(recording), self.time_range, *location_parts])
        )
        return f"{note}. {MACHINE_TRANSCRIPT_NOTICE}." if recording.machine_transcribed else f"{note}."

    @property
    def ris(self) -> str:
        recording = self.recording
        fields = [
            ("TY", "NEWS" if recording.kind == Recording.Kind.NEWSWIRE else "SOUND"),
            *(("AU", name) for name in recording.narrator.split(";")),
            *(("A2", name) for name in recording.interviewer.split(";")),
            ("TI", self.title or str(recording)),
            ("T2", str(recording) if self.title else ""),
            ("T3", recording.collection.name),
            ("PY", str(recording.sort_date.year) if recording.sort_date else ""),
            ("DA", recording.date.replace("-", "/") if has_exact_date(recording) else ""),
            ("PB", self.source or self.institution),
            ("DB", self.institution),
            ("AN", recording.accession),
            ("SP", self.time_range),
            ("LA", recording.language),
            ("UR", self.link),
            ("N1", MACHINE_TRANSCRIPT_NOTICE if recording.machine_transcribed else ""),
        ]
        lines = [f"{tag}  - {' '.join(value.split())}" for tag, value in fields if value.strip()]
        return "\r\n".join([*lines, "ER  - ", ""])


def build_citation(
    request: HttpRequest,
    recording: Recording,
    segment_id: int | None = None,
    first_word: int = 0,
    end_word: int = 0,
) -> Citation:
    """Return the citation of `segment_id`, else of the word range, else of the whole `recording`."""
    title, start, end = "", None, None
    # Citations are published outside the archive, so they are redacted for staff too.
    content = load_publication_content(recording)
    units = content.units
    words = split_words(units)
    passage = range(first_word, min(end_word, len(words)))
    if segment_id is not None:
        segment = content.redact_segment(get_object_or_404(recording.segments, pk=segment_id))
        title, start, end, passage = segment.title, segment.start, segment.end, segment.word_range
    elif passage and (timeline := WordTimeline(units)).is_timed:
        start, end = timeline.get_start_time(passage.start), timeline.get_end_time(passage.stop)
    query = {"passage": permalinks.encode_passage(words, passage)} if passage else {}
    query |= {} if start is None else {"t": f"{start:.1f}"}
    path = reverse("recording", args=[recording.pk], query=query, fragment="passage" if query else None)
    permalink = get_site_url(request) + path
    quoted_words = [
        *words[passage.start : passage.stop][:MAX_QUOTATION_WORDS],
        *["…"] * (len(passage) > MAX_QUOTATION_WORDS),
    ]
    source, *_ = load_origins(content).get(segment_id or 0, [content.recording.source])
    quotation = normalize_pseudonyms(" ".join(quoted_words))
    return Citation(
        content.recording, permalink, title, quotation, start, end, source, Institution.get_current().name
    )


def format_name(name: str) -> str:
    """Convert "Bass, Jack" to "Jack Bass". Return a name with a suffix, dates or two people unchanged."""
    match = re.fullmatch(r"([^\s,]+), (?!(?:Jr|Sr|I+|IV)\b)([^\d,&]+)", name.strip())
    return f"{match[2]} {match[1]}" if match and " and " not in name else name.strip()


def format_name_list(names: str) -> str:
    *leading_names, last_name = [format_name(name) for name in names.split(";")]
    return (
        f"{', '.join(leading_names)}{',' * (len(leading_names) > 1)} and {last_name}"
        if leading_names
        else last_name
    )


def has_exact_date(recording: Recording) -> bool:
    return recording.sort_date is not None and recording.date == recording.sort_date.isoformat()


def format_date(recording: Recording) -> str:
    if (date := recording.sort_date) and has_exact_date(recording):
        return f"{date:%B} {date.day}, {date.year}"
    return recording.date or "n.d."
