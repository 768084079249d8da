"""The `propose` and `release` job types."""

from archive.jobs.job_types import JobDefinition
from archive.jobs.models import Task
from archive.recordings.models import Recording
from archive.recordings.services import term_sources
from archive.terms.services import proposals

PROPOSE = JobDefinition(
    "Propose frequent keywords and names as terms", proposals.propose_terms, is_serial=True
)


def update_term_visibility(task: Task) -> None:
    """Recompute the visibility of every drafted or unlisted term from its source recordings."""
    recording_ids = list(Recording.objects.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(recording_ids), term_sources.RECORDING_BATCH_SIZE):
        task.report_progress(start, len(recording_ids))
        batch_ids = recording_ids[start : start + term_sources.RECORDING_BATCH_SIZE]
        term_sources.rescan_recordings(Recording.objects.filter(pk__in=batch_ids))


RELEASE = JobDefinition("Update the visibility of drafted terms", update_term_visibility, is_serial=True)
