"""Writes a file's data one recording per transaction, together with its source file and import result.

A dry run does the same work and rolls it back, so its report is identical to that of the import.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from django.db import transaction

from archive.formats import documents
from archive.formats.documents import Document, StoryDocument
from archive.formats.parsing.access import get_strictest_level
from archive.imports.models import ImportBatch, ImportResult, SourceFile, Upload
from archive.imports.selectors import format_count
from archive.imports.services import metadata, rollback, segments, uploads
from archive.imports.services.changeset import Changeset
from archive.imports.services.pairing import AccessionResolver, UploadedRow
from archive.news.services import stories as news
from archive.recordings import pipeline
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Access, Collection, Recording, is_deleted_accession
from archive.recordings.services.metadata import log_access_change, save_collection

Result = ImportResult.Result
NEWS_FILES_PER_TRANSACTION = 20


@dataclass(frozen=True)
class ImportItem:
    """One file's data for one recording, with the sheet rows that are applied along with it."""

    upload: Upload
    accession: str
    summary: str
    document: Document | None
    rows: Sequence[UploadedRow]

    @property
    def files(self) -> set[Upload]:
        return {self.upload, *(row.sheet for row in self.rows)}

    @property
    def sources(self) -> list[Document]:
        return [*(row.document for row in self.rows), *filter(None, [self.document])]


