"""The task lifecycle: claimed by conditional update, run under a lease, and finalized exactly once."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, InterfaceError, OperationalError, connection
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from archive.core.exceptions import RetryTask, TaskCancelled
from archive.formats.exceptions import FormatError
from archive.jobs import job_types, services
from archive.jobs.models import ACTIVE_STATES, Job, JobState, Queue, Task, get_lease_duration

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3
CONFLICT_RETRY_DELAY = timedelta(seconds=1)
CONNECTION_ERRORS = (OperationalError, InterfaceError)


def select_due_tasks() -> QuerySet[Task]:
    """Return the queued tasks that are not waiting for a retry delay to end."""
    return Task.objects.filter(state=JobState.QUEUED).exclude(retry_at__gt=timezone.now())


def select_runnable_jobs(queues: Sequence[str]) -> QuerySet[Job]:
    """Return the jobs in `queues` that have a task that can start now, oldest first."""
    locked_types = Task.objects.filter(state=JobState.RUNNING).exclude(lock="").values("lock")
    due_tasks = select_due_tasks().filter(job=OuterRef("pk"))
    jobs = (
        Job.objects.filter_active().filter(Exists(due_tasks), queue__in=queues).exclude(kind__in=locked_types)
    )
    return jobs.order_by("pk")


def get_priority_key(job: Job) -> tuple[bool, int]:
    """Return a sort key that puts the uploads queue first, ordered by ascending task count."""
    return job.queue != Queue.UPLOADS, job.task_count if job.queue == Queue.UPLOADS else 0


def claim_task(queues: Sequence[str]) -> Task | None:
    """Acquire the lease of the highest-priority due task in `queues`, or return None."""
    for job in sorted(select_runnable_jobs(queues), key=get_priority_key):
        for task in select_due_tasks().filter(job=job).order_by("pk")[:20]:
            task.job = job
            task.lease_token, task.attempt_count = uuid.uuid4(), task.attempt_count + 1
            try:
                is_claimed = (
                    select_due_tasks()
                    .filter(pk=task.pk)
                    .update(
                        state=JobState.RUNNING,
                        lease_token=task.lease_token,
                        attempt_count=F("attempt_count") + 1,
                        expires=timezone.now() + get_lease_duration(),
                        progress=0,
                    )
                )
            except IntegrityError:  # Another worker has just claimed a task of this serial job type.
                break
            if is_claimed:
                if job.state == JobState.QUEUED:
                    jobs = Job.objects.filter(pk=job.pk, state=JobState.QUEUED)
                    jobs.update(state=JobState.RUNNING, started_at=timezone.now())
                return task
    return None


@contextmanager
def run_periodically(action: Callable[[], object], interval_seconds: float) -> Iterator[None]:
    """Call `action` every `interval_seconds` on a background thread. Errors are logged, not raised."""
    stop_event = threading.Event()

    def run_loop() -> None:
        while not stop_event.wait(interval_seconds):
            try:
                action()
            except CONNECTION_ERRORS as error:
                logger.warning("Database unavailable: %s", error)
                connection.close()
            except Exception:
                logger.exception("Periodic action failed")
        connection.close()

    thread = threading.Thread(target=run_loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def execute_task(task: Task) -> dict[str, Any]:
    """Run `task` and return the field values to store in its row."""
    try:
        job_types.get_job_definition(task.job.kind).run_task(task)
    except RetryTask:
        # A conflict does not count as an attempt. The delay lets other tasks run and prevents a busy loop.
        retry_at = timezone.now() + CONFLICT_RETRY_DELAY
        return {"state": JobState.QUEUED, "attempt_count": task.attempt_count - 1, "retry_at": retry_at}
    except TaskCancelled:
        return {"state": JobState.QUEUED, "attempt_count": task.attempt_count - 1}
    except CONNECTION_ERRORS as error:
        connection.close()
        state = JobState.QUEUED if task.attempt_count < MAX_ATTEMPTS else JobState.FAILED
        return {"state": state, "error": f"Database unavailable: {error}"}
    except ValidationError as error:
        return {"state": JobState.FAILED, "error": " ".join(error.messages)}
    except (FormatError, OSError) as error:
        return {"state": JobState.FAILED, "error": str(error)}
    except Exception as error:
        logger.exception("%s failed on %s", task.job, task)
        return {"state": JobState.FAILED, "error": f"{type(error).__name__}: {error}"}
    return {"state": JobState.DONE, "error": ""}


def run_next_task(queues: Sequence[str] = Queue.values) -> bool:
    """Claim and run the highest-priority task in `queues`. Return False if there is none."""
    if not (task := claim_task(queues)):
        return False
    try:
        with run_periodically(
            lambda: task.select_leased_row().update(expires=timezone.now() + get_lease_duration()),
            get_lease_duration().total_seconds() / 6,
        ):
            field_values = execute_task(task)
    except (KeyboardInterrupt, SystemExit):  # A requested shutdown does not count as an attempt.
        with suppress(*CONNECTION_ERRORS):
            task.select_leased_row().update(state=JobState.QUEUED, attempt_count=task.attempt_count - 1)
        raise
    task.select_leased_row().update(**field_values)
    services.finalize_job(task.job)
    return True


def requeue_expired_tasks() -> None:
    """Requeue or fail the tasks whose lease has expired, and finalize jobs with no active task."""
    expired_tasks = Task.objects.filter(state=JobState.RUNNING, expires__lt=timezone.now())
    if expired_tasks.exists():
        error = f"The worker died during each of {MAX_ATTEMPTS} attempts at this task."
        expired_tasks.filter(attempt_count__gte=MAX_ATTEMPTS).update(state=JobState.FAILED, error=error)
        expired_tasks.update(state=JobState.QUEUED)
    for job in Job.objects.filter_active().exclude(
        Exists(Task.objects.filter(job=OuterRef("pk"), state__in=ACTIVE_STATES))
    ):
        services.finalize_job(job)
