"""Index of a thesaurus's labels in one language, for phrase matching and embedding similarity."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from classify.embeddings import embed_words, normalize_l2
from classify.sparse import filter_entries, gather_product, get_row_indices, normalize_rows_l1, replace_values
from classify.text import build_indicator_matrix, fold_text, get_base_language, get_speech_frequencies
from classify.token_sequence import TokenSequence
from classify.types import Label, Term

_QUALIFIER_PATTERN = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_SUBDIVISION_PATTERN = re.compile(r"--|—|[,:;/]| - ")
# A heading component or scope note stem that is shared by more terms than this is ignored as ambiguous.
_MAX_TERMS_PER_COMPONENT = 12
_MAX_TERMS_PER_NOTE_STEM = 50


class VariantType(IntEnum):
    """Origin of a label variant. Lower values take precedence when matches overlap."""

    PREFERRED = 0
    SYNONYM = 1
    COMPONENT = 2  # "Moscow" for "Moscow, Idaho", or "Strikes" for "Logging -- Strikes".
    QUALIFIED = 3  # Includes the bracketed qualifier, which is not spoken but disambiguates homonyms.


def generate_label_variants(labels: Sequence[Label]) -> dict[str, VariantType]:
    """Return the strings to match for a term that has `labels`, each with its type."""
    variants: dict[str, VariantType] = {}
    for label in sorted(labels, key=lambda label: not label.preferred):
        unqualified = _QUALIFIER_PATTERN.sub(" ", label.text).strip() or label.text
        variants.setdefault(unqualified, VariantType.PREFERRED if label.preferred else VariantType.SYNONYM)
        variants.setdefault(label.text.strip(), VariantType.QUALIFIED)
    for text, variant_type in list(variants.items()):
        components = [component.strip() for component in _SUBDIVISION_PATTERN.split(text)]
        if len(components) > 1 and variant_type != VariantType.QUALIFIED:
            if len(components) == 2 and "," in text:  # An inverted heading: "Schools, rural".
                variants.setdefault(f"{components[1]} {components[0]}", VariantType.SYNONYM)
            for component in components[:1] if "," in text else (components[0], components[-1]):
                variants.setdefault(component, VariantType.COMPONENT)
    return variants


class PhraseMatches(NamedTuple):
    """Arrays of shape (n_matches,). The token indices are inclusive."""

    phrase_indices: np.ndarray
    first_tokens: np.ndarray
    last_tokens: np.ndarray


class PhraseTrie:
    """Trie over the stems of phrases. It is traversed level by level, vectorized over all start tokens."""

    def __init__(self, phrases: TokenSequence) -> None:
        self.stem_ids = {stem: stem_id for stem_id, stem in enumerate(dict.fromkeys(phrases.stems))}
        # For each depth: the sorted edge keys, and a (n_edges, n_phrases) matrix of the phrases ending there.
        self.levels: list[tuple[np.ndarray, csr_array]] = []
        token_stems, lengths = self.encode_stems(phrases)[phrases.form_ids], phrases.text_lengths
        active = np.flatnonzero(lengths)
        nodes = np.zeros(len(active), np.int64)
        while len(active):
            depth = len(self.levels)
            keys = self._encode_edges(nodes, token_stems[phrases.text_offsets[active] + depth])
            edges, nodes = np.unique(keys, return_inverse=True)
            is_terminal = lengths[active] == depth + 1
            order = np.argsort(nodes[is_terminal], kind="stable")
            offsets = np.searchsorted(nodes[is_terminal][order], np.arange(len(edges) + 1))
            terminals = build_indicator_matrix(active[is_terminal][order], offsets, len(phrases))
            self.levels.append((edges, terminals))
            active, nodes = active[~is_terminal], nodes[~is_terminal]

    def encode_stems(self, tokens: TokenSequence) -> np.ndarray:
        """Return the stem ID of each of `tokens.forms`, or `len(stem_ids)` for a stem in no phrase."""
        stem_ids, unknown_id = self.stem_ids, len(self.stem_ids)
        return np.array([stem_ids.get(stem, unknown_id) for stem in tokens.stems], np.int32)

    def find_matches(self, tokens: TokenSequence) -> PhraseMatches:
        """Return every occurrence of every phrase in `tokens`. No match crosses a text boundary."""
        token_stems = self.encode_stems(tokens)[tokens.form_ids]
        starts = np.flatnonzero(token_stems < len(self.stem_ids))
        nodes = np.zeros(len(starts), np.int64)
        matches = [np.zeros((3, 0), np.int64)]
        for depth, (edges, terminals) in enumerate(self.levels):
            if not len(starts):
                break
            keys = self._encode_edges(nodes, token_stems[starts + depth])
            nodes = np.minimum(np.searchsorted(edges, keys), len(edges) - 1)
            has_edge = edges[nodes] == keys
            starts, nodes = starts[has_edge], nodes[has_edge]
            matched_phrases = terminals[nodes]
            first_tokens = starts[get_row_indices(matched_phrases)]
            matches.append(np.stack([matched_phrases.indices, first_tokens, first_tokens + depth]))
            has_next_token = starts + depth + 1 < tokens.text_offsets[tokens.text_indices[starts] + 1]
            starts, nodes = starts[has_next_token], nodes[has_next_token]
        return PhraseMatches(*np.hstack(matches))

    def _encode_edges(self, nodes: np.ndarray, stem_ids: np.ndarray) -> np.ndarray:
        return nodes * (len(self.stem_ids) + 1) + stem_ids


class Lexicon:
    """The label variants, scope notes and embeddings of `terms` in `language`.

    Attributes
    ----------
    variants : TokenSequence
        One text for each label variant of each term.
    variant_terms, variant_types : ndarray of shape (n_variants,)
        The term column and the `VariantType` of each variant.
    variant_spellings : ndarray of shape (n_forms,)
        `encode_spellings(variants)`.
    term_embeddings : ndarray of shape (n_terms, EMBEDDING_DIM)
        Unit vectors that combine preferred labels, synonyms and the scope note.
    label_norms : ndarray of shape (n_terms,)
        Embedding norm of the preferred label, which is larger for rare words.
    label_lengths : ndarray of shape (n_terms,)
        Number of tokens in the preferred label.
    label_frequencies : ndarray of shape (n_terms,)
        Speech frequency of the rarest word in the preferred label.
    """

    def __init__(self, terms: Sequence[Term], language: str) -> None:
        self.term_count = len(terms)
        rows = _list_variants(terms, language)
        self.variant_terms = np.array([column for column, _, _ in rows], np.int32)
        self.variant_types = np.array([variant_type for _, _, variant_type in rows], np.int8)
        self.variants = variants = TokenSequence.from_texts((text for _, text, _ in rows), language)
        self.trie = PhraseTrie(variants)
        self._spelling_ids = {fold_text(form): form_id for form_id, form in enumerate(variants.forms)}
        self.variant_spellings = self.encode_spellings(variants)

        form_counts, form_embeddings = variants.count_forms(), embed_words(variants.forms)
        variant_embeddings = form_counts @ form_embeddings
        preferred = self._build_averaging_matrix(self.variant_types == VariantType.PREFERRED)
        self.label_norms = np.linalg.norm(preferred @ variant_embeddings, axis=1)
        self.label_lengths = preferred @ variants.text_lengths.astype(np.float32)
        min_frequencies = np.ones(len(rows), np.float32)
        token_frequencies = get_speech_frequencies(variants.stems)[variants.form_ids]
        np.minimum.at(min_frequencies, variants.text_indices, token_frequencies)
        self.label_frequencies = preferred @ min_frequencies

        notes = TokenSequence.from_texts((term.scope_note for term in terms), language)
        note_counts, note_form_embeddings = notes.count_forms(), embed_words(notes.forms)
        note_embeddings = normalize_l2(_downweight_common_words(note_counts) @ note_form_embeddings)
        variant_embeddings = normalize_l2(variant_embeddings)
        synonyms = self._build_averaging_matrix(
            np.isin(self.variant_types, (VariantType.SYNONYM, VariantType.QUALIFIED))
        )
        self.term_embeddings = normalize_l2(
            preferred @ variant_embeddings + 0.7 * (synonyms @ variant_embeddings) + note_embeddings
        )

        form_weights = replace_values(
            form_counts, np.linalg.norm(form_embeddings, axis=1)[form_counts.indices]
        )
        stem_weights = normalize_rows_l1(form_weights @ self._map_forms_to_label_stems(variants))
        # Low-weight stems such as "of" are dropped: they would link every text to every label.
        stem_weights = filter_entries(stem_weights, stem_weights.data > 0.08)
        self._label_stem_weights = normalize_rows_l1(stem_weights).T.tocsr()

        self._note_stem_ids = {stem: stem_id for stem_id, stem in enumerate(dict.fromkeys(notes.stems))}
        informativeness = np.linalg.norm(note_form_embeddings, axis=1).clip(max=16) * (
            1 - np.sqrt(get_speech_frequencies(notes.stems))
        )
        note_weights = _downweight_common_words(note_counts.sign())
        note_weights = replace_values(note_weights, note_weights.data * informativeness[note_weights.indices])
        note_weights = normalize_rows_l1(note_weights @ self._map_forms_to_note_stems(notes))
        # Stems of the term's own labels are removed, because the mention features already count them.
        all_variants = self._build_averaging_matrix(np.ones(len(rows), bool))
        label_stems = all_variants @ (form_counts @ self._map_forms_to_note_stems(variants))
        note_weights -= note_weights * label_stems.sign()
        is_specific = np.bincount(note_weights.indices)[note_weights.indices] <= _MAX_TERMS_PER_NOTE_STEM
        self._note_stem_weights = filter_entries(note_weights, is_specific).T.tocsr()

    def encode_spellings(self, tokens: TokenSequence) -> np.ndarray:
        """Return the ID of the folded spelling of each of `tokens.forms`, or -1 if no label contains it."""
        return np.array([self._spelling_ids.get(fold_text(form), -1) for form in tokens.forms], np.int32)

    def compute_label_coverage(self, tokens: TokenSequence, form_counts: csr_array) -> csr_array:
        """Compute the weighted fraction of each label's stems that occur in each text, in any order.

        Parameters
        ----------
        tokens : TokenSequence
            The texts.
        form_counts : csr_array of shape (n_texts, n_forms)
            `tokens.count_forms()`.

        Returns
        -------
        csr_array of shape (n_texts, n_terms)
            The maximum over each term's variants, excluding heading components. Values up to 0.4 are dropped.
        """
        stem_counts = form_counts @ self._map_forms_to_label_stems(tokens)
        coverage = replace_values(stem_counts, np.ones(stem_counts.nnz)) @ self._label_stem_weights
        is_component = self.variant_types[coverage.indices] == VariantType.COMPONENT
        coverage = filter_entries(coverage, (coverage.data > 0.4) & ~is_component)
        pair_keys, pair_indices = np.unique(
            get_row_indices(coverage).astype(np.int64) * self.term_count
            + self.variant_terms[coverage.indices],
            return_inverse=True,
        )
        max_coverage = np.zeros(len(pair_keys), np.float32)
        np.maximum.at(max_coverage, pair_indices, coverage.data)
        shape = (len(tokens), self.term_count)
        return csr_array((max_coverage, np.divmod(pair_keys, self.term_count)), shape=shape)

    def compute_scope_note_overlap(
        self, tokens: TokenSequence, form_counts: csr_array, columns: np.ndarray
    ) -> np.ndarray:
        """Return the weighted log counts, in each text, of the stems in each candidate term's scope note.

        `form_counts` is `tokens.count_forms()`. `columns` and the result have shape (n_texts, n_candidates).
        """
        stem_counts = form_counts @ self._map_forms_to_note_stems(tokens)
        log_counts = replace_values(stem_counts, np.log1p(stem_counts.data))
        return gather_product(log_counts, self._note_stem_weights, columns)

    def _map_forms_to_note_stems(self, tokens: TokenSequence) -> csr_array:
        """Return an indicator matrix of shape (n_forms, n_note_stems)."""
        stem_ids = np.array([self._note_stem_ids.get(stem, -1) for stem in tokens.stems], np.int32)
        return _encode_one_hot(stem_ids, stem_ids >= 0, len(self._note_stem_ids))

    def _map_forms_to_label_stems(self, tokens: TokenSequence) -> csr_array:
        """Return an indicator matrix of shape (n_forms, n_label_stems)."""
        stem_ids, stem_count = self.trie.encode_stems(tokens), len(self.trie.stem_ids)
        return _encode_one_hot(stem_ids, stem_ids < stem_count, stem_count)

    def _build_averaging_matrix(self, mask: np.ndarray) -> csr_array:
        """Return a matrix of shape (n_terms, n_variants) that averages each term's variants in `mask`."""
        offsets = np.searchsorted(self.variant_terms[mask], np.arange(self.term_count + 1))
        return normalize_rows_l1(build_indicator_matrix(np.flatnonzero(mask), offsets, len(mask)))


