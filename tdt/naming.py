"""Names a group of stories by the key phrases that they share, or by their most central headline."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from classify.text import stem_text, stem_words
from tdt.headlines import build_headline, is_uppercase_text, normalize_case
from tdt.stopwords import GENERIC_WORDS, STOP_WORDS
from tdt.stories import Story

MAX_STORIES = 50
MAX_HEADLINE_TOPIC_SIZE = 4  # A topic this small is usually one event, which a headline describes best.
MAX_PHRASE_LIST_LENGTH = 60  # Characters. If three phrases exceed it, two are used.
_OPINION_HEADLINE = re.compile(r"[:?]|^(?:Why|How) ")


MAX_CHARACTERS = 400

MAX_PHRASE_WORDS = 4  # Words.

MIN_STOP_WORD_RATIO = 0.15  # Text with a lower ratio of English stop words is treated as another language.

NAME_WEIGHT, DEFAULT_WEIGHT, VERB_WEIGHT = 1.5, 1.0, 0.6

ROOT_LENGTH = 4  # Joins "China" and "Chinese", which stemming does not.


_TOKEN = re.compile(
    r"(?:[A-Z]\.){2,}|[A-Z][a-z]+ of (?:the )?[A-Z][a-z]+\b|\w+(?:(?:[-'’]|(?<=\d)[.,](?=\d))\w+)*|[^\w\s]"
)

_POSSESSIVE = re.compile("['’][sS]$")


TokenPosition = tuple[int, int]  # (story index, token index)


def name_topic(stories: Sequence[Story]) -> str:
    """Return a name for `stories`: their shared phrases or, for a small topic, their central headline."""
    stories = stories[:MAX_STORIES]
    if len(stories) < 2:
        return normalize_case(build_headline(stories[0])) if stories else ""
    if len(stories) > MAX_HEADLINE_TOPIC_SIZE or not any(story.title.strip() for story in stories):
        phrases = list(islice(iter_shared_phrases(stories), 3))
        if len(phrases) >= (1 if len(stories) > MAX_HEADLINE_TOPIC_SIZE else 2):
            name = ", ".join(phrases if len(", ".join(phrases)) <= MAX_PHRASE_LIST_LENGTH else phrases[:2])
            return name[0].upper() + name[1:] if phrases[0].split()[0].islower() else name
    return normalize_case(select_central_headline(stories))


def select_central_headline(stories: Sequence[Story]) -> str:
    """Return the headline whose stems most other stories contain. Opinion headlines are penalized."""
    headlines = [build_headline(story) for story in stories]
    stem_sets = [
        list(map(set, stem_words([line, f"{story.title} {story.text[:MAX_CHARACTERS]}"], story.language)))
        for line, story in zip(headlines, stories, strict=True)
    ]
    story_counts = Counter(stem for _, opening_stems in stem_sets for stem in opening_stems)

    def score_headline(index: int) -> tuple[bool, float]:
        headline_stems = stem_sets[index][0]
        # Stem length approximates IDF, which cannot be estimated from a few stories.
        support = sum((story_counts[stem] - 1) * min(len(stem), 6) ** 2 for stem in headline_stems) / (
            len(headline_stems) + 4
        )
        return bool(stories[index].title.strip()), support * (
            0.7 if _OPINION_HEADLINE.search(headlines[index]) else 1
        )

    return headlines[max(range(len(stories)), key=score_headline)]


class PhraseToken(NamedTuple):
    text: str
    stem: str = ""  # Empty for stop words and punctuation, which end a phrase.
    weight: float = 0.0  # A token of weight 0 can extend a phrase but not seed one.
    is_stop_word: bool = False


@lru_cache(maxsize=2**15)
def analyze_token(token: str, is_uppercase: bool) -> PhraseToken:
    text = normalize_case(token) if is_uppercase else token
    normalized = _POSSESSIVE.sub("", token.split()[-1]).lower().replace("’", "'")
    if (normalized in STOP_WORDS and text != "US") or "'" in normalized[-3:]:
        return PhraseToken(text, is_stop_word=True)
    stem = " ".join(stem_text(normalized))
    if normalized in GENERIC_WORDS or not any(map(str.isalpha, normalized)):
        return PhraseToken(text, stem)
    if not is_uppercase and not text.islower():
        return PhraseToken(text, stem, NAME_WEIGHT)
    return PhraseToken(text, stem, VERB_WEIGHT if normalized.endswith("ed") else DEFAULT_WEIGHT)


def tokenize_story(story: Story) -> list[PhraseToken]:
    """Return the tokens of the title and opening text, padded with periods so that each has neighbors."""
    phrase_tokens = []
    for text in (story.title[:MAX_CHARACTERS], story.text[:MAX_CHARACTERS]):
        is_uppercase = is_uppercase_text(text)
        phrase_tokens += [analyze_token(token, is_uppercase) for token in _TOKEN.findall(f". {text} .")]
    return phrase_tokens


def iter_shared_phrases(stories: Sequence[Story]) -> Iterator[str]:
    """Yield key phrases, best first. Each expands a word found in a third of `stories`, and at least two."""
    token_lists = [tokenize_story(story) for story in stories]
    if sum(
        word.is_stop_word for story_tokens in token_lists for word in story_tokens
    ) < MIN_STOP_WORD_RATIO * sum(map(len, token_lists)):
        return
    positions_by_stem: dict[str, list[TokenPosition]] = defaultdict(list)
    for story_index, story_tokens in enumerate(token_lists):
        for token_index, word in enumerate(story_tokens):
            if word.weight:
                positions_by_stem[word.stem].append((story_index, token_index))
    min_story_count = max(2, len(token_lists) / 3)
    seeds = [
        positions
        for positions in positions_by_stem.values()
        if len(positions) >= min_story_count and count_distinct_stories(positions) >= min_story_count
    ]
    used_roots: set[str] = set()
    for positions in sorted(seeds, key=lambda positions: -score_seed_word(token_lists, positions)):
        if get_root(token_lists[positions[0][0]][positions[0][1]]) not in used_roots:
            phrase = expand_phrase(token_lists, positions, used_roots)
            used_roots.update(map(get_root, phrase))
            yield _POSSESSIVE.sub("", " ".join(word.text for word in phrase))


def count_distinct_stories(positions: list[TokenPosition]) -> int:
    return len({story_index for story_index, _ in positions})


def get_root(word: PhraseToken) -> str:
    return word.text.split()[-1][:ROOT_LENGTH].lower()


def score_seed_word(token_lists: list[list[PhraseToken]], positions: list[TokenPosition]) -> float:
    """Score a word by its weight, story count, length (as a proxy for IDF) and mean position."""
    word = min(
        (token_lists[story_index][token_index] for story_index, token_index in positions),
        key=lambda word: word.weight,
    )
    mean_position = sum(token_index for _, token_index in positions) / len(positions)
    return (
        word.weight
        * (count_distinct_stories(positions) + len(positions) / 6)
        * (20 + min(len(word.stem), 7))
        / (80 + mean_position)
    )


def expand_phrase(
    token_lists: list[list[PhraseToken]], positions: list[TokenPosition], used_roots: set[str]
) -> tuple[PhraseToken, ...]:
    """Extend the word at `positions` with the neighbors found in half of its stories.

    Returns the most frequent spelling of the phrase. A word whose root is in `used_roots` is skipped.
    """
    first, end, min_story_count = 0, 1, max(2, count_distinct_stories(positions) / 2)
    for is_forward in (True, False):
        while end - first < MAX_PHRASE_WORDS:
            offset = end if is_forward else first - 1
            neighbor_positions: dict[str, list[TokenPosition]] = defaultdict(list)
            for story_index, token_index in positions:
                if (word := token_lists[story_index][token_index + offset]).stem and get_root(
                    word
                ) not in used_roots:
                    neighbor_positions[word.stem].append((story_index, token_index))
            if (
                count_distinct_stories(
                    best_positions := max(neighbor_positions.values(), key=count_distinct_stories, default=[])
                )
                < min_story_count
            ):
                break
            positions, first, end = best_positions, min(first, offset), max(end, offset + 1)
    return Counter(
        tuple(token_lists[story_index][token_index + first : token_index + end])
        for story_index, token_index in positions
    ).most_common(1)[0][0]
