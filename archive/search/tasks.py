"""The `reindex` job."""

from archive.jobs.job_types import JobDefinition
from archive.jobs.models import Task


def rebuild_index(task: Task) -> None:
    """Rebuild this host's index. The indexers of other hosts see the job's row and rebuild theirs."""
    from archive.search.index.sync import sync_index

    sync_index(task.report_progress)


REINDEX = JobDefinition("Rebuild the search index on every host", rebuild_index)
