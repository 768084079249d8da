"""Detects whether a table is a metadata sheet, a transcript or news stories, and reads transcripts.

A transcript table has one row per turn, with its time, speaker and tags, as in Oral History as Data.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from pathlib import PurePosixPath

from archive.formats.containers import tables
from archive.formats.containers.compression import decompress_gzip
from archive.formats.containers.tables import Table
from archive.formats.containers.xml import strip_html
from archive.formats.documents import Document, DocumentSegment, Unit
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.parsing import access
from archive.formats.parsing.access import infer_access_from_fields
from archive.formats.parsing.metadata import split_cells
from archive.formats.parsing.speakers import is_transcriber_note
from archive.formats.readers import sheets, stories
from archive.formats.timing.timecodes import parse_optional_time
from archive.formats.timing.timeline import compute_unit_starts

TEXT_SUFFIXES = (".txt", ".text", ".md")
DOCUMENT_FILE_NAME = re.compile(
    r".{1,200}\.(docx?|pdf|rtf|txt|md|xml|eaf|tei|vtt|srt|jsonl?|[ct]sv|xlsx)", re.IGNORECASE
)
HEADER_SEARCH_BYTES = 4096
MAX_IDENTIFIER_LENGTH = 300

TRANSCRIPT_COLUMNS = {
    "text": "words, text, transcript, transcription, utterance, dialogue, speech",
    "speaker": "speaker, speaker name, who",
    "start": "timestamp, time, timecode, start, start time, begin, begin time, in",
    "end": "end, end time, end timestamp, stop, out",
    "tags": "tags, tag, codes",
}

CSV_INDEX_COLUMNS = ("Accession number", "Segment", "Start", "End", "Title", "Summary")

DETECTION_COLUMNS = stories.STORY_COLUMNS | TRANSCRIPT_COLUMNS
DETECTION_COLUMNS["text"] += f", {stories.STORY_COLUMNS['text']}"
DETECTION_COLUMNS["catalogued"] = "accession, accession number, narrator, interviewee, interviewer"
DETECTION_COLUMNS["term"] = "term, preferred term, pref label, broader, use for"
get_table_field = tables.build_field_lookup(DETECTION_COLUMNS)
SEGMENT_EXPORT_HEADERS = (CSV_INDEX_COLUMNS, ("Accession", "Recording", "Narrator or source"))

# Returns whether a cell names a known file or recording.
NameMatcher = Callable[[str], bool]


class TableType(StrEnum):
    SHEET = "sheet"
    TRANSCRIPT = "transcript"
    STORIES = "stories"


@dataclass(frozen=True, slots=True)
class TableDetection:
    table_type: TableType
    may_hide_restriction: bool = False  # Could also be a sheet, in which a row has a restriction.


def is_table(name: str, data: bytes) -> bool:
    """Return whether the file is CSV or XLSX, or a spreadsheet that was saved as delimited text."""
    name = name.lower().removesuffix(".gz")
    if not name.endswith(TEXT_SUFFIXES):
        return name.endswith(tables.TABLE_SUFFIXES)
    headers = ({*map(sheets.get_known_field, cells)} - {""} for cells in split_first_lines(data))
    return any(len(fields) >= (2 if "id" in fields else 3) for fields in headers)


def split_first_lines(data: bytes) -> Iterator[list[str]]:
    """Yield the cells of each line that could be the header, without requiring a well-formed table."""
    text = data[:HEADER_SEARCH_BYTES].replace(b"\0", b"").decode("ascii", errors="ignore")
    for line in text.splitlines()[: tables.HEADER_SEARCH_ROWS]:
        yield re.split("[,;\t|]", line)


def detect_table_type(
    name: str,
    data: bytes,
    is_batch_file: NameMatcher = lambda cell: False,
    is_accession: NameMatcher = lambda cell: False,
) -> TableDetection:
    """Detect the type from the columns, unless the rows name files of the batch or stored recordings.

    An unreadable table that may contain restrictions is classified as a sheet, so that the failure to
    read it restricts the batch.
    """
    try:
        name, data = decompress_gzip(name, data)
        table = tables.read_table(name, data, get_table_field)
    except FormatError:
        headings = (cell for cells in split_first_lines(data) for cell in cells)
        is_sheet = not name.lower().endswith((".csv", ".tsv")) or any(
            map(access.is_restriction_field, headings)
        )
        return TableDetection(TableType.SHEET if is_sheet else TableType.TRANSCRIPT)
    fields = set(table.fields)
    is_timed_transcript = {"start", "text"} <= fields and not fields & {"id", "title", "date", "catalogued"}
    if is_segment_export(table) or (is_timed_transcript and has_text(table)):
        return TableDetection(TableType.TRANSCRIPT)
    is_term_list = fields & {"term", "tags"} and not fields & {"catalogued", "title"}
    if not (has_text(table) or is_term_list) or has_matching_rows(table, is_batch_file, is_accession):
        return TableDetection(TableType.SHEET)
    is_stories = has_story_columns(table) and not name.lower().endswith(TEXT_SUFFIXES)
    return TableDetection(TableType.STORIES if is_stories else TableType.TRANSCRIPT, has_restriction(table))


def is_segment_export(table: tables.Table) -> bool:
    """Return whether this is Earmark's CSV index or list of search results, whose rows are segments."""
    columns = set(map(tables.normalize_column, table.columns))
    return any(columns.issuperset(map(tables.normalize_column, header)) for header in SEGMENT_EXPORT_HEADERS)


