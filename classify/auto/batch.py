"""Preprocessing that needs no training: tokens, embeddings, hashed n-grams and label mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

from classify.embeddings import embed_words, normalize_l2
from classify.lexicon import Lexicon, PhraseMatches, VariantType
from classify.sparse import filter_entries, gather_values, get_row_indices, replace_values
from classify.summaries import get_training_text
from classify.text import build_indicator_matrix, get_speech_frequencies
from classify.thesaurus import Thesaurus
from classify.timeline import SegmentTimeline
from classify.token_sequence import TokenSequence
from classify.types import DEFAULT_OPTIONS, Options, Recording

HASH_BUCKETS = 2**20  # For unigrams. Bigrams have a second range of the same size.
PASSAGE_TOKENS = 60
MAX_FREQUENCY_DISCOUNT = 0.6  # Fraction of its embedding norm that a word loses at a speech frequency of 1.
MIN_CONTENT_WORD_NORM = 4.5  # Function words such as "the" and "was" have smaller embedding norms.
MAX_WORD_WEIGHT = 16  # A word's weight is its embedding norm, clipped to this.
BIGRAM_WEIGHT = 8

_POSSESSIVES = {"my", "your", "his", "her"}


@dataclass(frozen=True, slots=True)
class Mentions:
    """Occurrences of each term's label variants in each segment.

    Attributes
    ----------
    counts : csr_array of shape (n_segments, n_terms)
        Number of mentions. A match of one component of a heading counts 0.3.
    statistics : dict of str to ndarray of shape (counts.nnz,)
        Counts of particular types of mention, aligned with `counts.data`.
    possessive_ratios : csr_array of shape (n_segments, n_terms)
        Fraction of the mentions that have a possessive determiner, as in "my father".
    """

    counts: csr_array
    statistics: dict[str, np.ndarray]
    possessive_ratios: csr_array

    @classmethod
    def from_tokens(cls, tokens: TokenSequence, lexicon: Lexicon) -> "Mentions":
        """Match the label variants of `lexicon` against `tokens` and aggregate them by segment and term."""
        matches, is_verbatim = _find_unique_matches(tokens, lexicon)
        variant_indices, first_tokens, last_tokens = matches
        terms, variant_types = lexicon.variant_terms[variant_indices], lexicon.variant_types[variant_indices]
        is_proper_noun = lexicon.variants.is_capitalized[lexicon.variants.text_offsets[variant_indices]]
        is_capitalized = tokens.is_capitalized[first_tokens]
        is_capitalized_mid_sentence = is_capitalized & ~tokens.is_sentence_start[first_tokens]

        text_indices = tokens.text_indices[first_tokens]
        text_starts = tokens.text_offsets[text_indices]
        positions = (first_tokens - text_starts) / tokens.text_lengths[text_indices]
        pair_keys, pair_indices = np.unique(
            text_indices.astype(np.int64) * lexicon.term_count + terms, return_inverse=True
        )
        _, span_indices, terms_per_span = np.unique(
            first_tokens * 256 + (last_tokens - first_tokens), return_inverse=True, return_counts=True
        )

        def sum_by_pair(weights: np.ndarray) -> np.ndarray:
            return np.bincount(pair_indices, weights, len(pair_keys)).astype(np.float32)

        rows, columns = np.divmod(pair_keys, lexicon.term_count)
        indptr = np.searchsorted(rows, np.arange(len(tokens) + 1))
        weighted_counts = sum_by_pair(np.where(variant_types == VariantType.COMPONENT, 0.3, 1))
        counts = csr_array(
            (weighted_counts, columns.astype(np.int32), indptr.astype(np.int32)),
            shape=(len(tokens), lexicon.term_count),
        )
        # Each statistic becomes a feature, so their order is part of the model format.
        statistics = {
            "preferred": sum_by_pair(variant_types == VariantType.PREFERRED),
            "verbatim": sum_by_pair(is_verbatim),
            "multiword": sum_by_pair(last_tokens > first_tokens),
            "outermost": sum_by_pair(~_flag_nested_matches(first_tokens, last_tokens, len(tokens.form_ids))),
            "unambiguous": sum_by_pair(1 / terms_per_span[span_indices]),
            "proper noun": sum_by_pair(is_proper_noun & is_capitalized_mid_sentence),
            "in question": sum_by_pair(tokens.is_in_question[first_tokens]),
            "early": sum_by_pair((1 - positions) ** 3),
            "late": sum_by_pair(positions**3),
            # Negative evidence is negated, because the unsupervised stage has non-negative weights.
            "component only": -sum_by_pair(variant_types == VariantType.COMPONENT),
            "lowercase proper noun": -sum_by_pair(is_proper_noun & ~is_capitalized),
            "capitalized common noun": -sum_by_pair(~is_proper_noun & is_capitalized_mid_sentence),
        }
        is_possessive = np.array([form in _POSSESSIVES for form in tokens.forms], bool)
        previous_tokens = np.maximum(first_tokens - 1, text_starts)
        possessive_counts = sum_by_pair(
            is_possessive[tokens.form_ids[first_tokens]] | is_possessive[tokens.form_ids[previous_tokens]]
        )
        return cls(counts, statistics, replace_values(counts, possessive_counts / np.bincount(pair_indices)))

    def gather_statistics(self, columns: np.ndarray) -> dict[str, np.ndarray]:
        """Return sign(x) log(1 + |x|) of each statistic at `columns`, of shape (n_segments, n_candidates)."""
        # Entries are numbered from 1, so that 0 selects the inserted value for "no mention".
        entry_numbers = replace_values(self.counts, np.arange(self.counts.nnz) + 1)
        entries = gather_values(entry_numbers, columns).astype(np.intp)
        return {
            name: np.insert(np.sign(values) * np.log1p(abs(values)), 0, 0)[entries]
            for name, values in self.statistics.items()
        }


@dataclass(frozen=True)
class SegmentBatch:
    """The preprocessed segments of whole recordings in one language.

    Attributes
    ----------
    form_counts : csr_array of shape (n_segments, n_forms)
    form_embeddings : ndarray of shape (n_forms, EMBEDDING_DIM)
        Word embeddings, scaled down for words that are frequent in speech.
    embeddings : ndarray of shape (n_segments, EMBEDDING_DIM)
        Unit-norm segment embeddings.
    ngrams : csr_array of shape (n_segments, 2 * HASH_BUCKETS)
        Weighted counts of hashed stem unigrams and bigrams.
    """

    tokens: TokenSequence
    lexicon: Lexicon
    timeline: SegmentTimeline
    form_counts: csr_array
    form_embeddings: np.ndarray
    embeddings: np.ndarray
    mentions: Mentions
    ngrams: csr_array

    @classmethod
    def from_recordings(
        cls, recordings: Sequence[Recording], thesaurus: Thesaurus, options: Options = DEFAULT_OPTIONS
    ) -> "SegmentBatch":
        """Preprocess one or more `recordings` in one language. `options` selects text or summary."""
        language = recordings[0].language
        texts = (get_training_text(segment, options) for r in recordings for segment in r.segments)
        tokens, lexicon = TokenSequence.from_texts(texts, language), thesaurus.get_lexicon(language)
        form_counts, form_embeddings = tokens.count_forms(), embed_words(tokens.forms)
        form_embeddings *= (1 - MAX_FREQUENCY_DISCOUNT * get_speech_frequencies(tokens.stems) ** 0.5)[:, None]
        return cls(
            tokens=tokens,
            lexicon=lexicon,
            timeline=SegmentTimeline.from_recordings(recordings),
            form_counts=form_counts,
            form_embeddings=form_embeddings,
            embeddings=normalize_l2(replace_values(form_counts, np.sqrt(form_counts.data)) @ form_embeddings),
            mentions=Mentions.from_tokens(tokens, lexicon),
            ngrams=_hash_ngrams(tokens, np.linalg.norm(form_embeddings, axis=1)),
        )

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def length_discounts(self) -> np.ndarray:
        """100 / (100 + token count), with shape (n_segments, 1). It scales evidence from a single word."""
        return 100 / (100 + self.tokens.text_lengths[:, None].astype(np.float32))

    @cached_property
    def passages(self) -> tuple[csr_array, np.ndarray]:
        """Membership of shape (n_segments, n_passages), and unit embeddings (n_passages, EMBEDDING_DIM)."""
        token_offsets, passage_offsets = self.tokens.split_passages(PASSAGE_TOKENS)
        form_counts = build_indicator_matrix(self.tokens.form_ids, token_offsets, len(self.form_embeddings))
        embeddings = normalize_l2(form_counts @ self.form_embeddings)
        return build_indicator_matrix(
            np.arange(len(embeddings)), passage_offsets, len(embeddings)
        ), embeddings

    def weight_content_words(self) -> tuple[csr_array, np.ndarray]:
        """Return content word weights (n_segments, n_forms) and unit embeddings (n_forms, EMBEDDING_DIM).

        A weight increases with the form's count and embedding norm, and decreases with the fraction of the
        recording's segments that contain the form.
        """
        norms = np.minimum(np.linalg.norm(self.form_embeddings, axis=1), MAX_WORD_WEIGHT)
        counts = filter_entries(self.form_counts, norms[self.form_counts.indices] > MIN_CONTENT_WORD_NORM + 2)
        rows = get_row_indices(counts)
        keys = self.timeline.recording_indices[rows] * len(norms) + counts.indices
        _, key_indices, segment_counts = np.unique(keys, return_inverse=True, return_counts=True)
        specificity = 1 - 0.8 * (segment_counts[key_indices] - 1) / (self.timeline.recording_sizes[rows] + 1)
        weights = counts.data * specificity * norms[counts.indices] / MAX_WORD_WEIGHT
        return replace_values(counts, weights), normalize_l2(self.form_embeddings)

    def average_other_segments(self, vectors: np.ndarray) -> np.ndarray:
        """Return the leave-one-out mean of `vectors`, of shape (n_segments, n), within each recording."""
        membership = self.timeline.build_membership_matrix()
        other_counts = np.maximum(self.timeline.recording_sizes - 1, 1)[:, None]
        return (membership @ (membership.T @ vectors) - vectors) / other_counts


def _find_unique_matches(tokens: TokenSequence, lexicon: Lexicon) -> tuple[PhraseMatches, np.ndarray]:
    """Return label matches, and whether each has its label's spelling in its first and last tokens.

    Matches of one term that share a first or last token, as "Fathers" and "my father" do, are reduced to
    the one with the lowest `VariantType`, preferring a verbatim match.
    """
    matches = variant_indices, first_tokens, last_tokens = lexicon.trie.find_matches(tokens)
    terms, variant_types = lexicon.variant_terms[variant_indices], lexicon.variant_types[variant_indices]
    variants, text_spellings = lexicon.variants, lexicon.encode_spellings(tokens)

    def compare_spellings(text_tokens: np.ndarray, label_tokens: np.ndarray) -> np.ndarray:
        label_spellings = lexicon.variant_spellings[variants.form_ids[label_tokens]]
        return text_spellings[tokens.form_ids[text_tokens]] == label_spellings

    is_verbatim = compare_spellings(first_tokens, variants.text_offsets[variant_indices])
    is_verbatim &= compare_spellings(last_tokens, variants.text_offsets[variant_indices + 1] - 1)
    selected = np.arange(len(terms))
    for boundary_tokens in first_tokens, last_tokens:
        selected = selected[np.lexsort((~is_verbatim[selected], variant_types[selected]))]
        keys = boundary_tokens[selected].astype(np.int64) * lexicon.term_count + terms[selected]
        selected = selected[np.unique(keys, return_index=True)[1]]
    return PhraseMatches(*(array[selected] for array in matches)), is_verbatim[selected]


def _flag_nested_matches(first_tokens: np.ndarray, last_tokens: np.ndarray, token_count: int) -> np.ndarray:
    """Return a mask of the matches that are contained in a longer match, as "York" is in "New York"."""
    max_last_tokens = np.full(token_count + 1, -1)
    np.maximum.at(max_last_tokens, first_tokens + 1, last_tokens)
    is_prefix = max_last_tokens[first_tokens + 1] > last_tokens
    return is_prefix | (np.maximum.accumulate(max_last_tokens)[first_tokens] >= last_tokens)


def _hash_ngrams(tokens: TokenSequence, form_weights: np.ndarray) -> csr_array:
    """Return count^0.6 × weight for each hashed stem unigram and bigram of each text.

    Bigrams skip function words, so "price of wheat" gives the bigram (price, wheat).
    """
    hashes = np.array([crc32(stem.encode()) for stem in tokens.stems], np.int64)[tokens.form_ids]
    token_weights, rows = form_weights[tokens.form_ids], tokens.text_indices.astype(np.int64)
    content_tokens = np.flatnonzero(token_weights > MIN_CONTENT_WORD_NORM)
    is_same_text = rows[content_tokens[:-1]] == rows[content_tokens[1:]]
    left, right = content_tokens[:-1][is_same_text], content_tokens[1:][is_same_text]
    bigram_columns = HASH_BUCKETS + (hashes[left] * 1_000_003 + hashes[right]) % HASH_BUCKETS
    columns, column_count = np.append(hashes % HASH_BUCKETS, bigram_columns), 2 * HASH_BUCKETS
    # `sort` is much faster than `argsort`, so each integer weight is packed into the low 5 bits of its key.
    weights = np.append(token_weights, np.full(len(left), BIGRAM_WEIGHT)).clip(max=MAX_WORD_WEIGHT)
    keys = np.sort((np.append(rows, rows[left]) * column_count + columns) * 32 + weights.astype(np.int64))
    run_starts = np.flatnonzero(np.diff(keys // 32, prepend=-1))
    flat_indices, weights = np.divmod(keys[run_starts], 32)
    indptr = np.searchsorted(flat_indices, np.arange(len(tokens) + 1) * column_count)
    counts = np.diff(run_starts, append=len(keys))
    pattern = build_indicator_matrix(flat_indices % column_count, indptr, column_count)
    return replace_values(pattern, counts**0.6 * weights)
