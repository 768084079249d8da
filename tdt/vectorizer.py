"""Story vectors for the `auto` methods, weighted by incremental statistics of the stream."""

from collections.abc import Iterator, Mapping, Sequence
from zlib import crc32

import numpy as np

from classify.embeddings import EMBEDDING_DIM, normalize_l2
from tdt.sparse import add_document_frequencies, add_dot_products, keep_top_terms
from tdt.stories import Story, iter_batches, source_files
from tdt.token_cache import HASH_BUCKET_COUNT, TokenBatch, TokenCache

MAX_EMBEDDED_WORDS = 200
# With entries quantized to 1/2048, a float32 dot product of unit vectors is exact in any summation order.
QUANTIZATION_SCALE = 2048
MIN_SIMILARITY = 0.24  # Stories whose mean channel similarity is lower are never related.
# Channel and field names are keys in saved state. "meaning" is a static word embedding.
CHANNELS = ("words", "names", "meaning", "name_meaning")
VECTOR_DTYPE = np.dtype(
    [
        ("word_terms", np.int32, 96),
        ("word_weights", np.float32, 96),
        ("name_terms", np.int32, 32),
        ("name_weights", np.float32, 32),
        ("meaning", np.float32, EMBEDDING_DIM),
        ("name_meaning", np.float32, EMBEDDING_DIM),
        ("day", np.float32),  # NaN when undated.
        ("length", np.float32),  # From -1 for a sentence to 0 for an article.
        ("source", np.uint32),  # 0 when unknown.
    ]
)


