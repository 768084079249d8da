"""Training and prediction for the `auto` method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.sparse import csr_array
from scipy.special import expit

from classify.auto.base_models import BaseModels, TrainingSet
from classify.auto.batch import SegmentBatch
from classify.auto.features.matrix import FeatureMatrix
from classify.auto.ranker import Ranker, ValidationBatch, load_pretrained_ranker
from classify.datasets import assign_validation_folds, encode_true_labels, iter_batches
from classify.serialization import StoredStruct
from classify.sparse import gather_values
from classify.summaries import sample_speech, uses_summary
from classify.text import get_base_language
from classify.thesaurus import Thesaurus
from classify.types import Options, ProgressCallback, Recording

MIN_FOLD_COUNT = 4
MIN_VALIDATION_SEGMENTS = 8  # With fewer scorable segments, the ranker is not fine-tuned.
TARGET_VALIDATION_SEGMENTS = 2500  # More segments barely improve the ranker.
MAX_HELD_OUT_SEGMENTS = 10_000  # Including unjudged ones. All their features are in memory at once.
MIN_LOGIT = -60  # Keeps float32 probabilities positive: a score of 0 removes a term from the ranking.


class CrossValidationResult(NamedTuple):
    segment_ids: list[str]  # One for each training example.
    base_models: BaseModels  # Fitted to all examples.
    validation_batches: list[ValidationBatch]


class AutoClassifier(StoredStruct, frozen=True):
    """A trained `auto` classifier.

    Attributes
    ----------
    segment_ids : list of str
        Segment ID of each training example.
    term_biases : ndarray of shape (n_terms,)
        Offsets added to the ranker's logits.
    """

    segment_ids: list[str]
    base_models: BaseModels
    ranker: Ranker
    term_biases: np.ndarray

    @classmethod
    def from_cross_validation(cls, result: CrossValidationResult, ranker: Ranker) -> "AutoClassifier":
        """Fine-tune a copy of `ranker`, and fit the term biases, on the validation batches of `result`."""
        segment_ids, base_models, batches = result
        ranker = ranker.fine_tune(batches)
        term_biases = ranker.fit_term_biases(batches, len(base_models.term_statistics))
        return cls(segment_ids, base_models, ranker, term_biases)

    def score_terms(
        self, recordings: Sequence[Recording], thesaurus: Thesaurus
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return probabilities and term columns, both (n_segments, n_candidates), for one batch."""
        batch = SegmentBatch.from_recordings(recordings, thesaurus)
        features = FeatureMatrix.from_batch(batch, self.base_models, thesaurus)
        return self.predict_probabilities(features), features.candidates.columns

    def predict_probabilities(self, features: FeatureMatrix) -> np.ndarray:
        """Return the probability of each candidate in `features`, with shape (n_segments, n_candidates)."""
        logits = self.ranker.predict_logits(features) + self.term_biases[features.candidates.columns]
        return expit(logits.clip(min=MIN_LOGIT))

    def compute_similarities(
        self, recording: Recording, thesaurus: Thesaurus, column: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of term `column`'s positive examples, and their cosines with a single segment.

        `recording` must have exactly one segment. Both arrays have shape (n_positive_examples,).
        """
        models = self.base_models
        rows = models.label_matrix.confirmed[:, [column]].nonzero()[0]
        query = models.vectorizer.transform_ngrams(
            SegmentBatch.from_recordings([recording], thesaurus).ngrams
        )
        return rows, models.vectors[rows] @ query.toarray()[0]

    def remap_terms(self, mapping: csr_array) -> "AutoClassifier":
        """Return a copy with terms reindexed by `mapping`, of shape (n_old_terms, n_new_terms)."""
        base_models = self.base_models.remap_terms(mapping)
        return replace(self, base_models=base_models, term_biases=self.term_biases @ mapping)


def train_auto_classifier(
    thesaurus: Thesaurus,
    recordings: Sequence[Recording],
    options: Options,
    progress: ProgressCallback,
    ranker: Ranker | None = None,
) -> AutoClassifier:
    """Fit base models to `recordings`, and fine-tune `ranker` (by default the pretrained one) out of fold.

    `options` and `progress` are as in `classify.train`.
    """
    result = cross_validate(thesaurus, recordings, options, progress)
    return AutoClassifier.from_cross_validation(result, ranker or load_pretrained_ranker())


def cross_validate(
    thesaurus: Thesaurus, recordings: Sequence[Recording], options: Options, progress: ProgressCallback
) -> CrossValidationResult:
    """Compute out-of-fold features for each validation fold, then fit base models to all `recordings`.

    `options` and `progress` are as in `classify.train`.
    """
    groups = _group_by_fold(recordings, options)
    fold_count = max((fold + 1 for fold, _ in groups), default=0)
    step_count = len(groups) + fold_count + 1
    training_set = TrainingSet(thesaurus, sample_speech(recordings, options), options)
    held_out = []
    for step, (fold, group) in enumerate(groups):
        progress(step, step_count)
        batch = training_set.add_recordings(group, fold)
        if fold >= 0:
            held_out.append((fold, batch, group))

    validation_batches = []
    for fold in range(fold_count):
        progress(len(groups) + fold, step_count)
        base_models = training_set.fit_base_models(excluded_fold=fold)
        validation_batches += [
            build_validation_batch(batch, group, base_models, thesaurus)
            for batch_fold, batch, group in held_out
            if batch_fold == fold
        ]
    progress(step_count - 1, step_count)
    base_models = training_set.fit_base_models()
    progress(step_count, step_count)
    return CrossValidationResult(training_set.segment_ids, base_models, validation_batches)


def build_validation_batch(
    batch: SegmentBatch, recordings: Sequence[Recording], base_models: BaseModels, thesaurus: Thesaurus
) -> ValidationBatch:
    """Return the features and labels of `batch`, the preprocessed form of the held-out `recordings`."""
    features = FeatureMatrix.from_batch(batch, base_models, thesaurus)
    labels = gather_values(encode_true_labels(recordings, thesaurus), features.candidates.columns)
    sample_weights = np.array([segment.is_scorable for r in recordings for segment in r.segments], np.float32)
    return ValidationBatch(features, labels, sample_weights)


def _group_by_fold(recordings: Sequence[Recording], options: Options) -> list[tuple[int, list[Recording]]]:
    """Return `(fold, batch)` pairs for the recordings with a judged segment. Fold -1 is never held out."""
    recordings = [r for r in recordings if any(segment.is_judged for segment in r.segments)]
    # The ranker is applied to transcripts, so segments trained on their summaries do not count.
    sizes = np.array(
        [sum(s.is_scorable and not uses_summary(s, options) for s in r.segments) for r in recordings]
    )
    folds = assign_validation_folds(
        sizes * (sizes.sum() >= MIN_VALIDATION_SEGMENTS), MIN_FOLD_COUNT, TARGET_VALIDATION_SEGMENTS
    )
    folds[np.cumsum([len(r.segments) for r in recordings] * (folds >= 0)) > MAX_HELD_OUT_SEGMENTS] = -1
    groups = []
    for fold in np.unique(folds):
        fold_recordings = [recordings[index] for index in np.flatnonzero(folds == fold)]
        fold_recordings.sort(key=lambda recording: get_base_language(recording.language))
        groups += [(int(fold), batch) for batch in iter_batches(fold_recordings)]
    return groups
