import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classify import Term
from classify.metrics import bootstrap_mean, clipped_r_precision, evaluate_rankings


def test_clipped_r_precision_matches_paper_figure_3():
    def make_prediction(facet, true_count, hits):
        ranking = [f"{facet}{n if marker == 'x' else n + 10}" for n, marker in enumerate(hits)]
        return ranking, [f"{facet}{n}" for n in range(true_count)]

    terms = {
        f"{facet}{n}": Term(f"{facet}{n}", [], facet) for facet in ("concept", "place") for n in range(20)
    }
    concepts = [
        make_prediction("concept", 8, "x--x--xx"),
        make_prediction("concept", 7, "-x----x"),
        make_prediction("concept", 3, "--x---"),
    ]
    places = [
        make_prediction("place", 5, "x---x"),
        make_prediction("place", 6, "---xxx"),
        make_prediction("place", 2, "x---"),
    ]
    intervals = evaluate_rankings(
        [(c[0] + p[0], c[1] + p[1]) for c, p in zip(concepts, places, strict=True)], terms
    )
    assert intervals["concept"].mean == pytest.approx(5 / 18)
    assert intervals["place"].mean == pytest.approx(1 / 3)


def test_clipped_r_precision_counts_duplicate_term_once():
    assert clipped_r_precision(["a", "a", "x"], {"a", "b"}, 6) == 0.5


def test_evaluation_skips_facet_without_true_terms():
    terms = {"a": Term("a", []), "p": Term("p", [], "place")}
    assert set(evaluate_rankings([(["p", "a"], ["a", "retired"])], terms)) == {"concept"}


@settings(derandomize=True, max_examples=50)
@given(
    st.lists(st.text("abcdef", max_size=2)),
    st.sets(st.text("abcdef", max_size=2), min_size=1),
    st.integers(1, 8),
)
def test_clipped_r_precision_is_bounded_and_one_for_perfect_ranking(ranking, true_uris, clip):
    assert 0 <= clipped_r_precision(ranking, true_uris, clip) <= 1
    assert clipped_r_precision([*true_uris, *ranking], true_uris, clip) == 1


def test_bootstrap_interval_approximates_normal_interval():
    interval = bootstrap_mean([0, 1] * 200)
    assert (interval.low, interval.high) == pytest.approx((0.451, 0.549), abs=0.01)
