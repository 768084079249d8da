"""Topic profiles, and the features that compare a story with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tdt.tracking.background import StoryBatch
from tdt.vectorizer import CHANNELS, VECTOR_DTYPE, compute_day_distances, compute_similarities

MAX_ADAPTED_STORIES = 8
MIN_ADAPTATION_LOGIT = 2.0
FeatureColumns = dict[str, np.ndarray]
"""Maps each feature name to an array that broadcasts to (n_stories, n_topics)."""


@dataclass(slots=True)
class TopicProfile:
    examples: np.ndarray
    off_topic: np.ndarray
    adapted_vectors: np.ndarray  # A ring buffer of the latest high-confidence matches.
    adapted_count: int
    match_count: int  # Stories with a positive adaptation logit.
    example_features: dict[str, float]  # Features that depend only on the examples.
    start_position: int  # The stream's story count when the profile was created.

    @classmethod
    def from_examples(
        cls, examples: np.ndarray, off_topic: np.ndarray, local_density: np.ndarray, start_position: int
    ) -> "TopicProfile":
        similarities, count = compute_similarities(examples, examples).mean(axis=0), len(examples)
        example_features = {
            "cohesion": (similarities.sum() - similarities.trace()) / max(count * (count - 1), 1),
            "span": np.log1p(compute_day_distances(examples, examples).max()),
            "example_nearest": local_density[:, 0].mean(),
            "example_fourth_nearest": local_density[:, -1].mean(),
        }
        adapted_vectors, float_features = (
            np.zeros(MAX_ADAPTED_STORIES, VECTOR_DTYPE),
            {name: float(value) for name, value in example_features.items()},
        )
        return cls(
            examples,
            off_topic,
            adapted_vectors,
            adapted_count=0,
            match_count=0,
            example_features=float_features,
            start_position=start_position,
        )


class ProfileBatch:
    """Concatenated profiles, scored in one pass. A topic's scores are independent of the other topics."""

    def __init__(self, profiles: Sequence[TopicProfile]) -> None:
        self.profiles = profiles
        self.example_counts = np.array([len(profile.examples) for profile in profiles])
        self._starts = self.example_counts.cumsum() - self.example_counts
        self._examples = np.concatenate([profile.examples for profile in profiles])
        self._adapted_vectors = np.concatenate([profile.adapted_vectors for profile in profiles])
        self._adapted_counts = np.array([profile.adapted_count for profile in profiles])
        self._match_counts = np.array([profile.match_count for profile in profiles])
        self._start_positions = np.array([profile.start_position for profile in profiles])
        self._example_features = {
            name: np.array([profile.example_features[name] for profile in profiles])
            for name in profiles[0].example_features
        }

    def compute_features(self, batch: StoryBatch, stream_position: int) -> FeatureColumns:
        stories, examples = batch.vectors, self._examples
        cosines = compute_similarities(stories, examples)
        mean_cosines = np.add.reduceat(cosines, self._starts, axis=2) / self.example_counts
        days = np.minimum.reduceat(compute_day_distances(stories, examples), self._starts, axis=1)
        neighbor_similarities = self._reduce_max_by_topic(
            compute_similarities(batch.neighbor_vectors, examples).mean(axis=0)
        )[batch.neighbor_indexes]
        source = stories["source"][:, None]
        return {
            **dict(zip(CHANNELS, mean_cosines, strict=True)),
            **self._example_features,
            "best_words": self._reduce_max_by_topic(cosines[0]),
            "best_example": self._reduce_max_by_topic(cosines.mean(axis=0)),
            "neighbours": neighbor_similarities.mean(axis=1),
            "nearest": batch.local_density[:, :1],
            "fourth_nearest": batch.local_density[:, -1:],
            "days": np.log1p(days),
            "fortnights": np.log1p(days / 14),
            "spans": np.log1p(days / np.exp(self._example_features["span"])),
            "stories_since": np.log1p(np.maximum(stream_position - self._start_positions, 0) / 20),
            "same_source": self._reduce_max_by_topic((source == examples["source"]) & (source > 0)),
            "length": stories["length"][:, None],
            "undated": np.isnan(stories["day"][:, None] + examples["day"][self._starts]),
            "bias": np.ones(1),
        }

    def compute_adaptation_features(self, stories: np.ndarray, features: FeatureColumns) -> FeatureColumns:
        """Return similarity and time features that count the adapted stories as examples."""
        shape = len(stories), len(self.profiles), MAX_ADAPTED_STORIES
        filled_slots = np.flatnonzero(np.arange(MAX_ADAPTED_STORIES) < self._adapted_counts[:, None])
        similarities, days = np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
        adapted_vectors = self._adapted_vectors.take(
            filled_slots
        )  # Fancy indexing would copy one field at a time.
        similarities.reshape(len(stories), -1)[:, filled_slots] = compute_similarities(
            stories, adapted_vectors
        ).mean(axis=0)
        days.reshape(len(stories), -1)[:, filled_slots] = compute_day_distances(stories, adapted_vectors)
        similarity_sums = sum(features[name] for name in CHANNELS) / len(
            CHANNELS
        ) * self.example_counts + similarities.sum(axis=2)
        return {
            "adopted_mean": similarity_sums
            / (self.example_counts + np.minimum(self._adapted_counts, MAX_ADAPTED_STORIES)),
            "adopted_best": np.maximum(features["best_example"], similarities.max(axis=2)),
            "adopted_days": np.minimum(features["days"], np.log1p(days.min(axis=2))),
            "adoptions": np.log1p(self._adapted_counts),
            "matches": np.log1p(self._match_counts / 5),
        }

    def find_off_topic_matches(self, stories: np.ndarray, features: FeatureColumns) -> np.ndarray:
        """Return a (n_stories, n_topics) mask of stories closer to an off-topic story than to any example."""
        is_off_topic = np.zeros(features["best_example"].shape, bool)
        for column, profile in enumerate(self.profiles):
            if len(profile.off_topic):
                similarities = compute_similarities(stories, profile.off_topic).mean(axis=0).max(axis=1)
                is_off_topic[:, column] = similarities > features["best_example"][:, column]
        return is_off_topic

    def adapt_profiles(self, stories: np.ndarray, logits: np.ndarray) -> None:
        """Count stories with a positive logit; add those above `MIN_ADAPTATION_LOGIT` to their topic."""
        for row, column in zip(*np.nonzero(logits > 0), strict=True):
            profile = self.profiles[column]
            self._match_counts[column] = profile.match_count = profile.match_count + 1
            if logits[row, column] < MIN_ADAPTATION_LOGIT:
                continue
            slot = profile.adapted_count % MAX_ADAPTED_STORIES
            profile.adapted_vectors[slot] = self._adapted_vectors[column * MAX_ADAPTED_STORIES + slot] = (
                stories[row]
            )
            profile.adapted_count += 1
            self._adapted_counts[column] += 1

    def _reduce_max_by_topic(self, example_values: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(example_values, self._starts, axis=1)
