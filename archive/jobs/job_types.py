"""Job types and their definitions. `settings.JOB_KINDS` maps each type to its `JobDefinition`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from django.conf import settings
from django.utils.module_loading import import_string

if TYPE_CHECKING:
    from archive.jobs.models import Job, Task


class JobType(StrEnum):
    """The keys of `settings.JOB_KINDS`."""

    LABEL = "label"
    TRAIN = "train"
    SEGMENT = "segment"
    DETECT = "detect"
    TRACK = "track"
    REINDEX = "reindex"
    IMPORT = "import"
    TRANSCRIBE = "transcribe"
    ALIGN = "align"
    MATCH = "match"
    MEASURE = "measure"
    PROPOSE = "propose"
    RELEASE = "release"
    PURGE = "purge"


def plan_single_task(job: "Job") -> Iterable[tuple[int, str]]:
    return [(0, "")]


@dataclass(frozen=True)
class JobDefinition:
    """The functions and options of one job type.

    `plan_tasks` returns the (item id, name) of each task of a job. `run_task` processes one task and must be
    idempotent, because it may be called twice for the same task.
    """

    description: str
    run_task: Callable[["Task"], None]
    plan_tasks: Callable[["Job"], Iterable[tuple[int, str]]] = plan_single_task
    is_serial: bool = False  # Its tasks run one at a time, across all jobs and workers.
    # The default for the `next_job_types` argument of `start_job`.
    get_next_job_types: Callable[["Job"], Sequence[str]] = lambda job: ()
    allow_manual_start: bool = True  # Whether an admin can start it from a page, the API or a command.


def get_job_definition(name: str) -> JobDefinition:
    return import_string(settings.JOB_KINDS[name])


def list_manual_job_types() -> list[tuple[str, str]]:
    """Return the (name, description) of each job type that an admin can start."""
    return [
        (name, get_job_definition(name).description)
        for name in settings.JOB_KINDS
        if get_job_definition(name).allow_manual_start
    ]
