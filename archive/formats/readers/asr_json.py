"""Reads speech recognition JSON from Whisper, WhisperX, whisper.cpp and Amazon Transcribe."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from msgspec import Meta

from archive.formats import limits
from archive.formats.containers.json import JsonObject, convert_json
from archive.formats.documents import Document, Unit
from archive.formats.parsing.metadata import parse_language_code

Seconds = Annotated[float, Meta(ge=0, le=limits.MAX_SECONDS)]
MIN_PAUSE_SECONDS = 2.0  # A silence of this length ends a unit that has no final punctuation.


@dataclass
class WhisperWord:
    word: str = ""
    text: str = ""  # whisper-timestamped uses this key instead of `word`.
    start: Seconds | None = None
    end: Seconds | None = None


@dataclass
class WhisperUtterance:
    text: str
    start: Seconds | None = None
    end: Seconds | None = None
    speaker: str = ""
    words: list[WhisperWord] | None = None


@dataclass
class WhisperOutput:
    segments: list[WhisperUtterance]
    language: str = ""


@dataclass
class WhisperCppUtterance:
    text: str
    offsets: dict[str, Annotated[int, Meta(ge=0, le=1000 * limits.MAX_SECONDS)]]


@dataclass
class AmazonAlternative:
    content: str = ""


@dataclass
class AmazonItem:
    alternatives: list[AmazonAlternative] = field(default_factory=list)
    start_time: Seconds | None = None
    end_time: Seconds | None = None
    speaker_label: str = ""
    channel_label: str = ""


@dataclass
class AmazonSpeakerSegment:
    items: list[AmazonItem] = field(default_factory=list)


@dataclass
class AmazonSpeakerLabels:
    segments: list[AmazonSpeakerSegment] = field(default_factory=list)


@dataclass
class AmazonResults:
    items: list[AmazonItem]
    speaker_labels: AmazonSpeakerLabels = field(default_factory=AmazonSpeakerLabels)
    language_code: str = ""


def read_asr_output(row: JsonObject) -> Document | None:
    """Return the transcript in `row`, or None if `row` matches no supported recognizer's schema."""
    if isinstance(row.get("results"), dict):
        return _read_amazon(convert_json(row["results"], AmazonResults))
    if isinstance(row.get("transcription"), list):
        spans = convert_json(row["transcription"], list[WhisperCppUtterance])
        units = [
            Unit(span.text, span.offsets.get("from", 0) / 1000, span.offsets.get("to", 0) / 1000)
            for span in spans
        ]
        return Document("", machine_transcribed=True, units=units)
    if "segments" in row and "id" not in row:
        whisper = convert_json(row, WhisperOutput)
        units = [
            Unit(
                utterance.text,
                utterance.start,
                utterance.end,
                utterance.speaker,
                _align_word_times(utterance),
            )
            for utterance in whisper.segments
        ]
        return Document(
            "", language=parse_language_code(whisper.language), machine_transcribed=True, units=units
        )
    return None


def _align_word_times(utterance: WhisperUtterance) -> list[tuple[float, float]] | None:
    """Return `(start, end)` per word of `utterance.text`, or None if the timed tokens do not match it.

    Alignment is by character, because Whisper times `e` and `-mail` as separate tokens.
    """
    character_times: list[tuple[float, float]] = []
    tokens, latest_end = [], utterance.start or 0.0
    for word in utterance.words or ():
        # WhisperX leaves numbers untimed.
        start = latest_end if word.start is None else word.start
        latest_end = max(start, word.end or 0)
        tokens.append("".join((word.word or word.text).split()))
        character_times += [(start, latest_end)] * len(tokens[-1])
    if not character_times or "".join(tokens) != "".join(utterance.text.split()):
        return None
    times, offset = [], 0
    for text_word in utterance.text.split():
        times.append((character_times[offset][0], character_times[offset + len(text_word) - 1][1]))
        offset += len(text_word)
    return times


def _read_amazon(results: AmazonResults) -> Document:
    speaker_by_start = {
        item.start_time: item.speaker_label
        for segment in results.speaker_labels.segments
        for item in segment.items
    }
    sentences: list[tuple[str, list[str], list[tuple[float, float]]]] = []
    for item in results.items:
        content = item.alternatives[0].content.split() if item.alternatives else []
        if item.start_time is None:
            if sentences:
                sentences[-1][1][-1] += "".join(content)
        elif content:
            speaker = item.speaker_label or speaker_by_start.get(item.start_time) or item.channel_label
            if not (sentences and _continues_sentence(sentences[-1], speaker, item.start_time)):
                sentences.append((speaker, [], []))
            sentences[-1][1].extend(content)
            sentences[-1][2].extend(
                [(item.start_time, max(item.start_time, item.end_time or 0))] * len(content)
            )
    units = [
        Unit(" ".join(words), times[0][0], times[-1][1], name, times) for name, words, times in sentences
    ]
    return Document(
        "", language=parse_language_code(results.language_code), machine_transcribed=True, units=units
    )


def _continues_sentence(sentence: tuple[str, list[str], list[Any]], speaker: str, start: float) -> bool:
    name, words, times = sentence
    return (
        name == speaker
        and not words[-1].endswith(tuple(".?!。？"))
        and start - times[-1][1] < MIN_PAUSE_SECONDS
    )
