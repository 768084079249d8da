"""Runs a search by connecting the query builder, the retriever, ranking and aggregation."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from tantivy import DocAddress

from archive.accounts.models import Viewer
from archive.recordings.models import Recording
from archive.search import aggregation
from archive.search.index.schema import (
    StoredDocument,
    build_boolean_query,
    build_constant_score_query,
    build_term_query,
    build_term_set_query,
)
from archive.search.params import SearchParams
from archive.search.query_builder import QueryBuilder
from archive.search.ranking import DEFAULT_WEIGHTS, RankingWeights, compute_feedback_weights
from archive.search.relevance.analysis import QueryAnalysis
from archive.search.relevance.retriever import build_reranking_retriever
from archive.search.retrievers import KeywordRetriever, Retriever
from archive.search.scope import SearchScope, get_search_scope
from archive.text.query_parser import ParsedQuery

AGGREGATION_EXECUTOR = ThreadPoolExecutor(thread_name_prefix="aggregation")


class Search:
    """One search in one scope. Counts are computed on first use and cached."""

    def __init__(
        self, scope: SearchScope, params: SearchParams, weights: RankingWeights = DEFAULT_WEIGHTS
    ) -> None:
        self.scope, self.params = scope, params
        self.query_builder = QueryBuilder(scope, params, weights)
        self.keyword_query = self.query_builder.build_query()
        self.retriever: Retriever = KeywordRetriever(scope, self.keyword_query)
        self.analysis: QueryAnalysis | None = (
            None  # None in a keyword search, or if all words are stop words.
        )
        if params.uses_related_matching and (analysis := QueryAnalysis(scope, params)).words:
            self.analysis = analysis
            constraint_query = self.query_builder.build_constraint_query()
            self.retriever = build_reranking_retriever(analysis, self.keyword_query, constraint_query)
        self._related_keys: set[int] = set()
        self.feedback_weights: dict[int, float] = {}
        if params.feedback and params.parsed_query.required and not params.exact:
            self.feedback_weights = compute_feedback_weights(self.retriever, scope, weights)
        if self.feedback_weights:
            self.retriever = KeywordRetriever(scope, self.query_builder.build_query(self.feedback_weights))
        self._term_counts_future: Future[Counter[int]] | None = None

    @cached_property
    def count(self) -> int:
        """The number of matching segments. Retrieving a page also sets it, which saves a query."""
        return self.retriever.count_matches()

    @cached_property
    def has_complete_match(self) -> bool:
        """Whether there is a hit that is not merely related."""
        return bool(self.scope.count_matches(self.keyword_query) if self.analysis else self.count)

    @property
    def spellings(self) -> dict[str, list[str]]:
        """By typed word, the other spellings that this search includes."""
        return self.analysis.spellings if self.analysis else {}

    @cached_property
    def highlight_query(self) -> ParsedQuery:
        return self.analysis.highlight_query if self.analysis else self.params.parsed_query

    @cached_property
    def recording_counts(self) -> Counter[int]:
        return aggregation.count_by_recording(self.retriever, self.scope)

    @property
    def pageable_count(self) -> int:
        """The number of items on all pages: recordings if `params.group`, otherwise segments."""
        return len(self.recording_counts) if self.params.group else self.count

    @property
    def term_counts(self) -> Counter[int]:
        return self.start_term_aggregation().result()

    def start_term_aggregation(self) -> Future[Counter[int]]:
        """Compute `term_counts` in a thread. It takes half of a large search's time and releases the GIL."""
        self._term_counts_future = self._term_counts_future or AGGREGATION_EXECUTOR.submit(
            aggregation.count_by_term, self.retriever, self.scope, self.params
        )
        return self._term_counts_future

    def get_refinements(self) -> list[aggregation.TermCount]:
        if not self.count:
            return []
        return aggregation.select_refinements(self.scope, self.params, self.term_counts, self.count)

    def retrieve_ranked(self, limit: int, offset: int = 0) -> list[DocAddress]:
        if offset >= self.scope.searcher.num_docs:
            return []
        ranked_list = self.retriever.retrieve_hits(limit, offset, self.params.effective_order)
        self.count = ranked_list.total_count
        return ranked_list.addresses

    def get_page(self) -> list[StoredDocument]:
        """Return the documents of `params.page`. If `params.group`, the page size counts recordings."""
        params, scope = self.params, self.scope
        if params.group:
            addresses = aggregation.retrieve_grouped_page(
                self.retriever, scope, params, self.recording_counts
            )
            self.count = self.recording_counts.total()
        else:
            addresses = self.retrieve_ranked(params.page_size, params.offset)
        if self.analysis and addresses:
            self._related_keys = self._find_related_keys(scope.index.get_keys(addresses))
        return [scope.index.load_document(address) for address in addresses]

    def is_related(self, document: StoredDocument) -> bool:
        """Return whether a document from `get_page` lacks some of the words as they were typed."""
        return document.key in self._related_keys

    def find_best_passage(self, document: StoredDocument) -> range | None:
        """Return the range of the document's words that matches best, or None in a keyword search."""
        if not self.analysis:
            return None
        from archive.search.relevance.features import find_best_passage  # Deferred: it imports SciPy.

        return find_best_passage(self.analysis, document)

    def _find_related_keys(self, keys: list[int]) -> set[int]:
        query = build_boolean_query(must=[build_term_set_query("key", keys)], must_not=[self.keyword_query])
        hits = KeywordRetriever(self.scope, query).retrieve_hits(len(keys))
        return set(self.scope.index.get_keys(hits.addresses))


def search_news_segments(
    viewer: Viewer, query_text: str, limit: int, segment_ids: Iterable[int] | None = None
) -> list[int]:
    """Return the ids of the top `limit` news segments for `query_text`, optionally among `segment_ids`."""
    scope = get_search_scope(viewer)
    must = [QueryBuilder(scope, SearchParams(q=query_text), DEFAULT_WEIGHTS).build_query()]
    if segment_ids is not None:
        must.append(build_constant_score_query(0, build_term_set_query("segment", segment_ids)))
    interviews = build_term_query("kind", Recording.Kind.INTERVIEW)
    return scope.find_top_segments(build_boolean_query(must=must, must_not=[interviews]), limit)
