"""Removes the copies of deleted data that remain on disk after the rows are gone."""

import re
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Max, Min, QuerySet
from django.utils import timezone

from archive.config.backup.partial_files import delete_abandoned_backups
from archive.imports.services.deletion import EXTRACT_DIRECTORY
from archive.jobs.job_types import JobDefinition
from archive.jobs.models import Job, JobState, Task
from archive.recordings.models import Tombstone, compute_accession_digest
from archive.recordings.services import deletion

# A file is written before the row that refers to it, so a newer unreferenced file may still be in use.
MIN_ORPHAN_AGE = timedelta(hours=1)
ORPHAN_SCAN_DIRECTORIES = ("uploads", "parts", "streams")
DATABASE_COPY_NAME = re.compile(r"before-(?:upgrade|move)-(\d{8}-\d{6})\..*")
TIMESTAMP_FORMAT = "%Y%m%d-%H%M%S"
CHECKPOINT_TIMEOUT_SECONDS = 600


def get_deletions() -> QuerySet[Tombstone]:
    return Tombstone.objects.filter(reason=Tombstone.Reason.DELETED)


def finish_interrupted_work() -> None:
    """Clean up after a deletion or backup that was killed. Cheap enough to run before every command."""
    deletion.delete_pending_files()
    delete_orphaned_extracts()
    delete_abandoned_backups()
    delete_database_copies()


def run_purge(task: Task) -> None:
    finish_interrupted_work()
    delete_orphaned_uploads()
    delete_scratch_files(MIN_ORPHAN_AGE)
    if connection.vendor != "sqlite":
        delete_moved_database()
    elif not connection.in_atomic_block and has_deletions_since_last_purge(task.job):
        vacuum_database()
        deadline = time.monotonic() + CHECKPOINT_TIMEOUT_SECONDS
        while not truncate_write_ahead_log():
            if time.monotonic() > deadline:
                raise ValidationError(
                    f"Another process kept a read transaction open for {CHECKPOINT_TIMEOUT_SECONDS} s, so "
                    "the write-ahead log still holds deleted data. Retry this job."
                )
            task.report_progress(0, 1)
            time.sleep(0.5)


def has_deletions_since_last_purge(job: Job) -> bool:
    last_started = Job.objects.filter(kind=job.kind, state=JobState.DONE).aggregate(time=Max("started_at"))[
        "time"
    ]
    deletions = get_deletions()
    return (deletions.filter(deleted_at__gte=last_started) if last_started else deletions).exists()


def delete_orphans(names: list[str], min_age: timedelta) -> None:
    """Delete the files in `names` that no row refers to.

    A file older than the database is left: EARMARK_HOME may have been paired with the wrong DATABASE_URL.
    """
    if orphans := deletion.find_unreferenced_files(names):
        created_at = MigrationRecorder(connection).migration_qs.aggregate(time=Min("applied"))["time"]
        for name in orphans:
            with suppress(FileNotFoundError):
                if created_at <= default_storage.get_modified_time(name) <= timezone.now() - min_age:
                    default_storage.delete(name)


def delete_orphaned_extracts() -> None:
    # Checked first without the lock, which on SQLite would wait for any writer.
    if orphans := deletion.find_unreferenced_files(deletion.list_stored_files(EXTRACT_DIRECTORY)):
        with transaction.atomic():
            deletion.acquire_deletion_lock()
            delete_orphans(list(orphans), min_age=-MIN_ORPHAN_AGE)  # Negative, to allow for clock skew.


def delete_orphaned_uploads() -> None:
    """Delete files that killed imports and jobs left in EARMARK_HOME. Other storages may be shared."""
    is_local = isinstance(default_storage, FileSystemStorage)
    if is_local and Path(default_storage.path("")).is_relative_to(settings.HOME):
        for directory in ORPHAN_SCAN_DIRECTORIES:
            delete_orphans(deletion.list_stored_files(directory), MIN_ORPHAN_AGE)


def delete_scratch_files(min_age: timedelta = timedelta()) -> None:
    for path in settings.SCRATCH.iterdir():
        with suppress(FileNotFoundError, PermissionError):  # Windows cannot delete an open file.
            if path.lstat().st_mtime <= time.time() - min_age.total_seconds():
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def build_database_copy_path(event: str) -> Path:
    return settings.HOME / f"before-{event}-{timezone.now():{TIMESTAMP_FORMAT}}.sqlite3"


def list_database_copies() -> dict[Path, datetime]:
    """Return the files left by upgrades and moves, including partial and -wal files, with their times."""
    return {
        path: datetime.strptime(match[1], TIMESTAMP_FORMAT).replace(tzinfo=UTC)
        for path in settings.HOME.glob("before-*")
        if (match := DATABASE_COPY_NAME.fullmatch(path.name))
    }


def delete_database_copies() -> None:
    """Delete each copy of the database that was made before a recording was deleted."""
    for path, copied_at in list_database_copies().items():
        if get_deletions().filter(deleted_at__gte=copied_at).exists():
            path.unlink(missing_ok=True)


def delete_moved_database() -> None:
    """Delete the SQLite file that an earlier release's `move` left, if it holds a deleted recording."""
    path = settings.SQLITE_FILE
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(path)) as database:
            rows = database.execute("SELECT id, accession FROM recordings_recording").fetchall()
    except sqlite3.DatabaseError:
        return
    deleted = set(get_deletions().values_list("recording_id", "accession_digest"))
    if any((pk, compute_accession_digest(accession)) in deleted for pk, accession in rows):
        for file in path.parent.glob(f"{path.name}*"):
            file.unlink(missing_ok=True)


def vacuum_database() -> None:
    """Rewrite the SQLite file. `secure_delete` misses rows that were copied when b-tree pages were split."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")


def truncate_write_ahead_log() -> bool:
    """Return False if a reader still needs the log. The timeout is short because the wait blocks writers."""
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0.2)) as database:
        is_busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not is_busy


PURGE = JobDefinition(
    "Erase deleted recordings from disk", run_purge, is_serial=True, allow_manual_start=False
)
