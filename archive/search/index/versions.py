"""Compares the version of a recording in the database with its version in the index."""

from typing import Any, NamedTuple

from django.db.models import Aggregate, BigIntegerField, Count, Max, Sum, TextField
from django.db.models.functions import Cast

from archive.recordings.models import NameRestriction, Recording
from archive.search.index.schema import RecordingVersion


class MicrosecondSum(Aggregate):
    """A checksum of timestamps. Unlike their maximum, it changes when writes commit out of order."""

    template = "SUM(CAST(SUBSTR(%(expressions)s, 21) AS INTEGER))"  # SQLite stores ISO 8601 text.
    output_field = BigIntegerField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="SUM(EXTRACT(MICROSECONDS FROM %(expressions)s))")


# At least one of these changes with any write to a recording. A derived write changes only `updated_at`.
CHANGE_AGGREGATES = {
    "revision_sum": Sum("revision"),
    "last_updated_at": Max("updated_at"),
    "updated_at_checksum": MicrosecondSum("updated_at"),
}


class NameRuleState(NamedTuple):
    """A value that changes whenever a name restriction is created, edited or deleted."""

    rule_count: int
    revision_sum: int | None
    last_created: str | None  # In the format of `RecordingVersion.updated_at`.


def get_name_rule_state() -> NameRuleState:
    return NameRuleState(
        **NameRestriction.objects.aggregate(
            rule_count=Count("pk"),
            revision_sum=Sum("revision"),
            last_created=Cast(Max("created_at"), TextField()),
        )
    )


def load_current_versions() -> dict[int, RecordingVersion]:
    """Return the version of every recording in the database, by id."""
    # As text, because parsing the timestamps would take most of the time.
    timestamps = (Cast(name, TextField()) for name in ("created_at", "updated_at"))
    columns = ("revision", "restriction_revision", "collection", "collection__show_suggestions")
    rows = Recording.objects.order_by().values_list("pk", *timestamps, *columns)
    return {pk: RecordingVersion(*values) for pk, *values in rows}


def can_serve_version(
    indexed: RecordingVersion,
    current: RecordingVersion,
    *,
    is_staff: bool,
    last_rule_created: str | None = None,
) -> bool:
    """Return whether the `indexed` version of a recording may be served when the database has `current`.

    An outdated version is not served to non-staff if a restriction may apply that it was indexed without.
    """
    if indexed.created_at != current.created_at:  # A restored database reused the id for another recording.
        return False
    if is_staff or indexed == current:
        return True
    # A new rule flags only recordings whose current text has the name. An older text may have had it too.
    if last_rule_created and (
        indexed.updated_at <= last_rule_created or indexed.collection_id != current.collection_id
    ):
        return False
    is_older = indexed.revision <= current.revision and indexed.updated_at <= current.updated_at
    has_same_restrictions = is_older and indexed.restriction_revision == current.restriction_revision
    is_redaction_current = has_same_restrictions or not current.restriction_revision
    return is_redaction_current and indexed.show_suggestions <= current.show_suggestions
