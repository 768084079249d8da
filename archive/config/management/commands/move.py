"""`earmark move`."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.db import connection

from archive.config import data_directory
from archive.config.backup.restore import restore_backup
from archive.config.purging import build_database_copy_path
from archive.config.supervisor import EARMARK_COMMAND


class Command(BaseCommand):
    help = "Copy the SQLite database in EARMARK_HOME into the empty PostgreSQL database at DATABASE_URL."
    requires_system_checks = []

    def handle(self, **options: Any) -> str:
        if connection.vendor != "postgresql":
            raise CommandError("Set DATABASE_URL to the PostgreSQL database that the archive should move to.")
        if not settings.SQLITE_FILE.exists():
            raise CommandError(f"There is no SQLite archive in {settings.HOME}.")
        with (
            data_directory.require_stopped_server(settings.HOME),
            tempfile.TemporaryDirectory(dir=settings.SCRATCH) as directory,
        ):
            backup_path = Path(directory) / "rows.zip"
            command = [*EARMARK_COMMAND, "backup", "--no-files", str(backup_path)]
            if subprocess.run(
                command, env=os.environ | {"DATABASE_URL": ""}, stdout=subprocess.DEVNULL
            ).returncode:
                raise CommandError("The SQLite archive could not be read, so nothing was moved.")
            restore_backup(backup_path, id_gap=0)  # The SQLite archive is stopped, so it issues no more ids.
            copy_path = build_database_copy_path("move")
            for suffix in ("", "-wal", "-shm"):
                with suppress(FileNotFoundError):
                    Path(f"{settings.SQLITE_FILE}{suffix}").replace(f"{copy_path}{suffix}")
        return f"Moved. Keep DATABASE_URL set from now on. The SQLite database is kept as {copy_path}."
