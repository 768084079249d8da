"""Training and prediction for the methods of Olsson and Oard (2007)."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array

from classify.datasets import assign_validation_folds, count_scorable_segments, encode_true_labels
from classify.paper.interpolation import (
    WEIGHT_GRID,
    ComponentScores,
    InterpolationWeights,
    evaluate_weight_grid,
    rank_top_k,
    select_best_weights,
)
from classify.paper.scorer import Scorer, ScorerTrainingSet, count_segment_stems
from classify.serialization import StoredStruct
from classify.text import Vocabulary
from classify.thesaurus import Thesaurus
from classify.timeline import SegmentTimeline
from classify.types import MAX_RANKED_TERMS, Options, ProgressCallback, Recording, get_display_limit

FOLD_COUNT = 10
TARGET_VALIDATION_SEGMENTS = 4000


class PaperClassifier(StoredStruct, frozen=True):
    """A trained classifier for one of the paper's methods.

    Attributes
    ----------
    segment_ids : list of str
        Segment ID of each training example.
    stems : list of str
        The vocabulary, in column order.
    facet_weights : dict of str to InterpolationWeights
        A facet without an entry uses the baseline scores alone.
    """

    segment_ids: list[str]
    stems: list[str]
    scorer: Scorer
    facet_weights: dict[str, InterpolationWeights]

    def score_terms(
        self, recordings: Sequence[Recording], thesaurus: Thesaurus
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return scores and term columns for `recordings`, both (n_segments, n_facets * MAX_RANKED_TERMS).

        Each score is divided by the segment's total over all terms.
        """
        counts = count_segment_stems(recordings, Vocabulary(self.stems))
        components = self.scorer.compute_scores(counts, SegmentTimeline.from_recordings(recordings))
        values, columns = [], []
        for facet, facet_slice in thesaurus.facet_slices.items():
            scores = components.apply_weights(self.facet_weights.get(facet, InterpolationWeights(1, 1)))
            top_scores, top_indices = rank_top_k(scores[:, facet_slice], MAX_RANKED_TERMS)
            values.append(top_scores / np.maximum(scores.sum(axis=1), 1e-12)[:, None])
            columns.append(top_indices + facet_slice.start)
        return np.hstack(values), np.hstack(columns)

    def compute_similarities(
        self, recording: Recording, thesaurus: Thesaurus, column: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of term `column`'s positive examples, and their similarity to a single segment.

        `recording` must have exactly one segment. Both arrays have shape (n_positive_examples,).
        """
        knn = self.scorer.knn
        rows = knn.labels[:, [column]].nonzero()[0]
        query = knn.build_queries(count_segment_stems([recording], Vocabulary(self.stems)))
        return rows, knn.vectors[rows] @ query.toarray()[0]

    def remap_terms(self, mapping: csr_array) -> "PaperClassifier":
        """Return a copy with terms reindexed by `mapping`, of shape (n_old_terms, n_new_terms)."""
        return replace(self, scorer=self.scorer.remap_terms(mapping))


def train_paper_classifier(
    thesaurus: Thesaurus,
    recordings: Sequence[Recording],
    method: str,
    options: Options,
    progress: ProgressCallback,
) -> PaperClassifier:
    """Fit `method` to all `recordings`, selecting each facet's interpolation weights by cross-validation.

    `options` and `progress` are as in `classify.train`.
    """
    training_set = ScorerTrainingSet(thesaurus, recordings, options)
    totals = {facet: np.zeros((len(WEIGHT_GRID), len(WEIGHT_GRID))) for facet in thesaurus.facet_slices}
    has_free_weights = method not in ("knn", "tlw")
    sizes = count_scorable_segments(recordings) * has_free_weights
    folds = assign_validation_folds(sizes, FOLD_COUNT, TARGET_VALIDATION_SEGMENTS)
    fold_count = folds.max(initial=-1) + 1
    for fold in range(fold_count):
        progress(fold, fold_count + 1)
        indices = np.flatnonzero(folds == fold)
        held_out = [recordings[index] for index in indices.tolist()]
        scorer = training_set.fit_scorer(method, indices)
        scores, labels = score_held_out(scorer, training_set.vocabulary, held_out, thesaurus)
        for facet, facet_slice in thesaurus.facet_slices.items():
            facet_scores = scores.select_submatrix(slice(None), facet_slice)
            totals[facet] += evaluate_weight_grid(
                facet_scores, labels[:, facet_slice], get_display_limit(facet)
            )
    scorer = training_set.fit_scorer(method)
    progress(fold_count + 1, fold_count + 1)
    return PaperClassifier(
        segment_ids=[segment.id for recording in recordings for segment in recording.segments],
        stems=list(training_set.vocabulary.columns),
        scorer=scorer,
        facet_weights={facet: select_best_weights(totals[facet], method) for facet in totals},
    )


def score_held_out(
    scorer: Scorer, vocabulary: Vocabulary, recordings: Sequence[Recording], thesaurus: Thesaurus
) -> tuple[ComponentScores, csr_array]:
    """Return the scores and true labels, of shape (n_segments, n_terms), of the held-out `recordings`.

    `vocabulary` is the one that `scorer` was fitted with. It is not modified.
    """
    counts = count_segment_stems(recordings, Vocabulary(vocabulary.columns))
    scores = scorer.compute_scores(counts, SegmentTimeline.from_recordings(recordings))
    return scores, encode_true_labels(recordings, thesaurus)
