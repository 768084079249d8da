"""Trains the `auto` tracker on stories with reference topics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tdt.logistic import fit_logistic
from tdt.scoring.cost import TOPIC_COSTS
from tdt.stories import Story
from tdt.tracking.background import BackgroundWindow, StoryBatch
from tdt.tracking.model import FeatureWeights, TrackingModel, compute_logits
from tdt.tracking.profiles import ProfileBatch, TopicProfile
from tdt.tracking.tracker import Tracker
from tdt.tracking.training_topics import (
    MAX_TRAINING_STORIES,
    MIN_TRAINING_TOPICS,
    TrainingTopic,
    build_training_topics,
    get_size_bucket,
)
from tdt.vectorizer import StoryVectorizer

MAX_TRAINING_TOPICS = 600
L2_PENALTY = 0.03


class Trials(NamedTuple):
    """Sampled (story, training topic) pairs, each weighted by its contribution to the tracking cost."""

    features: np.ndarray
    labels: np.ndarray
    sample_weights: np.ndarray
    size_buckets: np.ndarray


@dataclass(frozen=True, slots=True)
class TrackingTrainingCache:
    """The vectors and neighbors of a training stream, computed once for every training pass."""

    files: list[StoryBatch]
    training_topics: list[TrainingTopic]
    profiles: list[TopicProfile]

    @classmethod
    def from_stories(cls, stories: Sequence[Story], vectorizer: StoryVectorizer) -> "TrackingTrainingCache":
        """Count all `stories` in `vectorizer`, and cache about the last `MAX_TRAINING_STORIES`."""
        batches = list(vectorizer.vectorize_stream(stories, max_stories=MAX_TRAINING_STORIES))
        vectors, background, stream_position = np.concatenate(batches), BackgroundWindow.create_empty(), 0
        cache = cls([], build_training_topics(stories[-len(vectors) :], MAX_TRAINING_TOPICS), [])
        for file in batches:
            cache.files.append(
                background.add_stories([str(stream_position + row) for row in range(len(file))], file)
            )
            stream_position += len(file)
            for examples, _ in cache.training_topics[len(cache.profiles) :]:
                if examples[-1] < stream_position:
                    local_density = background.compute_density(set(map(str, examples)), vectors[examples])
                    cache.profiles.append(
                        TopicProfile.from_examples(
                            vectors[examples], vectors[:0], local_density, stream_position
                        )
                    )
        return cache

    def sample_trials(self, model: TrackingModel, feature_names: Sequence[str]) -> Trials:
        """Track every training topic with `model`, and return a weighted sample of trials."""
        return Trials(*map(np.concatenate, zip(*self._iter_file_trials(model, feature_names), strict=True)))

    def _iter_file_trials(self, model: TrackingModel, feature_names: Sequence[str]) -> Iterator[Trials]:
        story_count, costs = sum(len(file.vectors) for file in self.files), TOPIC_COSTS["tdt2"]
        on_topic = np.zeros((story_count, len(self.training_topics)), bool)
        for column, (training_topic, profile) in enumerate(
            zip(self.training_topics, self.profiles, strict=True)
        ):
            on_topic[training_topic.targets, column] = True
            profile.adapted_count = profile.match_count = 0
        last_examples = np.array([training_topic.examples[-1] for training_topic in self.training_topics])
        # Training topics from one reference topic share their last story, and count as one observation.
        topic_weight = len({training_topic.targets[-1] for training_topic in self.training_topics}) / len(
            self.training_topics
        )
        miss_weights = 1 / on_topic.sum(axis=0)
        false_alarm_weights = (
            costs.false_alarm_weight / costs.miss_weight / np.maximum(story_count - last_examples, 100)
        )
        profile_batch, generator, stream_position = ProfileBatch(self.profiles), np.random.default_rng(0), 0
        for file in self.files:
            positions = np.arange(stream_position, stream_position := stream_position + len(file.vectors))
            features = profile_batch.compute_features(file, stream_position)
            features |= profile_batch.compute_adaptation_features(file.vectors, features)
            has_started, labels = positions[:, None] > last_examples, on_topic[positions]
            adaptation_logits = compute_logits(
                model.adaptation_weights, features, profile_batch.example_counts
            )
            profile_batch.adapt_profiles(file.vectors, adaptation_logits * has_started)
            # Most pairs are easy negatives, so they are subsampled and reweighted.
            sampling_rates = np.where(labels, 1, np.clip(expit(adaptation_logits + 2), 0.02, 1))
            sampled = np.nonzero(has_started & (generator.random(sampling_rates.shape) < sampling_rates))
            yield Trials(
                np.stack(
                    [
                        np.broadcast_to(features[name], sampling_rates.shape)[sampled]
                        for name in feature_names
                    ],
                    axis=1,
                ),
                labels[sampled],
                (np.where(labels, miss_weights, false_alarm_weights) * topic_weight / sampling_rates)[
                    sampled
                ],
                get_size_bucket(profile_batch.example_counts)[sampled[1]],
            )


def fit_weights(trials: Trials, prior: FeatureWeights, l2_penalty: float = L2_PENALTY) -> FeatureWeights:
    """Fit an update shared by all size buckets, then fit each bucket with that result as its prior."""

    def fit_subset(mask: np.ndarray | slice, prior_weights: np.ndarray, penalty: float) -> np.ndarray:
        features, labels, sample_weights = (array[mask] for array in trials[:3])
        return fit_logistic(
            features, labels, penalty, sample_weights=sample_weights, prior_weights=prior_weights
        )

    bucket_priors = np.array(list(prior.values()))  # Shape (n_features, n_buckets).
    mean_prior = bucket_priors.mean(axis=1)
    shared_update = fit_subset(slice(None), mean_prior, l2_penalty) - mean_prior
    bucket_weights = [
        fit_subset(trials.size_buckets == bucket, weights + shared_update, l2_penalty * 5)
        for bucket, weights in enumerate(bucket_priors.T)
    ]
    return dict(zip(prior, np.transpose(bucket_weights).tolist(), strict=True))


def train_tracker(stories: Sequence[Story]) -> Tracker:
    """Return a tracker whose statistics count `stories`. With enough topics, its model is refitted."""
    vectorizer, model = StoryVectorizer(), TrackingModel.load_default()
    if (
        stories
        and len((cache := TrackingTrainingCache.from_stories(stories, vectorizer)).training_topics)
        >= MIN_TRAINING_TOPICS
    ):
        adaptation_weights = fit_weights(
            cache.sample_trials(model, list(model.adaptation_weights)), model.adaptation_weights
        )
        model = TrackingModel(adaptation_weights, model.decision_weights)
        model = TrackingModel(
            adaptation_weights,
            fit_weights(cache.sample_trials(model, list(model.decision_weights)), model.decision_weights),
        )
    return Tracker(model, vectorizer)
