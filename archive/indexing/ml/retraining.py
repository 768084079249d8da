"""Triggers for automatic retraining."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from archive.indexing.models import PendingDecisionCounter, TrainedModel
from archive.jobs.job_types import JobType
from archive.jobs.models import Job, JobState, Queue
from archive.recordings import pipeline

# The threshold is a fraction of the last model's `decision_count`, so a large archive is rarely relabelled.
RETRAINING_THRESHOLD_RATIO = 0.1
MIN_RETRAINING_THRESHOLD = 20
MAX_RETRAINING_THRESHOLD = 5000
FAILURE_BACKOFF = timedelta(minutes=10)


@transaction.atomic
def record_decisions(count: int = 1) -> None:
    """Record `count` new, changed or undone decisions, and enqueue retraining at the threshold."""
    if count:
        PendingDecisionCounter.increment_count(count)  # The row lock prevents duplicate jobs.
        if count_decisions_until_training() == 0:
            enqueue_retraining()


def count_decisions_until_training() -> int:
    """Return the number of further decisions that triggers retraining."""
    trained_count = TrainedModel.objects.values_list("decision_count", flat=True).first() or 0
    threshold = max(int(trained_count * RETRAINING_THRESHOLD_RATIO), MIN_RETRAINING_THRESHOLD)
    threshold = min(threshold, MAX_RETRAINING_THRESHOLD)
    return max(threshold - PendingDecisionCounter.get_count(), 0)


def enqueue_retraining(queue: str = Queue.BATCH) -> None:
    """Enqueue training and labelling, unless a `train` job is queued or failed within the backoff."""
    recently_failed = Q(state=JobState.FAILED, finished_at__gt=timezone.now() - FAILURE_BACKOFF)
    if not Job.objects.filter(Q(state=JobState.QUEUED) | recently_failed, kind=JobType.TRAIN).exists():
        pipeline.on_training_due(queue)


def enqueue_model_repair() -> None:
    """Enqueue replacement of an unusable active model, ahead of the batch queue's labelling tasks."""
    if not Job.objects.filter_active().filter(kind=JobType.TRAIN).exists():
        enqueue_retraining(Queue.UPLOADS)
