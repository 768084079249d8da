"""API views for review actions, suggestions, the review queue, quality metrics and trained models."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from archive.accounts.permissions import IsArchivist, IsIndexer, get_authenticated_user
from archive.core.http import get_validated_data
from archive.indexing.api import serializers
from archive.indexing.api.serializers import (
    QualitySerializer,
    QueuedSerializer,
    ReviewActionSerializer,
    SuggestionsSerializer,
    TextSerializer,
    TrainedModelSerializer,
)
from archive.indexing.forms import QueueFilterForm
from archive.indexing.ml import training
from archive.indexing.models import ReviewAction, ReviewQueueEntry, TrainedModel
from archive.indexing.selectors import review_queue, suggestions
from archive.indexing.selectors.assignments import get_assigned_terms, get_segment_or_404
from archive.indexing.selectors.quality import build_quality_report
from archive.indexing.services import boundaries, corrections, decisions
from archive.indexing.services.undo import undo_action
from archive.recordings.models import Permission
from archive.recordings.selectors import get_recording_or_404


def build_action_response(action: ReviewAction) -> Response:
    return Response(ReviewActionSerializer(action).data)


def pop_boundary(fields: dict[str, Any]) -> boundaries.Boundary:
    return boundaries.Boundary(fields.pop("word", None), fields.pop("time", None))


@extend_schema(request=serializers.DecisionSerializer, responses=ReviewActionSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def decide_term(request: Request, pk: int) -> Response:
    """Confirm, reject or add a term."""
    segment = get_segment_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.DecisionSerializer(data=request.data))
    action = decisions.decide_term(segment, user=get_authenticated_user(request), **fields)
    return build_action_response(action)


@extend_schema(request=serializers.CompletionSerializer, responses=ReviewActionSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def complete_review(request: Request, pk: int) -> Response:
    """Confirm a segment's terms and mark it as reviewed."""
    segment = get_segment_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.CompletionSerializer(data=request.data))
    action = decisions.complete_review(segment, get_authenticated_user(request), **fields)
    return build_action_response(action)


