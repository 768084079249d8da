"""The `segment` job."""

from collections.abc import Iterable

from archive.jobs.job_types import JobDefinition
from archive.jobs.models import Job, Task
from archive.recordings import pipeline
from archive.recordings.models import Recording
from archive.recordings.selectors import get_job_recordings


def plan_segmentation_tasks(job: Job) -> Iterable[tuple[int, str]]:
    return get_job_recordings(job).exclude(kind=Recording.Kind.NEWSWIRE).values_list("pk", "accession")


def run_segmentation_task(task: Task) -> None:
    # Deferred: it imports NumPy, which the web process does not need in order to plan a job.
    from archive.recordings.services.segmentation import segment_recording

    if recording := Recording.objects.filter(pk=task.item).first():
        segment_recording(recording)


SEGMENT = JobDefinition(
    "Segment recordings, preserving manual boundaries",
    run_segmentation_task,
    plan_segmentation_tasks,
    get_next_job_types=pipeline.get_jobs_after_segmentation,
)
