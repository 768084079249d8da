"""The learning curve of a simulated indexer, who reviews in the queue's order or at random.

    python -m tests.benchmarks.simulated_indexer CORPORA/latah CORPORA/ctrl-shift [--plot FILE]

The indexer applies the corpus's labels. Models are scored on folds that the indexer never sees.
Each run assigns new segment ids, which changes the queue's initial random sample.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from scipy import stats

from archive.indexing.ml.prediction import compute_review_priorities
from archive.offline.command_io import write_report
from classify import Model, Options, metrics, serialization
from classify.auto import classifier
from classify.auto.ranker import RANKER_FORMAT_VERSION, Ranker
from classify.thesaurus import Thesaurus
from tests.benchmarks.labelled_corpora import LabelledCorpus

REVIEWED_COUNTS = [10, 25, 50, 100, 250, 500]  # Automatic training starts at 10.
SMALL_CORPUS_SEGMENTS = 1000  # A smaller corpus is tested on each of its folds in turn.


def mask_unreviewed_labels(recordings, reviewed_ids):
    def mask_segment(segment):
        return segment if segment.id in reviewed_ids else replace(segment, confirmed=(), complete=False)

    return [
        replace(recording, segments=list(map(mask_segment, recording.segments))) for recording in recordings
    ]


def order_by_priority(model, recordings):
    priorities = {}
    is_trained = any(segment.complete for recording in recordings for segment in recording.segments)
    for recording, rankings in zip(recordings, model.label(recordings), strict=True):
        priorities |= compute_review_priorities(recording, rankings, is_trained=is_trained)
    return sorted(priorities, key=priorities.get, reverse=True)


def build_random_order(seed):
    def order_randomly(model, recordings):
        unreviewed_ids = [
            segment.id for recording in recordings for segment in recording.segments if not segment.complete
        ]
        return Random(seed).sample(unreviewed_ids, len(unreviewed_ids))

    return order_randomly


def compute_scores(model, test_recordings):
    """Return the clipped R-precision of each segment in each facet."""
    pairs = [
        ([suggestion.uri for suggestion in ranking], segment.confirmed)
        for recording, rankings in zip(test_recordings, model.label(test_recordings), strict=True)
        for segment, ranking in zip(recording.segments, rankings, strict=True)
        if segment.text
    ]
    return np.concatenate(
        [values for _, values in sorted(metrics.compute_precisions(pairs, model.terms).items())]
    )


def iter_learning_curve(corpus, fold, order_segments, train_model, seed):
    """Yield (reviewed count, scores) after each step. Each step reorders with the latest model."""
    pool = [
        replace(
            recording,
            segments=[replace(segment, id=f"{seed} {segment.id}") for segment in recording.segments],
        )
        for recording in corpus.exclude_folds(fold)
    ]
    reviewed_ids, model = set(), train_model([])
    labelled_ids = {
        segment.id
        for recording in pool
        for segment in recording.segments
        if segment.complete and segment.text
    }
    for target_count in REVIEWED_COUNTS:
        candidate_ids = [
            segment_id
            for segment_id in order_segments(model, mask_unreviewed_labels(pool, reviewed_ids))
            if segment_id in labelled_ids
        ]
        reviewed_ids.update(candidate_ids[: target_count - len(reviewed_ids)])
        model = train_model(mask_unreviewed_labels(pool, reviewed_ids))
        yield len(reviewed_ids), compute_scores(model, corpus.folds[fold])


def simulate_review(corpus, folds, seed_count, ranker):
    thesaurus = Thesaurus(corpus.terms)

    def train_model(recordings):
        return Model(
            thesaurus,
            classifier.train_auto_classifier(thesaurus, recordings, Options(), lambda *_: None, ranker),
        )

    def run_simulation(order_segments, seed):
        """Return the smallest reviewed count and the mean score of each step."""
        steps = zip(
            *(iter_learning_curve(corpus, fold, order_segments, train_model, seed) for fold in folds),
            strict=True,
        )
        return [
            (min(size for size, _ in step), np.concatenate([scores for _, scores in step]).mean())
            for step in steps
        ]

    untrained_score = float(
        np.concatenate([compute_scores(train_model([]), corpus.folds[fold]) for fold in folds]).mean()
    )
    yield {"corpus": corpus.name, "reviewed": 0, "queue": untrained_score, "random": untrained_score}
    queue_runs = np.array([run_simulation(order_by_priority, seed) for seed in range(seed_count)])
    random_runs = np.array([run_simulation(build_random_order(seed), seed) for seed in range(seed_count)])
    for (sizes, queue_scores), (_, random_scores) in zip(
        queue_runs.transpose(1, 2, 0), random_runs.transpose(1, 2, 0), strict=True
    ):
        deltas = queue_scores - random_scores
        margin = stats.t.ppf(0.975, seed_count - 1) * stats.sem(deltas)
        yield {
            "corpus": corpus.name,
            "reviewed": int(sizes.min()),
            "queue": float(queue_scores.mean()),
            "random": float(random_scores.mean()),
            "difference (95%)": f"{deltas.mean():+.3f} ± {margin:.3f}",
            "worst run": float(min(*queue_scores, *random_scores)),
        }


def plot_curves(rows, path):
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(row["corpus"] for row in rows))
    figure = Figure(figsize=(4.2 * len(names), 3.2), layout="constrained")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        corpus_rows = [row for row in rows if row["corpus"] == name]
        for order_name, line_style in (("queue", "o-"), ("random", "s--")):
            axes.plot(
                [row["reviewed"] for row in corpus_rows],
                [row[order_name] for row in corpus_rows],
                line_style,
                label=order_name,
                ms=4,
            )
        axes.set(title=name, xlabel="segments reviewed", ylabel="clipped R-precision")
        axes.legend()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--folds", nargs="+", type=int, help="test folds")
    parser.add_argument("--seeds", type=int, default=8, help="number of runs to average")
    parser.add_argument(
        "--rankers", type=Path, help="a directory with CORPUS.npz, fitted without that corpus"
    )
    parser.add_argument("--plot", type=Path)
    options, rows = parser.parse_args(), []
    for corpus in map(LabelledCorpus.from_directory, options.corpora):
        is_small = (
            sum(len(recording.segments) for recording in corpus.exclude_folds()) < SMALL_CORPUS_SEGMENTS
        )
        folds = options.folds or (corpus.test_folds if is_small else corpus.test_folds[:1])
        ranker = None
        if options.rankers:
            with (options.rankers / f"{corpus.name}.npz").open("rb") as file:
                ranker = serialization.read_struct(file, Ranker, RANKER_FORMAT_VERSION)
        rows += simulate_review(corpus, folds, options.seeds, ranker)
    write_report(rows, as_json=False)
    if options.plot:
        plot_curves(rows, options.plot)


if __name__ == "__main__":
    main()
