"""The interface that ranking and aggregation use to read matches, and its keyword implementation."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from tantivy import DocAddress, Order, Query

from archive.search.index.schema import build_boolean_query, build_constant_score_query, build_term_set_query
from archive.search.scope import SearchScope


class RankedList(NamedTuple):
    """A slice of the ranking. Addresses refer to the scope's `IndexSnapshot`, which stores the documents."""

    hits: list[tuple[float, DocAddress]]  # (score, address); in a date order, the score is the sort key.
    total_count: int

    @property
    def addresses(self) -> list[DocAddress]:
        return [address for _, address in self.hits]


class Retriever(Protocol):
    """The matches of one query. An implementation returns and counts only what its `AccessFilter` allows."""

    def retrieve_hits(self, limit: int, offset: int = 0, order: str = "relevance") -> RankedList:
        """Return `limit` matches from `offset`. `order` is "relevance", "oldest" or "newest"."""

    def count_matches(self) -> int:
        """Return the total number of matches."""

    def aggregate_counts(self, field: str, limit: int) -> Counter[int]:
        """Return the number of matches for each of the `limit` most frequent values of `field`."""

    def filter_by_recordings(self, recording_ids: Iterable[int]) -> "Retriever":
        """Return a retriever of the matches in these recordings, with unchanged scores."""


@dataclass(frozen=True)
class KeywordRetriever:
    """BM25 retrieval from the Tantivy index."""

    scope: SearchScope
    query: Query

    def retrieve_hits(self, limit: int, offset: int = 0, order: str = "relevance") -> RankedList:
        sort_options: dict[str, Any] = (
            {"weight_by_field": "weight"}
            if order == "relevance"
            else {"order_by_field": order, "order": Order.Asc}
        )
        query = self.scope.apply_access_filter(self.query)
        result: Any = self.scope.searcher.search(query, limit, offset=offset, **sort_options)
        return RankedList(result.hits, result.count)

    def count_matches(self) -> int:
        return self.scope.count_matches(self.query)

    def aggregate_counts(self, field: str, limit: int) -> Counter[int]:
        return self.scope.aggregate_counts(self.query, field, limit)

    def filter_by_recordings(self, recording_ids: Iterable[int]) -> "KeywordRetriever":
        recording_filter = build_constant_score_query(0, build_term_set_query("recording", recording_ids))
        return KeywordRetriever(self.scope, build_boolean_query(must=[self.query, recording_filter]))