class RecordingWriter:
    def __init__(self, batch: ImportBatch, resolver: AccessionResolver) -> None:
        self.batch, self.resolver = batch, resolver
        self.access: str = batch.access
        self.written_accessions: set[str] = set()
        self.reported_keys = set(batch.results.values_list("upload", "accession"))  # From an interrupted run.

    def write_recording(
        self,
        upload: Upload,
        accession: str,
        summary: str,
        step: Callable[[Changeset], None],
        document: Document | None = None,
    ) -> None:
        """Apply `step` to a recording, creating it if necessary. Its rows are applied with its first file."""
        is_first = accession not in self.written_accessions
        item = ImportItem(
            upload, accession, summary, document, self.resolver.rows.get(accession, []) if is_first else []
        )
        for file in item.files:
            self.ensure_stored(file)
        with transaction.atomic():
            changeset = self.apply_item(item, step, is_first=is_first)
            has_new_source_file = self.store_source_files(changeset, item)
            result = self.build_result(changeset, item)
            is_committed = not self.batch.is_draft and (
                changeset.is_new or changeset.is_modified or has_new_source_file
            )
            if is_committed:
                self.save_undoable_result(result, changeset)
            transaction.set_rollback(not is_committed)
        if not is_committed and (upload.pk, accession) not in self.reported_keys:
            result.recording = None if changeset.is_new else changeset.recording
            result.save()
        if not (changeset.is_new or self.batch.is_draft):
            self.enable_suggestions(changeset.recording.collection)
        self.written_accessions.add(accession)

    def apply_item(self, item: ImportItem, step: Callable[[Changeset], None], *, is_first: bool) -> Changeset:
        """Write the item's content and metadata under the recording's lock, and emit the pipeline events."""
        recording, is_new = self.get_or_create_recording(item.accession, item.sources)
        with lock_for_update(recording):
            changeset = Changeset(recording, self.batch, is_new, is_repeat=not is_first)
            previous_visibility = get_visibility(recording)
            if (
                not (is_new or self.batch.is_replacement)
                and item.upload.is_pairable
                and is_metadata_only(recording)
            ):
                # Its metadata may be public, but nobody has published this transcript or media.
                metadata.restrict_access(
                    changeset, Document(item.accession, access=cast(documents.AccessLevel, self.access))
                )
            step(changeset)
            metadata.apply_metadata(changeset, item.document, [row.document for row in item.rows])
            self.apply_row_collection(changeset, item.rows)
        if not is_new and recording.restriction_revision == recording.revision:
            pipeline.on_restricted([recording], self.batch.user)
        if not is_new and get_visibility(recording) != previous_visibility:
            pipeline.on_access_changed([recording])
        return changeset

    def apply_row_collection(self, changeset: Changeset, rows: Sequence[UploadedRow]) -> None:
        """Move an existing recording to the collection in its row, or add a note on why it is not moved."""
        recording = changeset.recording
        name = next(filter(None, (row.document.collection for row in rows)), "")
        is_new_value = bool(name) and changeset.register_if_new(
            metadata.SHEET_DIGEST_PREFIX, "collection", name
        )
        if changeset.is_new or name in ("", recording.collection.name):
            return
        shows_suggestions = Collection.objects.filter(name=name, show_suggestions=True).exists()
        if "collection" in recording.edited_fields:
            reason = "staff moved it there"
        elif self.batch.collection:
            reason = "this batch sets its own collection"
        elif not is_new_value:
            reason = "this row was imported before"
        elif shows_suggestions and not (recording.collection.show_suggestions or self.batch.show_suggestions):
            reason = "the move would show its automatic terms outside staff"
        else:
            changeset.notes.append(f"It moved from the collection “{recording.collection}” to “{name}”.")
            changeset.snapshot.collection_name, changeset.is_modified = recording.collection.name, True
            metadata.move_recording(recording, self.get_or_create_collection(name, name), self.batch.user)
            return
        changeset.notes.append(
            f"It was not moved from “{recording.collection}” to “{name}”, because {reason}."
        )

    def store_source_files(self, changeset: Changeset, item: ImportItem) -> bool:
        """Create the item's source files, and return whether any of them is new to the recording."""
        created = [
            self.add_source_file(changeset.recording, file, changeset.digests)
            for file in item.files
            if file.sha256
        ]
        return any(created)

    def build_result(self, changeset: Changeset, item: ImportItem) -> ImportResult:
        if changeset.is_new and not changeset.is_repeat:
            status = Result.CREATED
        elif changeset.is_modified:
            status = Result.UPDATED
        else:
            status = Result.SKIPPED if changeset.is_superseded else Result.UNCHANGED
        row_names = [f"row {row.number} of {row.sheet.base_name}" for row in item.rows]
        notes = [*(warning for source in item.sources for warning in source.warnings), *changeset.notes]
        if len(row_names) > 1:
            notes.append(
                f"Several rows have this accession number: {', '.join(row_names)}. "
                "Each field takes the first value given, and the strictest access applies."
            )
        for row in item.rows:
            if columns := self.resolver.unmapped_columns.pop(row.sheet, None):
                notes.append(
                    f"Unmapped columns of {row.sheet.base_name}, stored for staff only: {', '.join(columns)}."
                )
        if changeset.is_modified:
            notes += describe_withheld_transcript(changeset.recording)
        return ImportResult(
            batch=self.batch,
            upload=item.upload,
            accession=item.accession,
            result=status,
            summary="; ".join([item.summary, *row_names]),
            notes=[*notes, *self.describe_access(changeset, item)],
        )

    def describe_access(self, changeset: Changeset, item: ImportItem) -> list[str]:
        if changeset.is_repeat:
            return []
        if changeset.is_new and is_deleted_accession(item.accession):
            return ["A recording with this number was deleted, so this one is staff-only."]
        has_no_row = bool(self.resolver.rows and not item.rows)
        return describe_access_difference(
            self.batch,
            changeset.recording,
            is_new=changeset.is_new,
            is_modified=changeset.is_modified,
            has_no_row=has_no_row,
        )

    def save_undoable_result(self, result: ImportResult, changeset: Changeset) -> None:
        result.recording = changeset.recording
        result.edit_checksum = rollback.compute_edit_checksum(changeset.recording)
        result.snapshot = {} if changeset.is_new else changeset.snapshot.to_json()
        result.save()

    def write_stories(self, upload: Upload, stories: Sequence[StoryDocument]) -> Iterator[int]:
        """Store `stories` in chunks, yielding the cumulative story count after each chunk."""
        self.ensure_stored(upload)
        newswire = Recording.objects.filter(kind=Recording.Kind.NEWSWIRE).order_by()
        revisions = dict(newswire.values_list("pk", "revision"))
        files, stored_count = news.group_into_files(stories), 0
        while chunk := [story for file in islice(files, NEWS_FILES_PER_TRANSACTION) for story in file]:
            with transaction.atomic():
                recordings = news.store_stories(
                    chunk, collection=self.get_or_create_collection("News"), access=self.access
                )
                points = {news.compute_story_key(story): story.indexing for story in chunk if story.indexing}
                rules = {
                    news.compute_story_key(story): story.name_restrictions
                    for story in chunk
                    if story.name_restrictions
                }
                for recording in recordings:
                    has_new_rule = rules and segments.add_story_name_rules(recording, rules, self.batch.user)
                    if has_new_rule and recording.pk in revisions:
                        pipeline.on_restricted([recording], self.batch.user)
                    if points and recording.pk not in revisions:
                        segments.apply_story_indexing(recording, points)
                results = [
                    self.build_news_result(upload, recording, revisions.get(recording.pk))
                    for recording in recordings
                ]
                results = [
                    result for result in results if (upload.pk, result.accession) not in self.reported_keys
                ]
                if not self.batch.is_draft:
                    ImportResult.objects.bulk_create(results)
                transaction.set_rollback(self.batch.is_draft)
            if self.batch.is_draft:
                ImportResult.objects.bulk_create(results)
            self.reported_keys |= {(upload.pk, result.accession) for result in results}
            yield (stored_count := stored_count + len(chunk))

    def build_news_result(self, upload: Upload, recording: Recording, revision: int | None) -> ImportResult:
        status = {None: Result.CREATED, recording.revision: Result.UNCHANGED}.get(revision, Result.UPDATED)
        result = ImportResult(
            batch=self.batch,
            upload=upload,
            accession=recording.accession,
            result=status,
            summary=ImportResult.NEWS_SUMMARY,
        )
        if not self.batch.is_draft:
            result.recording = recording
            # Even if the recording is unchanged, so that its deletion finds this file.
            self.add_source_file(recording, upload, [])
            if status == Result.CREATED:
                result.edit_checksum = rollback.compute_edit_checksum(recording)
        return result

    def get_or_create_recording(self, accession: str, sources: Sequence[Document]) -> tuple[Recording, bool]:
        # A restricted row without a file may be intended for a file without a row.
        unpaired_rows = (
            []
            if accession in self.resolver.rows
            else self.resolver.list_unpaired_restricted_rows(self.written_accessions)
        )
        is_broadcast = self.batch.broadcasts or any(source.kind == "broadcast" for source in sources)
        fields: dict[str, Any] = {
            "collection": lambda: self.get_or_create_collection(
                "News" if is_broadcast else "General", *(source.collection for source in sources)
            ),
            "access": get_strictest_level(
                self.access, *(source.access for source in [*sources, *unpaired_rows])
            ),
            "kind": Recording.Kind.BROADCAST if is_broadcast else Recording.Kind.INTERVIEW,
        }
        if is_deleted_accession(accession):
            fields["access"] = Access.STAFF
        recording, is_new = Recording.objects.get_or_create(accession=accession, defaults=fields)
        if is_new and recording.access != Access.STAFF:
            log_access_change(self.batch.user, recording, f"imported with access {recording.access}")
        return recording, is_new

    def get_or_create_collection(self, default: str, *candidate_names: str) -> Collection:
        if self.batch.show_suggestions:  # A separate default, so that later imports do not inherit it.
            default += ", with automatic terms"
        name = next(filter(None, [self.batch.collection, *candidate_names]), default)
        collection, is_created = Collection.objects.get_or_create(name=name)
        if is_created:
            self.batch.created_collections.add(collection)
        self.enable_suggestions(collection)
        return collection

    def enable_suggestions(self, collection: Collection) -> None:
        if self.batch.show_suggestions and not collection.show_suggestions:
            with transaction.atomic():
                save_collection(collection, self.batch.user, show_suggestions=True)
                self.batch.suggestion_collections.add(collection)

    def ensure_stored(self, upload: Upload) -> None:
        if not (self.batch.is_draft or upload.file or upload.in_place):
            with upload.open_stream() as stream:
                uploads.write_to_storage(upload, stream)
            upload.save(update_fields=["file"])

    def add_source_file(self, recording: Recording, upload: Upload, digests: list[str]) -> bool:
        """Create the source file for `upload`, and return whether its content is new to `recording`."""
        file_fields = {"name": upload.base_name, "file": upload.file.name or "", "size": upload.size}
        fields = file_fields | {"batch": self.batch, "digests": digests, "file_type": upload.table_type}
        return SourceFile.objects.get_or_create(recording=recording, sha256=upload.sha256, defaults=fields)[1]


