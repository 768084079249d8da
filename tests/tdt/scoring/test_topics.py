from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdt.scoring.cost import TOPIC_COSTS, ErrorCounts, compute_mean_rates, compute_pooled_rates
from tdt.scoring.detection import ClusterAssignment, build_detection_results, compute_b_cubed, match_topics
from tdt.scoring.pointers import NO_DECISION, PointerDecision, SystemDecision, map_by_impulse, map_by_majority
from tdt.scoring.topic_results import TopicResult, compute_topic_weighted_curve

COSTS = TOPIC_COSTS["tdt2"]
clusterings = st.lists(
    st.builds(
        ClusterAssignment,
        st.sampled_from(["a", "b", None]),
        st.integers(0, 3),
        st.just(0.5),
        st.sampled_from("xy"),
    )
).map(lambda stories: [*stories, ClusterAssignment("a", 0, 0.5, "x"), ClusterAssignment("a", 1, 0.5, "x")])


def test_match_topics_minimizes_cost_or_misses():
    stories = [
        ClusterAssignment("a", "small"),
        *[ClusterAssignment("a", "giant")] * 2,
        *[ClusterAssignment(None, "giant")] * 97,
    ]
    assert match_topics(stories, COSTS)["a"].errors == ErrorCounts(2, 3, 0, 97)
    assert match_topics(stories, COSTS, minimize_misses=True)["a"].errors == ErrorCounts(1, 3, 97, 97)


@given(clusterings)
def test_topic_cost_is_at_most_all_miss_cost(stories):
    assert all(
        COSTS.compute_cost(match.errors.rates) <= 0.02 for match in match_topics(stories, COSTS).values()
    )


@given(clusterings)
def test_source_errors_sum_to_topic_errors(stories):
    matches = match_topics(stories, COSTS)
    for match, result in zip(matches.values(), build_detection_results(stories, matches), strict=True):
        assert result.count_errors("x") + result.count_errors("y") == result.count_errors() == match.errors


@given(clusterings)
def test_b_cubed_matches_definition(stories):
    def compute_agreement(story, field):
        same_group = [other for other in stories if getattr(other, field) == getattr(story, field)]
        return sum(other[:2] == story[:2] for other in same_group) / len(same_group)

    labeled_stories = [story for story in stories if story.topic]
    expected = [
        sum(compute_agreement(story, field) for story in labeled_stories) / len(labeled_stories)
        for field in ("cluster", "topic")
    ]
    assert compute_b_cubed(stories)[:2] == pytest.approx(expected)


def test_curve_contains_topic_weighted_decision():
    results = [
        TopicResult.from_trials(
            [(0.9, True, True, ""), (0.6, True, False, "")], Counter({"": 4}), Counter({"": 14})
        ),
        TopicResult.from_trials(
            [(0.7, True, True, ""), (0.2, False, False, "")], Counter({"": 1}), Counter({"": 6})
        ),
    ]
    curve, errors = compute_topic_weighted_curve(results), [result.count_errors() for result in results]
    index = curve.thresholds.tolist().index(0.6)
    assert (curve.miss[index], curve.false_alarm[index]) == pytest.approx(compute_mean_rates(errors))
    assert compute_mean_rates(errors) != compute_pooled_rates(errors)


def test_majority_decision_weights_by_length():
    pointers = [
        PointerDecision(1, SystemDecision(None, False, 0.0)),
        PointerDecision(11, SystemDecision(None, True, 1.0)),
    ]
    assert map_by_majority(pointers, 1, 21) == SystemDecision(None, True, 0.5)
    assert map_by_majority(pointers, 1, 17) == SystemDecision(None, False, 0.375)


def test_majority_topic_breaks_ties_by_score():
    pointers = [
        PointerDecision(1, SystemDecision("a", True, 0.1)),
        PointerDecision(11, SystemDecision("b", True, 0.9)),
    ]
    assert [map_by_majority(pointers, 1, end).topic for end in (20, 21)] == ["a", "b"]


def test_story_before_first_pointer_is_no():
    assert map_by_majority([PointerDecision(50, SystemDecision(None, True, 1.0))], 1, 20) == NO_DECISION


def test_impulse_selects_highest_score():
    pointers = [
        PointerDecision(pointer, SystemDecision(None, True, score))
        for pointer, score in ((1, 0.9), (5, 0.2), (7, 0.4))
    ]
    assert map_by_impulse(pointers, 5, 9).score == 0.4
    assert map_by_impulse(pointers, 2, 5) == NO_DECISION


@given(st.lists(st.tuples(st.integers(1, 9), st.sampled_from("ab"), st.booleans()), min_size=1))
def test_pointers_at_story_starts_round_trip(stories):
    starts = list(accumulate((length for length, _, _ in stories), initial=1))
    pointers = [
        PointerDecision(start, SystemDecision(topic, decision, 1.0))
        for start, (_, topic, decision) in zip(starts, stories, strict=False)
    ]
    for rule in (map_by_majority, map_by_impulse):
        assert [
            rule(pointers, found_match.pointer, end)
            for found_match, end in zip(pointers, starts[1:], strict=True)
        ] == [item.system_decision for item in pointers]
