"""A recording's transcript, segments and footnotes, redacted for one viewer and cached across requests."""

from collections import Counter
from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from django.utils.safestring import SafeString

from archive.accounts.models import Viewer
from archive.formats.documents import Document, Unit
from archive.formats.exceptions import FormatError
from archive.formats.parsing.footnotes import Footnote, extract_footnotes, get_footnotes
from archive.formats.readers.ohms import read_legacy_transcript, read_vtt_transcript
from archive.formats.timing.timeline import WordTimeline
from archive.recordings.models import Recording, Restriction, Segment
from archive.recordings.redaction import RecordingContent, get_audience
from archive.text.offsets import WordOffsets, split_words


class SpeakerSummary(NamedTuple):
    name: str
    word_count: int
    first_word: int


class TranscriptText:
    """Transcript units and the values derived from them. Requests share instances: do not modify `units`."""

    def __init__(self, units: list[Unit]) -> None:
        self.units = units
        self.offsets = WordOffsets(units)
        self.word_count = self.offsets.word_count
        self.is_timed = any(unit.start is not None for unit in units)
        self.html_cache: dict[Hashable, SafeString] = {}

    @cached_property
    def words(self) -> list[str]:
        return split_words(self.units)

    @cached_property
    def timeline(self) -> WordTimeline:
        return WordTimeline(self.units)

    @cached_property
    def speakers(self) -> list[SpeakerSummary]:
        """The named speakers, in descending order of word count."""
        word_counts: Counter[str] = Counter()
        first_words: dict[str, int] = {}
        for unit_index, unit in enumerate(self.units):
            word_range = self.offsets.get_word_range(unit_index)
            word_counts[unit.speaker] += len(word_range)
            first_words.setdefault(unit.speaker, word_range.start)
        return [
            SpeakerSummary(name, word_count, first_words[name])
            for name, word_count in word_counts.most_common()
            if name
        ]


@dataclass(frozen=True)
class TextCacheKey:
    """Compares by `version` alone. `content` supplies the units on a cache miss."""

    version: Hashable
    content: RecordingContent = field(compare=False)


@lru_cache(maxsize=8)
def load_text(cache_key: TextCacheKey) -> TranscriptText:
    return TranscriptText(cache_key.content.units)


class RecordingReader:
    """The content of `recording`, redacted for `viewer`. The caller must have checked `Permission.READ`."""

    def __init__(self, viewer: Viewer, recording: Recording) -> None:
        self.viewer = viewer
        self.content = RecordingContent(recording, get_audience(viewer, recording))
        self.recording, self.is_staff = self.content.recording, self.content.is_staff

    @cached_property
    def transcript(self) -> TranscriptText:
        return load_text(TextCacheKey(self.content.cache_key, self.content))

    @property
    def restrictions(self) -> list[Restriction]:
        return self.content.restrictions

    @property
    def segments(self) -> list[Segment]:
        return self.content.segments

    @cached_property
    def extra(self) -> dict[str, Any]:
        return self.content.get_extra()

    @cached_property
    def footnotes(self) -> list[Footnote]:
        return get_footnotes(Document("", extra=self.extra))


def get_second_language(extra: dict[str, Any]) -> str:
    """Return the language name of the alternate OHMS transcript in `extra`, or "" if there is none."""
    if extra.get("vtt_transcript_alt") or extra.get("transcript_alt"):
        return str(extra.get("transcript_alt_lang") or "Second language")
    return ""


def load_translated_text(extra: dict[str, Any]) -> tuple[TranscriptText, list[Footnote]]:
    """Parse the alternate OHMS transcript in `extra`, and return it with its footnotes."""
    vtt_text, legacy_text, sync_points = (
        str(extra.get(key, "")) for key in ("vtt_transcript_alt", "transcript_alt", "sync_alt")
    )
    try:
        if "-->" in vtt_text:
            document, notes = read_vtt_transcript(vtt_text)
        else:
            document, notes = read_legacy_transcript(legacy_text, sync_points)
    except FormatError:  # The importer stores this transcript without validating it.
        document, notes = read_legacy_transcript(legacy_text or vtt_text, "")
    extract_footnotes(document, notes)
    return TranscriptText(document.units), get_footnotes(document)


def build_translated_segments(segments: list[Segment], translation: TranscriptText) -> list[Segment]:
    """Return copies of `segments` with translated titles and summaries, aligned to `translation` by time."""
    translated_segments = [copy(segment) for segment in segments]
    for segment in translated_segments:
        segment.title = str(segment.extra.get("title_alt") or segment.title)
        segment.summary = str(segment.extra.get("synopsis_alt") or segment.summary)
        segment.first_word = segment.end_word = None
        if translation.is_timed and segment.start is not None:
            segment.first_word = translation.timeline.find_word(segment.start)
            segment.end_word = translation.word_count
    return translated_segments
