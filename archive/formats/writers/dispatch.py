"""The registry of export formats, and the CSV index writer."""

from collections.abc import Callable
from dataclasses import dataclass

from archive.formats.containers import tables
from archive.formats.documents import Document
from archive.formats.readers.tabular import CSV_INDEX_COLUMNS
from archive.formats.timing.timecodes import format_timecode
from archive.formats.timing.timeline import build_timeline, get_time_range
from archive.formats.writers import iiif
from archive.formats.writers.context import ExportContext
from archive.formats.writers.jsonl import write_jsonl
from archive.formats.writers.ohms import write_ohms
from archive.formats.writers.webvtt import write_captions, write_chapters

CSV_TERM_COLUMNS = ("Subjects", "Term URIs", "Keywords", "Automatic terms")


@dataclass(frozen=True, slots=True)
class ExportFormat:
    label: str
    suffix: str
    media_type: str
    write: Callable[[Document, ExportContext], bytes]
    requires_times: bool = False  # If true, `write` raises FormatError for an untimed document.


def write_csv_index(document: Document, context: ExportContext) -> bytes:
    timeline = build_timeline(document)
    rows: list[tuple[object, ...]] = [CSV_INDEX_COLUMNS + CSV_TERM_COLUMNS]
    for number, segment in enumerate(document.segments, 1):
        times = get_time_range(segment, timeline)
        start, end = map(format_timecode, times) if times else ("", "")
        terms = (
            context.get_subjects(segment),
            segment.labels,
            segment.keywords,
            context.get_suggested_labels(segment).values(),
        )
        rows.append((document.id, number, start, end, segment.title, segment.summary, *map("; ".join, terms)))
    return tables.write_csv(rows)


EXPORT_FORMATS = {
    "ohms": ExportFormat("OHMS XML", ".xml", "application/xml", write_ohms),
    "vtt": ExportFormat(
        "WebVTT captions", ".vtt", "text/vtt; charset=utf-8", write_captions, requires_times=True
    ),
    "chapters": ExportFormat(
        "WebVTT chapters", ".chapters.vtt", "text/vtt; charset=utf-8", write_chapters, requires_times=True
    ),
    "iiif": ExportFormat(
        "IIIF manifest", ".json", f'application/ld+json;profile="{iiif.IIIF_CONTEXT}"', iiif.write_manifest
    ),
    "csv": ExportFormat("CSV index", ".csv", tables.CSV_MEDIA_TYPE, write_csv_index),
    "jsonl": ExportFormat(
        "Earmark JSON Lines", ".jsonl", "application/x-ndjson", lambda document, _: write_jsonl(document)
    ),
}
