"""The data migrations that convert deletions recorded only in the audit log."""

from importlib import import_module

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from archive.accounts.models import AuditLogEntry
from archive.imports.models import ImportBatch, SourceFile, Upload
from archive.jobs.models import Job, Task
from archive.recordings.models import Tombstone, is_deleted_accession
from tests.support.factories import make_recording

pytestmark = pytest.mark.django_db(transaction=True)
tombstone_migration = import_module("archive.recordings.migrations.0005_tombstones_from_audit_log")
batch_migration = import_module("archive.imports.migrations.0005_erase_earlier_deletions")
# The latest schema with the model and field names that both migrations use.
HISTORICAL_SCHEMA = [
    ("accounts", "0001_initial"),
    ("jobs", "0002_task_retry_at"),
    ("recordings", "0008_term_visibility"),
    ("transfer", "0005_erase_earlier_deletions"),
]


def run_data_migration(migrate_data):
    """Call `migrate_data` on `HISTORICAL_SCHEMA`, then restore the latest schema."""
    executor = MigrationExecutor(connection)
    try:
        executor.migrate(HISTORICAL_SCHEMA)
        migrate_data(executor.loader.project_state(HISTORICAL_SCHEMA).apps, None)
    finally:
        MigrationExecutor(connection).migrate(executor.loader.graph.leaf_nodes())


def test_log_entries_become_tombstones():
    Task.objects.create(job=Job.objects.create(kind="label"), item=9001, name="Holm")
    for accession, change in [
        ("Holm", "imported with access public"),
        ("Holm", "withdrawn"),
        ("Berg", "withdrawn"),
        ("Berg", "its import was undone"),
        ("Holm", "access: staff → readers"),  # Imported again after its deletion.
    ]:
        AuditLogEntry.log_change(None, f"recording {accession}", change)
    run_data_migration(tombstone_migration.create_tombstones)
    assert list(Tombstone.objects.order_by("pk").values_list("recording_id", "reason", "was_public")) == [
        (9001, "deleted", True),
        (None, "import-undone", False),
    ]
    assert (is_deleted_accession("Holm"), is_deleted_accession("Berg")) == (True, False)
    subjects = list(AuditLogEntry.objects.order_by("pk").values_list("subject", flat=True))
    assert subjects == [*["deleted recording 9001"] * 2, *["deleted recording"] * 2, "recording Holm"]
    assert Task.objects.get(item=9001).name == ""


def test_batches_lose_file_names_of_earlier_deletions():
    recording = make_recording("We threshed the wheat.")
    single_batch = ImportBatch.objects.create(name="Quayle.txt", state="imported")
    single_batch.uploads.create(name="Quayle.txt", role="transcript")
    shared_batch = ImportBatch.objects.create(name="Holm.txt and 1 more", state="imported")
    shared_batch.uploads.create(name="Holm.txt", role="transcript")
    upload = shared_batch.uploads.create(name="Berg.txt", role="transcript")
    shared_batch.results.create(upload=upload, recording=recording, accession="Berg", result="created")
    for name in (default_storage.save("uploads/present", ContentFile(b"text")), "uploads/absent"):
        recording.source_files.create(file=name, sha256=name, size=4)
    Tombstone.objects.create(reason="deleted", was_public=False)
    run_data_migration(batch_migration.erase_earlier_deletions)
    assert list(ImportBatch.objects.values_list("pk", "name")) == [(shared_batch.pk, "")]
    assert list(Upload.objects.values_list("name", flat=True)) == ["Berg.txt"]
    assert set(SourceFile.objects.values_list("file", flat=True)) == {"uploads/present", ""}
