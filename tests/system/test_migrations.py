"""A database that is created from the models has the same schema as one that replays every migration."""

import json

import pytest

PRINT_SCHEMA = """
import json
from django.db import connection

KEYS = ("columns", "unique", "index", "check", "foreign_key")
with connection.cursor() as cursor:
    introspection, schema = connection.introspection, {}
    for table in introspection.table_names():
        columns = introspection.get_table_description(cursor, table)
        constraints = introspection.get_constraints(cursor, table).values()
        schema[table] = {
            "columns": sorted(repr((item.name, item.type_code, item.null_ok)) for item in columns),
            "constraints": sorted({repr([item[key] for key in KEYS]) for item in constraints}),
        }
print(json.dumps(schema))
"""


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_created_schema_equals_migrated_schema(create_archive, database):
    created, migrated = create_archive(database), create_archive(database)
    migrated.run("migrate", "contenttypes")  # The database is then no longer empty, so the rest is replayed.
    schemas = [
        json.loads(archive.run("shell", "--no-imports", "-c", PRINT_SCHEMA).stdout)
        for archive in (created, migrated)
    ]
    created_schema, migrated_schema = schemas
    assert created_schema.keys() == migrated_schema.keys()
    # Django's own migrations give this table a wider id column than its model has.
    del created_schema["auth_group_permissions"]
    assert {table: item for table, item in created_schema.items() if item != migrated_schema[table]} == {}
    assert created.count_rows("django_migrations") == migrated.count_rows("django_migrations")


def test_models_have_no_unmigrated_changes(create_archive):
    create_archive("sqlite").run("makemigrations", "--check", "--dry-run")
