"""The component scores of Olsson and Oard (2007).

These are the baseline (section 4), time-shifted classification (section 5), temporal label weighting
(section 6), and the sequence model and word decay that section 9 proposes.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from classify.datasets import LabelMatrix, iter_batches
from classify.paper.interpolation import ComponentScores
from classify.paper.okapi import OkapiKnn
from classify.serialization import StoredStruct
from classify.sparse import (
    get_row_indices,
    keep_top_k,
    normalize_rows_l1,
    replace_values,
    scale_rows,
    stack_rows,
)
from classify.summaries import get_training_text, sample_speech
from classify.text import Vocabulary
from classify.thesaurus import Thesaurus
from classify.timeline import DENSITY_GRID, SegmentTimeline, estimate_time_density
from classify.types import DEFAULT_OPTIONS, Options, Recording

LOOKBACK_SEGMENTS = 4  # For the `sequence` and `decay` methods.
BEAM_WIDTH = 50  # States and transitions per state in the sequence model.
HALF_LIFE_WORDS = 250


class Scorer(StoredStruct, frozen=True):
    """The fitted models of one method. Those that the method does not use are None.

    Attributes
    ----------
    shifted_knn : OkapiKnn or None
        Predicts the labels of the segment `shift` positions later.
    time_densities : ndarray of shape (n_terms, len(DENSITY_GRID)) or None
    transitions : csr_array of shape (n_terms, n_terms) or None
        Probability that the column's term follows the row's term.
    """

    method: str
    shift: int
    knn: OkapiKnn
    shifted_knn: OkapiKnn | None
    time_densities: np.ndarray | None
    transitions: csr_array | None

    def compute_scores(self, counts: csr_array, timeline: SegmentTimeline) -> ComponentScores:
        """Score the segments of `timeline` from their stem `counts`. Unused components equal the baseline."""
        original, shift_matrix = self.knn.compute_scores(counts), timeline.build_shift_matrix(-self.shift)
        shifted = weighted = original
        if self.shifted_knn is not None:
            predictions = shift_matrix @ self.shifted_knn.compute_scores(counts)
            shifted = _fill_initial_segments(predictions, original, shift_matrix)
        elif self.transitions is not None:
            predictions = _predict_from_transitions(original, self.transitions, shift_matrix)
            shifted = _fill_initial_segments(predictions, original, shift_matrix)
        elif self.method == "decay":
            shifted = self.knn.compute_scores(add_decayed_counts(counts, timeline))
        if self.time_densities is not None:
            weighted = _weight_by_time_density(original, self.time_densities, timeline)
        return ComponentScores(original, shifted, weighted)

    def remap_terms(self, mapping: csr_array) -> "Scorer":
        """Return a copy with terms reindexed by `mapping`, of shape (n_old_terms, n_new_terms)."""

        def remap_knn(knn: OkapiKnn) -> OkapiKnn:
            return replace(knn, labels=knn.labels @ mapping)

        return replace(
            self,
            knn=remap_knn(self.knn),
            shifted_knn=None if self.shifted_knn is None else remap_knn(self.shifted_knn),
            time_densities=None if self.time_densities is None else mapping.T @ self.time_densities,
            transitions=None if self.transitions is None else mapping.T.tocsr() @ self.transitions @ mapping,
        )


class ScorerTrainingSet:
    """Stem counts and labels, computed once so that scorers can be fitted with any recordings excluded."""

    def __init__(self, thesaurus: Thesaurus, recordings: Sequence[Recording], options: Options) -> None:
        self.options, self.vocabulary = options, Vocabulary()
        self.speech_counts = count_segment_stems(sample_speech(recordings, options), self.vocabulary)
        self.counts = count_segment_stems(recordings, self.vocabulary, options)
        self.speech_counts.resize((self.speech_counts.shape[0], len(self.vocabulary)))
        self.label_matrix = LabelMatrix.from_recordings(recordings, thesaurus, options.shift)
        self.timeline = SegmentTimeline.from_recordings(recordings)

    def fit_scorer(self, method: str, excluded_indices: Sequence[int] | np.ndarray = ()) -> Scorer:
        """Return a scorer for `method`, fitted to all recordings except those at `excluded_indices`."""
        rows = np.flatnonzero(~np.isin(self.timeline.recording_indices, excluded_indices))
        counts, label_matrix = self.counts[rows], self.label_matrix[rows]

        def fit_knn(labels: csr_array) -> OkapiKnn:
            return OkapiKnn.from_counts(counts, labels, self.speech_counts, self.options.features)

        return Scorer(
            method=method,
            shift=self.options.shift,
            knn=fit_knn(label_matrix.confirmed),
            shifted_knn=fit_knn(label_matrix.shifted_confirmed) if "tsc" in method else None,
            time_densities=_fit_time_densities(label_matrix) if "tlw" in method else None,
            transitions=_fit_transitions(label_matrix) if method == "sequence" else None,
        )


def count_segment_stems(
    recordings: Sequence[Recording], vocabulary: Vocabulary, options: Options = DEFAULT_OPTIONS
) -> csr_array:
    """Return the stem counts of `recordings`, with shape (n_segments, len(vocabulary)).

    New stems are added to `vocabulary`. `options` selects each segment's text or summary.
    """
    chunks = []
    for batch in iter_batches(recordings):
        texts = (get_training_text(segment, options) for recording in batch for segment in recording.segments)
        chunks.append(vocabulary.count_stems(texts, batch[0].language, add_unknown=True))
    for chunk in chunks:
        chunk.resize((chunk.shape[0], len(vocabulary)))
    return stack_rows(chunks, len(vocabulary))


def add_decayed_counts(counts: csr_array, timeline: SegmentTimeline) -> csr_array:
    """Add to `counts`, of shape (n_segments, n_stems), the counts of the preceding segments in `timeline`.

    A word's weight is 0.5^(distance / HALF_LIFE_WORDS), averaged over the words of its segment.
    """
    lengths, total_counts = counts.sum(axis=1), counts
    distances = np.zeros(len(timeline))  # In half-lives.
    for step in range(1, LOOKBACK_SEGMENTS + 1):
        shift_matrix = timeline.build_shift_matrix(-step)
        half_lives = np.maximum(shift_matrix @ lengths, 1) / HALF_LIFE_WORDS
        mean_weights = (1 - 0.5**half_lives) / (half_lives * np.log(2))
        total_counts = total_counts + scale_rows(shift_matrix @ counts, mean_weights * 0.5**distances)
        distances += half_lives
    return total_counts


def _fill_initial_segments(scores: csr_array, original: csr_array, shift_matrix: csr_array) -> csr_array:
    """Return `scores`, with the `original` scores for segments that have no predecessor in `shift_matrix`."""
    return scores + scale_rows(original, np.diff(shift_matrix.indptr) == 0)


def _fit_time_densities(label_matrix: LabelMatrix) -> np.ndarray:
    term_examples = label_matrix.confirmed.T.tocsr()
    densities = np.zeros((term_examples.shape[0], len(DENSITY_GRID)), np.float32)
    for term in np.flatnonzero(np.diff(term_examples.indptr)):
        rows = term_examples.indices[term_examples.indptr[term] : term_examples.indptr[term + 1]]
        densities[term] = estimate_time_density(label_matrix.positions[rows])
    return densities


def _weight_by_time_density(scores: csr_array, densities: np.ndarray, timeline: SegmentTimeline) -> csr_array:
    """Return S(c, d) log(1 + p(c, t)), where p is the density of term c and segment d starts at t."""
    grid_indices = np.rint(timeline.positions * (len(DENSITY_GRID) - 1)).astype(int)
    entry_densities = densities[scores.indices, grid_indices[get_row_indices(scores)]]
    return replace_values(scores, scores.data * np.log1p(entry_densities))


def _fit_transitions(label_matrix: LabelMatrix) -> csr_array:
    transition_counts = label_matrix.confirmed.T.tocsr() @ label_matrix.shifted_confirmed
    return keep_top_k(normalize_rows_l1(transition_counts), BEAM_WIDTH)


def _predict_from_transitions(
    scores: csr_array, transitions: csr_array, shift_matrix: csr_array
) -> csr_array:
    """Return each segment's label distribution under a Markov chain, scaled to its row sum in `scores`.

    Forward filtering uses a belief state that gives equal weight to a segment's normalized `scores` and to
    the prediction from the preceding belief state.
    """
    observations = beliefs = normalize_rows_l1(scores)
    for _ in range(LOOKBACK_SEGMENTS):
        predictions = normalize_rows_l1(shift_matrix @ keep_top_k(beliefs, BEAM_WIDTH) @ transitions)
        beliefs = observations + predictions
    return scale_rows(predictions, scores.sum(axis=1))
