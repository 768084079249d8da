"""Rolls back a batch, skipping each recording that users have edited since the import."""

from collections.abc import Callable, Sequence

import msgspec
from django.db import transaction
from django.db.models import Q

from archive.accounts.models import User
from archive.formats.parsing.metadata import parse_sort_date
from archive.imports.models import ImportBatch, ImportResult
from archive.imports.services import heading_matcher, media, uploads
from archive.imports.services import metadata as imports_metadata
from archive.imports.services.changeset import (
    ImportSnapshot,
    PartSnapshot,
    compute_digest,
    compute_text_digest,
)
from archive.indexing.models import Assignment, AssignmentStatus
from archive.indexing.services.snapshots import delete_segments
from archive.recordings import pipeline, snapshots, transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Collection, MediaPart, Recording, Tombstone, Transcript
from archive.recordings.services import metadata
from archive.recordings.services.deletion import delete_recording_rows, schedule_file_deletion
from archive.recordings.services.term_sources import lock_thesaurus_before_recordings
from archive.thesaurus import snapshot as thesaurus


def compute_edit_checksum(recording: Recording) -> str:
    """Return a digest of user edits to `recording`, ignoring data that jobs and name rules derive.

    `ImportResult.edit_checksum` stores it, so the hashed values and their order must not change.
    """
    segments = recording.segments.filter(Q(automatic=False) | Q(pinned=True) | Q(reviewed=True))
    decisions = Assignment.objects.filter(segment__recording=recording, decided_at__isnull=False)
    return compute_digest(
        [str(getattr(recording, name)) for name in recording.edited_fields],
        compute_text_digest(transcripts.load_unredacted_units(recording)),
        list(segments.values_list("pk", "first_word", "end_word", "title", "summary", "reviewed")),
        list(decisions.order_by("pk").values_list("pk", "status")),
        list(recording.restrictions.filter(name_restriction=None).values_list("pk")),
        list(recording.parts.values_list("pk", "file", "url")),
        list(recording.source_files.values_list("pk")),
    )


def roll_back_batch(
    batch: ImportBatch, user: User | None, progress: Callable[[float, float], object]
) -> None:
    """Delete the recordings that `batch` created, and restore those that it updated.

    A skipped recording retains its results, so a later run can still undo it.
    """
    hide_suggestions(batch, user)
    recording_ids = list(dict.fromkeys(batch.get_undoable_results().values_list("recording", flat=True)))
    undone_ids = []
    try:
        for index, recording_id in enumerate(recording_ids):
            progress(index, len(recording_ids))
            if roll_back_recording(recording_id, batch, user):
                undone_ids.append(recording_id)
    finally:  # Also after a cancellation.
        pipeline.on_imported(Recording.objects.filter(pk__in=undone_ids), user)
    with transaction.atomic():
        batch.state = ImportBatch.State.UNDONE
        batch.save(update_fields=["state"])
        uploads.release_files(batch)
        delete_empty_collections()


@transaction.atomic
def hide_suggestions(batch: ImportBatch, user: User | None) -> None:
    """Turn off `show_suggestions` where `batch` turned it on, unless a later imported batch also set it."""
    other_batches = ImportBatch.objects.filter(
        show_suggestions=True, state__in=[ImportBatch.State.IMPORTING, ImportBatch.State.IMPORTED]
    )
    for collection in batch.suggestion_collections.all():
        if successor := other_batches.filter(
            pk__gt=batch.pk, results__recording__collection=collection
        ).last():
            successor.suggestion_collections.add(collection)
        else:
            metadata.save_collection(collection, user, show_suggestions=False)
    batch.suggestion_collections.clear()


def delete_empty_collections() -> None:
    """Delete each collection that an undone batch created, if it is empty and nobody has configured it."""
    Collection.objects.filter(
        pk__in=ImportBatch.objects.filter(state=ImportBatch.State.UNDONE).values("created_collections"),
        recordings=None,
        indexers=None,
        name_restrictions=None,
        description="",
    ).delete()


