"""The kNN-a and kNN-b trackers, from the CMU report on TDT-2."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from tdt.stories import Story
from tdt.tfidf import TFIDF_DTYPE, IncrementalIdf, compute_cosines

K_A = 3
K_B = 500
K1 = K2 = 16  # The official runs kept these equal.


def score_knn_a(similarity: np.ndarray, positive_count: int, k: int = K_A) -> np.ndarray:
    """Return sum(cosines to positives) - sum(cosines to negatives) over each story's `k` nearest neighbors.

    `similarity` has shape (n_stories, n_training); its first `positive_count` columns are the positives.
    """
    top_similarities = _keep_top_k(similarity, k)
    return top_similarities[:, :positive_count].sum(axis=1) - top_similarities[:, positive_count:].sum(axis=1)


def score_knn_b(
    similarity: np.ndarray, positive_count: int, k: int = K_B, k1: int = K1, k2: int = K2
) -> np.ndarray:
    """Return mean(cosines to `k1` positives) - mean(cosines to `k2` negatives) within the `k` nearest.

    The arguments have the same shapes as in `score_knn_a`.
    """

    def compute_top_mean(cosine: np.ndarray, count: int) -> np.ndarray:
        nearest = _keep_top_k(cosine, count)
        return nearest.sum(axis=1) / np.maximum(np.count_nonzero(nearest, axis=1), 1)

    top_similarities = _keep_top_k(similarity, k)
    return compute_top_mean(top_similarities[:, :positive_count], k1) - compute_top_mean(
        top_similarities[:, positive_count:], k2
    )


def _keep_top_k(similarity: np.ndarray, k: int) -> np.ndarray:
    """Return `similarity` with every entry below its row's `k`-th largest set to 0."""
    if similarity.shape[1] <= k:
        return similarity
    return similarity * (similarity >= np.partition(similarity, -k)[:, -k, None])


class KnnFactory:
    high_precision_threshold = 0.25
    max_negatives = 1_000

    def __init__(self, variant: Literal["knn-a", "knn-b"]) -> None:
        self._score, self.threshold = (score_knn_a, 0.0) if variant == "knn-a" else (score_knn_b, 0.08)
        self._idf = IncrementalIdf()
        self._vectors, self._story_count = np.zeros(0, TFIDF_DTYPE), 0
        self._cosine_cache: tuple[range, np.ndarray] | None = None

    def add_stories(self, stories: Sequence[Story], *, update_statistics: bool = True) -> None:
        start, self._story_count = self._story_count, self._story_count + len(stories)
        if self._story_count > len(self._vectors):
            self._vectors = np.concatenate([self._vectors, np.zeros(self._story_count, TFIDF_DTYPE)])
        self._vectors[start : self._story_count] = self._idf.vectorize_stories(
            stories, update_statistics=update_statistics
        )
        self._cosine_cache = None

    def fit(self, positives: list[int], negatives: list[int]) -> Callable[[range], np.ndarray]:
        training_rows = np.array(positives + negatives[-self.max_negatives :])
        return lambda rows: self._score(self._get_cosines(rows)[:, training_rows], len(positives))

    def _get_cosines(self, rows: range) -> np.ndarray:
        """Return the cosines of `rows` with all stories, cached so that all topics share them."""
        if not self._cosine_cache or self._cosine_cache[0] != rows:
            self._cosine_cache = (
                rows,
                compute_cosines(self._vectors[rows], self._vectors[: self._story_count]),
            )
        return self._cosine_cache[1]
