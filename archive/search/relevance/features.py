"""Computes the named features of a query and of its candidates, from the text that the viewer may read.

To add a feature, return it from `compute_features` or `compute_query_features`, and refit the weights with
`tests.model_fitting.fit_search_ranker`.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from django.conf import settings
from scipy.sparse import csr_matrix

from archive.search.index.schema import StoredDocument
from archive.search.relevance.analysis import QueryAnalysis
from archive.search.relevance.candidates import CandidateSet
from archive.search.relevance.fusion import Features
from archive.text.analyzer import EXACT_ANALYZER, GAP_TOKEN, get_analyzer
from archive.text.stop_words import QUESTION_WORDS, STOP_WORDS
from classify.embeddings import embed_words, normalize_l2

PASSAGE_WORDS = 140
SENTENCE_WORDS = 30
PHRASE_WORDS = 8
OPENING_WORDS = 60
MAX_DOCUMENT_WORDS = 2500  # Later words count only in the first-stage score.
MAX_FITTED_WORD_COUNT = 12  # Few training queries are longer, so the weights are not extrapolated beyond it.
BM25_K1 = 1.2
REPETITION_K1 = 6.0  # Saturates slowly, so that it separates a segment's subject from a passing mention.
MIN_WORD_SIMILARITY = 0.3  # A lower cosine between two words is noise.


class Windows(NamedTuple):
    """Half-overlapping word ranges of the concatenated documents."""

    starts: np.ndarray
    stops: np.ndarray
    first_indices: np.ndarray  # The index of each document's first window.

    def reduce_rows(self, operation: np.ufunc, rows: np.ndarray) -> np.ndarray:
        """Reduce `rows`, which has one row per word, to one row per window."""
        return operation.reduceat(rows, np.column_stack([self.starts, self.stops]).ravel())[::2]

    def get_document_maxima(self, window_scores: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(window_scores, self.first_indices)


def saturate_counts(counts: np.ndarray, k1: float | np.ndarray = BM25_K1) -> np.ndarray:
    """Return BM25's term frequency component, scaled to [0, 1)."""
    return counts / (counts + k1)


