from dataclasses import replace
from datetime import date
from io import BytesIO

import pytest

from tdt.detection import Detector, detect_topics
from tdt.detection import detector as detector_module
from tdt.detection.training import train_detector
from tdt.scoring.detection import compute_cost_and_f1
from tdt.state import StateError
from tdt.stories import Story, source_files
from tdt.tracking import Tracker
from tests.support.news import generate_stories, get_reference_groups, group_by_label

NEWS = generate_stories()
FLOOD = [story for story in NEWS if story.topics == ("event0-0",)]


def detect_topic_ids(detector, stories):
    return {placement.story: placement.topic for placement in detect_topics(detector, stories)}


def save_to_buffer(state):
    state.save(file := BytesIO())
    file.seek(0)
    return file


def detect_topic_of_copy(detector, story):
    return detect_topic_ids(detector, [replace(story, id="copy")])["copy"]


@pytest.mark.parametrize("deferral", [1, 10, 100])
def test_untrained_detector_groups_events(deferral):
    cost, f1 = compute_cost_and_f1(NEWS, list(detect_topic_ids(Detector(deferral), NEWS).values()))
    assert f1 > 0.9
    assert cost == 0 or deferral == 1


def test_placement_settles_when_file_leaves_window():
    detector, files = Detector(deferral=3), list(source_files(NEWS))
    first, second, third = (detector.add_file(file) for file in files[:3])
    assert [(p.story, p.settled) for p in first] == [(story.id, False) for story in files[0]]
    assert not any(placement.settled for placement in second)
    assert [p.story for p in third if p.settled] == [story.id for story in files[0]]


def test_settled_placements_are_final():
    early, complete = detect_topic_ids(Detector(3), NEWS[:32]), detect_topic_ids(Detector(3), NEWS)
    assert all(early[story.id] == complete[story.id] for story in NEWS[:24])


def test_incremental_run_with_saves_matches_batch(monkeypatch):
    monkeypatch.setattr(detector_module, "MAX_BUFFERED_STORIES", 30)
    detector, placements = Detector(3), []
    for file in source_files(NEWS):
        placements += [placement for placement in detector.add_file(file) if placement.settled]
        detector = Detector.load(save_to_buffer(detector))
    assert placements + detector.flush() == list(detect_topics(Detector(3), NEWS))


def test_buffer_is_bounded_and_evicts_idle_topics(monkeypatch):
    monkeypatch.setattr(detector_module, "MAX_BUFFERED_STORIES", 30)
    actual = detect_topic_ids(detector := Detector(2), NEWS)
    assert len(detector.story_ids) < 40
    assert actual[NEWS[0].id] not in detector.get_active_topics()
    assert actual[NEWS[-1].id] in detector.get_active_topics()


def test_late_old_news_keeps_current_topics(monkeypatch):
    monkeypatch.setattr(detector_module, "MAX_BUFFERED_STORIES", 30)
    today = generate_stories(start=date(2024, 5, 1))
    old = [replace(s, id=f"old-{s.id}") for s in generate_stories(start=date(1985, 5, 1))]
    actual = detect_topic_ids(detector := Detector(2), today + old)
    assert not {actual[story.id] for story in today} & {actual[story.id] for story in old}
    assert group_by_label((story.id, actual[story.id]) for story in old) == get_reference_groups(old)
    assert detect_topic_of_copy(detector, today[-1]) == actual[today[-1].id]


def test_long_file_places_every_story(monkeypatch):
    monkeypatch.setattr(detector_module, "MAX_PENDING_STORIES", 250)
    stories = [replace(story, file="one") for story in generate_stories(event_count=90)]
    assert [placement.story for placement in detect_topics(Detector(), stories)] == [
        story.id for story in stories
    ]


def test_large_event_stays_one_topic():
    stories = generate_stories(event_count=4, stories_per_event=120, stories_per_file=40)
    assert group_by_label(detect_topic_ids(Detector(2), stories).items()) == get_reference_groups(stories)


def test_empty_stories_are_singletons():
    stories = [
        Story("empty", ""),
        Story("blank", " "),
        Story("dots", "..."),
        Story("more dots", "..."),
        *FLOOD,
    ]
    actual = detect_topic_ids(Detector(), stories)
    assert [actual[story.id] for story in stories[:4]] == ["empty", "blank", "dots", "more dots"]


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_single_case_text_is_grouped(case):
    stories = [replace(story, text=case(story.text)) for story in NEWS]
    assert group_by_label(detect_topic_ids(Detector(), stories).items()) == get_reference_groups(NEWS)


@pytest.mark.parametrize("deferral", [1, 100], ids=["settled", "waiting"])
class TestManualChanges:
    @pytest.fixture
    def actual(self, deferral):
        self.detector = Detector(deferral)
        return {p.story: p.topic for file in source_files(NEWS[:24]) for p in self.detector.add_file(file)}

    def test_merge_redirects_new_stories(self, actual):
        other = actual[NEWS[23].id]
        self.detector.merge(actual[FLOOD[0].id], into=other)
        assert detect_topic_of_copy(self.detector, FLOOD[-1]) == other

    def test_move_redirects_new_stories(self, actual):
        self.detector.move([story.id for story in FLOOD], "by hand")
        assert detect_topic_of_copy(self.detector, FLOOD[-1]) == "by hand"

    def test_removed_stories_get_no_links(self, actual):
        self.detector.remove([story.id for story in FLOOD])
        assert detect_topic_of_copy(self.detector, FLOOD[-1]) == "copy"


def test_training_learns_topic_granularity():
    def split_topics_by_source(stories):
        return [replace(story, topics=(story.topics[0] + story.source,)) for story in stories]

    def compute_f1(detector):
        return compute_cost_and_f1(
            split_topics_by_source(NEWS), list(detect_topic_ids(detector, NEWS).values())
        )[1]

    assert (
        compute_f1(Detector())
        < 0.8
        < 0.9
        < compute_f1(train_detector(split_topics_by_source(generate_stories(40, 8, seed=1))))
    )


def test_load_rejects_invalid_state():
    complete = save_to_buffer(Detector()).read()
    for file in BytesIO(complete[:-50]), BytesIO(b""), BytesIO(b"words"), save_to_buffer(Tracker()):
        with pytest.raises(StateError):
            Detector.load(file)
