"""Reads metadata sheets, which have one row per recording, in the OHMS template or with custom columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from archive.formats.containers import tables
from archive.formats.containers.compression import decompress_gzip
from archive.formats.containers.media import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from archive.formats.documents import AccessLevel, Document, DocumentPart
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.parsing import access
from archive.formats.parsing.metadata import convert_serial_date, parse_language_code, split_cells
from archive.formats.readers.ohms import extract_embed_url
from archive.formats.timing.timecodes import TIMECODE, parse_time

# Comma-separated column names by field. The first is the field's display label.
SHEET_COLUMNS = {
    "id": "Accession number, accession, accession no, id, identifier, object id, interview id, call number",
    "title": "Title, interview title",
    "narrator": "Narrator, narrators, narrator name, interviewee, interviewees, interviewee name",
    "interviewer": "Interviewer, interviewers, interviewer name",
    "date": "Date, interview date, date of interview, date recorded, date (non-preferred format)",
    "year": "Year",
    "month": "Month",
    "day": "Day",
    "collection": "Collection, collection name, project",
    "description": "Description, summary, abstract",
    "language": "Language",
    "subjects": "Subjects, subject, subject headings",
    "keywords": "Keywords, keyword, tags",
    "rights": "Rights, rights statement, copyright",
    "access": "Access, access level, visibility",
    "restrictions": "Restrictions",
    "public": "Public (yes or no), public, is public, publish",
    "file": "File name, file, files, media filename, media file, audio file, video file, transcript,"
    "transcript file, transcript filename, ohms xml filename",
    "url": "Media URL, audio url, video url",
    "duration": "Duration, length, running time",
    "format": "Media format",
}
FIELD_LABELS = {field: headings.partition(",")[0] for field, headings in SHEET_COLUMNS.items()}
get_known_field = tables.build_field_lookup(SHEET_COLUMNS)
# The template's other columns go in `extra` under their OHMS XML element names.
get_ohms_name = tables.build_field_lookup(
    {
        "host": "media host",
        "host_account_id": "media host account id",
        "host_player_id": "media host player id",
        "host_clip_id": "media host item id",
        "kembed": "embed code",
        "funding": "acknowledgement",
        "series_name": "series",
        "transcript_alt_lang": "language for translation",
        "translate": "include translation",
    }
    | {
        name: name
        for name in (
            *("repository", "series_id", "format", "type", "usage", "collection_id", "collection_link"),
            *("series_link", "avalon_target_domain", "user_notes", "cms_record_id"),
        )
    }
)


@dataclass(slots=True)
class SheetRow:
    number: int
    document: Document  # `id` is empty if the row has no accession number.
    files: list[str]  # Names of the row's transcript and media files.


@dataclass(slots=True)
class MetadataSheet:
    columns: dict[str, str]  # The field of each column, or empty if it only goes in `extra`.
    rows: list[SheetRow]


def get_default_field(column: str) -> str:
    return get_known_field(column) or ("restrictions" if access.is_restriction_field(column) else "")


def read_sheet(name: str, data: bytes, mapping: Mapping[str, str] | None = None) -> MetadataSheet:
    """Parse a sheet. `mapping` overrides columns' fields with a `FIELD_LABELS` key or an empty string."""
    overrides = {column.strip().casefold(): field for column, field in (mapping or {}).items()}

    def get_field(column: str) -> str:
        return overrides.get(column.casefold(), get_default_field(column))

    with annotate_errors(file=name):
        if unknown_fields := set(overrides.values()) - {"", *FIELD_LABELS}:
            raise FormatError(
                f"“{min(unknown_fields)}” is not a field; choose from {', '.join(FIELD_LABELS)}"
            )
        table = tables.read_table(*decompress_gzip(name, data), get_field)
        if missing_columns := overrides.keys() - {column.casefold() for column in table.columns}:
            raise FormatError(f"the sheet has no column “{min(missing_columns)}”")
    columns = {column: field for column, field in zip(table.columns, table.fields, strict=True) if column}
    return MetadataSheet(columns, [_parse_row(row, table.columns) for row in table.rows])


