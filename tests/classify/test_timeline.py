import numpy as np
import pytest
from scipy.stats import gaussian_kde

from classify import Recording, Segment
from classify.timeline import (
    DENSITY_GRID,
    SegmentTimeline,
    compute_relative_positions,
    compute_silverman_bandwidth,
    count_modes,
    estimate_time_density,
)


def test_positions_use_start_times():
    assert compute_relative_positions([Segment("", "a", 0, 30), Segment("", "a", 30, 120)]) == [0, 0.25]


def test_positions_fall_back_to_text_length():
    assert compute_relative_positions([Segment("", "a" * 29, 0, 1), Segment("", "a" * 9)]) == [0, 0.75]


def test_density_of_large_sample_uses_silverman_bandwidth():
    positions = np.concatenate([np.linspace(0.1, 0.2, 51), np.linspace(0.8, 0.9, 51)])
    bandwidth = 0.9 * positions.std(ddof=1) * len(positions) ** -0.2
    assert compute_silverman_bandwidth(positions) == pytest.approx(bandwidth)
    assert estimate_time_density(positions) == pytest.approx(
        gaussian_kde(positions, bandwidth / positions.std(ddof=1))(DENSITY_GRID)
    )
    assert count_modes(estimate_time_density(positions)) == 2


@pytest.mark.parametrize("positions", [[0.2, 0.8], [0.5], [0, 0, 0], [0, 1], [0.1] * 50 + [0.9] * 49])
def test_density_of_small_sample_is_unimodal(positions):
    assert count_modes(estimate_time_density(positions)) == 1


def test_shift_matrix_stays_within_recording():
    timeline = SegmentTimeline.from_recordings(
        [Recording("", [Segment("", "a")] * size) for size in (3, 0, 2)]
    )
    rows = np.arange(1, 6)
    assert (timeline.build_shift_matrix(1) @ rows).tolist() == [2, 3, 0, 5, 0]
    assert (timeline.build_shift_matrix(-2) @ rows).tolist() == [0, 0, 1, 0, 0]
