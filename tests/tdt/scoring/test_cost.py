import pytest

from tdt.scoring.cost import (
    SEGMENTATION_COSTS,
    TOPIC_COSTS,
    ErrorCounts,
    ErrorRates,
    compute_mean_rates,
    compute_pooled_rates,
)


def test_cost_matches_cmu_report():
    assert round(TOPIC_COSTS["tdt2"].compute_cost(ErrorRates(0.0765, 0.0013)), 4) == 0.0028


@pytest.mark.parametrize(
    ("costs", "divisor"),
    [
        (TOPIC_COSTS["tdt2"], 0.02),
        (TOPIC_COSTS["tdt3"], 0.02),
        (SEGMENTATION_COSTS["tdt2"], 0.3),
        (SEGMENTATION_COSTS["tdt3"], 0.21),
    ],
)
def test_normalized_cost_divides_by_best_trivial_system(costs, divisor):
    rates = ErrorRates(0.2, 0.1)
    assert costs.compute_normalized_cost(rates) == pytest.approx(costs.compute_cost(rates) / divisor)


def test_pooled_and_mean_rates_weight_topics_differently():
    topics = [ErrorCounts(0, 9, 0, 10), ErrorCounts(1, 1, 3, 30)]
    assert compute_pooled_rates(topics) == pytest.approx((0.1, 0.075))
    assert compute_mean_rates(topics) == pytest.approx((0.5, 0.05))


def test_mean_miss_rate_skips_topic_without_targets():
    assert compute_mean_rates([ErrorCounts(1, 2, 0, 10), ErrorCounts(0, 0, 2, 10)]) == pytest.approx(
        (0.5, 0.1)
    )
