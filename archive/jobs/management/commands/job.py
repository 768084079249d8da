"""`earmark job KIND`."""

from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError, CommandParser

from archive.jobs import foreground, job_types, services
from archive.jobs.models import Job, JobState, Queue, Worker


class Command(BaseCommand):
    help = "Start a job on the whole archive, a collection or selected recordings."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("kind", choices=list(settings.JOB_KINDS))
        parser.add_argument(
            "--wait", action="store_true", help="wait for the job, and run it here if no worker is running"
        )
        parser.add_argument("--collection", type=int, metavar="ID")
        parser.add_argument("--recordings", type=int, nargs="+", metavar="ID")

    def handle(self, *, kind: str, wait: bool, **options: Any) -> None:
        if not job_types.get_job_definition(kind).allow_manual_start:
            raise CommandError(f"Jobs of type {kind} cannot be started manually.")
        if wait:
            # Finish the follow-up jobs of imports first, so that this job sees their segments.
            foreground.wait_for_jobs(
                Job.objects.filter(queue=Queue.UPLOADS) if Worker.objects.filter_alive() else None
            )
        job = services.start_job(kind, collection=options["collection"], recordings=options["recordings"])
        if wait:
            foreground.wait_for_jobs(Job.objects.filter(pk=job.pk) if Worker.objects.filter_alive() else None)
            job.refresh_from_db()
        for task in job.failed_tasks:
            self.stderr.write(f"{task}: {task.error}")
        if job.state in (JobState.FAILED, JobState.CANCELLED):
            raise CommandError(f"{job} {job.state}.")
        self.stdout.write(f"{job} is {job.state}.")
        if job.is_active and not Worker.objects.filter_alive():
            self.stderr.write("No worker is running. Start `earmark serve`, or use --wait.")
