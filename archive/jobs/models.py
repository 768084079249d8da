"""Jobs, tasks, workers and schedules. These tables hold the queue; broker messages only notify workers."""

import time
from datetime import timedelta
from typing import Self

from django.apps import apps
from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Count, Q, Sum
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils import timezone

from archive.accounts.models import User
from archive.core.exceptions import TaskCancelled


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE_STATES = [JobState.QUEUED, JobState.RUNNING]


class Queue(models.TextChoices):
    UPLOADS = "uploads"  # Interactive work, which takes priority.
    BATCH = "batch"


def get_lease_duration() -> timedelta:
    return timedelta(seconds=settings.JOB_LEASE_SECONDS)


def describe_scope(collection_id: int | None, recording_ids: list[int] | None = None) -> str:
    """Return the display text for the scope of a job or schedule."""
    if recording_ids is not None:
        return f"{len(recording_ids)} recording{pluralize(len(recording_ids))}"
    if collection_id is None:
        return "the whole archive"
    collection = apps.get_model("recordings.Collection").objects.filter(pk=collection_id).first()
    return f"the collection {collection}" if collection else "a deleted collection"


class JobQuerySet(models.QuerySet["Job"]):
    def filter_active(self) -> Self:
        return self.filter(state__in=ACTIVE_STATES)


class Job(models.Model):
    kind = models.CharField(max_length=30)
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED, db_index=True)
    queue = models.CharField(max_length=10, choices=Queue, default=Queue.BATCH)
    collection = models.BigIntegerField(null=True, blank=True, help_text="Limit to this collection id.")
    recordings = models.JSONField(null=True, blank=True, help_text="Limit to these recording ids.")
    options = models.JSONField(default=dict, blank=True)
    next_job_types = models.JSONField(
        default=list, blank=True, help_text="Job types to start next, on the same recordings."
    )
    requested_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    task_count = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Job {self.pk}: {self.kind}"

    def get_absolute_url(self) -> str:
        return reverse("job", args=[self.pk])

    @property
    def scope_description(self) -> str:
        return describe_scope(self.collection, self.recordings)

    @property
    def is_active(self) -> bool:
        return self.state in ACTIVE_STATES

    @property
    def progress(self) -> float:
        """The completed fraction, from 0 to 1, including the partial progress of running tasks."""
        if self.state in (JobState.DONE, JobState.FAILED) or not self.task_count:
            return 1.0
        totals = self.tasks.aggregate(
            finished=Count("pk", filter=Q(state__in=[JobState.DONE, JobState.FAILED])),
            running=Sum("progress", filter=Q(state=JobState.RUNNING), default=0.0),
        )
        return (totals["finished"] + totals["running"]) / self.task_count

    @property
    def seconds_left(self) -> float | None:
        if self.state != JobState.RUNNING or not self.started_at or not (progress := self.progress):
            return None
        return (timezone.now() - self.started_at).total_seconds() * (1 - progress) / progress

    @property
    def failed_tasks(self) -> models.QuerySet["Task"]:
        return self.tasks.filter(state=JobState.FAILED).order_by("pk")


class Task(models.Model):
    """One unit of work of a job, such as labelling one recording."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="tasks", db_index=False)
    item = models.BigIntegerField()
    name = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED)
    lock = models.CharField(max_length=30, blank=True, help_text="The job type, if it is serial.")
    attempt_count = models.PositiveSmallIntegerField(default=0)
    lease_token = models.UUIDField(null=True, blank=True, help_text="Regenerated on each claim.")
    expires = models.DateTimeField(null=True, blank=True)
    retry_at = models.DateTimeField(null=True, blank=True, help_text="Earliest next claim after a conflict.")
    progress = models.FloatField(default=0)
    error = models.TextField(blank=True)

    last_report_time = 0.0

    class Meta:
        indexes = [models.Index(fields=["job", "state", "id"]), models.Index(fields=["state", "expires"])]
        constraints = [
            models.UniqueConstraint(
                fields=["lock"],
                condition=Q(state=JobState.RUNNING) & ~Q(lock=""),
                name="one_serial_task_runs",
            )
        ]

    def __str__(self) -> str:
        return self.name or self.job.kind

    def select_leased_row(self) -> models.QuerySet["Task"]:
        """Return a queryset of this task's row, which is empty once `lease_token` is no longer valid."""
        return Task.objects.filter(pk=self.pk, state=JobState.RUNNING, lease_token=self.lease_token)

    def report_progress(self, done: float, total: float) -> None:
        """Store `done / total`, at most twice a second. Raise `TaskCancelled` if the lease has been lost."""
        if time.monotonic() - self.last_report_time > 0.5:
            self.last_report_time = time.monotonic()
            if not self.select_leased_row().update(progress=min(done / total, 1) if total else 0):
                raise TaskCancelled


class WorkerQuerySet(models.QuerySet["Worker"]):
    def filter_alive(self) -> Self:
        return self.filter(is_stopped=False, last_heartbeat_at__gt=timezone.now() - get_lease_duration() / 2)

    def filter_by_queue(self, queue: str) -> Self:
        return self.filter_alive().filter(queue__in=[queue, ""])


class Worker(models.Model):
    name = models.CharField(max_length=300, unique=True)
    queue = models.CharField(max_length=10, choices=Queue, blank=True, help_text="Empty for all queues.")
    last_heartbeat_at = models.DateTimeField()
    is_stopped = models.BooleanField(default=False)

    objects = WorkerQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Schedule(models.Model):
    kind = models.CharField(max_length=30)
    collection = models.BigIntegerField(null=True, blank=True, help_text="Limit to this collection id.")
    hours = models.PositiveSmallIntegerField(
        "hours between runs", default=24, validators=[MinValueValidator(1), MaxValueValidator(24 * 366)]
    )
    next_run_at = models.DateTimeField("next run", default=timezone.now)

    class Meta:
        ordering = ["next_run_at"]
        constraints = [models.CheckConstraint(condition=Q(hours__gt=0), name="schedule_has_a_period")]

    def __str__(self) -> str:
        return f"{self.kind} every {self.hours} h"

    @property
    def scope_description(self) -> str:
        return describe_scope(self.collection)