def get_visibility(recording: Recording) -> tuple[object, ...]:
    return recording.access, recording.sealed, recording.collection_id


def is_metadata_only(recording: Recording) -> bool:
    """Return whether `recording` has no transcript, segments or media."""
    playable_parts = recording.parts.exclude(file="", path="", url="")
    return not (recording.word_count or recording.segments.exists() or playable_parts.exists())


def describe_access_difference(
    batch: ImportBatch, recording: Recording, *, is_new: bool, is_modified: bool, has_no_row: bool
) -> list[str]:
    """Return notes on why the access level of `recording` differs from that of `batch`."""
    notes = ["No row of the sheet was paired with it."] if has_no_row else []
    if Access.values.index(recording.access) > Access.values.index(batch.access):
        reason = (
            "a restriction in this batch applies, or may apply, to it"
            if is_new
            else "a re-import never widens visibility"
        )
        notes.append(f"Visibility is “{recording.get_access_display()}”: {reason}.")
    elif is_modified and recording.access != batch.access and not batch.is_replacement:
        notes.append(
            f"Its visibility, “{recording.get_access_display()}”, also applies to the added content."
        )
    return notes


def describe_withheld_transcript(recording: Recording) -> list[str]:
    """Return a note if a restriction without a word range withholds the whole transcript."""
    if not (recording.word_count and (count := recording.restrictions.filter(is_unanchored=True).count())):
        return []
    return [
        "The whole transcript is now withheld outside staff, because "
        f"{format_count(count, 'restricted passage')} could not be found in it. On the recording's "
        "Visibility page, restrict those words again and remove the old restriction."
    ]
