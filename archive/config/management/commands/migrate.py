"""Django's `migrate`, extended to keep SQLite's id sequences and to set up an empty database quickly."""

from typing import Any

from django.apps import apps
from django.core.management.commands import migrate
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from archive.config.id_sequences import restore_sqlite_sequences, save_sqlite_sequences

PARTIAL_RUN_OPTIONS = ("app_label", "plan", "check_unapplied", "fake", "prune")


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        is_full_run = not any(options[name] for name in PARTIAL_RUN_OPTIONS)
        if is_full_run and not connection.introspection.table_names():
            create_current_schema()
        save_sqlite_sequences()
        try:
            super().handle(*args, **options)
        finally:
            restore_sqlite_sequences()


def create_current_schema() -> None:
    """Create the tables from the models, and record every migration as applied, in one transaction.

    Replaying the migrations gives the same schema, but takes about ten times as long.
    """
    migration_model: Any = MigrationRecorder.Migration
    with connection.schema_editor() as editor:
        for model in [migration_model, *apps.get_models()]:
            if not model._meta.proxy:
                editor.create_model(model)
        migration_model.objects.bulk_create(
            migration_model(app=app, name=name) for app, name in MigrationLoader(None).graph.nodes
        )
