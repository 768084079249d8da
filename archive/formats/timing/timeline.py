"""Converts between times and word indexes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from archive.formats.documents import Document, DocumentSegment, Unit

WORDS_PER_SECOND = 2.5  # Typical speech rate, used only where a file has no times.


def compute_unit_starts(units: Sequence[Unit]) -> list[int]:
    """Return the index of each unit's first word, followed by the total word count."""
    return [0, *accumulate(len(unit.text.split()) for unit in units)]


def get_duration(document: Document) -> float | None:
    """Return the recording's duration in seconds, or None if that of its last part is unknown."""
    last_part = document.parts[-1] if document.parts else None
    return last_part.offset + last_part.duration if last_part and last_part.duration else None


class WordTimeline:
    """Maps word indexes to seconds and back, by linear interpolation between the times in `units`.

    If no unit has a time, `is_timed` is false and results are estimated from `duration` or, without it,
    from `WORDS_PER_SECOND`.
    """

    def __init__(self, units: Sequence[Unit], duration: float | None = None) -> None:
        self.unit_starts = compute_unit_starts(units)
        self._anchor_words: list[int] = []
        self._anchor_times: list[float] = []
        for word, time in self._iter_anchors(units):
            self._anchor_words.append(word)
            self._anchor_times.append(max(time, self._anchor_times[-1]) if self._anchor_times else time)
        self.is_timed = bool(self._anchor_words)
        if not self.is_timed or self._anchor_words[0]:
            self._anchor_words.insert(0, 0)
            self._anchor_times.insert(0, 0.0)
        if remaining_words := self.unit_starts[-1] - self._anchor_words[-1]:
            last_time = self._anchor_times[-1]
            self._anchor_words.append(self.unit_starts[-1])
            self._anchor_times.append(
                duration
                if duration and duration > last_time
                else last_time + remaining_words / WORDS_PER_SECOND
            )

    def get_start_time(self, word: int) -> float:
        """Return the time at which the word at index `word` starts."""
        return self._interpolate_time(word, bisect_right(self._anchor_words, word))

    def get_end_time(self, end_word: int) -> float:
        """Return the end time of a word range whose exclusive end is `end_word`."""
        return self._interpolate_time(end_word, bisect_left(self._anchor_words, end_word))

    def find_word(self, seconds: float) -> int:
        """Return the index of the word that starts nearest to `seconds`, or the word count past the end."""
        upper = bisect_left(self._anchor_times, seconds)
        if upper in (0, len(self._anchor_times)):
            return self._anchor_words[-1] if upper else 0
        fraction = (seconds - self._anchor_times[upper - 1]) / (
            self._anchor_times[upper] - self._anchor_times[upper - 1]
        )
        return round(
            self._anchor_words[upper - 1]
            + fraction * (self._anchor_words[upper] - self._anchor_words[upper - 1])
        )

    def _interpolate_time(self, word: int, upper: int) -> float:
        if upper in (0, len(self._anchor_words)):
            return self._anchor_times[-1 if upper else 0]
        fraction = (word - self._anchor_words[upper - 1]) / (
            self._anchor_words[upper] - self._anchor_words[upper - 1]
        )
        return round(
            self._anchor_times[upper - 1]
            + fraction * (self._anchor_times[upper] - self._anchor_times[upper - 1]),
            3,
        )

    def _iter_anchors(self, units: Sequence[Unit]) -> Iterator[tuple[int, float]]:
        pending_end: tuple[int, float] | None = None
        for unit_start, unit_end, unit in zip(self.unit_starts, self.unit_starts[1:], units, strict=False):
            for start_word, start, end_word, end in _list_timed_spans(unit, unit_start, unit_end):
                if start is not None:
                    if pending_end:  # Clip an overlapping end to the next start.
                        yield pending_end[0], min(pending_end[1], start)
                    pending_end = None
                    yield start_word, start
                if end is not None:
                    if pending_end:
                        yield pending_end
                    pending_end = end_word, end
        if pending_end:
            yield pending_end


def _list_timed_spans(
    unit: Unit, first_word: int, end_word: int
) -> list[tuple[int, float | None, int, float | None]]:
    if unit.word_times and len(unit.word_times) == end_word - first_word:
        return [(word, start, word + 1, end) for word, (start, end) in enumerate(unit.word_times, first_word)]
    return [(first_word, unit.start, end_word, unit.end)]


def build_timeline(document: Document) -> WordTimeline:
    return WordTimeline(document.units, get_duration(document))


def get_time_range(segment: DocumentSegment, timeline: WordTimeline) -> tuple[float, float] | None:
    """Return the `(start, end)` of `segment`, filling missing times from `timeline`, or None if untimed."""
    start, end = segment.start, segment.end
    if timeline.is_timed and segment.first_word is not None and segment.end_word is not None:
        start = timeline.get_start_time(segment.first_word) if start is None else start
        end = timeline.get_end_time(segment.end_word) if end is None else end
    return None if start is None else (start, max(start, end or 0))


def list_words(document: Document) -> list[str]:
    return [word for unit in document.units for word in unit.text.split()]
