"""Imports a batch in order: sheets, transcripts, media files, and then rows without a file."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from django.conf import settings
from django.db import transaction
from django.template.defaultfilters import filesizeformat

from archive.formats.documents import Document, StoryDocument
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.readers import dispatch
from archive.formats.readers.thesauri import read_thesaurus
from archive.imports.models import ImportBatch, ImportResult, Upload
from archive.imports.selectors import format_count
from archive.imports.services import media, metadata, pairing, segments, uploads
from archive.imports.services.recording_writer import RecordingWriter
from archive.imports.services.transcripts import is_timed
from archive.indexing.ml.retraining import record_decisions
from archive.indexing.models import Assignment, AssignmentStatus
from archive.recordings import pipeline
from archive.recordings.models import Access, Recording
from archive.terms.services.imports import import_thesaurus

ProgressCallback = Callable[[float, float], object]
# PostgreSQL cannot index much longer values.
MAX_FIELD_LENGTHS = {"id": 300, "file": 300, "source": 300, "collection": 300, "title": 600, "language": 35}
AMBIGUOUS_TABLE_NOTE = (
    "This table restricts access and may be a metadata sheet, so every new recording of the batch is "
    "staff-only. To avoid that, set the file's type before importing."
)
DEMO_BATCH_NAME = "The demo"


def import_batch(batch: ImportBatch, progress: ProgressCallback = lambda completed, total: None) -> None:
    """Write the results of `batch` and, unless it is a draft, store its data. It is idempotent."""
    if batch.state not in (ImportBatch.State.DRAFT, ImportBatch.State.IMPORTING):
        return
    batch.results.filter(edit_checksum="").delete()
    if batch.is_draft:
        Importer(batch, progress).import_uploads()
        return
    decisions = Assignment.objects.exclude(status=AssignmentStatus.SUGGESTED)
    previous_count = decisions.count()
    try:
        Importer(batch, progress).import_uploads()
    finally:  # Recordings stored before a cancellation also enter the pipeline.
        pipeline.on_imported(Recording.objects.filter(pk__in=batch.results.values("recording")), batch.user)
    with transaction.atomic():
        batch.state = ImportBatch.State.IMPORTED
        batch.save(update_fields=["state"])
        uploads.release_files(batch)
        pipeline.on_decisions_stored()
    if (new_count := decisions.count() - previous_count) > 0:
        record_decisions(new_count)


class Importer:
    def __init__(self, batch: ImportBatch, progress: ProgressCallback) -> None:
        self.batch, self.progress, self.completed_count = batch, progress, 0
        self.uploads = sorted(batch.uploads.all(), key=pairing.get_natural_sort_key)
        self.ambiguous_tables = pairing.assign_table_types(self.uploads)
        self.resolver = pairing.AccessionResolver(self.uploads)
        self.writer = RecordingWriter(batch, self.resolver)

    def import_uploads(self) -> None:
        if self.ambiguous_tables:
            self.writer.access = Access.STAFF
        steps = {
            Upload.Role.REJECTED: self.raise_upload_error,
            Upload.Role.SHEET: self.import_sheet,
            Upload.Role.TRANSCRIPT: self.import_transcript,
            Upload.Role.MEDIA: self.import_media_file,
        }
        for role, step in steps.items():
            for upload in (upload for upload in self.uploads if upload.role == role):
                with self.record_failure(upload):
                    step(upload)
                self.completed_count += 1
                self.report_progress(0)
        for accession, rows in self.resolver.rows.items():
            if accession not in self.writer.written_accessions:
                self.import_unpaired_rows(accession, rows)
                self.report_progress(0)
        self.report_ambiguous_tables()

    def report_ambiguous_tables(self) -> None:
        for upload in self.ambiguous_tables if self.batch.access != Access.STAFF else ():
            if (result := upload.results.first()) and AMBIGUOUS_TABLE_NOTE not in result.notes:
                result.notes.insert(0, AMBIGUOUS_TABLE_NOTE)
                result.save(update_fields=["notes"])

    def report_progress(self, file_fraction: float) -> None:
        self.progress(self.completed_count + file_fraction, len(self.uploads))

    @contextmanager
    def record_failure(self, upload: Upload) -> Iterator[None]:
        try:
            with annotate_errors(file=upload.name):
                yield
        except (FormatError, FileNotFoundError, PermissionError) as error:
            cause = uploads.sanitize_text(str(error))
            self.batch.results.create(upload=upload, result=ImportResult.Result.FAILED, summary=cause)

    def read_and_hash(self, upload: Upload) -> bytes:
        data = upload.read_bytes()
        upload.sha256 = hashlib.sha256(data).hexdigest()
        return data

    def raise_upload_error(self, upload: Upload) -> None:
        raise FormatError(upload.error_message)

    def import_sheet(self, upload: Upload) -> None:
        try:
            sheet = pairing.read_sheet(upload, self.read_and_hash(upload))
            for row in sheet.rows:
                with annotate_errors(location=f"row {row.number}"):
                    check_lengths(row.document)
        except (FormatError, OSError):
            self.writer.access = Access.STAFF  # The unreadable sheet may contain restrictions.
            raise
        if not sheet.rows:
            raise FormatError("it has no rows below its header")
        self.resolver.add_sheet(upload, sheet)

    def import_transcript(self, upload: Upload) -> None:
        try:  # Nothing is stored until every record is valid and has an accession number.
            records = dispatch.read_records(upload.name, self.read_and_hash(upload), upload.file_type)
            for record in records:
                check_lengths(record)
                for rule in record.name_restrictions:
                    segments.build_name_rule(rule)
            documents = [record for record in records if isinstance(record, Document)]
            accessions = self.resolver.resolve_transcripts(upload, documents)
        except FormatError:
            self.resolver.add_failure(upload)
            raise
        for index, (accession, document) in enumerate(zip(accessions, documents, strict=True)):
            step = partial(
                metadata.add_content, document=document, is_continuation=upload in self.resolver.continuations
            )
            self.writer.write_recording(upload, accession, summarize_document(document), step, document)
            self.report_progress(index / len(records))
        stories = [record for record in records if isinstance(record, StoryDocument)]
        for story_count in self.writer.write_stories(upload, stories) if stories else ():
            self.report_progress((len(documents) + story_count) / len(records))

    def import_media_file(self, upload: Upload) -> None:
        media.validate_media(upload)
        step = partial(media.attach_media_file, upload=upload)
        self.writer.write_recording(
            upload, self.resolver.resolve_media_file(upload), summarize_media_file(upload), step
        )

    def import_unpaired_rows(self, accession: str, rows: Sequence[pairing.UploadedRow]) -> None:
        first_row, *other_rows = rows
        with self.record_failure(first_row.sheet), annotate_errors(location=f"row {first_row.number}"):
            if not accession:
                suffix = f", nor do {len(other_rows)} more" if other_rows else ""
                raise FormatError(
                    f"it has no accession number or file name{suffix}; map the column that has one"
                )
            if self.resolver.should_import_without_file(accession):
                self.writer.write_recording(first_row.sheet, accession, "No file", lambda changeset: None)
            else:
                summary = f"No file was paired with row {first_row.number}"
                self.batch.results.create(
                    upload=first_row.sheet,
                    accession=accession,
                    result=ImportResult.Result.SKIPPED,
                    summary=summary,
                )


def check_lengths(record: Document | StoryDocument) -> None:
    for name, limit in MAX_FIELD_LENGTHS.items():
        if len(value := getattr(record, name, "")) > limit:
            raise FormatError(f"the {name} “{value[:30]}…” is longer than {limit} characters")


def summarize_document(document: Document) -> str:
    word_count = sum(len(unit.text.split()) for unit in document.units)
    counts = {
        "speaker": len({unit.speaker for unit in document.units} - {""}),
        "segment": len(document.segments),
        "restriction": len(document.restrictions),
    }
    text = (
        format_count(word_count, "timed word" if is_timed(document.units) else "untimed word")
        if word_count
        else "No transcript"
    )
    return ", ".join([text, *(format_count(count, noun) for noun, count in counts.items() if count)])


def summarize_media_file(upload: Upload) -> str:
    return f"Media file, {filesizeformat(upload.size)}" + (", used in place" if upload.in_place else "")


def load_demo() -> None:
    """Import the fictional demo data as a public archive, once only, so that later edits persist."""
    options = {"state": ImportBatch.State.IMPORTING, "access": Access.PUBLIC, "show_suggestions": True}
    batch = ImportBatch.objects.get_or_create(name=DEMO_BATCH_NAME, defaults=options)[0]
    if batch.state == ImportBatch.State.IMPORTING:
        demo_directory = settings.PACKAGE_DIRECTORY / "demo"
        import_thesaurus(read_thesaurus("thesaurus.ttl", (demo_directory / "thesaurus.ttl").read_bytes()))
        if not batch.uploads.exists():
            uploads.add_local_paths(batch, sorted(demo_directory.glob("*.jsonl")))
        import_batch(batch)
