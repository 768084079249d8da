"""Tracking with one binary classifier per topic, from the CMU report on TDT-2."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from tdt.scoring.cost import TOPIC_COSTS, CostFunction
from tdt.scoring.det import compute_det_curve
from tdt.stories import Story, iter_batches, source_files
from tdt.tracking.stream import ScoreMatrix, track_topics
from tdt.tracking.training_topics import (
    MAX_TRAINING_STORIES,
    MIN_TRAINING_TOPICS,
    build_training_topics,
    get_size_bucket,
)

MAX_NEGATIVES = 3_000
MIN_SOURCE_NEGATIVES = 20  # Required for a per-source classifier.
MIN_SOURCE_TARGETS = 30  # Required for a per-source threshold.
MAX_ADAPTED_STORIES = 16
MAX_TRAINING_TOPICS = 200
HIGH_PRECISION_COSTS = CostFunction(0.02, false_alarm=20)

Classifier = Callable[[range], np.ndarray]


class ClassifierFactory(Protocol):
    """Stores the features of every added story, and fits classifiers on rows identified by arrival order."""

    threshold: float
    high_precision_threshold: float  # Selects the stories used for adaptation.

    def add_stories(self, stories: Sequence[Story], *, update_statistics: bool = True) -> None: ...

    def fit(self, positives: list[int], negatives: list[int]) -> Classifier: ...


@dataclass(frozen=True, slots=True)
class TrackerSettings:
    per_source: bool = False
    adapt: bool = False
    window_days: float = np.inf  # A story more days than this after the last positive is NO.
    # Keyed by size bucket and source ("" for any). The factory's thresholds are the defaults.
    thresholds: Mapping[tuple[int, str], float] = field(default_factory=dict)
    high_precision_thresholds: Mapping[int, float] = field(default_factory=dict)


@dataclass(slots=True)
class _TopicState:
    positives: list[int]
    negatives: list[int]
    example_count: int
    initial_classifier: Classifier
    source_classifiers: dict[str, Classifier] = field(default_factory=dict)


class ClassifierTracker:
    """One classifier per topic. Earlier stories are negatives, except `excluded_negatives`."""

    def __init__(
        self,
        factory: ClassifierFactory,
        settings: TrackerSettings | None = None,
        excluded_negatives: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._factory, self.settings, self._excluded_negatives = (
            factory,
            settings or TrackerSettings(),
            excluded_negatives or {},
        )
        self._stories: list[Story] = []
        self._rows: dict[str, int] = {}
        self._stream_rows: list[int] = []  # Excludes examples from outside the stream.
        self._latest_rows = range(0)
        self._topics: dict[str, _TopicState] = {}

    def follow(self, topic: str, examples: Sequence[Story]) -> None:
        if new_stories := [story for story in examples if story.id not in self._rows]:
            self._add_stories(new_stories, update_statistics=False)
        positives = [self._rows[story.id] for story in examples]
        excluded_ids = {*(story.id for story in examples), *self._excluded_negatives.get(topic, ())}
        # The rest of the latest file has not been scored yet, so it cannot be training data.
        first_untested_row = max(
            (row for row in positives if row in self._latest_rows), default=self._latest_rows.start
        )
        negatives = [
            row
            for row in self._stream_rows[-MAX_NEGATIVES:]
            if row < first_untested_row and self._stories[row].id not in excluded_ids
        ]
        classifier = self._factory.fit(positives.copy(), negatives)
        self._topics[topic] = _TopicState(positives, negatives, len(examples), classifier, {"": classifier})

    def score_new(self, stories: Sequence[Story]) -> ScoreMatrix:
        self._latest_rows = self._add_stories(stories, update_statistics=True)
        self._stream_rows += self._latest_rows
        return self._score_stories(stories, list(self._topics))

    def score_seen(self, topic: str, stories: Sequence[Story]) -> ScoreMatrix:
        """Score `stories` for `topic`. They must be a suffix of the latest argument of `score_new`."""
        return self._score_stories(stories, [topic])

    def _add_stories(self, stories: Sequence[Story], *, update_statistics: bool) -> range:
        rows = range(len(self._stories), len(self._stories) + len(stories))
        self._factory.add_stories(stories, update_statistics=update_statistics)
        self._stories += stories
        self._rows.update(zip((story.id for story in stories), rows, strict=True))
        return rows

    def _score_stories(self, stories: Sequence[Story], topic_ids: list[str]) -> ScoreMatrix:
        values, decisions = (
            np.zeros((len(stories), len(topic_ids))),
            np.zeros((len(stories), len(topic_ids)), bool),
        )
        sources = np.array([story.source if self.settings.per_source else "" for story in stories])
        days, latest_slice = np.array([story.day for story in stories]), slice(-len(stories), None)
        source_masks = {source: sources == source for source in dict.fromkeys(sources.tolist())}
        for column, topic in enumerate(self._topics[topic_id] for topic_id in topic_ids):
            size_bucket, scores_by_classifier = int(get_size_bucket(topic.example_count)), {}
            default_threshold = self.settings.thresholds.get((size_bucket, ""), self._factory.threshold)
            for source, rows in source_masks.items():
                if (classifier := self._get_classifier(topic, source)) not in scores_by_classifier:
                    scores_by_classifier[classifier] = classifier(self._latest_rows)[latest_slice]
                values[rows, column] = scores = scores_by_classifier[classifier][rows]
                decisions[rows, column] = scores > self.settings.thresholds.get(
                    (size_bucket, source), default_threshold
                )
            decisions[days - self._stories[topic.positives[-1]].day > self.settings.window_days, column] = (
                False
            )
            if self.settings.adapt:
                is_confident = topic.initial_classifier(self._latest_rows)[
                    latest_slice
                ] > self.settings.high_precision_thresholds.get(
                    size_bucket, self._factory.high_precision_threshold
                )
                self._add_positives(
                    topic,
                    np.array(self._latest_rows[latest_slice])[is_confident & decisions[:, column]].tolist(),
                )
        return ScoreMatrix(stories, topic_ids, values, decisions)

    def _get_classifier(self, topic: _TopicState, source: str) -> Classifier:
        """Return the classifier for `source`, fitted on all positives and that source's negatives."""
        if source not in topic.source_classifiers:
            source_negatives = [
                row for row in topic.negatives if not source or self._stories[row].source == source
            ]
            has_enough_negatives = not source or len(source_negatives) >= MIN_SOURCE_NEGATIVES
            topic.source_classifiers[source] = (
                self._factory.fit(topic.positives.copy(), source_negatives)
                if has_enough_negatives
                else self._get_classifier(topic, "")
            )
        return topic.source_classifiers[source]

    def _add_positives(self, topic: _TopicState, rows: list[int]) -> None:
        if rows:
            topic.positives[topic.example_count :] = (topic.positives[topic.example_count :] + rows)[
                -MAX_ADAPTED_STORIES:
            ]
            topic.source_classifiers.clear()


