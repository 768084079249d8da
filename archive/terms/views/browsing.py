"""The thesaurus browser and the term detail page."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from archive.core.http import throttle_searches
from archive.search.aggregation import build_term_count
from archive.search.params import SearchParams
from archive.search.results import build_hits
from archive.search.scope import get_search_scope
from archive.search.searcher import Search
from archive.search.views import render_validation_errors
from archive.terms.selectors.term_detail import TermProfile
from archive.terms.selectors.term_list import TermListQuery
from archive.terms.selectors.trees import ALL_HIERARCHIES, HIERARCHY_TITLES, get_browse_index
from archive.thesaurus.models import Facet

PAGE_SIZE = 200
MAX_FLAT_PAGES = 3  # A longer thesaurus without hierarchies opens at its first initial.
MAX_HITS = 5
MAX_NARROWER_TERMS = 30
CURVE_WIDTH, CURVE_HEIGHT = 600, 100


@require_safe
@throttle_searches
@render_validation_errors
def browse_thesaurus(request: HttpRequest) -> HttpResponse:
    scope = get_search_scope(request.user)
    query = TermListQuery.from_query_params(scope, request.GET, PAGE_SIZE)
    browse_index = get_browse_index(scope.thesaurus)
    trees = {name: title for name, title in HIERARCHY_TITLES.items() if browse_index.trees[name].children}
    if not (query.q or query.letter or query.hierarchy):
        if trees:
            query.hierarchy = ALL_HIERARCHIES
        elif len(browse_index.active_ids) > PAGE_SIZE * MAX_FLAT_PAGES:
            query.letter = next(iter(browse_index.entries_by_initial))
    result_count, terms = query.get_page()
    page = Page([], query.page, Paginator(range(result_count), query.page_size))
    context: dict[str, Any] = {"query": query, "terms": terms, "page": page}
    if request.headers.get("HX-Request") and query.under:
        return render(request, "terms/includes/tree.html", context | {"is_nested": True})
    tree = browse_index.trees[query.hierarchy or ALL_HIERARCHIES]
    path_ids = tree.get_path(query.under) if query.under else []
    context |= {
        "trees": trees,
        "letters": list(browse_index.entries_by_initial),
        "term_count": len(browse_index.active_ids),
        "facets": Facet.objects.filter(slug__in=browse_index.facets),
        "path": [build_term_count(scope.thesaurus, pk, 0) for pk in path_ids if pk in browse_index.rank],
    }
    return render(request, "terms/browse_thesaurus.html", context)


@require_safe
@throttle_searches
def term_detail(request: HttpRequest, pk: int) -> HttpResponse:
    profile = TermProfile(get_search_scope(request.user), pk)
    search = Search(profile.scope, SearchParams(term=[profile.term.uri], page_size=MAX_HITS))
    search.start_term_aggregation()
    get_ancestor_ids = profile.thesaurus.get_ancestor_ids
    context = {
        "profile": profile,
        "term": profile.term,
        "hits": build_hits(search, search.get_page()),
        "segment_count": search.count,
        "cooccurring_terms": [
            term for term in search.get_refinements() if pk not in get_ancestor_ids(term.id)
        ],
        "curve": profile.curve and build_curve_context(profile.curve.density),
        "query_string": urlencode({"term": profile.term.uri}),
        "max_narrower_terms": MAX_NARROWER_TERMS,
    }
    return render(request, "terms/term_detail.html", context)


def build_curve_context(density: Sequence[float]) -> dict[str, object]:
    """Return the SVG points of `density`, the y coordinate of its mean, and the index of its maximum."""
    scale, step = (CURVE_HEIGHT - 4) / max(*density, 1.5 * fmean(density)), CURVE_WIDTH / (len(density) - 1)
    points = " ".join(
        f"{index * step:.0f},{CURVE_HEIGHT - value * scale:.1f}" for index, value in enumerate(density)
    )
    return {
        "points": points,
        "mean_y": f"{CURVE_HEIGHT - scale * fmean(density):.1f}",
        "peak_percent": density.index(max(density)),
    }
