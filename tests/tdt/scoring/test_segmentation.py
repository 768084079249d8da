import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.metrics.segmentation import pk

from tdt.scoring.cost import SEGMENTATION_COSTS, ErrorCounts
from tdt.scoring.det import compute_det_curve
from tdt.scoring.segmentation import ReferenceSegmentation, build_window_trials, count_window_errors

WORD_COUNT = 60
boundary_lists = st.sets(st.integers(1, WORD_COUNT - 1), max_size=8).map(sorted)


@given(boundary_lists, boundary_lists, st.integers(1, 30))
def test_window_error_rate_matches_nltk_pk(reference_values, actual, k):
    def encode_boundaries(boundaries):
        return "".join("1" if word in boundaries else "0" for word in range(1, WORD_COUNT))

    errors = count_window_errors(ReferenceSegmentation([0, *reference_values], WORD_COUNT), actual, k)
    error_rate = (errors.misses + errors.false_alarms) / (errors.targets + errors.non_targets)
    assert error_rate == pytest.approx(pk(encode_boundaries(reference_values), encode_boundaries(actual), k))


def test_late_boundary_counts_misses_and_false_alarms():
    assert count_window_errors(ReferenceSegmentation([0, 100], 300), [110], 50) == ErrorCounts(
        10, 50, 10, 200
    )


def test_no_boundaries_cost_equals_prior():
    assert (
        SEGMENTATION_COSTS["tdt2"].compute_cost(
            count_window_errors(ReferenceSegmentation([0, 100], 300), [], 50).rates
        )
        == 0.3
    )


def test_counts_in_seconds_are_durations():
    assert count_window_errors(ReferenceSegmentation([2, 60.5], 120), [61.75], 15) == ErrorCounts(
        1.25, 15, 1.25, 88
    )


def test_windows_inside_non_stories_are_skipped():
    reference = ReferenceSegmentation([0, 100, 200, 300], 400, [True, False, False, True])
    assert count_window_errors(reference, [100, 180, 300], 50) == ErrorCounts(0, 100, 0, 100)


def test_file_shorter_than_window_has_no_trials():
    assert count_window_errors(ReferenceSegmentation([0, 10], 30), [20], 50) == ErrorCounts()


def test_det_curve_matches_window_errors():
    reference, positions, scores = (
        ReferenceSegmentation([0, 100], 300),
        np.array([40, 110, 220]),
        np.array([0.2, 0.9, 0.5]),
    )
    curve = compute_det_curve(*build_window_trials(reference, positions, scores, 50))
    for threshold, *rates in list(zip(curve.thresholds, curve.miss, curve.false_alarm, strict=True))[:4]:
        assert rates == pytest.approx(
            count_window_errors(reference, positions[scores >= threshold], 50).rates
        )
