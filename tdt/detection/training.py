"""Trains the `auto` detector on stories with reference topics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from classify.text import build_incidence_matrix
from tdt.detection.clustering import cluster_pending_stories
from tdt.detection.detector import MAX_BUFFERED_STORIES, MAX_PENDING_STORIES, Detector
from tdt.detection.link_model import FEATURE_NAMES, LinkModel
from tdt.detection.story_buffer import StoryBuffer
from tdt.logistic import fit_logistic
from tdt.scoring.detection import compute_tuning_loss
from tdt.stories import DEFAULT_DEFERRAL, Story, group_indexes_by_topic
from tdt.vectorizer import StoryVectorizer

MIN_TOPICS = 5
L2_PENALTY = 0.06
THRESHOLDS = np.geomspace(0.015, 0.8, 19)
POWERS = (1.0, 0.85, 0.7, 0.55)


@dataclass(frozen=True, slots=True)
class LinkTrainingCache:
    """The links and features of a training stream, computed once so that many models can be evaluated."""

    stories: Sequence[Story]
    links: np.ndarray
    pair_features: np.ndarray
    density_features: np.ndarray
    window: int

    @classmethod
    def from_stories(
        cls, stories: Sequence[Story], vectorizer: StoryVectorizer, deferral: int
    ) -> "LinkTrainingCache":
        """Count all `stories` in `vectorizer`, and link as many of the latest as a detector buffers."""
        buffer, batch_links = StoryBuffer(), []
        batch_sizes: list[int] = []
        for vectors in vectorizer.vectorize_stream(stories, max_stories=MAX_BUFFERED_STORIES * 1.2):
            batch_links.append(
                buffer.add_vectors(
                    vectors, pending_count=sum(batch_sizes[max(len(batch_sizes) + 1 - deferral, 0) :])
                )
            )
            batch_sizes.append(len(vectors))
        links, pair_features = map(np.concatenate, zip(*batch_links, strict=True))
        window = min(round(np.mean(batch_sizes) * deferral), MAX_PENDING_STORIES)
        return cls(
            stories[-len(links) :], links, pair_features, buffer.compute_density_features(links), window
        )

    def build_training_set(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the features, label and sample weight of each link that has a story with a topic."""
        topics = list(group_indexes_by_topic(self.stories).values())
        membership = build_incidence_matrix(topics, len(self.stories)).T.tocsr()
        topic_sizes = membership @ np.array([len(topic) for topic in topics])
        story_indexes, link_ranks = np.nonzero(
            (self.links >= 0) & (topic_sizes[:, None] + topic_sizes[self.links] > 0)
        )
        labels = (membership[story_indexes] * membership[self.links[story_indexes, link_ranks]]).sum(
            axis=1
        ) > 0
        features = np.c_[
            self.pair_features[story_indexes, link_ranks], self.density_features[story_indexes, link_ranks]
        ]
        # The number of pairs is quadratic in topic size, but the cost weights all topics equally.
        sample_weights = np.maximum(topic_sizes[story_indexes] * labels, 1) ** -0.5
        # The links of one topic are correlated, so each topic counts as one observation.
        topic_count = sum(len(topic) > 1 for topic in topics)
        return features, labels, sample_weights * topic_count / max(sample_weights @ labels, 1)

    def compute_loss(self, model: LinkModel) -> float:
        """Return the tuning loss of `model`. For speed, half a window of stories is settled at a time."""
        strengths = model.predict_strengths(self.links, self.pair_features, self.density_features)
        topics, step = np.arange(len(self.links)), max(self.window // 2, 1)
        for start in range(0, len(topics), step):
            window = slice(start, start + self.window)
            clusters, _ = cluster_pending_stories(
                topics[: window.stop], self.links[window], strengths[window], model.threshold, model.power
            )
            topics[start : start + step] = clusters[:step]
        return compute_tuning_loss(self.stories, topics.tolist())


def train_detector(stories: Sequence[Story], deferral: int = DEFAULT_DEFERRAL) -> Detector:
    """Return a detector whose statistics count `stories`. With `MIN_TOPICS` topics, its model is refitted."""
    vectorizer, model = StoryVectorizer(), LinkModel.load_default()
    if stories:
        cache = LinkTrainingCache.from_stories(stories, vectorizer, deferral)
        if sum(len(topic) > 1 for topic in group_indexes_by_topic(cache.stories).values()) >= MIN_TOPICS:
            features, labels, sample_weights = cache.build_training_set()
            weights = fit_logistic(
                features,
                labels,
                L2_PENALTY,
                sample_weights=sample_weights,
                prior_weights=model.get_weight_vector(),
            )
            model = _tune_clustering(
                replace(model, weights=dict(zip(FEATURE_NAMES, weights, strict=True))), cache
            )
    return Detector(deferral, model, vectorizer)


def _tune_clustering(model: LinkModel, cache: LinkTrainingCache) -> LinkModel:
    grid = [
        [replace(model, threshold=float(threshold), power=power) for threshold in THRESHOLDS]
        for power in POWERS
    ]
    losses = np.array([[cache.compute_loss(candidate) for candidate in row] for row in grid])
    # Losses are smoothed over adjacent thresholds, to avoid a minimum next to a collapse into one cluster.
    smoothed_losses = losses[:, :-2] + losses[:, 1:-1] + losses[:, 2:]
    row, column = np.unravel_index(smoothed_losses.argmin(), smoothed_losses.shape)
    return grid[row][column + 1]
