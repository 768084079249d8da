"""Writes captions and chapters that conform to the WebVTT specification."""

import html
from collections.abc import Iterator
from itertools import pairwise

from archive.formats.documents import Document
from archive.formats.exceptions import FormatError
from archive.formats.readers.captions import CONTINUATION_PREFIX, EARMARK_SIGNATURE
from archive.formats.timing.timecodes import format_timecode_ms
from archive.formats.timing.timeline import build_timeline, get_time_range
from archive.formats.writers.context import ExportContext

VTT_HEADER = f"WEBVTT\n\n{EARMARK_SIGNATURE}\n\n"
MAX_CUE_WORDS = 16  # Two lines on screen. A unit of up to twice this length is not split.
MIN_CUE_SECONDS = 0.001
DEFAULT_CHAPTER_SECONDS = 60.0  # For the last chapter, if the recording's duration is unknown.


def write_captions(document: Document, context: ExportContext) -> bytes:
    if not build_timeline(document).is_timed:
        raise FormatError("captions need a transcript with times, and this recording has none")
    words = [[escape_cue_text(word) for word in unit.text.split()] for unit in document.units]
    return (VTT_HEADER + "".join(iter_cues(document, words, MAX_CUE_WORDS))).encode()


def write_chapters(document: Document, context: ExportContext) -> bytes:
    timeline = build_timeline(document)
    chapters = sorted(
        (times, context.get_title(segment, number))
        for number, segment in enumerate(document.segments, 1)
        if (times := get_time_range(segment, timeline))
    )
    if not chapters:
        raise FormatError("chapters need segments with times, and this recording has none")
    text = VTT_HEADER
    for ((start, end), title), next_start in zip(
        chapters, [*(chapter[0][0] for chapter in chapters[1:]), None], strict=True
    ):
        if end == start:
            end = next_start or start + DEFAULT_CHAPTER_SECONDS
        # Chapters may not partly overlap.
        text += _format_cue(
            start, end if next_start is None else min(end, next_start), escape_cue_text(title)
        )
    return text.encode()


def iter_cues(document: Document, words: list[list[str]], max_words: int | None = None) -> Iterator[str]:
    """Yield the cues of `document.units`, interpolating missing times.

    `words` has each unit's escaped words. A long unit is split into cues of at most `max_words` words.
    """
    timeline, cue_start = build_timeline(document), 0.0
    for unit, unit_words, first_word in zip(document.units, words, timeline.unit_starts, strict=False):
        voice = f"<v {escape_cue_text(unit.speaker)}>" if unit.speaker.strip() else ""
        cue_count = -(-len(unit_words) // max_words) if max_words and len(unit_words) > 2 * max_words else 1
        for begin, stop in (
            pairwise(len(unit_words) * index // cue_count for index in range(cue_count + 1))
            if unit_words
            else ()
        ):
            start = (
                unit.start
                if begin == 0 and unit.start is not None
                else timeline.get_start_time(first_word + begin)
            )
            end = (
                unit.end
                if stop == len(unit_words) and unit.end is not None
                else timeline.get_end_time(first_word + stop)
            )
            cue_start = max(start, cue_start)
            identifier = f"{CONTINUATION_PREFIX}{first_word + begin}\n" if begin else ""
            yield identifier + _format_cue(cue_start, end, voice + " ".join(unit_words[begin:stop]))


def _format_cue(start: float, end: float, text: str) -> str:
    start = round(start, 3)
    return (
        f"{format_timecode_ms(start)} --> {format_timecode_ms(max(end, start + MIN_CUE_SECONDS))}\n{text}\n\n"
    )


def escape_cue_text(text: str) -> str:
    return html.escape(" ".join(text.split()), quote=False).replace("{\\", "&#123;\\")
