"""Builds a one-line headline for a story, and converts uppercase captions to title case."""

import re
from textwrap import shorten

from tdt.stopwords import GENERIC_WORDS, STOP_WORDS
from tdt.stories import Story

MAX_HEADLINE_LENGTH = 100
MIN_CONTENT_WORDS = 3  # A broadcast sentence with fewer content words is usually a greeting.

_SENTENCE_END = re.compile(r"\b(\w+)[.!?][\"”]?\s|\n")
_CAPTION_MARKER = re.compile(r"\[ [^\[\]]+ \]|>>+|♪")  # Sound effects, speaker changes and music.
_TRAILING_CLAUSE = re.compile(
    r";|,? (?:after|amid|although|because|before|despite|due to|while|as (?:he|she|they|it|part)) "
    r"|, (?:and|but|with|\w{3,}ing) ",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W_]+(?:['’.&][^\W_]+)*")
_NO_VOWEL = re.compile(r"[b-df-hj-np-tv-xz]+")
_ABBREVIATION = re.compile(
    "mr|mrs|ms|dr|st|mt|ft|jr|sr|lt|sgt|col|gen|gov|sen|rep|rev|vs|jan|feb|aug|oct|nov|dec"
)
_MINOR_WORD = re.compile("a|an|and|as|at|but|by|for|from|in|into|of|on|or|the|to|with")
_ACRONYMS = """
    abc aclu afl ap atf ceo cia covid dea dna doj epa espn eu faa fbi fda fema fifa gop hbo hiv ibm ii iii
    imf irs isil isis mri naacp nafta nasa nato nba ncaa nra nsa nyc nypd opec plo suv tsa uk usa uss
"""


def build_headline(story: Story) -> str:
    """Return the story's title or its opening sentence, in at most `MAX_HEADLINE_LENGTH` characters."""
    if title := story.title.strip():
        return truncate_headline(title)
    line = find_opening_sentence(_CAPTION_MARKER.sub("", story.text.strip()[:1000]).strip())
    if len(line) > MAX_HEADLINE_LENGTH and (
        clause := _TRAILING_CLAUSE.search(line, MAX_HEADLINE_LENGTH // 3)
    ):
        line = line[: clause.start()]
    return normalize_case(truncate_headline(line))


def truncate_headline(line: str) -> str:
    if len(line := " ".join(line.split())) <= MAX_HEADLINE_LENGTH:
        return line
    truncated = shorten(line[: 2 * MAX_HEADLINE_LENGTH], MAX_HEADLINE_LENGTH, placeholder="…")
    return (
        line[:MAX_HEADLINE_LENGTH] if truncated == "…" else truncated
    )  # Unspaced scripts have no word boundary.


def find_opening_sentence(text: str) -> str:
    start, first_sentence = 0, ""
    for sentence_end in _SENTENCE_END.finditer(f"{text} \n"):
        last_word = sentence_end[1] or ""
        if _ABBREVIATION.fullmatch(last_word.lower()) or (len(last_word) < 4 and last_word.istitle()):
            continue
        sentence, start = text[start : sentence_end.end()].strip().removesuffix("."), sentence_end.end()
        words = re.findall(r"(?<!['’])\b\w+", sentence.lower())
        if sum(word not in STOP_WORDS and word not in GENERIC_WORDS for word in words) >= MIN_CONTENT_WORDS:
            return sentence
        first_sentence = first_sentence or sentence
    return first_sentence or text


def is_uppercase_text(text: str) -> bool:
    """Return whether `text` is mostly uppercase. Captions keep some lowercase, as in "McCAIN" and "1st"."""
    prefix = text[:80]
    return sum(map(str.isupper, prefix)) > 4 * sum(map(str.islower, prefix))


def normalize_case(line: str) -> str:
    """Convert an uppercase `line` to title case, which is correct for both names and common words."""
    if not is_uppercase_text(line):
        return line
    return _WORD.sub(lambda word: recase_word(word[0], is_first=not word.start()), line)


def recase_word(word: str, *, is_first: bool = False) -> str:
    lowercase = word.lower()
    if _MINOR_WORD.fullmatch(lowercase) and not is_first:
        return lowercase
    if lowercase.endswith(("'s", "’s")):
        return recase_word(word[:-2], is_first=True) + lowercase[-2:]
    if lowercase in _ACRONYMS.split() or "." in word or "&" in word:
        return word
    if _NO_VOWEL.fullmatch(lowercase) and not _ABBREVIATION.fullmatch(lowercase):
        return word
    prefix_length = 2 * lowercase.startswith(("mc", "o'", "o’"))
    return word[:prefix_length].capitalize() + word[prefix_length:].capitalize()
