from dataclasses import replace
from datetime import date
from io import BytesIO

import pytest

from tdt.stories import Story, group_indexes_by_topic, source_files
from tdt.tracking import Tracker, track_topics
from tdt.tracking.classifiers import TrackerSettings, train_classifiers
from tdt.tracking.dtree import DecisionTreeFactory, TreeSettings
from tdt.tracking.knn import KnnFactory
from tdt.tracking.training import train_tracker
from tests.support.news import generate_stories

NEWS = generate_stories(stories_per_event=6)
TRAINING_STORIES = [
    replace(story, text=story.text[::-1]) for story in generate_stories(stories_per_event=6, seed=1)
]
EVENTS = {topic: [NEWS[row] for row in rows] for topic, rows in group_indexes_by_topic(NEWS).items()}
TOPICS = {topic: stories[:2] for topic, stories in EVENTS.items()}
FLOOD = EVENTS["event0-0"]
METHODS = {
    "untrained": Tracker,
    "auto": lambda: train_tracker(TRAINING_STORIES),
    "knn-a": lambda: train_classifiers(lambda: KnnFactory("knn-a"), TRAINING_STORIES, TrackerSettings()),
    "knn-b": lambda: train_classifiers(
        lambda: KnnFactory("knn-b"), TRAINING_STORIES, TrackerSettings(adapt=True)
    ),
    "dtree": lambda: train_classifiers(
        DecisionTreeFactory, TRAINING_STORIES, TrackerSettings(per_source=True, adapt=True)
    ),
    "bigrams": lambda: train_classifiers(
        lambda: DecisionTreeFactory(TreeSettings(max_bigrams=5)), TRAINING_STORIES, TrackerSettings()
    ),
}


def collect_matches(tracker, stories, topics, include_negatives=False):
    return {
        found_match
        for actual in track_topics(tracker, stories, topics)
        for found_match in actual.list_matches(include_negatives=include_negatives)
    }


def build_tracker(examples, off_topic=()):
    tracker = Tracker()
    for file in source_files(NEWS):
        tracker.add_file(file)
    tracker.follow("mine", examples, off_topic)
    return tracker


@pytest.mark.parametrize("method", METHODS)
def test_tracker_finds_later_stories(method):
    actual = {(match.topic, match.story) for match in collect_matches(METHODS[method](), NEWS, TOPICS)}
    reference_values = {(topic, story.id) for topic, stories in EVENTS.items() for story in stories[2:]}
    assert len(actual ^ reference_values) <= len(reference_values) / 5


@pytest.mark.parametrize("method", METHODS)
def test_scores_are_independent_of_other_topics_and_later_files(method):
    complete = collect_matches(METHODS[method](), NEWS, TOPICS, include_negatives=True)
    part = collect_matches(
        METHODS[method](), NEWS[:40], {"event0-2": TOPICS["event0-2"]}, include_negatives=True
    )
    assert part
    assert part <= complete


def test_scoring_starts_after_last_example():
    scored = collect_matches(Tracker(), NEWS, {"flood": FLOOD[:2]}, include_negatives=True)
    assert {match.story for match in scored} == {story.id for story in NEWS[NEWS.index(FLOOD[1]) + 1 :]}


def test_incremental_run_with_saves_matches_batch():
    def run_stream(transform_tracker):
        tracker, actual = Tracker(), []
        tracker.follow("strike", TOPICS["event0-1"], off_topic=FLOOD[:1])
        tracker.follow("fire", TOPICS["event0-3"])
        for file in source_files(NEWS):
            actual += tracker.score_new(file).list_matches(include_negatives=True)
            tracker = transform_tracker(tracker)
        return actual

    def save_and_load(tracker):
        tracker.save(file := BytesIO())
        return Tracker.load(BytesIO(file.getvalue()))

    assert run_stream(save_and_load) == run_stream(lambda tracker: tracker)


def test_catch_up_scores_earlier_stories():
    others = [story for story in NEWS if story != FLOOD[0]]
    assert [found_match.story for found_match in build_tracker(FLOOD[:1]).catch_up("mine", others)] == [
        s.id for s in FLOOD[1:]
    ]


def test_off_topic_feedback_rejects_similar_stories():
    off_topic_story = replace(FLOOD[1], id="wrong", text=FLOOD[1].text + " insurance premiums" * 5)
    duplicate_stories = [replace(off_topic_story, id="again")]
    assert build_tracker(FLOOD[:1]).add_file(duplicate_stories)
    assert not build_tracker(FLOOD[:1], off_topic=[off_topic_story]).add_file(duplicate_stories)


def test_distant_or_empty_story_is_rejected():
    stories = [replace(FLOOD[1], id="old", date=date(1965, 3, 2)), Story("empty", "")]
    assert not build_tracker(FLOOD[:1]).add_file(stories)


def test_large_event_is_tracked_completely():
    stories = generate_stories(event_count=4, stories_per_event=120, stories_per_file=40)
    event = [story for story in stories if story.topics == ("event0-1",)]
    assert {
        found_match.story for found_match in collect_matches(Tracker(), stories, {"great": event[:1]})
    } == {s.id for s in event[1:]}


def test_unfollow_removes_topic():
    tracker = build_tracker(FLOOD[:1])
    tracker.unfollow("mine")
    assert tracker.topics == tracker.add_file([replace(FLOOD[1], id="copy")]) == []


def test_follow_requires_example():
    with pytest.raises(ValueError, match="example"):
        Tracker().follow("nothing", [])
