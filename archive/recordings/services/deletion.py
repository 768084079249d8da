"""Deletes recordings permanently, erases their identifiers from other rows, and deletes stored files.

A file deletion is recorded in the transaction that removes its references, and runs after the commit.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import FileField, Model, QuerySet

from archive.accounts.models import AuditLogEntry, User
from archive.jobs.models import Schedule, Task
from archive.recordings import pipeline
from archive.recordings.models import (
    Collection,
    PendingFileDeletion,
    Recording,
    Tombstone,
    compute_accession_digest,
)
from archive.recordings.services import metadata
from archive.recordings.services.term_sources import lock_thesaurus_before_recordings

LOG_MESSAGES = {
    Tombstone.Reason.DELETED: "deleted",
    Tombstone.Reason.IMPORT_UNDONE: "deleted, because its import was undone",
}


PLACEHOLDER = "[deleted]"

MIN_LETTER_COUNT = 2  # An identifier with fewer, such as "12", would match row numbers and counts.


NAMES_PER_QUERY = 500

DELETION_LOCK_KEY = 0x4541524D  # An arbitrary PostgreSQL advisory lock key.


@transaction.atomic
def delete_recording_rows(
    recording: Recording, user: User | None, *, reason: Tombstone.Reason = Tombstone.Reason.DELETED
) -> None:
    """Replace `recording` with a tombstone, and schedule the deletion of its stored files.

    Media used in place is not deleted. Pages and the API call the deletion service of the imports app,
    which also handles import batches, shared files and news topics.
    """
    lock_thesaurus_before_recordings()
    try:
        recording.refresh_from_db(from_queryset=Recording.objects.select_for_update())
    except Recording.DoesNotExist:
        return
    tombstone = Tombstone.objects.create(
        recording_id=recording.pk,
        reason=reason,
        was_public=recording.was_public,
        accession_digest=compute_accession_digest(recording.accession),
    )
    pipeline.on_deleted(recording, user)
    file_names = list_file_names(recording)
    AuditLogEntry.objects.filter(subject=metadata.get_audit_subject(recording)).update(subject=str(tombstone))
    AuditLogEntry.log_change(user, str(tombstone), LOG_MESSAGES[reason])
    Task.objects.filter(item=recording.pk, name=recording.accession).update(name=str(tombstone), error="")
    if reason == Tombstone.Reason.DELETED:
        matcher = IdentifierMatcher(list_identifiers(recording))
        matcher.erase_fields(AuditLogEntry.objects.filter(subject=str(tombstone)), "change")
        matcher.erase_fields(Task.objects.exclude(error=""), "error")
    should_delete_collection = reason == Tombstone.Reason.DELETED and is_collection_deleted_with(recording)
    collection = recording.collection
    recording.delete()
    if should_delete_collection:
        delete_empty_collection(collection, user, tombstone)
    schedule_file_deletion(file_names)


def list_file_names(recording: Recording) -> set[str]:
    """Return the storage name in every FileField of the rows, in any app, that belong to `recording`."""
    names: set[str] = set()
    for relation in Recording._meta.related_objects:
        model = relation.field.model
        for field in model._meta.fields:
            if isinstance(field, FileField):
                rows = model._base_manager.filter(**{relation.field.name: recording})
                names.update(rows.values_list(field.name, flat=True))
    return names - {""}


def is_collection_deleted_with(recording: Recording) -> bool:
    """Return whether `recording` is the last in a collection that names it or is unconfigured."""
    collection = recording.collection
    if collection.recordings.exclude(pk=recording.pk).exists():
        return False
    is_configured = (
        collection.description
        or collection.indexers.exists()
        or collection.name_restrictions.exists()
        or Schedule.objects.filter(collection=collection.pk).exists()
    )
    matcher = IdentifierMatcher(list_identifiers(recording))
    return not is_configured or matcher.matches(f"{collection.name}\n{collection.description}")


def delete_empty_collection(collection: Collection, user: User | None, tombstone: Tombstone) -> None:
    subject = f"deleted collection {collection.pk}"
    AuditLogEntry.objects.filter(subject=f"collection {collection.name}").update(subject=subject)
    entries = AuditLogEntry.objects.filter(subject=str(tombstone))
    IdentifierMatcher([collection.name]).erase_fields(entries, "change")
    AuditLogEntry.log_change(user, subject, "deleted with its last recording")
    Schedule.objects.filter(collection=collection.pk).delete()
    collection.delete()


def list_identifiers(recording: Recording) -> list[str]:
    """Return the accession number, the title, the narrator's name in both word orders, and the surname."""
    surname, comma, given_names = recording.narrator.partition(",")
    if not comma:
        given_names, _, surname = recording.narrator.strip().rpartition(" ")
    return [
        recording.accession,
        recording.title,
        f"{given_names} {surname}",
        f"{surname} {given_names}",
        surname,
    ]


