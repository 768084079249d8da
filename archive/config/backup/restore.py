"""Verifies a backup and restores it into an unused archive."""

import hashlib
import zlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import msgspec
from django.apps.registry import Apps
from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Max, Model
from tqdm import tqdm

from archive.accounts.models import User
from archive.config import upgrade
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
from archive.config.id_sequences import advance_sequence, has_sequence
from archive.config.management.commands.migrate import create_current_schema
from archive.recordings.models import Recording
from archive.thesaurus.models import Term

CORRUPTION_ERRORS = (BadZipFile, KeyError, EOFError, NotImplementedError, zlib.error, msgspec.MsgspecError)
# The archive may have issued more ids after the backup was written, and a backup without `last_ids` does
# not record the ids of deleted rows. So the sequences of `LINKED_MODELS` skip this many ids.
ID_GAP = 1_000_000
LINKED_MODELS = (
    "recordings.collection",
    "recordings.recording",
    "recordings.mediapart",
    "recordings.part",  # Its label in backups from 0.1.0.
    "recordings.segment",
    "thesaurus.term",
    "news.story",
    "news.topic",
)


@dataclass
class VerifiedBackup:
    manifest: Manifest
    includes_files: bool
    # The files that rows refer to and that the backup lacks, other than those that jobs rebuild.
    absent_files: list[str]


def read_manifest(zip_file: ZipFile) -> Manifest:
    return msgspec.json.decode(zip_file.read(MANIFEST_NAME), type=Manifest)


def has_files(manifest: Manifest) -> bool:
    if manifest.includes_files is not None:
        return manifest.includes_files
    return bool(manifest.missing_files) or any(name.startswith(FILES_PREFIX) for name in manifest.sha256)


def list_required_files(zip_file: ZipFile, manifest: Manifest, apps: Apps) -> set[str]:
    names: set[str] = set()
    for label, model in list_backup_models(apps).items():
        columns = manifest.columns[label]
        indexes = [columns.index(column) for column in get_file_columns(model)]
        if indexes and label not in REBUILDABLE_MODELS:
            with zip_file.open(f"{TABLES_PREFIX}{label}.jsonl") as lines:
                names.update(row[index] for row in map(msgspec.json.decode, lines) for index in indexes)
    return names - {""}


def verify_backup(path: Path) -> VerifiedBackup:
    """Check every checksum, and compare the backup's files with those that its rows refer to."""
    try:
        with ZipFile(path) as zip_file:
            manifest, loader = read_manifest(zip_file), MigrationLoader(None)
            if manifest.format > FORMAT_VERSION or not loader.graph.nodes.keys() >= {*manifest.migrations}:
                raise ValidationError(f"{path} was written by a later release. Upgrade Earmark first.")
            for name, expected in tqdm(manifest.sha256.items(), "verifying", disable=None):
                with zip_file.open(name) as member:
                    if hashlib.file_digest(member, "sha256").hexdigest() != expected:  # type: ignore[call-overload]
                        raise ValidationError(f"{path} is damaged: {name} does not match its checksum.")
            required = list_required_files(zip_file, manifest, loader.project_state(manifest.migrations).apps)
    except CORRUPTION_ERRORS as error:
        raise ValidationError(f"{path} is damaged, or is not an Earmark backup: {error}") from error
    absent_files = sorted(name for name in required if FILES_PREFIX + name not in manifest.sha256)
    return VerifiedBackup(manifest, has_files(manifest), absent_files)


def clear_unused_database() -> None:
    """Drop the tables of an archive that has been migrated but contains no data."""
    executor = MigrationExecutor(connection)
    if not executor.loader.applied_migrations:
        return
    upgrade.prepare_database(keep_copy=False)
    if Recording.objects.exists() or Term.objects.exists() or User.objects.exclude(username="admin").exists():
        raise ValidationError("This archive is in use. Choose a new EARMARK_HOME, or an empty database.")
    with connection.schema_editor() as editor:  # Not by reversing the migrations: some are irreversible.
        tables = connection.introspection.django_table_names(only_existing=True)
        for table in [*tables, executor.recorder.Migration._meta.db_table]:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


def load_table(zip_file: ZipFile, label: str, model: type[Model], columns: list[str]) -> None:
    fields: list[Any] = [model._meta.get_field(column) for column in columns]
    for field in fields:  # These fields belong to the historical models, so the live models are unaffected.
        field.auto_now = field.auto_now_add = False
    with zip_file.open(f"{TABLES_PREFIX}{label}.jsonl") as lines:
        rows = (zip(fields, msgspec.json.decode(line), strict=True) for line in lines)
        objects = (model(**{field.attname: field.to_python(value) for field, value in row}) for row in rows)
        while batch := list(islice(objects, 200)):
            model._base_manager.bulk_create(batch)


@transaction.atomic
def load_tables(zip_file: ZipFile, manifest: Manifest, apps: Apps, id_gap: int) -> None:
    models = list_backup_models(apps)
    for label, columns in tqdm(manifest.columns.items(), "tables", disable=None):
        load_table(zip_file, label, models[label], columns)
    for label, model in models.items():
        if has_sequence(model):
            max_id = model._base_manager.aggregate(max_id=Max("pk", default=0))["max_id"]
            last_id = max(max_id, manifest.last_ids.get(label, 0))
            advance_sequence(model, last_id + (id_gap if label in LINKED_MODELS else 0))


def create_backup_schema(manifest: Manifest) -> Apps:
    """Create the schema that the backup's rows fit, and return its historical models."""
    loader = MigrationLoader(None)
    if set(manifest.migrations) >= set(loader.graph.leaf_nodes()):
        create_current_schema()
        return loader.project_state().apps
    return MigrationExecutor(connection).migrate(manifest.migrations).apps


def restore_backup(path: Path, *, id_gap: int = ID_GAP) -> VerifiedBackup:
    """Restore into an unused archive. Checksums are verified first; rows load last, in one transaction."""
    backup = verify_backup(path)
    clear_unused_database()
    apps = create_backup_schema(backup.manifest)
    with ZipFile(path) as zip_file:
        members = [name for name in backup.manifest.sha256 if name.startswith(FILES_PREFIX)]
        for member in tqdm(members, "files", disable=None):
            name = member.removeprefix(FILES_PREFIX)
            default_storage.delete(name)  # An interrupted restore may have left part of it.
            with zip_file.open(member) as content:
                default_storage.save(name, File(content))
        load_tables(zip_file, backup.manifest, apps, id_gap)
    upgrade.prepare_database(keep_copy=False)
    return backup
