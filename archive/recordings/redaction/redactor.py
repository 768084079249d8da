"""Masks restricted names and passages in text."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from archive.formats.documents import Unit
from archive.recordings import transcripts
from archive.recordings.models import NameException, NameRestriction, Recording
from archive.text.analyzer import get_analyzer
from archive.text.name_matcher import NameMatch, NameMatcher
from archive.text.offsets import iter_units_with_offsets, list_character_spans, split_words

NAME_MASK = "[name withheld]"
# Looks like a space but does not split words, so that a long pseudonym occupies one word offset.
PSEUDONYM_SPACE = "\u2800"
# Pads a short pseudonym to the word count of the name that it replaces.
ZERO_WIDTH_WORD = "\u2060"
TRAILING_PUNCTUATION = re.compile(r"(?:['’]s)?[.,;:!?\"”)]*$")
PSEUDONYM_PADDING = re.compile(f'(?<![^\\s>"]){ZERO_WIDTH_WORD}(?: |$)')


@lru_cache(maxsize=64)
def compile_matcher(names: tuple[tuple[int, str], ...]) -> NameMatcher:
    return NameMatcher(dict(names))


class Redactor:
    """Applies name restrictions and their exceptions to text.

    `phrases` are the short restricted passages of a recording. They are masked like names in metadata.
    """

    def __init__(
        self,
        rules: Iterable[NameRestriction],
        exceptions: Iterable[NameException] = (),
        phrases: Iterable[str] = (),
    ) -> None:
        self.rules = {rule.pk: rule for rule in rules}
        self.exceptions = {(item.name_restriction_id, item.text or item.word_range) for item in exceptions}
        self.names = tuple((pk, rule.name) for pk, rule in self.rules.items())
        self.phrases = tuple((-number, phrase) for number, phrase in enumerate(phrases, 1))

    def __bool__(self) -> bool:
        return bool(self.names or self.phrases)

    @classmethod
    def for_recording(cls, recording: Recording) -> "Redactor":
        return load_redactors([recording])[recording.pk]

    @property
    def cache_key(self) -> str:
        """A digest that differs whenever the redactor's output could."""
        pseudonyms = [rule.pseudonym for rule in self.rules.values()]
        state = (self.names, pseudonyms, self.phrases, sorted(map(repr, self.exceptions)))
        return hashlib.sha256(repr(state).encode()).hexdigest()

    def find_transcript_matches(self, words: Sequence[str]) -> list[NameMatch]:
        matches = compile_matcher(self.names).find_matches(words)
        return [match for match in matches if (match.key, match.word_range) not in self.exceptions]

    def find_text_matches(self, text: str) -> list[NameMatch]:
        """Return the matches in a metadata value. Their ranges index `text.split()`."""
        matches = compile_matcher(self.names + self.phrases).find_matches(text.split()) if self else []
        return [match for match in matches if (match.key, text) not in self.exceptions]

    def contains_name(self, text: str) -> bool:
        return bool(self.find_text_matches(text))

    def get_pseudonym(self, key: int) -> str:
        return " ".join(self.rules[key].pseudonym.split()) if key in self.rules else ""

    def redact_text(self, text: str) -> str:
        """Return `text` with a pseudonym or `NAME_MASK` in place of each restricted name."""
        if not (matches := self.find_text_matches(text)):
            return text
        spans = list_character_spans(text)
        fragments, character_offset = [], 0
        for match in matches:
            start, stop = spans[match.word_range.start][0], spans[match.word_range.stop - 1][1]
            if start >= character_offset:
                pseudonym = self.get_pseudonym(match.key)
                mask = f"[{pseudonym}]" if pseudonym else NAME_MASK
                fragments += [text[character_offset:start], mask, get_trailing_punctuation(text[start:stop])]
            character_offset = max(character_offset, stop)
        return "".join([*fragments, text[character_offset:]])

    def redact_url(self, url: str) -> str:
        """Return `url`, or an empty string if it contains a restricted name. Use it for identifiers too."""
        return "" if self.contains_name(url) else url

    def redact_json(self, value: Any) -> Any:
        """Return a JSON value with every string in it redacted."""
        if isinstance(value, str):
            is_url = "://" in value and len(value.split()) == 1
            return self.redact_url(value) if is_url else self.redact_text(value)
        if isinstance(value, list):
            return [self.redact_json(item) for item in value]
        if isinstance(value, dict):
            return {self.redact_text(key): self.redact_json(item) for key, item in value.items()}
        return value

    def redact_units(self, units: Sequence[Unit], passages: Sequence[range]) -> list[Unit]:
        """Return `units` without restricted names and `passages`. Word offsets are preserved."""
        if not (self or passages):
            return list(units)
        words = split_words(units)
        replacements: dict[int, str] = {}
        for match in reversed(self.find_transcript_matches(words)):
            replacements.update(zip(match.word_range, self.build_replacement(match, words), strict=True))
        restricted_offsets = {index for passage in passages for index in passage if index < len(words)}
        replacements.update(dict.fromkeys(restricted_offsets, transcripts.REDACTED_WORD))
        speaker_labels = self.redact_speakers(
            {unit.speaker for unit in units}, (words[index] for index in restricted_offsets)
        )
        redacted_units = []
        for unit_offset, unit in iter_units_with_offsets(units):
            redacted_words = [
                replacements.get(index, word) for index, word in enumerate(unit.text.split(), unit_offset)
            ]
            speaker = (
                "" if set(redacted_words) == {transcripts.REDACTED_WORD} else speaker_labels[unit.speaker]
            )
            redacted_units.append(replace(unit, text=" ".join(redacted_words), speaker=speaker))
        return redacted_units

    def build_replacement(self, match: NameMatch, words: Sequence[str]) -> list[str]:
        """Return one replacement for each word of `match`."""
        word_count = len(match.word_range)
        if not (pseudonym := self.get_pseudonym(match.key)):
            return [transcripts.REDACTED_WORD] * word_count
        pseudonym_words = f"[{pseudonym}]{get_trailing_punctuation(words[match.word_range[-1]])}".split(
            " ", word_count - 1
        )
        padding = [ZERO_WIDTH_WORD] * (word_count - len(pseudonym_words))
        return padding + [word.replace(" ", PSEUDONYM_SPACE) for word in pseudonym_words]

    def redact_speakers(self, speakers: Iterable[str], restricted_words: Iterable[str]) -> dict[str, str]:
        """Map each speaker label to its public form. A label that shares a restricted word is removed."""
        tokenize = get_analyzer().tokenize
        restricted_tokens = set(tokenize(restricted_words))
        return {
            speaker: "" if restricted_tokens & set(tokenize(speaker.split())) else self.redact_text(speaker)
            for speaker in speakers
        }