class IdentifierMatcher:
    """Matches whole identifiers, ignoring case and separators: "Ada Holm" matches "ada_holm.docx"."""

    def __init__(self, identifiers: Iterable[str]) -> None:
        # macOS stores file names decomposed.
        variants = {unicodedata.normalize(form, text) for text in identifiers for form in ("NFC", "NFD")}
        alternatives = [
            r"[\W_]*".join(re.findall(r"[^\W_]+", text))
            for text in sorted(variants, key=len, reverse=True)
            if sum(map(str.isalpha, text)) >= MIN_LETTER_COUNT
        ]
        self.pattern = re.compile(
            rf"(?<![^\W_])(?:{'|'.join(alternatives) or '(?!)'})(?![^\W_])", re.IGNORECASE
        )

    def matches(self, text: str) -> bool:
        return bool(self.pattern.search(text))

    def erase_value(self, value: str | list[str]) -> str | list[str]:
        if isinstance(value, list):
            return [self.pattern.sub(PLACEHOLDER, text) for text in value]
        return self.pattern.sub(PLACEHOLDER, value)

    def erase_fields(self, rows: QuerySet[Any], *field_names: str) -> None:
        """Replace each match in these fields, which hold a string or a list of strings."""
        for pk, *values in rows.order_by().values_list("pk", *field_names):
            if (erased_values := list(map(self.erase_value, values))) != values:
                changes = dict(zip(field_names, erased_values, strict=True))
                for name, value in changes.items():
                    if max_length := rows.model._meta.get_field(name).max_length:
                        changes[name] = value[:max_length]
                rows.model._base_manager.filter(pk=pk).update(**changes)


def acquire_deletion_lock() -> None:
    """Exclude other deletions until the transaction ends. On SQLite, every transaction already does."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [DELETION_LOCK_KEY])


def list_file_fields() -> Iterator[tuple[type[Model], str]]:
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if isinstance(field, FileField):
                yield model, field.name


def list_stored_files(directory: str) -> list[str]:
    try:
        return [f"{directory}/{name}" for name in default_storage.listdir(directory)[1]]
    except FileNotFoundError:
        return []


def find_unreferenced_files(names: set[str] | list[str]) -> set[str]:
    """Return the storage names in `names` that no row refers to."""
    unreferenced_names, remaining_names = set(names), iter(names)
    while chunk := list(islice(remaining_names, NAMES_PER_QUERY)):
        for model, field_name in list_file_fields():
            rows = model._base_manager.filter(**{f"{field_name}__in": chunk})
            unreferenced_names.difference_update(rows.values_list(field_name, flat=True))
    return unreferenced_names


def schedule_file_deletion(names: Iterable[str]) -> None:
    """Delete each file after the current transaction commits, unless a row then refers to it."""
    if PendingFileDeletion.objects.bulk_create(PendingFileDeletion(name=name) for name in set(names) if name):
        # If the storage fails, the change has still succeeded; the rows remain for the next attempt.
        transaction.on_commit(delete_pending_files, robust=True)


def delete_pending_files() -> None:
    """Run every scheduled deletion, including those of a process that was killed.

    Raises the first storage error, after attempting all files.
    """
    errors = []
    pending = list(PendingFileDeletion.objects.values_list("pk", "name"))
    for start in range(0, len(pending), NAMES_PER_QUERY):
        chunk = dict(pending[start : start + NAMES_PER_QUERY])
        for name in find_unreferenced_files(set(chunk.values())):
            try:
                default_storage.delete(name)
            except OSError as error:
                errors.append(error)
                chunk = {pk: other_name for pk, other_name in chunk.items() if other_name != name}
        PendingFileDeletion.objects.filter(pk__in=chunk).delete()
    if errors:
        raise errors[0]
