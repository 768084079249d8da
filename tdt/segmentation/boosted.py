"""A stacked boundary model: cue scores, a linear model, then boosted trees over neighboring logits."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tdt.logistic import fit_logistic
from tdt.segmentation.cues import compute_cue_scores, fit_cue_weights
from tdt.segmentation.features import MISSING_VALUE, UnitFeatures, compute_context_features
from tdt.segmentation.training_data import FOLD_COUNT, LabeledSequence, TrainingLabels
from tdt.segmentation.trees import TreeEnsemble
from tdt.segmentation.unit_sequence import UnitSequence

NEGATIVES_PER_BOUNDARY = 12
TRAINING_STEP_COUNT = FOLD_COUNT + 2
TREE_COUNT = 300
FIRST_UNIT_LOGIT = -20.0  # There is never a boundary before the first unit.


class LinearModel(NamedTuple):
    """Logistic regression on arcsinh-transformed, standardized features. A missing value becomes the mean."""

    scale: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    weights: np.ndarray
    prior: np.ndarray

    @classmethod
    def fit(cls, feature_matrix: np.ndarray, labels: np.ndarray, negative_fraction: float) -> "LinearModel":
        """Fit on `feature_matrix`, of shape (n_units, n_features), and Boolean `labels`, of shape (n_units,).

        `negative_fraction` is the rate at which non-boundaries were sampled.
        """
        observed = np.ma.masked_equal(feature_matrix, MISSING_VALUE)
        scale = abs(observed).mean(axis=0).filled(1).astype(np.float32) / 2 + 1e-3
        transformed = np.ma.arcsinh(observed / scale)
        mean, standard_deviation = (
            statistic.filled(0).astype(np.float32)
            for statistic in (transformed.mean(axis=0), transformed.std(axis=0))
        )
        odds = negative_fraction * labels.sum() / max((~labels).sum(), 1)
        model = cls(scale, mean, standard_deviation + 0.05, np.empty(0), np.array(odds / (1 + odds)))
        weights = fit_logistic(model._standardize_features(feature_matrix), labels, l2_penalty=30)
        weights[-1] += np.log(negative_fraction)
        return model._replace(weights=weights.astype(np.float32))

    def _standardize_features(self, feature_matrix: np.ndarray) -> np.ndarray:
        return np.clip((np.arcsinh(feature_matrix / self.scale) - self.mean) / self.spread, -6, 6) * (
            feature_matrix != MISSING_VALUE
        )

    def predict_logits(self, feature_matrix: np.ndarray) -> np.ndarray:
        return (
            np.einsum("ij,j->i", self._standardize_features(feature_matrix), self.weights[:-1], dtype=float)
            + self.weights[-1]
        )


class BoostedModel(NamedTuple):
    cue_weights: np.ndarray
    linear: LinearModel
    trees: TreeEnsemble

    @classmethod
    def fit(
        cls,
        labeled_sequences: Sequence[LabeledSequence],
        features: Sequence[UnitFeatures],
        report_step: Callable[[], None],
    ) -> tuple["BoostedModel", np.ndarray]:
        """Return the model, and its linear stage's held-out logits for the labeled units.

        Each stage is trained on out-of-fold predictions of the previous stage.
        """
        labels, generator = TrainingLabels.from_sequences(labeled_sequences), np.random.default_rng(0)
        is_labeled = np.concatenate([labeled.is_labeled for labeled in labeled_sequences])
        is_boundary, folds = (
            np.concatenate([labeled.is_boundary for labeled in labeled_sequences]),
            np.zeros(len(is_labeled), int),
        )
        folds[is_labeled] = labels.folds
        negative_fraction = min(1.0, NEGATIVES_PER_BOUNDARY * labels.is_boundary.mean())
        is_sampled = is_labeled & (is_boundary | (generator.random(len(is_labeled)) < negative_fraction))
        splits = [(is_sampled & (folds != fold), folds == fold) for fold in range(FOLD_COUNT)]

        cue_hashes, fold_cue_weights = np.vstack([unit_features.cue_hashes for unit_features in features]), []
        cue_scores = np.zeros((len(is_labeled), 3), np.float32)
        for train_mask, test_mask in splits:
            fold_cue_weights.append(fit_cue_weights(cue_hashes[train_mask], is_boundary[train_mask]))
            cue_scores[test_mask] = compute_cue_scores(fold_cue_weights[-1], cue_hashes[test_mask])
            report_step()

        feature_matrix, linear_logits = (
            np.hstack([np.vstack([unit_features.dense for unit_features in features]), cue_scores]),
            np.zeros(len(is_labeled)),
        )
        for train_mask, test_mask in splits:
            linear_logits[test_mask] = LinearModel.fit(
                feature_matrix[train_mask], is_boundary[train_mask], negative_fraction
            ).predict_logits(feature_matrix[test_mask])
        linear = LinearModel.fit(feature_matrix[is_sampled], is_boundary[is_sampled], negative_fraction)
        report_step()

        sequences = [labeled.sequence for labeled in labeled_sequences]
        context_features = np.vstack(
            list(
                map(
                    compute_context_features,
                    sequences,
                    np.split(linear_logits, np.cumsum(list(map(len, sequences)))),
                )
            )
        )
        is_sampled = is_labeled & (
            is_boundary
            | (generator.random(len(is_labeled)) < _compute_sampling_rates(linear_logits, linear.prior))
        )
        trees = TreeEnsemble.fit(
            np.hstack([feature_matrix[is_sampled], context_features[is_sampled]]),
            is_boundary[is_sampled],
            TREE_COUNT,
        )
        report_step()
        return cls(
            np.mean(fold_cue_weights, axis=0).astype(np.float16).astype(np.float32), linear, trees
        ), linear_logits[is_labeled]

    def predict_logits(self, sequence: UnitSequence, features: UnitFeatures) -> np.ndarray:
        feature_matrix = np.hstack(
            [features.dense, compute_cue_scores(self.cue_weights, features.cue_hashes)]
        )
        linear_logits = self.linear.predict_logits(feature_matrix)
        tree_logits = self.trees.predict_logits(
            np.hstack([feature_matrix, compute_context_features(sequence, linear_logits)])
        )
        return np.append(
            FIRST_UNIT_LOGIT,
            tree_logits[1:] + np.log(_compute_sampling_rates(linear_logits[1:], self.linear.prior)),
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"cues": self.cue_weights.astype(np.float16), **self.linear._asdict(), **self.trees._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "BoostedModel":
        linear, trees = (
            [arrays[name] for name in model_class._fields] for model_class in (LinearModel, TreeEnsemble)
        )
        return cls(arrays["cues"].astype(np.float32), LinearModel(*linear), TreeEnsemble(*trees))


def _compute_sampling_rates(linear_logits: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Return each non-boundary's probability of being sampled for the trees, higher for hard negatives.

    Adding its logarithm to the trees' output corrects for the sampling (local case-control sampling).
    """
    return np.minimum(NEGATIVES_PER_BOUNDARY * prior * (expit(linear_logits) / prior) ** 0.7, 1)
