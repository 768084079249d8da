"""The first stage of the default ranking: BM25 on the content words selects the segments to rerank."""

from typing import NamedTuple

from django.conf import settings
from tantivy import DocAddress, Query

from archive.search.index import schema
from archive.search.index.schema import (
    StoredDocument,
    build_boolean_query,
    build_constant_score_query,
    build_phrase_query,
    build_term_query,
)
from archive.search.relevance.analysis import QueryAnalysis, compute_bm25_idf
from archive.text.analyzer import get_analyzer

MAX_SHORT_QUERY_WORDS = 3
SHORT_QUERY_CANDIDATE_COUNT = 30
QUESTION_CANDIDATE_COUNT = 60
SCORED_SEGMENT_COUNT = 500  # Only the top segments have a score as a candidate's neighbor.
# A word in the label of a segment's term scores this fraction of one occurrence in its text.
LABEL_WEIGHTS = {schema.CONFIRMED_LABELS: 1.0, schema.SUGGESTED_LABELS: 0.25}


class Candidate(NamedTuple):
    address: DocAddress
    document: StoredDocument


class CandidateSet(NamedTuple):
    candidates: list[Candidate]
    scores_by_key: dict[int, float]  # The first-stage scores of up to `SCORED_SEGMENT_COUNT` segments.


def build_scoring_query(analysis: QueryAnalysis) -> Query:
    """Match any content word, with BM25 scores.

    Tantivy's document frequencies include documents that the viewer may not read. Each clause's boost
    replaces that inverse document frequency with the one in the viewer's scope.
    """
    scope, params, field, clauses = analysis.scope, analysis.params, analysis.text_field, []
    label_fields = []
    if params.uses_term_expansion and scope.can_search_labels:
        label_fields = [schema.CONFIRMED_LABELS] if params.confirmed else list(LABEL_WEIGHTS)
    for word in analysis.scored_words:
        for stem, weight in word.stem_weights.items():
            index_idf = compute_bm25_idf(scope.searcher.doc_freq(field, stem), scope.index.indexed_count)
            clauses.append(
                Query.boost_query(build_phrase_query(field, [stem]), weight * word.idf / index_idf)
            )
        clauses += [
            build_constant_score_query(LABEL_WEIGHTS[name] * word.idf, build_term_query(name, stem))
            for name in label_fields
            for stem in get_analyzer(settings.LANGUAGE_CODE).tokenize(word.tokens)
        ]
    return build_boolean_query(should=clauses)


def build_all_words_query(analysis: QueryAnalysis) -> Query:
    """Match the segments that have every content word in some spelling, also as a speaker's name."""
    return build_boolean_query(
        must=[
            build_boolean_query(
                should=[build_term_query(analysis.text_field, stem) for stem in word.stem_weights]
            )
            for word in analysis.words
        ]
    )


def retrieve_candidates(
    analysis: QueryAnalysis, scoring_query: Query, constraint_query: Query
) -> CandidateSet:
    """Return the top segments by `scoring_query` among those that match `constraint_query`."""
    scope = analysis.scope
    query = scope.apply_access_filter(build_boolean_query(must=[scoring_query, constraint_query]))
    hits = scope.searcher.search(query, SCORED_SEGMENT_COUNT, count=False, weight_by_field="weight").hits
    addresses = [address for _, address in hits]
    is_short = len(analysis.params.parsed_query.required) <= MAX_SHORT_QUERY_WORDS
    limit = SHORT_QUERY_CANDIDATE_COUNT if is_short else QUESTION_CANDIDATE_COUNT
    return CandidateSet(
        [Candidate(address, scope.index.load_document(address)) for address in addresses[:limit]],
        {key: score for key, (score, _) in zip(scope.index.get_keys(addresses), hits, strict=True)},
    )
