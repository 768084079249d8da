"""Row locks and optimistic concurrency for writes to a recording."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Model

from archive.core.exceptions import ConflictError
from archive.formats.parsing.access import get_strictest_level
from archive.recordings.models import Collection, Recording
from archive.recordings.services.redaction_state import update_redaction_state
from archive.recordings.services.term_sources import lock_thesaurus_before_recordings, update_term_sources

USER_SET_FIELDS = {"readers", "indexers"}
# Together these determine who can read a recording, so loosening one depends on the others.
VISIBILITY_FIELDS = ("access", "sealed", "media_withheld")


class FieldConflictError(ConflictError):
    """The fields `field_names` were changed after the revision that the request was based on."""

    def __init__(self, instance: Recording | Collection, field_names: list[str]) -> None:
        super().__init__(
            f"Nothing was saved: {', '.join(field_names)} of “{instance}” changed after you loaded it."
        )
        self.field_names = field_names


def lock_and_refresh(recording: Recording, expected_revision: int | None) -> None:
    try:
        recording.refresh_from_db(from_queryset=Recording.objects.select_for_update())
    except Recording.DoesNotExist:
        raise ConflictError("This recording has been deleted.") from None
    if expected_revision not in (None, recording.revision):
        raise ConflictError("Another user has changed this recording. Reload it and try again.")


@contextmanager
def lock_for_update(recording: Recording, *, expected_revision: int | None = None) -> Iterator[Recording]:
    """Lock and refresh `recording`, then save it with the next revision and up-to-date redaction state.

    Raises `ConflictError` if the stored revision differs from `expected_revision`.
    """
    with transaction.atomic():
        lock_thesaurus_before_recordings()
        lock_and_refresh(recording, expected_revision)
        previous_collection_id, previous_values = recording.collection_id, get_column_values(recording)
        recording.revision += 1
        yield recording
        record_changed_columns(recording, previous_values)
        update_redaction_state(recording, previous_collection_id)
        recording.save()
        update_term_sources([recording])


@contextmanager
def lock_for_derived_write(recording: Recording) -> Iterator[Recording]:
    """Lock `recording` for a job that stores results computed from the instance's revision.

    Raises `ConflictError` if that revision is stale. The revision is not incremented, so derived writes
    conflict neither with each other nor with open pages; the search index follows the timestamp.
    """
    with transaction.atomic():
        lock_and_refresh(recording, recording.revision)
        yield recording
        recording.save(update_fields=["updated_at"])


def get_column_values(instance: Recording | Collection) -> dict[str, Any]:
    """Return the value of each editable column by field name. A foreign key gives its id."""
    fields = [field for field in instance._meta.concrete_fields if field.editable and not field.primary_key]
    return {field.name: copy.copy(getattr(instance, field.attname)) for field in fields}


def record_changed_columns(instance: Recording | Collection, previous_values: dict[str, Any]) -> None:
    """Store the current revision for each column that differs from `previous_values`."""
    values = get_column_values(instance)
    record_changed_fields(instance, [name for name in values if values[name] != previous_values[name]])


def record_changed_fields(instance: Recording | Collection, field_names: Iterable[str]) -> None:
    for name in field_names:
        instance.field_revisions = {**instance.field_revisions, name: instance.revision}


def get_field_revision(instance: Recording | Collection, field_name: str) -> int:
    return instance.field_revisions.get(field_name, 0)


def get_stored_value(instance: Recording | Collection, field_name: str) -> Any:
    """Return a field's value, with ids in place of related objects."""
    if field_name in USER_SET_FIELDS:
        return sorted(user.pk for user in getattr(instance, field_name).all())
    return instance.serializable_value(field_name)


def select_changed_values(instance: Recording | Collection, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the items of `values` that differ from the fields of `instance`."""

    def to_stored_value(name: str, value: Any) -> Any:
        if name in USER_SET_FIELDS:
            return sorted({user.pk for user in value})
        return value.pk if isinstance(value, Model) else value

    return {
        name: value
        for name, value in values.items()
        if to_stored_value(name, value) != get_stored_value(instance, name)
    }


def check_field_revisions(
    instance: Recording | Collection, values: Mapping[str, Any], revision: int | None
) -> None:
    """Raise `FieldConflictError` if `values` would overwrite a change made after `revision`.

    A write that loosens a recording's access also conflicts with a later change to any of
    `VISIBILITY_FIELDS`. The caller holds the row lock. A `revision` of None skips the check.
    """
    if revision is None:
        return
    changes = select_changed_values(instance, values)
    field_names = list(changes)
    if isinstance(instance, Recording) and is_loosening_access(instance, changes):
        field_names += [name for name in VISIBILITY_FIELDS if name not in changes]
    if stale_names := [name for name in field_names if get_field_revision(instance, name) > revision]:
        raise FieldConflictError(instance, stale_names)


def is_loosening_access(recording: Recording, changes: Mapping[str, Any]) -> bool:
    """Return whether `changes` lower the access level, unseal, release the media or add a reader."""
    access = changes.get("access", recording.access)
    return (
        get_strictest_level(recording.access, access) != access
        or any(changes.get(name) is False for name in ("sealed", "media_withheld"))
        or ("readers" in changes and not set(changes["readers"]) <= set(recording.readers.all()))
    )