@transaction.atomic
def roll_back_recording(recording_id: int, batch: ImportBatch, user: User | None) -> bool:
    """Delete or restore one recording of `batch`. Returns False if it was skipped."""
    lock_thesaurus_before_recordings()
    recording = Recording.objects.select_for_update().filter(pk=recording_id).first()
    results = list(batch.get_undoable_results().filter(recording=recording_id))
    if not (recording and results) or compute_edit_checksum(recording) != results[-1].edit_checksum:
        return False
    delete_source_files(recording, batch)
    if results[0].result == ImportResult.Result.CREATED:
        delete_recording_rows(recording, user, reason=Tombstone.Reason.IMPORT_UNDONE)
    else:
        with lock_for_update(recording):
            for result in reversed(results):
                restore_snapshot(recording, ImportSnapshot.from_json(result.snapshot), user)
        heading_matcher.match_pending_headings(recording)  # The thesaurus may have gained a restored heading.
    batch.results.filter(recording=recording_id).delete()
    return True


def delete_source_files(recording: Recording, batch: ImportBatch) -> None:
    """Call it before deleting `recording`, which would also delete a file that a skipped recording shares."""
    source_files = recording.source_files.filter(batch=batch)
    file_names = set(source_files.values_list("file", flat=True))
    source_files.delete()
    schedule_file_deletion(file_names)


def restore_snapshot(recording: Recording, snapshot: ImportSnapshot, user: User | None) -> None:
    """Restore `snapshot` inside `lock_for_update`. Stricter access and added restrictions are retained."""
    for name, value in msgspec.structs.asdict(snapshot.metadata).items():
        if value is not None:
            setattr(recording, name, value)
    recording.sort_date = parse_sort_date(recording.date)
    if snapshot.collection_name is not None:
        imports_metadata.move_recording(
            recording, Collection.objects.get_or_create(name=snapshot.collection_name)[0], user
        )
    if snapshot.transcript is not None:
        snapshots.restore_transcript(recording, snapshots.Snapshot.from_json(snapshot.transcript))
    if snapshot.segments is not None:
        restore_segments(recording, snapshots.Snapshot.from_json(snapshot.segments))
    elif not recording.word_count:
        recording.segments.filter(automatic=True, pinned=False).delete()
    if snapshot.decisions is not None:
        restore_decisions(recording, snapshot.decisions)
    if snapshot.extra is not None:
        Transcript.objects.filter(recording=recording).update(extra=snapshot.extra)
    if snapshot.parts is not None:
        restore_parts(recording, snapshot.parts)
    recording.duration = max(snapshot.duration or 0, media.compute_duration(recording) or 0) or None


def restore_segments(recording: Recording, snapshot: snapshots.Snapshot) -> None:
    """Recreate deleted segments first, so that they can inherit the nominations of obsolete ones."""
    for segment_id in snapshot.segments.keys() - set(recording.segments.values_list("pk", flat=True)):
        snapshots.restore_segment(recording, segment_id, snapshot.segments[segment_id])
    delete_segments(recording.segments.exclude(pk__in=snapshot.segments))
    snapshots.restore_segments(recording, snapshot)


def restore_parts(recording: Recording, parts: Sequence[PartSnapshot]) -> None:
    file_names = set(recording.parts.values_list("file", flat=True))
    recording.parts.all().delete()
    MediaPart.objects.bulk_create(
        MediaPart(recording=recording, **msgspec.structs.asdict(part)) for part in parts
    )
    schedule_file_deletion(file_names)


def restore_decisions(recording: Recording, decisions: Sequence[tuple[int, int, str]]) -> None:
    """Restore the imported decisions. Decisions that users made in review are not changed."""
    terms = thesaurus.get_snapshot()
    expected: dict[int, dict[int, AssignmentStatus]] = {}
    for segment_id, term_id, status in decisions:
        if term_id in terms.concepts:  # It may have been merged or deleted since.
            expected.setdefault(segment_id, {})[terms.find_successor_id(term_id) or term_id] = (
                AssignmentStatus(status)
            )
    imported_assignments = Assignment.objects.filter(segment__recording=recording, decided_at=None).exclude(
        status=AssignmentStatus.SUGGESTED
    )
    obsolete_ids = [
        row.pk
        for row in imported_assignments
        if expected.get(row.segment_id, {}).get(row.term_id) != row.status
    ]
    Assignment.objects.filter(pk__in=obsolete_ids).delete()
    heading_matcher.save_decisions(recording, expected)
