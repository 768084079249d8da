"""Parses search queries: words, "phrases", OR and -exclusions. Every string is a valid query."""

import re
from dataclasses import dataclass, field, replace

from archive.text.analyzer import EXACT_ANALYZER, GAP_TOKEN
from archive.text.stop_words import STOP_WORDS

MAX_QUERY_LENGTH = 500  # Characters.

QUOTES = str.maketrans(dict.fromkeys("“”„‟«»＂", '"') | {GAP_TOKEN: " "})
CLAUSE = re.compile(r'(?P<minus>(?<!\S)-)?(?:"(?P<quoted>[^"]*)"|(?P<bare>[^\s"]+))')

Phrase = tuple[str, ...]  # Folded tokens that must be adjacent. A single word is a phrase too.


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    """A matching passage contains one phrase of each `required` group and no `excluded` phrase."""

    required: tuple[tuple[Phrase, ...], ...] = ()
    excluded: tuple[Phrase, ...] = ()
    quoted: frozenset[Phrase] = field(default=frozenset(), compare=False)  # A subset of `phrases`.

    def __bool__(self) -> bool:
        return bool(self.required or self.excluded)

    @property
    def phrases(self) -> list[Phrase]:
        """The distinct phrases of all `required` groups."""
        return list(dict.fromkeys(phrase for group in self.required for phrase in group))


def parse_query(text: str) -> ParsedQuery:
    groups: list[list[Phrase]] = []
    excluded: list[Phrase] = []
    quoted: set[Phrase] = set()
    clauses = list(CLAUSE.finditer(text.translate(QUOTES)))
    operator = ""
    for clause in clauses:
        if clause[0] in ("OR", "AND", "NOT") and len(clauses) > 1:
            operator = clause[0]
        elif phrase := EXACT_ANALYZER.tokenize((clause["quoted"] or clause["bare"] or "").split()):
            if operator == "NOT" or (clause["minus"] and not clause[0].startswith("--")):
                excluded.append(phrase)
            else:
                if operator != "OR" or not groups:
                    groups.append([])
                groups[-1].append(phrase)
                if clause["quoted"]:
                    quoted.add(phrase)
            operator = ""
    return ParsedQuery(tuple(dict.fromkeys(map(tuple, groups))), tuple(excluded), frozenset(quoted))


def remove_stop_words(query: ParsedQuery) -> ParsedQuery:
    """Return `query` without its unquoted stop words, or unchanged if it has no other words."""
    groups = (
        tuple(phrase for phrase in group if phrase in query.quoted or not STOP_WORDS.issuperset(phrase))
        for group in query.required
    )
    return replace(query, required=tuple(filter(None, groups)) or query.required)
