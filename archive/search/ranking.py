"""Ranking weights, blind relevance feedback, and the fusion of feedback with keyword scores."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from heapq import nlargest
from operator import itemgetter

from tantivy import Query

from archive.search.index.schema import build_boolean_query, build_constant_score_query, build_term_query
from archive.search.retrievers import Retriever
from archive.search.scope import SearchScope


@dataclass(frozen=True)
class RankingWeights:
    """Weights relative to the BM25 score of the narrator's text. docs/benchmarks/search.md evaluates them."""

    interviewer_text: float = 0.25
    segment_metadata: float = 1.0
    recording_metadata: float = 0.5
    confirmed_labels: float = 1.0
    suggested_labels: float = 0.5
    bigrams: float = 0.5  # Two consecutive query words that are also adjacent in the transcript.
    feedback: float = 0.25
    feedback_hit_count: int = 10
    feedback_term_count: int = 3


DEFAULT_WEIGHTS = RankingWeights()


def compute_feedback_weights(
    retriever: Retriever, scope: SearchScope, weights: RankingWeights
) -> dict[int, float]:
    """Return the weights of the feedback terms, by term id.

    This is blind feedback with thesaurus terms as pivots (Olsson and Oard 2007, section 9). A term's weight
    is its fraction of the top hits' total score, times its inverse document frequency.
    """
    top_hits = retriever.retrieve_hits(weights.feedback_hit_count).hits
    total_score = sum(score for score, _ in top_hits)
    term_weights: dict[int, float] = defaultdict(float)
    for score, address in top_hits:
        for term_id in scope.index.load_document(address).term_ids:
            if term_id in scope.thesaurus.concepts:
                term_weights[term_id] += score / total_score * scope.compute_idf(term_id) * weights.feedback
    return dict(nlargest(weights.feedback_term_count, term_weights.items(), key=itemgetter(1)))


def fuse_feedback(word_query: Query, feedback_weights: Mapping[int, float], term_field: str) -> Query:
    """Return the union of `word_query` and the feedback terms, scored by the sum of both (CombSUM).

    The sum is a Tantivy query, so that counts and facets cover every match and not only the top of a list.
    """
    feedback_queries = (
        build_constant_score_query(weight, build_term_query(term_field, term_id))
        for term_id, weight in feedback_weights.items()
    )
    return build_boolean_query(should=[word_query, *feedback_queries])
