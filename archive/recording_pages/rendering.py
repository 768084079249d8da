"""Layout of a transcript as sections, paragraphs and lines, and their HTML.

The HTML is built in Python because a template is too slow for the lines of a ten-hour recording.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby, pairwise, zip_longest
from operator import itemgetter
from typing import NamedTuple

from django.utils.safestring import SafeString

from archive.formats.timing.timecodes import format_timecode
from archive.recording_pages.player import Player
from archive.recording_pages.selectors import TranscriptText
from archive.recordings.models import Segment
from archive.recordings.transcripts import REDACTED_WORD

TARGET_PARAGRAPH_WORDS = 90
SENTENCE_TERMINATORS = (".", "?", "!", '"', "”")


class TranscriptLine(NamedTuple):
    """The part of a unit that lies in one section."""

    unit_index: int
    first_word: int
    end_word: int
    text: str
    start: float | None
    speaker: str


def iter_section_ranges(
    segments: Sequence[Segment], word_count: int
) -> Iterator[tuple[Segment | None, range]]:
    """Yield (segment, word range) pairs that contain every segment and every word exactly once.

    `segments` may overlap or have no words. A gap between segments is yielded with None as its segment.
    """
    yield from ((segment, range(0)) for segment in segments if segment.first_word is None)
    aligned_segments = [segment for segment in segments if segment.first_word is not None]
    end_word = 0
    for segment, next_segment in zip_longest(aligned_segments, aligned_segments[1:]):
        first_word = min(segment.word_range.start, word_count)
        if end_word < first_word:
            yield None, range(end_word, first_word)
        next_first_word = next_segment.word_range.start if next_segment else word_count
        end_word = min(segment.word_range.stop, next_first_word, word_count)
        yield segment, range(first_word, end_word)
    if end_word < word_count:
        yield None, range(end_word, word_count)


def iter_lines(transcript: TranscriptText, word_range: range) -> Iterator[TranscriptLine]:
    """Yield the units that overlap `word_range`, clipped to it."""
    unit_starts = transcript.offsets.unit_starts
    for unit_index in range(transcript.offsets.find_unit(word_range.start), len(transcript.units)):
        unit = transcript.units[unit_index]
        first_word, end_word = unit_starts[unit_index], unit_starts[unit_index + 1]
        if first_word >= word_range.stop:
            return
        text, start = unit.text, unit.start
        if first_word < word_range.start or end_word > word_range.stop:
            text = " ".join(
                text.split()[max(word_range.start - first_word, 0) : word_range.stop - first_word]
            )
            start = start if first_word >= word_range.start else None
            first_word, end_word = max(first_word, word_range.start), min(end_word, word_range.stop)
        if first_word < end_word:
            if start is None and transcript.is_timed:
                start = transcript.timeline.get_start_time(first_word)
            yield TranscriptLine(unit_index, first_word, end_word, text, start, unit.speaker)


def group_paragraphs(lines: Iterable[TranscriptLine]) -> Iterator[list[TranscriptLine]]:
    """Group consecutive `lines` of one speaker into paragraphs.

    A paragraph ends at the first sentence end after TARGET_PARAGRAPH_WORDS words, or at twice that length.
    """
    paragraph: list[TranscriptLine] = []
    for line in lines:
        if paragraph:
            previous_line, word_count = paragraph[-1], line.first_word - paragraph[0].first_word
            is_sentence_end = previous_line.text.endswith(SENTENCE_TERMINATORS)
            word_limit = TARGET_PARAGRAPH_WORDS if is_sentence_end else 2 * TARGET_PARAGRAPH_WORDS
            if line.speaker != previous_line.speaker or word_count >= word_limit:
                yield paragraph
                paragraph = []
        paragraph.append(line)
    if paragraph:
        yield paragraph


class WordAnnotations:
    """CSS classes and inserted HTML by word position.

    An annotation must add no text node, because the page's scripts count the words in each line.
    """

    def __init__(self) -> None:
        self.css_classes: dict[int, str] = defaultdict(str)
        self.html_before: dict[int, str] = defaultdict(str)
        self.html_after: dict[int, str] = defaultdict(str)

    def add_highlight(self, word_ranges: Iterable[range], css_class: str) -> None:
        for position in {position for word_range in word_ranges for position in word_range}:
            self.css_classes[position] += f" {css_class}"

    def add_anchor(self, position: int, element_id: str) -> None:
        self.html_before[position] += f'<a id="{element_id}"></a>'

    def add_footnote(self, position: int, index: int, number: str) -> None:
        """Link the word at `position` to the `index`th footnote, which the source file calls `number`."""
        number = escape(number)
        self.html_after[position] += (
            f'<a class="footnote-link" href="#note-{index}" data-number="{number}" '
            f'aria-label="Note {number}"></a>'
        )


class TranscriptRenderer:
    """Renders word ranges of `transcript` with `annotations`, and timestamps that link to `player`."""

    def __init__(self, transcript: TranscriptText, annotations: WordAnnotations, player: Player) -> None:
        self.transcript, self.annotations, self.player = transcript, annotations, player
        self.annotated_positions = sorted(
            {*annotations.css_classes, *annotations.html_before, *annotations.html_after}
        )
        self.sources = tuple(player.sources)

    def get_annotated_positions(self, first_word: int, end_word: int) -> list[int]:
        positions = self.annotated_positions
        return positions[bisect_left(positions, first_word) : bisect_left(positions, end_word)]

    def render_range(self, word_range: range) -> SafeString:
        """Return the HTML of `word_range`, cached across requests if the range has no annotations."""
        if self.get_annotated_positions(word_range.start, word_range.stop):
            return self.render_paragraphs(word_range)
        cache, cache_key = self.transcript.html_cache, (word_range, self.sources)
        if cache_key not in cache:
            cache[cache_key] = self.render_paragraphs(word_range)
        return cache[cache_key]

    def render_paragraphs(self, word_range: range) -> SafeString:
        html_parts, previous_speaker = [], ""
        for paragraph in group_paragraphs(iter_lines(self.transcript, word_range)):
            speaker, timestamp = paragraph[0].speaker, self.render_timestamp(paragraph[0].start)
            speaker_label = f"<b>{escape(speaker)}</b> " if speaker not in ("", previous_speaker) else ""
            html_parts.append(
                f"<p>{timestamp}{speaker_label}{' '.join(map(self.render_line, paragraph))}</p>"
            )
            previous_speaker = speaker
        return SafeString("".join(html_parts))

    def render_timestamp(self, seconds: float | None) -> SafeString:
        if seconds is None:
            return SafeString()
        timecode, url = format_timecode(seconds), self.player.build_time_link(seconds)
        if not url:
            return SafeString(f'<span class="timestamp">{timecode}</span>')
        external_attributes = "" if url.startswith("?") else ' target="_blank" rel="noreferrer"'
        return SafeString(f'<a class="timestamp" href="{escape(url)}"{external_attributes}>{timecode}</a>')

    def render_line(self, line: TranscriptLine) -> str:
        unit_index, first_word, end_word, text, start, _ = line
        is_plain = REDACTED_WORD not in text and not self.get_annotated_positions(first_word, end_word)
        time_attribute = "" if start is None else f' data-time="{start}"'
        html = escape(text, quote=False) if is_plain else self.render_annotated_line(line)
        return f'<span data-unit="{unit_index}" data-word="{first_word}"{time_attribute}>{html}</span>'

    def iter_fragments(self, line: TranscriptLine) -> Iterator[tuple[tuple[bool, str | None], str]]:
        """Yield ((is_redacted, CSS classes), HTML) for each annotated or redacted word and each other run."""
        annotations, words, first_word = self.annotations, line.text.split(), line.first_word
        isolated_positions = (
            range(first_word, line.end_word)
            if REDACTED_WORD in line.text
            else self.get_annotated_positions(first_word, line.end_word)
        )
        boundaries = {first_word, line.end_word, *isolated_positions}
        boundaries.update(position + 1 for position in isolated_positions)
        for start, end in pairwise(sorted(boundaries)):
            text = escape(" ".join(words[start - first_word : end - first_word]))
            html = f"{annotations.html_before.get(start, '')}{text}{annotations.html_after.get(start, '')}"
            yield (text == REDACTED_WORD, annotations.css_classes.get(start)), html

    def render_annotated_line(self, line: TranscriptLine) -> str:
        html_parts: list[str] = []
        for (is_redacted, css_classes), fragments in groupby(self.iter_fragments(line), itemgetter(0)):
            html = " ".join(fragment for _, fragment in fragments)
            if is_redacted:
                previous_unit = self.transcript.units[line.unit_index - 1]
                is_continuation = not html_parts and previous_unit.text.endswith(REDACTED_WORD)
                css_class = "redacted continuation" if is_continuation else "redacted"
                html = f'<span class="{css_class}" role="img" aria-label="Withheld"><i>{html}</i></span>'
            html_parts.append(f'<mark class="{css_classes.strip()}">{html}</mark>' if css_classes else html)
        return " ".join(html_parts)
