"""The search page, and the page of saved searches and passages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import wraps
from itertools import groupby
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from rest_framework.exceptions import ValidationError

from archive.accounts.models import Role
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.exceptions import ConflictError
from archive.core.http import (
    View,
    format_serializer_errors,
    get_validated_data,
    is_script_request,
    report_errors_as_messages,
    return_json_errors,
    throttle_searches,
)
from archive.recordings.models import Recording
from archive.search import csv_export, selectors, services
from archive.search.active_filters import QueryString, list_active_filters
from archive.search.aggregation import TermCount, build_term_count
from archive.search.api import serializers
from archive.search.params import ORDER_CHOICES, SearchParams, clean_query_params, parse_search_params
from archive.search.query_suggestions import autocomplete_terms, suggest_spelling
from archive.search.results import build_hits
from archive.search.scope import SearchScope, get_search_scope
from archive.search.searcher import Search

HIDDEN_FORM_PARAMS = ("term", "without", "like", "recording", "order", "group", "mode")
MAX_MATCHING_TERMS = 3
SAVED_PASSAGES_PER_PAGE = 20


def render_validation_errors(view: View) -> View:
    """Decorate `view` to respond to DRF's `ValidationError` with an error page and status 400."""

    @wraps(view)
    def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return view(request, *args, **kwargs)
        except ValidationError as error:
            context = {"errors": format_serializer_errors(error)}
            return render(request, "search/validation_error.html", context, status=400)

    return wrapper


@require_safe
@throttle_searches
def show_search_page(request: HttpRequest) -> HttpResponse:
    scope, query_params = get_search_scope(request.user), clean_query_params(request.GET)
    query_string = QueryString(query_params)
    context: dict[str, Any] = {
        "form_values": defaultdict(str, query_params.dict()),
        "query_string": str(query_string),
        "hidden_params": [pair for pair in query_string.pairs if pair[0] in HIDDEN_FORM_PARAMS],
        "scope": scope,
        "kinds": Recording.Kind.choices,
    }
    try:
        params = parse_search_params(query_params)
    except ValidationError as error:
        context["errors"] = format_serializer_errors(error)
        return render(request, "search/search.html", context, status=400)
    search = Search(scope, params)
    search.start_term_aggregation()
    if query_params.keys() - {"order", "page", "group", "mode"}:
        context |= build_results_context(search, query_string)
    active_filters = list(list_active_filters(search, query_string))
    filter_labels = (f"not {item.label}" if item.is_excluded else item.label for item in active_filters)
    context |= {
        "params": params,
        "facets": group_by_facet(scope, search.get_refinements()),
        "active_filters": active_filters,
        "default_search_name": ", ".join(filter(None, [params.q, *filter_labels]))[:200],
    }
    return render(request, "search/search.html", context)


def build_results_context(search: Search, query_string: QueryString) -> dict[str, Any]:
    params, hits = search.params, build_hits(search, search.get_page())
    context = {
        "has_query": True,
        "count": search.count,
        "hits": hits,
        "page": Page([], params.page, Paginator(range(search.pageable_count), params.page_size)),
        "matching_terms": [
            (term, query_string.swap_param("q", "term", term.uri))
            for term in find_matching_terms(search.scope, params)
        ],
        "order_links": [
            (order, name, query_string.set_param("order", order)) for order, name in ORDER_CHOICES
        ],
        "toggle_group_url": (
            query_string.remove_param("group") if params.group else query_string.set_param("group", "1")
        ),
        "spellings": sorted({word for words in search.spellings.values() for word in words}),
        "keyword_mode_url": query_string.set_param("mode", "keyword"),
        "has_related_hits": any(hit.is_related for hit in hits),
        "max_export_rows": csv_export.MAX_ROWS,
    }
    if params.group:
        context["groups"] = [
            (recording, search.recording_counts[recording.pk], list(recording_hits))
            for recording, recording_hits in groupby(hits, key=lambda hit: hit.recording)
        ]
    if corrected_query := suggest_spelling(search):
        context["correction"] = {"q": corrected_query, "url": query_string.set_param("q", corrected_query)}
    if search.count < params.page_size and params.parsed_query.required:
        context["broader_searches"] = list(suggest_broader_searches(search, query_string))
    return context


def suggest_broader_searches(search: Search, query_string: QueryString) -> Iterator[tuple[int, str, str]]:
    """Yield (additional hit count, description, URL) for each flag that would add hits."""
    params = search.params
    flags = {
        "any": ("with some of these words", len(params.parsed_query.required) > 1 and not params.any),
        "feedback": ("with the same terms", search.count and not params.feedback),
    }
    for name, (description, is_applicable) in flags.items():
        if is_applicable:
            overrides: dict[str, Any] = {name: True}
            additional_count = Search(search.scope, replace(params, **overrides)).count - search.count
            if additional_count > 0:
                yield additional_count, description, query_string.set_param(name, "1")


