"""Measure the clipped R-precision of `auto` on each corpus, with a ranker fitted only on the other corpora.

python -m tests.benchmarks.labelling_accuracy CORPUS... [--ablate NAME...]
"""

import argparse
from collections import defaultdict
from pathlib import Path
from random import Random

import numpy as np

from archive.offline.command_io import write_report
from classify import Options
from classify.auto.batch import SegmentBatch
from classify.auto.classifier import AutoClassifier, build_validation_batch, cross_validate
from classify.datasets import encode_true_labels
from classify.paper.interpolation import compute_row_precisions
from classify.sparse import scatter_values
from classify.thesaurus import Thesaurus
from classify.types import get_display_limit
from tests.benchmarks.labelled_corpora import LabelledCorpus, subsample_labels
from tests.model_fitting.fit_ranker import build_training_batches, fit_ranker

FEATURE_GROUPS = ("learned", "lexical", "semantic", "temporal")
TRAINING_SIZES = (0, 5, 25, 100)
CALIBRATION_BIN_EDGES = np.array([0.05, 0.15, 0.3, 0.5, 0.7])


def iter_predictions(corpus, thesaurus, rankers, fold):
    """Yield `(condition name, test batch, probabilities)` on `fold` for each training size and ranker."""
    test_recordings, training_recordings = corpus.folds[fold], corpus.exclude_folds(fold)
    batch = SegmentBatch.from_recordings(test_recordings, thesaurus)
    subsets = {
        f"{size} segments": subsample_labels(training_recordings, size, Random(fold))
        for size in TRAINING_SIZES
    }
    for subset_name, recordings in (subsets | {"all": training_recordings}).items():
        result = cross_validate(thesaurus, recordings, Options(), lambda *_: None)
        test_batch = build_validation_batch(batch, test_recordings, result.base_models, thesaurus)
        for name, ranker in (rankers if subset_name == "all" else {subset_name: rankers["all"]}).items():
            classifier = AutoClassifier.from_cross_validation(result, ranker)
            yield name, test_batch, classifier.predict_probabilities(test_batch.features)


def evaluate_corpus(corpus, rankers):
    """Return formatted precision and calibration results on the test folds of `corpus`, by row title."""
    thesaurus, precisions = Thesaurus(corpus.terms), defaultdict(lambda: defaultdict(list))
    bin_count = len(CALIBRATION_BIN_EDGES) + 1
    score_sums, label_sums, bin_sizes = np.zeros((3, bin_count))
    for fold in corpus.test_folds:
        labels = encode_true_labels(corpus.folds[fold], thesaurus)
        for name, batch, probabilities in iter_predictions(corpus, thesaurus, rankers, fold):
            scores = scatter_values(probabilities, batch.features.candidates.columns, len(thesaurus))
            for facet, columns in thesaurus.facet_slices.items():
                rows, clip = np.flatnonzero(np.diff(labels[:, columns].indptr)), get_display_limit(facet)
                precisions[name][facet].extend(
                    compute_row_precisions(scores[rows][:, columns], labels[rows][:, columns], clip)
                )
            if name == "all":
                is_scorable = batch.sample_weights > 0
                bins = np.digitize(probabilities[is_scorable].ravel(), CALIBRATION_BIN_EDGES)
                score_sums += np.bincount(bins, probabilities[is_scorable].ravel(), bin_count)
                label_sums += np.bincount(bins, batch.labels[is_scorable].ravel(), bin_count)
                bin_sizes += np.bincount(bins, minlength=bin_count)
    results = {
        name: " / ".join(f"{np.mean(values):.3f}" for values in facets.values())
        for name, facets in precisions.items()
    }
    for edge, *sums, size in zip(
        CALIBRATION_BIN_EDGES, score_sums[1:], label_sums[1:], bin_sizes[1:], strict=True
    ):
        means = (f"{total / max(size, 1):.2f}" for total in sums)
        results[f"scores from {edge}: mean, fraction correct"] = ", ".join(means)
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument(
        "--ablate", nargs="+", default=[], help="corpora on which to ablate each feature group"
    )
    options = parser.parse_args()
    corpora = [LabelledCorpus.from_directory(directory) for directory in options.corpora]
    batches_by_corpus = {corpus.name: build_training_batches(corpus) for corpus in corpora}
    rows = defaultdict(dict)
    for corpus in corpora:
        other_batches = [
            b for name, batches in batches_by_corpus.items() if name != corpus.name for b in batches
        ]
        rankers = {"all": fit_ranker(other_batches)}
        if corpus.name in options.ablate:
            for group in FEATURE_GROUPS:
                rankers[f"all, without {group}"] = fit_ranker(other_batches, ablated_group=group)
        for name, result in evaluate_corpus(corpus, rankers).items():
            rows[name][corpus.name] = result
    write_report([{"trained on": name, **results} for name, results in rows.items()], as_json=False)


if __name__ == "__main__":
    main()
