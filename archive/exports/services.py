"""Builds export files: one recording, a zip of recordings, a printable transcript or the thesaurus."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple, cast
from zipfile import ZIP_DEFLATED, ZipFile

from django.contrib.staticfiles import finders
from django.db.models import QuerySet
from django.template.loader import render_to_string

from archive.accounts.models import Viewer
from archive.exports.selectors import RecordingExport, has_restricted_text
from archive.formats.documents import Document
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.parsing.footnotes import get_footnotes
from archive.formats.timing.timecodes import format_timecode
from archive.formats.writers import dispatch
from archive.formats.writers.jsonl import write_jsonl
from archive.formats.writers.skos import TURTLE_MEDIA_TYPE
from archive.indexing.selectors.assignments import AssignedTerm
from archive.recordings.models import Institution, MediaPart, Recording
from archive.recordings.redaction.redactor import normalize_pseudonyms
from archive.recordings.transcripts import REDACTED_WORD
from archive.text.offsets import iter_units_with_offsets, split_words
from archive.thesaurus import snapshot
from archive.thesaurus.snapshot import export_skos

PRINT_FORMAT = "print"
LOSSLESS_FORMAT = "jsonl"  # It includes its restrictions. The others are publication formats.
FORMAT_LABELS = {PRINT_FORMAT: "Printable transcript"} | {
    format_key: export_format.label for format_key, export_format in dispatch.EXPORT_FORMATS.items()
}
PRINT_STYLESHEETS = ["css/earmark.css", "css/printable.css"]
TARGET_PARAGRAPH_WORDS = 120  # A speaker's units are joined until a sentence ends beyond this count.


class Download(NamedTuple):
    name: str
    media_type: str
    content: bytes


def export_recording(
    recording: Recording,
    viewer: Viewer,
    format_key: str,
    base_url: str = "",
    *,
    standalone: bool = False,
    unredacted: bool = False,
) -> Download:
    """Write `recording`, which `viewer` may read, in the format `format_key`.

    `standalone` makes the file self-contained. `unredacted` has no effect outside the recording's staff.
    """
    if format_key == LOSSLESS_FORMAT:
        # Without `base_url`, it names media files instead of linking to them, so it does not depend on URLs.
        return write_download(
            RecordingExport(recording, viewer, unredacted=True), format_key, standalone=standalone
        )
    source = RecordingExport(recording, viewer, base_url, unredacted=unredacted)
    download = write_download(source, format_key, standalone=standalone)
    if not source.content.redactor:
        return download
    return download._replace(content=normalize_pseudonyms(download.content.decode()).encode())


def write_download(source: RecordingExport, format_key: str, *, standalone: bool) -> Download:
    name = build_file_stem(source.recording)
    if format_key == PRINT_FORMAT:
        content = write_printable(source, embed_styles=standalone)
        return Download(f"{name}.html", "text/html; charset=utf-8", content)
    export_format = dispatch.EXPORT_FORMATS[format_key]
    if format_key == LOSSLESS_FORMAT and source.recording.kind == Recording.Kind.NEWSWIRE:
        content = b"".join(map(write_jsonl, source.iter_stories()))
    else:
        with annotate_errors(file=source.recording.accession):
            content = export_format.write(source.build_document(), source.build_context())
    return Download(name + export_format.suffix, export_format.media_type, content)


def list_media_parts(
    recording: Recording, viewer: Viewer, format_key: str, *, unredacted: bool
) -> list[MediaPart] | None:
    """Return the stored media that may accompany an export, or None if redaction withholds it."""
    source = RecordingExport(recording, viewer, unredacted=unredacted or format_key == LOSSLESS_FORMAT)
    if source.is_staff_viewer and not source.includes_media:
        return None
    return [part for part in source.parts if part.file or part.path]


def build_file_stem(recording: Recording) -> str:
    """Return the accession number, reduced to characters that are valid on every file system."""
    sanitized = "".join(
        character if character.isalnum() or character in "-_" else "_" for character in recording.accession
    )
    return sanitized[:60].strip("_") or f"recording-{recording.pk}"


def export_recordings(
    recordings: QuerySet[Recording],
    viewer: Viewer,
    format_key: str,
    base_url: str = "",
    *,
    unredacted: bool = False,
) -> Iterator[tuple[Recording, Download | FormatError]]:
    """Yield each recording that `viewer` may read, with its uniquely named file or its error."""
    used_names = set()
    for pk in list(recordings.order_by("pk").values_list("pk", flat=True)):
        # Queried per recording, because access can change during a long export.
        if (
            recording := Recording.objects.visible_to(viewer)
            .filter(pk=pk)
            .select_related("collection")
            .first()
        ):
            try:
                file = export_recording(
                    recording, viewer, format_key, base_url, standalone=True, unredacted=unredacted
                )
            except FormatError as error:
                yield recording, error
                continue
            name = f"{pk}_{file.name}" if file.name.casefold() in used_names else file.name
            used_names.add(name.casefold())
            yield recording, Download(name, file.media_type, file.content)


class ChunkBuffer(list[bytes]):
    """An unseekable output stream, so that `ZipFile` never rewrites bytes that were already sent."""

    def write(self, data: bytes) -> int:
        self.append(data)
        return len(data)

    def flush(self) -> None:
        pass


def stream_zip(
    recordings: QuerySet[Recording],
    viewer: Viewer,
    format_key: str,
    base_url: str,
    *,
    unredacted: bool = False,
) -> Iterator[bytes]:
    """Yield a zip of `recordings` in chunks, so that a large download starts immediately."""
    buffer, errors = ChunkBuffer(), []
    with ZipFile(cast(IO[bytes], buffer), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for _, file in export_recordings(recordings, viewer, format_key, base_url, unredacted=unredacted):
            if isinstance(file, FormatError):
                errors.append(f"{file}\n")
            else:
                archive.writestr(file.name, file.content)
            yield from buffer
            buffer.clear()
        if errors:
            archive.writestr("not-exported.log", "".join(errors))
    yield from buffer


def export_thesaurus(viewer: Viewer) -> Download:
    return Download("thesaurus.ttl", TURTLE_MEDIA_TYPE, export_skos(snapshot.get_visible_snapshot(viewer)))


@dataclass
class PrintParagraph:
    speaker: str
    time: str
    words: list[str]

    @property
    def text(self) -> str:
        runs = groupby(self.words, REDACTED_WORD.__eq__)
        return " ".join("[restricted]" if is_redacted else " ".join(run) for is_redacted, run in runs)


@dataclass
class PrintSection:
    number: int  # 0 for words before the first segment.
    title: str
    time: str
    summary: str
    terms: list[AssignedTerm]
    keywords: list[str]
    paragraphs: list[PrintParagraph]


def write_printable(export: RecordingExport, *, embed_styles: bool) -> bytes:
    """Return the printable transcript as HTML, with a table of contents and an index of terms."""
    document = export.build_document()
    sections = list(
        iter_sections(document, [export.get_terms(segment) for segment in export.content.segments])
    )
    index: dict[str, dict[int, bool]] = defaultdict(dict)
    for section in sections:
        for term in section.terms:
            index[term.label][section.number] = term.status == "suggested"
        for keyword in section.keywords:
            index[keyword][section.number] = False
    context = {
        "document": document,
        "is_unredacted": export.content.is_staff and has_restricted_text(export.recording),
        "institution": Institution.get_current(),
        "sections": sections,
        "index": sorted(index.items(), key=lambda entry: entry[0].casefold()),
        "footnotes": get_footnotes(document),
        "has_suggestions": any(
            any(is_suggested_by_section.values()) for is_suggested_by_section in index.values()
        ),
        "stylesheets": PRINT_STYLESHEETS,
        "styles": "".join(Path(str(finders.find(name))).read_text() for name in PRINT_STYLESHEETS)
        if embed_styles
        else "",
    }
    return render_to_string("exports/printable.html", context).encode()


def iter_sections(document: Document, terms: list[list[AssignedTerm]]) -> Iterator[PrintSection]:
    """Yield one section per segment. Each extends to the next segment, so every word is printed once."""
    words = split_words(document.units)
    for note in get_footnotes(document):
        for word_offset in note.words:
            if 0 <= word_offset < len(words):
                words[word_offset] += f" [{note.number}]"
    unit_by_offset = dict(iter_units_with_offsets(document.units))
    boundaries = [0]
    for segment in document.segments:
        boundaries.append(max(segment.first_word or 0, boundaries[-1]))
    speaker = ""
    for number, (first_word, end_word) in enumerate(
        zip(boundaries, [*boundaries[1:], len(words)], strict=True)
    ):
        paragraphs: list[PrintParagraph] = []
        for word_offset in range(first_word, min(end_word, len(words))):
            unit, last_words = unit_by_offset.get(word_offset), paragraphs[-1].words if paragraphs else []
            is_long = len(last_words) > TARGET_PARAGRAPH_WORDS and last_words[-1][-1] in ".?!"
            if not last_words or (unit and (unit.speaker != speaker or is_long)):
                speaker = unit.speaker if unit else speaker
                paragraphs.append(
                    PrintParagraph(speaker, format_optional_time(unit.start if unit else None), [])
                )
            paragraphs[-1].words.append(words[word_offset])
        if number:
            point = document.segments[number - 1]
            keywords = [*point.subjects, *point.keywords]
            yield PrintSection(
                number,
                point.title,
                format_optional_time(point.start),
                point.summary,
                terms[number - 1],
                keywords,
                paragraphs,
            )
        elif paragraphs:
            yield PrintSection(0, "", "", "", [], [], paragraphs)


def format_optional_time(seconds: float | None) -> str:
    return "" if seconds is None else format_timecode(seconds)
