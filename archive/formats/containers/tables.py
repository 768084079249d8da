"""Reads CSV and XLSX tables, detecting the delimiter and the header row, and writes CSV."""

import csv
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import partial
from io import BytesIO, StringIO
from itertools import chain, islice
from typing import Any

from archive.formats import limits
from archive.formats.containers.compression import list_office_parts
from archive.formats.containers.encoding import CODE_FENCE, decode_text, iter_lines
from archive.formats.exceptions import FormatError
from archive.formats.timing.timecodes import format_timecode_ms

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
HEADER_SEARCH_ROWS = 25  # Allows for a title and notes above the header.
MAX_EXCEL_ROWS = 2**20
# A final row that only sums the others.
TOTALS_ROW = re.compile(r"(?:grand )?totals?:?[\d\s.,:-]*", re.IGNORECASE)
MARKDOWN_DELIMITER = re.compile(r":?-{3,}:?")  # Each cell under the header of a Markdown table.
CSV_MEDIA_TYPE = "text/csv; charset=utf-8"
FORMULA_PREFIX = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r])")

NumberedRows = Iterator[tuple[int, list[str]]]

csv.field_size_limit(limits.MAX_DOCUMENT_BYTES)


@dataclass(slots=True)
class TableRow:
    number: int
    location: str
    cells: list[str]
    fields: list[str]

    def get_all(self, field: str) -> list[str]:
        return [cell for name, cell in zip(self.fields, self.cells, strict=False) if name == field and cell]

    def __getitem__(self, field: str) -> str:
        return next(iter(self.get_all(field)), "")


@dataclass(slots=True)
class Table:
    columns: list[str]
    fields: list[str]  # The field of each column, or empty if unrecognized.
    rows: list[TableRow]
    preamble: list[list[str]]  # Rows above the header.


def normalize_column(column: str) -> str:
    """Return a lookup key that ignores case, punctuation and a trailing number, as in `Subject 2`."""
    return re.sub(r"[\W_]+|(?<=\D)\d\d?\W*$", "", column[:200].lower())


def build_field_lookup(aliases: Mapping[str, str]) -> Callable[[str], str]:
    """Return a function from column name to field. `aliases` has comma-separated names by field."""
    fields = {normalize_column(name): field for field, names in aliases.items() for name in names.split(",")}
    return lambda column: fields.get(normalize_column(column), "")


def read_table(name: str, data: bytes, get_field: Callable[[str], str]) -> Table:
    """Parse a CSV or XLSX file. `get_field` maps a column name to a field, or to an empty string.

    The header is the row in which `get_field` recognizes the most fields, among the first
    `HEADER_SEARCH_ROWS` non-empty rows under every delimiter or in every worksheet.
    """
    if not data:
        raise FormatError("the file is empty")
    limits.check_size(len(data), limits.MAX_DOCUMENT_BYTES)
    is_workbook = name.lower().endswith((".xlsx", ".xlsm")) or data.startswith(b"PK\x03\x04")
    if is_workbook:
        row_readers = [partial(_iter_worksheet_rows, sheet) for sheet in _load_worksheets(data)]
    else:
        text = decode_text(data)
        row_readers = [partial(_iter_csv_rows, text, delimiter) for delimiter in ",;\t|"]
    candidates, last_error = [], FormatError("the table has no rows")
    for reader_index, read_rows in enumerate(row_readers):
        try:
            for number, cells in islice(_skip_empty_rows(read_rows()), HEADER_SEARCH_ROWS):
                field_count = len(set(map(get_field, cells)) - {""})
                # If no field is recognized, prefer the first row with the most non-empty cells.
                rank = (
                    field_count,
                    0 if field_count else sum(map(bool, cells)),
                    -number,
                    len(cells),
                    -reader_index,
                )
                candidates.append((rank, number, cells, read_rows))
        except FormatError as error:  # Raised only if no reader yields a candidate.
            last_error = error
    if not candidates:
        raise last_error
    _, header_number, columns, read_rows = max(candidates, key=lambda candidate: candidate[0])
    fields = [get_field(column) for column in columns]
    preamble = [
        cells for _, number, cells, source in candidates if source is read_rows and number < header_number
    ]
    rows = list(_iter_data_rows(_skip_empty_rows(read_rows()), header_number, columns, fields, is_workbook))
    if rows and TOTALS_ROW.fullmatch(" ".join(filter(None, rows[-1].cells))):
        rows.pop()
    return Table(columns, fields, rows, preamble)


