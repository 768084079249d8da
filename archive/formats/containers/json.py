"""Parses JSON and JSON Lines, and converts the values to dataclasses."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from archive.formats.containers.compression import decompress_gzip
from archive.formats.containers.encoding import decode_text, iter_lines
from archive.formats.exceptions import FormatError, annotate_errors

JsonObject = dict[str, Any]
T = TypeVar("T")

# Python's json module writes these literals, which are invalid JSON. Group 1 skips over strings.
NON_FINITE_LITERAL = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
NUL_ESCAPE = re.compile(r"(\\\\)|\\u0000")  # PostgreSQL cannot store NUL in text.


def read_json_lines(name: str, data: bytes, convert_row: Callable[[JsonObject], T]) -> list[T]:
    """Return `convert_row(row)` for each line of a file. A `FormatError` names the file and the line."""
    with annotate_errors(file=name):
        return parse_json_lines(decode_text(decompress_gzip(name, data)[1]), convert_row)


def parse_json_lines(text: str, convert_row: Callable[[JsonObject], T]) -> list[T]:
    """Return `convert_row(row)` for each object in `text`, which is JSON Lines or one JSON array."""
    is_array = bool(re.match(r"\s*\[", text))
    records = []
    for number, entry in enumerate(parse_json(text) if is_array else iter_lines(text), 1):
        if is_array or entry.strip():
            with annotate_errors(location=f"{'item' if is_array else 'line'} {number}"):
                row = entry if is_array else parse_json(entry)
                if not isinstance(row, dict):
                    raise FormatError("expected one JSON object")
                records.append(convert_row(row))
    return records


def parse_json(text: str) -> Any:
    """Decode `text`, dropping NUL characters and reading NaN and Infinity as null."""
    if "\\u0000" in text:
        text = NUL_ESCAPE.sub(r"\1", text)
    if "NaN" in text or "Infinity" in text:
        text = NON_FINITE_LITERAL.sub(lambda match: match[1] or "null", text)
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        offset_match = re.search(r"\(byte (\d+)\)", reason)
        line_number = (
            text.encode()[: int(offset_match[1])].count(b"\n") + 1 if offset_match and "\n" in text else 0
        )
        raise FormatError(
            f"the text is not valid JSON: {reason}", location=f"line {line_number}" if line_number else ""
        ) from error
    except RecursionError as error:
        raise FormatError("the JSON is nested too deeply") from error


def convert_json(value: Any, target_type: type[T]) -> T:
    """Convert `value` to `target_type`, validating it against the annotations. Unknown keys are ignored."""
    try:
        return msgspec.convert(
            _coerce_fields(value) if isinstance(value, dict) else value, target_type, strict=False
        )
    except msgspec.ValidationError as error:
        raise FormatError(str(error)) from error
    except RecursionError as error:
        raise FormatError("the JSON is nested too deeply") from error


def _coerce_fields(row: JsonObject) -> JsonObject:
    """Drop null values, and convert integer ids and years to strings, as other programs write both."""
    coerced = {key: value for key, value in row.items() if value is not None}
    for key in ("id", "file", "date", "speaker"):
        if type(coerced.get(key)) is int:
            coerced[key] = str(coerced[key])
    for key in ("segments", "units", "topics", "examples"):
        if isinstance(items := coerced.get(key), list):
            coerced[key] = [
                _coerce_fields(item) if type(item) is dict else str(item) if type(item) is int else item
                for item in items
            ]
    return coerced