def has_text(table: tables.Table) -> bool:
    """Return whether a column contains prose. A sheet's Transcript column has flags or file names."""
    if "text" not in table.fields or ("catalogued" in table.fields and "speaker" not in table.fields):
        return False
    cells = [row["text"] for row in table.rows if row["text"]]
    placeholder_count = sum(
        cell.lower().rstrip(".") in access.TRUE_VALUES | access.FALSE_VALUES
        or bool(DOCUMENT_FILE_NAME.fullmatch(cell))
        for cell in cells
    )
    has_metadata = not {"id", "title", "catalogued"}.isdisjoint(table.fields)
    if cells and DOCUMENT_FILE_NAME.fullmatch(cells[0]):
        return False
    return not (has_metadata and "start" not in table.fields and 2 * placeholder_count > len(cells))


def has_story_columns(table: tables.Table) -> bool:
    fields = set(table.fields)
    has_metadata = fields & {"title", "date", "source", "url"} or ("id" in fields and "start" not in fields)
    return bool(has_metadata) and not fields & {"speaker", "end"}


def has_matching_rows(table: tables.Table, is_batch_file: NameMatcher, is_accession: NameMatcher) -> bool:
    """Return whether some column identifies one recording per row, and names a known file or recording."""
    for index, (column, field) in enumerate(zip(table.columns, table.fields, strict=True)):
        if field in ("text", "speaker", "start", "end", "tags", "topics"):
            continue
        cells = [cell for row in table.rows for cell in row.cells[index : index + 1] if cell]
        if 2 * len(set(cells)) <= len(cells):
            continue
        names = split_cells([cell for cell in cells if len(cell) <= MAX_IDENTIFIER_LENGTH])
        names = [PurePosixPath(name.replace("\\", "/")).name if field == "file" else name for name in names]
        # A bare number may be a line number or a story id, so it is weaker evidence.
        if any(is_batch_file(name) for name in names if not (name.isdecimal() and "start" in table.fields)):
            return True
        if sheets.get_known_field(column) == "id":
            matches = list(filter(is_accession, names))
            if 2 * len(matches) > len(names) or not all(name.isdecimal() for name in matches):
                return True
    return False


def has_restriction(table: tables.Table) -> bool:
    """Return whether any row would restrict its recording if the table were read as a sheet."""
    fields = [sheets.get_default_field(column) for column in table.columns]
    fields = [
        field or tables.normalize_column(column) for field, column in zip(fields, table.columns, strict=True)
    ]
    rows = (tables.TableRow(row.number, row.location, row.cells, fields) for row in table.rows)
    return any(sheets.get_row_access(row, row["usage"]) not in (None, "public") for row in rows)


def read_transcript_table(table: Table) -> Document:
    units, tags, speaker = [], [], ""
    for row in table.rows:
        text, name = strip_html(" ".join(row.get_all("text"))).strip(), row["speaker"].rstrip(": ")
        speaker = name or speaker
        if text:
            with annotate_errors(location=row.location):
                start, end = parse_optional_time(row["start"]), parse_optional_time(row["end"])
            units.append(Unit(text, start, end, "" if is_transcriber_note(text) and not name else speaker))
            tags.append(split_cells(row.get_all("tags")))
    if _uses_milliseconds(table, units):
        for unit in units:
            unit.start, unit.end = (unit.start or 0) / 1000, (unit.end or 0) / 1000
    cells = (
        column_value for row in table.rows for column_value in zip(table.columns, row.cells, strict=False)
    )
    return Document(
        "", access=infer_access_from_fields(cells), units=units, segments=_build_tagged_segments(units, tags)
    )


def _uses_milliseconds(table: Table, units: list[Unit]) -> bool:
    """Return whether times are integers that would give over 60 seconds per word, as in Whisper's TSV."""
    are_integers = all(row["start"].isdigit() and row["end"].isdigit() for row in table.rows)
    return (
        are_integers
        and sum((unit.end or 0) - (unit.start or 0) for unit in units) > 60 * compute_unit_starts(units)[-1]
    )


def _build_tagged_segments(units: list[Unit], tags: list[list[str]]) -> list[DocumentSegment]:
    unit_starts, segments = compute_unit_starts(units), []
    for tag_set, group in groupby(range(len(units)), key=lambda index: set(tags[index])):
        indexes = list(group)
        if tag_set:
            segments.append(
                DocumentSegment(
                    unit_starts[indexes[0]], unit_starts[indexes[-1] + 1], subjects=tags[indexes[0]]
                )
            )
    return segments
