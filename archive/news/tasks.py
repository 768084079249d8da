"""The `detect` and `track` jobs. Each processes all pending stories, whichever import enqueued it."""

from archive.jobs.job_types import JobDefinition
from archive.jobs.models import Task

# `streams` is imported inside the task functions, so that the web process does not import Numba.


def detect_topics(task: Task) -> None:
    from archive.news.services import streams

    streams.run_detection(task.report_progress)


def track_topics(task: Task) -> None:
    from archive.news.services import streams

    streams.run_tracking(task.report_progress)


DETECT = JobDefinition("Group new stories into topics", detect_topics, is_serial=True)
TRACK = JobDefinition("Match new stories to followed topics", track_topics, is_serial=True)
