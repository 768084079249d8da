"""Derives each segment's word range from its times, and its times from its word range."""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate, pairwise

from archive.formats.documents import Document, DocumentSegment
from archive.formats.parsing.speakers import split_speaker
from archive.formats.timing.timeline import (
    WORDS_PER_SECOND,
    WordTimeline,
    compute_unit_starts,
    get_duration,
    list_words,
)

QUOTATION_WORDS = 15
TIMED_SEARCH_RADIUS = 400  # Words searched on each side of a segment's time: over two minutes.
UNTIMED_SEARCH_RADIUS = 20_000
MAX_SNAP_DISTANCE = 25  # A boundary within this many words of a unit start is moved to it.


def resolve_segment_spans(document: Document) -> None:
    """Fill in the missing word ranges and times of `document.segments`, in place."""
    segments = document.segments
    if not any(None in (segment.first_word, segment.start, segment.end) for segment in segments):
        return
    timeline = WordTimeline(document.units, get_duration(document) or _estimate_min_duration(document))
    if document.units and (unresolved := [segment for segment in segments if segment.first_word is None]):
        _assign_word_ranges(document, unresolved, timeline)
    for segment, next_segment in pairwise([*segments, DocumentSegment(start=get_duration(document))]):
        if segment.end is None and segment.start is not None and (next_segment.start or 0) > segment.start:
            segment.end = next_segment.start
    if timeline.is_timed:
        _assign_times(segments, timeline)


def _estimate_min_duration(document: Document) -> float | None:
    """Return a duration that covers the last segment of an untimed transcript, or None if it is timed."""
    starts = [segment.start for segment in document.segments if segment.start is not None]
    if not starts or any(unit.start is not None for unit in document.units):
        return None
    speech_seconds = compute_unit_starts(document.units)[-1] / WORDS_PER_SECOND
    return max(speech_seconds, max(starts) * (1 + 1 / len(starts)))


def _assign_word_ranges(document: Document, segments: list[DocumentSegment], timeline: WordTimeline) -> None:
    finder = _QuotationFinder(document)
    first_words, estimated_count = [0], 0
    for segment in segments:
        expected = first_words[-1] if segment.start is None else timeline.find_word(segment.start)
        is_timed = timeline.is_timed and segment.start is not None
        radius = TIMED_SEARCH_RADIUS if is_timed else UNTIMED_SEARCH_RADIUS
        window = max(first_words[-1] + (len(first_words) > 1), expected - radius), expected + radius
        quoted_word = finder.find_nearest(segment.extra.get("partial_transcript"), expected, *window)
        first_words.append(
            max(_snap_to_unit(expected, timeline), first_words[-1]) if quoted_word is None else quoted_word
        )
        estimated_count += quoted_word is None and not is_timed
    for segment, first_word, next_first_word in zip(
        segments, first_words[1:], [*first_words[2:], timeline.unit_starts[-1]], strict=True
    ):
        end_word = (
            next_first_word
            if segment.end is None
            else _snap_to_unit(timeline.find_word(segment.end), timeline)
        )
        segment.first_word, segment.end_word = first_word, max(first_word, end_word)
    if estimated_count:
        document.warnings.append(
            f"The transcript has no times, so the positions of {estimated_count} segments were estimated."
        )


def _assign_times(segments: list[DocumentSegment], timeline: WordTimeline) -> None:
    for segment in segments:
        if segment.first_word is None or segment.end_word is None or segment.first_word == segment.end_word:
            continue
        if segment.start is None:
            segment.start = timeline.get_start_time(segment.first_word)
        if segment.end is None and (end := timeline.get_end_time(segment.end_word)) > segment.start:
            segment.end = end


def _snap_to_unit(word: int, timeline: WordTimeline) -> int:
    upper = bisect_left(timeline.unit_starts, word)
    nearest = min(timeline.unit_starts[max(upper - 1, 0) : upper + 1], key=lambda start: abs(start - word))
    is_near = abs(nearest - word) <= MAX_SNAP_DISTANCE and nearest < timeline.unit_starts[-1]
    return nearest if is_near else word


class _QuotationFinder:
    """Locates an index point's partial transcript in the transcript, ignoring case and punctuation."""

    def __init__(self, document: Document) -> None:
        self.document = document

    @cached_property
    def search_text(self) -> tuple[str, list[int]]:
        words = [_normalize_word(word) for word in list_words(self.document)]
        return " " + "".join(words), [0, *accumulate(map(len, words))]

    def find_nearest(self, quotation: object, expected: int, earliest: int, latest: int) -> int | None:
        """Return the word index of the match in `[earliest, latest]` nearest to `expected`, or None."""
        if not isinstance(quotation, str):
            return None
        quoted_words = list(
            map(_normalize_word, split_speaker(quotation.strip().partition("\n")[0])[1].split())
        )
        text, offsets = self.search_text
        low, middle, high = (
            offsets[min(word, len(offsets) - 1)] for word in (earliest, max(expected, earliest), latest)
        )
        # Indexers often paraphrase after the first few words.
        for word_count in (QUOTATION_WORDS, 5) if any(quoted_words[:5]) else ():
            query = " " + "".join(quoted_words[:word_count])
            hits = text.find(query, middle, high + len(query)), text.rfind(query, low, middle + len(query))
            skipped_count = next(index for index, word in enumerate(quoted_words) if word)
            if candidates := [
                max(bisect_right(offsets, hit) - 1 - skipped_count, earliest) for hit in hits if hit >= 0
            ]:
                nearest = min(candidates, key=lambda word: abs(word - expected))
                # A quotation of one or two words is reliable only near the expected index.
                is_reliable = (
                    len(quoted_words) > 2
                    or latest - expected > TIMED_SEARCH_RADIUS
                    or abs(nearest - expected) <= MAX_SNAP_DISTANCE
                )
                return nearest if is_reliable else None
        return None


def _normalize_word(word: str) -> str:
    letters = re.sub(r"\W+", "", word).lower()
    return letters and f"{letters} "
