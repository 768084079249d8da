"""Topic detection scored by the evaluation plan's cost, and by B-cubed."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, harmonic_mean
from typing import NamedTuple

from tdt.scoring.cost import TOPIC_COSTS, CostFunction, ErrorCounts, compute_mean_rates
from tdt.scoring.topic_results import TopicResult
from tdt.stories import Story


class ClusterAssignment(NamedTuple):
    """A story's reference topic and system cluster. None means no topic, or a NO decision."""

    topic: str | None
    cluster: Hashable | None
    score: float = 0.0
    source: str = ""


class BCubed(NamedTuple):
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, slots=True)
class TopicMatch:
    cluster: Hashable | None
    errors: ErrorCounts


def _count_overlaps(stories: Iterable[ClusterAssignment]) -> dict[str, Counter[Hashable]]:
    overlaps: dict[str, Counter[Hashable]] = defaultdict(Counter)
    for story in stories:
        if story.topic is not None:
            overlaps[story.topic][story.cluster] += 1
    return overlaps


def match_topics(
    stories: Sequence[ClusterAssignment],
    costs: CostFunction,
    *,
    minimize_misses: bool = False,
    min_topic_size: int = 2,
) -> dict[str, TopicMatch]:
    """Match each topic to its lowest-cost cluster, as NIST's scorer does.

    `minimize_misses` selects the draft plan's rule instead. Topics with fewer than `min_topic_size` stories
    are skipped, because a system that clusters nothing finds every one-story topic.
    """
    cluster_sizes = Counter(story.cluster for story in stories)

    def get_sort_key(match: TopicMatch) -> tuple[float, float]:
        errors = match.errors
        return errors.misses if minimize_misses else costs.compute_cost(errors.rates), errors.false_alarms

    matches = {}
    for topic, overlap in _count_overlaps(stories).items():
        if (targets := overlap.total()) >= min_topic_size:
            non_targets = len(stories) - targets
            candidates = [TopicMatch(None, ErrorCounts(targets, targets, 0, non_targets))] + [
                TopicMatch(
                    cluster, ErrorCounts(targets - hits, targets, cluster_sizes[cluster] - hits, non_targets)
                )
                for cluster, hits in overlap.items()
                if cluster is not None
            ]
            matches[topic] = min(candidates, key=get_sort_key)
    return matches


def build_detection_results(
    stories: Sequence[ClusterAssignment], matches: Mapping[str, TopicMatch]
) -> list[TopicResult]:
    """Return each topic's result, with the stories of its matched cluster as the YES decisions."""
    cluster_members: dict[Hashable, list[ClusterAssignment]] = defaultdict(list)
    targets: dict[str | None, Counter[str]] = defaultdict(Counter)
    for story in stories:
        cluster_members[story.cluster].append(story)
        targets[story.topic][story.source] += 1
    cluster_members[None] = []
    story_counts = Counter(story.source for story in stories)
    return [
        TopicResult.from_trials(
            [
                (story.score, True, story.topic == topic, story.source)
                for story in cluster_members[match.cluster]
            ],
            targets[topic],
            story_counts,
        )
        for topic, match in matches.items()
    ]


def compute_b_cubed(stories: Sequence[ClusterAssignment]) -> BCubed:
    """Return Bagga and Baldwin's B-cubed over stories with a topic. An unclustered story is a singleton."""
    sizes = Counter(story.cluster for story in stories)
    precision, recall = [], []
    for overlap in _count_overlaps(stories).values():
        for cluster, count in overlap.items():
            hits, size = (1, 1) if cluster is None else (count, sizes[cluster])
            precision += [hits / size] * count
            recall += [hits / overlap.total()] * count
    means = fmean(precision or [0.0]), fmean(recall or [0.0])
    return BCubed(*means, harmonic_mean(means))


def compute_cost_and_f1(stories: Sequence[Story], clusters: Sequence[Hashable]) -> tuple[float, float]:
    """Return the topic-weighted TDT-2 cost and the B-cubed F1 of assigning `stories[i]` to `clusters[i]`."""
    assignments = [
        ClusterAssignment(story.topics[0] if story.topics else None, cluster)
        for story, cluster in zip(stories, clusters, strict=True)
        if len(story.topics) < 2
    ]
    costs = TOPIC_COSTS["tdt2"]
    rates = compute_mean_rates(match.errors for match in match_topics(assignments, costs).values())
    return costs.compute_cost(rates), compute_b_cubed(assignments).f1


def compute_tuning_loss(stories: Sequence[Story], clusters: Sequence[Hashable]) -> float:
    """Return normalized cost + 1 - F1. Cost alone under-penalizes merged topics."""
    cost, f1 = compute_cost_and_f1(stories, clusters)
    return cost / TOPIC_COSTS["tdt2"].miss_weight + 1 - f1
