"""The backup format: `manifest.json`, `tables/MODEL.jsonl` with one array per row, and `files/NAME`."""

import msgspec
from django.apps.registry import Apps
from django.db.models import FileField, Model

FORMAT_VERSION = 1
MANIFEST_NAME = "manifest.json"
TABLES_PREFIX, FILES_PREFIX = "tables/", "files/"
# Sessions, login attempts and workers are specific to one installation.
EXCLUDED_MODELS = ("sessions.", "axes.", "jobs.worker")
# `news.stream` is the label in backups from 0.1.0.
# Jobs replace these models' files at any time, and rebuild them when they are lost.
REBUILDABLE_MODELS = ("indexing.trainedmodel", "news.streamcheckpoint", "news.stream")


class Manifest(msgspec.Struct):
    format: int
    created: str = ""
    # The rows' schema. A later release migrates to it, loads the rows, then applies the remaining migrations.
    migrations: list[tuple[str, str]] = []
    columns: dict[str, list[str]] = {}
    sha256: dict[str, str] = {}
    # Files that rows refer to, but that were already absent from the storage.
    missing_files: list[str] = []
    # False for `--no-files`. None in a backup that predates this field.
    includes_files: bool | None = None
    # The highest id that each model had issued, including ids of deleted rows.
    last_ids: dict[str, int] = {}


def list_backup_models(apps: Apps) -> dict[str, type[Model]]:
    models = {model._meta.label_lower: model for model in apps.get_models(include_auto_created=True)}
    return {label: model for label, model in models.items() if not label.startswith(EXCLUDED_MODELS)}


def get_file_columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if isinstance(field, FileField)]
