"""The `auto` method: the shipped general model, blended with a model trained on the archive's boundaries."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Any

import numpy as np
from scipy.special import expit

from tdt.logistic import compute_log_loss, fit_logistic
from tdt.scoring.segmentation import count_window_errors
from tdt.segmentation.boosted import TRAINING_STEP_COUNT, BoostedModel
from tdt.segmentation.decoding import decode_min_cost_boundaries
from tdt.segmentation.features import UnitFeatures
from tdt.segmentation.prosody import match_words
from tdt.segmentation.training_data import (
    MIN_TRAINING_BOUNDARIES,
    LabeledSequence,
    TrainingLabels,
    count_minority_labels,
)
from tdt.segmentation.unit_sequence import UnitSequence
from tdt.stories import ProgressCallback

BLEND_WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
EQUAL_WEIGHT_BOUNDARY_COUNT = 500  # From this count, the custom model weighs at least 0.5.
STORY_MARK = re.compile("^>>>")  # Closed-caption marker for a new story.


@cache
def load_general_model() -> BoostedModel:
    with (files(__package__) / "general.npz").open("rb") as file:
        return BoostedModel.from_arrays(np.load(file))


@dataclass(frozen=True, slots=True)
class BlendedModel:
    """logit = custom_weight * custom + (1 - custom_weight) * (general + logit_offset)

    `logit_offset` calibrates the general model to the archive. `boundary_rate` is the fraction of training
    windows that contain a boundary.
    """

    general_model: BoostedModel = field(default_factory=load_general_model)
    custom_model: BoostedModel | None = None
    custom_weight: float = 0.0
    logit_offset: float = 0.0
    boundary_rate: float | None = None

    @classmethod
    def fit(
        cls, labeled_sequences: Sequence[LabeledSequence], window: int, progress: ProgressCallback
    ) -> "BlendedModel":
        boundary_count, general_model = count_minority_labels(labeled_sequences), load_general_model()
        if boundary_count < MIN_TRAINING_BOUNDARIES:
            return cls()
        step_counter = count(1)

        def report_step() -> None:
            progress(next(step_counter), len(labeled_sequences) + TRAINING_STEP_COUNT)

        features, general_logits = [], []
        for sequence, _, is_labeled in labeled_sequences:
            features.append(UnitFeatures.from_sequence(sequence))
            general_logits.append(general_model.predict_logits(sequence, features[-1])[is_labeled])
            report_step()
        custom_model, held_out_logits = BoostedModel.fit(labeled_sequences, features, report_step)
        labels, offsets = TrainingLabels.from_sequences(labeled_sequences), np.concatenate(general_logits)
        [logit_offset] = fit_logistic(
            np.empty((len(offsets), 0), np.float32),
            labels.is_boundary,
            0,
            offsets=offsets,
            initial_weights=np.zeros(1),
        )
        best_weight = min(
            BLEND_WEIGHTS,
            key=lambda weight: compute_log_loss(
                weight * held_out_logits + (1 - weight) * (offsets + logit_offset), labels.is_boundary
            ).sum(),
        )
        # Raised, because the trees improve on the linear stage and the general model may have seen this data.
        custom_weight = max(
            best_weight + 0.15, boundary_count / (boundary_count + EQUAL_WEIGHT_BOUNDARY_COUNT)
        )
        window_counts = count_window_errors(labels.reference, [], window)
        boundary_rate = (window_counts.targets + 1) / (window_counts.targets + window_counts.non_targets + 2)
        return cls(general_model, custom_model, custom_weight, float(logit_offset), boundary_rate)

    def predict_probabilities(self, sequence: UnitSequence) -> np.ndarray:
        features = UnitFeatures.from_sequence(sequence)
        logits = (1 - self.custom_weight) * (
            self.general_model.predict_logits(sequence, features) + self.logit_offset
        )
        if self.custom_model:
            logits += self.custom_weight * self.custom_model.predict_logits(sequence, features)
        return np.where(match_words(sequence, STORY_MARK)[sequence.first_words], 1, expit(logits))

    def select_boundaries(self, sequence: UnitSequence, window: int) -> np.ndarray:
        return decode_min_cost_boundaries(
            sequence, self.predict_probabilities(sequence), window, self.boundary_rate
        )

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {
            "trust": self.custom_weight,
            "shift": self.logit_offset,
            "share": self.boundary_rate,
        }, self.custom_model.to_arrays() if self.custom_model else {}

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "BlendedModel":
        custom_model = BoostedModel.from_arrays(arrays) if arrays else None
        return cls(
            load_general_model(), custom_model, metadata["trust"], metadata["shift"], metadata["share"]
        )
