"""Trains, validates and activates models."""

import hashlib
from importlib.metadata import version
from random import Random

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q

import classify
from archive.indexing.ml import datasets, storage
from archive.indexing.ml.evaluation import (
    ValidationSplit,
    build_curve_point,
    compare_precisions,
    get_labelled_segments,
)
from archive.indexing.models import Assignment, PendingDecisionCounter, TrainedModel, TrainingSource
from archive.jobs.job_types import JobType
from archive.jobs.models import Task
from archive.recordings import pipeline
from archive.recordings.models import Recording, Segment
from archive.thesaurus import snapshot
from archive.thesaurus.snapshot import ThesaurusSnapshot
from classify.types import ProgressCallback

CURVE_POINT_COUNT = 4
MIN_TRAINING_SEGMENTS = 10  # For automatic runs. With fewer, a model can be worse than the untrained one.


def run_train_task(task: Task) -> None:
    job, thesaurus = task.job, snapshot.get_snapshot()
    is_active_model_deleted = delete_unusable_models(thesaurus)
    # Skip if the active model had no revoked data. Unknown on a retry, which may follow its deletion.
    if "forget" in job.options and not is_active_model_deleted and task.attempt_count == 1:
        return
    # Reset before training, or the next decision would enqueue another run.
    PendingDecisionCounter.objects.update(decision_count=0)
    model = train_model(thesaurus, task)
    storage.prune_model_files()
    is_activated = model is not None and model.state == TrainedModel.State.ACTIVE
    # Only a job started from the command line leaves `label` to the user.
    if JobType.LABEL not in job.next_job_types and (
        is_active_model_deleted or (is_activated and (job.options or job.requested_by_id))
    ):
        pipeline.on_model_changed()


def delete_unusable_models(thesaurus: ThesaurusSnapshot) -> bool:
    """Delete models with revoked training data or a corrupt file. Return whether one was active."""
    is_active_model_deleted = False
    for model in TrainedModel.objects.available():
        is_active = model.state == TrainedModel.State.ACTIVE
        if model.has_revoked_training_data() or (is_active and not is_model_readable(model, thesaurus)):
            storage.mark_model_deleted(model)
            is_active_model_deleted |= is_active
    storage.prune_model_files()
    return is_active_model_deleted


def is_model_readable(model: TrainedModel, thesaurus: ThesaurusSnapshot) -> bool:
    try:
        for name in {str(model.file), str(model.validation_model_file)}:
            storage.load_model_file(name, thesaurus)
    except storage.MODEL_LOAD_ERRORS:
        return False
    return True


def load_training_data() -> tuple[list[classify.Recording], list[TrainingSource]]:
    """Return the recordings that have a decision, and an unsaved `TrainingSource` for each.

    Revisions are read before the text, so a concurrent restriction counts as revoked data.
    """
    decided_segment_ids = Assignment.objects.filter(status__in=datasets.DECISION_STATUSES).values("segment")
    labelled_segments = Segment.objects.filter(
        Q(reviewed=True) | Q(pk__in=decided_segment_ids), is_redacted=False, is_story=True
    )
    recordings = list(Recording.objects.filter(pk__in=labelled_segments.values("recording")).order_by("pk"))
    sources = [
        TrainingSource(recording=recording.pk, revision=recording.revision) for recording in recordings
    ]
    return [datasets.build_classifier_recording(recording) for recording in recordings], sources


def compute_training_digest(thesaurus: ThesaurusSnapshot, recordings: list[classify.Recording]) -> str:
    digest = hashlib.sha256(f"{version('earmark')} {thesaurus.cache_key}".encode())
    for recording in recordings:
        digest.update(repr(recording).encode())
    return digest.hexdigest()


def build_progress_callback(task: Task, stage_index: int, stage_count: int) -> ProgressCallback:
    return lambda done, total: task.report_progress(stage_index + done / max(total, 1), stage_count)


