"""A multilayer perceptron with a linear skip connection, trained on a listwise ranking loss and log loss."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from classify.serialization import StoredStruct

GROUPS_PER_STEP = 24
LEARNING_RATE = 0.01
WARMUP_STEPS = 20
PREDICTION_BLOCK_SIZE = 4096  # Rows. A block fits in the CPU cache.


@dataclass(frozen=True, slots=True)
class RankingDataset:
    """Labelled candidates in consecutive query groups, one group for each segment and facet.

    A candidate's logit is `base_logits + output_scales * network output`.

    Attributes
    ----------
    features : ndarray of shape (n_rows, n_features)
    labels, base_logits, output_scales : ndarray of shape (n_rows,)
    group_sizes, group_weights : ndarray of shape (n_groups,)
        Number of rows and sampling weight of each group.
    """

    features: np.ndarray
    labels: np.ndarray
    base_logits: np.ndarray
    output_scales: np.ndarray
    group_sizes: np.ndarray
    group_weights: np.ndarray


class Mlp(StoredStruct, frozen=True):
    """A network with one hidden layer, in which unit 0 is linear and the other units are ReLUs.

    Attributes
    ----------
    feature_means, feature_scales : ndarray of shape (n_features,)
        Inputs are standardized as `(x - feature_means) * feature_scales`.
    hidden_weights : ndarray of shape (n_features, n_units)
    hidden_biases, output_weights : ndarray of shape (n_units,)
    """

    feature_means: np.ndarray
    feature_scales: np.ndarray
    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray

    @classmethod
    def from_features(cls, features: np.ndarray, unit_count: int) -> "Mlp":
        """Return an untrained network of `unit_count` hidden units, whose output is always 0.

        Input standardization is fitted to `features`, of shape (n_rows, n_features).
        """
        feature_count, deviations = features.shape[1], features.std(axis=0)
        hidden_weights = np.random.default_rng(0).normal(0, feature_count**-0.5, (feature_count, unit_count))
        hidden_weights[:, 0] = 0
        hidden_biases, output_weights = np.zeros((2, unit_count), np.float32)
        output_weights[0] = 1
        return cls(
            feature_means=features.mean(axis=0),
            feature_scales=(deviations > 0) / (deviations + 0.05),
            hidden_weights=hidden_weights.astype(np.float32),
            hidden_biases=hidden_biases,
            output_weights=output_weights,
        )

    def predict_logits(self, features: np.ndarray) -> np.ndarray:
        """Return the output for `features` of shape (n_features, ...), with shape `features.shape[1:]`."""
        rows = features.reshape(len(features), -1).T
        blocks = np.array_split(rows, len(rows) // PREDICTION_BLOCK_SIZE + 1)
        logits = [self._compute_activations(block) @ self.output_weights for block in blocks]
        return np.concatenate(logits).reshape(features.shape[1:])

    def train_copy(
        self,
        dataset: RankingDataset,
        step_count: int,
        l2_penalty: float,
        loss_weights: tuple[float, float] = (1, 0.25),
        min_weight: float = -np.inf,
    ) -> "Mlp":
        """Return a copy of the network trained with Adam. Mini-batches are sampled with a fixed seed.

        Parameters
        ----------
        dataset : RankingDataset
        step_count : int
            Number of mini-batches. The learning rate warms up, then decays linearly to 0.
        l2_penalty : float
            Penalty on the squared distance of the weights, excluding biases, from their initial values.
        loss_weights : (float, float)
            Weights of the ranking loss and the log loss.
        min_weight : float
            Lower bound on `hidden_weights`.
        """
        initial_parameters = (self.hidden_weights, self.hidden_biases, self.output_weights)
        parameters = [array.copy() for array in initial_parameters]
        network = replace(
            self, hidden_weights=parameters[0], hidden_biases=parameters[1], output_weights=parameters[2]
        )
        first_moments, second_moments = ([np.zeros_like(array) for array in parameters] for _ in range(2))
        group_starts = np.cumsum(dataset.group_sizes) - dataset.group_sizes
        mini_batches = np.random.default_rng(0).choice(
            len(group_starts),
            (step_count, GROUPS_PER_STEP),
            p=dataset.group_weights / dataset.group_weights.sum(),
        )
        for step, groups in enumerate(mini_batches):
            sizes = dataset.group_sizes[groups]
            rows = np.arange(sizes.sum()) + np.repeat(group_starts[groups] - np.cumsum(sizes) + sizes, sizes)
            gradients = network._compute_gradients(dataset, rows, sizes, loss_weights)
            learning_rate = LEARNING_RATE * min((step + 1) / WARMUP_STEPS, 1 - step / step_count)
            for parameter, initial_value, gradient, first_moment, second_moment in zip(
                parameters, initial_parameters, gradients, first_moments, second_moments, strict=True
            ):
                if parameter is not network.hidden_biases:
                    gradient += l2_penalty * (parameter - initial_value)
                first_moment += 0.1 * (gradient - first_moment)
                second_moment += max(0.01, 1 / (step + 1)) * (gradient**2 - second_moment)
                parameter -= learning_rate * first_moment / (np.sqrt(second_moment) + 1e-6)
            np.maximum(network.hidden_weights, min_weight, out=network.hidden_weights)
        return network

    @property
    def _min_activations(self) -> np.ndarray:
        return np.where(np.arange(len(self.hidden_biases)), 0, -np.inf).astype(np.float32)

    def _compute_activations(self, features: np.ndarray) -> np.ndarray:
        scaled_weights = self.hidden_weights * self.feature_scales[:, None]
        activations = features @ scaled_weights
        activations += self.hidden_biases - self.feature_means @ scaled_weights
        return np.maximum(activations, self._min_activations, out=activations)

    def _compute_gradients(
        self,
        dataset: RankingDataset,
        rows: np.ndarray,
        group_sizes: np.ndarray,
        loss_weights: tuple[float, float],
    ) -> list[np.ndarray]:
        features, labels, scales = dataset.features[rows], dataset.labels[rows], dataset.output_scales[rows]
        activations = self._compute_activations(features)
        logits = dataset.base_logits[rows] + scales * (activations @ self.output_weights)
        ranking_weight, log_loss_weight = loss_weights
        logit_gradient = ranking_weight * _compute_ranking_gradient(logits, labels, group_sizes)
        logit_gradient = logit_gradient + log_loss_weight * (expit(logits) - labels)
        output_errors = logit_gradient * scales / len(group_sizes)
        hidden_errors = output_errors[:, None] * self.output_weights * (activations > self._min_activations)
        bias_gradient = hidden_errors.sum(axis=0)
        centred_gradient = features.T @ hidden_errors - np.outer(self.feature_means, bias_gradient)
        output_gradient = output_errors @ activations
        output_gradient[0] = 0  # The linear unit's output weight is redundant with its hidden weights.
        return [centred_gradient * self.feature_scales[:, None], bias_gradient, output_gradient]


def _compute_ranking_gradient(logits: np.ndarray, labels: np.ndarray, group_sizes: np.ndarray) -> np.ndarray:
    """Return the gradient of the ranking loss with respect to `logits`.

    A group's loss is the mean, over its positives p, of -log(exp(p) / (exp(p) + Σ exp(negatives))).
    """

    def sum_by_group(values: np.ndarray) -> np.ndarray:
        return np.repeat(np.add.reduceat(values, np.cumsum(group_sizes) - group_sizes), group_sizes)

    odds = np.exp(np.clip(logits, -30, 30))
    negative_odds = odds * (1 - labels)
    negative_sums = sum_by_group(negative_odds) + 1e-20
    positive_errors = labels * negative_sums / (odds + negative_sums) / np.maximum(sum_by_group(labels), 1)
    return negative_odds / negative_sums * sum_by_group(positive_errors) - positive_errors
