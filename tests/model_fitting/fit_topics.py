"""Fit the shipped detection and tracking weights on the training split of each corpus.

python -m tests.model_fitting.fit_topics CORPUS...

A corpus is a directory with stories.jsonl.gz, whose lines have a `split` of train or test.
"""

import argparse
import json
from dataclasses import asdict, replace
from datetime import date
from pathlib import Path

import numpy as np

import tdt
from archive.formats.containers.json import read_json_lines
from archive.offline.command_io import read_input
from tdt.detection import training as detection
from tdt.detection.link_model import FEATURE_NAMES, LinkModel
from tdt.logistic import fit_logistic
from tdt.stories import DEFAULT_DEFERRAL, Story
from tdt.tracking import training as tracking
from tdt.tracking.model import TrackingModel
from tdt.tracking.training_topics import EXAMPLE_COUNTS
from tdt.vectorizer import CHANNELS, StoryVectorizer

THRESHOLD, POWER = 0.15, 0.9
LINK_SLOPES = (*CHANNELS, "days", "nearest", "fourth_nearest")
# These features reflect how a corpus was collected, such as one article per outlet. Only --train fits them.
CORPUS_SPECIFIC_FEATURES = ("same_source", "stories_since", "adoptions", "matches", "fortnights")


def read_split(corpus, split):
    rows = read_input(lambda name, data: read_json_lines(name, data, dict), corpus / "stories.jsonl.gz")
    return [
        Story(
            **{name: row.get(name, "") for name in ("id", "text", "title", "source", "file")},
            date=date.fromisoformat(row["date"]) if row.get("date") else None,
            topics=tuple(row["topics"]),
        )
        for row in rows
        if row["split"] == split
    ]


def fit_detection(streams):
    """Fit shared slopes, then regress each corpus's best intercept on story length and missing dates."""
    caches = [
        detection.LinkTrainingCache.from_stories(stories, StoryVectorizer(), DEFAULT_DEFERRAL)
        for stories in streams
    ]
    slopes, training_sets, corpus_means = [FEATURE_NAMES.index(name) for name in LINK_SLOPES], [], []
    for corpus_indicator, cache in zip(np.eye(len(streams)), caches, strict=True):
        features, labels, link_weights = cache.build_training_set()
        intercepts = np.tile(corpus_indicator, (len(labels), 1))
        training_sets.append(
            (np.c_[features[:, slopes], intercepts], labels, link_weights * 500 / (link_weights @ labels))
        )
        corpus_means.append(
            features[:, [FEATURE_NAMES.index(name) for name in ("bias", "length", "undated")]].mean(axis=0)
        )
    features, labels, sample_weights = map(np.concatenate, zip(*training_sets, strict=True))
    prior = np.zeros(len(slopes) + len(streams))
    fitted = fit_logistic(
        features, labels, detection.L2_PENALTY, sample_weights=sample_weights, prior_weights=prior
    )
    weights = dict.fromkeys(FEATURE_NAMES, 0.0) | dict(zip(LINK_SLOPES, fitted, strict=False))

    offsets, best_offsets = np.arange(-9, 2, 0.25), []
    for cache in caches:
        losses = [
            cache.compute_loss(LinkModel(weights | {"bias": offset}, THRESHOLD, POWER)) for offset in offsets
        ]
        best_offsets.append(offsets[1 + np.convolve(losses, np.ones(3), "valid").argmin()])
    corpus_means = np.array(corpus_means)
    coefficients = np.linalg.solve(
        corpus_means.T @ corpus_means + np.diag([0, 0.05, 0.3]), corpus_means.T @ best_offsets
    )
    weights |= dict(zip(("bias", "length", "undated"), coefficients, strict=True))
    return LinkModel({name: round(float(weight), 2) for name, weight in weights.items()}, THRESHOLD, POWER)


def fit_tracking(streams):
    caches = [tracking.TrackingTrainingCache.from_stories(stories, StoryVectorizer()) for stories in streams]
    zeros = [0.0] * len(EXAMPLE_COUNTS)
    shipped = TrackingModel.load_default()  # Only its feature names are used.
    initial_weights = {"best_example": [20.0] * len(zeros), "bias": [-9.0] * len(zeros)}
    model = TrackingModel(initial_weights, {})
    for stage, names in asdict(shipped).items():
        prior, trial_sets = {name: zeros for name in names if name not in CORPUS_SPECIFIC_FEATURES}, []
        for cache in caches:
            trials = cache.sample_trials(model, list(prior))
            target_weight = trials.sample_weights @ trials.labels
            trial_sets.append(trials._replace(sample_weights=trials.sample_weights * 50 / target_weight))
        fitted = tracking.fit_weights(
            tracking.Trials(*map(np.concatenate, zip(*trial_sets, strict=True))), prior
        )
        model = replace(
            model, **{stage: {name: np.round(fitted.get(name, zeros), 2).tolist() for name in names}}
        )
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    streams = [read_split(corpus, "train") for corpus in parser.parse_args().corpora]
    states = {"detection": asdict(fit_detection(streams)), "tracking": fit_tracking(streams).to_state()}
    for package, state in states.items():
        text = json.dumps(state, indent=1)
        (Path(tdt.__file__).parent / package / "default.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
