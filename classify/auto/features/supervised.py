"""Features computed from the base models, which are fitted to the judged segments."""

import numpy as np
from scipy.sparse import csr_array

from classify.auto.base_models import POSITION_GRID, BaseModels
from classify.auto.batch import SegmentBatch
from classify.auto.candidates import Candidates, Features
from classify.auto.similarity import gather_dot_products, pool_similarities, solve_kernel_ridge
from classify.embeddings import normalize_l2
from classify.sparse import (
    filter_entries,
    find_top_k,
    gather_product,
    gather_values,
    keep_top_k,
    normalize_rows_l1,
    raise_to_power,
    scale_rows,
)
from classify.thesaurus import Thesaurus

KERNEL_RIDGE_NEIGHBOUR_COUNT = 24


def compute_supervised_features(
    batch: SegmentBatch,
    candidates: Candidates,
    models: BaseModels,
    linear_scores: csr_array,
    neighbours: csr_array,
    thesaurus: Thesaurus,
) -> Features:
    """Return the features that only the supervised and contextual stages use.

    Parameters
    ----------
    batch : SegmentBatch
    candidates : Candidates
    models : BaseModels
        Must be fitted to at least one example.
    linear_scores : csr_array of shape (n_segments, n_terms)
        Outputs of the linear classifiers.
    neighbours : csr_array of shape (n_segments, n_examples)
        Cosine between each segment and each of its nearest training examples.
    thesaurus : Thesaurus
    """
    return {
        "general: place": thesaurus.is_place[candidates.columns],
        "general: segment length": np.log1p(batch.tokens.text_lengths.clip(30, 1000))[:, None],
        "temporal: segment count": np.log(np.minimum(batch.timeline.recording_sizes, 20))[:, None],
        **_compute_frequency_features(batch, models, candidates.columns),
        **_compute_classifier_features(batch, models, linear_scores, candidates),
        **_compute_neighbour_features(batch, models, neighbours, candidates.columns),
    }


def _compute_frequency_features(batch: SegmentBatch, models: BaseModels, columns: np.ndarray) -> Features:
    """Return features of each term's prior probability and of the precision of its mentions."""
    labels, counts = models.label_matrix, gather_values(batch.mentions.counts, columns)
    label_counts, judged_segments, confirmed_segments, judged_mentions, confirmed_mentions = (
        models.term_statistics.T
    )
    complete_count, is_mentioned = labels.is_complete.sum(), counts > 0
    judgement_counts = (
        complete_count
        + (~labels.is_complete).astype(np.float32) @ labels.confirmed
        + labels.rejected.sum(axis=0)
    )
    # Precision over all terms, per segment and per mention, smoothed toward 0.2.
    segment_precision, mention_precision = (
        (confirmed_segments.sum() + 5) / (totals.sum() + 25) for totals in (judged_segments, judged_mentions)
    )
    segment_lift = np.log((confirmed_segments + 1) / (judged_segments * segment_precision + 1))[columns]
    mention_lift = np.log((confirmed_segments + 1) / (judged_mentions * mention_precision + 1))[columns]
    term_precisions = ((confirmed_segments + 2 * segment_precision) / (judged_segments + 2))[columns]
    expected_counts = ((confirmed_mentions + 2) / (confirmed_segments + 1) + 1)[columns]
    shrinkage = (label_counts / (label_counts + 2))[columns]
    return {
        "general: examples": np.log1p([[len(labels)]]),
        "general: complete examples": np.log1p([[complete_count]]),
        "general: mentioned": is_mentioned,
        "learned: label count": np.log1p(label_counts)[columns],
        "learned: prior": np.sqrt(label_counts / (judgement_counts + 10))[columns],
        "learned: unseen term": ((label_counts == 0) * np.log1p(complete_count / len(label_counts)))[columns],
        "learned: judged mentions": np.log1p(judged_segments)[columns],
        "learned: segment lift": segment_lift * is_mentioned,
        "learned: mention precision": term_precisions * is_mentioned,
        "learned: mention lift": mention_lift * is_mentioned,
        "learned: mentions by lift": mention_lift * np.log1p(counts),
        "learned: mention count ratio": np.log((counts + 1) / expected_counts) * is_mentioned * shrinkage,
        "learned: labels without mention": np.log1p(label_counts - confirmed_segments)[columns]
        * ~is_mentioned,
        "learned: mention recall": (confirmed_segments / (label_counts + 2))[columns] * ~is_mentioned,
    }


