"""API views that return exports as files."""

from typing import Any

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.views import APIView

from archive.accounts.permissions import IsArchivist
from archive.core.http import get_validated_data
from archive.exports import services, views
from archive.recordings.models import Collection

FILE_RESPONSES = {(200, "*/*"): OpenApiTypes.ANY}  # Not a string type, because some formats are JSON.


class ExportSerializer(serializers.Serializer[Any]):
    collection = serializers.PrimaryKeyRelatedField(queryset=Collection.objects.all(), default=None)
    to = serializers.ChoiceField(list(services.FORMAT_LABELS), default="jsonl")
    unredacted = serializers.BooleanField(
        default=False, help_text="Include restricted words. JSON Lines always does."
    )


class IgnoreAcceptNegotiation(DefaultContentNegotiation):
    """Ignores the Accept header: the URL determines a file's type, and errors are always JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class FileDownloadView(APIView):
    content_negotiation_class = IgnoreAcceptNegotiation


class RecordingExportView(FileDownloadView):
    permission_classes = [AllowAny]

    @extend_schema(
        parameters=[
            OpenApiParameter("key", location="path", enum=list(services.FORMAT_LABELS)),
            OpenApiParameter(
                "unredacted", bool, description="For the recording's staff: include restricted words."
            ),
        ],
        responses=FILE_RESPONSES,
    )
    def get(self, request: Request, pk: int, key: str) -> HttpResponse:
        """Export the content that you may see. Captions and chapters require timestamps."""
        return views.build_recording_response(request, request.user, pk, key)


class ArchiveExportView(FileDownloadView):
    permission_classes = [IsArchivist]

    @extend_schema(parameters=[ExportSerializer], responses=FILE_RESPONSES)
    def get(self, request: Request) -> HttpResponseBase:
        """Export a zip with one file per recording of a collection, or of the archive."""
        params = get_validated_data(ExportSerializer(data=request.query_params))
        return views.build_zip_response(request, request.user, params["collection"], params["to"])


class ThesaurusExportView(FileDownloadView):
    permission_classes = [AllowAny]

    @extend_schema(responses=FILE_RESPONSES)
    def get(self, request: Request) -> HttpResponse:
        """Export the thesaurus as SKOS, in Turtle."""
        return views.build_thesaurus_response(request.user)
