"""Mapping between thesaurus terms and matrix columns."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy.sparse import csr_array

from classify.lexicon import Lexicon
from classify.text import build_incidence_matrix, get_base_language
from classify.types import Term

MAX_CACHED_LEXICONS = 8  # Language tags are user input, so the cache must be bounded.


class Thesaurus:
    """Terms in column order: suggestible terms first, sorted by facet so that each facet is a slice."""

    def __init__(self, terms: Iterable[Term]) -> None:
        sorted_terms = sorted(terms, key=lambda term: (not term.suggestible, term.facet, term.uri))
        self.terms = {term.uri: term for term in sorted_terms}
        self.uris = list(self.terms)
        self.columns = {uri: column for column, uri in enumerate(self.uris)}
        self.facet_slices: dict[str, slice] = {}
        suggestible_terms = (term for term in self.terms.values() if term.suggestible)
        for facet, facet_terms in groupby(suggestible_terms, lambda term: term.facet):
            columns = [self.columns[term.uri] for term in facet_terms]
            self.facet_slices[facet] = slice(columns[0], columns[-1] + 1)
        self._lexicons: dict[str, Lexicon] = {}

    def __len__(self) -> int:
        return len(self.uris)

    def encode_uris(self, rows: Iterable[Collection[str]]) -> csr_array:
        """Return a multi-hot matrix of shape (n_rows, n_terms) for `rows` of URIs, ignoring unknown URIs."""
        columns = self.columns
        row_columns = [sorted({columns[uri] for uri in row if uri in columns}) for row in rows]
        return build_incidence_matrix(row_columns, len(self))

    def build_column_mapping(self, old_uris: Sequence[str]) -> csr_array:
        """Return a matrix of shape (len(old_uris), n_terms) that maps each old column to its current one."""
        return self.encode_uris([uri] for uri in old_uris)

    @cached_property
    def parents(self) -> csr_array:
        """Adjacency matrix of shape (n_terms, n_terms) from terms to their parents in any hierarchy."""
        return self.encode_uris(
            {parent.uri for parent in term.parents} - {uri} for uri, term in self.terms.items()
        )

    @cached_property
    def children(self) -> csr_array:
        """The transpose of `parents`."""
        return self.parents.T.tocsr()

    @cached_property
    def is_place(self) -> np.ndarray:
        """Mask of shape (n_terms,) for the "place" facet."""
        return np.array([term.facet == "place" for term in self.terms.values()], bool)

    def get_lexicon(self, language: str) -> Lexicon:
        """Return the lexicon for the BCP 47 tag `language`, building and caching it on first use."""
        code = get_base_language(language)
        lexicon = self._lexicons.get(code)
        if lexicon is None:
            if len(self._lexicons) >= MAX_CACHED_LEXICONS:
                self._lexicons = {}
            lexicon = self._lexicons[code] = Lexicon(list(self.terms.values()), code)
        return lexicon
