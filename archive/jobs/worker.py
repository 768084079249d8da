"""The Celery worker: its single task and its periodic maintenance."""

import os
import socket
import threading
import time
import warnings
from contextlib import suppress
from datetime import timedelta

from celery import current_app, shared_task
from celery.exceptions import SecurityWarning
from django.db import close_old_connections, transaction
from django.utils import timezone

from archive.jobs import runner, services
from archive.jobs.models import Job, JobState, Queue, Schedule, Worker, get_lease_duration

CHUNK_SECONDS = 5
DONE_JOB_RETENTION = timedelta(days=90)

processing_lock = threading.Lock()


@shared_task(name="work")
def process_queue(queue: str) -> None:
    """Run tasks from `queue` for `CHUNK_SECONDS`, then re-enqueue so that other queues are not starved."""
    with processing_lock:
        close_old_connections()
        deadline = time.monotonic() + CHUNK_SECONDS
        while runner.run_next_task([queue]):
            if time.monotonic() > deadline:
                services.notify_workers(queue)
                return


def start_scheduled_jobs() -> None:
    """Start one job for each due schedule, however many of its runs were missed."""
    now = timezone.now()
    for schedule in Schedule.objects.filter(next_run_at__lte=now):
        period = timedelta(hours=schedule.hours)
        next_run_at = schedule.next_run_at + ((now - schedule.next_run_at) // period + 1) * period
        with transaction.atomic():
            if Schedule.objects.filter(pk=schedule.pk, next_run_at=schedule.next_run_at).update(
                next_run_at=next_run_at
            ):
                services.start_job(schedule.kind, collection=schedule.collection)


def run_worker(queue: str = "") -> None:
    """Process `queue`, or all queues if it is empty, until the process is stopped."""
    name, queues = f"{socket.gethostname()}:{os.getpid()}", [queue] if queue else Queue.values

    def run_maintenance() -> None:
        Worker.objects.update_or_create(
            name=name, defaults={"queue": queue, "last_heartbeat_at": timezone.now(), "is_stopped": False}
        )
        runner.requeue_expired_tasks()
        start_scheduled_jobs()
        for queue_name in queues:
            if not processing_lock.locked() and runner.select_runnable_jobs([queue_name]).exists():
                services.notify_workers(queue_name)

    Worker.objects.filter(last_heartbeat_at__lt=timezone.now() - get_lease_duration()).delete()
    Job.objects.filter(state=JobState.DONE, finished_at__lt=timezone.now() - DONE_JOB_RETENTION).delete()
    run_maintenance()
    warnings.simplefilter("ignore", SecurityWarning)  # It concerns pickle as root; messages are JSON.
    # The solo pool runs everywhere, Windows included; start more workers for more throughput.
    flags = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    try:
        with runner.run_periodically(run_maintenance, get_lease_duration().total_seconds() / 10):
            current_app.worker_main(
                ["--quiet", "worker", *flags, f"--queues={','.join(queues)}", f"--hostname={name}"]
            )
    finally:
        with suppress(*runner.CONNECTION_ERRORS):
            Worker.objects.filter(name=name).update(is_stopped=True)
