"""The batch lifecycle: create, check and edit a draft, then import or discard it, and optionally undo it."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Sum

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.formats.documents import Document
from archive.formats.exceptions import FormatError
from archive.formats.readers import dispatch
from archive.imports.models import ImportBatch, ImportResult, Upload
from archive.imports.services import importer, pairing, uploads
from archive.imports.services.changeset import contains_mask, list_masks
from archive.imports.services.pairing import assign_table_types, read_table_bytes
from archive.imports.services.transcripts import are_similar
from archive.jobs import services as jobs_services
from archive.jobs.job_types import JobType
from archive.jobs.models import Queue
from archive.recordings import transcripts
from archive.recordings.models import Recording
from archive.text.offsets import split_words

# A batch that exceeds either limit runs in the batch queue instead of the uploads queue.
MAX_UPLOAD_QUEUE_FILES, MAX_UPLOAD_QUEUE_BYTES = 200, 20 * 2**20


def create_batch(
    files: Sequence[UploadedFile], user: User, paths: Sequence[str] = (), **options: Any
) -> ImportBatch:
    """Create a draft from `files`. `paths` has their relative paths, as browsers send only base names."""
    names = list(paths) if len(paths) == len(files) else [file.name or "" for file in files]
    batch = ImportBatch.objects.create(name=build_batch_name(names), user=user, **options)
    try:
        for name, file in zip(names, files, strict=True):
            uploads.add_uploaded_file(batch, name, file)
    except BaseException:
        discard_batch(batch)
        raise
    return batch


def build_batch_name(names: Sequence[str]) -> str:
    first_name, *other_names = dict.fromkeys(uploads.sanitize_text(name).partition("/")[0] for name in names)
    return f"{first_name} and {len(other_names)} more" if other_names else first_name


def submit_batch(
    files: Sequence[UploadedFile],
    user: User,
    paths: Sequence[str],
    *,
    dry_run: bool,
    token: str,
    **options: Any,
) -> ImportBatch:
    """Create and start a batch. A repeated request with the same form `token` returns the first batch."""
    request_digest = compute_request_digest(files, [token, user.pk, paths, dry_run, options]) if token else ""
    duplicates = ImportBatch.objects.filter(request_digest=request_digest).exclude(
        state=ImportBatch.State.UNDONE
    )
    if request_digest and (batch := duplicates.exclude(job=None).first()):
        return batch
    batch = create_batch(files, user, paths, request_digest=request_digest, **options)
    start_batch(batch, dry_run=dry_run)
    return batch


def compute_request_digest(files: Sequence[UploadedFile], values: object) -> str:
    """Return a digest of `files` and `values`. Media files, which can be large, add only name and size."""
    digest = hashlib.sha256(json.dumps([values, [(file.name, file.size) for file in files]]).encode())
    for file in files:
        if not uploads.is_media_file(file.name or ""):
            for chunk in file.chunks():
                digest.update(chunk)
    return digest.hexdigest()


@transaction.atomic
def update_draft(
    batch: ImportBatch,
    *,
    revision: int | None = None,
    pairs: Mapping[int, str] | None = None,
    file_types: Mapping[int, str] | None = None,
    **options: Any,
) -> None:
    """Store a draft's options, and its `pairs` and `file_types` by upload id, without checking it again."""
    lock_idle_batch(batch, revision)
    if not batch.is_draft:
        raise ConflictError("This batch has been imported already.")
    is_changed = any(getattr(batch, name) != value for name, value in options.items())
    for field_name, values in (("accession", pairs or {}), ("file_type", file_types or {})):
        for pk, stored_value in batch.uploads.values_list("pk", field_name):
            if values.get(pk, stored_value) != stored_value:
                batch.uploads.filter(pk=pk).update(**{field_name: values[pk]})
                is_changed = True
    for upload in batch.uploads.filter(detected_type="").exclude(file_type=""):
        if read_table_bytes(upload) is None:
            raise ValidationError({"file_types": f"{upload} is not a table, so its type cannot be set."})
    for name, value in options.items():
        setattr(batch, name, value)
    batch.revision += is_changed
    batch.save()


@transaction.atomic
def start_batch(batch: ImportBatch, *, dry_run: bool, revision: int | None = None, **changes: Any) -> None:
    """Apply `changes` to a draft, as `update_draft` does; then queue a dry run or the import itself.

    An interrupted import resumes with the options that it had. Raises `ConflictError` if `revision` is stale.
    """
    lock_idle_batch(batch, revision)
    if batch.is_draft:
        if batch.is_replacement and not get_replacement_target(batch):
            raise ConflictError("The recording has been deleted.")
        update_draft(batch, **changes)
        batch.state = ImportBatch.State.DRAFT if dry_run else ImportBatch.State.IMPORTING
        batch.results.all().delete()
    elif dry_run or batch.state != ImportBatch.State.IMPORTING:
        raise ConflictError("This batch has been imported already.")
    enqueue_import_job(batch, batch.user)


@transaction.atomic
def undo_batch(batch: ImportBatch, user: User, *, revision: int | None = None) -> None:
    """Queue the rollback of an import, or of the recordings that an earlier rollback skipped."""
    lock_idle_batch(batch, revision)
    if not batch.can_undo:
        raise ConflictError(
            "This batch has not been imported." if batch.is_draft else "This batch has been undone already."
        )
    enqueue_import_job(batch, user, undo=True)


def lock_idle_batch(batch: ImportBatch, expected_revision: int | None = None) -> None:
    lock_batch(batch)
    if batch.is_busy:
        raise ConflictError("This batch is still being processed.")
    if expected_revision not in (None, batch.revision):
        raise ConflictError("This batch has changed since the page was loaded, so nothing was done.")


