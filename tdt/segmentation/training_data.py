"""Labeled unit sequences and their cross-validation folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tdt.scoring.segmentation import ReferenceSegmentation
from tdt.segmentation.transcripts import Deferral, Example
from tdt.segmentation.unit_sequence import UnitSequence

FOLD_COUNT = 4
MIN_TRAINING_BOUNDARIES = 20  # With fewer, the shipped model is used.


class LabeledSequence(NamedTuple):
    """A unit sequence with labels. `is_boundary` and `is_labeled` have shape (n_units,)."""

    sequence: UnitSequence
    is_boundary: np.ndarray
    is_labeled: np.ndarray

    @classmethod
    def from_example(cls, example: Example, deferral: Deferral) -> "LabeledSequence":
        is_timed = any(unit.start is not None for unit in example.transcript.units)
        sequence = UnitSequence(example.transcript, deferral if is_timed else Deferral(deferral.words))
        return cls(sequence, *sequence.build_labels(example))


class TrainingLabels(NamedTuple):
    """The concatenated labeled units of several sequences. Each array has shape (n_labeled_units,)."""

    is_boundary: np.ndarray
    word_counts: np.ndarray
    folds: np.ndarray

    @classmethod
    def from_sequences(cls, labeled_sequences: Sequence[LabeledSequence]) -> "TrainingLabels":
        is_boundary = np.concatenate(
            [labeled.is_boundary[labeled.is_labeled] for labeled in labeled_sequences]
        )
        word_counts = np.concatenate(
            [
                (sequence.end_words - sequence.first_words)[is_labeled]
                for sequence, _, is_labeled in labeled_sequences
            ]
        )
        folds = (
            np.repeat(
                np.arange(len(labeled_sequences)), [labeled.is_labeled.sum() for labeled in labeled_sequences]
            )
            % FOLD_COUNT
        )
        if np.bincount(folds[is_boundary], minlength=FOLD_COUNT).min() < is_boundary.sum() / (3 * FOLD_COUNT):
            # There are too few recordings to assign whole ones to folds.
            folds = np.cumsum(is_boundary) * 2 * FOLD_COUNT // (is_boundary.sum() + 1) % FOLD_COUNT
        return cls(is_boundary, word_counts, folds)

    @property
    def first_words(self) -> np.ndarray:
        return np.cumsum(self.word_counts) - self.word_counts

    @property
    def reference(self) -> ReferenceSegmentation:
        return ReferenceSegmentation(np.append(0, self.first_words[self.is_boundary]), self.word_counts.sum())


def count_minority_labels(labeled_sequences: Sequence[LabeledSequence]) -> int:
    """Return the smaller of the boundary count and the labeled non-boundary count."""
    boundary_count = sum(int(labeled.is_boundary.sum()) for labeled in labeled_sequences)
    return min(
        boundary_count, sum(int(labeled.is_labeled.sum()) for labeled in labeled_sequences) - boundary_count
    )
