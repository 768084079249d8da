"""Three-stage stacked ranker that maps candidate features to logits.

1. The unsupervised stage is a calibrated linear model over features that need no training data.
2. The supervised stage adds a residual from the base models' features, scaled by `supervised_weight`.
3. The contextual stage replaces that residual, using the stage 2 predictions for all other candidates.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from classify.auto.candidates import Candidates
from classify.auto.features.matrix import FeatureMatrix
from classify.auto.mlp import Mlp, RankingDataset
from classify.serialization import StoredStruct, read_struct

RANKER_FORMAT_VERSION = 1
FULL_RESIDUAL_SEGMENTS = 200  # Number of validation segments at which the pretrained residual is unscaled.
MIN_UNPADDED_CANDIDATES = 16
PADDING_EXP_SCORE_SUM = 30  # Typical sum of exp(score) over a full list of place candidates.


@dataclass(frozen=True, slots=True)
class ValidationBatch:
    """Out-of-fold features and labels: the base models were fitted without these segments.

    Attributes
    ----------
    labels : ndarray of shape (n_segments, n_candidates)
        1 for a confirmed term, otherwise 0.
    sample_weights : ndarray of shape (n_segments,)
        0 for a segment that is not scorable.
    """

    features: FeatureMatrix
    labels: np.ndarray
    sample_weights: np.ndarray


class Ranker(StoredStruct, frozen=True):
    """The networks of the three stages. Logits have shape (n_segments, n_candidates)."""

    unsupervised_model: Mlp
    calibration_model: Mlp
    supervised_model: Mlp
    contextual_model: Mlp

    def predict_logits(self, features: FeatureMatrix) -> np.ndarray:
        """Return the final logits for `features`. Without training examples, only stage 1 runs."""
        logits = self.predict_unsupervised_logits(features)
        if features.supervised_weight:
            residuals = self.contextual_model.predict_logits(self.build_contextual_inputs(features, logits))
            logits += features.supervised_weight * residuals
        return logits

    def predict_unsupervised_logits(self, features: FeatureMatrix) -> np.ndarray:
        """Return the calibrated stage 1 logits for `features`."""
        scores = self.unsupervised_model.predict_logits(features.values[: features.unsupervised_count])
        return self.calibration_model.predict_logits(build_calibration_inputs(scores, features.candidates))

    def build_contextual_inputs(self, features: FeatureMatrix, unsupervised_logits: np.ndarray) -> np.ndarray:
        """Run stage 2 and return the stage 3 inputs, with shape (n_inputs, n_segments, n_candidates)."""
        inputs = build_supervised_inputs(features, unsupervised_logits)
        logits = unsupervised_logits + features.supervised_weight * self.supervised_model.predict_logits(
            inputs
        )
        contextual_features = features.context.compute_features(logits)
        return np.concatenate([inputs, features.candidates.stack_features(contextual_features)])

    def fine_tune(self, batches: Sequence[ValidationBatch]) -> "Ranker":
        """Return a copy with stage 3 fine-tuned on `batches`. More data gives more steps and a lower penalty.

        Residuals learned on other corpora transfer only partly, so the output weights are first scaled by a
        factor that rises from 0.5 with no validation segments to 1 at `FULL_RESIDUAL_SEGMENTS`.
        """
        segment_count = sum(np.count_nonzero(batch.sample_weights) for batch in batches)
        scale = np.float32(min(0.5 + 0.5 * segment_count / FULL_RESIDUAL_SEGMENTS, 1))
        network = replace(self.contextual_model, output_weights=self.contextual_model.output_weights * scale)
        if batches:
            base_logits = [self.predict_unsupervised_logits(batch.features) for batch in batches]
            inputs = map(self.build_contextual_inputs, (batch.features for batch in batches), base_logits)
            dataset = build_ranking_dataset(batches, inputs, base_logits)
            group_count = len(dataset.group_sizes)
            network = network.train_copy(
                dataset, min(100 + group_count // 4, 1200), l2_penalty=60 / group_count
            )
        return replace(self, contextual_model=network)

    def fit_term_biases(self, batches: Sequence[ValidationBatch], term_count: int) -> np.ndarray:
        """Return a logit offset for each term, with shape (term_count,).

        Each is one Newton step on the log loss of `batches`, under a zero-mean Gaussian prior of precision 8.
        """
        residual_sums, variance_sums = np.zeros((2, term_count))
        for batch in batches:
            probabilities, weights = expit(self.predict_logits(batch.features)), batch.sample_weights[:, None]
            columns = batch.features.candidates.columns.ravel()
            residuals, variances = batch.labels - probabilities, probabilities * (1 - probabilities)
            residual_sums += np.bincount(columns, (residuals * weights).ravel(), term_count)
            variance_sums += np.bincount(columns, (variances * weights).ravel(), term_count)
        return (residual_sums / (variance_sums + 8)).astype(np.float32)


@cache
def load_pretrained_ranker() -> Ranker:
    """Return the ranker in the package's `ranker.npz`."""
    with (files("classify.auto") / "ranker.npz").open("rb") as file:
        return read_struct(file, Ranker, RANKER_FORMAT_VERSION)


