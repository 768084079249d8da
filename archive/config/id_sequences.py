"""Reads and advances the sequences that issue primary keys, so that no id is issued twice."""

from collections.abc import Iterable, Mapping

from django.db import connection, transaction
from django.db.models import AutoField, Model

SAVED_SEQUENCES_TABLE = "earmark_saved_sequences"


def has_sequence(model: type[Model]) -> bool:
    return isinstance(model._meta.pk, AutoField)


def read_last_id(model: type[Model]) -> int:
    """Return the highest id that `model` has issued, whether or not its row still exists."""
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            cursor.execute(
                "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)",
                [connection.ops.quote_name(table), model._meta.pk.column],
            )
        return cursor.fetchone()[0] or 0


def read_last_ids(models: Iterable[type[Model]]) -> dict[str, int]:
    return {model._meta.label_lower: read_last_id(model) for model in models if has_sequence(model)}


def advance_sequence(model: type[Model], last_id: int) -> None:
    """Make the next id of `model` greater than `last_id`. The sequence never moves back."""
    if last_id <= read_last_id(model):
        return
    if connection.vendor == "sqlite":
        advance_sqlite_sequences({model._meta.db_table: last_id})
        return
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT setval(pg_get_serial_sequence(%s, %s), %s)",
            [connection.ops.quote_name(model._meta.db_table), model._meta.pk.column, last_id],
        )


@transaction.atomic
def advance_sqlite_sequences(last_ids: Mapping[str, int]) -> None:
    """`last_ids` is keyed by table name."""
    with connection.cursor() as cursor:
        for table, last_id in last_ids.items():
            cursor.execute("UPDATE sqlite_sequence SET seq = max(seq, %s) WHERE name = %s", [last_id, table])
            if not cursor.rowcount:
                cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last_id])


def save_sqlite_sequences() -> None:
    """Call before migrating. Django alters an SQLite table by copying it, which resets its sequence.

    The values go in a table, so they survive if the migration is killed.
    """
    if connection.vendor == "sqlite" and connection.introspection.table_names():
        restore_sqlite_sequences()
        with connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE {SAVED_SEQUENCES_TABLE} AS SELECT name, seq FROM sqlite_sequence")


def restore_sqlite_sequences() -> None:
    tables = connection.introspection.table_names() if connection.vendor == "sqlite" else []
    if SAVED_SEQUENCES_TABLE in tables:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(f"SELECT name, seq FROM {SAVED_SEQUENCES_TABLE}")
            advance_sqlite_sequences({table: seq for table, seq in cursor.fetchall() if table in tables})
            cursor.execute(f"DROP TABLE {SAVED_SEQUENCES_TABLE}")
