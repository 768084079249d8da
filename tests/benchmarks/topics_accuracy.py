"""Score detection and tracking on the test split of each corpus.

python -m tests.benchmarks.topics_accuracy CORPUS... [--cmu]

A corpus is a directory as for fit_topics.py, with a task.json that gives the number of `examples`.
"""

import argparse
import json
from pathlib import Path

from archive.offline.command_io import write_report
from tdt.detection import Detector, detect_topics
from tdt.detection.gac import train_gac
from tdt.detection.training import train_detector
from tdt.scoring.cost import TOPIC_COSTS, ErrorCounts, compute_mean_rates
from tdt.scoring.detection import compute_cost_and_f1
from tdt.stories import group_indexes_by_topic
from tdt.tracking import Tracker, track_topics
from tdt.tracking.classifiers import TrackerSettings, train_classifiers
from tdt.tracking.dtree import DecisionTreeFactory
from tdt.tracking.knn import KnnFactory
from tdt.tracking.training import train_tracker
from tests.model_fitting.fit_topics import fit_detection, fit_tracking, read_split


def evaluate_detection(detector, stories):
    cost, f1 = compute_cost_and_f1(
        stories, [placement.topic for placement in detect_topics(detector, stories)]
    )
    return {"detection cost": cost, "B-cubed F1": f"{f1:.3f}"}


def evaluate_tracking(tracker, stories, example_count):
    topics = {
        topic: rows for topic, rows in group_indexes_by_topic(stories).items() if len(rows) > example_count
    }
    matched_ids, errors = {topic: set() for topic in topics}, []
    examples = {topic: [stories[row] for row in rows[:example_count]] for topic, rows in topics.items()}
    for scores in track_topics(tracker, stories, examples):
        for match in scores.list_matches():
            matched_ids[match.topic].add(match.story)
    for topic, rows in topics.items():
        target_ids, trial_count = (
            {stories[row].id for row in rows[example_count:]},
            len(stories) - rows[example_count - 1] - 1,
        )
        errors.append(
            ErrorCounts(
                len(target_ids - matched_ids[topic]),
                len(target_ids),
                len(matched_ids[topic] - target_ids),
                trial_count - len(target_ids),
            )
        )
    return {"tracking cost": TOPIC_COSTS["tdt2"].compute_cost(compute_mean_rates(errors))}


def iter_systems(training, other_streams, use_cmu_methods):
    """Yield (name, detector or None, tracker or None)."""
    if use_cmu_methods:
        yield "gac", train_gac(training), None
        yield "knn-a", None, train_classifiers(lambda: KnnFactory("knn-a"), training, TrackerSettings())
        yield "knn-b", None, train_classifiers(lambda: KnnFactory("knn-b"), training, TrackerSettings())
        yield "dtree", None, train_classifiers(DecisionTreeFactory, training, TrackerSettings())
        return
    yield "auto, trained", train_detector(training), train_tracker(training)
    yield "auto, as shipped", Detector(), Tracker()
    if other_streams:
        yield (
            "auto, corpus left out",
            Detector(model=fit_detection(other_streams)),
            Tracker(fit_tracking(other_streams)),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--cmu", action="store_true", help="score CMU's methods instead of auto")
    options, rows = parser.parse_args(), []
    training = {corpus: read_split(corpus, "train") for corpus in options.corpora}
    for corpus in options.corpora:
        test, count = read_split(corpus, "test"), json.loads((corpus / "task.json").read_text())["examples"]
        other_streams = [stories for other, stories in training.items() if other != corpus]
        for name, detector, tracker in iter_systems(training[corpus], other_streams, options.cmu):
            rows.append({"corpus": corpus.name, "method": name})
            rows[-1] |= evaluate_detection(detector, test) if detector else {}
            rows[-1] |= evaluate_tracking(tracker, test, count) if tracker else {}
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main()