class StoryVectorizer:
    """Converts stories to rows of `VECTOR_DTYPE`, and keeps the statistics that weight them."""

    def __init__(self, arrays: Mapping[str, np.ndarray] | None = None) -> None:
        self._token_cache = TokenCache()
        # Document frequencies of each stem, each lowercase stem and each prefix.
        self._frequencies = np.zeros((3, HASH_BUCKET_COUNT), np.int32)
        self._embedding_sums = np.zeros((2, EMBEDDING_DIM))
        self.story_count = 0
        if arrays:
            self._frequencies.flat[arrays["terms"]] = arrays["frequencies"]
            self._embedding_sums += arrays["meaning_sums"]
            self.story_count = int(arrays["count"])

    def to_arrays(self) -> dict[str, np.ndarray]:
        terms = np.flatnonzero(self._frequencies).astype(np.int32)
        return {
            "terms": terms,
            "frequencies": self._frequencies.flat[terms],
            "meaning_sums": self._embedding_sums,
            "count": np.array(self.story_count),
        }

    def vectorize_stories(self, stories: Sequence[Story], *, update_statistics: bool = True) -> np.ndarray:
        """Return an array of shape (n_stories,) and dtype `VECTOR_DTYPE`.

        Pass `update_statistics=False` for stories that have already been counted.
        """
        tokens = self._token_cache.tokenize_stories(stories)
        is_leading = tokens.offsets < MAX_EMBEDDED_WORDS
        word_embeddings, name_embeddings = (
            self._token_cache.sum_embeddings(tokens, is_leading & mask)
            for mask in (True, tokens.is_capitalized)
        )
        # In text without capitals, any word may be a name.
        embeddings = normalize_l2(
            np.stack(
                [
                    word_embeddings,
                    np.where(name_embeddings.any(axis=1, keepdims=True), name_embeddings, word_embeddings),
                ]
            )
        )
        if update_statistics:
            self._update_statistics(tokens, embeddings)
        rows = np.zeros(len(stories), VECTOR_DTYPE)
        self._write_term_weights(tokens, rows)
        # Subtract the stream's mean embedding, shrunk towards 0 while there are few stories.
        centered = normalize_l2(embeddings - self._embedding_sums[:, None] / (self.story_count + 20))
        rows["meaning"], rows["name_meaning"] = (
            np.round(centered * QUANTIZATION_SCALE) / QUANTIZATION_SCALE * (tokens.lengths[:, None] > 0)
        )
        rows["day"] = [story.day for story in stories]
        rows["length"] = np.log(np.clip(tokens.lengths, 20, 400) / 400) / 3
        rows["source"] = [crc32(story.source.casefold().encode(errors="replace")) for story in stories]
        return rows

    def vectorize_stream(self, stories: Sequence[Story], *, max_stories: float) -> Iterator[np.ndarray]:
        """Count all `stories`, and yield the vectors of about the last `max_stories`, one batch at a time."""
        remaining_count = len(stories)
        for file in source_files(stories):
            for batch in iter_batches(file):
                rows = self.vectorize_stories(batch)
                remaining_count -= len(batch)
                if remaining_count < max_stories:
                    yield rows

    def _update_statistics(self, tokens: TokenBatch, embeddings: np.ndarray) -> None:
        self.story_count += len(tokens.lengths)
        self._embedding_sums += embeddings.sum(axis=1)
        stem_counts, lowercase_counts, prefix_counts = self._frequencies
        # A story without any capital, such as ASR output, is no evidence that a word is not a name.
        has_capitals = np.bincount(tokens.story_indexes, ~tokens.is_lowercase) > 0
        is_lowercase = tokens.is_lowercase & has_capitals[tokens.story_indexes]
        add_document_frequencies(stem_counts, tokens.terms, tokens.story_indexes)
        add_document_frequencies(
            lowercase_counts, tokens.terms[is_lowercase], tokens.story_indexes[is_lowercase]
        )
        add_document_frequencies(prefix_counts, tokens.prefixes, tokens.story_indexes)

    def _write_term_weights(self, tokens: TokenBatch, rows: np.ndarray) -> None:
        stem_counts, lowercase_counts, prefix_counts = self._frequencies
        story_counts = np.maximum(stem_counts[tokens.terms], 1)
        capitalized_ratio = 1 - lowercase_counts[tokens.terms] / story_counts
        position_weights = 0.3 + 3 / (1 + tokens.offsets / 30)  # Early words of a news story weigh more.
        word_idf = np.log((self.story_count + 2) / (story_counts + 0.5))
        name_idf = (
            np.log((self.story_count + 2) / (prefix_counts[tokens.prefixes] + 0.5)) * capitalized_ratio**2
        )
        for channel, terms, idf in (
            ("word", tokens.terms, word_idf),
            ("name", tokens.prefixes, name_idf),
        ):
            keep_top_terms(
                terms,
                idf,
                position_weights,
                tokens.lengths,
                rows[f"{channel}_terms"],
                rows[f"{channel}_weights"],
            )


def compute_similarities(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return cosines of shape (n_channels, n_queries, n_rows). Each entry depends on its own pair only.

    Sparse cosines are concentrated near 0, so their square roots are returned.
    """
    cosines = np.zeros((len(CHANNELS), len(queries), len(rows)), np.float32)
    for output, prefix in zip(cosines, ("word", "name"), strict=False):
        terms, weights = f"{prefix}_terms", f"{prefix}_weights"
        add_dot_products(queries[terms], queries[weights], rows[terms], rows[weights], output)
        np.sqrt(output, out=output)
    for output, channel in zip(cosines[2:], CHANNELS[2:], strict=True):
        np.matmul(queries[channel], rows[channel].T, out=output)
    return cosines


def compute_local_density(nearest: np.ndarray, fourth_nearest: np.ndarray) -> np.ndarray:
    """Return shape (n_stories, 2): the similarities to the nearest and fourth-nearest neighbor.

    Both have a floor, so that unrelated stories in a sparse region are not linked.
    """
    return np.c_[np.maximum(nearest, 0.35), np.maximum(fourth_nearest, 0.25)].astype(np.float32)


def compute_day_distances(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return absolute day differences of shape (n_queries, n_rows), with 0 where a story is undated."""
    return np.fmax(np.abs(queries["day"][:, None] - rows["day"].copy()), 0)
