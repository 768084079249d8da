"""The retriever of the default search: every keyword match and the related segments, reranked at the top."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from tantivy import DocAddress, Query

from archive.search.index.schema import build_boolean_query, build_constant_score_query, build_term_set_query
from archive.search.relevance.analysis import QueryAnalysis
from archive.search.relevance.candidates import (
    build_all_words_query,
    build_scoring_query,
    retrieve_candidates,
)
from archive.search.retrievers import KeywordRetriever, RankedList


class RerankedHit(NamedTuple):
    score: float
    address: DocAddress
    key: int
    recording_id: int


@dataclass(frozen=True)
class RerankingRetriever:
    """In relevance order, `reranked_hits` come first, and the other matches follow by first-stage score."""

    reranked_hits: list[RerankedHit]
    other_matches: KeywordRetriever
    all_matches: KeywordRetriever

    def retrieve_hits(self, limit: int, offset: int = 0, order: str = "relevance") -> RankedList:
        if order != "relevance":
            return self.all_matches.retrieve_hits(limit, offset, order)
        hits = [(hit.score, hit.address) for hit in self.reranked_hits[offset : offset + limit]]
        if len(hits) == limit:
            return RankedList(hits, self.count_matches())
        reranked_count = len(self.reranked_hits)
        others = self.other_matches.retrieve_hits(limit - len(hits), max(offset - reranked_count, 0))
        return RankedList(hits + others.hits, reranked_count + others.total_count)

    def count_matches(self) -> int:
        return self.all_matches.count_matches()

    def aggregate_counts(self, field: str, limit: int) -> Counter[int]:
        return self.all_matches.aggregate_counts(field, limit)

    def filter_by_recordings(self, recording_ids: Iterable[int]) -> "RerankingRetriever":
        id_set = set(recording_ids)
        return RerankingRetriever(
            [hit for hit in self.reranked_hits if hit.recording_id in id_set],
            self.other_matches.filter_by_recordings(id_set),
            self.all_matches.filter_by_recordings(id_set),
        )


def rerank_candidates(
    analysis: QueryAnalysis, scoring_query: Query, constraint_query: Query
) -> list[RerankedHit]:
    """Return the candidates that pass the relevance cutoff, best first."""
    from archive.search.relevance import features, fusion  # Deferred: they import SciPy.

    candidate_set = retrieve_candidates(analysis, scoring_query, constraint_query)
    if not candidate_set.candidates:
        return []
    values = features.compute_features(analysis, candidate_set)
    if not fusion.is_answerable(values, len(analysis.scored_words), is_sentence=analysis.is_sentence):
        return []
    query_values = features.compute_query_features(analysis, values)
    scores = fusion.fuse_features(values, query_values, fusion.load_weights())
    hits = [
        RerankedHit(float(score), address, document.key, document.recording_id)
        for (address, document), score, is_relevant in zip(
            candidate_set.candidates, scores, fusion.select_relevant(values, scores), strict=True
        )
        if is_relevant
    ]
    return sorted(hits, key=lambda hit: -hit.score)


def build_reranking_retriever(
    analysis: QueryAnalysis, keyword_query: Query, constraint_query: Query
) -> RerankingRetriever:
    """`constraint_query` holds the filters, quoted phrases and exclusions, which every hit has to satisfy."""
    scope, scoring_query = analysis.scope, build_scoring_query(analysis)
    hits = rerank_candidates(analysis, scoring_query, constraint_query)
    reranked_query = build_term_set_query("key", [hit.key for hit in hits])
    complete_query = build_boolean_query(
        should=[keyword_query, build_boolean_query(must=[build_all_words_query(analysis), constraint_query])]
    )
    other_query = build_boolean_query(
        must=[build_constant_score_query(0, complete_query)],
        should=[scoring_query],
        must_not=[reranked_query],
    )
    all_query = build_constant_score_query(0, build_boolean_query(should=[complete_query, reranked_query]))
    return RerankingRetriever(hits, KeywordRetriever(scope, other_query), KeywordRetriever(scope, all_query))
