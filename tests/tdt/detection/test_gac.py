from dataclasses import replace
from datetime import timedelta

import pytest

from tdt.detection import detect_topics, gac
from tdt.detection.gac import GacSettings, GroupAverageDetector, train_gac
from tests.support.news import generate_stories, get_reference_groups, group_by_label

NEWS = generate_stories()


def detect_groups(detector, stories):
    return group_by_label(
        (placement.story, placement.topic) for placement in detect_topics(detector, stories)
    )


def repeat_story(days, **changes):
    """Return copies of one story, each in its own file, dated `days` after the original."""
    first = NEWS[0]
    return [
        replace(first, id=str(day), file=str(day), date=first.date + timedelta(day), **changes)
        for day in days
    ]


@pytest.mark.parametrize("deferral", [1, 10, 100])
def test_trained_detector_groups_events(deferral):
    assert detect_groups(train_gac(generate_stories(seed=1), deferral), NEWS) == get_reference_groups(NEWS)


def test_decay_is_measured_from_latest_story():
    def count_topics(days):
        return len(
            detect_groups(
                GroupAverageDetector(1, GacSettings(threshold=0.4, half_life_days=10)), repeat_story(days)
            )
        )

    assert count_topics([0, 10, 20, 30, 40]) == 1
    assert count_topics([0, 40]) == 2


def test_source_threshold_overrides_default():
    settings = GacSettings(source_thresholds={"Strict": 1.1})
    assert len(detect_groups(GroupAverageDetector(1, settings), repeat_story([0, 1], source="Wire"))) == 1
    assert len(detect_groups(GroupAverageDetector(1, settings), repeat_story([0, 1], source="Strict"))) == 2


def test_idle_topics_are_evicted(monkeypatch):
    monkeypatch.setattr(gac, "MAX_ACTIVE_TOPICS", 6)
    assert detect_groups(train_gac(generate_stories(seed=1), 2), NEWS) == get_reference_groups(NEWS)
