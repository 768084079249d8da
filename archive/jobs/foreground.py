"""Waits for jobs in a command, and runs their tasks in-process if no worker serves their queue."""

import time

from django.db.models import QuerySet
from tqdm import tqdm

from archive.jobs import runner
from archive.jobs.models import Job, Queue, Worker


def wait_for_jobs(jobs: QuerySet[Job] | None = None, *, quiet: bool = False) -> None:
    """Block until `jobs` have finished. The default is all jobs, including their follow-up jobs."""
    active_jobs = (
        (Job.objects.all() if jobs is None else jobs)
        .filter(pk__in=Job.objects.filter_active())
        .order_by("pk")
    )
    while job := active_jobs.first():
        wait_for_job(job, quiet=quiet)


def wait_for_job(job: Job, *, quiet: bool) -> None:
    bar_format = "{l_bar}{bar}| {elapsed}<{remaining}"
    with tqdm(desc=job.kind, total=1.0, bar_format=bar_format, disable=quiet or None) as progress_bar:
        last_update_time = 0.0
        while job.is_active:
            if not runner.run_next_task(
                [queue for queue in Queue.values if not Worker.objects.filter_by_queue(queue)]
            ):
                runner.requeue_expired_tasks()
                time.sleep(0.1)
            job.refresh_from_db(fields=["state"])
            if time.monotonic() - last_update_time > 0.3 or not job.is_active:
                last_update_time = time.monotonic()
                progress_bar.update(job.progress - progress_bar.n)
