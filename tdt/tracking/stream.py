"""The interface of a tracking method, and running one over a stream."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tdt.stories import ProgressCallback, Story, iter_batches, source_files


class Match(NamedTuple):
    topic: str
    story: str
    score: float
    decision: bool


class ScoreMatrix(NamedTuple):
    """Tracking output. `values` and `decisions` have shape (n_stories, n_topics)."""

    stories: Sequence[Story]
    topics: Sequence[str]
    values: np.ndarray
    decisions: np.ndarray

    def list_matches(self, *, include_negatives: bool = False) -> list[Match]:
        """Return the YES decisions, and the NO decisions too if `include_negatives` is true."""
        cells = rows, columns = np.nonzero(self.decisions | include_negatives)
        fields = rows, columns, self.values[cells].astype(float).round(6), self.decisions[cells]
        return [
            Match(self.topics[column], self.stories[row].id, score, decision)
            for row, column, score, decision in zip(*(field.tolist() for field in fields), strict=True)
        ]


class TrackingMethod(Protocol):
    def follow(self, topic: str, examples: Sequence[Story]) -> None:
        """Start tracking `topic`. Its `examples` have already been added to the stream."""

    def score_new(self, stories: Sequence[Story]) -> ScoreMatrix:
        """Add `stories` to the term statistics, and score them for every tracked topic."""

    def score_seen(self, topic: str, stories: Sequence[Story]) -> ScoreMatrix:
        """Score, for one `topic`, `stories` that were added before it was tracked."""


def track_topics(
    method: TrackingMethod,
    stories: Sequence[Story],
    topics: Mapping[str, Sequence[Story]],
    progress: ProgressCallback = lambda completed_count, total: None,
    *,
    after: Mapping[str, str] | None = None,
) -> Iterator[ScoreMatrix]:
    """Score each of `topics` on the stories after its last example.

    `after` overrides that start with a story id per topic; an empty id means the start of the stream.
    """
    topics_by_start: dict[str, list[str]] = {}
    for topic, examples in topics.items():
        topics_by_start.setdefault(after[topic] if after else examples[-1].id, []).append(topic)
    for topic in topics_by_start.pop("", ()):
        method.follow(topic, topics[topic])
    completed_count = 0
    for file in source_files(stories):
        for batch in iter_batches(file):
            yield method.score_new(batch)
            for position, story in enumerate(batch, 1):
                for topic in topics_by_start.pop(story.id, ()):
                    method.follow(topic, topics[topic])
                    if remaining_stories := batch[position:]:
                        yield method.score_seen(topic, remaining_stories)
            progress(completed_count := completed_count + len(batch), len(stories))
