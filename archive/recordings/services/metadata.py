"""Updates the metadata and access settings of recordings and collections, and logs access changes."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from archive.accounts.models import AuditLogEntry, Role, User
from archive.formats.parsing.access import get_strictest_level
from archive.formats.parsing.metadata import parse_sort_date
from archive.recordings import pipeline
from archive.recordings.locking import (
    check_field_revisions,
    lock_and_refresh,
    lock_for_update,
    record_changed_fields,
    select_changed_values,
)
from archive.recordings.models import Collection, Recording
from archive.recordings.services.term_sources import lock_thesaurus_before_recordings

DESCRIPTIVE_FIELDS = [
    "title",
    "narrator",
    "interviewer",
    "source",
    "date",
    "language",
    "description",
    "subjects",
    "keywords",
    "machine_transcribed",
    "review",
]
# Indexers may not change these fields. The collection determines who may edit a recording.
ARCHIVIST_ONLY_FIELDS = ["rights", "collection", "assignee"]
ACCESS_FIELDS = ["access", "sealed", "sealed_until", "media_withheld"]


def get_audit_subject(recording: Recording) -> str:
    return f"recording {recording.accession}"


def log_access_change(user: User | None, recording: Recording, change: str) -> None:
    AuditLogEntry.log_change(user, get_audit_subject(recording), change)


def can_edit_recordings(user: User, collection: Collection) -> bool:
    return user.is_archivist or (user.is_indexer and collection.indexers.contains(user))


def resolve_changes(recording: Recording, values: dict[str, Any]) -> dict[str, Any]:
    """Return the `values` that differ from `recording`, plus the changes that they imply. Writes nothing.

    A move clears an assignee who cannot open the new collection, and unsealing clears the seal's date.
    """
    changes = select_changed_values(recording, values)
    collection = changes.get("collection") or recording.collection
    if assignee := values.get("assignee"):
        if changes.keys() & {"assignee", "collection"} and not can_edit_recordings(assignee, collection):
            raise ValidationError(f"{assignee} is not an indexer of the collection {collection}.")
    elif (
        "collection" in changes
        and recording.assignee
        and not can_edit_recordings(recording.assignee, collection)
    ):
        changes["assignee"] = None
    if changes.get("sealed_until") and not changes.get("sealed", recording.sealed):
        raise ValidationError({"sealed_until": "A date alone does not seal a recording: set `sealed` too."})
    if changes.get("sealed") is False and recording.sealed_until:
        changes["sealed_until"] = None
    return changes


def update_metadata(recording: Recording, user: User, **fields: Any) -> None:
    """Set metadata fields and add them to `edited_fields`, so that no import overwrites them."""
    with lock_for_update(recording):
        changes = select_changed_values(recording, fields)
        if "collection" in changes:
            log_access_change(
                user, recording, f"moved from {recording.collection} to {changes['collection']}"
            )
        for name, value in changes.items():
            setattr(recording, name, value)
        recording.sort_date = parse_sort_date(recording.date)
        recording.edited_fields = sorted({*recording.edited_fields, *changes})


def write_changes(recording: Recording, user: User, changes: dict[str, Any]) -> None:
    """Store `changes` without validating them. The caller holds the row lock."""
    access_changes = {name: changes[name] for name in [*ACCESS_FIELDS, "readers"] if name in changes}
    if metadata_changes := {name: changes[name] for name in changes if name not in access_changes}:
        update_metadata(recording, user, **metadata_changes)
    if access_changes:
        set_access(recording, user, **access_changes)
    elif "collection" in changes:
        pipeline.on_access_changed([recording])


@transaction.atomic
def update_recording(
    recording: Recording,
    user: User,
    *,
    revision: int | None = None,
    show_suggestions: bool | None = None,
    **values: Any,
) -> dict[str, Any]:
    """Set metadata and access fields, and return the recording's fields that changed.

    Raises `FieldConflictError` if one of them was changed after `revision`.
    """
    if not user.is_archivist and (show_suggestions is not None or set(values) - set(DESCRIPTIVE_FIELDS)):
        raise PermissionDenied("Only an archivist may change access, rights, collection or assignee.")
    lock_thesaurus_before_recordings()
    lock_and_refresh(recording, None)
    check_field_revisions(recording, values, revision)
    changes = resolve_changes(recording, values)
    write_changes(recording, user, changes)
    if show_suggestions is not None:
        save_collection(recording.collection, user, show_suggestions=show_suggestions)
    return changes


@transaction.atomic
def set_access(
    recording: Recording, user: User | None, *, readers: Iterable[User] | None = None, **fields: Any
) -> None:
    """Set any of `ACCESS_FIELDS`, and replace the additional `readers` unless it is None."""
    with lock_for_update(recording):
        for name, value in fields.items():
            if value != (previous_value := getattr(recording, name)):
                setattr(recording, name, value)
                log_access_change(user, recording, f"{name.replace('_', ' ')}: {previous_value} → {value}")
        if readers is not None and (new_readers := set(readers)) != set(recording.readers.all()):
            recording.readers.set(new_readers)
            record_changed_fields(recording, ["readers"])
            usernames = ", ".join(sorted(reader.username for reader in new_readers))
            log_access_change(user, recording, f"granted to {usernames or 'nobody'}")
    pipeline.on_access_changed([recording])


def tighten_access(recording: Recording, user: User | None, access: str) -> None:
    """Set the access level to `access` only if it is stricter. Imports never loosen access."""
    with lock_for_update(recording):
        if get_strictest_level(recording.access, access) != recording.access:
            set_access(recording, user, access=access)


@transaction.atomic
def save_collection(
    collection: Collection, user: User | None, *, revision: int | None = None, **values: Any
) -> None:
    """Create or update a collection, and log the changes that affect access.

    Raises `FieldConflictError` if one of `values` was changed after `revision`.
    """
    if collection.pk:
        lock_thesaurus_before_recordings()
        collection.refresh_from_db(from_queryset=Collection.objects.select_for_update())
        check_field_revisions(collection, values, revision)
    else:
        collection.name = values.get("name", collection.name)
        collection.save()
    if not (changes := select_changed_values(collection, values)):
        return
    collection.revision += 1
    record_changed_fields(collection, changes)
    indexers = changes.pop("indexers", None)
    for name, value in changes.items():
        setattr(collection, name, value)
    collection.save()
    if "show_suggestions" in changes:
        state = "shown" if collection.show_suggestions else "hidden"
        AuditLogEntry.log_change(user, f"collection {collection}", f"suggestions {state}")
    if indexers is not None:
        set_indexers(collection, indexers, user)


def set_indexers(collection: Collection, indexers: Iterable[User], user: User | None) -> None:
    """Replace the collection's indexers, and clear the assignees who can no longer open its recordings."""
    collection.indexers.set(indexers)
    usernames = ", ".join(sorted(indexer.username for indexer in indexers))
    AuditLogEntry.log_change(user, f"collection {collection}", f"indexed by {usernames or 'nobody'}")
    assigned_recordings = collection.recordings.filter(assignee__role=Role.INDEXER).exclude(
        assignee__in=indexers
    )
    for recording in assigned_recordings.order_by("pk"):
        with lock_for_update(recording):
            recording.assignee = None