def _parse_row(row: tables.TableRow, columns: list[str]) -> SheetRow:
    document = Document(
        row["id"],
        title=row["title"],
        narrator="; ".join(split_cells(row.get_all("narrator"))),
        interviewer="; ".join(split_cells(row.get_all("interviewer"))),
        date=_parse_row_date(row),
        language=parse_language_code(row["language"]),
        collection=row["collection"],
        description="\n".join(row.get_all("description")),
        rights="\n".join(row.get_all("rights")),
        subjects=split_cells(row.get_all("subjects")),
        keywords=split_cells(row.get_all("keywords")),
    )
    closure_columns = []
    for index, cell in enumerate(row.cells):
        column, field = (columns[index], row.fields[index]) if index < len(columns) else ("", "")
        if cell and not _is_cell_preserved(field, cell, row):
            key = get_ohms_name(column) or column or f"Column {index + 1}"
            document.extra[key] = f"{document.extra[key]}; {cell}" if key in document.extra else cell
            if not field and access.is_closure_statement(cell):
                closure_columns.append(column or key)
    _read_access(row, document)
    for column in closure_columns:
        access.apply_access_level(document, "staff", f"the unmapped column “{column}” says that it is closed")
    files = [
        re.split(r"[/\\]", name)[-1]
        for name in split_cells(row.get_all("file"))
        if not _is_boolean_value(name)
    ]
    document.parts = _build_parts(row, files, document)
    return SheetRow(row.number, document, files)


def _is_cell_preserved(field: str, cell: str, row: tables.TableRow) -> bool:
    """Return whether `field` stores `cell` without loss. If not, the cell also goes in `extra`."""
    if field in ("id", "title", "collection"):
        return cell == row[field]
    if field == "language":
        return cell.isalpha() and bool(parse_language_code(cell))
    if field == "duration":
        return bool(re.fullmatch(TIMECODE, cell))
    if field == "date":
        return convert_serial_date(cell) == _parse_row_date(row)
    if field == "access":
        return cell.lower() in access.LEVELS_BY_STRICTNESS
    return bool(field) and not (field == "restrictions" and access.parse_restriction_flag(cell))


def _is_boolean_value(cell: str) -> bool:
    return cell.lower() in access.TRUE_VALUES | access.FALSE_VALUES


def _parse_row_date(row: tables.TableRow) -> str:
    year, month, day = row["year"], row["month"], row["day"]
    if not year or (row["date"] and not day):
        return convert_serial_date(row["date"])
    numbers = [year, *([month, day] if month else [])]
    if all(number.isdigit() for number in filter(None, numbers)):
        return "-".join(number.zfill(2) for number in numbers if number.strip("0"))
    return " ".join(filter(None, (day, month, year)))


def get_row_access(row: tables.TableRow, usage: str = "") -> AccessLevel | None:
    """Return the strictest level that the row's cells or the `usage` statement specify."""
    return access.get_strictest_level(
        *map(access.parse_access_level, row.get_all("access")),
        *map(access.parse_restriction_flag, row.get_all("restrictions")),
        *("public" if access.is_true_value(cell) else "staff" for cell in row.get_all("public")),
        access.parse_rights_statement(". ".join([*row.get_all("rights"), usage])),
    )


def _read_access(row: tables.TableRow, document: Document) -> None:
    document.access = get_row_access(row, document.extra.get("usage", ""))
    values = [*row.get_all("access"), *row.get_all("restrictions"), *row.get_all("public")]
    if document.access == "staff" and "staff" not in map(str.lower, values):
        reason = (
            f"the sheet says “{'; '.join(values)}”"
            if values
            else "its rights or usage statement restricts it"
        )
        document.warnings.append(f"The recording is for staff only, because {reason}.")


def _build_parts(row: tables.TableRow, files: list[str], document: Document) -> list[DocumentPart]:
    """Return a part for the row's URL or first media file. Later files' offsets are not yet known."""
    url = row["url"] or extract_embed_url(document.extra.get("kembed", ""))
    media_name = next((name for name in files if name.lower().endswith(AUDIO_SUFFIXES + VIDEO_SUFFIXES)), "")
    duration = parse_time(row["duration"]) if re.fullmatch(TIMECODE, row["duration"]) else 0
    is_video = "video" in row["format"].lower() or (media_name or url).lower().endswith(VIDEO_SUFFIXES)
    return (
        [DocumentPart(0.0, duration or None, url=url, file_name=media_name, video=is_video)]
        if url or media_name
        else []
    )
