"""Writes a consistent backup while the archive is in use."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import msgspec
from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from tqdm import tqdm

from archive.config.backup.manifest import (
    FILES_PREFIX,
    FORMAT_VERSION,
    MANIFEST_NAME,
    REBUILDABLE_MODELS,
    TABLES_PREFIX,
    Manifest,
    get_file_columns,
    list_backup_models,
)
from archive.config.backup.partial_files import create_partial_file
from archive.config.id_sequences import read_last_ids
from archive.recordings.services.deletion import find_unreferenced_files

MAX_ATTEMPTS = 5


@contextmanager
def read_snapshot_transaction() -> Iterator[None]:
    """Open a read-only snapshot. `atomic` would take SQLite's write lock and block writers."""
    begin = "BEGIN DEFERRED" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


class StaleSnapshotError(Exception):
    """A file that the snapshot of the tables refers to was deleted before it could be copied."""


class BackupWriter:
    def __init__(self, zip_file: ZipFile, *, include_files: bool) -> None:
        self.zip_file = zip_file
        self.manifest = Manifest(FORMAT_VERSION, timezone.now().isoformat(), includes_files=include_files)
        self.file_names: set[str] = set()
        self.rebuildable_file_names: set[str] = set()

    def write_member(self, name: str, chunks: Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        with self.zip_file.open(name, "w", force_zip64=True) as member:
            for chunk in chunks:
                digest.update(chunk)
                member.write(chunk)
        self.manifest.sha256[name] = digest.hexdigest()

    def write_tables(self) -> None:
        models = list_backup_models(apps)
        with read_snapshot_transaction():
            self.manifest.migrations = MigrationLoader(connection).graph.leaf_nodes()
            for label, model in tqdm(models.items(), "tables", disable=None):
                rows = model._base_manager.order_by("pk")
                columns = self.manifest.columns[label] = [
                    field.attname for field in model._meta.concrete_fields
                ]
                lines = (msgspec.json.encode(row) + b"\n" for row in rows.values_list(*columns).iterator(200))
                self.write_member(f"{TABLES_PREFIX}{label}.jsonl", lines)
                names = self.rebuildable_file_names if label in REBUILDABLE_MODELS else self.file_names
                for column in get_file_columns(model):
                    names.update(filter(None, rows.values_list(column, flat=True)))
            self.manifest.last_ids = read_last_ids(models.values())

    def write_files(self) -> None:
        """Copy files after the snapshot has ended. A stored file never changes, but it can be deleted."""
        self.zip_file.compression = ZIP_STORED  # Media and models do not compress.
        names = [*sorted(self.rebuildable_file_names), *sorted(self.file_names)]
        for name in tqdm(names, "files", disable=None):
            try:
                file = default_storage.open(name)
            except FileNotFoundError:
                if name in self.rebuildable_file_names:
                    continue
                if find_unreferenced_files([name]):
                    raise StaleSnapshotError(name) from None
                self.manifest.missing_files.append(name)
                continue
            with file:
                self.write_member(FILES_PREFIX + name, file.chunks(2**20))


def write_zip(path: Path, *, include_files: bool) -> Manifest:
    with path.open("wb") as output:
        with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1) as zip_file:
            writer = BackupWriter(zip_file, include_files=include_files)
            writer.write_tables()
            if include_files:
                writer.write_files()
            zip_file.writestr(MANIFEST_NAME, msgspec.json.encode(writer.manifest))
        output.flush()
        os.fsync(output.fileno())
    return writer.manifest


def write_backup(path: Path, *, files: bool = True) -> Manifest:
    """Write a backup to `path` atomically, starting again if a file is deleted while it runs."""
    with create_partial_file(path.parent) as partial_path:
        for _ in range(MAX_ATTEMPTS):
            with suppress(StaleSnapshotError):
                manifest = write_zip(partial_path, include_files=files)
                partial_path.replace(path)
                return manifest
    raise ValidationError(
        f"Stored files were deleted during each of {MAX_ATTEMPTS} attempts, so no backup was written. "
        "Run it again when imports and deletions have finished."
    )
