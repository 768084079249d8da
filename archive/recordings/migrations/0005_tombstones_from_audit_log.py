"""Creates a tombstone for each deletion in the audit log, and removes its accession number from the log."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from archive.recordings.models import compute_accession_digest

SUBJECT_PREFIX = "recording "
DELETED, IMPORT_UNDONE = "withdrawn", "its import was undone"
RECORDING_JOB_TYPES = ["segment", "label", "match", "transcribe", "align"]


def split_by_deletion(entries: list[Any]) -> Iterator[list[Any]]:
    """Yield the log entries of each deleted recording. An accession number may have been used repeatedly."""
    start = 0
    for index, entry in enumerate(entries):
        if entry.change == DELETED:
            is_undo = index + 1 < len(entries) and entries[index + 1].change == IMPORT_UNDONE
            stop = index + 1 + is_undo
            yield entries[start:stop]
            start = stop


def mentions_public_access(change: str) -> bool:
    return change == "imported with access public" or (change.startswith("access: ") and "public" in change)


def create_tombstones(apps: Apps, schema_editor: BaseDatabaseSchemaEditor | None) -> None:
    log = apps.get_model("accounts", "AccessChange").objects  # type: ignore[misc]  # Since renamed.
    tombstones = apps.get_model("recordings", "Tombstone").objects
    recordings = apps.get_model("recordings", "Recording").objects
    orphaned_tasks = (
        apps.get_model("jobs", "Task")
        .objects.filter(job__kind__in=RECORDING_JOB_TYPES)
        .exclude(item__in=recordings.values("pk"))
    )
    # The log has no ids, but a task holds both the id and the accession number of its recording.
    task_times: dict[str, dict[int, datetime]] = defaultdict(dict)
    for accession, item, created in orphaned_tasks.values_list("name", "item", "job__created"):
        task_times[accession][item] = created

    entries_by_subject = defaultdict(list)
    deletions = log.filter(change=DELETED, subject__startswith=SUBJECT_PREFIX)
    for entry in log.filter(subject__in=deletions.values("subject")).order_by("pk"):
        entries_by_subject[entry.subject].append(entry)

    used_ids: set[int] = set()
    for subject, all_entries in entries_by_subject.items():
        accession = subject.removeprefix(SUBJECT_PREFIX)
        for entries in split_by_deletion(all_entries):
            deleted_at = entries[-1].when
            candidates = {pk for pk, created in task_times[accession].items() if created <= deleted_at}
            recording_id = max(candidates - used_ids, default=None)
            used_ids |= candidates
            tombstones.create(
                recording_id=recording_id,
                deleted_at=deleted_at,
                reason="import-undone" if entries[-1].change == IMPORT_UNDONE else "deleted",
                was_public=any(mentions_public_access(entry.change) for entry in entries),
                accession_digest=compute_accession_digest(accession),
            )
            new_subject = f"deleted recording {recording_id or ''}".strip()
            log.filter(pk__in=[entry.pk for entry in entries]).update(subject=new_subject)
    orphaned_tasks.update(name="", error="")


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("jobs", "0001_initial"),
        ("recordings", "0004_tombstones"),
    ]

    operations = [migrations.RunPython(create_tombstones, migrations.RunPython.noop)]