@extend_schema(request=serializers.BulkDecisionSerializer, responses=serializers.BulkResultSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def decide_in_bulk(request: Request) -> Response:
    """Confirm or reject every suggestion that matches all filters. Existing decisions are unchanged."""
    serializer = serializers.BulkDecisionSerializer(data=request.data)
    status = get_validated_data(serializer)["status"]
    decision_count, actions = decisions.decide_in_bulk(
        serializer.get_assignments(), status, get_authenticated_user(request)
    )
    return Response({"decided": decision_count, "change": actions[0].pk if actions else None})


@extend_schema(request=serializers.SegmentEditSerializer, responses=ReviewActionSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def edit_segment(request: Request, pk: int) -> Response:
    """Set a segment's `title`, `summary`, `is_story` or `reviewed`."""
    segment = get_segment_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.SegmentEditSerializer(data=request.data))
    options = {"expected": fields.pop("expected", {}), "revision": fields.pop("revision", None)}
    action = corrections.edit_segment(segment, fields, get_authenticated_user(request), **options)
    return build_action_response(action)


@extend_schema(request=serializers.PointSerializer, responses=ReviewActionSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def split_segment(request: Request, pk: int) -> Response:
    """Start a segment at a word offset or time, splitting the segment that contains it."""
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.PointSerializer(data=request.data))
    boundary = pop_boundary(fields)
    action = boundaries.split_segment(recording, boundary, get_authenticated_user(request), **fields)
    return build_action_response(action)


@extend_schema(request=serializers.SegmentMergeSerializer, responses=ReviewActionSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def merge_segments(request: Request, pk: int) -> Response:
    """Merge a segment with the next one."""
    segment = get_segment_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.SegmentMergeSerializer(data=request.data))
    action = boundaries.merge_segments(segment, get_authenticated_user(request), **fields)
    return build_action_response(action)


@extend_schema(request=serializers.BoundarySerializer, responses=ReviewActionSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def move_boundary(request: Request, pk: int) -> Response:
    """Move the start of a segment, and the end of the previous one."""
    segment = get_segment_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.BoundarySerializer(data=request.data))
    boundary = pop_boundary(fields)
    action = boundaries.move_boundary(segment, boundary, get_authenticated_user(request), **fields)
    return build_action_response(action)


@extend_schema(request=serializers.CorrectionSerializer, responses=ReviewActionSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def correct_unit(request: Request, pk: int, index: int) -> Response:
    """Correct the text or the speaker of one transcript unit."""
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.CorrectionSerializer(data=request.data))
    options = {
        "expected": fields.pop("expected", {}),
        "rename_all": fields.pop("rename_all"),
        "revision": fields.pop("revision", None),
    }
    action = corrections.correct_unit(recording, index, fields, get_authenticated_user(request), **options)
    return build_action_response(action)


class ReviewActionListView(generics.ListAPIView[ReviewAction]):
    """List a recording's review actions, newest first."""

    permission_classes = [IsIndexer]
    serializer_class = ReviewActionSerializer
    queryset = ReviewAction.objects.none()

    def get_queryset(self) -> QuerySet[ReviewAction]:
        recording = get_recording_or_404(self.request.user, self.kwargs["pk"], Permission.EDIT)
        return recording.changes.select_related("user", "undone_by")


@extend_schema(request=None, responses=ReviewActionSerializer)
@api_view(["POST"])
@permission_classes([IsIndexer])
def undo_review_action(request: Request, pk: int) -> Response:
    """Undo a review action, together with the rest of its bulk action."""
    action = get_object_or_404(ReviewAction.objects.visible_to(request.user), pk=pk)
    undo_action(action, get_authenticated_user(request))
    return build_action_response(action)


class SuggestView(APIView):
    """Suggest terms for `text`, highest score first.

    The trained model is used only if the caller may read all of its training recordings; otherwise the
    untrained model is. Sensitive terms are returned only to staff.
    """

    permission_classes = [AllowAny]
    throttle_scope = "suggest"

    @extend_schema(parameters=[TextSerializer], responses=SuggestionsSerializer)
    def get(self, request: Request) -> Response:
        return self.build_response(TextSerializer(data=request.query_params))

    @extend_schema(request=TextSerializer, responses=SuggestionsSerializer)
    def post(self, request: Request) -> Response:
        return self.build_response(TextSerializer(data=request.data))

    def build_response(self, serializer: TextSerializer) -> Response:
        terms = suggestions.suggest_terms(self.request.user, **get_validated_data(serializer))
        return Response(SuggestionsSerializer({"terms": terms}).data)


class ReviewQueueView(generics.GenericAPIView[Any]):
    """List unreviewed segments by priority or, with `term`, that term's suggestions by score."""

    permission_classes = [IsIndexer]
    serializer_class = QueuedSerializer
    queryset = ReviewQueueEntry.objects.none()

    @extend_schema(
        parameters=[
            OpenApiParameter("term", int, description="A term's id."),
            OpenApiParameter("named", str, description="A term's URI or label, instead of `term`."),
            OpenApiParameter("collection", int),
            OpenApiParameter("mine", bool, description="Only recordings that are assigned to you."),
        ],
        responses=QueuedSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        form = QueueFilterForm(request.query_params, get_authenticated_user(request))
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        term = form.cleaned_data["named"] or form.cleaned_data["term"]
        queryset = (
            review_queue.get_term_suggestions(form.get_scope(), term)
            if term
            else review_queue.get_queue_entries(form.get_scope())
        )
        page: Any = self.paginate_queryset(queryset)
        segments = [row.segment for row in page]
        texts = review_queue.load_segment_texts(segments)
        terms_by_segment = get_assigned_terms(request.user, segment__in=segments)
        rows = [
            {
                "segment": segment.pk,
                "recording": segment.recording_id,
                "score": row.score if term else row.priority,
                "text": texts[segment.pk],
                "terms": terms_by_segment[segment.pk],
            }
            for row, segment in zip(page, segments, strict=True)
        ]
        return self.get_paginated_response(self.get_serializer(rows, many=True).data)


class QualityView(APIView):
    """Return quality metrics for suggestions, computed from the archive's review decisions."""

    permission_classes = [IsArchivist]

    @extend_schema(responses=QualitySerializer)
    def get(self, request: Request) -> Response:
        return Response(QualitySerializer(build_quality_report()).data)


class TrainedModelView(generics.GenericAPIView[TrainedModel]):
    serializer_class = TrainedModelSerializer
    queryset = TrainedModel.objects.all()


class TrainedModelListView(TrainedModelView, generics.ListAPIView[TrainedModel]):
    """List all training runs, newest first."""

    permission_classes = [IsArchivist]


class ActivateModelView(TrainedModelView):
    """Activate a retained model, and relabel the archive with it."""

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        training.roll_back_model(model := self.get_object())
        return Response(self.get_serializer(model).data)
