"""The `auto` tracker: a learned comparison of each story with a topic's examples and adapted stories."""

from collections.abc import Sequence
from typing import IO

import numpy as np
from scipy.special import expit

from tdt.state import read_state, write_state
from tdt.stories import Story, iter_batches
from tdt.tracking.background import BackgroundWindow, StoryBatch
from tdt.tracking.model import TrackingModel, compute_logits
from tdt.tracking.profiles import ProfileBatch, TopicProfile
from tdt.tracking.stream import Match, ScoreMatrix
from tdt.vectorizer import MIN_SIMILARITY, StoryVectorizer

# Each `TopicProfile` field's key in state format version 1.
_PROFILE_ARRAY_KEYS = {"examples": "examples", "off_topic": "off_topic", "adapted_vectors": "adopted"}
_PROFILE_METADATA_KEYS = {
    "adapted_count": "adoptions",
    "match_count": "matches",
    "example_features": "traits",
    "start_position": "started",
}


class Tracker:
    """Tracks any number of topics in one stream. They share only its term statistics."""

    def __init__(self, model: TrackingModel | None = None, vectorizer: StoryVectorizer | None = None) -> None:
        self._model = model or TrackingModel.load_default()
        self._vectorizer = vectorizer or StoryVectorizer()
        self._background = BackgroundWindow.create_empty()
        self._profiles: dict[str, TopicProfile] = {}
        self._profile_batch: ProfileBatch | None = None

    @property
    def topics(self) -> list[str]:
        return list(self._profiles)

    def follow(self, topic: str, examples: Sequence[Story], off_topic: Sequence[Story] = ()) -> None:
        """Start tracking `topic` from `examples`, or restart it. Stories like `off_topic` are rejected."""
        if not examples:
            raise ValueError(f"Topic {topic!r} needs at least one story in `examples`.")
        vectors = self._vectorizer.vectorize_stories([*examples, *off_topic], update_statistics=False)
        example_vectors, off_topic_vectors = np.split(vectors, [len(examples)])
        local_density = self._background.compute_density({story.id for story in examples}, example_vectors)
        self._profiles[topic] = TopicProfile.from_examples(
            example_vectors, off_topic_vectors, local_density, self._vectorizer.story_count
        )
        self._profile_batch = None

    def unfollow(self, topic: str) -> None:
        self._profiles.pop(topic, None)
        self._profile_batch = None

    def add_file(self, stories: Sequence[Story]) -> list[Match]:
        """Add one source file, and return its stories' matches with the tracked topics."""
        return [match for batch in iter_batches(stories) for match in self.score_new(batch).list_matches()]

    def catch_up(self, topic: str, stories: Sequence[Story]) -> list[Match]:
        """Return the matches with `topic` among `stories`, which `add_file` has already processed."""
        return [
            match for batch in iter_batches(stories) for match in self.score_seen(topic, batch).list_matches()
        ]

    def score_new(self, stories: Sequence[Story]) -> ScoreMatrix:
        story_batch = self._background.add_stories(
            [story.id for story in stories], self._vectorizer.vectorize_stories(stories)
        )
        if not self._profiles:
            return ScoreMatrix(stories, [], np.zeros((len(stories), 0)), np.zeros((len(stories), 0), bool))
        self._profile_batch = self._profile_batch or ProfileBatch(list(self._profiles.values()))
        return ScoreMatrix(stories, self.topics, *self._score_batch(self._profile_batch, story_batch))

    def score_seen(self, topic: str, stories: Sequence[Story]) -> ScoreMatrix:
        story_batch = self._background.find_neighbors(
            {story.id for story in stories},
            self._vectorizer.vectorize_stories(stories, update_statistics=False),
        )
        self._profile_batch = None
        return ScoreMatrix(
            stories, [topic], *self._score_batch(ProfileBatch([self._profiles[topic]]), story_batch)
        )

    def save(self, file: IO[bytes]) -> None:
        arrays = self._vectorizer.to_arrays() | {"recent": self._background.vectors}
        topics = {}
        for index, (topic, profile) in enumerate(self._profiles.items()):
            topics[topic] = {key: getattr(profile, name) for name, key in _PROFILE_METADATA_KEYS.items()}
            arrays |= {f"{key}{index}": getattr(profile, name) for name, key in _PROFILE_ARRAY_KEYS.items()}
        metadata = {"model": self._model.to_state(), "recent": self._background.story_ids, "topics": topics}
        write_state(file, "tracker", metadata, arrays)

    @classmethod
    def load(cls, file: IO[bytes]) -> "Tracker":
        metadata, arrays = read_state(file, "tracker")
        tracker = cls(TrackingModel.from_state(metadata["model"]), StoryVectorizer(arrays))
        tracker._background = BackgroundWindow(metadata["recent"], arrays["recent"])
        for index, (topic, fields) in enumerate(metadata["topics"].items()):
            values = {name: fields[key] for name, key in _PROFILE_METADATA_KEYS.items()}
            values |= {name: arrays[f"{key}{index}"] for name, key in _PROFILE_ARRAY_KEYS.items()}
            tracker._profiles[topic] = TopicProfile(**values)
        return tracker

    def _score_batch(self, profiles: ProfileBatch, story_batch: StoryBatch) -> tuple[np.ndarray, np.ndarray]:
        features = profiles.compute_features(story_batch, self._vectorizer.story_count)
        features |= profiles.compute_adaptation_features(story_batch.vectors, features)
        is_rejected = profiles.find_off_topic_matches(story_batch.vectors, features) | (
            features["adopted_best"] < MIN_SIMILARITY
        )
        profiles.adapt_profiles(
            story_batch.vectors,
            compute_logits(self._model.adaptation_weights, features, profiles.example_counts) * ~is_rejected,
        )
        scores = expit(compute_logits(self._model.decision_weights, features, profiles.example_counts))
        scores[is_rejected] /= 2
        return scores, scores > 0.5
