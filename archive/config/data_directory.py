"""The data directory (`EARMARK_HOME`), which holds everything that an archive writes."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.core.exceptions import ValidationError
from filelock import FileLock, Timeout


def get_data_directory() -> Path:
    return Path(os.environ.get("EARMARK_HOME") or "~/.earmark").expanduser().resolve()


def create_data_directory() -> Path:
    data_directory = get_data_directory()
    data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    return data_directory


def load_secret_key(data_directory: Path) -> str:
    path = data_directory / "secret-key"
    with FileLock(data_directory / "secret-key.lock", mode=0o600):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()


def switch_to_demo_directory() -> None:
    """Point this process and its subprocesses at the demo's separate data directory and default services."""
    os.environ["EARMARK_HOME"] = str(create_data_directory() / "demo")
    for variable in ("DATABASE_URL", "CELERY_BROKER_URL", "EARMARK_STORAGE", "EARMARK_STORAGE_OPTIONS"):
        os.environ.pop(variable, None)


@contextmanager
def hold_server_lock(data_directory: Path) -> Iterator[bool]:
    """Hold the serve lock if it is free, and yield whether this process acquired it."""
    lock = FileLock(data_directory / "serve.lock", blocking=False)
    with suppress(Timeout):  # Another `serve` on this directory already holds the lock.
        lock.acquire()
    yield lock.is_locked
    lock.release()


@contextmanager
def require_stopped_server(data_directory: Path) -> Iterator[None]:
    try:
        with FileLock(data_directory / "serve.lock", blocking=False):
            yield
    except Timeout:
        raise ValidationError("Stop `earmark serve` first.") from None
