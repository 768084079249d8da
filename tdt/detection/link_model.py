"""The fitted parameters of the `auto` detector."""

import json
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from scipy.special import expit

from tdt.detection.story_buffer import DENSITY_FEATURES, PAIR_FEATURES

FEATURE_NAMES = PAIR_FEATURES + DENSITY_FEATURES


@dataclass(frozen=True, slots=True)
class LinkModel:
    """A logistic model of whether two linked stories share a topic, with the clustering parameters."""

    weights: dict[str, float]
    threshold: float
    power: float

    @classmethod
    def load_default(cls) -> "LinkModel":
        return cls(**json.loads((files(__package__) / "default.json").read_bytes()))

    def get_weight_vector(self, names: tuple[str, ...] = FEATURE_NAMES) -> np.ndarray:
        return np.array([self.weights[name] for name in names], np.float32)

    def predict_strengths(
        self, links: np.ndarray, pair_features: np.ndarray, density_features: np.ndarray
    ) -> np.ndarray:
        """Return the probability of each link, with the shape of `links`. A link of -1 gets 0."""
        logits = pair_features @ self.get_weight_vector(
            PAIR_FEATURES
        ) + density_features @ self.get_weight_vector(DENSITY_FEATURES)
        return expit(logits) * (links >= 0)
