"""Reduces a query to its content words, each with its stems, other spellings and rarity."""

import math
from dataclasses import dataclass

from archive.search.index import schema
from archive.search.params import SearchParams
from archive.search.relevance.spellings import find_spellings, get_spelling_fields
from archive.search.scope import SearchScope
from archive.text.query_parser import ParsedQuery, remove_stop_words
from archive.text.stop_words import STOP_WORDS

MAX_SCORED_WORDS = 24
SPELLING_WEIGHT = 0.5  # An occurrence of another spelling counts as this fraction of one of the typed word.


def compute_bm25_idf(match_count: int, document_count: int) -> float:
    return math.log(1 + (max(document_count - match_count, 0) + 0.5) / (match_count + 0.5))


@dataclass(frozen=True)
class ContentWord:
    """One word of the query, or the alternatives of one OR group."""

    tokens: tuple[str, ...]
    stem_weights: dict[str, float]  # The stems of `tokens` and of their other spellings, in every language.
    match_count: int  # This and `idf` count only the documents in the viewer's scope.
    idf: float


class QueryAnalysis:
    def __init__(self, scope: SearchScope, params: SearchParams) -> None:
        self.scope, self.params = scope, params
        self.text_field = schema.NARRATOR_TEXT if params.own else schema.ALL_TEXT
        self.spellings: dict[str, list[str]] = {}  # By typed token.
        self.content_query = remove_stop_words(params.parsed_query)
        token_groups: list[tuple[str, ...]] = []
        for group in self.content_query.required:
            tokens = [token for phrase in group for token in phrase if token not in STOP_WORDS]
            token_groups += [tuple(tokens)] if len(group) > 1 else [(token,) for token in tokens]
        self.words = [self._build_word(tokens) for tokens in dict.fromkeys(token_groups) if tokens]
        rarest_words = sorted(self.words, key=lambda word: -word.idf)[:MAX_SCORED_WORDS]
        self.scored_words = [word for word in self.words if word in rarest_words]

    @property
    def is_sentence(self) -> bool:
        """Whether the query has stop words, and most of its content words occur in the viewer's scope."""
        known_count = sum(word.match_count > 0 for word in self.words)
        return self.content_query != self.params.parsed_query and known_count > len(self.words) / 2

    @property
    def highlight_query(self) -> ParsedQuery:
        """The content words, the quoted phrases and the other spellings."""
        spellings = [(word,) for words in self.spellings.values() for word in words]
        required = self.content_query.required
        return ParsedQuery((*required, tuple(spellings)) if spellings else required)

    def _build_word(self, tokens: tuple[str, ...]) -> ContentWord:
        scope = self.scope
        stem_weights: dict[str, float] = {}
        quoted_tokens = {token for phrase in self.content_query.quoted for token in phrase}
        for token in tokens:
            fields = get_spelling_fields(narrator_only=self.params.own)
            if token not in quoted_tokens and (spellings := find_spellings(scope, token, fields)):
                self.spellings[token] = spellings
                stem_weights |= {
                    stem: SPELLING_WEIGHT for word in spellings for stem in scope.get_stems(word)
                }
        stem_weights |= {stem: 1.0 for token in tokens for stem in scope.get_stems(token)}
        match_count = scope.count_token_matches((self.text_field,), tuple(stem_weights))
        return ContentWord(
            tokens, stem_weights, match_count, compute_bm25_idf(match_count, scope.document_count)
        )
