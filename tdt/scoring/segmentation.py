"""The segmentation measure of the TDT-2 evaluation plan, in words or seconds.

Let same(i) be 1 when no segment starts at any b with i < b <= i + k. Then

    P_miss = sum same_hyp(i) * (1 - same_ref(i)) / sum (1 - same_ref(i))
    P_fa   = sum (1 - same_hyp(i)) * same_ref(i) / sum same_ref(i)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tdt.scoring.cost import ErrorCounts

DEFAULT_WINDOWS = {"words": 50, "seconds": 15}


@dataclass(frozen=True, slots=True)
class ReferenceSegmentation:
    """One file's reference segments: every start position, including the first, and the final end."""

    starts: Sequence[float] | np.ndarray
    end: float
    is_story: Sequence[bool] | None = None  # None means that every segment is a story.


def count_window_errors(reference: ReferenceSegmentation, boundaries: ArrayLike, k: float) -> ErrorCounts:
    """Return the errors of `boundaries`, of shape (n_boundaries,), over windows of width `k`."""
    hypothesis = np.sort(np.asarray(boundaries, float))
    starts, lengths, is_target = _group_windows(reference, hypothesis, k)
    is_detected = _contains_boundary(hypothesis, starts, k)
    return ErrorCounts(
        *(
            float(lengths[mask].sum())
            for mask in (is_target & ~is_detected, is_target, is_detected & ~is_target, ~is_target)
        )
    )


def build_window_trials(
    reference: ReferenceSegmentation, positions: np.ndarray, scores: np.ndarray, k: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return scores, labels and weights for a DET curve, each of shape (n_window_groups,).

    `positions` and `scores` have shape (n_candidates,). A window's score is the maximum of its candidates.
    """
    order = np.argsort(positions)
    positions, scores = positions[order], np.append(scores[order], 0)
    starts, lengths, is_target = _group_windows(reference, positions, k)
    ranges = np.searchsorted(positions, np.column_stack([starts, starts + k]), side="right")
    max_scores = np.maximum.reduceat(scores, ranges.ravel())[::2]
    return np.where(ranges[:, 0] < ranges[:, 1], max_scores, 0), is_target, lengths


def _group_windows(
    reference: ReferenceSegmentation, hypothesis: np.ndarray, k: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Group adjacent windows with equal outcomes, and return each group's midpoint, length and label.

    As in NIST's scorer, adjacent non-stories are merged and windows wholly inside one are skipped.
    """
    starts = np.asarray(reference.starts, float)
    is_story = (
        np.ones(len(starts), bool) if reference.is_story is None else np.asarray(reference.is_story, bool)
    )
    is_distinct = is_story | np.append(True, is_story[:-1])
    starts, is_story = starts[is_distinct], is_story[is_distinct]
    first = starts.min(initial=reference.end)
    last = max(reference.end - k, first)
    positions = np.concatenate([starts, hypothesis])
    edges = np.unique(np.concatenate([positions, positions - k, [first, last]]).clip(first, last))
    midpoints = (edges[:-1] + edges[1:]) / 2
    is_target = _contains_boundary(starts, midpoints, k)
    is_scored = is_target | is_story[np.searchsorted(starts, midpoints, side="right") - 1]
    return midpoints[is_scored], np.diff(edges)[is_scored], is_target[is_scored]


def _contains_boundary(boundaries: np.ndarray, starts: np.ndarray, k: float) -> np.ndarray:
    return np.searchsorted(boundaries, starts, side="right") != np.searchsorted(
        boundaries, starts + k, side="right"
    )
