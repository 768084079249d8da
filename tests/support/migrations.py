"""Runs old data migrations against the schema that they were written for."""

from contextlib import contextmanager

from django.db import connection
from django.db.migrations.executor import MigrationExecutor


@contextmanager
def revert_model_renames():
    """Migrate back to before the `standard_names` migrations, and yield the historical app registry.

    The latest schema is restored on exit. It needs the `transactional_db` fixture.
    """
    executor = MigrationExecutor(connection)
    targets = executor.loader.get_migration("transfer", "0006_standard_names").dependencies
    try:
        executor.migrate(targets)
        yield executor.loader.project_state(targets).apps
    finally:
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes())
