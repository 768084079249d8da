"""The detector's buffer of story vectors, and the links from each new story to its nearest neighbors."""

import numpy as np

from tdt.vectorizer import (
    CHANNELS,
    MIN_SIMILARITY,
    VECTOR_DTYPE,
    compute_day_distances,
    compute_local_density,
    compute_similarities,
)

LINK_COUNT = 32
NEIGHBOR_COUNT = 4
MAX_LINK_DAYS = 366  # Allows an anniversary story to join its topic.
PAIR_FEATURES = (*CHANNELS, "days", "fortnights", "same_source", "length", "undated", "bias")
DENSITY_FEATURES = ("nearest", "fourth_nearest")


class StoryBuffer:
    """Story vectors in order of arrival.

    `neighbor_similarities` has shape (n_stories, NEIGHBOR_COUNT), in ascending order within each row.
    """

    def __init__(
        self, vectors: np.ndarray | None = None, neighbor_similarities: np.ndarray | None = None
    ) -> None:
        self._rows = np.zeros(0, VECTOR_DTYPE) if vectors is None else vectors
        self.neighbor_similarities = (
            np.zeros((0, NEIGHBOR_COUNT), np.float32)
            if neighbor_similarities is None
            else neighbor_similarities
        )

    def __len__(self) -> int:
        return len(self.neighbor_similarities)

    @property
    def vectors(self) -> np.ndarray:
        return self._rows[: len(self)]

    def retain_rows(self, rows: np.ndarray) -> None:
        self._rows[: len(rows)] = self._rows[rows]
        self.neighbor_similarities = self.neighbor_similarities[rows]

    def add_vectors(self, new_vectors: np.ndarray, pending_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Append `new_vectors`, and link each to earlier stories.

        Returns row indexes of shape (n_new, LINK_COUNT), with -1 for no link, and their `PAIR_FEATURES`,
        of shape (n_new, LINK_COUNT, n_features). The last `pending_count` stories gain the new neighbors.
        """
        start, end = len(self), len(self) + len(new_vectors)
        if end > len(self._rows):
            self._rows = np.concatenate([self._rows, np.zeros(max(end // 4, len(new_vectors)), VECTOR_DTYPE)])
        self._rows[start:end] = new_vectors
        all_vectors = self._rows[:end]
        cosines, days = (
            compute_similarities(new_vectors, all_vectors),
            compute_day_distances(new_vectors, all_vectors),
        )
        similarities = cosines.mean(axis=0) * (days <= MAX_LINK_DAYS)
        np.fill_diagonal(similarities[:, start:], 0)

        self.neighbor_similarities = np.r_[
            self.neighbor_similarities,
            _select_top_similarities(
                np.c_[similarities, np.zeros((len(new_vectors), NEIGHBOR_COUNT), np.float32)]
            ),
        ]
        pending_rows = slice(start - pending_count, start)
        self.neighbor_similarities[pending_rows] = _select_top_similarities(
            np.c_[self.neighbor_similarities[pending_rows], similarities[:, pending_rows].T]
        )

        similarities[:, start:] = np.tril(similarities[:, start:])
        link_scores = np.where(similarities > MIN_SIMILARITY, similarities - 0.04 * np.log1p(days), -1)
        nearest_rows = np.zeros((len(new_vectors), LINK_COUNT), np.int64)
        nearest_rows[:, :end] = np.argpartition(-link_scores, min(LINK_COUNT, end) - 1)[:, :LINK_COUNT]
        story_indexes = np.arange(len(new_vectors))[:, None]
        is_linked = (link_scores[story_indexes, nearest_rows] > -1) & (np.arange(LINK_COUNT) < end)
        features = _build_pair_features(
            new_vectors,
            all_vectors,
            nearest_rows,
            cosines[:, story_indexes, nearest_rows],
            days[story_indexes, nearest_rows],
        )
        return np.where(is_linked, nearest_rows, -1), features

    def compute_density_features(self, links: np.ndarray) -> np.ndarray:
        """Return `DENSITY_FEATURES` for the `links` of the latest stories: (n_stories, n_links, 2)."""
        densities = compute_local_density(self.neighbor_similarities[:, -1], self.neighbor_similarities[:, 0])
        return densities[len(self) - len(links) :, None] + densities[links]


def _select_top_similarities(similarities: np.ndarray) -> np.ndarray:
    return np.sort(np.partition(similarities, -NEIGHBOR_COUNT)[:, -NEIGHBOR_COUNT:])


def _build_pair_features(
    new_vectors: np.ndarray, all_vectors: np.ndarray, links: np.ndarray, cosines: np.ndarray, days: np.ndarray
) -> np.ndarray:
    new_column = new_vectors[:, None]
    columns = (
        *cosines,
        np.log1p(days),
        np.log1p(days / 14),
        (new_column["source"] == all_vectors["source"][links]) & (new_column["source"] > 0),
        new_column["length"] + all_vectors["length"][links],
        np.isnan(new_column["day"] + all_vectors["day"][links]),
        np.ones(links.shape),
    )
    return np.stack(columns, axis=-1, dtype=np.float32)
