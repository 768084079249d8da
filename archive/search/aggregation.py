"""Summaries of a retriever's matches: counts, groups by recording, and facet refinements."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from tantivy import DocAddress

from archive.search.params import SearchParams
from archive.search.retrievers import Retriever
from archive.search.scope import SearchScope
from archive.thesaurus.snapshot import ThesaurusSnapshot, find_reachable

HITS_PER_RECORDING = 3
MAX_COUNTED_TERMS = 300
MAX_TERMS_PER_FACET = 10
REDUNDANT_PARENT_RATIO = 0.7
COUNT_DISCOUNT = 0.75  # Subtracted from each count, because one occurrence of a rare term is mostly noise.


class TermCount(NamedTuple):
    """A term, and the number of segments that a filter on it would match."""

    id: int
    uri: str
    label: str
    facet: str
    segment_count: int


def build_term_count(thesaurus: ThesaurusSnapshot, term_id: int, segment_count: int) -> TermCount:
    concept = thesaurus.concepts[term_id]
    return TermCount(term_id, concept.uri, thesaurus.labels[term_id], concept.facet, segment_count)


def count_by_recording(retriever: Retriever, scope: SearchScope) -> Counter[int]:
    """Return the number of matches by recording id."""
    return retriever.aggregate_counts("recording", len(scope.access_filter.recording_ids) + 1)


def count_by_term(retriever: Retriever, scope: SearchScope, params: SearchParams) -> Counter[int]:
    """Return the number of matches by term id, for the `MAX_COUNTED_TERMS` most frequent terms."""
    if params == SearchParams():  # Every document matches, so the scope's cached counts apply.
        return Counter(dict(scope.term_counts.most_common(MAX_COUNTED_TERMS)))
    return retriever.aggregate_counts(params.term_field, MAX_COUNTED_TERMS)


def retrieve_grouped_page(
    retriever: Retriever, scope: SearchScope, params: SearchParams, recording_counts: Counter[int]
) -> list[DocAddress]:
    """Return the top `HITS_PER_RECORDING` hits of each recording on one page of recordings.

    Recordings are ordered by their top hit. `recording_counts` comes from `count_by_recording`.
    """

    def retrieve_groups(source: Retriever, limit: int) -> dict[int, list[DocAddress]]:
        addresses = source.retrieve_hits(limit, order=params.effective_order).addresses
        recording_ids = scope.searcher.fast_field_values("recording", addresses)
        groups = defaultdict(list)
        for recording_id, address in zip(recording_ids, addresses, strict=True):
            groups[int(recording_id or 0)].append(address)
        return groups

    page_end = params.offset + params.page_size
    group_count, depth = min(page_end, len(recording_counts)), page_end * 20
    if group_count <= params.offset:
        return []
    while len(groups := retrieve_groups(retriever, depth)) < group_count:
        depth *= 8
    page_ids = list(groups)[params.offset : group_count]
    # A recording's second hit can rank below `depth`, so the page's recordings get a query of their own.
    hit_count = sum(recording_counts[pk] for pk in page_ids)
    groups = retrieve_groups(retriever.filter_by_recordings(page_ids), hit_count)
    return [address for pk in page_ids for address in groups[pk][:HITS_PER_RECORDING]]


def select_refinements(
    scope: SearchScope, params: SearchParams, term_counts: Counter[int], match_count: int
) -> list[TermCount]:
    """Return up to `MAX_TERMS_PER_FACET` terms per facet to narrow the results, most distinctive first.

    The score is p log(p / q), where p is the term's frequency in the results and q its frequency in `scope`.
    """
    thesaurus = scope.thesaurus

    def get_sort_key(term_id: int) -> tuple[float, int, str]:
        result_frequency = (term_counts[term_id] - COUNT_DISCOUNT) / match_count
        scope_frequency = max(scope.term_counts[term_id], 1) / scope.document_count
        score = result_frequency * math.log(max(result_frequency / scope_frequency, 1))
        return -round(score, 9), -term_counts[term_id], thesaurus.labels[term_id]

    redundant_ids = find_redundant_terms(thesaurus, params, term_counts)
    candidate_ids = (pk for pk in term_counts if pk in thesaurus.concepts and pk not in redundant_ids)
    refinements: list[TermCount] = []
    facet_sizes: dict[str, int] = defaultdict(int)
    for term_id in sorted(candidate_ids, key=get_sort_key):
        concept = thesaurus.concepts[term_id]
        if facet_sizes[concept.facet] < MAX_TERMS_PER_FACET and not concept.withdrawn:
            facet_sizes[concept.facet] += 1
            refinements.append(build_term_count(thesaurus, term_id, term_counts[term_id]))
    return refinements


def find_redundant_terms(
    thesaurus: ThesaurusSnapshot, params: SearchParams, term_counts: Counter[int]
) -> set[int]:
    """Return the ids of terms that are useless as refinements.

    These are the required terms and, unless `params.strict`, their ancestors and every broader term of whose
    matches one narrower term has at least `REDUNDANT_PARENT_RATIO`.
    """
    required_ids = [thesaurus.ids_by_uri[uri] for uri in params.term if uri in thesaurus.ids_by_uri]
    if params.strict:
        return set(required_ids)
    return find_reachable(thesaurus.parents, required_ids) | {
        parent_id
        for term_id, count in term_counts.items()
        for parent_id in thesaurus.parents.get(term_id, ())
        if count >= REDUNDANT_PARENT_RATIO * term_counts[parent_id]
        and term_id not in thesaurus.get_ancestor_ids(parent_id)
    }
