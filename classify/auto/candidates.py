"""Candidate generation: the terms of each facet that the ranker scores for a segment."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from classify.sparse import run_in_blocks
from classify.thesaurus import Thesaurus

LARGEST_FACET_CANDIDATES = 64
OTHER_FACET_CANDIDATES = 20

# Arrays that broadcast to (n_segments, n_candidates), by feature name. The ranker identifies a feature by its
# position, so the order is part of the model format. A name's prefix is its group in ablation experiments.
Features = dict[str, np.ndarray]


@dataclass(frozen=True, slots=True)
class Candidates:
    """Candidate terms for a batch of segments.

    Methods that take `values` expect shape (n_segments, n_candidates), operate on each segment and facet
    separately, and return the same shape.

    Attributes
    ----------
    columns : ndarray of shape (n_segments, n_candidates)
        Term column of each candidate.
    facet_slices : list of slice
        Each facet's range along the second axis of `columns`.
    """

    columns: np.ndarray
    facet_slices: list[slice]

    @classmethod
    def from_scores(
        cls,
        scores: csr_array,
        segment_embeddings: np.ndarray,
        term_embeddings: np.ndarray,
        thesaurus: Thesaurus,
    ) -> "Candidates":
        """Select the top terms of each facet by `scores` plus cosine similarity.

        Parameters
        ----------
        scores : csr_array of shape (n_segments, n_terms)
            Retrieval scores. Where few are non-zero, similarity alone selects the remaining candidates.
        segment_embeddings : ndarray of shape (n_segments, EMBEDDING_DIM)
        term_embeddings : ndarray of shape (n_terms, EMBEDDING_DIM)
        thesaurus : Thesaurus
            Must have at least one suggestible term.
        """
        term_slices = list(thesaurus.facet_slices.values())
        largest_slice = max(term_slices, key=lambda term_slice: term_slice.stop - term_slice.start)
        counts = [
            min(s.stop - s.start, LARGEST_FACET_CANDIDATES if s == largest_slice else OTHER_FACET_CANDIDATES)
            for s in term_slices
        ]
        facet_slices = [slice(end - count, end) for count, end in zip(counts, np.cumsum(counts), strict=True)]
        columns = np.zeros((len(segment_embeddings), sum(counts)), np.int32)

        def select_block(rows: slice) -> None:
            block_scores = segment_embeddings[rows] @ term_embeddings.T
            block_scores += scores[rows].toarray()
            for term_slice, facet_slice, count in zip(term_slices, facet_slices, counts, strict=True):
                top_indices = np.argpartition(block_scores[:, term_slice], -count)[:, -count:]
                columns[rows, facet_slice] = term_slice.start + top_indices

        run_in_blocks(select_block, len(segment_embeddings), 128)
        return cls(columns, facet_slices)

    def stack_features(self, features: Features) -> np.ndarray:
        """Return `features` as a float32 array of shape (n_features, n_segments, n_candidates)."""
        stacked = np.empty((len(features), *self.columns.shape), np.float32)
        for index, values in enumerate(features.values()):
            stacked[index] = values
        return stacked

    def subtract_max(self, values: np.ndarray) -> np.ndarray:
        """Return `values` minus the facet's maximum."""
        return np.hstack([v - v.max(axis=1, keepdims=True) for v in self._split_facets(values)])

    def compute_z_scores(self, values: np.ndarray) -> np.ndarray:
        """Return `values` standardized within the facet, with 0.03 added to the standard deviation."""
        return np.hstack(
            [
                (v - v.mean(1, keepdims=True)) / (v.std(1, keepdims=True) + 0.03)
                for v in self._split_facets(values)
            ]
        )

    def compute_ranks(self, values: np.ndarray) -> np.ndarray:
        """Return the zero-based rank of `values` within the facet, in descending order."""
        return np.hstack([np.argsort(np.argsort(-v)) for v in self._split_facets(values)])

    def sum_by_facet(self, values: np.ndarray) -> np.ndarray:
        """Return the facet's sum of `values`, repeated for each of its candidates."""
        sums = np.column_stack([v.sum(axis=1) for v in self._split_facets(values)])
        return np.repeat(sums, self.facet_sizes, axis=1)

    @property
    def facet_sizes(self) -> list[int]:
        """Number of candidates of each facet."""
        return [facet_slice.stop - facet_slice.start for facet_slice in self.facet_slices]

    def _split_facets(self, values: np.ndarray) -> list[np.ndarray]:
        return [values[:, facet_slice] for facet_slice in self.facet_slices]
