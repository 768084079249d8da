"""The three system output files, in the layout of NIST's scorer or of the draft evaluation plan.

Readers accept both. A pointer is a segment's first word (RECID, from 1) or start time (TIME, from 0).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from archive.formats.containers.encoding import decode_file
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.tdt.sgml import parse_number
from archive.formats.tdt.sources import get_file_id

_Line = tuple[str, list[str]]  # The location, such as "line 3", and the fields.


class DecisionRecord(NamedTuple):
    """A decision that applies from `pointer` to the file's next record. A DOCNO pointer is a story id."""

    topic: str
    file: str
    pointer: float | str
    decision: bool
    score: float


@dataclass(slots=True)
class SegmentationOutput:
    system: str
    deferral: float
    pointer_type: str = "RECID"
    boundaries: dict[str, list[float]] = field(default_factory=dict)  # By file id.
    description: str = ""


@dataclass(slots=True)
class TrackingOutput:
    system: str
    boundaries_given: bool
    example_count: int
    topic: str
    pointer_type: str = "RECID"
    records: list[DecisionRecord] = field(default_factory=list)
    description: str = ""


@dataclass(slots=True)
class DetectionOutput:
    system: str
    boundaries_given: bool
    deferral: int
    pointer_type: str = "RECID"
    records: list[DecisionRecord] = field(default_factory=list)
    description: str = ""


def read_segmentation(name: str, data: bytes) -> SegmentationOutput:
    with annotate_errors(file=name):
        description, (location, header), rows = _split_lines(name, data)
        with annotate_errors(location=location):
            _check_field_count(header, "System Deferral PointerType")
            if header[2].isdigit():  # Draft layout: `System Source N_d`, one source file per output.
                rows = [(location, [header[1], *fields]) for location, fields in rows]
                header = [header[0], header[2], "RECID"]
            output = SegmentationOutput(
                header[0], parse_number(header[1], "the deferral"), _parse_pointer_type(header[2])
            )
        output.description = description
        padded_rows = []
        for location, fields in rows:
            with annotate_errors(location=location):
                padded_rows.append(
                    (location, ["", *_check_field_count(fields, "SourceFile Pointer"), "YES", "0"])
                )
        for record in _parse_records(padded_rows, output.pointer_type):
            output.boundaries.setdefault(record.file, []).append(float(record.pointer))
        return output


def read_tracking(name: str, data: bytes) -> TrackingOutput:
    with annotate_errors(file=name):
        description, (location, header), rows = _split_lines(name, data)
        with annotate_errors(location=location):
            names = "System Boundaries Nt Topic PointerType"
            system, boundaries_given, example_count, topic, pointer_type = _check_field_count(
                [*header, "RECID"] if len(header) == 4 else header, names
            )
            output = TrackingOutput(
                system,
                _parse_boolean(boundaries_given),
                int(parse_number(example_count, "Nt")),
                topic,
                _parse_pointer_type(pointer_type, "DOCNO"),
            )
        for location, fields in rows:
            with annotate_errors(location=location):
                _check_field_count(fields, "SourceFile Pointer Decision Score").insert(0, topic)
        output.records, output.description = _parse_records(rows, output.pointer_type), description
        return output


def read_detection(name: str, data: bytes) -> DetectionOutput:
    with annotate_errors(file=name):
        description, (location, header), rows = _split_lines(name, data)
        with annotate_errors(location=location):
            names = "System Boundaries Nf PointerType"
            system, boundaries_given, deferral, pointer_type = _check_field_count(
                [*header, "RECID"] if len(header) == 3 else header, names
            )
            output = DetectionOutput(
                system,
                _parse_boolean(boundaries_given),
                int(parse_number(deferral, "Nf")),
                _parse_pointer_type(pointer_type),
            )
        output.records, output.description = _parse_records(rows, output.pointer_type), description
        return output


def write_segmentation(output: SegmentationOutput, *, draft: bool = False) -> bytes:
    if not draft:
        rows = [(file, pointer) for file, pointers in output.boundaries.items() for pointer in pointers]
        return _serialize_rows(
            output.description, [(output.system, output.deferral, output.pointer_type), *rows]
        )
    if len(output.boundaries) != 1:
        raise FormatError("the draft segmentation layout requires exactly one source file")
    [(file, pointers)] = output.boundaries.items()
    return _serialize_rows(output.description, [(output.system, file, output.deferral), *zip(pointers)])


def write_tracking(output: TrackingOutput, *, draft: bool = False) -> bytes:
    header = (output.system, output.boundaries_given, output.example_count, output.topic, output.pointer_type)
    return _serialize_rows(
        output.description, [header[:-1] if draft else header, *(record[1:] for record in output.records)]
    )


def write_detection(output: DetectionOutput, *, draft: bool = False) -> bytes:
    header = (output.system, output.boundaries_given, output.deferral, output.pointer_type)
    return _serialize_rows(output.description, [header[:-1] if draft else header, *output.records])


def _split_lines(name: str, data: bytes) -> tuple[str, _Line, list[_Line]]:
    """Return the comment on the first line, the header row and the record rows."""
    lines = decode_file(name, data).split("\n")
    rows = [
        (f"line {line_number}", fields)
        for line_number, line in enumerate(lines, 1)
        if (fields := line.partition("#")[0].split())
    ]
    if not rows:
        raise FormatError("the file has no header line")
    return lines[0].lstrip()[1:].strip() if lines[0].lstrip().startswith("#") else "", rows[0], rows[1:]


def _parse_records(rows: list[_Line], pointer_type: str) -> list[DecisionRecord]:
    records: list[DecisionRecord] = []
    last_positions: dict[str, float] = {}
    for location, fields in rows:
        with annotate_errors(location=location):
            topic, path, pointer, decision, score = _check_field_count(
                fields, "Topic SourceFile Pointer Decision Score"
            )
            file, position = (
                get_file_id(path),
                len(records) if pointer_type == "DOCNO" else parse_number(pointer, "the pointer"),
            )
            if file in last_positions and (records[-1].file != file or position <= last_positions[file]):
                raise FormatError(f"the records of {file} must be contiguous and ascending")
            last_positions[file] = position
            records.append(
                DecisionRecord(
                    topic,
                    file,
                    pointer if pointer_type == "DOCNO" else position,
                    _parse_boolean(decision),
                    parse_number(score, "the score"),
                )
            )
    return records


def _check_field_count(fields: list[str], names: str) -> list[str]:
    if len(fields) != names.count(" ") + 1:
        raise FormatError(f"expected the fields '{names}', separated by spaces, but found {len(fields)}")
    return fields


def _parse_boolean(value: str) -> bool:
    if value.upper() not in ("YES", "NO"):
        raise FormatError(f"expected YES or NO, not {value[:40]!r}")
    return value.upper() == "YES"


def _parse_pointer_type(value: str, *extra_types: str) -> str:
    if value.upper() not in (allowed_types := ("RECID", "TIME", *extra_types)):
        raise FormatError(f"the pointer type must be {' or '.join(allowed_types)}, not {value[:40]!r}")
    return value.upper()


def _serialize_rows(description: str, rows: Iterable[Sequence[str | float]]) -> bytes:
    comment = f"# {' '.join(description.split())}\n" if description else ""
    return (comment + "".join(" ".join(map(_format_field, row)) + "\n" for row in rows)).encode()


def _format_field(value: str | float) -> str:
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if not isinstance(value, str):
        return f"{value:.12g}"
    if value.split() != [value] or "#" in value:
        raise FormatError(
            f"{value!r} cannot be a field of a system output file: it must be one word, without #"
        )
    return value
