"""The cross-validation experiment of Olsson and Oard (2007, section 8), for any labelled corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.special import stdtr

from classify.datasets import assign_folds, count_scorable_segments
from classify.paper.classifier import FOLD_COUNT, score_held_out
from classify.paper.interpolation import (
    ComponentScores,
    InterpolationWeights,
    compute_row_precisions,
    evaluate_weight_grid,
    select_best_weights,
)
from classify.paper.scorer import ScorerTrainingSet
from classify.sparse import scale_rows, stack_rows
from classify.thesaurus import Thesaurus
from classify.types import Options, ProgressCallback, Recording, get_display_limit

COMPARED_METHODS = ("knn", "tsc", "tlw", "tsc+tlw")
LEAF_LEVEL = "leaf"
SIGNIFICANCE_LEVEL = 0.01


@dataclass(frozen=True, slots=True)
class LevelResults:
    """Results for one facet at one level of the hierarchy.

    Attributes
    ----------
    folds : ndarray of shape (n_segments,)
        Fold index of each segment.
    precisions : dict of str to ndarray of shape (n_segments,)
        Clipped R-precision by method.
    """

    facet: str
    level: str
    folds: np.ndarray
    precisions: dict[str, np.ndarray]

    def compute_fold_means(self, method: str) -> np.ndarray:
        """Return the mean precision of `method` in each fold, with shape (n_folds,)."""
        return np.array(
            [self.precisions[method][self.folds == fold].mean() for fold in np.unique(self.folds)]
        )

    def compute_p_value(self, method: str, baseline: str) -> float:
        """Return the p-value of a paired, two-sided t-test on the fold means of `method` and `baseline`."""
        differences = self.compute_fold_means(method) - self.compute_fold_means(baseline)
        if len(differences) < 2 or not differences.any():
            return 1.0
        standard_error = max(differences.std(ddof=1), 1e-12) / np.sqrt(len(differences))
        return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / standard_error))

    def is_significantly_better(self, method: str, baseline: str) -> bool:
        """Return whether `method` has a higher mean than `baseline`, with p < `SIGNIFICANCE_LEVEL`."""
        return (
            self.compute_fold_means(method).mean() > self.compute_fold_means(baseline).mean()
            and self.compute_p_value(method, baseline) < SIGNIFICANCE_LEVEL
        )


class FacetResults:
    """Out-of-fold scores of the segments that have a true term of one facet.

    Attributes
    ----------
    fold_weights : dict of str to list of InterpolationWeights
        By method, the weights for each fold, selected on the other folds.
    best_alpha : float
        The α of `tsc` selected on all folds.
    """

    def __init__(
        self, facet: str, scores: ComponentScores, labels: csr_array, folds: np.ndarray, thesaurus: Thesaurus
    ) -> None:
        self.facet, self.thesaurus, self.clip = facet, thesaurus, get_display_limit(facet)
        self.facet_slice = facet_slice = thesaurus.facet_slices[facet]
        labelled_rows = np.flatnonzero(np.diff(labels[:, facet_slice].indptr))
        self.scores = scores.select_submatrix(labelled_rows, facet_slice)
        self.labels, self.folds = labels[labelled_rows][:, facet_slice], folds[labelled_rows]
        self.fold_rows = [np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds)]
        fold_grids = [
            evaluate_weight_grid(self.scores.select_submatrix(rows), self.labels[rows], self.clip)
            for rows in self.fold_rows
        ]
        total_grid = np.sum(fold_grids, axis=0)
        self.fold_weights = {
            method: [select_best_weights(total_grid - grid, method) for grid in fold_grids]
            for method in COMPARED_METHODS
        }
        self.best_alpha = select_best_weights(total_grid, "tsc").alpha

    def evaluate_weights(self, weights: InterpolationWeights) -> np.ndarray:
        """Return the clipped R-precision of each segment with `weights`, with shape (n_segments,)."""
        return compute_row_precisions(self.scores.apply_weights(weights), self.labels, self.clip)

    def evaluate_levels(self) -> Iterator[LevelResults]:
        """Yield results at the leaf level, and one level up each hierarchy that applies to the facet."""
        identity = eye_array(len(self.thesaurus), format="csr")[self.facet_slice]
        for level, full_mapping in _build_level_mappings(self.thesaurus).items():
            mapping = full_mapping[self.facet_slice]
            if level != LEAF_LEVEL and not (mapping != identity).nnz:
                continue
            precisions = {method: np.zeros(len(self.folds)) for method in COMPARED_METHODS}
            for method in COMPARED_METHODS:
                for rows, weights in zip(self.fold_rows, self.fold_weights[method], strict=True):
                    scores = self.scores.select_submatrix(rows).apply_weights(weights) @ mapping
                    labels = (self.labels[rows] @ mapping).sign()
                    precisions[method][rows] = compute_row_precisions(scores, labels, self.clip)
            yield LevelResults(self.facet, level, self.folds, precisions)


def run_experiment(
    thesaurus: Thesaurus,
    recordings: Sequence[Recording],
    training_recordings: Sequence[Recording] | None,
    options: Options,
    progress: ProgressCallback,
) -> list[FacetResults]:
    """Score up to `FOLD_COUNT` folds of whole recordings, and return results for each facet with labels.

    Parameters
    ----------
    thesaurus : Thesaurus
    recordings : sequence of Recording
        The labelled recordings to evaluate on.
    training_recordings : sequence of Recording or None
        Separate training data, as in the paper. If None, each fold's scorer is fitted to the other folds.
    options : Options
    progress : callable
        Called with (completed folds, total folds).
    """
    sizes = count_scorable_segments(recordings)
    fold_count = min(FOLD_COUNT, int(np.count_nonzero(sizes)))
    folds = assign_folds(sizes, fold_count)
    training_set = ScorerTrainingSet(
        thesaurus, recordings if training_recordings is None else training_recordings, options
    )
    shared_scorer = None if training_recordings is None else training_set.fit_scorer("tsc+tlw")
    fold_scores, fold_labels = [], []
    for fold in range(fold_count):
        progress(fold, fold_count)
        indices = np.flatnonzero(folds == fold)
        held_out = [recordings[index] for index in indices.tolist()]
        scorer = shared_scorer or training_set.fit_scorer("tsc+tlw", indices)
        scores, labels = score_held_out(scorer, training_set.vocabulary, held_out, thesaurus)
        fold_scores.append(scores)
        fold_labels.append(labels)
    scores = ComponentScores(
        *(stack_rows([s[index] for s in fold_scores], len(thesaurus)) for index in range(3))
    )
    labels = stack_rows(fold_labels, len(thesaurus))
    segment_folds = np.repeat(np.arange(fold_count), [matrix.shape[0] for matrix in fold_labels])
    results = [
        FacetResults(facet, scores, labels, segment_folds, thesaurus)
        for facet, facet_slice in thesaurus.facet_slices.items()
        if labels[:, facet_slice].nnz
    ]
    progress(fold_count, fold_count)
    return results


def _build_level_mappings(thesaurus: Thesaurus) -> dict[str, csr_array]:
    """Return, by level name, a (n_terms, n_terms) matrix that maps terms to themselves or to their parents.

    A term with no parent in a hierarchy maps to itself.
    """
    terms, identity = thesaurus.terms.values(), eye_array(len(thesaurus), dtype=np.float32, format="csr")
    mappings = {LEAF_LEVEL: identity}
    for hierarchy in sorted({parent.hierarchy for term in terms for parent in term.parents}):
        parents = thesaurus.encode_uris(
            [p.uri for p in term.parents if p.hierarchy == hierarchy] for term in terms
        )
        mappings[f"one up, {hierarchy}"] = parents + scale_rows(identity, np.diff(parents.indptr) == 0)
    return mappings
