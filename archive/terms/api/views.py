"""API views for browsing and managing terms, facets and nominations."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.decorators import api_view, parser_classes, permission_classes
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from archive.accounts.permissions import IsArchivist, IsIndexer, ReadOnly, get_authenticated_user
from archive.core.http import get_validated_data
from archive.formats.concepts import Thesaurus
from archive.indexing.models import Nomination, TermMerge
from archive.indexing.selectors.assignments import get_segment_or_404
from archive.jobs.job_types import JobType
from archive.jobs.services import ensure_queued
from archive.recordings.models import Permission
from archive.search.api.serializers import build_page_links
from archive.search.api.views import ThrottledSearchView
from archive.search.scope import get_search_scope
from archive.terms.api import serializers
from archive.terms.api.serializers import (
    EditionSerializer,
    NominationSerializer,
    TermPageSerializer,
    TermProfileSerializer,
)
from archive.terms.forms import read_upload
from archive.terms.selectors.term_detail import TermProfile
from archive.terms.selectors.term_list import TermListParamsSerializer, TermListQuery
from archive.terms.services import drafts, imports, merging, nominations
from archive.terms.services import terms as terms_terms
from archive.thesaurus.models import Facet, Term
from archive.thesaurus.services import editing

METHODS_WITHOUT_PUT = ["get", "head", "options", "patch"]


PAGE_SIZE = 20


def build_import_response(
    thesaurus: Thesaurus, *, dry_run: bool, overwrite: bool = False, preview_token: str | None = None
) -> Response:
    if dry_run:
        report = imports.preview_import(thesaurus, overwrite=overwrite)
    else:
        report = imports.import_thesaurus(thesaurus, overwrite=overwrite, preview_token=preview_token)
    return Response(EditionSerializer(report).data)


@extend_schema(request=serializers.ThesaurusUploadSerializer, responses=EditionSerializer)
@api_view(["POST"])
@parser_classes([MultiPartParser])
@permission_classes([IsArchivist])
def import_file(request: Request) -> Response:
    """Import a thesaurus or a new edition, and report the effect on assignments."""
    fields = get_validated_data(serializers.ThesaurusUploadSerializer(data=request.data))
    return build_import_response(read_upload(fields.pop("file")), **fields)


@extend_schema(request=serializers.DryRunSerializer, responses=EditionSerializer)
@api_view(["POST"])
@permission_classes([IsArchivist])
def import_starter(request: Request) -> Response:
    """Import the starter thesaurus of life-story subjects, which a language model wrote."""
    return build_import_response(
        imports.load_starter_thesaurus(),
        **get_validated_data(serializers.DryRunSerializer(data=request.data)),
    )


@extend_schema(request=serializers.DryRunSerializer, responses=EditionSerializer)
@api_view(["POST"])
@permission_classes([IsArchivist])
def import_draft(request: Request) -> Response:
    """Create terms from the imported subjects and recurring keywords that are not in the thesaurus."""
    return build_import_response(
        drafts.build_draft_thesaurus(),
        **get_validated_data(serializers.DryRunSerializer(data=request.data)),
    )


class BaseTermEditView(generics.GenericAPIView[Term]):
    permission_classes = [IsArchivist]
    serializer_class = serializers.EditableTermSerializer
    queryset = Term.objects.all()


class TermCreate(BaseTermEditView, generics.CreateAPIView[Term]):
    """Create a term."""


class TermUpdate(BaseTermEditView, generics.RetrieveUpdateAPIView[Term]):
    """Retrieve or update a term. Imports preserve these edits unless `overwrite` is set."""

    http_method_names = METHODS_WITHOUT_PUT


@extend_schema(request=serializers.TermMergeSerializer, responses=serializers.MergeResultSerializer)
@api_view(["POST"])
@permission_classes([IsArchivist])
def merge_term(request: Request, pk: int) -> Response:
    """Merge a term into another and retire it. Returns the number of decisions moved."""
    term = get_object_or_404(Term, pk=pk)
    fields = get_validated_data(serializers.TermMergeSerializer(data=request.data))
    if fields["dry_run"]:
        return Response({"count": merging.preview_merge(term, fields["into"]), "merge": None})
    merge = merging.merge_terms(
        term, fields["into"], get_authenticated_user(request), revision=fields.get("revision")
    )
    return Response({"count": merge.decision_count, "merge": merge.pk})


class TermMergeList(generics.ListAPIView[TermMerge]):
    """List the merges that have not been undone, newest first."""

    permission_classes = [IsArchivist]
    serializer_class = serializers.MergeRecordSerializer
    queryset = TermMerge.objects.select_related("term", "successor", "user").defer("undo_data")


@extend_schema(request=None, responses=serializers.MergeUndoResultSerializer)
@api_view(["POST"])
@permission_classes([IsArchivist])
def undo_merge(request: Request, pk: int) -> Response:
    """Restore the labels, narrower terms and decisions of both terms. Later changes are kept."""
    return Response({"skipped_count": merging.undo_merge(get_object_or_404(TermMerge, pk=pk))})


class BaseFacetView(generics.GenericAPIView[Facet]):
    permission_classes = [ReadOnly | IsArchivist]
    serializer_class = serializers.EditableFacetSerializer
    queryset = Facet.objects.all()
    lookup_field = "slug"


class FacetList(BaseFacetView, generics.ListCreateAPIView[Facet]):
    """List or create facets, the categories of terms."""


class FacetDetail(BaseFacetView, generics.RetrieveUpdateAPIView[Facet]):
    """Retrieve or update a facet's name and its maximum number of suggestions per segment."""

    http_method_names = METHODS_WITHOUT_PUT


