"""Erases what earlier releases left in import batches when a recording was deleted."""

from datetime import datetime
from typing import Any

from django.core.files.storage import default_storage
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Max, QuerySet

from archive.recordings.models import compute_accession_digest


def erase_uploads(apps: Any, deletions: QuerySet[Any]) -> None:
    """An imported transcript or media file has no outcome only if its recording was deleted."""
    batches = apps.get_model("transfer", "Batch").objects
    jobs = apps.get_model("jobs", "Job").objects
    outcomes = apps.get_model("transfer", "Outcome").objects
    digests = set(deletions.values_list("accession_digest", flat=True))
    unlinked = outcomes.filter(recording=None, batch__state="imported").exclude(accession="")
    for pk, accession in list(unlinked.values_list("pk", "accession")):
        if compute_accession_digest(accession) in digests:
            outcomes.filter(pk=pk).delete()

    orphans = apps.get_model("transfer", "Upload").objects.filter(
        batch__state="imported", role__in=["transcript", "tape"], outcomes=None
    )
    for batch in list(batches.filter(pk__in=orphans.values("batch"))):
        batch_jobs = jobs.filter(kind="import", options__batch=batch.pk)
        if not (batch.outcomes.exclude(recording=None).exists() or batch.originals.exists()):
            batch.delete()
            batch_jobs.delete()
            continue
        if batch.name.startswith(tuple(orphans.filter(batch=batch).values_list("name", flat=True))):
            batches.filter(pk=batch.pk).update(name="")
            apps.get_model("jobs", "Task").objects.filter(job__in=batch_jobs).update(name="")
        orphans.filter(batch=batch).delete()


def unlink_deleted_originals(apps: Any, last_deleted_at: datetime) -> None:
    """Clear references to shared files that were deleted on purpose, which backups report as missing."""
    originals = apps.get_model("transfer", "Original").objects.exclude(file="")
    names = set(originals.values_list("file", flat=True))
    missing_names = {name for name in names if not default_storage.exists(name)}
    if missing_names != names:  # Otherwise the storage is probably not mounted or not yet copied.
        for name in missing_names:
            originals.filter(file=name, created__lte=last_deleted_at).update(file="")


def erase_earlier_deletions(apps: Any, schema_editor: BaseDatabaseSchemaEditor | None) -> None:
    deletions = apps.get_model("recordings", "Tombstone").objects.filter(reason="deleted")
    if last_deleted_at := deletions.aggregate(time=Max("deleted_at"))["time"]:
        erase_uploads(apps, deletions)
        unlink_deleted_originals(apps, last_deleted_at)


class Migration(migrations.Migration):
    dependencies = [
        ("recordings", "0005_tombstones_from_audit_log"),
        ("transfer", "0004_versioned_import_snapshots"),
    ]

    operations = [migrations.RunPython(erase_earlier_deletions, migrations.RunPython.noop)]