def train_model(thesaurus: ThesaurusSnapshot, task: Task) -> TrainedModel | None:
    """Train on all decisions, and activate the model unless it fails validation.

    Return None if there is too little data or the inputs equal those of the active model.
    """
    terms = datasets.get_classifier_terms(thesaurus)
    recordings, sources = load_training_data()
    segments = get_labelled_segments(recordings)
    is_user_requested = not task.job.options
    min_segment_count = 1 if is_user_requested or TrainedModel.objects.exists() else MIN_TRAINING_SEGMENTS
    if not terms or len(segments) < min_segment_count:
        return None
    digest = compute_training_digest(thesaurus, recordings)
    if TrainedModel.objects.active().filter(digest=digest).exists():
        return None  # Training would reproduce the active model.
    decision_count = sum(len(segment.confirmed) + len(segment.rejected) for segment in segments)
    model = TrainedModel(
        state=TrainedModel.State.RETAINED,
        digest=digest,
        segment_count=len(segments),
        decision_count=decision_count,
    )

    split = ValidationSplit(recordings, datasets.get_facet_limits())
    validation_model = classify.train(
        terms, split.training_recordings, progress=build_progress_callback(task, 0, 2)
    )
    if split.has_enough_segments and evaluate_candidate(
        model, validation_model, split, thesaurus, is_user_requested=is_user_requested
    ):
        model.state = TrainedModel.State.REJECTED
        model.save()
        return model
    model.file = model.validation_model_file = storage.save_model_file(validation_model)
    del validation_model
    if len(split.training_recordings) < len(recordings):
        model.file = storage.save_model_file(
            classify.train(terms, recordings, progress=build_progress_callback(task, 1, 2))
        )

    with transaction.atomic():
        model.save()
        for source in sources:
            source.model = model
        TrainingSource.objects.bulk_create(sources, batch_size=2000)
        activate_model(model)
    return model


def evaluate_candidate(
    model: TrainedModel,
    validation_model: "classify.Model",
    split: ValidationSplit,
    thesaurus: ThesaurusSnapshot,
    *,
    is_user_requested: bool,
) -> bool:
    """Set the validation metrics of `model`, and return whether it is worse than the active model."""
    candidate_precisions = split.score_model(validation_model)
    baseline_precisions = split.score_model(storage.get_untrained_model(thesaurus))
    model.validation_segment_count = split.validation_segment_count
    model.learning_curve = [
        build_curve_point([], baseline_precisions),
        build_curve_point(split.training_recordings, candidate_precisions),
    ]
    if active_model := TrainedModel.objects.active().first():
        baseline_precisions = split.score_model(
            storage.load_model_file(str(active_model.validation_model_file), thesaurus)
        )
    model.precision_delta, is_worse = compare_precisions(
        candidate_precisions, baseline_precisions, is_user_requested=is_user_requested
    )
    return is_worse


def activate_model(model: TrainedModel) -> None:
    PendingDecisionCounter.increment_count(0)  # The row lock serializes a rollback and a training job.
    TrainedModel.objects.active().update(state=TrainedModel.State.RETAINED)
    if not TrainedModel.objects.available().filter(pk=model.pk).update(state=TrainedModel.State.ACTIVE):
        raise ValidationError(f"{model} is no longer available.")
    model.refresh_from_db()


@transaction.atomic
def roll_back_model(model: TrainedModel) -> None:
    """Activate the retained `model`, and enqueue relabelling of the archive."""
    if model.has_revoked_training_data():
        raise ValidationError(f"{model} was trained on text that has since been deleted or restricted.")
    activate_model(model)
    pipeline.on_model_changed()


def run_measure_task(task: Task) -> None:
    """Compute the active model's learning curve by training on successively halved samples."""
    model = TrainedModel.objects.active().first()
    recordings, _ = load_training_data()
    split = ValidationSplit(recordings, datasets.get_facet_limits())
    if not model or not split.has_enough_segments:
        raise ValidationError("Too few segments have been reviewed to measure a learning curve.")
    terms, curve = datasets.get_classifier_terms(snapshot.get_snapshot()), []
    sample_sizes = sorted(
        {0, *(len(split.training_recordings) >> exponent for exponent in range(CURVE_POINT_COUNT))}
    )
    shuffled_recordings = Random(0).sample(split.training_recordings, len(split.training_recordings))
    for stage_index, sample_size in enumerate(sample_sizes):
        sample = shuffled_recordings[:sample_size]
        sample_model = classify.train(
            terms, sample, progress=build_progress_callback(task, stage_index, len(sample_sizes))
        )
        curve.append(build_curve_point(sample, split.score_model(sample_model)))
    TrainedModel.objects.filter(pk=model.pk).update(learning_curve=curve)
