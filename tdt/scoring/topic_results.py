"""Per-topic results of a detection or tracking run, and their topic-weighted DET curve."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tdt.scoring.cost import ErrorCounts
from tdt.scoring.det import DetCurve, compute_det_curve


@dataclass(frozen=True, slots=True)
class TopicResult:
    """One topic's scores and labels, both of shape (n_trials,), and its story counts by source."""

    scores: np.ndarray
    on_topic: np.ndarray
    hits: Counter[str]
    false_alarms: Counter[str]
    targets: Counter[str]
    stories: Counter[str]

    @classmethod
    def from_trials(
        cls, trials: Iterable[tuple[float, bool, bool, str]], targets: Counter[str], stories: Counter[str]
    ) -> "TopicResult":
        """Build a result from (score, decision, label, source) tuples. A story without a trial is NO."""
        trials = list(trials)
        return cls(
            np.array([trial[0] for trial in trials], float),
            np.array([trial[2] for trial in trials], bool),
            Counter(source for _, decision, label, source in trials if decision and label),
            Counter(source for _, decision, label, source in trials if decision and not label),
            targets,
            stories,
        )

    def count_errors(self, source: str | None = None) -> ErrorCounts:
        hits, false_alarms, targets, stories = (
            counts.total() if source is None else counts[source]
            for counts in (self.hits, self.false_alarms, self.targets, self.stories)
        )
        return ErrorCounts(targets - hits, targets, false_alarms, stories - targets)


def list_sources(results: Sequence[TopicResult]) -> list[str]:
    """Return the named sources of on-topic stories, by descending story count."""
    targets: Counter[str] = Counter()
    for result in results:
        targets.update(result.targets)
    return [source for source, _ in targets.most_common() if source]


def compute_topic_weighted_curve(results: Sequence[TopicResult]) -> DetCurve:
    scores, on_topic, weights = [], [], []
    for result in results:
        errors, scored_target_count = result.count_errors(), result.on_topic.sum()
        # Two extra weighted trials represent the unscored targets and the unscored non-targets.
        unscored_counts = [
            errors.targets - scored_target_count,
            errors.non_targets - (len(result.scores) - scored_target_count),
        ]
        scores.append(np.r_[result.scores, -np.inf, -np.inf])
        on_topic.append(labels := np.r_[result.on_topic, True, False])
        totals = np.maximum(np.where(labels, errors.targets, errors.non_targets), 1)
        weights.append(np.r_[np.ones(len(result.scores)), unscored_counts] / totals)
    curve = compute_det_curve(*map(np.concatenate, (scores, on_topic, weights)))
    return DetCurve(curve.thresholds[:-1], curve.miss[:-1], curve.false_alarm[:-1])
