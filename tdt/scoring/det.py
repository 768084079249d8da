"""Detection error trade-off (DET) curves, and their plot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tdt.scoring.cost import CostFunction, ErrorRates

TICKS = np.array([0.01, 0.1, 0.5, 2, 5, 10, 20, 40, 60, 80, 90]) / 100


@dataclass(frozen=True, slots=True)
class DetCurve:
    """Error rates when scores at or above each threshold are YES. Thresholds are in descending order.

    All three arrays have shape (n_thresholds,).
    """

    thresholds: NDArray[np.float64]
    miss: NDArray[np.float64]
    false_alarm: NDArray[np.float64]

    def find_min_cost_threshold(self, costs: CostFunction) -> tuple[float, ErrorRates]:
        """Return the threshold that minimizes `costs`, and its error rates."""
        best_index = np.argmin(costs.miss_weight * self.miss + costs.false_alarm_weight * self.false_alarm)
        return float(self.thresholds[best_index]), ErrorRates(
            float(self.miss[best_index]), float(self.false_alarm[best_index])
        )


def compute_det_curve(scores: ArrayLike, is_target: ArrayLike, weights: ArrayLike = 1.0) -> DetCurve:
    """Return the DET curve of `scores` and `is_target`, both of shape (n_trials,).

    `weights` gives each trial a duration or a topic weight.
    """
    score_array, target_mask = np.asarray(scores, dtype=float), np.asarray(is_target, dtype=bool)
    weight_array = np.broadcast_to(np.asarray(weights, dtype=float), score_array.shape)
    unique_scores, score_indexes = np.unique(-score_array, return_inverse=True)

    def compute_acceptance_rates(trial_mask: NDArray[np.bool_]) -> NDArray[np.float64]:
        accepted = np.r_[
            0.0, np.bincount(score_indexes[trial_mask], weight_array[trial_mask], len(unique_scores)).cumsum()
        ]
        return accepted / (accepted[-1] or 1.0)

    recall = compute_acceptance_rates(target_mask)
    return DetCurve(
        np.r_[np.inf, -unique_scores], recall[-1] - recall, compute_acceptance_rates(~target_mask)
    )


def plot_det(
    path: Path,
    curves: Mapping[str, DetCurve],
    points: Mapping[str, ErrorRates] | None = None,
    *,
    title: str = "",
) -> None:
    """Save `curves` and decision `points` on normal-deviate axes. The suffix of `path` selects the format.

    A point has the color of the curve with the same name.
    """
    from matplotlib.figure import Figure
    from scipy.special import ndtri

    def to_normal_deviates(rates: Sequence[float] | NDArray[np.float64]) -> NDArray[np.float64]:
        return ndtri(np.clip(rates, TICKS[0], TICKS[-1]))

    points = points or {}
    figure = Figure(figsize=(6.5, 6), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate({**curves, **points}):
        color, label = f"C{index}", name.replace("$", r"\$")
        if curve := curves.get(name):
            axes.plot(
                to_normal_deviates(curve.false_alarm),
                to_normal_deviates(curve.miss),
                color=color,
                label=label,
            )
        if point := points.get(name):
            x, y = to_normal_deviates([point.false_alarm, point.miss])
            axes.plot(x, y, "o", color=color, clip_on=False, label=None if curve else label)
    for axis, axis_label in ((axes.xaxis, "False alarms (%)"), (axes.yaxis, "Misses (%)")):
        axis.set_ticks(to_normal_deviates(TICKS), [f"{tick * 100:g}" for tick in TICKS])
        axis.set_label_text(axis_label)
    limits = tuple(to_normal_deviates(TICKS)[[0, -1]])
    axes.set(xlim=limits, ylim=limits)
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path)