def build_calibration_inputs(scores: np.ndarray, candidates: Candidates) -> np.ndarray:
    """Stack `scores`, of shape (n_segments, n_candidates), with their log-sum-exp over each facet.

    A facet with fewer than `MIN_UNPADDED_CANDIDATES` terms is padded with virtual candidates. Otherwise the
    only term of a facet would have a high probability in every segment.
    """
    padding_ratios = np.maximum(
        1 - candidates.sum_by_facet(np.ones_like(scores)) / MIN_UNPADDED_CANDIDATES, 0
    )
    exp_sums = candidates.sum_by_facet(np.exp(scores.clip(-30, 30))) + padding_ratios * PADDING_EXP_SCORE_SUM
    return candidates.stack_features({"score": scores, "log-sum-exp": np.log(exp_sums)})


def build_supervised_inputs(features: FeatureMatrix, unsupervised_logits: np.ndarray) -> np.ndarray:
    """Return the stage 2 inputs, with shape (n_features + 1, n_segments, n_candidates)."""
    return np.concatenate([features.values, unsupervised_logits[None]])


def build_ranking_dataset(
    batches: Sequence[ValidationBatch],
    inputs: Iterable[np.ndarray],
    base_logits: Sequence[np.ndarray] | None = None,
) -> RankingDataset:
    """Build the training data for one network from the segments that have a positive sample weight.

    Parameters
    ----------
    batches : sequence of ValidationBatch
    inputs : iterable of ndarray of shape (n_inputs, n_segments, n_candidates)
        The network's inputs for each batch.
    base_logits : sequence of ndarray of shape (n_segments, n_candidates), optional
        Logits for each batch. If given, the network learns a residual to them, scaled by
        `supervised_weight`.
    """
    chunks = []
    for index, (batch, batch_inputs) in enumerate(zip(batches, inputs, strict=True)):
        is_scorable = batch.sample_weights > 0
        group_sizes = np.tile(batch.features.candidates.facet_sizes, (is_scorable.sum(), 1))
        labels = batch.labels[is_scorable].ravel()
        chunks.append(
            (
                batch_inputs.transpose(1, 2, 0)[is_scorable].reshape(-1, len(batch_inputs)),
                labels,
                base_logits[index][is_scorable].ravel() if base_logits else np.zeros_like(labels),
                np.full_like(labels, batch.features.supervised_weight if base_logits else 1),
                group_sizes.ravel(),
                np.repeat(batch.sample_weights[is_scorable], group_sizes.shape[1]).astype(float),
            )
        )
    return RankingDataset(*map(np.concatenate, zip(*chunks, strict=True)))
