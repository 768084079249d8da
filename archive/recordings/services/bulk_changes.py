"""Previews, applies and undoes one change to many recordings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.recordings.locking import check_field_revisions, get_field_revision, get_stored_value
from archive.recordings.models import BulkChange, BulkChangeItem, Collection, Recording
from archive.recordings.services import metadata
from archive.recordings.services.term_sources import lock_thesaurus_before_recordings

MAX_REPORTED_CONFLICTS = 5


@dataclass(frozen=True)
class BulkChangePlan:
    selected_recordings: list[Recording]
    changes: dict[Recording, dict[str, Any]]  # Only the recordings and fields that would change.
    collections: list[Collection]  # Those whose `show_suggestions` would change.

    @property
    def revisions(self) -> dict[int, int]:
        return {recording.pk: recording.revision for recording in self.selected_recordings}

    @property
    def recording_count(self) -> int:
        return len(self.changes)

    @property
    def unchanged_count(self) -> int:
        return len(self.selected_recordings) - len(self.changes)

    @property
    def collection_count(self) -> int:
        return len(self.collections)

    @property
    def unassigned_count(self) -> int:
        return sum(changes.get("assignee", True) is None for changes in self.changes.values())

    @property
    def is_empty(self) -> bool:
        return not (self.changes or self.collections)


def plan_bulk_change(
    recordings: Iterable[Recording], *, show_suggestions: bool | None = None, **values: Any
) -> BulkChangePlan:
    """Return the changes that `apply_bulk_change` would make, or raise its `ValidationError`."""
    selected_recordings = list(recordings)
    changes = {recording: metadata.resolve_changes(recording, values) for recording in selected_recordings}
    collections = []
    if show_suggestions is not None:
        collection_ids = {
            values.get("collection", recording.collection).pk for recording in selected_recordings
        }
        collections = list(
            Collection.objects.filter(pk__in=collection_ids, show_suggestions=not show_suggestions)
        )
    return BulkChangePlan(
        selected_recordings, {key: fields for key, fields in changes.items() if fields}, collections
    )


def lock_recordings(recordings: QuerySet[Recording]) -> list[Recording]:
    """Lock the rows in order of id, so that two bulk changes cannot deadlock."""
    lock_thesaurus_before_recordings()
    return list(recordings.select_for_update().order_by("pk").prefetch_related("collection", "assignee"))


@transaction.atomic
def apply_bulk_change(
    recording_ids: Iterable[int],
    user: User,
    *,
    revisions: Mapping[int, int] | None = None,
    show_suggestions: bool | None = None,
    **values: Any,
) -> BulkChange | None:
    """Change every recording or none. Returns None if they all have these values already.

    Raises `FieldConflictError` if a field was changed after the recording's entry in `revisions`.
    """
    recordings = lock_recordings(Recording.objects.filter(pk__in=recording_ids))
    for recording in recordings:
        check_field_revisions(recording, values, (revisions or {}).get(recording.pk))
    plan = plan_bulk_change(recordings, show_suggestions=show_suggestions, **values)
    if plan.is_empty:
        return None
    field_names = {name for changes in plan.changes.values() for name in changes}
    bulk_change = BulkChange.objects.create(
        user=user,
        field_names=sorted(field_names | ({"show_suggestions"} if plan.collections else set())),
        recording_count=plan.recording_count,
        collection_count=plan.collection_count,
    )
    targets: dict[Any, dict[str, Any]] = {**plan.changes}
    targets |= {collection: {"show_suggestions": show_suggestions} for collection in plan.collections}
    items = []
    for target, changes in targets.items():
        target_items = [build_item(bulk_change, target, name) for name in changes]
        write_target(target, user, changes)
        for item in target_items:
            item.revision = get_field_revision(target, item.field_name)
        items += target_items
    BulkChangeItem.objects.bulk_create(items)
    return bulk_change


def build_item(bulk_change: BulkChange, target: Recording | Collection, field_name: str) -> BulkChangeItem:
    return BulkChangeItem(
        bulk_change=bulk_change,
        field_name=field_name,
        previous_value=get_stored_value(target, field_name),
        previous_revision=get_field_revision(target, field_name),
        was_edited=isinstance(target, Recording) and field_name in target.edited_fields,
        **{str(target._meta.model_name): target},
    )


def write_target(target: Recording | Collection, user: User, changes: dict[str, Any]) -> None:
    if isinstance(target, Recording):
        metadata.write_changes(target, user, changes)
    else:
        metadata.save_collection(target, user, **changes)


@transaction.atomic
def undo_bulk_change(bulk_change: BulkChange, user: User) -> None:
    """Restore every field that `bulk_change` set, or none.

    Raises `ConflictError`, naming the later changes, if any of those fields has changed since.
    """
    bulk_change.refresh_from_db(from_queryset=BulkChange.objects.select_for_update())
    if bulk_change.undone_at:
        raise ConflictError(f"Bulk change {bulk_change.pk} has already been undone.")
    items_by_target = lock_targets(bulk_change)
    conflicts = [
        describe_later_change(target, item.field_name)
        for target, items in items_by_target.items()
        for item in items
        if get_field_revision(target, item.field_name) != item.revision
    ]
    if conflicts:
        omitted_count = len(conflicts) - MAX_REPORTED_CONFLICTS
        causes = conflicts[:MAX_REPORTED_CONFLICTS] + [f"and {omitted_count} more"] * (omitted_count > 0)
        raise ConflictError(f"Bulk change {bulk_change.pk} cannot be undone: {'; '.join(causes)}.")
    for target, items in items_by_target.items():
        restore_target(target, items, user)
    bulk_change.items.all().delete()
    bulk_change.undone_at = timezone.now()
    bulk_change.save(update_fields=["undone_at"])


def lock_targets(bulk_change: BulkChange) -> dict[Recording | Collection, list[BulkChangeItem]]:
    items = bulk_change.items.order_by("pk")
    recordings = lock_recordings(Recording.objects.filter(pk__in=items.values("recording")))
    collections = Collection.objects.select_for_update().filter(pk__in=items.values("collection"))
    targets: dict[tuple[int | None, int | None], Recording | Collection] = {
        **{(recording.pk, None): recording for recording in recordings},
        **{(None, collection.pk): collection for collection in collections},
    }
    items_by_target = defaultdict(list)
    for item in items:
        items_by_target[targets[item.recording_id, item.collection_id]].append(item)
    return items_by_target


def describe_later_change(target: Recording | Collection, field_name: str) -> str:
    later_item = target.bulk_items.filter(
        field_name=field_name, revision=get_field_revision(target, field_name)
    ).first()
    cause = f"by {later_item.bulk_change}" if later_item else "by an edit or an import"
    return f"{field_name.replace('_', ' ')} of “{target}” was changed later {cause}"


def restore_target(target: Recording | Collection, items: list[BulkChangeItem], user: User) -> None:
    values = {item.field_name: load_previous_value(item) for item in items}
    if isinstance(target, Recording):
        collection, assignee = (
            values.get("collection", target.collection),
            values.get("assignee", target.assignee),
        )
        if values.keys() & {"assignee", "collection"} and assignee:
            values["assignee"] = assignee if metadata.can_edit_recordings(assignee, collection) else None
    write_target(target, user, values)
    if isinstance(target, Recording):
        unedited_names = {item.field_name for item in items if not item.was_edited}
        target.edited_fields = [name for name in target.edited_fields if name not in unedited_names]
        target.save(update_fields=["edited_fields"])
    for item in items:  # The field again holds what the previous bulk change set, so that one can be undone.
        previous_items = target.bulk_items.filter(field_name=item.field_name, revision=item.previous_revision)
        previous_items.update(revision=get_field_revision(target, item.field_name))


def load_previous_value(item: BulkChangeItem) -> Any:
    value: Any = item.previous_value
    match item.field_name:
        case "collection":
            if collection := Collection.objects.filter(pk=value).first():
                return collection
            raise ConflictError(
                f"Bulk change {item.bulk_change_id} cannot be undone: "
                f"the previous collection of “{item.recording}” has been deleted."
            )
        case "assignee":
            return User.objects.filter(pk=value).first()
        case "readers":
            return list(User.objects.filter(pk__in=value))
        case "sealed_until":
            return value and date.fromisoformat(value)
    return value
