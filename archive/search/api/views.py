"""API endpoints of search, saved searches and saved passages."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.permissions import AllowAny, IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from archive.accounts.permissions import get_authenticated_user
from archive.core.http import SEARCH_THROTTLE_SCOPE, get_validated_data
from archive.search import csv_export, selectors, services
from archive.search.api import serializers
from archive.search.models import SavedPassage, SavedSearch
from archive.search.params import SearchParamsSerializer, parse_search_params
from archive.search.query_suggestions import suggest_spelling
from archive.search.results import build_hits
from archive.search.scope import get_search_scope
from archive.search.searcher import Search

CSV_RESPONSES = {(200, "text/csv"): OpenApiTypes.STR}


class ThrottledSearchView(APIView):
    permission_classes: Any = [AllowAny]
    throttle_scope = SEARCH_THROTTLE_SCOPE


class CsvExportView(ThrottledSearchView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """Allow `Accept: text/csv`, for which there is no renderer. Errors are rendered as JSON."""
        return super().perform_content_negotiation(request, force=True)


class SearchView(ThrottledSearchView):
    """Return the matching segments, and terms to refine the search with."""

    @extend_schema(
        operation_id="search", parameters=[SearchParamsSerializer], responses=serializers.ResultsSerializer
    )
    def get(self, request: Request) -> Response:
        params = parse_search_params(request.query_params)
        search = Search(get_search_scope(request.user), params)
        search.start_term_aggregation()
        hits = build_hits(search, search.get_page())
        grouped_ids = [hit.recording.pk for hit in hits] if params.group else []
        results = {
            "count": search.count,
            **serializers.build_page_links(request, params.page, params.page_size, search.pageable_count),
            "results": hits,
            "refinements": search.get_refinements(),
            "recordings": {pk: search.recording_counts[pk] for pk in grouped_ids},
            "spellings": search.spellings,
            "did_you_mean": suggest_spelling(search) or None,
            "pending": search.scope.pending_count,
        }
        return Response(serializers.ResultsSerializer(results).data)


class SearchExportView(CsvExportView):
    """Return the hits of a search as CSV, 2,000 per page."""

    @extend_schema(parameters=[SearchParamsSerializer], responses=CSV_RESPONSES)
    def get(self, request: Request) -> HttpResponse:
        return csv_export.export_search(request, parse_search_params(request.query_params))


class SavedSearchBaseView(generics.GenericAPIView[SavedSearch]):
    permission_classes = [IsAuthenticated]
    serializer_class = serializers.SavedSearchSerializer

    def get_queryset(self) -> QuerySet[SavedSearch]:
        return SavedSearch.objects.filter(user=self.request.user.pk)


class SavedSearchListView(SavedSearchBaseView, generics.ListCreateAPIView[SavedSearch]):
    """List your saved searches, or save one."""

    def perform_create(self, serializer: Any) -> None:
        serializer.save(user=self.request.user)


class SavedSearchDetailView(SavedSearchBaseView, generics.DestroyAPIView[SavedSearch]):
    """Delete a saved search."""


class SavedPassageListView(generics.GenericAPIView[SavedPassage]):
    """List your saved passages, or save a segment as one."""

    permission_classes = [IsAuthenticated]
    serializer_class: Any = serializers.SaveSegmentSerializer
    queryset = SavedPassage.objects.none()

    @extend_schema(
        parameters=[serializers.ListNameSerializer], responses=serializers.PassageResultSerializer(many=True)
    )
    def get(self, request: Request) -> Response:
        user = get_authenticated_user(request)
        passages = selectors.get_saved_passages(user, serializers.parse_list_name(request.query_params))
        results = selectors.load_passage_results(user, self.paginate_queryset(passages) or [])
        return self.get_paginated_response(serializers.PassageResultSerializer(results, many=True).data)

    @extend_schema(
        request=serializers.SaveSegmentSerializer, responses={201: serializers.SavedPassageSerializer}
    )
    def post(self, request: Request) -> Response:
        fields = get_validated_data(serializers.SaveSegmentSerializer(data=request.data))
        passage = services.save_segment(get_authenticated_user(request), **fields)
        return Response(serializers.SavedPassageSerializer(passage).data, status=201)


class SavedPassageDetailView(generics.UpdateAPIView[SavedPassage], generics.DestroyAPIView[SavedPassage]):
    """Move a saved passage to another list, edit its note, or delete it."""

    permission_classes = [IsAuthenticated]
    serializer_class = serializers.SavedPassageSerializer
    queryset = SavedPassage.objects.none()
    http_method_names = ["options", "patch", "delete"]

    def get_queryset(self) -> QuerySet[SavedPassage]:
        return selectors.get_saved_passages(get_authenticated_user(self.request))

    @extend_schema(parameters=[serializers.PassageRevisionSerializer])
    def delete(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        fields = get_validated_data(serializers.PassageRevisionSerializer(data=request.query_params))
        services.delete_passage(self.get_object(), **fields)
        return Response(status=204)


class SavedListDeleteView(generics.GenericAPIView[SavedPassage]):
    """Delete one of your lists, with its passages and notes."""

    permission_classes = [IsAuthenticated]

    @extend_schema(request=serializers.ListDeletionSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        fields = get_validated_data(serializers.ListDeletionSerializer(data=request.data))
        services.delete_list(get_authenticated_user(request), **fields)
        return Response(status=204)


class SavedPassageExportView(CsvExportView):
    """Return your saved passages as CSV, with the text of each."""

    permission_classes = [IsAuthenticated]

    @extend_schema(parameters=[serializers.ListNameSerializer], responses=CSV_RESPONSES)
    def get(self, request: Request) -> HttpResponse:
        list_name = serializers.parse_list_name(request.query_params)
        return csv_export.export_passages(request, get_authenticated_user(request), list_name)