def _list_variants(terms: Sequence[Term], language: str) -> list[tuple[int, str, VariantType]]:
    """Return `(term column, text, type)` for each label variant in `language`, in column order."""
    get_language = cache(get_base_language)

    def select_labels(term: Term) -> Sequence[Label]:
        labels = [
            label for label in term.labels if not label.language or get_language(label.language) == language
        ]
        return labels or term.labels  # Proper names are often the same in other languages.

    variants_by_term = [generate_label_variants(select_labels(term)) for term in terms]
    term_counts = Counter(text for variants in variants_by_term for text in variants)
    return [
        (column, text, variant_type)
        for column, variants in enumerate(variants_by_term)
        for text, variant_type in variants.items()
        if variant_type != VariantType.COMPONENT or term_counts[text] <= _MAX_TERMS_PER_COMPONENT
    ]


def _encode_one_hot(columns: np.ndarray, is_known: np.ndarray, column_count: int) -> csr_array:
    """Return a one-hot row for each of `columns`, or an empty row where `is_known` is false."""
    return build_indicator_matrix(columns[is_known], np.append(0, np.cumsum(is_known)), column_count)


def _downweight_common_words(note_counts: csr_array) -> csr_array:
    """Divide each count by 1 + 8 f, where f is the fraction of scope notes that contain the word."""
    note_count = np.count_nonzero(np.diff(note_counts.indptr))
    fractions = np.bincount(note_counts.indices, minlength=note_counts.shape[1]) / (note_count + 1)
    return replace_values(note_counts, note_counts.data / (1 + 8 * fractions[note_counts.indices]))
