"""Selection of the terms to display from a full ranking."""

from collections import Counter
from collections.abc import Iterable, Mapping

from classify.types import Suggestion, Term, get_display_limit

MIN_DISPLAY_SCORE = 0.15


def shorten(
    ranking: Iterable[Suggestion],
    terms: Mapping[str, Term],
    *,
    caps: Mapping[str, int] | None = None,
    floor: float = MIN_DISPLAY_SCORE,
    confirmed: Iterable[str] = (),
) -> list[Suggestion]:
    """Return the top suggestions of each facet, in descending order of score.

    If a term and its parent both qualify, only the one with the higher score is returned.

    Parameters
    ----------
    ranking : iterable of Suggestion
        Suggestions for one segment, in any order.
    terms : mapping of str to Term
        Terms by URI. Suggestions with any other URI are dropped.
    caps : mapping of str to int, optional
        Maximum number of terms by facet. The default is `get_display_limit(facet)`.
    floor : float
        Minimum score.
    confirmed : iterable of str
        URIs already assigned to the segment. They are not returned, but count toward `caps` and exclude
        their parents and children.
    """
    selected_uris = {uri for uri in confirmed if uri in terms}
    facet_counts = Counter(terms[uri].facet for uri in selected_uris)
    excluded_uris = {parent.uri for uri in selected_uris for parent in terms[uri].parents}
    suggestions = []
    for suggestion in sorted(ranking, key=lambda suggestion: -suggestion.score):
        uri, facet, score = suggestion
        if score < floor:
            break
        if uri not in terms or facet_counts[facet] >= (caps or {}).get(facet, get_display_limit(facet)):
            continue
        parent_uris = {parent.uri for parent in terms[uri].parents}
        if uri not in selected_uris and uri not in excluded_uris and not parent_uris & selected_uris:
            suggestions.append(suggestion)
            selected_uris.add(uri)
            excluded_uris |= parent_uris
            facet_counts[facet] += 1
    return suggestions
