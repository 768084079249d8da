"""Feature induction for an exponential model (Della Pietra, Della Pietra and Lafferty).

    p(boundary | x) = 1 / (1 + exp(-base(x) - sum_f weight_f * f(x)))

Each step adds the candidate g of greatest gain in log-likelihood with the other weights fixed:

    gain(g) = max_a  sum_{x: g(x) = 1}  a * y(x) - log(1 - p(x) + p(x) * exp(a))
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from tdt.logistic import compute_log_loss, fit_logistic
from tdt.segmentation.training_data import FOLD_COUNT

FEATURES_PER_ROUND = 10  # All weights are refitted after each round.
MAX_ROUNDS = 25
EARLY_STOPPING_ROUNDS = 4
EXACT_GAIN_CANDIDATES = 5
L2_PENALTY = 1.0


class InducedModel(NamedTuple):
    columns: list[int]
    weights: np.ndarray  # One per column, then the intercept.

    def predict_logits(self, feature_matrix: csr_array) -> np.ndarray:
        weights = np.zeros(feature_matrix.shape[1], np.float32)
        weights[self.columns] = self.weights[:-1]
        return feature_matrix @ weights + self.weights[-1]


def induce_features(
    feature_matrix: csr_array, labels: np.ndarray, offsets: np.ndarray, folds: np.ndarray
) -> tuple[InducedModel, np.ndarray]:
    """Return a model with a cross-validated number of rounds, and the out-of-fold logit of each row.

    `feature_matrix` has shape (n_units, n_candidates); `labels`, `offsets` and `folds` have shape (n_units,).
    """
    fold_masks = [folds == fold for fold in range(FOLD_COUNT)]
    test_matrices = [feature_matrix[mask] for mask in fold_masks]
    fold_iterators = [
        _iter_induction_rounds(feature_matrix[~mask], labels[~mask], offsets[~mask]) for mask in fold_masks
    ]
    best_loss, best_round, best_logits = np.inf, 0, offsets
    for round_index, models in enumerate(zip(*fold_iterators, strict=True)):
        logits = offsets.copy()
        for model, mask, test_matrix in zip(models, fold_masks, test_matrices, strict=True):
            logits[mask] += model.predict_logits(test_matrix)
        if (loss := compute_log_loss(logits, labels).sum()) < best_loss:
            best_loss, best_round, best_logits = loss, round_index, logits
        if round_index == min(best_round + EARLY_STOPPING_ROUNDS, MAX_ROUNDS):
            break
    return next(
        islice(_iter_induction_rounds(feature_matrix, labels, offsets), best_round, None)
    ), best_logits


def _iter_induction_rounds(
    feature_matrix: csr_array, labels: np.ndarray, offsets: np.ndarray
) -> Iterator[InducedModel]:
    """Yield the intercept-only model, then the model after each round."""
    csc_matrix, observed = feature_matrix.tocsc(), feature_matrix.T @ labels.astype(np.float32)
    columns: list[int] = []
    weights = np.array([_compute_gain(offsets, labels)[1]])
    while True:
        selected_matrix = csc_matrix[:, columns]
        weights = fit_logistic(selected_matrix, labels, L2_PENALTY, initial_weights=weights, offsets=offsets)
        yield InducedModel(columns.copy(), weights)
        logits = offsets + selected_matrix @ weights[:-1] + weights[-1]
        probabilities = expit(logits)
        expected = feature_matrix.T @ probabilities.astype(np.float32)
        for _ in range(FEATURES_PER_ROUND):
            # A Poisson approximation selects the candidates whose gain is computed exactly.
            smoothed_observed, smoothed_expected = observed + 0.5, np.maximum(expected, 0) + 0.5
            approximate_gains = (
                smoothed_observed * np.log(smoothed_observed / smoothed_expected)
                - smoothed_observed
                + smoothed_expected
            )
            approximate_gains[columns] = -1
            candidates = []
            for column in np.argpartition(-approximate_gains, EXACT_GAIN_CANDIDATES)[
                :EXACT_GAIN_CANDIDATES
            ].tolist():
                if column not in columns:
                    row_indexes = csc_matrix.indices[
                        csc_matrix.indptr[column] : csc_matrix.indptr[column + 1]
                    ]
                    candidates.append(
                        (*_compute_gain(logits[row_indexes], labels[row_indexes]), column, row_indexes)
                    )
            if not candidates:
                break
            _, weight, column, row_indexes = max(candidates, key=lambda candidate: candidate[0])
            columns.append(column)
            weights = np.insert(weights, -1, weight)
            logits[row_indexes] += weight
            probability_changes = expit(logits[row_indexes]) - probabilities[row_indexes]
            probabilities[row_indexes] += probability_changes
            expected += feature_matrix[row_indexes].T @ probability_changes.astype(np.float32)


def _compute_gain(logits: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Return the gain and weight of a feature that is 1 on the given rows, by Newton's method."""
    weight = 0.0
    for _ in range(6):
        probabilities = expit(logits + weight)
        gradient, curvature = (
            (labels - probabilities).sum() - L2_PENALTY * weight,
            (probabilities * (1 - probabilities)).sum() + L2_PENALTY,
        )
        weight += np.clip(gradient / curvature, -1.5, 1.5)
    gain = (
        compute_log_loss(logits, labels) - compute_log_loss(logits + weight, labels)
    ).sum() - L2_PENALTY * weight**2 / 2
    return gain, weight
