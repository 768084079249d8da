"""Caches the analysis of each distinct word: hashed stems, letter case and embedding."""

from collections.abc import Sequence
from dataclasses import dataclass
from struct import Struct
from zlib import crc32

import numpy as np

from classify.embeddings import EMBEDDING_DIM, embed_words
from classify.text import build_indicator_matrix, stem_words
from tdt.stories import Story

# Stems are hashed, so the size of the term statistics is independent of the stream's length.
HASH_BUCKET_COUNT = 1 << 20
MAX_WORDS_PER_STORY = 5_000  # Later words rarely change a story's topic.
MAX_CACHED_WORDS = 300_000
PREFIX_LENGTH = 5
PUNCTUATION = "\"'`.,:;!?()[]“”‘’«»"
_TOKEN_RECORD = Struct("5i")


@dataclass(frozen=True, slots=True)
class TokenBatch:
    """The concatenated stems of several stories, each title first.

    `lengths` has shape (n_stories,), and every other array has shape (n_tokens,).
    """

    terms: np.ndarray
    prefixes: np.ndarray  # Hashed stem prefixes, which join "Belarus" and "Belarusian".
    is_lowercase: np.ndarray
    is_capitalized: np.ndarray
    word_ids: np.ndarray  # The word's index in the cache, or -1 after its first stem.
    story_indexes: np.ndarray
    offsets: np.ndarray  # Token index within the story.
    lengths: np.ndarray


class _TokenRecords(dict[str, bytes]):
    """Maps each word of one language to its packed `_TOKEN_RECORD`s. Bytes concatenate faster than lists."""

    def __init__(self, language: str, words: list[str]) -> None:
        self.language, self.words = language, words

    def __missing__(self, word: str) -> bytes:
        stripped = word.strip(PUNCTUATION)
        if stripped != word:
            self[word] = self[stripped]
            return self[word]
        word_id, case_flags, records = len(self.words), (word.islower(), word[:1].isupper()), []
        for stem in stem_words([word], self.language)[0]:
            records.append(
                _TOKEN_RECORD.pack(_hash_stem(stem), _hash_stem(stem[:PREFIX_LENGTH]), *case_flags, word_id)
            )
            word_id = -1
        self.words.append(word)
        self[word] = packed = b"".join(records)
        return packed


def _hash_stem(stem: str) -> int:
    return crc32(stem.encode()) % HASH_BUCKET_COUNT


class TokenCache:
    """Tokenizes stories. Results never depend on what is already cached."""

    def __init__(self) -> None:
        self._records: dict[str, _TokenRecords] = {}
        self._words: list[str] = []
        self._vectors = np.empty((0, EMBEDDING_DIM), np.float32)
        self._has_vector = np.zeros(0, bool)

    def tokenize_stories(self, stories: Sequence[Story]) -> TokenBatch:
        if sum(map(len, self._records.values())) > MAX_CACHED_WORDS:
            self._records, self._words, self._has_vector[:] = {}, [], False
        packed = []
        for story in stories:
            records = self._records.setdefault(story.language, _TokenRecords(story.language, self._words))
            words = f"{story.title} {story.text}".split(maxsplit=MAX_WORDS_PER_STORY)[:MAX_WORDS_PER_STORY]
            packed.append(b"".join(map(records.__getitem__, words)))
        terms, prefixes, is_lowercase, is_capitalized, word_ids = (
            np.frombuffer(b"".join(packed), np.int32).reshape(-1, 5).T.copy()
        )
        lengths = np.array([len(records) // _TOKEN_RECORD.size for records in packed], np.int64)
        story_indexes = np.repeat(np.arange(len(stories)), lengths)
        offsets = np.arange(len(story_indexes)) - (lengths.cumsum() - lengths)[story_indexes]
        return TokenBatch(
            terms, prefixes, is_lowercase > 0, is_capitalized > 0, word_ids, story_indexes, offsets, lengths
        )

    def sum_embeddings(self, tokens: TokenBatch, mask: np.ndarray) -> np.ndarray:
        """Return the sum of each story's word embeddings, with shape (n_stories, n_dimensions).

        `tokens` is the latest result of `tokenize_stories`; `mask`, of shape (n_tokens,), selects the words.
        """
        if len(self._words) > len(self._vectors):
            # Memory pages are not committed until they are written.
            self._vectors = np.empty((len(self._words) + MAX_CACHED_WORDS, EMBEDDING_DIM), np.float32)
            self._has_vector = np.zeros(len(self._vectors), bool)
        mask = mask & (tokens.word_ids >= 0)
        word_ids = tokens.word_ids[mask]
        if len(missing_ids := np.unique(word_ids[~self._has_vector[word_ids]])):
            self._vectors[missing_ids], self._has_vector[missing_ids] = (
                embed_words(self._words[word] for word in missing_ids),
                True,
            )
        row_starts = tokens.story_indexes[mask].searchsorted(np.arange(len(tokens.lengths) + 1))
        return build_indicator_matrix(word_ids, row_starts, len(self._vectors)) @ self._vectors
