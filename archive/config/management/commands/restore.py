"""`earmark restore FILE`."""

from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management.base import BaseCommand, CommandError, CommandParser

from archive.config import data_directory
from archive.config.backup.restore import VerifiedBackup, restore_backup, verify_backup
from archive.recordings.models import MediaPart

MAX_LISTED_NAMES = 5


class Command(BaseCommand):
    help = "Bring a backup back into a new or unused archive, on SQLite or PostgreSQL."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument("--verify", action="store_true", dest="only_verify", help="only check the backup")

    def handle(self, *, path: Path, only_verify: bool, **options: Any) -> str:
        if only_verify:
            return describe_verification(verify_backup(path))
        with data_directory.require_stopped_server(settings.HOME):
            backup = restore_backup(path)
        if absent_files := [name for name in backup.absent_files if not default_storage.exists(name)]:
            cause = "is incomplete" if backup.includes_files else "was written with --no-files"
            self.stderr.write(
                f"The backup {cause}, so media and original files are absent: "
                f"{summarize_names(absent_files)}. Copy them from the original archive's files directory."
            )
        if unreachable_paths := [
            name
            for name in MediaPart.objects.exclude(path="").values_list("path", flat=True)
            if not Path(name).exists()
        ]:
            self.stderr.write(f"Media files used in place are absent: {summarize_names(unreachable_paths)}.")
        return f"Restored the backup of {backup.manifest.created}."


def summarize_names(names: list[str]) -> str:
    remaining_count = len(names) - MAX_LISTED_NAMES
    return ", ".join(names[:MAX_LISTED_NAMES]) + (
        f" and {remaining_count} more" if remaining_count > 0 else ""
    )


def describe_verification(backup: VerifiedBackup) -> str:
    subject = f"The backup of {backup.manifest.created}"
    if not backup.absent_files:
        return f"{subject} is whole."
    if not backup.includes_files:
        return (
            f"{subject} has every table. It was written with --no-files, so it lacks media and "
            f"original files ({len(backup.absent_files)})."
        )
    raise CommandError(
        f"{subject} is incomplete. These stored files are missing: {summarize_names(backup.absent_files)}. "
        "Everything else in it can be restored."
    )