def find_matching_terms(scope: SearchScope, params: SearchParams) -> list[TermCount]:
    """Return terms in use whose labels match `params.q`, to offer as alternatives to the text query."""
    if params.parsed_query.excluded:
        return []
    _, entries = autocomplete_terms(scope, params.q, MAX_MATCHING_TERMS)
    terms = (
        build_term_count(scope.thesaurus, entry.term_id, scope.term_counts[entry.term_id])
        for entry in entries
    )
    return [term for term in terms if term.segment_count and term.uri not in params.term]


def group_by_facet(scope: SearchScope, terms: Iterable[TermCount]) -> list[tuple[str, list[TermCount]]]:
    terms_by_facet = defaultdict(list)
    for term in terms:
        terms_by_facet[term.facet].append(term)
    return [
        (name, terms_by_facet[slug]) for slug, name in scope.facet_names.items() if slug in terms_by_facet
    ]


@require_safe
@throttle_searches
@render_validation_errors
def export_results(request: HttpRequest) -> HttpResponse:
    return csv_export.export_search(request, parse_search_params(request.GET))


def redirect_to_list(list_name: str) -> HttpResponse:
    return redirect(reverse("saved", query={"list": list_name}))


@never_cache  # The Back button must not restore notes that have since been edited.
@require_safe
@require_role(Role.SEARCHER)
@render_validation_errors
def show_saved_items(request: AuthenticatedRequest) -> HttpResponse:
    user = request.user
    list_counts = selectors.count_passages_by_list(user)
    list_name = serializers.parse_list_name(request.GET)
    if list_name not in list_counts:
        list_name = next(iter(list_counts), "")
    paginator = Paginator(selectors.get_saved_passages(user, list_name), SAVED_PASSAGES_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    context = {
        "list_counts": sorted(list_counts.items()),
        "list_name": list_name,
        "page": page,
        "passage_results": selectors.load_passage_results(user, list(page)),
        "saved_searches": user.saved_searches.all(),
    }
    return render(request, "search/saved.html", context)


@require_POST
@require_role(Role.SEARCHER)
@render_validation_errors
def save_search(request: AuthenticatedRequest) -> HttpResponse:
    fields = get_validated_data(serializers.SavedSearchSerializer(data=request.POST))
    saved_search = services.save_search(request.user, **fields)
    messages.success(request, f"Saved the search “{saved_search}”.")
    return redirect(saved_search)


@require_POST
@require_role(Role.SEARCHER)
def delete_saved_search(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    get_object_or_404(request.user.saved_searches, pk=pk).delete()
    return HttpResponse() if is_script_request(request) else redirect("saved")


@require_POST
@require_role(Role.SEARCHER)
@render_validation_errors
@return_json_errors
def save_segment(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    fields = get_validated_data(serializers.SaveSegmentSerializer(data=request.POST.dict() | {"segment": pk}))
    passage = services.save_segment(request.user, **fields)
    if is_script_request(request):
        return render(request, "search/includes/save_confirmation.html", {"passage": passage})
    return redirect_to_list(passage.list_name)


@require_POST
@require_role(Role.SEARCHER)
@render_validation_errors
@return_json_errors
def update_saved_passage(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    """Update or delete a passage. An htmx response replaces no input field, so unsaved text is kept."""
    passage = get_object_or_404(selectors.get_saved_passages(request.user), pk=pk)
    previous_list_name = passage.list_name
    fields = get_validated_data(serializers.SavedPassageSerializer(passage, data=request.POST, partial=True))
    context: dict[str, Any] = {"passage": passage, "list_name": previous_list_name}
    try:
        if "remove" in request.POST:
            services.delete_passage(passage, revision=fields.get("revision"))
        else:
            services.update_passage(passage, **fields)
    except ConflictError as conflict:
        context |= {"conflict": conflict, "submitted_values": fields}
        if not is_script_request(request):
            return render(request, "search/saved_conflict.html", context, status=409)
    if not is_script_request(request):
        return redirect_to_list(previous_list_name)
    context |= {
        "list_counts": sorted(selectors.count_passages_by_list(request.user).items()),
        "is_update": True,
    }
    response = render(request, "search/includes/saved_update.html", context)
    if passage.pk is None:
        response["HX-Retarget"] = "closest article"
    return response


@require_POST
@require_role(Role.SEARCHER)
@render_validation_errors
def delete_list(request: AuthenticatedRequest) -> HttpResponse:
    fields = get_validated_data(serializers.ListDeletionSerializer(data=request.POST))
    list_name = fields["list_name"]
    with report_errors_as_messages(request):
        count = services.delete_list(request.user, **fields)
        messages.success(
            request, f"Deleted the list “{list_name}” and its {count} segment{pluralize(count)}."
        )
    return redirect_to_list(list_name)


@require_safe
@require_role(Role.SEARCHER)
@render_validation_errors
def export_saved_passages(request: AuthenticatedRequest) -> HttpResponse:
    return csv_export.export_passages(request, request.user, serializers.parse_list_name(request.GET))
