"""Features that need no training data. In each, a higher value is stronger evidence for the term."""

import numpy as np
from scipy.sparse import csr_array

from classify.auto.batch import SegmentBatch
from classify.auto.candidates import Candidates, Features
from classify.auto.similarity import gather_dot_products, pool_similarities
from classify.embeddings import normalize_l2
from classify.sparse import gather_product, gather_values, replace_values, scatter_values
from classify.thesaurus import Thesaurus

POSSESSIVE_PENALTY = 4


def compute_unsupervised_features(
    batch: SegmentBatch, candidates: Candidates, coverage: csr_array, thesaurus: Thesaurus
) -> Features:
    """Return the lexical, semantic and temporal features of the `candidates` for `batch`.

    `coverage` is the result of `Lexicon.compute_label_coverage`, with shape (n_segments, n_terms).
    """
    prevalence = _compute_mention_prevalence(batch, candidates)
    # A possessive mention that recurs throughout a recording ("my father") is rarely a segment's subject.
    possessive_ratios = gather_values(batch.mentions.possessive_ratios, candidates.columns)
    mention_weights = 1 / (1 + POSSESSIVE_PENALTY * prevalence * possessive_ratios)
    features = _compute_lexical_features(batch, candidates, coverage, mention_weights)
    features |= _compute_semantic_features(batch, candidates)
    related_z_scores = features["semantic: related words z-score"]
    return features | _compute_temporal_features(
        batch, candidates, related_z_scores, thesaurus.is_place, prevalence, mention_weights
    )


def _compute_mention_prevalence(batch: SegmentBatch, candidates: Candidates) -> np.ndarray:
    """Return the number of other segments that mention each candidate, divided by the recording's size."""
    membership, is_mentioned = batch.timeline.build_membership_matrix(), batch.mentions.counts.sign()
    segment_counts = gather_product(membership, membership.T.tocsr() @ is_mentioned, candidates.columns)
    other_counts = segment_counts - gather_values(is_mentioned, candidates.columns)
    return other_counts / batch.timeline.recording_sizes[:, None]


def _compute_lexical_features(
    batch: SegmentBatch, candidates: Candidates, coverage: csr_array, mention_weights: np.ndarray
) -> Features:
    columns, lexicon = candidates.columns, batch.lexicon
    counts, statistics = (
        gather_values(batch.mentions.counts, columns),
        batch.mentions.gather_statistics(columns),
    )
    mention_features = {
        "lexical: mentions": np.log1p(counts),
        "lexical: repeated mentions": np.maximum(statistics["unambiguous"] - np.log(2), 0),
        "lexical: coverage": gather_values(coverage, columns) * np.sqrt(batch.length_discounts),
        "lexical: mentions by label norm": np.log1p(counts) * lexicon.label_norms.clip(max=24)[columns] / 24,
        **{f"lexical: {name}": values for name, values in statistics.items()},
    }
    return {name: values * mention_weights for name, values in mention_features.items()} | {
        "lexical: scope note": lexicon.compute_scope_note_overlap(batch.tokens, batch.form_counts, columns),
        "lexical: label rarity": -np.sqrt(lexicon.label_frequencies)[columns] * (counts > 0),
        "lexical: label norm": np.log1p(lexicon.label_norms)[columns],
        "lexical: negative label length": -np.log1p(lexicon.label_lengths)[columns],
    }


def _compute_semantic_features(batch: SegmentBatch, candidates: Candidates) -> Features:
    term_embeddings, columns = batch.lexicon.term_embeddings, candidates.columns
    passage_maxima, _, _ = pool_similarities(*batch.passages, term_embeddings, columns)
    word_maxima, word_sums, word_cubed_sums = pool_similarities(
        *batch.weight_content_words(), term_embeddings, columns
    )
    return {
        "semantic: segment": gather_dot_products(batch.embeddings, term_embeddings, columns),
        "semantic: best passage": passage_maxima,
        "semantic: best passage z-score": candidates.compute_z_scores(passage_maxima),
        "semantic: best word": word_maxima * np.sqrt(batch.length_discounts),
        "semantic: related words": np.log1p(word_sums),
        "semantic: related words z-score": candidates.compute_z_scores(np.log1p(word_sums)),
        "semantic: related words cubed": np.log1p(4 * word_cubed_sums),
    }


def _compute_temporal_features(
    batch: SegmentBatch,
    candidates: Candidates,
    related_z_scores: np.ndarray,
    is_place: np.ndarray,
    prevalence: np.ndarray,
    mention_weights: np.ndarray,
) -> Features:
    timeline, counts, columns = batch.timeline, batch.mentions.counts, candidates.columns
    adjacency, membership = timeline.build_adjacency_matrix(), timeline.build_membership_matrix()
    segment_counts = gather_values(counts, columns)
    recording_counts = gather_product(membership, membership.T.tocsr() @ counts, columns)
    log_other_counts = np.log1p(np.maximum(recording_counts - segment_counts, 0))
    late_counts, early_counts = (
        replace_values(counts, batch.mentions.statistics[name]) for name in ("late", "early")
    )
    previous_counts = gather_product(timeline.build_shift_matrix(-1), late_counts, columns)
    next_counts = gather_product(timeline.build_shift_matrix(1), early_counts, columns)
    mention_features = {
        "temporal: adjacent mentions": np.log1p(gather_product(adjacency, counts, columns)),
        "temporal: late mentions in previous": np.log1p(previous_counts),
        "temporal: early mentions in next": np.log1p(next_counts),
        "temporal: mentions in others": log_other_counts,
        "temporal: mentions in segment and others": np.sqrt(np.log1p(segment_counts) * log_other_counts),
        "temporal: prevalence": np.sqrt(prevalence),
    }
    term_embeddings = batch.lexicon.term_embeddings
    related_scores = scatter_values(np.maximum(related_z_scores, 0), columns, len(term_embeddings))
    other_embeddings = batch.average_other_segments(batch.embeddings)
    residual_embeddings = normalize_l2(batch.embeddings - other_embeddings)
    return {name: values * mention_weights for name, values in mention_features.items()} | {
        "temporal: fraction of mentions": segment_counts / (recording_counts + 1),
        "temporal: place prevalence": np.sqrt(prevalence) * is_place[columns],
        "temporal: adjacent related words": gather_product(adjacency, related_scores, columns),
        "temporal: similarity of others": gather_dot_products(other_embeddings, term_embeddings, columns),
        "temporal: residual similarity": gather_dot_products(residual_embeddings, term_embeddings, columns),
    }
