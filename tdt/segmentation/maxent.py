"""The maximum-entropy segmenter, from the CMU report on TDT-2."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any

import numpy as np
from scipy.sparse import vstack
from scipy.special import expit

from tdt.scoring.segmentation import count_window_errors
from tdt.segmentation.decoding import COSTS, DECODING_DEFERRAL_FRACTION
from tdt.segmentation.induction import InducedModel, induce_features
from tdt.segmentation.maxent_features import (
    build_feature_matrix,
    compute_word_frequencies,
    iter_structural_features,
    list_cue_word_features,
)
from tdt.segmentation.training_data import (
    MIN_TRAINING_BOUNDARIES,
    LabeledSequence,
    TrainingLabels,
    count_minority_labels,
)
from tdt.segmentation.unit_sequence import UnitSequence, compute_range_maxima
from tdt.stories import ProgressCallback

MIN_SOURCE_BOUNDARIES = 100


@dataclass(frozen=True, slots=True)
class ExponentialModel:
    """The weights of the induced features, by name."""

    features: dict[str, float]
    bias: float

    @classmethod
    def from_induced(cls, induced: InducedModel, names: Sequence[str]) -> "ExponentialModel":
        *weights, bias = induced.weights.round(4).tolist()
        return cls(dict(zip([names[column] for column in induced.columns], weights, strict=True)), bias)


@dataclass(frozen=True, slots=True)
class MaxEntModel:
    """A general model, plus a residual model for each source with enough training boundaries.

    The cost is pooled over sources, so they share one probability `threshold`.
    """

    vocabulary: dict[str, float]
    general: ExponentialModel
    sources: dict[str, ExponentialModel]
    threshold: float

    @classmethod
    def fit(
        cls, labeled_sequences: Sequence[LabeledSequence], window: int, progress: ProgressCallback
    ) -> "MaxEntModel":
        if count_minority_labels(labeled_sequences) < MIN_TRAINING_BOUNDARIES:
            return cls.from_state(json.loads((files(__package__) / "maxent.json").read_bytes()), {})
        vocabulary, sequences_by_source = (
            compute_word_frequencies([labeled.sequence for labeled in labeled_sequences]),
            defaultdict(list),
        )
        for labeled in labeled_sequences:
            sequences_by_source[labeled.sequence.source].append(labeled)
        structural_names = (
            name
            for sequence, _, _ in (source_sequences[0] for source_sequences in sequences_by_source.values())
            for name, _ in iter_structural_features(sequence, vocabulary)
        )
        names = list(dict.fromkeys([*structural_names, *list_cue_word_features(vocabulary)]))
        columns = {name: column for column, name in enumerate(names)}
        feature_matrix = vstack(
            [
                build_feature_matrix(sequence, vocabulary, columns)[is_labeled]
                for sequence, _, is_labeled in labeled_sequences
            ],
            "csr",
        )
        frequent_sources = [
            source_name
            for source_name, source_sequences in sequences_by_source.items()
            if count_minority_labels(source_sequences) >= MIN_SOURCE_BOUNDARIES
        ]
        if len(sequences_by_source) == 1:
            frequent_sources = []
        labels, step_count = TrainingLabels.from_sequences(labeled_sequences), 1 + len(frequent_sources)
        general, held_out_logits = induce_features(
            feature_matrix, labels.is_boundary, np.zeros(len(labels.is_boundary)), labels.folds
        )
        progress(1, step_count)
        sources = {}
        for completed_count, source in enumerate(frequent_sources, 2):
            source_mask = np.concatenate(
                [
                    np.full(is_labeled.sum(), sequence.source == source)
                    for sequence, _, is_labeled in labeled_sequences
                ]
            )
            source_labels = TrainingLabels.from_sequences(sequences_by_source[source])
            induced, held_out_logits[source_mask] = induce_features(
                feature_matrix[source_mask],
                source_labels.is_boundary,
                held_out_logits[source_mask],
                source_labels.folds,
            )
            sources[source] = ExponentialModel.from_induced(induced, names)
            progress(completed_count, step_count)
        threshold = _tune_threshold(
            expit(held_out_logits), labels, window, _get_min_separation(window, labeled_sequences[0].sequence)
        )
        return cls(vocabulary, ExponentialModel.from_induced(general, names), sources, threshold)

    def predict_probabilities(self, sequence: UnitSequence) -> np.ndarray:
        models = [self.general, *filter(None, [self.sources.get(sequence.source)])]
        weights: dict[str, float] = defaultdict(float)
        for model in models:
            for name, weight in model.features.items():
                weights[name] += weight
        feature_matrix = build_feature_matrix(
            sequence, self.vocabulary, {name: column for column, name in enumerate(weights)}
        )
        return expit(feature_matrix @ np.array(list(weights.values())) + sum(model.bias for model in models))

    def select_boundaries(self, sequence: UnitSequence, window: int) -> np.ndarray:
        probabilities = self.predict_probabilities(sequence)
        probabilities[0] = 0
        peaks = _find_peaks(
            probabilities,
            sequence.deferral_positions[sequence.first_words],
            _get_min_separation(window, sequence),
        )
        return np.flatnonzero(peaks & (probabilities >= self.threshold))

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return asdict(self), {}

    @classmethod
    def from_state(cls, metadata: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> "MaxEntModel":
        sources = {source: ExponentialModel(**model) for source, model in metadata["sources"].items()}
        return cls(
            metadata["vocabulary"], ExponentialModel(**metadata["general"]), sources, metadata["threshold"]
        )


def _get_min_separation(window: int, sequence: UnitSequence) -> float:
    return min(window / 2, DECODING_DEFERRAL_FRACTION * sequence.deferral)


def _find_peaks(probabilities: np.ndarray, positions: np.ndarray, separation: float) -> np.ndarray:
    """Return a mask of the units with the highest probability within `separation`. The earlier wins a tie."""
    units = np.arange(len(positions))
    before = compute_range_maxima(
        probabilities, np.searchsorted(positions, positions - separation, side="right"), units
    )
    after = compute_range_maxima(probabilities, units + 1, np.searchsorted(positions, positions + separation))
    return ~(before >= probabilities) & ~(after > probabilities)


def _tune_threshold(
    probabilities: np.ndarray, labels: TrainingLabels, window: int, separation: float
) -> float:
    """Return the threshold that minimizes the cost of the held-out `probabilities`."""
    first_words, reference = labels.first_words, labels.reference
    peaks = _find_peaks(probabilities, first_words, separation)
    thresholds = np.geomspace(0.002, 0.9, 40).round(4)
    costs = [
        COSTS.compute_cost(
            count_window_errors(reference, first_words[peaks & (probabilities >= threshold)], window).rates
        )
        for threshold in thresholds
    ]
    # The cost curve is noisy, so it is smoothed over adjacent thresholds.
    smoothed_costs = np.convolve(np.pad(costs, 1, "edge"), [1, 2, 1], "valid")
    best_thresholds = thresholds[np.isclose(smoothed_costs, smoothed_costs.min())]
    return float(best_thresholds[len(best_thresholds) // 2])
