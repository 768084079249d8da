"""Translates search parameters into a Tantivy query."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from django.conf import settings
from tantivy import FieldType, Occur, Query

from archive.search.index import schema
from archive.search.index.schema import (
    StoredDocument,
    build_boolean_query,
    build_constant_score_query,
    build_phrase_query,
    build_term_query,
    build_term_set_query,
)
from archive.search.params import SearchParams
from archive.search.ranking import RankingWeights, fuse_feedback
from archive.search.scope import SearchScope
from archive.text.analyzer import EXACT_ANALYZER, GAP_TOKEN, get_analyzer
from archive.text.query_parser import Phrase
from archive.thesaurus.snapshot import find_active_term_ids

MORE_LIKE_THIS_WORDS = 30
# Half of the archive weakly matches any segment. Without a limit, those matches would dominate the facets.
MAX_SIMILAR_SEGMENTS = 100
# A bigram of two words that are each more frequent than this is uninformative and slow to match.
MAX_BIGRAM_DOCUMENT_FRACTION = 0.1
# Positive, so that the `weight` field, which multiplies scores, can break ties in a search without words.
FILTER_SCORE = 0.001


class QueryBuilder:
    def __init__(self, scope: SearchScope, params: SearchParams, weights: RankingWeights) -> None:
        self.scope, self.params, self.weights = scope, params, weights
        self.direct_term_field = schema.get_term_field(
            include_narrower=False, confirmed_only=params.confirmed
        )
        self.example_document = self._load_example_document()

    def build_query(self, feedback_weights: Mapping[int, float] | None = None) -> Query:
        """Return the query, without the access filter.

        A segment that has a term in `feedback_weights` matches even if it has none of the query's words.
        """
        params, parsed_query = self.params, self.params.parsed_query
        must = self._build_metadata_filters()
        must_not = [self.build_text_query(phrase) for phrase in parsed_query.excluded]
        if parsed_query.required:
            must.append(
                fuse_feedback(self._build_word_query(), feedback_weights or {}, self.direct_term_field)
            )
        elif params.q and not parsed_query:  # `q` is only punctuation.
            must.append(Query.empty_query())
        if params.like:
            must.append(self._build_more_like_this_query())
            must_not.append(build_term_query("segment", params.like))
            similarity_query = build_boolean_query(must=must, must_not=must_not)
            similar_ids = self.scope.find_top_segments(similarity_query, MAX_SIMILAR_SEGMENTS)
            must.append(build_constant_score_query(0, build_term_set_query("segment", similar_ids)))
        must += [
            build_constant_score_query(FILTER_SCORE, self._build_uri_query(uri, params.term_field))
            for uri in params.term
        ]
        must_not += [self._build_uri_query(uri, params.term_field) for uri in params.without]
        boosts = self._iter_bigram_boosts() if parsed_query.required else self._iter_direct_term_boosts()
        return build_boolean_query(must=must or [Query.all_query()], should=boosts, must_not=must_not)

    def build_constraint_query(self) -> Query:
        """Match the filters, the quoted phrases and the exclusions, with a score of 0."""
        params, parsed_query = self.params, self.params.parsed_query
        must = self._build_metadata_filters()
        must += [self._build_uri_query(uri, params.term_field) for uri in params.term]
        must += [
            build_boolean_query(should=map(self.build_text_query, alternatives))
            for alternatives in parsed_query.required
            if parsed_query.quoted.intersection(alternatives)
        ]
        must_not = [self.build_text_query(phrase) for phrase in parsed_query.excluded]
        must_not += [self._build_uri_query(uri, params.term_field) for uri in params.without]
        query = build_boolean_query(must=must or [Query.all_query()], must_not=must_not)
        return build_constant_score_query(0, query)

    def build_text_query(self, phrase: Phrase) -> Query:
        """Return a weighted query for one word or phrase in every field that `params` includes."""
        params, weights = self.params, self.weights
        field_weights = {schema.NARRATOR_TEXT: 1.0}
        if not params.own:
            field_weights |= {
                schema.INTERVIEWER_TEXT: weights.interviewer_text,
                schema.SEGMENT_METADATA: weights.segment_metadata,
                schema.RECORDING_METADATA: weights.recording_metadata,
            }
        if params.exact:
            clauses = [
                (schema.get_exact_field(field), phrase, weight) for field, weight in field_weights.items()
            ]
        else:
            languages = self.scope.index.languages
            stemmed_phrases = dict.fromkeys(get_analyzer(language).tokenize(phrase) for language in languages)
            clauses = [
                (field, tokens, weight)
                for tokens in stemmed_phrases
                for field, weight in field_weights.items()
            ]
        if params.uses_term_expansion and self.scope.can_search_labels:
            tokens = get_analyzer(settings.LANGUAGE_CODE).tokenize(phrase)
            clauses.append((schema.CONFIRMED_LABELS, tokens, weights.confirmed_labels))
            if not params.confirmed:
                clauses.append((schema.SUGGESTED_LABELS, tokens, weights.suggested_labels))
        return build_boolean_query(
            should=[
                Query.boost_query(build_phrase_query(field, tokens), weight)
                for field, tokens, weight in clauses
                if weight
            ]
        )

    def _build_word_query(self) -> Query:
        groups = [
            build_boolean_query(should=map(self.build_text_query, alternatives))
            for alternatives in self.params.parsed_query.required
        ]
        return build_boolean_query(should=groups) if self.params.any else build_boolean_query(must=groups)

    def _iter_bigram_boosts(self) -> Iterator[Query]:
        searcher, is_exact = self.scope.searcher, self.params.exact
        field = schema.get_exact_field(schema.NARRATOR_TEXT) if is_exact else schema.NARRATOR_TEXT
        max_frequency = MAX_BIGRAM_DOCUMENT_FRACTION * max(searcher.num_docs, 1000)
        for language in [""] if is_exact else self.scope.index.languages:
            for left_group, right_group in pairwise(self.params.parsed_query.required):
                bigram = get_analyzer(language, exact=is_exact).tokenize(
                    [left_group[-1][-1], right_group[0][0]]
                )
                min_frequency = min((searcher.doc_freq(field, token) for token in bigram), default=0)
                if self.weights.bigrams and min_frequency <= max_frequency:
                    yield Query.boost_query(build_phrase_query(field, bigram), self.weights.bigrams)

    def _iter_direct_term_boosts(self) -> Iterator[Query]:
        """Rank a confirmed required term above a suggested one, and both above a narrower term."""
        for uri in self.params.term:
            for field in ("confirmed", "terms"):
                yield build_constant_score_query(1, self._build_uri_query(uri, field))

    def _build_uri_query(self, uri: str, field: str) -> Query:
        """Match the term with `uri` and, if it is retired, its replacements, so that saved searches work."""
        thesaurus = self.scope.thesaurus
        if (term_id := thesaurus.ids_by_uri.get(uri)) is None:
            return Query.empty_query()
        term_ids = {term_id, *find_active_term_ids(thesaurus, term_id)}
        return build_boolean_query(should=[build_term_query(field, pk) for pk in term_ids])

    def _build_metadata_filters(self) -> list[Query]:
        params = self.params
        values = {"collection": params.collection, "recording": params.recording, "kind": params.kind}
        filters = [build_term_query(field, value) for field, value in values.items() if value]
        if params.narrator:
            names = EXACT_ANALYZER.tokenize(params.narrator.split())
            filters.append(build_boolean_query(must=[build_term_query("narrator", name) for name in names]))
        if params.source:
            filters.append(build_phrase_query("source", EXACT_ANALYZER.tokenize(params.source.split())))
        if params.since or params.until:
            start = schema.build_sort_key(params.since.toordinal() if params.since else 0)
            end = schema.build_sort_key(params.until.toordinal() + 1 if params.until else schema.MAX_DAY)
            filters.append(
                Query.range_query(schema.SCHEMA, "oldest", FieldType.Unsigned, start, end, True, False)
            )
        return [build_constant_score_query(FILTER_SCORE, query) for query in filters]

    def _load_example_document(self) -> StoredDocument | None:
        """Return the document of the segment `params.like`, or None if it is not in the scope."""
        if not self.params.like:
            return None
        return next(iter(self.scope.load_documents(build_term_query("segment", self.params.like), 1)), None)

    def _build_more_like_this_query(self) -> Query:
        """Match the example's `MORE_LIKE_THIS_WORDS` stems with the highest tf-idf, and its terms."""
        if not (example := self.example_document):
            return Query.empty_query()
        searcher, field = self.scope.searcher, schema.NARRATOR_TEXT
        text = " ".join([example.title, example.summary, *(turn.text for turn in example.turns)])
        stem_counts = Counter(get_analyzer(example.language).tokenize(text.split()))
        del stem_counts[GAP_TOKEN]
        tf_idf = Counter(
            {
                stem: (1 + math.log(count)) * math.log((1 + searcher.num_docs) / document_frequency)
                for stem, count in stem_counts.most_common(1000)
                if (document_frequency := searcher.doc_freq(field, stem)) > 1
            }
        )
        queries = [build_phrase_query(field, [stem]) for stem, _ in tf_idf.most_common(MORE_LIKE_THIS_WORDS)]
        if self.params.uses_term_expansion:
            queries += [
                build_constant_score_query(
                    self.scope.compute_idf(pk), build_term_query(self.direct_term_field, pk)
                )
                for pk in example.term_ids
            ]
        clauses = [(Occur.Should, query) for query in queries]
        return Query.boolean_query(clauses, minimum_number_should_match=1 + len(clauses) // 12)
