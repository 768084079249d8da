"""Services that start, deduplicate, finalize, cancel and retry jobs."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from celery import current_app
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import OperationalError

from archive.accounts.models import User
from archive.jobs import job_types
from archive.jobs.models import ACTIVE_STATES, Job, JobState, Queue, Task, Worker

logger = logging.getLogger(__name__)


@transaction.atomic
def start_job(
    kind: str,
    *,
    recordings: Iterable[int] | None = None,
    collection: int | None = None,
    options: dict[str, Any] | None = None,
    next_job_types: Sequence[str] | None = None,
    queue: str = Queue.BATCH,
    user: User | None = None,
) -> Job:
    """Create and enqueue a job on `recordings`, on `collection`, or by default on the whole archive."""
    definition = job_types.get_job_definition(kind)
    job = Job(
        kind=kind,
        recordings=None if recordings is None else list(recordings),
        collection=collection,
        options=options or {},
        queue=queue,
        requested_by=user,
    )
    job.next_job_types = list(
        definition.get_next_job_types(job) if next_job_types is None else next_job_types
    )
    job.save()
    lock = kind if definition.is_serial else ""
    tasks = [Task(job=job, item=item, name=name, lock=lock) for item, name in definition.plan_tasks(job)]
    job.task_count = len(Task.objects.bulk_create(tasks, batch_size=2000))
    job.save(update_fields=["task_count"])
    if tasks:
        transaction.on_commit(partial(notify_workers, queue, len(tasks)))
    else:
        finalize_job(job)
        job.refresh_from_db()
    return job


def finalize_job(job: Job) -> None:
    """If `job` has no active task, set its final state and start the first of its `next_job_types`."""
    if job.tasks.filter(state__in=ACTIVE_STATES).exists():
        return
    with transaction.atomic():
        state = JobState.FAILED if job.failed_tasks.exists() else JobState.DONE
        if (
            Job.objects.filter_active().filter(pk=job.pk).update(state=state, finished_at=timezone.now())
            and job.next_job_types
        ):
            next_type, *remaining_types = job.next_job_types
            start_job(
                next_type,
                recordings=job.recordings,
                collection=job.collection,
                next_job_types=remaining_types,
                queue=job.queue,
                user=job.requested_by,
            )


@transaction.atomic
def cancel_job(job: Job) -> None:
    """Cancel `job` and its active tasks. The results of completed tasks are kept."""
    job.tasks.filter(state__in=ACTIVE_STATES).update(state=JobState.CANCELLED)
    Job.objects.filter_active().filter(pk=job.pk).update(state=JobState.CANCELLED, finished_at=timezone.now())
    job.refresh_from_db()


@transaction.atomic
def retry_job(job: Job) -> None:
    """Requeue the failed and cancelled tasks of `job`."""
    unfinished_tasks = job.tasks.filter(state__in=[JobState.FAILED, JobState.CANCELLED])
    if task_count := unfinished_tasks.update(state=JobState.QUEUED, attempt_count=0, error=""):
        Job.objects.filter(pk=job.pk).update(state=JobState.QUEUED, started_at=None, finished_at=None)
        transaction.on_commit(partial(notify_workers, job.queue, task_count))
    job.refresh_from_db()


def notify_workers(queue: str, max_count: int = 1) -> None:
    """Notify up to `max_count` workers that `queue` has tasks.

    A lost message only delays a task by seconds, because idle workers also poll the database.
    """
    try:
        for _ in range(min(max_count, Worker.objects.filter_by_queue(queue).count())):
            current_app.send_task("work", args=[queue], queue=queue)
    except (OperationalError, OSError) as error:
        logger.warning("Broker connection failed: %s", error)


@transaction.atomic
def ensure_queued(
    kind: str,
    *,
    recordings: list[int] | None = None,
    options: dict[str, Any] | None = None,
    next_job_types: Sequence[str] = (),
    queue: str = Queue.BATCH,
    user: User | None = None,
) -> Job:
    """Return a queued job with the same arguments, or start one.

    The existing job is locked, so that no worker starts it before the caller's transaction commits.
    """
    definition = job_types.get_job_definition(kind)
    identical_jobs = Job.objects.filter(kind=kind, state=JobState.QUEUED, queue=queue, collection=None)
    identical_jobs = identical_jobs.filter(options=options or {}, next_job_types=list(next_job_types))
    identical_jobs = (
        identical_jobs.filter(recordings__isnull=True)
        if recordings is None
        else identical_jobs.filter(recordings=recordings)
    )
    if job := identical_jobs.select_for_update().first():
        # Its tasks were planned when it was queued, so they omit recordings added since.
        planned_items = set(job.tasks.values_list("item", flat=True))
        if all(item in planned_items for item, _ in definition.plan_tasks(job)):
            return job
    return start_job(
        kind, recordings=recordings, options=options, next_job_types=next_job_types, queue=queue, user=user
    )
