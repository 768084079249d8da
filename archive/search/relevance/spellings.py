"""Finds the other spellings that a speech recognizer or a typist may have used for a word."""

import re

from rapidfuzz import process
from rapidfuzz.distance import OSA

from archive.search.index import schema
from archive.search.scope import SearchScope

MIN_WORD_LENGTH = 5
MAX_EDIT_DISTANCE = 2
MIN_LENGTH_FOR_MAX_DISTANCE = 8  # The maximum distance for a shorter word is 1.
MAX_SPELLINGS = 3

PHONETIC_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"ph", "f"),
        (r"c(?=[eiy])|z", "s"),
        (r"c(?!h)|q", "k"),
        (r"(?<=[^aeiouy])e$", ""),
        (r"(?<=[aeiou])h(?![aeiouy])", ""),
        (r"[aeiouy]", "a"),
        (r"(.)\1+", r"\1"),
    ]
]


def compute_phonetic_key(token: str) -> str:
    """Return the consonant sounds of a folded `token`, with "a" for each run of vowels."""
    for pattern, replacement in PHONETIC_RULES:
        token = pattern.sub(replacement, token)
    return token


def find_spellings(scope: SearchScope, token: str, fields: tuple[str, ...]) -> list[str]:
    """Return up to `MAX_SPELLINGS` words in `scope` that sound like `token`, most frequent first.

    `fields` are the unstemmed fields to read. A common word is neither expanded nor returned, because
    recognizers spell it correctly: "batter" is not a spelling of "butter".
    """
    from classify.embeddings import is_common_word  # Deferred: it imports SciPy.

    if len(token) < MIN_WORD_LENGTH or not (token.isascii() and token.isalpha()) or is_common_word(token):
        return []
    max_distance = MAX_EDIT_DISTANCE if len(token) >= MIN_LENGTH_FOR_MAX_DISTANCE else 1
    similar_words = {
        word
        for field in fields
        for word, _, _ in process.extract(
            token,
            scope.index.get_vocabulary(field, token[0]),
            scorer=OSA.distance,
            score_cutoff=max_distance,
            limit=None,
        )
    }
    phonetic_key, stems = compute_phonetic_key(token), scope.get_stems(token)
    # The vocabulary is unfiltered, so a spelling needs a match that the viewer may read.
    counts = {
        word: scope.count_token_matches(fields, (word,))
        for word in similar_words
        if compute_phonetic_key(word) == phonetic_key
        and scope.get_stems(word) != stems
        and not is_common_word(word)
    }
    return sorted(filter(counts.get, counts), key=lambda word: (-counts[word], word))[:MAX_SPELLINGS]


def get_spelling_fields(*, narrator_only: bool) -> tuple[str, ...]:
    fields = [schema.NARRATOR_TEXT] if narrator_only else [schema.NARRATOR_TEXT, schema.INTERVIEWER_TEXT]
    return tuple(map(schema.get_exact_field, fields))
