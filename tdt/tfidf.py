"""TF-IDF story vectors with an incremental IDF, from the CMU report on TDT-2."""

from collections.abc import Sequence

import numpy as np

from tdt.sparse import add_document_frequencies, add_dot_products, keep_top_terms
from tdt.stories import Story
from tdt.token_cache import HASH_BUCKET_COUNT, TokenCache

MAX_TERMS = 200
TFIDF_DTYPE = np.dtype([("terms", np.int32, MAX_TERMS), ("weights", np.float32, MAX_TERMS)])


class IncrementalIdf:
    """weight = log(1 + tf) * log((N + 1) / df), over the N stories seen so far."""

    def __init__(self) -> None:
        self._token_cache = TokenCache()
        self._frequencies = np.zeros(HASH_BUCKET_COUNT, np.int32)
        self._story_count = 0

    def vectorize_stories(self, stories: Sequence[Story], *, update_statistics: bool = True) -> np.ndarray:
        """Return unit vectors of shape (n_stories,) and dtype `TFIDF_DTYPE`.

        If `update_statistics` is true, the stories are first added to the document frequencies.
        """
        tokens, rows = self._token_cache.tokenize_stories(stories), np.zeros(len(stories), TFIDF_DTYPE)
        if update_statistics:
            self._story_count += len(stories)
            add_document_frequencies(self._frequencies, tokens.terms, tokens.story_indexes)
        idf = np.log((self._story_count + 1) / np.maximum(self._frequencies[tokens.terms], 1))
        keep_top_terms(tokens.terms, idf, np.ones(len(idf)), tokens.lengths, rows["terms"], rows["weights"])
        return rows


def compute_cosines(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return cosines of shape (n_queries, n_rows). Both arguments have dtype `TFIDF_DTYPE`."""
    products = np.zeros((len(queries), len(rows)), np.float32)
    add_dot_products(queries["terms"], queries["weights"], rows["terms"], rows["weights"], products)
    return products


def compute_centroid(
    rows: np.ndarray, row_weights: Sequence[float] | None = None
) -> tuple[np.ndarray, float]:
    """Return the unit vector of the weighted sum of `rows`, cut to `MAX_TERMS` terms, and that sum's norm."""
    terms, term_indexes = np.unique(rows["terms"].ravel(), return_inverse=True)
    sums = np.bincount(term_indexes, (rows["weights"] * np.c_[row_weights or [1.0]]).ravel())
    top_indexes = np.argsort(-sums, kind="stable")[:MAX_TERMS]
    centroid, norm = np.zeros((), TFIDF_DTYPE), float(np.linalg.norm(sums[top_indexes]))
    centroid["terms"][: len(top_indexes)], centroid["weights"][: len(top_indexes)] = (
        terms[top_indexes],
        sums[top_indexes] / (norm or 1),
    )
    return centroid, norm