class MatchTable:
    """The occurrences of the content words in the concatenated words of some documents."""

    def __init__(self, analysis: QueryAnalysis, documents: Sequence[StoredDocument]) -> None:
        self.analysis, self.documents = analysis, documents
        idf = np.array([word.idf for word in analysis.scored_words])
        self.word_weights = idf / idf.sum()
        self.turn_lengths: list[list[int]] = []
        word_lists = []
        for document in documents:
            turn_words = [turn.text.split() for turn in document.turns]
            self.turn_lengths.append([len(words) for words in turn_words])
            word_lists.append([*list(chain.from_iterable(turn_words))[:MAX_DOCUMENT_WORDS], GAP_TOKEN])
        self.lengths = np.array([len(words) for words in word_lists])
        self.starts = np.cumsum(self.lengths) - self.lengths
        # `reduceat` needs a row after the last window.
        folded_words = list(map(EXACT_ANALYZER.__getitem__, chain(*word_lists, [GAP_TOKEN])))
        self.vocabulary = {word: index for index, word in enumerate(dict.fromkeys(folded_words))}
        self.word_ids = np.fromiter(map(self.vocabulary.__getitem__, folded_words), np.int32)

        self.columns_by_stem = defaultdict(list)
        for column, word in enumerate(analysis.scored_words):
            for stem, weight in word.stem_weights.items():
                self.columns_by_stem[stem].append((column, weight))
        languages = {document.language for document in documents}
        vocabulary_matches = {language: self._match_vocabulary(language) for language in languages}
        self.matches = np.zeros((len(folded_words), len(idf)), np.float32)  # (word, content word)
        for document, start, stop in zip(documents, self.starts, self.starts + self.lengths, strict=True):
            self.matches[start:stop] = vocabulary_matches[document.language][self.word_ids[start:stop]]
        if analysis.params.own:
            self.matches *= self.narrator_mask[:, None]

    def _match_vocabulary(self, language: str) -> np.ndarray:
        matches = np.zeros((len(self.vocabulary), len(self.word_weights)), np.float32)
        for row, stems in enumerate(map(get_analyzer(language).__getitem__, self.vocabulary)):
            if stems in self.columns_by_stem or " " in stems:
                for stem in stems.split():
                    for column, weight in self.columns_by_stem.get(stem, ()):
                        matches[row, column] = weight
        return matches

    def match_texts(self, texts: Iterable[str], language: str) -> np.ndarray:
        """Return for each content word its weight if it occurs in `texts`, and otherwise 0."""
        matches = np.zeros(len(self.word_weights))
        for stem in get_analyzer(language).tokenize(" ".join(texts).split()):
            for column, weight in self.columns_by_stem.get(stem, ()):
                matches[column] = max(matches[column], weight)
        return matches

    def expand_turn_values(self, turn_values: Iterable[Sequence[float]]) -> np.ndarray:
        """Return one value per word, given one per turn of each document."""
        values = np.zeros(len(self.word_ids), np.float32)
        for start, lengths, document_values in zip(self.starts, self.turn_lengths, turn_values, strict=True):
            word_values = np.repeat(document_values, lengths)[:MAX_DOCUMENT_WORDS] if lengths else np.zeros(0)
            values[start : start + len(word_values)] = word_values
        return values

    @cached_property
    def narrator_mask(self) -> np.ndarray:
        return self.expand_turn_values(
            [not turn.is_interviewer for turn in document.turns] for document in self.documents
        )

    def sum_by_document(self, rows: np.ndarray) -> np.ndarray:
        return np.add.reduceat(rows, self.starts)

    def build_windows(self, word_count: int) -> Windows:
        stride = word_count // 2
        counts = np.maximum((self.lengths - 1) // stride, 1)
        first_indices = np.cumsum(counts) - counts
        offsets = (np.arange(counts.sum()) - np.repeat(first_indices, counts)) * stride
        starts = np.repeat(self.starts, counts) + offsets
        stops = np.minimum(starts + word_count, np.repeat(self.starts + self.lengths, counts))
        return Windows(starts, stops, first_indices)

    def score_windows(self, windows: Windows) -> np.ndarray:
        return saturate_counts(windows.reduce_rows(np.add, self.matches)) @ self.word_weights

    def compute_best_coverage(self, word_count: int, matches: np.ndarray) -> np.ndarray:
        """Return by document the largest weighted fraction of the query within `word_count` words."""
        windows = self.build_windows(word_count)
        return windows.get_document_maxima(windows.reduce_rows(np.maximum, matches) @ self.word_weights)


def find_best_passage(analysis: QueryAnalysis, document: StoredDocument) -> range | None:
    """Return the word range of the passage with the highest BM25 score, or None if no word matches.

    The result is also None if `document` is longer than `MAX_DOCUMENT_WORDS`.
    """
    table = MatchTable(analysis, [document])
    passages, word_count = table.build_windows(PASSAGE_WORDS), sum(table.turn_lengths[0])
    scores = table.score_windows(passages)
    if not scores.any() or word_count > MAX_DOCUMENT_WORDS:
        return None
    return range(passages.starts[scores.argmax()], min(passages.stops[scores.argmax()], word_count))


def compute_text_features(table: MatchTable) -> Features:
    matches, weights = table.matches, table.word_weights
    counts, passages = table.sum_by_document(matches), table.build_windows(PASSAGE_WORDS)
    length_factors = (0.25 + 0.75 * table.lengths / table.lengths.mean())[:, None]
    # Among the candidates, a word that all of them have distinguishes none, however rare it is elsewhere.
    local_idf = np.log((len(counts) + 1) / ((counts > 0).sum(axis=0) + 0.5))
    opening_counts = np.array(
        [
            matches[start : start + min(length, OPENING_WORDS)].sum(axis=0)
            for start, length in zip(table.starts, table.lengths, strict=True)
        ]
    )
    narrator_counts = table.sum_by_document(matches * table.narrator_mask[:, None])
    # Consecutive content words of the query, in order, with at most one word between them.
    pairs = np.zeros_like(matches[:, 1:])
    pairs[:-2] = matches[:-2, :-1] * np.maximum(matches[1:-1, 1:], matches[2:, 1:])
    return {
        "passage_bm25": passages.get_document_maxima(table.score_windows(passages)),
        "local_bm25": saturate_counts(counts, BM25_K1 * length_factors) @ (local_idf / local_idf.sum()),
        "narrator_bm25": saturate_counts(narrator_counts, BM25_K1 * length_factors) @ weights,
        "opening_bm25": saturate_counts(opening_counts) @ weights,
        "repetition": saturate_counts(counts, REPETITION_K1) @ weights,
        "sentence_coverage": table.compute_best_coverage(SENTENCE_WORDS, matches),
        "phrase_coverage": table.compute_best_coverage(PHRASE_WORDS, matches),
        "word_pairs": saturate_counts(table.sum_by_document(pairs), 0.5) @ (weights[:-1] + weights[1:]),
        "verbatim_bigrams": compute_bigram_fractions(table),
        "log_length": np.log(table.lengths + 10),
    }


def compute_bigram_fractions(table: MatchTable) -> np.ndarray:
    """Return by document the fraction of the query's bigrams that it has verbatim, stop words included."""
    tokens = [token for phrase in table.analysis.params.parsed_query.phrases for token in phrase]
    token_ids, word_ids = [table.vocabulary.get(token, -1) for token in tokens], table.word_ids
    fractions = np.zeros(len(table.documents))
    for index in range(len(tokens) - 1):
        if not STOP_WORDS.issuperset(tokens[index : index + 2]):
            is_match = (word_ids[:-1] == token_ids[index]) & (word_ids[1:] == token_ids[index + 1])
            fractions += np.logical_or.reduceat(is_match, table.starts) / (len(tokens) - 1)
    return fractions


def compute_vector_features(table: MatchTable) -> Features:
    """Compare static word vectors, which relate words with different stems."""
    vectors = embed_words(word.replace(" ", "▁") for word in table.vocabulary)
    vectors[[word in STOP_WORDS or word in ("", GAP_TOKEN) for word in table.vocabulary]] = 0
    word_vectors = embed_words(word.tokens[0] for word in table.analysis.scored_words)
    query_vector = normalize_l2(word_vectors.sum(axis=0))
    similarities = normalize_l2(vectors) @ normalize_l2(word_vectors).T
    similarities = np.maximum(similarities - MIN_WORD_SIMILARITY, 0) / (1 - MIN_WORD_SIMILARITY)
    soft_matches = np.maximum(similarities[table.word_ids], table.matches)

    def compute_cosines(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        word_ids = np.concatenate(
            [table.word_ids[start:stop] for start, stop in zip(starts, stops, strict=True)]
        )
        row_offsets = np.concatenate([[0], np.cumsum(stops - starts)])
        shape = (len(starts), len(vectors))
        counts = csr_matrix((np.ones(len(word_ids), np.float32), word_ids, row_offsets), shape=shape)
        return normalize_l2(counts @ vectors) @ query_vector

    passages = table.build_windows(PASSAGE_WORDS)
    return {
        "segment_cosine": compute_cosines(table.starts, table.starts + table.lengths),
        "passage_cosine": passages.get_document_maxima(compute_cosines(passages.starts, passages.stops)),
        "soft_coverage": np.maximum.reduceat(soft_matches, table.starts) @ table.word_weights,
        "soft_sentence_coverage": table.compute_best_coverage(SENTENCE_WORDS, soft_matches),
    }


def compute_field_features(table: MatchTable) -> Features:
    """Match the names of speakers, the metadata and the labels of terms."""
    scope, params, weights = table.analysis.scope, table.analysis.params, table.word_weights
    features = defaultdict(list)
    name_matches: dict[tuple[str, str], np.ndarray] = {}
    speaker_scores = []
    for document, counts in zip(table.documents, table.sum_by_document(table.matches), strict=True):
        language = document.language
        names = [
            turn.speaker if turn.is_interviewer else f"{turn.speaker} {document.narrator}"
            for turn in document.turns
        ]
        for name in names:
            if (name, language) not in name_matches:
                name_matches[name, language] = table.match_texts([name], language)
        speaker_scores.append([min(name_matches[name, language].sum() / 2, 1) for name in names])
        labels: dict[bool, list[str]] = {True: [], False: []}  # By whether the term is only suggested.
        if params.uses_term_expansion:
            for pk in document.term_ids:
                if concept := scope.thesaurus.concepts.get(pk):
                    labels[pk in document.suggestion_scores] += [label.text for label in concept.labels]
        texts = [document.title, document.summary, *document.keywords, *document.recording_metadata]
        metadata_matches = np.maximum(
            table.match_texts([] if params.own else texts, language),
            table.match_texts(labels[False], settings.LANGUAGE_CODE),
        )
        suggested_matches = table.match_texts(
            [] if params.confirmed else labels[True], settings.LANGUAGE_CODE
        )
        speaker_matches = [name_matches[name, language] for name in set(names)]
        is_matched = np.max([counts, metadata_matches, suggested_matches, *speaker_matches], axis=0) > 0
        features["metadata"].append(metadata_matches @ weights)
        features["suggested_terms"].append(suggested_matches @ weights)
        features["coverage"].append(is_matched @ weights)
        features["matched_fraction"].append(is_matched.mean())
    speaker_mask = table.expand_turn_values(speaker_scores)
    speaker_counts = table.sum_by_document(table.matches * speaker_mask[:, None])
    return {name: np.array(values) for name, values in features.items()} | {
        "named_speaker_share": np.sqrt(table.sum_by_document(speaker_mask) / table.lengths),
        "named_speaker_bm25": saturate_counts(speaker_counts) @ weights,
    }


def compute_context_features(candidate_set: CandidateSet) -> Features:
    """Return the first-stage scores of each candidate and of its neighbors, as fractions of the top score."""
    scores, top_score = candidate_set.scores_by_key, max(candidate_set.scores_by_key.values())
    documents = [candidate.document for candidate in candidate_set.candidates]

    def average_scores(*offsets: int) -> np.ndarray:
        rows = [[scores.get(document.key + offset, 0) for offset in offsets] for document in documents]
        return np.mean(rows, axis=1) / top_score

    recording_scores: dict[int, float] = {}
    for document in documents:
        recording_scores.setdefault(document.recording_id, scores[document.key] / top_score)
    return {
        "segment_bm25": average_scores(0),
        "previous_bm25": average_scores(-1),
        "next_bm25": average_scores(1),
        "nearby_bm25": average_scores(-4, -3, -2, 2, 3, 4),
        "recording_bm25": np.array([recording_scores[document.recording_id] for document in documents]),
        "is_first_segment": np.array([document.segment_index == 0 for document in documents], float),
    }


def compute_features(analysis: QueryAnalysis, candidate_set: CandidateSet) -> Features:
    table = MatchTable(analysis, [candidate.document for candidate in candidate_set.candidates])
    return (
        compute_context_features(candidate_set)
        | compute_text_features(table)
        | compute_vector_features(table)
        | compute_field_features(table)
    )


def compute_query_features(analysis: QueryAnalysis, features: Features) -> dict[str, float]:
    """Return the properties of the query on which the weights of `features` depend."""
    params, words = analysis.params, analysis.scored_words
    max_idf = math.log(2 * analysis.scope.document_count + 2)
    return {
        "constant": 1.0,
        "log_word_count": math.log(min(len(words), MAX_FITTED_WORD_COUNT)),
        "rarity": sum(word.idf for word in words) / len(words) / max_idf,
        "is_question": float(any(phrase[0] in QUESTION_WORDS for phrase in params.parsed_query.phrases)),
        "names_speaker": float(features["named_speaker_share"].any()),
        "is_within_recording": float(params.recording is not None),
    }