def get_trailing_punctuation(text: str) -> str:
    match = TRAILING_PUNCTUATION.search(text)
    return match[0] if match else ""


def load_redactors(recordings: Iterable[Recording]) -> dict[int, Redactor]:
    """Return the redactor of each recording by id, in at most two queries."""
    redactors: dict[int, Redactor] = {}
    unredacted_recordings: dict[int, Recording] = {}
    for recording in recordings:
        if recording.is_redacted_copy:  # A copy has no `restricted_phrases`, but stores its redactor.
            redactors[recording.pk] = vars(recording)["redactor"]
        else:
            unredacted_recordings[recording.pk] = recording
    rules = list(NameRestriction.objects.all()) if unredacted_recordings else []
    exceptions = defaultdict(list)
    for exception in NameException.objects.filter(recording__in=unredacted_recordings) if rules else ():
        exceptions[exception.recording_id].append(exception)
    for pk, recording in unredacted_recordings.items():
        applicable_rules = [rule for rule in rules if rule.applies_to(recording)]
        redactors[pk] = Redactor(applicable_rules, exceptions[pk], recording.restricted_phrases)
    return redactors


def normalize_pseudonyms(text: str) -> str:
    """Return `text` without the padding characters that preserve word offsets around pseudonyms."""
    return PSEUDONYM_PADDING.sub("", text).replace(PSEUDONYM_SPACE, " ")
