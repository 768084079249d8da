"""Parses speaker labels at the start of a line, such as `JACK BASS: ` or `Glen or Agnes Gilder: `."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

SPEAKER_LABEL = re.compile(
    r"(?:>> ?|- )?(?:\[(?P<bracketed>[^\W\d_][^\]:]{0,60})\]|(?P<name>[^\W\d_][^:\n!?;\"“”<>]{0,119}))"
    r":(?:\s+|$|(?<=[A-Z]{2}:)(?=[^\d/]))"
)
NAME_PARTICLES = {"de", "del", "della", "di", "da", "du", "la", "le", "van", "von", "der", "den", "bin", "al"}
MAX_NAME_WORDS = 5
MAX_FREQUENT_SPEAKERS = 10
SECTION_HEADING = re.compile(
    r"(?:segment|section|chapter|appendix|part|session|tape|side|note)(?: \w{1,5})?:", re.IGNORECASE
)
SENTENCE_END = re.compile(r"(?:[.!?…\])—-]['\"’”]?|^)$")


@lru_cache(maxsize=1024)
def is_speaker_name(label: str) -> bool:
    """Return whether `label` is capitalized like one or more names, unlike `Then Job answered`."""
    for person in re.split(r" (?:or|and|OR|AND|&) ", re.sub(r"\(.*?\)|\[.*?\]", " ", label[:200])):
        words = [word for word in person.split() if word not in NAME_PARTICLES]
        if not 0 < len(words) <= MAX_NAME_WORDS or any(
            word.islower() and word[0].isalpha() for word in words
        ):
            return False
    return True


def ends_sentence(text: str) -> bool:
    """Return whether `text` is empty or ends with sentence-final punctuation."""
    return bool(SENTENCE_END.search(text.rstrip()[-2:]))


def is_transcriber_note(text: str) -> bool:
    """Return whether `text` is entirely in square brackets, such as `[END OF TAPE]`."""
    return bool(re.fullmatch(r"\[[^\[\]]*\]", text))


def split_speaker(line: str) -> tuple[str, str]:
    """Return `(speaker, speech)`. `speaker` is empty if `line` has no label."""
    label, speech = _split_label(line)
    return (label, speech) if label and is_speaker_name(label) else ("", line)


class SpeakerParser:
    """Distinguishes speaker labels from other text before a colon, using label frequencies in `lines`."""

    def __init__(self, lines: Sequence[str]) -> None:
        self.label_counts = Counter(_split_label(line)[0] for line in lines if line.strip())
        self.min_frequent_count = max(3, self.label_counts.total() // 10)
        frequent_labels = [
            label
            for label, count in self.label_counts.most_common(MAX_FREQUENT_SPEAKERS)
            if count > 1 and label.isupper()
        ]
        self._inline_turn_boundary = re.compile(
            rf"(?<=[a-z][.?!\]-]) +(?=(?:{'|'.join(map(re.escape, frequent_labels)) or '(?!)'}): )"
        )

    def split_turns(self, line: str) -> list[str]:
        """Split `line` before each frequent speaker label that follows the end of a sentence."""
        return self._inline_turn_boundary.split(line)

    def split_speaker(self, line: str, previous_line: str = "") -> tuple[str, str]:
        """Return `(speaker, speech)`. Pass `previous_line` if `line` may be a wrapped continuation of it."""
        label, speech = _split_label(line)
        if label and is_speaker_name(label):
            if label.isupper() or self.label_counts[label] > 1 or ends_sentence(previous_line):
                return label, speech
        elif (
            label and self.label_counts[label] >= self.min_frequent_count and len(label.split()) <= 2
        ):  # A username.
            return label, speech
        return "", line


def _split_label(line: str) -> tuple[str, str]:
    line = line.lstrip()
    match = SPEAKER_LABEL.match(line) if ":" in line[:125] and not SECTION_HEADING.match(line) else None
    return (
        (" ".join((match["name"] or match["bracketed"]).split()), line[match.end() :])
        if match
        else ("", line)
    )
