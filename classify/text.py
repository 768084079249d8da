"""Tokenization, stemming, word frequencies and sparse count matrices."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import count

import numpy as np
import Stemmer
from scipy.sparse import csr_array

# Kana and Han are written without spaces, so each character is a token.
_CJK_RANGES = "\u3040-\u30ff\u3400-\u9fff"
# Combining marks, such as vowel signs, which `\w` does not match.
_MARK_RANGES = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN_PATTERN = re.compile(f"[{_CJK_RANGES}]|(?:[^\\W_{_CJK_RANGES}]|[{_MARK_RANGES}])+")
_ACCENT_PATTERN = re.compile("[\u0300-\u036f]")
# Letters that have no Unicode decomposition.
_ASCII_EQUIVALENTS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"}
)
_SNOWBALL_CODES = {"": "en", "nb": "no", "nn": "no"}


def get_base_language(tag: str) -> str:
    """Return the primary subtag of a BCP 47 `tag`, such as "en" for "en-US". An empty tag gives "en"."""
    code = tag.replace("_", "-").partition("-")[0].strip().lower()
    return _SNOWBALL_CODES.get(code, code)


def fold_text(text: str) -> str:
    """Return `text` case-folded and without accents: "Łódź" becomes "lodz"."""
    if text.isascii():
        return text.lower()
    unaccented = _ACCENT_PATTERN.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", unaccented.translate(_ASCII_EQUIVALENTS))


def split_tokens(text: str) -> list[str]:
    """Return the alphanumeric tokens of `text`, preserving case and accents."""
    return [text] if text.isascii() and text.isalnum() else _TOKEN_PATTERN.findall(text)


def stem_words(words: Iterable[str], language: str = "") -> list[list[str]]:
    """Return the folded Snowball stems of the tokens in each of `words`.

    If Snowball has no stemmer for `language`, the tokens are folded but not stemmed.
    """
    try:
        # A stemmer is not thread-safe and is cheap to construct, so it is not cached.
        stem_tokens = Stemmer.Stemmer(get_base_language(language), 0).stemWords
    except (KeyError, UnicodeError):
        stem_tokens = list
    # Stemmers depend on accents, so folding comes last.
    return [
        stem_tokens(split_tokens(word.lower()))
        if word.isascii()
        else [fold_text(s) for s in stem_tokens(split_tokens(unicodedata.normalize("NFKC", word).lower()))]
        for word in words
    ]


def stem_text(text: str, language: str = "") -> list[str]:
    """Return the folded Snowball stem of each token in `text`, using the stemmer for `language`."""
    return stem_words([text], language)[0]


@cache
def _load_speech_frequencies() -> dict[str, float]:
    return json.loads((files("classify") / "word_frequencies.json").read_bytes())


def get_speech_frequencies(stems: Iterable[str]) -> np.ndarray:
    """Return the fraction of 500-word passages of English interviews that contain each of `stems`.

    The result has shape (n_stems,). A stem with a high value, such as "home", is weak evidence of a subject.
    """
    frequencies = _load_speech_frequencies()
    return np.array([frequencies.get(stem, 0) for stem in stems], np.float32)


def is_common_word(word: str) -> bool:
    """Return whether `word` is common in English speech, written in lower case."""
    return all(stem in _load_speech_frequencies() for stem in stem_text(word))


@dataclass(frozen=True, slots=True)
class WordSequence:
    """Texts encoded as one sequence of word IDs, so that each unique word is analysed only once.

    Attributes
    ----------
    unique_words : list of str
        The word for each ID.
    word_ids : ndarray of shape (n_words,)
        One ID for each item of `text.split()`.
    text_offsets : ndarray of shape (n_texts + 1,)
        Text `i` is `word_ids[text_offsets[i]:text_offsets[i + 1]]`.
    """

    unique_words: list[str]
    word_ids: np.ndarray
    text_offsets: np.ndarray

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> "WordSequence":
        """Split `texts` on whitespace and assign word IDs in order of first occurrence."""
        id_by_word: dict[str, int] = defaultdict(count().__next__)
        word_ids: list[int] = []
        text_offsets = [0]
        for text in texts:
            word_ids.extend(map(id_by_word.__getitem__, text.split()))
            text_offsets.append(len(word_ids))
        return cls(list(id_by_word), np.array(word_ids, np.int32), np.array(text_offsets, np.int32))

    def to_count_matrix(self) -> csr_array:
        """Return counts of shape (n_texts, n_unique_words), with a duplicate entry for each repetition."""
        return build_indicator_matrix(self.word_ids, self.text_offsets, len(self.unique_words))


def build_indicator_matrix(columns: np.ndarray, row_offsets: np.ndarray, column_count: int) -> csr_array:
    """Return a float32 matrix of shape (n_rows, column_count) whose stored entries are all 1.

    Parameters
    ----------
    columns : ndarray of shape (n_entries,)
        Column index of each entry.
    row_offsets : ndarray of shape (n_rows + 1,)
        Row `i` has the entries `columns[row_offsets[i]:row_offsets[i + 1]]`.
    column_count : int
        Number of columns.
    """
    entries = (np.ones(len(columns), np.float32), columns.astype(np.int32), row_offsets.astype(np.int32))
    return csr_array(entries, shape=(len(row_offsets) - 1, column_count))


def build_incidence_matrix(rows: Sequence[Sequence[int]], column_count: int) -> csr_array:
    """Return a matrix of shape (len(rows), column_count) with a 1 at each column listed in each of `rows`."""
    columns = np.array([column for row in rows for column in row], np.int32)
    return build_indicator_matrix(columns, np.cumsum([0, *map(len, rows)]), column_count)


class Vocabulary:
    """Maps stems to column indices in order of first occurrence. `list(columns)` is its entire state."""

    def __init__(self, stems: Iterable[str] = ()) -> None:
        self.columns = {stem: column for column, stem in enumerate(stems)}

    def __len__(self) -> int:
        return len(self.columns)

    def count_stems(
        self, texts: Iterable[str], language: str = "", *, add_unknown: bool = False
    ) -> csr_array:
        """Return the stem counts of `texts` in `language`, as float32 of shape (n_texts, len(self)).

        Out-of-vocabulary stems are added to the vocabulary if `add_unknown` is true, and ignored otherwise.
        """
        words, columns = WordSequence.from_texts(texts), self.columns
        stems_by_word = stem_words(words.unique_words, language)
        if add_unknown:
            rows = [[columns.setdefault(stem, len(columns)) for stem in stems] for stems in stems_by_word]
        else:
            rows = [[columns[stem] for stem in stems if stem in columns] for stems in stems_by_word]
        counts = words.to_count_matrix() @ build_incidence_matrix(rows, len(columns))
        counts.sort_indices()
        return counts
