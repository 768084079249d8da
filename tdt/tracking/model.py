"""The fitted parameters of the `auto` tracker."""

import json
from dataclasses import dataclass
from importlib.resources import files

import numpy as np

from tdt.tracking.profiles import FeatureColumns
from tdt.tracking.training_topics import get_size_bucket

FeatureWeights = dict[str, list[float]]
"""Maps each feature name to one weight per entry of `EXAMPLE_COUNTS`."""


@dataclass(frozen=True, slots=True)
class TrackingModel:
    """Two logistic models, trained so that a logit of 0 is the minimum-cost threshold.

    `adaptation_weights` uses only the examples and selects the stories added to a topic, so one wrong
    addition cannot cause another. `decision_weights` also uses the added stories and makes the decision.
    """

    adaptation_weights: FeatureWeights
    decision_weights: FeatureWeights

    @classmethod
    def load_default(cls) -> "TrackingModel":
        return cls.from_state(json.loads((files(__package__) / "default.json").read_bytes()))

    @classmethod
    def from_state(cls, state: dict[str, FeatureWeights]) -> "TrackingModel":
        return cls(state["cautious"], state["final"])

    def to_state(self) -> dict[str, FeatureWeights]:
        return {"cautious": self.adaptation_weights, "final": self.decision_weights}


def compute_logits(
    weights: FeatureWeights, features: FeatureColumns, example_counts: np.ndarray
) -> np.ndarray:
    # Summed per feature, because a matrix product's rounding would depend on the other topics.
    """Return logits of shape (n_stories, n_topics). `example_counts` has shape (n_topics,)."""
    logits = np.zeros(features["best_example"].shape)
    topic_weights = np.array(list(weights.values()))[:, get_size_bucket(example_counts)]
    for name, weight in zip(weights, topic_weights, strict=True):
        logits += features[name] * weight
    return logits
