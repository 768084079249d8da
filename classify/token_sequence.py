"""Tokenized texts that preserve token order, for phrase matching and passage features."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from classify.sparse import get_row_indices
from classify.text import (
    WordSequence,
    build_incidence_matrix,
    build_indicator_matrix,
    split_tokens,
    stem_words,
)

# Clitics are removed before tokenizing. Otherwise "don't" would match "Don", and "father's" the initial "S".
_CLITIC_PATTERN = re.compile(r"(?i)\b\w{1,6}n['’]t\b|(?<=\w)['’](?:s|d|m|ll|re|ve)\b")


@dataclass(frozen=True, slots=True)
class TokenSequence:
    """Texts in one language, concatenated into one sequence of tokens.

    Attributes
    ----------
    forms : list of str
        The unique word forms, in lower case.
    stems : list of str
        The stem of each form.
    text_offsets : ndarray of shape (n_texts + 1,)
        Index of the first token of each text, followed by the number of tokens.
    form_ids : ndarray of shape (n_tokens,)
        Index of each token in `forms`.
    text_indices : ndarray of shape (n_tokens,)
        Index of the text that contains each token.
    word_indices : ndarray of shape (n_tokens,)
        Index of each token's word in `text.split()`.
    is_capitalized, is_sentence_start, is_in_question : bool ndarray of shape (n_tokens,)
        Orthographic flags of each token.
    """

    forms: list[str]
    stems: list[str]
    text_offsets: np.ndarray
    form_ids: np.ndarray
    text_indices: np.ndarray
    word_indices: np.ndarray
    is_capitalized: np.ndarray
    is_sentence_start: np.ndarray
    is_in_question: np.ndarray

    @classmethod
    def from_texts(cls, texts: Iterable[str], language: str) -> "TokenSequence":
        """Tokenize `texts` and stem the tokens with the stemmer for `language`."""
        words = WordSequence.from_texts(texts)
        cased_ids: dict[str, int] = {}
        stripped_words = (
            _CLITIC_PATTERN.sub("", word) if "'" in word or "’" in word else word
            for word in words.unique_words
        )
        rows = [
            [cased_ids.setdefault(token, len(cased_ids)) for token in split_tokens(word)]
            for word in stripped_words
        ]
        word_tokens = build_incidence_matrix(rows, len(cased_ids))[words.word_ids]
        forms: dict[str, int] = {}
        cased_to_form = np.array(
            [forms.setdefault(token.lower(), len(forms)) for token in cased_ids], np.int32
        )
        is_capitalized = np.array([token[0].isupper() for token in cased_ids], bool)
        has_terminator = np.array([word[-1] in '.?!:"”' for word in words.unique_words], bool)
        has_question_mark = np.array([word.rstrip('"”').endswith("?") for word in words.unique_words], bool)

        text_offsets, global_word_indices = (
            word_tokens.indptr[words.text_offsets],
            get_row_indices(word_tokens),
        )
        text_indices = np.repeat(np.arange(len(text_offsets) - 1, dtype=np.int32), np.diff(text_offsets))
        word_indices = global_word_indices - words.text_offsets[text_indices]
        is_sentence_end = has_terminator[words.word_ids]
        is_sentence_end[words.text_offsets[1:][np.diff(words.text_offsets) > 0] - 1] = True
        sentence_indices = np.cumsum(is_sentence_end) - is_sentence_end
        is_question = has_question_mark[words.word_ids[is_sentence_end]]
        return cls(
            forms=list(forms),
            stems=["".join(stems) for stems in stem_words(forms, language)],
            text_offsets=text_offsets,
            form_ids=cased_to_form[word_tokens.indices],
            text_indices=text_indices,
            word_indices=word_indices,
            is_capitalized=is_capitalized[word_tokens.indices],
            is_sentence_start=(word_indices == 0) | has_terminator[words.word_ids[global_word_indices - 1]],
            is_in_question=is_question[sentence_indices[global_word_indices]],
        )

    def __len__(self) -> int:
        return len(self.text_offsets) - 1

    @property
    def text_lengths(self) -> np.ndarray:
        """Number of tokens in each text, with shape (n_texts,)."""
        return np.diff(self.text_offsets)

    def count_forms(self) -> csr_array:
        """Return the form counts, with shape (n_texts, n_forms)."""
        form_count = len(self.forms)
        # Multiplying by the identity sums duplicate entries without sorting them.
        identity = build_indicator_matrix(np.arange(form_count), np.arange(form_count + 1), form_count)
        return build_indicator_matrix(self.form_ids, self.text_offsets, form_count) @ identity

    def split_passages(self, passage_length: int) -> tuple[np.ndarray, np.ndarray]:
        """Split each text into one or more equal passages of about `passage_length` tokens.

        Returns
        -------
        token_offsets : ndarray of shape (n_passages + 1,)
            Index of the first token of each passage, followed by the number of tokens.
        passage_offsets : ndarray of shape (n_texts + 1,)
            Index of the first passage of each text, followed by the number of passages.
        """
        lengths = self.text_lengths.astype(np.int64)
        passage_counts = np.maximum(np.rint(lengths / passage_length), 1).astype(int)
        passage_offsets = np.append(0, np.cumsum(passage_counts))
        text_indices = np.repeat(np.arange(len(self)), passage_counts)
        indices_in_text = np.arange(len(text_indices)) - passage_offsets[text_indices]
        starts_in_text = indices_in_text * lengths[text_indices] // passage_counts[text_indices]
        token_offsets = np.append(self.text_offsets[text_indices] + starts_in_text, self.text_offsets[-1])
        return token_offsets, passage_offsets
