"""`earmark worker`."""

from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from archive.jobs import worker
from archive.jobs.models import Queue


class Command(BaseCommand):
    help = "Run a Celery worker. Start one for each core that jobs may use."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--queue", choices=Queue.values, help="serve only this queue")

    def handle(self, *, queue: str | None, **options: Any) -> None:
        worker.run_worker(queue or "")
