"""Conversions between unit indexes, word offsets and character offsets in a transcript.

A word is a run of non-whitespace characters. Word offsets count from 0 across the whole transcript;
character offsets count from 0 within one unit's text.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from archive.formats.documents import Unit
from archive.formats.timing.timeline import compute_unit_starts

WORD = re.compile(r"\S+")


class WordOffsets:
    """The word offsets of `units`. `unit_starts` has each unit's first word offset, then the word count."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.units = units
        self.unit_starts = compute_unit_starts(units)

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> Self:
        return cls([Unit(text) for text in texts])

    @property
    def word_count(self) -> int:
        return self.unit_starts[-1]

    def get_word_range(self, unit_index: int) -> range:
        """Return the word offsets of a unit. Past the last unit, return the empty range at `word_count`."""
        if unit_index >= len(self.units):
            return range(self.word_count, self.word_count)
        return range(self.unit_starts[unit_index], self.unit_starts[unit_index + 1])

    def find_unit(self, word_offset: int) -> int:
        """Return the index of the unit that contains `word_offset`, or `len(units)` past the last word."""
        return bisect_right(self.unit_starts, word_offset) - 1

    def find_units_starting_in(self, word_range: range) -> range:
        """Return the indexes of the units whose first word offset is in `word_range`."""
        start, stop = (
            bisect_left(self.unit_starts, offset, hi=len(self.units))
            for offset in (word_range.start, word_range.stop)
        )
        return range(start, stop)

    def find_word(self, unit_index: int, character_offset: int) -> int:
        """Return the offset of the word at `character_offset` in a unit. Whitespace maps to the next word."""
        word_ends = [end for _, end in list_character_spans(self.units[unit_index].text)]
        return self.unit_starts[unit_index] + bisect_right(word_ends, character_offset)


def list_character_spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end character offsets of each word of `text.split()`."""
    return [match.span() for match in WORD.finditer(text)]


def split_words(units: Iterable[Unit]) -> list[str]:
    return " ".join(unit.text for unit in units).split()


def iter_units_with_offsets(units: Sequence[Unit]) -> Iterator[tuple[int, Unit]]:
    """Yield (offset of the first word, unit) for each of `units`."""
    return zip(compute_unit_starts(units), units, strict=False)
