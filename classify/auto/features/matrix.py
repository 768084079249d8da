"""Candidate retrieval and feature extraction for a batch of segments."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from classify.auto.base_models import BaseModels
from classify.auto.batch import SegmentBatch
from classify.auto.candidates import Candidates
from classify.auto.features.contextual import CandidateContext
from classify.auto.features.supervised import compute_supervised_features
from classify.auto.features.unsupervised import compute_unsupervised_features
from classify.sparse import (
    find_nearest_neighbours,
    keep_top_k,
    normalize_rows_l1,
    raise_to_power,
    replace_values,
)
from classify.thesaurus import Thesaurus

NEIGHBOUR_COUNT = 40
HALF_WEIGHT_EXAMPLE_COUNT = 15


@dataclass(frozen=True, slots=True)
class FeatureMatrix:
    """The features of every (segment, candidate term) pair in a batch.

    Attributes
    ----------
    names : list of str
        Feature names, with the unsupervised features first.
    values : ndarray of shape (n_features, n_segments, n_candidates)
    unsupervised_count : int
        Number of unsupervised features. Without training examples, there are no others.
    supervised_weight : float
        n / (n + HALF_WEIGHT_EXAMPLE_COUNT) for n training examples. It scales the learned residuals.
    """

    names: list[str]
    values: np.ndarray
    unsupervised_count: int
    supervised_weight: float
    context: CandidateContext

    @property
    def candidates(self) -> Candidates:
        return self.context.candidates

    @classmethod
    def from_batch(cls, batch: SegmentBatch, models: BaseModels, thesaurus: Thesaurus) -> "FeatureMatrix":
        """Select candidates from `thesaurus` for `batch`, and compute their features with `models`."""
        example_count = len(models.label_matrix)
        supervised_weight = example_count / (example_count + HALF_WEIGHT_EXAMPLE_COUNT)
        vectors = models.vectorizer.transform_ngrams(batch.ngrams)
        neighbours = find_nearest_neighbours(vectors, models.vectors, NEIGHBOUR_COUNT)
        linear_scores = vectors @ models.linear_weights
        coverage = batch.lexicon.compute_label_coverage(batch.tokens, batch.form_counts)

        votes = normalize_rows_l1(raise_to_power(neighbours, 2)) @ models.label_matrix.confirmed
        supervised_scores = raise_to_power(votes, 0.5) + 2 * keep_top_k(linear_scores, 100)
        scores = _compute_retrieval_scores(batch, models, supervised_weight * supervised_scores, coverage)
        candidates = Candidates.from_scores(
            scores, batch.embeddings, batch.lexicon.term_embeddings, thesaurus
        )

        features = compute_unsupervised_features(batch, candidates, coverage, thesaurus)
        unsupervised_count = len(features)
        if supervised_weight:
            features |= compute_supervised_features(
                batch, candidates, models, linear_scores, neighbours, thesaurus
            )
        context = CandidateContext(batch, candidates, models.cooccurrence, thesaurus)
        values = candidates.stack_features(features)
        return cls(list(features), values, unsupervised_count, supervised_weight, context)


def _compute_retrieval_scores(
    batch: SegmentBatch, models: BaseModels, supervised_scores: csr_array, coverage: csr_array
) -> csr_array:
    """Return recall-oriented scores for candidate selection, with shape (n_segments, n_terms)."""
    _, judged_segments, confirmed_segments, *_ = models.term_statistics.T
    counts, membership = batch.mentions.counts, batch.timeline.build_membership_matrix()
    mention_precisions = (confirmed_segments + 1) / (judged_segments + 2)
    mention_scores = replace_values(counts, counts.data**0.3 * np.sqrt(mention_precisions)[counts.indices])
    segment_scores = 0.6 * mention_scores + supervised_scores
    recording_scores = membership @ keep_top_k(normalize_rows_l1(membership.T.tocsr()) @ mention_scores, 40)
    adjacent_scores = batch.timeline.build_adjacency_matrix() @ segment_scores
    return segment_scores + 0.2 * raise_to_power(coverage, 2) + 0.2 * adjacent_scores + 0.5 * recording_scores
