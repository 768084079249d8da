from datetime import date, timedelta

import numpy as np
import pytest

from tdt.stories import Story
from tdt.tracking import track_topics
from tdt.tracking.classifiers import ClassifierTracker, TrackerSettings
from tdt.tracking.dtree import (
    DecisionTreeFactory,
    TreeSettings,
    build_tree,
    compute_information_gain,
    score_story,
)
from tdt.tracking.knn import KnnFactory, score_knn_a, score_knn_b

NEGATIVES = ["market shares rose", "council budget talks", "school exam results", "weather stays mild"] * 6


def build_stream(*texts, sources=()):
    sources = [*[""] * (len(texts) - len(sources)), *sources]
    return [
        Story(str(n), text, date=date(1998, 1, 1) + timedelta(n), file=str(n), source=source)
        for n, (text, source) in enumerate(zip(texts, sources, strict=True))
    ]


def list_decisions(tracker, example, *later, earlier=NEGATIVES, sources=()):
    stories = build_stream(*earlier, example, *later, sources=sources)
    actual = track_topics(tracker, stories, {"topic": [stories[len(earlier)]]})
    return [match.decision for scores in actual for match in scores.list_matches(include_negatives=True)]


def build_stump_tracker(**settings):
    return ClassifierTracker(DecisionTreeFactory(TreeSettings(m_of_n=(1, 1), **settings)))


def test_knn_scores_match_formulas():
    similarity = np.array([[0.9, 0.1, 0.6, 0.5, 0.4, 0.2]])  # Two positives, then four negatives.
    assert score_knn_a(similarity, 2, k=4) == pytest.approx([0.9 - 1.5])
    assert score_knn_b(similarity, 2, k=4, k1=2, k2=2) == pytest.approx([0.9 - 0.55])


def test_information_gain_ignores_negative_features():
    labels = np.array([True, True, False, False])
    assert compute_information_gain(np.c_[labels, ~labels, [1, 0, 1, 0]], labels) == pytest.approx(
        [np.log(2), 0, 0]
    )


def test_node_tests_m_of_n_features():
    feature_matrix = np.array([[1, 1, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0]], bool)
    tree = build_tree(
        feature_matrix, np.array([True, False, False]), np.arange(4), TreeSettings(m_of_n=(2, 3))
    )
    assert [score_story(tree, frozenset(story)) > 0.5 for story in ([0, 2], [0, 3], [0, 1, 2])] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(("purity", "accepted"), [(0.5, True), (0.9, False)])
def test_tree_stops_at_purity_threshold(purity, accepted):
    feature_matrix = np.array([[1, 1], [1, 0], [0, 1], [0, 0]], bool)
    tree = build_tree(
        feature_matrix, np.arange(4) == 0, np.arange(2), TreeSettings(m_of_n=(1, 1), purity=purity)
    )
    assert (score_story(tree, frozenset([0])) > 0.5) == accepted


def test_tie_prefers_word_near_beginning():
    later = "ferry market", "market shares ferry"
    assert list_decisions(build_stump_tracker(beginning_words=1), "ferry sinks", *later) == [True, False]


def test_tie_prefers_higher_tf_idf():
    assert list_decisions(build_stump_tracker(), "ferry sinks sinks", "ferry", "sinks") == [False, True]


def test_tie_prefers_collocation():
    later = "hong kong", "kong hong"
    assert list_decisions(build_stump_tracker(max_bigrams=1), "hong kong hong kong", *later) == [True, False]


def test_repeated_word_feature_separates_mentions():
    later = "market market", "market"
    assert list_decisions(build_stump_tracker(use_repeated_words=True), "market market", *later) == [
        True,
        False,
    ]


def test_negatives_are_limited_to_latest():
    earlier = ["ferry"] * 3 + NEGATIVES
    assert list_decisions(build_stump_tracker(max_negatives=10), "ferry", "ferry", earlier=earlier) == [True]
    assert list_decisions(build_stump_tracker(), "ferry", "ferry", earlier=earlier) == [False]


def test_time_window_rejects_late_stories():
    tracker = ClassifierTracker(KnnFactory("knn-b"), TrackerSettings(window_days=2))
    assert list_decisions(tracker, *["ferry sinks"] * 4) == [True, True, False]


@pytest.mark.parametrize("adapt", [True, False])
def test_adaptation_follows_topic_drift(adapt):
    tracker = ClassifierTracker(KnnFactory("knn-b"), TrackerSettings(adapt=adapt))
    later = "ferry sinks captain arrested", "captain arrested"
    assert list_decisions(tracker, "ferry sinks", *later) == [True, adapt]


def test_per_source_classifier_uses_source_negatives():
    tracker = ClassifierTracker(KnnFactory("knn-a"), TrackerSettings(per_source=True))
    sources = ["Shipping"] * 24 + ["Wire"] * 24 + ["Wire", "Wire", "Shipping"]
    earlier = ["ferry timetable"] * 24 + NEGATIVES
    assert list_decisions(tracker, "ferry sinks", "ferry", "ferry", earlier=earlier, sources=sources) == [
        True,
        False,
    ]


def test_excluded_stories_are_not_negatives():
    earlier = ["ferry sinks"] * 2 + NEGATIVES
    for excluded_ids, accepted in ({"topic": {"0", "1"}}, True), ({}, False):
        tracker = ClassifierTracker(KnnFactory("knn-a"), excluded_negatives=excluded_ids)
        assert list_decisions(tracker, "ferry sinks", "ferry sinks", earlier=earlier) == [accepted]
