"""Term autocompletion and spelling correction."""

import re
from bisect import bisect_left
from functools import lru_cache
from itertools import chain
from string import ascii_lowercase
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from archive.search.index import schema
from archive.search.index.schema import build_boolean_query, build_term_query
from archive.search.scope import SearchScope
from archive.search.searcher import Search
from archive.text.analyzer import EXACT_ANALYZER
from archive.thesaurus.snapshot import ThesaurusSnapshot, find_active_term_ids

CORRECTABLE_WORD = re.compile(r"(?<![\w'’-])[^\W\d_]{4,}(?![\w'’])")
MAX_CORRECTED_WORDS = 8
MAX_SPELLING_CANDIDATES = 30
SPELLING_FIELDS = [schema.get_exact_field(field) for field in schema.TEXT_FIELDS]


class LabelEntry(NamedTuple):
    normalized_text: str  # The label's tokens, each preceded by a space.
    term_id: int
    synonym: str  # Empty for the term's display label and for a hidden label.


class LabelIndex:
    """A prefix index of the tokens of every label in one thesaurus snapshot."""

    def __init__(self, thesaurus: ThesaurusSnapshot) -> None:
        postings = []
        for term_id, concept in thesaurus.concepts.items():
            # A retired term's labels become synonyms of its replacements.
            target_ids = find_active_term_ids(thesaurus, term_id) if concept.withdrawn else [term_id]
            for label in concept.labels:
                tokens = EXACT_ANALYZER.tokenize(label.text.split())
                for target_id in target_ids:
                    is_synonym = label.kind != "hidden" and label.text != thesaurus.labels[target_id]
                    entry = LabelEntry(" ".join(("", *tokens)), target_id, label.text if is_synonym else "")
                    postings += [(token, entry) for token in set(tokens)]
        # For one token, display labels sort before synonyms, and short labels before long ones.
        postings.sort(
            key=lambda pair: (pair[0], bool(pair[1].synonym), len(pair[1].normalized_text), pair[1])
        )
        self.tokens = [token for token, _ in postings]
        self.entries = [entry for _, entry in postings]

    def find_by_prefix(self, prefix: str) -> list[LabelEntry]:
        start, end = bisect_left(self.tokens, prefix), bisect_left(self.tokens, prefix + "\U0010ffff")
        return self.entries[start:end]


get_label_index = lru_cache(maxsize=2)(LabelIndex)  # The staff snapshot and the public snapshot.


def autocomplete_terms(
    scope: SearchScope, text: str, limit: int, facet: str = ""
) -> tuple[int, list[LabelEntry]]:
    """Return the number of terms that have a label with every word of `text` as a prefix, and the top ones.

    Exact label matches rank first, then terms that are in use, then labels that start with `text`.
    """
    tokens = EXACT_ANALYZER.tokenize(text.split())
    if not tokens:
        return 0, []
    matches = get_label_index(scope.thesaurus).find_by_prefix(max(tokens, key=len))
    for prefix in {f" {token}" for token in tokens} if len(tokens) > 1 else ():
        matches = [entry for entry in matches if prefix in entry.normalized_text]
    if facet:
        matches = [entry for entry in matches if scope.thesaurus.concepts[entry.term_id].facet == facet]
    normalized_text, term_counts = " ".join(("", *tokens)), scope.term_counts
    used_matches = sorted(
        (entry for entry in matches if entry.term_id in term_counts),
        key=lambda entry: -term_counts[entry.term_id],
    )
    tiers = (  # Generators, because the first tiers usually reach `limit`.
        (entry for entry in chain(used_matches, matches) if entry.normalized_text == normalized_text),
        (entry for entry in used_matches if entry.normalized_text.startswith(normalized_text)),
        used_matches,
        (entry for entry in matches if entry.normalized_text.startswith(normalized_text)),
        matches,
    )
    top_entries: dict[int, LabelEntry] = {}
    for entry in chain(*tiers):
        if len(top_entries) == limit:
            break
        top_entries.setdefault(entry.term_id, entry)
    return len({entry.term_id for entry in matches}), list(top_entries.values())


def suggest_spelling(search: Search) -> str:
    """Return the query with each unmatched word replaced by the nearest word in the scope, or ""."""
    params, parsed_query = search.params, search.params.parsed_query
    if (
        search.has_complete_match
        and not params.any
        and len(parsed_query.required) == len(parsed_query.phrases)
    ):
        return ""  # Every word is required and there are hits, so every word matches.

    def correct_word(match: re.Match[str]) -> str:
        word = match[0]
        tokens = EXACT_ANALYZER.tokenize([word])
        if len(tokens) != 1 or search.scope.count_matches(search.query_builder.build_text_query(tokens)):
            return word
        if (correction := find_nearest_word(search.scope, tokens[0])) is None:
            return word
        return correction.capitalize() if word.istitle() else correction

    corrected_query = CORRECTABLE_WORD.sub(correct_word, params.q, count=MAX_CORRECTED_WORDS)
    return "" if corrected_query == params.q else corrected_query


def find_nearest_word(scope: SearchScope, word: str) -> str | None:
    """Return the word in `scope` with the smallest edit distance; ties go to the more frequent word.

    The maximum distance is 1, or 2 if `word` has more than five letters and its first letter is unchanged.
    """
    initial_edits = {word[1:], word[1] + word[0] + word[2:]} if len(word) > 1 else set()
    initial_edits |= {letter + suffix for letter in ascii_lowercase for suffix in (word, word[1:])}
    distances = {
        candidate: 1
        for candidate in initial_edits
        if any(scope.searcher.doc_freq(field, candidate) for field in SPELLING_FIELDS)
    }
    max_distance = 2 if len(word) > 5 else 1
    for field in SPELLING_FIELDS:
        vocabulary = scope.index.get_vocabulary(field, word[0])
        matches = process.extract(
            word, vocabulary, scorer=OSA.distance, score_cutoff=max_distance, limit=None
        )
        distances |= {candidate: int(distance) for candidate, distance, _ in matches}
    distances.pop(word, None)
    candidates = sorted(distances, key=lambda candidate: (distances[candidate], candidate))
    ranked_candidates: list[tuple[int, int, str]] = []
    for candidate in candidates[:MAX_SPELLING_CANDIDATES]:
        if ranked_candidates and distances[candidate] > ranked_candidates[0][0]:
            break
        # The vocabulary is unfiltered, so a candidate needs a match that the viewer may read.
        query = build_boolean_query(should=[build_term_query(field, candidate) for field in SPELLING_FIELDS])
        if count := scope.count_matches(query):
            ranked_candidates.append((distances[candidate], -count, candidate))
    return min(ranked_candidates)[2] if ranked_candidates else None