def _iter_data_rows(
    rows: NumberedRows, header_number: int, columns: list[str], fields: list[str], is_workbook: bool
) -> Iterator[TableRow]:
    for number, cells in rows:
        location = f"{'row' if is_workbook else 'line'} {number}"
        if number > header_number and cells != columns:
            if any(cells[len(columns) :]) and not is_workbook:
                reason = "the row has more cells than the header; quote any cell that contains the delimiter"
                raise FormatError(reason, location=location)
            yield TableRow(number, location, cells, fields)


def _iter_csv_rows(text: str, delimiter: str) -> NumberedRows:
    # An unclosed quote consumes the NUL sentinel line, which makes it detectable.
    reader = csv.reader(
        chain((f"{line}\n" for line in iter_lines(text)), ["\0"]), delimiter=delimiter, skipinitialspace=True
    )
    line_number = 1
    for cells in reader:
        if cells == ["\0"]:
            return
        if cells and cells[-1].endswith("\0"):
            raise FormatError("a quotation mark is never closed", location=f"line {line_number}")
        yield line_number, [_unescape_formula(_format_cell(cell)) for cell in cells]
        line_number = reader.line_num + 1


def _load_worksheets(data: bytes) -> list[Any]:
    import openpyxl  # Slow to import.

    list_office_parts(data)
    try:
        with warnings.catch_warnings(action="ignore"):  # Warnings concern styles, which are not read.
            workbook = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False)
    except Exception as error:  # openpyxl has no exception class for invalid files.
        raise FormatError(f"the workbook cannot be read ({error})") from error
    return [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]


def _iter_worksheet_rows(sheet: Any) -> NumberedRows:
    sheet.reset_dimensions()  # Some programs declare incorrect dimensions.
    try:
        for number, values in enumerate(islice(sheet.iter_rows(values_only=True), MAX_EXCEL_ROWS), 1):
            yield number, [_format_cell(value) for value in values]
    except Exception as error:
        raise FormatError(f"the worksheet “{sheet.title}” is damaged ({error})") from error


def _skip_empty_rows(rows: NumberedRows) -> NumberedRows:
    for number, cells in rows:
        if len(cells) > limits.MAX_TABLE_COLUMNS:
            raise FormatError(f"the table exceeds the limit of {limits.MAX_TABLE_COLUMNS:,} columns")
        if any(
            cell and not (CODE_FENCE.fullmatch(cell) or MARKDOWN_DELIMITER.fullmatch(cell)) for cell in cells
        ):
            yield number, cells


def _format_cell(value: object) -> str:
    match value:
        case None:
            return ""
        case datetime():
            return value.isoformat().removesuffix("T00:00:00")
        case time():
            return value.isoformat()
        case timedelta():
            return format_timecode_ms(value.total_seconds()).removesuffix(".000")
        case float() if value.is_integer():
            return str(int(value))
    return str(value).replace("_x000D_", "").replace("\xa0", " ").strip()


def write_csv(rows: Iterable[Iterable[object]]) -> bytes:
    """Return CSV in UTF-8 with the byte-order mark that Excel needs. None becomes an empty cell.

    Text that a spreadsheet would evaluate as a formula is prefixed with an apostrophe.
    """
    text = StringIO()
    # Quoting prevents splitting in locales where Excel's delimiter is the semicolon.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _unescape_formula(cell: str) -> str:
    """Remove the apostrophe prefix that `write_csv` adds."""
    return cell[1:] if cell.startswith("'") and FORMULA_PREFIX.match(cell) else cell


def _escape_formula(cell: object) -> object:
    if cell is None or isinstance(cell, int | float):
        return cell
    return f"'{cell}" if FORMULA_PREFIX.match(str(cell)) else cell
