"""Features computed from the supervised stage's predictions for related terms and nearby segments."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from classify.auto.batch import SegmentBatch
from classify.auto.candidates import Candidates, Features
from classify.auto.similarity import gather_dot_products
from classify.embeddings import normalize_l2
from classify.sparse import gather_product, normalize_rows_l1, scatter_values
from classify.thesaurus import Thesaurus
from classify.timeline import SegmentTimeline

WINDOW_SEGMENTS = 6
WINDOW_DECAY = 0.7
MIN_PROBABILITY = 0.01  # Lower predictions are set to 0, which keeps the products sparse.


class CandidateContext:
    """The inputs of the contextual features. It does not retain the batch, so training can hold many."""

    def __init__(
        self, batch: SegmentBatch, candidates: Candidates, cooccurrence: csr_array, thesaurus: Thesaurus
    ) -> None:
        self.timeline, self.term_embeddings = batch.timeline, batch.lexicon.term_embeddings
        self.candidates, self.cooccurrence, self.thesaurus = candidates, cooccurrence, thesaurus

    def compute_features(self, logits: np.ndarray) -> Features:
        """Return the contextual features for stage 2 `logits` of shape (n_segments, n_candidates)."""
        candidates, timeline, thesaurus = self.candidates, self.timeline, self.thesaurus
        columns, probabilities = candidates.columns, expit(logits)
        probabilities *= probabilities > MIN_PROBABILITY
        predictions = scatter_values(probabilities, columns, len(thesaurus))
        membership = timeline.build_membership_matrix()
        recording_sums = gather_product(membership, membership.T.tocsr() @ predictions, columns)
        sibling_sums = gather_product(predictions @ thesaurus.parents, thesaurus.children, columns)
        parent_counts = np.diff(thesaurus.parents.indptr)[columns]
        probability_sums = {
            "temporal: previous": gather_product(timeline.build_shift_matrix(-1), predictions, columns),
            "temporal: next": gather_product(timeline.build_shift_matrix(1), predictions, columns),
            "temporal: previous window": gather_product(
                _build_window_matrix(timeline, -1), predictions, columns
            ),
            "temporal: next window": gather_product(_build_window_matrix(timeline, 1), predictions, columns),
            "temporal: recording": (recording_sums - probabilities) / timeline.recording_sizes[:, None],
            "learned: cooccurrence": gather_product(
                normalize_rows_l1(predictions), self.cooccurrence, columns
            ),
            "learned: squared cooccurrence": gather_product(
                predictions * predictions, self.cooccurrence, columns
            ),
            "general: parents": gather_product(predictions, thesaurus.children, columns),
            "general: children": gather_product(predictions, thesaurus.parents, columns),
            "general: siblings": sibling_sums - probabilities * parent_counts,
            "general: expected term count": candidates.sum_by_facet(probabilities),
        }
        embeddings = self.term_embeddings
        centroids = predictions @ embeddings
        return {name: np.sqrt(np.maximum(sums, 0)) for name, sums in probability_sums.items()} | {
            "semantic: centroid": gather_dot_products(normalize_l2(centroids), embeddings, columns),
            "semantic: other candidates": gather_dot_products(centroids, embeddings, columns) - probabilities,
            "general: logit": logits,
            "general: logit minus max": candidates.subtract_max(logits),
            "general: rank": np.log1p(candidates.compute_ranks(logits)),
        }


def _build_window_matrix(timeline: SegmentTimeline, direction: int) -> csr_array:
    """Return exponentially decaying weights over the previous (`direction` -1) or next (+1) segments."""
    steps = range(1, WINDOW_SEGMENTS + 1)
    return normalize_rows_l1(sum(WINDOW_DECAY**n * timeline.build_shift_matrix(direction * n) for n in steps))
