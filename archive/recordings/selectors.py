"""Read queries for recordings and collections."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import IO, NamedTuple

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from archive.accounts.models import Role, User, Viewer, has_role
from archive.jobs.models import Job
from archive.recordings import transcripts
from archive.recordings.models import Collection, MediaPart, Permission, Recording, Restriction, Segment
from archive.recordings.redaction import RecordingContent, Redactor, redact_collections, redact_recordings
from archive.text.offsets import split_words


def get_recording_or_404(viewer: Viewer, pk: int, permission: Permission = Permission.READ) -> Recording:
    """Return the recording, as a redacted copy unless `viewer` may edit it."""
    visible_recordings = Recording.objects.visible_to(viewer, permission).select_related("collection")
    recording = get_object_or_404(visible_recordings, pk=pk)
    return recording if permission is Permission.EDIT else redact_recordings(viewer, [recording])[0]


def get_job_recordings(job: Job) -> QuerySet[Recording]:
    """Return the recordings in the scope of `job`, ordered by id."""
    recordings = Recording.objects.order_by("pk")
    if job.collection is not None:
        recordings = recordings.filter(collection=job.collection)
    return recordings if job.recordings is None else recordings.filter(pk__in=job.recordings)


def plan_recording_tasks(job: Job) -> Iterable[tuple[int, str]]:
    """Return one (id, accession) task per recording in the scope of `job`."""
    return get_job_recordings(job).values_list("pk", "accession")


class StoryOrigin(NamedTuple):
    """The source and date of a newswire story. One file can contain several sources and days."""

    source: str
    url: str
    day: date | None


def load_unredacted_origins(recordings: Iterable[Recording]) -> dict[int, StoryOrigin]:
    """Return each newswire story's origin by segment id.

    The news app is a higher layer, so its model is reached through the `story` relation.
    """
    newswire_recordings = [recording for recording in recordings if recording.kind == Recording.Kind.NEWSWIRE]
    story_segments = Segment.objects.filter(recording__in=newswire_recordings, story__isnull=False)
    rows = story_segments.values_list(
        "pk", "is_redacted", "story__source", "story__url", "story__day", "story__has_date"
    )
    # A URL can contain the headline, and therefore a restricted name.
    return {
        pk: StoryOrigin(source, "" if is_redacted else url, day if has_date else None)
        for pk, is_redacted, source, url, day, has_date in rows
    }


def redact_origin(origin: StoryOrigin, redactor: Redactor) -> StoryOrigin:
    return StoryOrigin(redactor.redact_text(origin.source), redactor.redact_url(origin.url), origin.day)


def load_origins(content: RecordingContent) -> dict[int, StoryOrigin]:
    """Return the source, URL and day of each newswire story, by segment id, without restricted names."""
    return {
        pk: redact_origin(origin, content.redactor)
        for pk, origin in load_unredacted_origins([content.recording]).items()
    }


def select_listed_collections(viewer: Viewer) -> QuerySet[Collection]:
    if has_role(viewer, Role.ARCHIVIST):
        return Collection.objects.all()
    listed_recordings = Recording.objects.visible_to(viewer, Permission.LIST)
    return Collection.objects.filter(pk__in=listed_recordings.values("collection"))


def list_redacted_collections(viewer: Viewer) -> list[Collection]:
    """Return the listed collections, sorted after redaction so that the order reveals no restricted name."""
    collections = redact_collections(viewer, select_listed_collections(viewer).prefetch_related("indexers"))
    return sorted(collections, key=lambda collection: (collection.name.casefold(), collection.pk))


def select_assignable_users() -> QuerySet[User]:
    return User.objects.exclude(role=Role.SEARCHER).filter(is_active=True)


def open_media_file(part: MediaPart) -> IO[bytes]:
    return part.file.open("rb") if part.file else Path(part.path).open("rb")


def load_passage_texts(recording: Recording, restrictions: list[Restriction]) -> list[str]:
    """Return the unredacted text of each of `restrictions`."""
    words = split_words(transcripts.load_unredacted_units(recording)) if restrictions else []
    return [" ".join(words[passage.word_range.start : passage.word_range.stop]) for passage in restrictions]
