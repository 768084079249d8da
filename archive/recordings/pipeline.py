"""Decides which jobs follow each event. Call these functions inside the transaction that causes the event."""

from collections.abc import Collection, Sequence

from django.db.models import QuerySet

from archive.accounts.models import User
from archive.jobs.job_types import JobType
from archive.jobs.models import Job, Queue
from archive.jobs.services import ensure_queued, start_job
from archive.recordings.models import Recording, SavedSegmenter
from archive.recordings.selectors import get_job_recordings
from archive.recordings.services import term_restrictions, term_sources
from archive.thesaurus.models import Term

NEWS_JOB_TYPES = (JobType.DETECT, JobType.TRACK)


def get_news_job_types(recordings: Sequence[Recording]) -> Sequence[JobType]:
    has_news = any(recording.kind != Recording.Kind.INTERVIEW for recording in recordings)
    return NEWS_JOB_TYPES if has_news else ()


def get_jobs_after_segmentation(job: Job) -> Sequence[JobType]:
    """Return the job types that follow every `segment` job, however it was started."""
    has_news = get_job_recordings(job).exclude(kind=Recording.Kind.INTERVIEW).exists()
    return (JobType.LABEL, *(NEWS_JOB_TYPES if has_news else ()))


def on_imported(recordings: QuerySet[Recording], user: User | None = None) -> None:
    """Enqueue segmentation after recordings are created or their transcripts are replaced or restored."""
    if recording_ids := list(recordings.filter(word_count__gt=0).order_by("pk").values_list("pk", flat=True)):
        start_job(JobType.SEGMENT, recordings=recording_ids, queue=Queue.UPLOADS, user=user)


def on_text_changed(recordings: Sequence[Recording], user: User | None = None) -> None:
    """Enqueue labelling and news jobs after the redacted text or segment boundaries change."""
    if recordings:
        ensure_queued(
            JobType.LABEL,
            recordings=[recording.pk for recording in recordings],
            next_job_types=get_news_job_types(recordings),
            queue=Queue.UPLOADS,
            user=user,
        )


def on_restricted(recordings: Sequence[Recording], user: User | None = None) -> None:
    """Invalidate trained models and relabel `recordings` after public text in them is restricted."""
    if recordings:
        invalidate_trained_models(user)
        on_text_changed(recordings, user)


def on_restriction_removed(recordings: Sequence[Recording], user: User | None = None) -> None:
    on_text_changed(recordings, user)
    enqueue_term_release()


def on_access_changed(recordings: Sequence[Recording]) -> None:
    """Update term sources after the access level, seal or collection of `recordings` changes."""
    term_sources.rescan_recordings(
        Recording.objects.filter(pk__in=[recording.pk for recording in recordings])
    )


def on_deleted(recording: Recording, user: User | None = None) -> None:
    """Delete the terms, nominations and models derived from `recording`. Call it before the deletion."""
    term_sources.delete_nominations(recording)
    if deleted_labels := term_sources.remove_source_recording(recording):
        term_sources.erase_labels_from_history(recording, deleted_labels)
        ensure_queued(JobType.LABEL)
    invalidate_trained_models(user)
    if get_news_job_types([recording]):
        ensure_queued(JobType.DETECT, next_job_types=[JobType.TRACK], user=user)
    ensure_queued(JobType.PURGE, user=user)


def on_decisions_stored() -> None:
    """Enqueue the release of unlisted terms after terms are confirmed or rejected."""
    enqueue_term_release()


def on_training_due(queue: str = Queue.BATCH) -> None:
    """Start training when enough decisions have accumulated or the active model cannot be loaded."""
    start_job(JobType.TRAIN, options={"automatic": True}, queue=queue)


def on_model_changed() -> None:
    """Enqueue labelling after the active model is replaced or removed."""
    ensure_queued(JobType.LABEL)


def on_name_restrictions_changed(user: User | None = None) -> None:
    """Update the restricted term labels after a name restriction is created or deleted."""
    on_text_changed(term_restrictions.update_restricted_terms(), user)


def on_thesaurus_changed(term_ids: Collection[int] | None = None) -> None:
    """Enqueue matching and labelling after terms or facets change.

    `term_ids` are the terms whose labels or scope notes may have changed; None means all terms.
    """
    term_restrictions.update_restricted_terms(term_ids)
    ensure_queued(JobType.MATCH)
    ensure_queued(JobType.LABEL)


def on_subscription_changed() -> None:
    """Enqueue tracking after a user subscribes to a topic or gives feedback on its stories."""
    ensure_queued(JobType.TRACK, queue=Queue.UPLOADS)


def invalidate_trained_models(user: User | None) -> None:
    """Remove restricted or deleted text from every model that was trained on it."""
    SavedSegmenter.objects.all().delete()
    ensure_queued(JobType.TRAIN, options={"forget": True}, user=user)


def enqueue_term_release() -> None:
    """Enqueue the job that lists the unlisted terms that a public recording now uses."""
    if Term.objects.filter(unlisted=True).exists():
        ensure_queued(JobType.RELEASE)
