"""Argument parsing, input, output and progress reporting for the offline commands."""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from tqdm import tqdm

T = TypeVar("T")


def read_input(reader: Callable[[str, bytes], T], path: Path | str, max_bytes: int = -1) -> T:
    """Return `reader(name, data)` for up to `max_bytes` of the file at `path`, or of stdin if it is `-`."""
    with sys.stdin.buffer if str(path) == "-" else Path(path).open("rb") as stream:
        return reader(str(path), stream.read(max_bytes))


def write_json_lines(rows: Iterable[Any]) -> None:
    """Write `rows`, which are dicts or dataclasses, to stdout as JSON Lines."""
    encoder = msgspec.json.Encoder(enc_hook=lambda value: value.tolist())  # NumPy scalars and arrays.
    sys.stdout.buffer.writelines(encoder.encode(row) + b"\n" for row in rows)
    sys.stdout.buffer.flush()


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Display a progress bar on stderr, and yield a `(completed, total)` callback that updates it."""
    with tqdm(desc=description, unit="", mininterval=0.1 if sys.stderr.isatty() else 5) as bar:

        def update_progress(completed: int, total: int) -> None:
            bar.total = total
            bar.update(completed - bar.n)

        yield update_progress


def parse_positive_int(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def parse_plot_path(text: str) -> Path:
    if Path(text).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise argparse.ArgumentTypeError("the file name must end in .png, .svg or .pdf")
    return Path(text)


def write_report(rows: Sequence[Mapping[str, object]], *, as_json: bool) -> None:
    """Write `rows` to stdout as a Markdown table, or as JSON Lines if `as_json` is true."""
    if as_json:
        write_json_lines(rows)
        return
    column_names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [
        [name.replace("_", " ") for name in column_names],
        *([_format_cell(row.get(name, "")) for name in column_names] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")


def _format_cell(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else " ".join(str(value).split()).replace("|", r"\|")