@extend_schema(request=serializers.PlacingSerializer, responses=serializers.CountSerializer)
@api_view(["POST"])
@permission_classes([IsArchivist])
def move_terms_to_facet(request: Request, slug: str) -> Response:
    """Move a branch or a scheme to this facet. Returns the number of terms."""
    facet = get_object_or_404(Facet, slug=slug)
    fields = get_validated_data(serializers.PlacingSerializer(data=request.data))
    if fields.pop("dry_run"):
        return Response({"count": len(editing.select_terms_for_facet(facet, **fields))})
    return Response({"count": terms_terms.move_terms_to_facet(facet, **fields)})


class NominationList(generics.ListCreateAPIView[Nomination]):
    """List or create nominations. Indexers see their own; archivists see all, including proposals."""

    permission_classes = [IsIndexer]
    serializer_class = NominationSerializer
    queryset = Nomination.objects.none()

    def get_queryset(self) -> QuerySet[Nomination]:
        return Nomination.objects.visible_to(get_authenticated_user(self.request)).select_related(
            "facet", "user", "term"
        )

    def perform_create(self, serializer: Any) -> None:
        user, fields = get_authenticated_user(self.request), dict(serializer.validated_data)
        pk = fields.pop("segment_id", None)
        segment = None if pk is None else get_segment_or_404(user, pk, Permission.EDIT)
        serializer.instance = nominations.create_nomination(user, segment=segment, **fields)


@extend_schema(request=serializers.ApprovalSerializer, responses=NominationSerializer)
@api_view(["POST"])
@permission_classes([IsArchivist])
def approve_nomination(request: Request, pk: int) -> Response:
    """Approve a nomination as a new term or as a synonym of an existing term."""
    nomination = get_object_or_404(Nomination, pk=pk)
    nominations.approve_nomination(
        nomination,
        get_authenticated_user(request),
        **get_validated_data(serializers.ApprovalSerializer(data=request.data)),
    )
    return Response(NominationSerializer(nomination).data)


@extend_schema(request=None, responses=NominationSerializer)
@api_view(["POST"])
@permission_classes([IsArchivist])
def decline_nomination(request: Request, pk: int) -> Response:
    """Decline a nomination. Its label is not proposed again."""
    nominations.decline_nomination(nomination := get_object_or_404(Nomination, pk=pk))
    return Response(NominationSerializer(nomination).data)


@extend_schema(request=None, responses=serializers.StartedSerializer)
@api_view(["POST"])
@permission_classes([IsArchivist])
def start_proposal_job(request: Request) -> Response:
    """Start a job that adds frequent keywords and names to the nominations."""
    return Response({"job": ensure_queued(JobType.PROPOSE).pk})


class TermList(ThrottledSearchView):
    """List terms by label prefix, alphabetically, by initial, or by position in a hierarchy."""

    @extend_schema(
        operation_id="terms_list", parameters=[TermListParamsSerializer], responses=TermPageSerializer
    )
    def get(self, request: Request) -> Response:
        query = TermListQuery.from_query_params(
            get_search_scope(request.user), request.query_params, PAGE_SIZE
        )
        count, terms = query.get_page()
        links = build_page_links(request, query.page, query.page_size, count)
        return Response(TermPageSerializer({"count": count, **links, "results": terms}).data)


class TermDetail(ThrottledSearchView):
    """Retrieve a term. Use `search/?term=` to list its segments."""

    @extend_schema(responses=TermProfileSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(TermProfileSerializer(TermProfile(get_search_scope(request.user), pk)).data)
