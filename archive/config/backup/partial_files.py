"""Writes a backup under a temporary name, and removes the temporary file of a backup that was killed."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

PARTIAL_PREFIX = ".earmark-backup-"
MIN_ABANDONED_AGE_SECONDS = 3600


def get_default_directory() -> Path:
    return settings.HOME / "backups"


def get_journal_path() -> Path:
    """Return the file that holds the path of the backup in progress, which may be outside EARMARK_HOME."""
    return settings.HOME / "backup.journal"


def get_lock() -> FileLock:
    return FileLock(settings.HOME / "backup.lock")


@contextmanager
def create_partial_file(directory: Path) -> Iterator[Path]:
    """Yield a new file that only its owner can read, and delete it unless it has been renamed.

    Backups of one archive run one at a time.
    """
    with get_lock():
        delete_journaled_file()
        delete_stale_files(directory, MIN_ABANDONED_AGE_SECONDS)  # Another archive may be writing here.
        path = directory.resolve() / f"{PARTIAL_PREFIX}{uuid.uuid4().hex}"
        get_journal_path().write_bytes(os.fsencode(path))
        try:
            path.touch(mode=0o600, exist_ok=False)
            yield path
        finally:
            delete_journaled_file()


def delete_abandoned_backups() -> None:
    if get_journal_path().exists() or any(get_default_directory().glob(f"{PARTIAL_PREFIX}*")):
        with suppress(Timeout), get_lock().acquire(blocking=False):
            delete_journaled_file()
            delete_stale_files(get_default_directory(), min_age_seconds=0)


def delete_journaled_file() -> None:
    with suppress(FileNotFoundError):
        path = Path(os.fsdecode(get_journal_path().read_bytes()))
        if path.name.startswith(PARTIAL_PREFIX):
            path.unlink(missing_ok=True)
        get_journal_path().unlink()


def delete_stale_files(directory: Path, min_age_seconds: float) -> None:
    """Delete partial backups that no journal names. Earlier releases wrote each in its own directory."""
    for path in directory.glob(f"{PARTIAL_PREFIX}*"):
        with suppress(FileNotFoundError, PermissionError):
            modified_at = max(entry.stat().st_mtime for entry in [path, *path.glob("*")])
            if modified_at <= time.time() - min_age_seconds:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
