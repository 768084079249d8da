from dataclasses import replace
from math import log

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from scipy.stats import chi2_contingency, ttest_rel

from classify import Options, Recording, Segment, train
from classify.paper.experiment import LevelResults, run_experiment
from classify.paper.interpolation import (
    ComponentScores,
    InterpolationWeights,
    compute_row_precisions,
    evaluate_weight_grid,
    select_best_weights,
)
from classify.paper.okapi import OkapiKnn, compute_max_chi_square
from classify.paper.scorer import HALF_LIFE_WORDS, ScorerTrainingSet, add_decayed_counts, count_segment_stems
from classify.summaries import adapt_to_speech
from classify.thesaurus import Thesaurus
from classify.timeline import SegmentTimeline, estimate_time_density


def make_sparse(rows):
    return csr_array(np.array(rows, np.float32))


def compute_component_scores(terms, interviews, method, texts, **options):
    """Return the original, shifted and weighted scores of `texts`, each as one dict by URI per text."""
    thesaurus = Thesaurus(terms)
    training_set = ScorerTrainingSet(thesaurus, interviews, Options(**options))
    recordings = [Recording("", [Segment("", text, index, index + 1) for index, text in enumerate(texts)])]
    scores = training_set.fit_scorer(method).compute_scores(
        count_segment_stems(recordings, training_set.vocabulary), SegmentTimeline.from_recordings(recordings)
    )
    return [[dict(zip(thesaurus.uris, row, strict=True)) for row in matrix.toarray()] for matrix in scores]


def test_knn_score_sums_okapi_products_with_non_negative_idf():
    counts = make_sparse([[2, 1, 0], [0, 1, 0], [0, 1, 1], [0, 1, 1], [0, 2, 0]])
    knn = OkapiKnn.from_counts(counts, make_sparse([[1, 0]] + [[0, 1]] * 4), counts[:0], None)
    example_weight, query_weight = 2 / (0.5 + 1.5 * 3 / 2 + 2), 1 / (0.5 + 1.5 * 4 / 2 + 1)
    assert knn.compute_scores(make_sparse([[1, 3, 0]])).toarray()[0] == pytest.approx(
        [log(4.5 / 1.5) * example_weight * query_weight, 0]
    )


def test_time_shift_predicts_next_segment_and_uses_baseline_for_first(terms, interviews):
    original, shifted, _ = compute_component_scores(terms, interviews, "tsc", ["chaff straw", "", ""])
    assert shifted[0] == original[0]
    assert shifted[1]["logging"] > 0 == shifted[1]["childhood"]


def test_time_shift_supports_larger_offsets(terms, interviews):
    original, shifted, _ = compute_component_scores(
        terms, interviews, "tsc", ["chaff straw", "dolls", ""], shift=2
    )
    assert shifted[:2] == original[:2]
    assert shifted[2]["logging"] > 0 == shifted[2]["threshing"]


def test_label_weighting_multiplies_by_log_density(terms, interviews):
    original, _, weighted = compute_component_scores(terms, interviews, "tlw", ["dolls", "dolls"])
    density = estimate_time_density([0, 0.125] * 12)
    for row, grid_index in enumerate((0, 50)):
        expected = original[row]["childhood"] * np.log1p(density[grid_index])
        assert weighted[row]["childhood"] == pytest.approx(expected, rel=1e-4)


def test_sequence_model_predicts_frequent_successor(terms, interviews):
    _, shifted, _ = compute_component_scores(
        terms, interviews, "sequence", ["chaff straw", "dolls pension cedar"]
    )
    assert shifted[1]["logging"] > 0 == shifted[1]["childhood"]


def test_decay_halves_counts_per_half_life():
    timeline = SegmentTimeline.from_recordings([Recording("", [Segment("", "")] * 3)])
    counts = add_decayed_counts(make_sparse([[1, 0], [0, HALF_LIFE_WORDS], [0, 0]]), timeline).toarray()
    assert counts[:, 0] == pytest.approx([1, 1, 0.5], abs=0.01)


