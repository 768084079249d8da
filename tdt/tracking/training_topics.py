"""Builds tracking tasks from stories with reference topics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tdt.stories import Story, group_indexes_by_topic

EXAMPLE_COUNTS = (1, 2, 4)
MAX_TRAINING_STORIES = 6_000
MIN_TRAINING_TOPICS = 10


class TrainingTopic(NamedTuple):
    """The stream indexes of a topic's example stories and of its later on-topic stories."""

    examples: list[int]
    targets: list[int]


def build_training_topics(stories: Sequence[Story], max_count: int) -> list[TrainingTopic]:
    """Return at most `max_count` tasks, ordered by last example. Each topic gives several start points."""
    topics = group_indexes_by_topic(stories).values()
    candidates = [
        TrainingTopic(members[start : start + count], members[start + count :])
        for start in (0, 2, 4, 6)
        for count in EXAMPLE_COUNTS
        for members in topics
        if len(members) > start + count
    ]
    sample_indexes = np.linspace(0, len(candidates), min(len(candidates), max_count), endpoint=False)
    return sorted(
        (candidates[int(index)] for index in sample_indexes), key=lambda candidate: candidate.examples[-1]
    )


def get_size_bucket(example_counts: np.ndarray | int) -> np.ndarray:
    """Return the index of the largest of `EXAMPLE_COUNTS` that each of `example_counts` reaches."""
    return np.digitize(example_counts, EXAMPLE_COUNTS) - 1