def train_classifiers(
    create_factory: Callable[[], ClassifierFactory],
    stories: Sequence[Story],
    settings: TrackerSettings,
    excluded_negatives: Mapping[str, Collection[str]] | None = None,
) -> ClassifierTracker:
    """Return a tracker with thresholds tuned on `stories`, which also seed the IDF and the negatives."""
    tracker = ClassifierTracker(
        create_factory(),
        _tune_thresholds(create_factory(), stories[-MAX_TRAINING_STORIES:], settings),
        excluded_negatives,
    )
    for file in source_files(stories):
        for batch in iter_batches(file):
            tracker.score_new(batch)
    return tracker


def _tune_thresholds(
    factory: ClassifierFactory, stories: Sequence[Story], settings: TrackerSettings
) -> TrackerSettings:
    # Topics that start in the first fifth of the stream have too few negatives to be representative.
    late_topics = [
        training_topic
        for training_topic in build_training_topics(stories, MAX_TRAINING_TOPICS)
        if training_topic.examples[-1] >= len(stories) / 5
    ]
    training_topics = {str(column): training_topic for column, training_topic in enumerate(late_topics)}
    if len(training_topics) < MIN_TRAINING_TOPICS:
        return settings
    topics = {
        topic_id: [stories[row] for row in training_topic.examples]
        for topic_id, training_topic in training_topics.items()
    }
    on_topic_ids = {
        topic_id: {
            candidate.id for candidate in stories if set(candidate.topics) & set(topics[topic_id][0].topics)
        }
        for topic_id in training_topics
    }
    row_by_id = {story.id: row for row, story in enumerate(stories)}
    scores, on_topic = (
        np.full((len(stories), len(training_topics)), np.nan),
        np.zeros((len(stories), len(training_topics)), bool),
    )
    for score_matrix in track_topics(
        ClassifierTracker(factory, replace(settings, adapt=False), on_topic_ids), stories, topics
    ):
        cells = np.ix_(
            [row_by_id[story.id] for story in score_matrix.stories],
            [int(topic_id) for topic_id in score_matrix.topics],
        )
        scores[cells] = score_matrix.values
    for column, training_topic in enumerate(training_topics.values()):
        on_topic[training_topic.targets, column] = True
    is_scored = ~np.isnan(scores)
    weights = np.where(on_topic, 1 / on_topic.sum(axis=0), 1 / np.maximum(is_scored.sum(axis=0), 100))

    def find_best_threshold(trial_mask: np.ndarray, costs: CostFunction) -> float:
        curve = compute_det_curve(scores[trial_mask], on_topic[trial_mask], weights[trial_mask])
        return float(np.nextafter(curve.find_min_cost_threshold(costs)[0], -np.inf))

    size_buckets = get_size_bucket(
        np.array([len(training_topic.examples) for training_topic in training_topics.values()])
    )
    sources = np.array([story.source if settings.per_source else "" for story in stories])
    thresholds, high_precision_thresholds = {}, {}
    for size_bucket in set(size_buckets.tolist()):
        trials = is_scored & (size_buckets == size_bucket)
        thresholds[size_bucket, ""], high_precision_thresholds[size_bucket] = (
            find_best_threshold(trials, TOPIC_COSTS["tdt2"]),
            find_best_threshold(trials, HIGH_PRECISION_COSTS),
        )
        for source, targets in Counter(sources[np.nonzero(trials & on_topic)[0]].tolist()).items():
            if source and targets >= MIN_SOURCE_TARGETS:
                thresholds[size_bucket, source] = find_best_threshold(
                    trials & (sources == source)[:, None], TOPIC_COSTS["tdt2"]
                )
    return replace(settings, thresholds=thresholds, high_precision_thresholds=high_precision_thresholds)
