import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdt.scoring.cost import CostFunction, ErrorRates
from tdt.scoring.det import compute_det_curve, plot_det


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans(), st.integers(1, 3))))
def test_curve_matches_rates_at_each_threshold(trials):
    trials = [*trials, (2, True, 1), (3, False, 1)]
    curve = compute_det_curve(*zip(*trials, strict=True))

    def compute_acceptance_rate(is_target, threshold):
        weights = [(weight, score >= threshold) for score, target, weight in trials if target == is_target]
        return sum(weight for weight, is_accepted in weights if is_accepted) / sum(
            weight for weight, _ in weights
        )

    assert curve.miss == pytest.approx(
        [1 - compute_acceptance_rate(True, level) for level in curve.thresholds]
    )
    assert curve.false_alarm == pytest.approx(
        [compute_acceptance_rate(False, level) for level in curve.thresholds]
    )


def test_min_cost_threshold_separates_classes():
    curve = compute_det_curve([0.9, 0.7, 0.4, 0.1], [True, True, False, False])
    assert curve.find_min_cost_threshold(CostFunction(0.5)) == (0.7, ErrorRates(0, 0))


def test_plot_labels_curves_and_points(tmp_path):
    curve = compute_det_curve([0.9, 0.7, 0.4, 0.1], [True, False, True, False])
    plot_det(tmp_path / "det.svg", {"swept": curve}, {"decided": ErrorRates(0.1, 0)}, title=r"$\oops$")
    svg = (tmp_path / "det.svg").read_text()
    assert "swept" in svg
    assert "decided" in svg
