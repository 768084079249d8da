"""Finds the words that match a query, and selects and highlights an excerpt."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from archive.text.analyzer import get_analyzer
from archive.text.query_parser import ParsedQuery

TOKEN_SEPARATOR = "[ \n]+"  # In analyzed text, a space ends a token and a newline ends a word.


class TextRun(NamedTuple):
    """Consecutive words, as plain text that the renderer must escape."""

    text: str
    is_highlighted: bool


@lru_cache(maxsize=64)
def compile_patterns(query: ParsedQuery, language: str, exact: bool) -> list[re.Pattern[str]]:
    """Return one pattern per phrase. Each consumes only its first token, so that matches can overlap."""
    phrases = filter(None, map(get_analyzer(language, exact=exact).tokenize, query.phrases))
    escaped_phrases = (list(map(re.escape, phrase)) for phrase in phrases)
    return [
        re.compile(f" {first_token}(?=({''.join(TOKEN_SEPARATOR + token for token in other_tokens)}) )")
        for first_token, *other_tokens in escaped_phrases
    ]


def find_match_ranges(
    query: ParsedQuery, words: Sequence[str], language: str = "", *, exact: bool = False
) -> list[range]:
    """Return the ranges of `words` that match a phrase of `query`, sorted and with overlaps merged."""
    if not (patterns := compile_patterns(query, language, exact)):
        return []
    text = " " + " \n ".join(map(get_analyzer(language, exact=exact).__getitem__, words)) + " "
    spans = sorted((match.start(), match.end(1)) for pattern in patterns for match in pattern.finditer(text))
    match_ranges: list[range] = []
    previous_start = first_word = 0
    for start, stop in spans:
        first_word += text.count("\n", previous_start, start)
        end_word = first_word + text.count("\n", start, stop) + 1
        previous_start = start
        if match_ranges and first_word < match_ranges[-1].stop:
            match_ranges[-1] = range(match_ranges[-1].start, max(match_ranges[-1].stop, end_word))
        else:
            match_ranges.append(range(first_word, end_word))
    return match_ranges


def split_into_runs(
    words: Sequence[str], match_ranges: Iterable[range], window: range | None = None
) -> list[TextRun]:
    """Split the `words` in `window` (default: all) into plain and highlighted runs, to join with spaces."""
    window = range(len(words)) if window is None else window
    runs, offset = [], window.start
    for match_range in match_ranges:
        start, stop = max(match_range.start, offset), min(match_range.stop, window.stop)
        if start < stop:
            runs.append(TextRun(" ".join(words[offset:start]), is_highlighted=False))
            runs.append(TextRun(" ".join(words[start:stop]), is_highlighted=True))
            offset = stop
    runs.append(TextRun(" ".join(words[offset : window.stop]), is_highlighted=False))
    return [run for run in runs if run.text]


def select_excerpt_range(words: Sequence[str], match_ranges: Sequence[range], length: int) -> range:
    """Return the range of about `length` words that has the most distinct matches.

    The range starts at a sentence boundary if there is one shortly before its first match.
    """
    if not match_ranges:
        return range(min(length, len(words)))
    context_length = length // 4
    # A three-letter prefix approximates the stem well enough to distinguish the words of one query.
    prefixes = [words[match_range.start][:3].lower() for match_range in match_ranges]
    best_start, best_score, end_index = 0, (0, 0), 0
    for index, match_range in enumerate(match_ranges):
        window_stop = match_range.start + length - context_length
        while end_index < len(match_ranges) and match_ranges[end_index].start < window_stop:
            end_index += 1
        if (score := (len(set(prefixes[index:end_index])), end_index - index)) > best_score:
            best_start, best_score = match_range.start, score
    min_start = max(min(best_start - context_length, len(words) - length), 0)
    sentence_starts = (
        offset
        for offset in range(min_start, best_start + 1)
        if offset == 0 or words[offset - 1].endswith((".", "?", "!"))
    )
    start = next(sentence_starts, min_start)
    return range(start, min(start + length, len(words)))