def lock_batch(batch: ImportBatch) -> None:
    try:
        batch.refresh_from_db(from_queryset=ImportBatch.objects.select_for_update())
    except ImportBatch.DoesNotExist:
        raise ConflictError("This batch has been discarded.") from None


def enqueue_import_job(batch: ImportBatch, user: User | None, **options: bool) -> None:
    size = batch.uploads.exclude(role=Upload.Role.MEDIA).aggregate(size=Sum("size", default=0))["size"]
    queue = (
        Queue.UPLOADS
        if size <= MAX_UPLOAD_QUEUE_BYTES and batch.uploads.count() <= MAX_UPLOAD_QUEUE_FILES
        else Queue.BATCH
    )
    batch.job = jobs_services.start_job(
        JobType.IMPORT, options={"batch": batch.pk, **options}, queue=queue, user=user
    )
    batch.revision += 1
    batch.save()


@transaction.atomic
def discard_batch(batch: ImportBatch) -> None:
    """Delete a batch that has stored nothing."""
    lock_batch(batch)
    has_changes = batch.results.exclude(edit_checksum="").exists() or batch.suggestion_collections.exists()
    if has_changes or (batch.is_busy and not batch.is_draft):
        raise ConflictError("This batch has been imported; undo it instead.")
    if batch.job:
        jobs_services.cancel_job(batch.job)
    uploads.release_files(batch)
    batch.delete()


def import_file(
    file: UploadedFile,
    user: User,
    *,
    recording: Recording | None = None,
    confirm_replacement: bool = False,
    revision: int | None = None,
    **options: Any,
) -> ImportResult:
    """Import `file` synchronously, into `recording` if given, and return the first result.

    A transcript that is dissimilar to that of `recording` is rejected without `confirm_replacement`.
    """
    batch = (
        create_replacement_batch(file, user, recording, revision=revision)
        if recording
        else create_batch([file], user, **options)
    )
    if recording and not confirm_replacement and (warning := get_replacement_warning(batch)):
        discard_batch(batch)
        raise ValidationError(
            {"file": f"{warning} Set `confirm_replacement` to replace the transcript anyway."}
        )
    return import_synchronously(batch)


def create_replacement_batch(
    file: UploadedFile, user: User, recording: Recording, *, revision: int | None = None
) -> ImportBatch:
    """Return a draft that adds a media file to `recording`, or replaces its transcript.

    Raises `ConflictError` for a transcript if the stored transcript has changed since `revision`.
    """
    if (
        revision is not None
        and recording.text_revision > revision
        and not uploads.is_media_file(file.name or "")
    ):
        raise ConflictError("The transcript has changed since the page was loaded, so it was not replaced.")
    batch = create_batch([file], user, is_replacement=True)
    assign_table_types(list(batch.uploads.all()))
    if batch.uploads.filter(role=Upload.Role.SHEET).exists() or uploads.is_zip(batch.name):
        discard_batch(batch)
        raise ValidationError({"file": f"{batch.name}: upload one transcript or one media file"})
    batch.uploads.update(accession=recording.accession)
    return batch


def import_synchronously(batch: ImportBatch) -> ImportResult:
    """Import a draft now. If it matches no recording, discard it and raise `ValidationError`."""
    batch.state = ImportBatch.State.IMPORTING
    batch.save(update_fields=["state"])
    try:
        importer.import_batch(batch)
        if result := batch.results.exclude(recording=None).first():
            return result
        failures = list(batch.results.values_list("summary", flat=True))
        raise ValidationError({"file": failures or f"{batch}: it contains no recording"})
    finally:
        if not batch.results.exclude(recording=None).exists():
            discard_batch(batch)


def get_column_mapping(batch: ImportBatch) -> dict[str, str]:
    """Return the metadata field for each column of a draft's sheets."""
    columns: dict[str, str] = {}
    for upload in batch.uploads.filter(role=Upload.Role.SHEET) if batch.is_draft else ():
        try:
            columns |= pairing.read_sheet(upload, upload.read_bytes()).columns
        except FormatError:  # The import reports it.
            continue
    return columns


def get_replacement_target(batch: ImportBatch) -> Recording | None:
    """Return the recording whose transcript `batch` replaces, unless it has been deleted."""
    return Recording.objects.filter(accession__in=batch.uploads.values("accession")).first()


def get_replacement_warning(batch: ImportBatch) -> str:
    """Return why the replacement needs confirmation, or an empty string."""
    recording, upload = (
        get_replacement_target(batch),
        batch.uploads.filter(role=Upload.Role.TRANSCRIPT).first(),
    )
    if not (recording and upload):
        return ""
    try:
        document, *other_records = dispatch.read_records(upload.name, upload.read_bytes())
    except FormatError:  # The import reports it.
        return ""
    if other_records or not isinstance(document, Document):
        return ""
    stored_units = transcripts.load_unredacted_units(recording)
    if stored_units and document.units:
        if not are_similar(stored_units, document.units):
            file_word_count = len(split_words(document.units))
            return (
                f"{upload} looks like a different interview: few of its {file_word_count:,} words match "
                f"the {recording.word_count:,} words of the current transcript."
            )
        masks = list_masks(recording)
        if contains_mask(document.units, masks) > contains_mask(stored_units, masks):
            return f"{upload} looks like a redacted copy: it lacks the transcript's restricted words."
    elif pairing.normalize_name(document.id) not in map(
        pairing.normalize_name, (recording.accession, pairing.get_stem(upload.name))
    ):
        return f"{upload} looks like a different interview: its accession number is {document.id}."
    return ""
