"""Saves and loads state as named arrays and one JSON header in an npz file."""

import json
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from classify.serialization import read_arrays, write_arrays

FORMAT_VERSION = 1


class StateError(ValueError):
    """The saved state is damaged or has another format. Rebuild it by processing the stories again."""


def write_state(file: IO[bytes], kind: str, metadata: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Write `metadata` and `arrays` to `file`, tagged with `kind` and `FORMAT_VERSION`."""
    header = json.dumps({"format": [kind, FORMAT_VERSION], **metadata}).encode()
    write_arrays(file, {"header": np.frombuffer(header, np.uint8), **arrays})


def read_state(file: IO[bytes], kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the metadata and arrays in `file`. Raises `StateError` unless it holds a state of `kind`."""
    try:
        arrays = read_arrays(file)
        metadata = json.loads(arrays.pop("header").tobytes())
    except (KeyError, ValueError) as error:
        raise StateError(f"The saved {kind} state is damaged.") from error
    if metadata.pop("format") != [kind, FORMAT_VERSION]:
        raise StateError(f"The file is not a {kind} state of format version {FORMAT_VERSION}.")
    return metadata, arrays
