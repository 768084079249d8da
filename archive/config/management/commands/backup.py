"""`earmark backup FILE`."""

import os
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.utils import timezone

from archive.config.backup.dump import write_backup
from archive.config.backup.partial_files import get_default_directory
from archive.config.backup.restore import CORRUPTION_ERRORS, has_files, read_manifest
from archive.recordings.models import MediaPart


class Command(BaseCommand):
    help = "Write the database and every stored file to one zip. The archive may go on serving."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", nargs="?", help="a file or directory (default: backups in EARMARK_HOME)")
        parser.add_argument("--no-files", action="store_true", help="leave out media, originals and models")

    def handle(self, *, path: str | None, no_files: bool, **options: Any) -> str:
        output_path = choose_output_path(path or f"{get_default_directory()}{os.sep}")
        if output_path.exists():
            check_replaceable(output_path, include_files=not no_files)
        for name in write_backup(output_path, files=not no_files).missing_files:
            self.stderr.write(f"The stored file {name} is missing, so the backup lacks it.")
        if in_place_count := MediaPart.objects.exclude(path="").count():
            self.stderr.write(f"Media files used in place ({in_place_count}) are not in the backup.")
        return str(output_path)


def choose_output_path(argument: str) -> Path:
    """Treat `argument` as a directory if it is one or ends with a separator, and otherwise as a file."""
    path = Path(argument)
    if not path.parent.is_dir():
        raise CommandError(f"There is no directory {path.parent}.")
    if argument.endswith(("/", os.sep)) and not path.is_dir():
        if path.exists():
            raise CommandError(f"{path} is a file, not a directory.")
        path.mkdir(mode=0o700, exist_ok=True)
    if not path.is_dir():
        return path
    stem = f"earmark-{timezone.now():%Y%m%d-%H%M%S}"
    candidates = (path / (f"{stem}_{number}.zip" if number > 1 else f"{stem}.zip") for number in count(1))
    return next(candidate for candidate in candidates if not candidate.exists())


def check_replaceable(path: Path, *, include_files: bool) -> None:
    """Allow replacing only an empty file or an earlier backup, and a full backup only by a full one."""
    if path.is_file() and not path.stat().st_size:
        return
    try:
        with ZipFile(path) as zip_file:
            manifest = read_manifest(zip_file)
    except CORRUPTION_ERRORS:
        raise CommandError(f"{path} exists and is not an Earmark backup. Choose another name.") from None
    if has_files(manifest) and not include_files:
        raise CommandError(
            f"{path} is a backup with files, which --no-files would lose. Choose another name."
        )
