"""Deletes a recording, and erases it from import batches and from source files that others share."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.formats.documents import Document, StoryDocument
from archive.formats.exceptions import FormatError
from archive.formats.readers import dispatch
from archive.formats.writers.jsonl import write_jsonl
from archive.imports.models import ImportBatch, ImportResult, SourceFile, Upload
from archive.imports.services import pairing
from archive.imports.services.transcripts import are_similar
from archive.imports.services.uploads import is_sheet
from archive.jobs.job_types import JobType
from archive.jobs.models import Job, JobState, Task
from archive.news import models as news
from archive.news.services.stories import compute_story_key, erase_news_data
from archive.recordings import transcripts
from archive.recordings.models import Access, Recording
from archive.recordings.services import deletion
from archive.recordings.services.deletion import (
    IdentifierMatcher,
    acquire_deletion_lock,
    list_identifiers,
    schedule_file_deletion,
)
from archive.recordings.services.term_sources import lock_thesaurus_before_recordings

Record = Document | StoryDocument
EXTRACT_DIRECTORY = "originals"  # Written only under the deletion lock, so its orphans can be deleted.
MAX_PREVIEW_BYTES = 2**21  # The confirmation page does not parse larger files.
UNFINISHED_STATES = (ImportBatch.State.DRAFT, ImportBatch.State.IMPORTING)
REMOVED_UPLOAD_MESSAGE = (
    "it contained a recording that has been deleted; upload it again without that recording"
)


@dataclass
class SharedFile:
    """The effect of a deletion on a source file that other recordings share."""

    source_file: SourceFile
    other_accessions: list[str]
    is_parsed: bool = True
    is_retained: bool = False  # It is also another recording's transcript, so it is not deleted.
    retaining_accessions: list[str] = field(default_factory=list)
    extract: list[Record] = field(default_factory=list)

    @property
    def losing_accessions(self) -> list[str]:
        return [] if self.is_retained else sorted({*self.other_accessions} - {*self.retaining_accessions})


@transaction.atomic
def delete_recording(recording: Recording, user: User | None) -> list[SharedFile]:
    """Delete `recording` from every app, and return the effect on each source file that it shared."""
    lock_thesaurus_before_recordings()
    # Without the deletion lock, two concurrent deletions could each extract the other's recording.
    acquire_deletion_lock()
    if not Recording.objects.select_for_update().filter(pk=recording.pk).first():
        return []
    shared_files = list_shared_files(recording)
    erase_import_data(recording)
    erase_news_data(recording, IdentifierMatcher(list_identifiers(recording)))
    for file in shared_files:
        if not file.is_retained:
            replace_with_extract(file, recording)
    deletion.delete_recording_rows(recording, user)
    return shared_files


def replace_with_extract(file: SharedFile, recording: Recording) -> None:
    """Point the other recordings' source files at an extract, or at no file.

    If the transaction rolls back, the extract is orphaned.
    """
    old_name = file.source_file.file.name or ""
    source_files = SourceFile.objects.filter(file=old_name).exclude(recording=recording)
    if file.extract:
        content = ContentFile(b"".join(map(write_jsonl, file.extract)))
        name = default_storage.save(f"{EXTRACT_DIRECTORY}/{uuid.uuid4().hex}.jsonl", content)
        source_files.filter(recording__accession__in=file.retaining_accessions).update(
            file=name, is_extract=True
        )
    source_files.update(file="")
    schedule_file_deletion([old_name])


def find_source_files(recording: Recording) -> list[SourceFile]:
    """Return one `SourceFile` for each stored file that contains data of `recording`."""
    source_files = list(recording.source_files.all())
    # A sheet row that was skipped before the recording existed is only in other recordings' source files.
    skipped_results = ImportResult.objects.filter(
        accession=recording.accession, result=ImportResult.Result.SKIPPED
    )
    for result in skipped_results.select_related("upload"):
        source_files += SourceFile.objects.filter(batch=result.batch_id, name=result.upload.base_name)[:1]
    by_file_name = {item.file.name: item for item in reversed(source_files) if item.file}
    return list(reversed(by_file_name.values()))


def list_shared_files(recording: Recording, *, preview: bool = False) -> list[SharedFile]:
    files = []
    for source_file in find_source_files(recording):
        other_recordings = Recording.objects.filter(source_files__file=source_file.file).exclude(
            pk=recording.pk
        )
        if not (other_recordings.exists() and source_file.is_stored):
            continue
        if preview and source_file.size > MAX_PREVIEW_BYTES:
            accessions = sorted(other_recordings.values_list("accession", flat=True))
            files.append(SharedFile(source_file, accessions, is_parsed=False))
        else:
            sorted_recordings = sorted(other_recordings, key=lambda other: other.accession)
            files.append(split_shared_file(source_file, recording, sorted_recordings))
    return files


def split_shared_file(
    source_file: SourceFile, recording: Recording, other_recordings: Sequence[Recording]
) -> SharedFile:
    """Return a `SharedFile` whose extract has only records that certainly belong to `other_recordings`."""
    file = SharedFile(source_file, [other.accession for other in other_recordings])
    records = read_records(source_file)
    match records:
        case [Document(units=units)] if units:
            file.retaining_accessions = [
                other.accession
                for other in other_recordings
                if are_similar(transcripts.load_unredacted_units(other), units)
            ]
            file.is_retained = bool(file.retaining_accessions)
            return file
    accessions = {*file.other_accessions, own_accession := recording.accession}
    accession_by_key = {
        pairing.normalize_name(accession): accession for accession in [*file.other_accessions, own_accession]
    }
    stories = news.Story.objects.filter(recording__source_files__file=source_file.file)
    accession_by_story_key, owners = dict(stories.values_list("key", "recording__accession")), set()
    for record in records:
        if isinstance(record, StoryDocument):
            owner = accession_by_story_key.get(compute_story_key(record))
        else:
            owner = (
                record.id
                if record.id in accessions
                else accession_by_key.get(pairing.normalize_name(record.id))
            )
        if owner and owner != own_accession:
            file.extract.append(record if isinstance(record, StoryDocument) else replace(record, id=owner))
            owners.add(owner)
    file.retaining_accessions = sorted(owners)
    return file


def read_records(source_file: SourceFile) -> list[Record]:
    """Parse `source_file` as the type that it was imported as. Returns no records if it is unreadable."""
    file_type = "" if source_file.is_extract else source_file.file_type
    batch = source_file.batch or ImportBatch()
    upload = Upload(batch=batch, name=source_file.download_name, file=source_file.file, file_type=file_type)
    try:
        if not is_sheet(upload):
            return dispatch.read_records(upload.name, upload.read_bytes(), file_type)
        rows = pairing.read_sheet(upload, upload.read_bytes()).rows
    except FormatError:
        return []
    return [replace(row.document, id=pairing.get_row_identifier(row)) for row in rows]


def erase_import_data(recording: Recording) -> None:
    """Erase the uploads, results and file names of `recording` from all batches.

    Call it inside the deletion's transaction, before the source files of `recording` are changed.
    """
    uploads = find_uploads(recording)
    batch_ids = {upload.batch_id for upload in uploads}
    batch_ids.update(recording.source_files.exclude(batch=None).values_list("batch", flat=True))
    batches = ImportBatch.objects.filter(pk__in=batch_ids)
    list(batches.select_for_update())
    if running_batch := batches.filter(job__state=JobState.RUNNING).first():
        raise ConflictError(
            f"Batch {running_batch.pk} is processing this recording. Wait for it or cancel it first."
        )

    own_results = ImportResult.objects.filter(Q(recording=recording) | Q(accession=recording.accession))
    other_results = ImportResult.objects.filter(batch__in=batch_ids).exclude(pk__in=own_results)
    shared_upload_ids = set(other_results.exclude(accession="").values_list("upload", flat=True))
    other_source_files = SourceFile.objects.filter(batch__in=batch_ids).exclude(recording=recording)
    shared_names = set(other_source_files.values_list("batch", "name"))
    identifiers = list_identifiers(recording)
    for upload in uploads:
        is_shared = upload.pk in shared_upload_ids or (upload.batch_id, upload.base_name) in shared_names
        is_pending_sheet = upload.role == Upload.Role.SHEET and upload.batch.state in UNFINISHED_STATES
        schedule_file_deletion([upload.file.name or ""])
        if not (is_shared or is_pending_sheet):
            identifiers += [upload.base_name, pairing.get_pairing_name(upload)]
            upload.delete()
        elif upload.batch.state in UNFINISHED_STATES:
            reject_upload(upload)
    own_results.delete()
    erase_batches(batch_ids, recording, identifiers)


def find_uploads(recording: Recording) -> list[Upload]:
    """Return the uploads, in batches of any state, that contain data of `recording`."""
    accession_key = pairing.normalize_name(recording.accession)
    own_results = ImportResult.objects.filter(Q(recording=recording) | Q(accession=recording.accession))
    upload_ids = set(own_results.values_list("upload", flat=True))
    source_file_names = set(recording.source_files.values_list("batch", "name"))
    file_names = deletion.list_file_names(recording)
    paired_upload_ids = set(ImportResult.objects.exclude(accession="").values_list("upload", flat=True))

    def contains_recording(upload: Upload) -> bool:
        if (
            upload.pk in upload_ids
            or upload.accession == recording.accession
            or upload.file.name in file_names
            or (upload.batch_id, upload.base_name) in source_file_names
        ):
            return True
        if upload.role == Upload.Role.SHEET:
            return upload.batch.state in UNFINISHED_STATES and has_sheet_row(upload, accession_key)
        # The file failed, was never checked, or its import was undone, so only its name identifies it.
        is_unpaired = not (upload.accession or upload.pk in paired_upload_ids)
        return is_unpaired and pairing.get_base_key(pairing.get_pairing_name(upload)) == accession_key

    return list(filter(contains_recording, Upload.objects.select_related("batch").iterator()))


def has_sheet_row(upload: Upload, accession_key: str) -> bool:
    try:
        rows = pairing.read_sheet(upload, upload.read_bytes()).rows
    except (FormatError, OSError):
        return False
    return any(pairing.normalize_name(pairing.get_row_identifier(row)) == accession_key for row in rows)


def reject_upload(upload: Upload) -> None:
    """Remove a shared file from a batch that has not finished importing it."""
    Upload.objects.filter(pk=upload.pk).update(
        role=Upload.Role.REJECTED, error_message=REMOVED_UPLOAD_MESSAGE, file="", path=""
    )
    if upload.role == Upload.Role.SHEET:  # Its other rows may have restricted other recordings.
        ImportBatch.objects.filter(pk=upload.batch_id).update(access=Access.STAFF)


def erase_batches(batch_ids: set[int], recording: Recording, identifiers: list[str]) -> None:
    """Delete the batches that contain no other recording, and erase `identifiers` from the rest."""
    for batch in ImportBatch.objects.filter(pk__in=batch_ids):
        jobs = Job.objects.filter(kind=JobType.IMPORT, options__batch=batch.pk)
        other_recordings = Recording.objects.filter(import_results__batch=batch)
        if batch.state == ImportBatch.State.IMPORTED:
            is_empty = (
                not other_recordings.exists() and not batch.source_files.exclude(recording=recording).exists()
            )
        else:
            is_empty = not batch.uploads.exists()
        if is_empty:
            schedule_file_deletion(batch.uploads.values_list("file", flat=True))
            batch.delete()
            jobs.delete()
            continue
        # A string that also identifies a remaining recording, such as a shared narrator, is retained.
        remaining_text = "\0".join(
            map("\0".join, other_recordings.values_list("accession", "title", "narrator", "collection__name"))
        )
        matcher = IdentifierMatcher(
            text for text in identifiers if not IdentifierMatcher([text]).matches(remaining_text)
        )
        matcher.erase_fields(Task.objects.filter(job__in=jobs), "name", "error")
        matcher.erase_fields(ImportBatch.objects.filter(pk=batch.pk), "name")
        matcher.erase_fields(batch.results.all(), "summary", "notes")
        matcher.erase_fields(batch.source_files.exclude(recording=recording), "name")
        if batch.state in UNFINISHED_STATES:  # It still pairs and opens its other files by name and path.
            matcher.erase_fields(batch.uploads.filter(role=Upload.Role.REJECTED), "name", "error_message")
        else:
            matcher.erase_fields(batch.uploads.all(), "name", "path", "error_message")
            matcher.erase_fields(ImportBatch.objects.filter(pk=batch.pk), "collection")
