"""A window of recent stories, used to measure the local density around a story or an example."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tdt.vectorizer import VECTOR_DTYPE, compute_local_density, compute_similarities

BACKGROUND_SIZE = 320
NEIGHBOR_COUNT = 4
_PADDING_VECTORS = np.zeros(NEIGHBOR_COUNT, VECTOR_DTYPE)  # Neighbors for the first stories of a stream.


class StoryBatch(NamedTuple):
    """Story vectors with their nearest background neighbors, nearest first."""

    vectors: np.ndarray
    local_density: np.ndarray  # Shape (n_stories, 2).
    neighbor_indexes: np.ndarray  # Shape (n_stories, NEIGHBOR_COUNT); indexes `neighbor_vectors`.
    neighbor_vectors: np.ndarray


@dataclass(slots=True)
class BackgroundWindow:
    story_ids: list[str]
    vectors: np.ndarray

    @classmethod
    def create_empty(cls) -> "BackgroundWindow":
        return cls([], np.zeros(0, VECTOR_DTYPE))

    def add_stories(self, story_ids: Sequence[str], vectors: np.ndarray) -> StoryBatch:
        self.story_ids = self.story_ids[-BACKGROUND_SIZE:] + list(story_ids)
        self.vectors = np.concatenate([self.vectors[-BACKGROUND_SIZE:], vectors])
        return _build_story_batch(vectors, self.vectors)

    def find_neighbors(self, story_ids: Collection[str], vectors: np.ndarray) -> StoryBatch:
        """Like `add_stories`, for stories that are already in the window."""
        return _build_story_batch(vectors, np.concatenate([self._select_vectors_except(story_ids), vectors]))

    def compute_density(self, story_ids: Collection[str], vectors: np.ndarray) -> np.ndarray:
        """Return the local density of `vectors` in the window without `story_ids`: (n_stories, 2)."""
        similarities = compute_similarities(
            vectors, np.concatenate([self._select_vectors_except(story_ids), _PADDING_VECTORS])
        ).mean(axis=0)
        return compute_local_density(*np.sort(similarities)[:, [-1, -NEIGHBOR_COUNT]].T)

    def _select_vectors_except(self, story_ids: Collection[str]) -> np.ndarray:
        return self.vectors.compress([story_id not in story_ids for story_id in self.story_ids])


def _build_story_batch(vectors: np.ndarray, candidates: np.ndarray) -> StoryBatch:
    """Find the neighbors of `vectors` among `candidates`, whose last rows are `vectors`."""
    if len(candidates) <= NEIGHBOR_COUNT:
        candidates = np.concatenate([_PADDING_VECTORS, candidates])
    similarities = compute_similarities(vectors, candidates).mean(axis=0)
    np.fill_diagonal(similarities[:, -len(vectors) :], -1)
    nearest_rows = np.argsort(-similarities)[:, :NEIGHBOR_COUNT]
    used_rows, neighbor_indexes = np.unique(nearest_rows, return_inverse=True)
    return StoryBatch(
        vectors,
        compute_local_density(*np.take_along_axis(similarities, nearest_rows[:, [0, -1]], axis=1).T),
        neighbor_indexes,
        candidates.take(used_rows),
    )
