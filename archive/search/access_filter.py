"""Which indexed documents a viewer may retrieve, as data that does not depend on a search engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from django.db.models import Aggregate, TextField

from archive.accounts.models import Role, Viewer, has_role
from archive.recordings.models import Collection, Permission, Recording
from archive.search.index import versions
from archive.search.index.schema import RecordingVersion
from archive.thesaurus.snapshot import ThesaurusSnapshot, get_snapshot


@dataclass(frozen=True)
class AccessFilter:
    """The documents that a retriever may return or count.

    A document passes if its recording is in `recording_ids` and it was built for the right audience: staff
    if the recording is in `staff_recording_ids`, otherwise the public. A public document can predate a
    thesaurus change, so it is also excluded if it has a term in `hidden_term_ids` or a suggested term in
    `sensitive_term_ids`.
    """

    recording_ids: frozenset[int]
    staff_recording_ids: frozenset[int]
    hidden_term_ids: frozenset[int]
    sensitive_term_ids: frozenset[int]


class ConcatenatedIds(Aggregate):
    """Integers joined by commas, which is several times faster to fetch than one row per id."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG(%(expressions)s::text, ',')")


def parse_ids(concatenated_ids: str) -> frozenset[int]:
    return frozenset(map(int, concatenated_ids.split(","))) if concatenated_ids else frozenset()


class AccessState(NamedTuple):
    """The database state that determines a viewer's access filter. It is hashable, for use as a cache key."""

    readable_ids: str  # A value of `ConcatenatedIds`.
    editable_ids: str  # A value of `ConcatenatedIds`.
    change_token: tuple[object, ...]
    collections: tuple[tuple[int, str, bool], ...]  # (id, name, show_suggestions)
    name_rules: versions.NameRuleState
    is_archivist: bool


def load_access_state(viewer: Viewer) -> AccessState:
    id_aggregate = ConcatenatedIds("pk")
    aggregates = Recording.objects.visible_to(viewer).aggregate(
        ids=id_aggregate, **versions.CHANGE_AGGREGATES
    )
    readable_ids, editable_ids = aggregates["ids"] or "", ""
    if is_archivist := has_role(viewer, Role.ARCHIVIST):
        editable_ids = readable_ids
    elif has_role(viewer, Role.INDEXER):
        editable_recordings = Recording.objects.visible_to(viewer, Permission.EDIT)
        editable_ids = editable_recordings.aggregate(ids=id_aggregate)["ids"] or ""
    return AccessState(
        readable_ids=readable_ids,
        editable_ids=editable_ids,
        change_token=tuple(aggregates.values()),
        collections=tuple(Collection.objects.values_list("pk", "name", "show_suggestions")),
        name_rules=versions.get_name_rule_state(),
        is_archivist=is_archivist,
    )


@lru_cache(maxsize=2)
def _get_cached_versions(*cache_key: object) -> dict[int, RecordingVersion]:
    return versions.load_current_versions()


def get_readable_versions(state: AccessState) -> dict[int, RecordingVersion]:
    """Return the current version of each recording in `state.readable_ids`, by id."""
    current_versions = _get_cached_versions(state.change_token, state.collections)
    return {pk: current_versions[pk] for pk in parse_ids(state.readable_ids) & current_versions.keys()}


def build_access_filter(
    state: AccessState,
    thesaurus: ThesaurusSnapshot,
    readable_versions: Mapping[int, RecordingVersion],
    indexed_versions: Mapping[int, RecordingVersion],
) -> AccessFilter:
    """Return the filter for an index that holds `indexed_versions`.

    A readable recording is omitted if it is not indexed, or if its indexed version may not be served.
    """
    editable_ids = parse_ids(state.editable_ids)
    recording_ids = frozenset(
        pk
        for pk in readable_versions.keys() & indexed_versions.keys()
        if versions.can_serve_version(
            indexed_versions[pk],
            readable_versions[pk],
            is_staff=pk in editable_ids,
            last_rule_created=state.name_rules.last_created,
        )
    )
    return AccessFilter(
        recording_ids=recording_ids,
        staff_recording_ids=editable_ids & recording_ids,
        hidden_term_ids=frozenset(get_snapshot().hidden_ids),
        sensitive_term_ids=frozenset(pk for pk, concept in thesaurus.concepts.items() if concept.sensitive),
    )