def _compute_classifier_features(
    batch: SegmentBatch, models: BaseModels, linear_scores: csr_array, candidates: Candidates
) -> Features:
    """Return features of the linear classifiers and of the ridge regressions on embeddings."""
    columns, centred = candidates.columns, batch.embeddings - models.mean_embedding
    scores = gather_values(linear_scores, columns)
    ridge_scores = gather_dot_products(centred, models.ridge_weights, columns)
    membership, passage_embeddings = batch.passages
    centred_passages = normalize_l2(passage_embeddings - models.mean_embedding)
    passage_maxima, _, _ = pool_similarities(membership, centred_passages, models.term_prototypes, columns)
    other_embeddings = batch.average_other_segments(centred)
    return {
        "learned: best passage": passage_maxima,
        "learned: linear": scores,
        "learned: sqrt linear": np.sqrt(np.maximum(scores, 0)),
        "learned: linear minus max": candidates.subtract_max(scores),
        "learned: segment": gather_dot_products(normalize_l2(centred), models.term_prototypes, columns),
        "learned: ridge": ridge_scores,
        "learned: sqrt ridge": np.sqrt(np.maximum(ridge_scores, 0)),
        "temporal: ridge of others": gather_dot_products(other_embeddings, models.ridge_weights, columns),
    }


def _compute_neighbour_features(
    batch: SegmentBatch, models: BaseModels, neighbours: csr_array, columns: np.ndarray
) -> Features:
    """Return nearest neighbour votes, including time-shifted ones, and each term's position prior."""
    labels, timeline = models.label_matrix, batch.timeline

    def compute_votes(weights: csr_array) -> np.ndarray:
        """Return the square root of the positive fraction of the neighbours labelled for each term."""
        incomplete_weights = filter_entries(weights, ~labels.is_complete[weights.indices])
        explicit_totals = sum(
            gather_product(incomplete_weights, matrix, columns)
            for matrix in (labels.confirmed, labels.rejected)
        )
        totals = (weights @ labels.is_complete)[:, None] + explicit_totals
        return np.sqrt(gather_product(weights, labels.confirmed, columns) / (totals + 0.3))

    max_similarities, _ = find_top_k(neighbours, 1)
    relative_similarities = scale_rows(neighbours, 1 / np.maximum(max_similarities[:, 0], 1e-6))
    ridge_weights = solve_kernel_ridge(keep_top_k(neighbours, KERNEL_RIDGE_NEIGHBOUR_COUNT), models.vectors)
    ridge_scores = gather_product(ridge_weights, labels.confirmed, columns)
    previous_neighbours = timeline.build_shift_matrix(-1) @ normalize_rows_l1(neighbours)
    grid_indices = np.rint(timeline.positions * (len(POSITION_GRID) - 1)).astype(int)[:, None]
    has_other_segments = (timeline.recording_sizes > 1)[:, None]
    return {
        "learned: max similarity": max_similarities,
        "learned: vote": compute_votes(relative_similarities),
        "learned: vote, exponent 4": compute_votes(raise_to_power(relative_similarities, 4)),
        "learned: vote, exponent 16": compute_votes(raise_to_power(relative_similarities, 16)),
        "learned: kernel ridge": ridge_scores,
        "learned: sqrt kernel ridge": np.sqrt(np.maximum(ridge_scores, 0)),
        "temporal: shifted vote": np.sqrt(
            gather_product(previous_neighbours, labels.shifted_confirmed, columns)
        ),
        "temporal: position prior": models.position_log_ratios[columns, grid_indices] * has_other_segments,
    }
