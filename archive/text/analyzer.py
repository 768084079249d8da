"""Converts words to the normalized tokens that search and highlighting compare."""

import re
from collections.abc import Iterable
from functools import lru_cache

# The token of a redacted word. No query contains it, so no phrase matches across it.
GAP_TOKEN = "▒"
MAX_TOKEN_LENGTH = 60
MAX_CACHED_WORDS = 400_000

APOSTROPHES = str.maketrans(dict.fromkeys("’‘‛ʼʻʹ′`´＇", "'") | dict.fromkeys("\u00ad\u200b\u2060"))
POSSESSIVE = re.compile(r"(?<=\w)'s\b")
# "O'Brien" is also typed "OBrien". But "I'll" must not match "ill", and "école" must match "l'école".
CONTRACTION = re.compile(r"'(ll|d|re|ve|m)\b|\b([cdjlmnst]|qu|un|(?:a|da|de|ne|su)ll)'")


def fold_word(word: str) -> list[str]:
    """Return the runs of letters and digits in `word`, without case, accents or apostrophes."""
    from classify.text import fold_text, split_tokens  # Deferred: it imports SciPy.

    word = fold_text(word.translate(APOSTROPHES))
    if "'" in word:
        word = CONTRACTION.sub(r"\2 \1", POSSESSIVE.sub("", word)).replace("'", "")
    return [token[:MAX_TOKEN_LENGTH] for token in split_tokens(word)]


def stem_tokens(tokens: Iterable[str], language: str) -> list[str]:
    """Return one stem per folded token, prefixed (except in English) so that languages do not collide."""
    from classify.text import get_base_language, stem_words

    language_code = "".join(get_base_language(language).split())
    prefix = "" if language_code == "en" else f"{language_code}:"
    return [prefix + "".join(stems) for stems in stem_words(tokens, language)]


def join_with_gaps(texts: Iterable[str]) -> list[str]:
    """Return the words of all `texts`, with `GAP_TOKEN` between consecutive texts."""
    return f" {GAP_TOKEN} ".join(filter(None, texts)).split()


class Analyzer(dict[str, str]):
    """A cache from a word to its space-separated tokens. A `language` of None disables stemming."""

    def __init__(self, language: str | None) -> None:
        self.language = language

    def __missing__(self, word: str) -> str:
        if len(self) > MAX_CACHED_WORDS:
            self.clear()
        tokens = fold_word(word) if self.language is None else stem_tokens(fold_word(word), self.language)
        self[word] = analyzed_word = GAP_TOKEN if word == GAP_TOKEN else " ".join(tokens)
        return analyzed_word

    def analyze_to_string(self, words: Iterable[str]) -> str:
        return " ".join(map(self.__getitem__, words))

    def tokenize(self, words: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.analyze_to_string(words).split())


EXACT_ANALYZER = Analyzer(None)
_get_stemming_analyzer = lru_cache(maxsize=16)(Analyzer)


def get_analyzer(language: str = "", *, exact: bool = False) -> Analyzer:
    return EXACT_ANALYZER if exact else _get_stemming_analyzer(language)
