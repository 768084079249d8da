"""Creates or migrates the database before a command runs."""

import logging
import sys

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Max
from filelock import FileLock

from archive.accounts.models import User
from archive.config import id_sequences, purging
from archive.recordings.models import Recording, Tombstone
from archive.thesaurus.models import Facet

logger = logging.getLogger(__name__)


def prepare_database(*, keep_copy: bool = True) -> None:
    """Apply pending migrations, first copying an existing SQLite database if `keep_copy`."""
    with FileLock(settings.HOME / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if keep_copy and executor.loader.applied_migrations and connection.vendor == "sqlite":
                copy_database()
            call_command("migrate", verbosity=0, skip_checks=True)
            finish_earlier_deletions()
        id_sequences.restore_sqlite_sequences()  # In case `migrate` was killed after its last migration.
        User.objects.ensure_admin()
        Facet.objects.ensure_defaults()
    try:
        purging.finish_interrupted_work()
    except OSError as error:  # The command itself may not need the storage.
        logger.warning("Files of deleted recordings could not be removed: %s", error)


def finish_earlier_deletions() -> None:
    """Reserve the ids of deleted recordings, and drop what the migrations erased from SQLite's pages."""
    last_deleted_id = Tombstone.objects.aggregate(id=Max("recording_id", default=0))["id"]
    id_sequences.advance_sequence(Recording, last_deleted_id)
    if connection.vendor == "sqlite" and purging.get_deletions().exists():
        purging.vacuum_database()
        purging.truncate_write_ahead_log()


def copy_database() -> None:
    """Copy the database without its free pages. `write_backup` cannot read unmigrated tables."""
    path = purging.build_database_copy_path("upgrade")
    partial_path = path.with_suffix(".partial")
    partial_path.unlink(missing_ok=True)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM INTO %s", [str(partial_path)])
    partial_path.replace(path)
    print(f"Upgrading the database. The old one is kept as {path}", file=sys.stderr)
