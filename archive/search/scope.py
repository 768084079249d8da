"""One viewer's view of the Tantivy index: every query here is restricted by the viewer's access filter."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from django.contrib.auth.models import AnonymousUser
from tantivy import Query

from archive.accounts.models import Viewer
from archive.recordings.models import Collection, Recording
from archive.recordings.redaction import redact_collections, redact_recordings
from archive.search.access_filter import (
    AccessFilter,
    AccessState,
    build_access_filter,
    get_readable_versions,
    load_access_state,
    parse_ids,
)
from archive.search.index import schema
from archive.search.index.reader import IndexSnapshot, get_snapshot_or_empty
from archive.search.index.schema import (
    StoredDocument,
    build_boolean_query,
    build_constant_score_query,
    build_term_query,
    build_term_set_query,
)
from archive.text.analyzer import get_analyzer
from archive.thesaurus.models import Facet
from archive.thesaurus.snapshot import ThesaurusSnapshot, get_snapshot, get_visible_snapshot

MAX_SOURCES = 100
MAX_CACHED_TOKEN_COUNTS = 10_000


class AccessClauses(NamedTuple):
    must: list[Query]
    must_not: list[Query]


def build_access_clauses(access_filter: AccessFilter, index: IndexSnapshot) -> AccessClauses:
    """Translate `access_filter` into Tantivy clauses that add nothing to a score."""
    allowed_ids, staff_ids = access_filter.recording_ids, access_filter.staff_recording_ids
    must, must_not = [], [build_term_query("audience", schema.MANIFEST)]
    denied_ids = index.manifest.versions.keys() - allowed_ids
    if len(denied_ids) > len(allowed_ids):  # The smaller set makes the faster query.
        must.append(build_constant_score_query(0, build_term_set_query("recording", allowed_ids)))
    elif denied_ids:
        must_not.append(build_term_set_query("recording", denied_ids))

    public_only = build_term_query("audience", schema.PUBLIC)
    if staff_ids == allowed_ids:
        return AccessClauses(must, [*must_not, public_only])
    staff_only = build_term_query("audience", schema.STAFF)
    restricted_terms = build_boolean_query(
        should=[
            build_term_set_query("suggested", access_filter.sensitive_term_ids),
            build_term_set_query("terms", access_filter.hidden_term_ids),
        ]
    )
    # A current index has no public document with such a term, and then the clause is omitted.
    if index.searcher.search(build_boolean_query(must=[restricted_terms], must_not=[staff_only]), 1).hits:
        staff_only = build_boolean_query(should=[staff_only, restricted_terms])
    if not staff_ids:
        return AccessClauses(must, [*must_not, staff_only])
    staff_recordings = build_term_set_query("recording", staff_ids)
    must_not.append(build_boolean_query(must=[staff_only], must_not=[staff_recordings]))
    must_not.append(build_boolean_query(must=[staff_recordings, public_only]))
    return AccessClauses(must, must_not)


class SearchScope:
    """The documents, terms and collections that viewers with one `AccessState` may search."""

    def __init__(self, index: IndexSnapshot, thesaurus: ThesaurusSnapshot, state: AccessState) -> None:
        self.index, self.searcher, self.thesaurus = index, index.searcher, thesaurus
        manifest, readable_versions = index.manifest, get_readable_versions(state)
        self.access_filter = build_access_filter(state, thesaurus, readable_versions, manifest.versions)
        self.access_clauses = build_access_clauses(self.access_filter, index)
        self.count_token_matches = lru_cache(MAX_CACHED_TOKEN_COUNTS)(self._count_token_matches)
        self.editable_ids = parse_ids(state.editable_ids)
        self.pending_count = len(readable_versions) - len(self.access_filter.recording_ids)
        collection_ids = {version.collection_id for version in readable_versions.values()}
        self.collection_names = get_collection_names(state, collection_ids)
        self.facet_names = dict(Facet.objects.values_list("slug", "name"))
        is_thesaurus_indexed = (
            manifest.thesaurus_cache_key == get_snapshot().cache_key and not manifest.stale_recording_ids
        )
        # An index of an older thesaurus may hold a synonym that a name restriction now hides.
        self.can_search_labels = (
            is_thesaurus_indexed or state.is_archivist or not state.name_rules.last_created
        )

    def load_recordings(self, recording_ids: Iterable[int]) -> dict[int, Recording]:
        """Return the recordings by id, as redacted copies unless they are in `editable_ids`."""
        recordings = Recording.objects.select_related("collection").order_by().in_bulk(set(recording_ids))
        read_only = (recording for pk, recording in recordings.items() if pk not in self.editable_ids)
        return recordings | {copy.pk: copy for copy in redact_recordings(AnonymousUser(), read_only)}

    def apply_access_filter(self, query: Query) -> Query:
        """Return `query` restricted to this scope. Every query that returns or counts documents needs it."""
        must, must_not = self.access_clauses
        return build_boolean_query(must=[query, *must], must_not=must_not)

    def count_matches(self, query: Query) -> int:
        result = self.searcher.search(self.apply_access_filter(query), 1, order_by_field="oldest")
        return result.count  # type: ignore[attr-defined]

    def _count_token_matches(self, fields: tuple[str, ...], tokens: tuple[str, ...]) -> int:
        """Return the number of documents in this scope that have any of `tokens` in any of `fields`."""
        queries = [build_term_query(field, token) for field in fields for token in tokens]
        return self.count_matches(build_boolean_query(should=queries))

    def get_stems(self, token: str) -> list[str]:
        """Return the stems of `token` in the languages of the index."""
        return sorted(
            {stem for language in self.index.languages for stem in get_analyzer(language).tokenize([token])}
        )

    def load_documents(self, query: Query, limit: int) -> list[StoredDocument]:
        """Return up to `limit` documents that match `query`."""
        hits = self.searcher.search(self.apply_access_filter(query), limit).hits
        return [self.index.load_document(address) for _, address in hits]

    def find_top_segments(self, query: Query, limit: int) -> list[int]:
        """Return the segment ids of the `limit` highest-scoring matches of `query`."""
        filtered_query = self.apply_access_filter(query)
        hits = self.searcher.search(filtered_query, limit, count=False, weight_by_field="weight").hits
        segment_ids = self.searcher.fast_field_values("segment", [address for _, address in hits])
        return [int(pk) for pk in segment_ids if pk]

    def aggregate_counts(self, query: Query, field: str, limit: int) -> Counter[int]:
        """Return the number of matches of `query` for each of the `limit` most frequent values of `field`."""
        request = {"counts": {"terms": {"field": field, "size": limit, "segment_size": 1_000_000}}}
        buckets = self.searcher.aggregate(self.apply_access_filter(query), request)["counts"]["buckets"]
        return Counter({int(bucket["key"]): bucket["doc_count"] for bucket in buckets})

    def compute_idf(self, term_id: int) -> float:
        """Return the inverse document frequency of a thesaurus term in this scope: log(1 + N / n)."""
        return math.log(1 + self.document_count / max(self.term_counts[term_id], 1))

    @cached_property
    def sources(self) -> list[str]:
        query = self.apply_access_filter(Query.all_query())
        return sorted(
            name for name, _ in self.searcher.terms_with_prefix("source_name", "", query, MAX_SOURCES)
        )

    @cached_property
    def document_count(self) -> int:
        return self.count_matches(Query.all_query())

    @cached_property
    def term_counts(self) -> Counter[int]:
        """By term id, the number of segments that have the term or a narrower one."""
        limit = len(self.thesaurus.concepts) + 1
        return self.aggregate_counts(Query.all_query(), schema.get_term_field(), limit)


def get_collection_names(state: AccessState, collection_ids: set[int]) -> dict[int, str]:
    """Return the names by id, with restricted names masked unless the viewer is an archivist."""
    if state.name_rules.rule_count and not state.is_archivist:
        collections = redact_collections(AnonymousUser(), Collection.objects.filter(pk__in=collection_ids))
        return {collection.pk: collection.name for collection in collections}
    return {pk: name for pk, name, _ in state.collections if pk in collection_ids}


_get_cached_scope = lru_cache(maxsize=8)(SearchScope)


def get_search_scope(viewer: Viewer) -> SearchScope:
    """Return the scope of `viewer`. Permissions are read from the database on every call."""
    index, state = get_snapshot_or_empty(), load_access_state(viewer)
    return _get_cached_scope(index, get_visible_snapshot(viewer), state)
