"""Miss and false-alarm rates, and the TDT cost function."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple


class ErrorRates(NamedTuple):
    miss: float
    false_alarm: float


@dataclass(frozen=True, slots=True)
class ErrorCounts:
    """Error and trial counts, in stories, words or seconds. Addition pools them."""

    misses: float = 0
    targets: float = 0
    false_alarms: float = 0
    non_targets: float = 0

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":
        return ErrorCounts(
            self.misses + other.misses,
            self.targets + other.targets,
            self.false_alarms + other.false_alarms,
            self.non_targets + other.non_targets,
        )

    @property
    def rates(self) -> ErrorRates:
        return ErrorRates(
            self.misses / self.targets if self.targets else 0.0,
            self.false_alarms / self.non_targets if self.non_targets else 0.0,
        )


@dataclass(frozen=True, slots=True)
class CostFunction:
    """The cost function of the TDT-2 evaluation plan, and NIST's later normalization of it.

    C      = C_miss * P_miss * P_target + C_fa * P_fa * (1 - P_target)
    C_norm = C / min(C_miss * P_target, C_fa * (1 - P_target))
    """

    p_target: float
    miss: float = 1.0
    false_alarm: float = 1.0

    @property
    def miss_weight(self) -> float:
        return self.miss * self.p_target

    @property
    def false_alarm_weight(self) -> float:
        return self.false_alarm * (1 - self.p_target)

    def compute_cost(self, rates: ErrorRates) -> float:
        return self.miss_weight * rates.miss + self.false_alarm_weight * rates.false_alarm

    def compute_normalized_cost(self, rates: ErrorRates) -> float:
        """Return the cost relative to the better trivial system, which answers always YES or always NO."""
        return self.compute_cost(rates) / min(self.miss_weight, self.false_alarm_weight)

    def build_metrics(self, rates: ErrorRates) -> dict[str, float]:
        return rates._asdict() | {
            "cost": self.compute_cost(rates),
            "normalised_cost": self.compute_normalized_cost(rates),
        }


TOPIC_COSTS = {"tdt2": CostFunction(0.02), "tdt3": CostFunction(0.02, false_alarm=0.1)}
SEGMENTATION_COSTS = {"tdt2": CostFunction(0.3), "tdt3": CostFunction(0.3, false_alarm=0.3)}


def compute_pooled_rates(counts: Iterable[ErrorCounts]) -> ErrorRates:
    """Return the rates of the summed counts (story weighting in the evaluation plan)."""
    return sum(counts, ErrorCounts()).rates


def compute_mean_rates(counts: Iterable[ErrorCounts]) -> ErrorRates:
    """Return each rate's mean over the `counts` that define it (topic weighting in the evaluation plan)."""
    counts = list(counts)
    return ErrorRates(
        fmean([item.rates.miss for item in counts if item.targets] or [0.0]),
        fmean([item.rates.false_alarm for item in counts if item.non_targets] or [0.0]),
    )