def test_chi_square_matches_scipy():
    word_counts, term_labels = [1, 1, 1, 0, 0, 0, 0, 1], [1, 1, 0, 0, 0, 0, 1, 1]
    expected = chi2_contingency([[3, 1], [1, 3]], correction=False).statistic
    assert compute_max_chi_square(
        make_sparse([word_counts]).T.tocsr(), make_sparse([term_labels]).T.tocsr()
    ) == pytest.approx([expected])


def test_feature_selection_is_separate_for_shifted_classifier(terms, interviews):
    scorer = ScorerTrainingSet(Thesaurus(terms), interviews, Options(features=5, shift=4)).fit_scorer("tsc")
    original, shifted = (set(np.flatnonzero(knn.idf)) for knn in (scorer.knn, scorer.shifted_knn))
    assert len(original) == len(shifted) == 5
    assert original != shifted


def test_weight_grid_matches_direct_evaluation():
    scores = ComponentScores(
        *(random_array((40, 20), density=0.4, format="csr", dtype=np.float32, rng=n) for n in range(3))
    )
    labels = make_sparse(np.random.default_rng(0).random((40, 20)).argsort() < 3)
    totals = evaluate_weight_grid(scores, labels, 2)
    for alpha, beta in [(100, 100), (0, 0), (37, 81), (0, 100)]:
        interpolated = scores.apply_weights(InterpolationWeights(alpha / 100, beta / 100))
        assert totals[alpha, beta] == pytest.approx(compute_row_precisions(interpolated, labels, 2).sum())


def test_weight_selection_respects_method_constraints():
    totals = np.zeros((101, 101))
    totals[37, 81], totals[59, 100] = 2, 1
    assert [select_best_weights(totals, method) for method in ("tsc+tlw", "tsc", "knn")] == [
        (0.37, 0.81),
        (0.59, 1),
        (1, 1),
    ]


def test_tuning_lowers_alpha_for_noisy_text(terms, interviews):
    def add_noise(segments):
        return [replace(s, text="chaff") if n % 2 else s for n, s in enumerate(segments)]

    model = train(terms, [replace(r, segments=add_noise(r.segments)) for r in interviews], "tsc")
    assert model.classifier.facet_weights["concept"].alpha < 1


def test_speech_adaptation_downweights_speech_and_summary_words():
    frequencies, weights = adapt_to_speech(np.array([1, 80, 10]), 100, np.array([90, 0, 10]), 100)
    assert frequencies.tolist() == [90, 80, 10]
    assert weights[1] < 0.2
    assert weights[0] == weights[2] == 1


def test_experiment_scores_each_segment_once_per_level(terms, interviews):
    concepts, places = run_experiment(Thesaurus(terms), interviews, None, Options(), lambda *_: None)
    assert [result.level for result in concepts.evaluate_levels()] == ["leaf", "one up, is-a"]
    assert [result.level for result in places.evaluate_levels()] == ["leaf"]
    assert sorted(np.bincount(concepts.folds)) == [8] * 8 + [16] * 2


def test_parent_level_counts_sibling_as_correct(terms, interviews):
    siblings = {"threshing": "logging", "logging": "threshing"}
    swapped = [
        replace(
            r, segments=[replace(s, confirmed=[siblings.get(u, u) for u in s.confirmed]) for s in r.segments]
        )
        for r in interviews
    ]
    leaf_level, parent_level = run_experiment(
        Thesaurus(terms), interviews, swapped, Options(), lambda *_: None
    )[0].evaluate_levels()
    assert (leaf_level.precisions["knn"].mean(), parent_level.precisions["knn"].mean()) == (0.5, 1)


def test_p_value_matches_scipy_paired_t_test():
    candidate, baseline = np.random.default_rng(0).random((2, 10))
    result = LevelResults("", "", np.arange(10), {"candidate": candidate, "baseline": baseline})
    assert result.compute_p_value("candidate", "baseline") == pytest.approx(
        ttest_rel(candidate, baseline).pvalue
    )
