"""Fit the pretrained ranker of `auto` to labelled corpora. Fold 0 of each corpus is never used.

python -m tests.model_fitting.fit_ranker classify/auto/ranker.npz CORPUS...
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
from msgspec import structs

from classify import Options, Recording
from classify.auto.base_models import TrainingSet
from classify.auto.batch import SegmentBatch
from classify.auto.classifier import build_validation_batch
from classify.auto.mlp import Mlp
from classify.auto.ranker import (
    RANKER_FORMAT_VERSION,
    Ranker,
    build_calibration_inputs,
    build_ranking_dataset,
    build_supervised_inputs,
)
from classify.datasets import iter_batches
from classify.serialization import write_struct
from classify.summaries import sample_speech
from classify.thesaurus import Thesaurus
from tests.benchmarks.labelled_corpora import LabelledCorpus, subsample_labels

ALL_SEGMENTS = 10**9
# (Number of judged segments, variant). The ranker must work with any amount and type of training data.
SCENARIOS = [
    *((size, "complete labels") for size in (0, 0, 0, 3, 12, 50, 250, ALL_SEGMENTS, ALL_SEGMENTS)),
    *((size, variant) for size in (0, 30) for variant in ("single segments", "small thesaurus")),
    *((size, "partial labels") for size in (10, 300)),
]
SEGMENTS_PER_SCENARIO = 400


def fit_base_models(thesaurus, recordings, options):
    training_set = TrainingSet(thesaurus, sample_speech(recordings, options), options)
    for batch in iter_batches(r for r in recordings if any(segment.is_judged for segment in r.segments)):
        training_set.add_recordings(batch)
    return training_set.fit_base_models()


def build_training_batches(corpus):
    """Return one `ValidationBatch` of `corpus` for each of `SCENARIOS`, rotating the held-out fold."""
    full_thesaurus, rng, batches = Thesaurus(corpus.terms), Random(0), []
    folds = [fold for fold in corpus.folds if fold]
    for index, (size, variant) in enumerate(SCENARIOS):
        fold = folds[index % len(folds)]
        training_recordings = corpus.exclude_folds(0, fold)
        examples = subsample_labels(training_recordings, size, rng, partial=variant == "partial labels")
        thesaurus = full_thesaurus
        if variant == "small thesaurus":
            uris = [uri for r in training_recordings for segment in r.segments for uri in segment.confirmed]
            thesaurus = Thesaurus(full_thesaurus.terms[uri] for uri in set(rng.sample(uris, 40)))
        base_models = fit_base_models(thesaurus, examples, Options())
        held_out = []
        for recording in rng.sample(corpus.folds[fold], len(corpus.folds[fold])):
            if sum(len(r.segments) for r in held_out) < SEGMENTS_PER_SCENARIO:
                held_out.append(replace(recording, segments=recording.segments[: SEGMENTS_PER_SCENARIO // 4]))
        if variant == "single segments":
            held_out = [Recording(s.id, [s], r.language) for r in held_out for s in r.segments]
        segment_batch = SegmentBatch.from_recordings(held_out, thesaurus)
        batch = build_validation_batch(segment_batch, held_out, base_models, thesaurus)
        # Weights are normalized by corpus size, and grow with text length so that titles count less.
        weights = batch.sample_weights * np.sqrt([len(s.text) for r in held_out for s in r.segments])
        weights = weights / batch.sample_weights.sum() / len(thesaurus.facet_slices)
        batches.append(replace(batch, sample_weights=weights))
    return batches


def fit_ranker(batches, step_count=2000, unit_count=16, l2_penalty=0.06, ablated_group=None):
    """Fit the stages in order to `batches`, ignoring the features whose name prefix is `ablated_group`."""
    unsupervised_batches = [batch for batch in batches if not batch.features.supervised_weight]
    supervised_batches = [batch for batch in batches if batch.features.supervised_weight]
    first_batch = supervised_batches[0]
    contextual_names = first_batch.features.context.compute_features(first_batch.labels)
    input_names = [*first_batch.features.names, "unsupervised logit", *contextual_names]

    def create_network(dataset, unit_count):
        network = Mlp.from_features(dataset.features[::7], unit_count)
        names = input_names[: len(network.feature_scales)]
        network.feature_scales[[name.partition(":")[0] == ablated_group for name in names]] = 0
        return network

    # The unsupervised weights start equal and stay non-negative. Without that constraint they would overfit
    # the few training corpora.
    matrices = [batch.features for batch in unsupervised_batches]
    dataset = build_ranking_dataset(unsupervised_batches, (matrix.values for matrix in matrices))
    linear_model = create_network(dataset, 1)
    linear_model.hidden_weights[:] = 0.05
    linear_model = linear_model.train_copy(dataset, step_count // 2, 0.2, loss_weights=(1, 0), min_weight=0)
    inputs = (build_calibration_inputs(linear_model.predict_logits(m.values), m.candidates) for m in matrices)
    dataset = build_ranking_dataset(unsupervised_batches, inputs)
    calibration_model = Mlp.from_features(dataset.features, 1).train_copy(dataset, step_count, 0, (0, 1))
    ranker = Ranker(linear_model, calibration_model, linear_model, linear_model)  # The last two are replaced.

    matrices = [batch.features for batch in supervised_batches]
    logits = [ranker.predict_unsupervised_logits(matrix) for matrix in matrices]

    def fit_residual_network(build_inputs):
        dataset = build_ranking_dataset(supervised_batches, map(build_inputs, matrices, logits), logits)
        return create_network(dataset, unit_count).train_copy(dataset, step_count, l2_penalty)

    ranker = structs.replace(ranker, supervised_model=fit_residual_network(build_supervised_inputs))
    return structs.replace(ranker, contextual_model=fit_residual_network(ranker.build_contextual_inputs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("corpora", type=Path, nargs="+")
    options = parser.parse_args()
    corpora = map(LabelledCorpus.from_directory, options.corpora)
    ranker = fit_ranker([batch for corpus in corpora for batch in build_training_batches(corpus)])
    with options.output.open("wb") as file:
        write_struct(file, ranker, RANKER_FORMAT_VERSION)


if __name__ == "__main__":
    main()
