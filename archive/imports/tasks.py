"""Job types that import batches, match headings, transcribe and align."""

from collections.abc import Iterable

from django.db.models import Q

from archive.exports.selectors import REJECTED_URIS_KEY
from archive.imports.models import ImportBatch
from archive.imports.services import heading_matcher, speech
from archive.jobs.job_types import JobDefinition
from archive.jobs.models import Job, Task
from archive.recordings.models import Recording, Segment
from archive.recordings.selectors import get_job_recordings


def list_batch_items(job: Job) -> Iterable[tuple[int, str]]:
    return ImportBatch.objects.filter(pk=job.options.get("batch")).values_list("pk", "name")


def run_import_task(task: Task) -> None:
    from archive.imports.services import importer, rollback  # Deferred, as they import every reader.

    batch = ImportBatch.objects.filter(pk=task.item).first()
    if batch and task.job.options.get("undo"):
        rollback.roll_back_batch(batch, task.job.requested_by, task.report_progress)
    elif batch:
        importer.import_batch(batch, task.report_progress)


def list_recordings_with_pending_headings(job: Job) -> Iterable[tuple[int, str]]:
    pending_segments = Segment.objects.filter(
        ~Q(subjects=[]) | ~Q(keywords=[]) | Q(extra__has_key=REJECTED_URIS_KEY)
    )
    return (
        get_job_recordings(job)
        .filter(pk__in=pending_segments.values("recording"))
        .values_list("pk", "accession")
    )


def run_match_task(task: Task) -> None:
    if recording := Recording.objects.filter(pk=task.item).first():
        heading_matcher.match_pending_headings(recording)


def list_untranscribed_recordings(job: Job) -> Iterable[tuple[int, str]]:
    return (
        speech.filter_with_stored_media(get_job_recordings(job))
        .filter(word_count=0)
        .values_list("pk", "accession")
    )


def list_transcribed_recordings(job: Job) -> Iterable[tuple[int, str]]:
    return (
        speech.filter_with_stored_media(get_job_recordings(job))
        .filter(word_count__gt=0)
        .values_list("pk", "accession")
    )


def run_transcription_task(task: Task) -> None:
    if recording := Recording.objects.filter(pk=task.item, word_count=0).first():
        speech.transcribe_recording(recording, task.report_progress)


def run_alignment_task(task: Task) -> None:
    if recording := Recording.objects.filter(pk=task.item).first():
        speech.align_recording(recording, task.report_progress)


IMPORT = JobDefinition(
    "Import or undo a batch of files", run_import_task, list_batch_items, allow_manual_start=False
)
MATCH = JobDefinition(
    "Confirm imported headings that the thesaurus now has",
    run_match_task,
    list_recordings_with_pending_headings,
)
TRANSCRIBE = JobDefinition(
    "Transcribe media that has no transcript", run_transcription_task, list_untranscribed_recordings
)
ALIGN = JobDefinition(
    "Add timestamps to untimed transcripts from their media", run_alignment_task, list_transcribed_recordings
)
