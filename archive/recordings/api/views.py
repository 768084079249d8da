"""API views of recordings, collections, bulk changes and restrictions."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import generics
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response

from archive.accounts.permissions import IsArchivist, IsIndexer, ReadOnly, get_authenticated_user
from archive.core.http import get_validated_data
from archive.recordings.api import serializers
from archive.recordings.filters import RecordingFilter
from archive.recordings.models import (
    BulkChange,
    Collection,
    NameException,
    NameRestriction,
    Permission,
    Recording,
    Restriction,
)
from archive.recordings.selectors import list_redacted_collections, select_listed_collections
from archive.recordings.services import bulk_changes, metadata, restrictions


def build_query_parameter(name: str, field: forms.Field) -> OpenApiParameter:
    """Return the OpenAPI parameter for the list filter `name`."""
    if isinstance(field, forms.ModelChoiceField):
        return OpenApiParameter(name, int, description=f"The id of the {name}.")
    if isinstance(field, forms.ChoiceField):
        return OpenApiParameter(name, enum=[value for value, _ in field.widget.choices if value])
    return OpenApiParameter(name, description=f"{field.label}.")


QUERY_PARAMETERS = [
    build_query_parameter(name, item.field) for name, item in RecordingFilter.base_filters.items()
]


@extend_schema_view(get=extend_schema(parameters=QUERY_PARAMETERS))
class RecordingList(generics.ListAPIView[Recording]):
    """The recordings that you may see. An archivist adds one by posting a file."""

    permission_classes = [ReadOnly | IsArchivist]
    serializer_class = serializers.RecordingSerializer
    queryset = Recording.objects.none()

    def get_queryset(self) -> QuerySet[Recording]:
        filterset = RecordingFilter(self.request.query_params, self.request.user)
        if not filterset.is_valid():
            raise ValidationError({name: list(map(str, errors)) for name, errors in filterset.errors.items()})
        return filterset.get_recordings().prefetch_related("parts", "readers")


class RecordingDetail(generics.RetrieveUpdateAPIView[Recording]):
    """One recording. PATCH updates its metadata or access settings."""

    permission_classes = [ReadOnly | IsIndexer]
    serializer_class = serializers.RecordingSerializer
    http_method_names = ["get", "head", "options", "patch"]

    def get_queryset(self) -> QuerySet[Recording]:
        permission = Permission.LIST if self.request.method in SAFE_METHODS else Permission.EDIT
        return Recording.objects.visible_to(self.request.user, permission)

    def perform_update(self, serializer: Any) -> None:
        metadata.update_recording(
            serializer.instance, get_authenticated_user(self.request), **serializer.validated_data
        )


class BulkChangeCreate(generics.GenericAPIView[Recording]):
    """Apply one change to many recordings atomically."""

    permission_classes = [IsArchivist]
    serializer_class = serializers.BulkSerializer

    @extend_schema(responses={200: serializers.BulkChangePlanSerializer, 204: None})
    def post(self, request: Request) -> Response:
        """Apply one change to many recordings atomically.

        If anything changed, `Location` is the bulk change, which can be undone. A dry run returns 200.
        """
        fields = get_validated_data(self.get_serializer(data=request.data, partial=True))
        recording_ids = set(fields.pop("recordings", ()))
        if not recording_ids:
            raise ValidationError({"recordings": ["This field is required."]})
        recordings = Recording.objects.filter(pk__in=recording_ids).select_related("collection", "assignee")
        if recordings.count() < len(recording_ids):
            raise NotFound("Some ids in `recordings` do not exist.")
        revisions = fields.pop("revisions", None)
        if fields.pop("dry_run", False):
            plan = bulk_changes.plan_bulk_change(recordings, **fields)
            return Response(serializers.BulkChangePlanSerializer(plan).data)
        if change := bulk_changes.apply_bulk_change(
            recording_ids, get_authenticated_user(request), revisions=revisions, **fields
        ):
            return Response(status=204, headers={"Location": reverse("api:bulk-change", args=[change.pk])})
        return Response(status=204)


class BulkChangeView(generics.GenericAPIView[BulkChange]):
    permission_classes = [IsArchivist]
    serializer_class = serializers.BulkChangeSerializer
    queryset = BulkChange.objects.select_related("user")


class BulkChangeList(BulkChangeView, generics.ListAPIView[BulkChange]):
    """Bulk changes of recordings, newest first."""


class BulkChangeDetail(BulkChangeView, generics.RetrieveAPIView[BulkChange]):
    """One bulk change."""


class BulkChangeUndo(BulkChangeView):
    """Restore the previous values. Returns 409, naming the cause, if one of the fields has changed since."""

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        bulk_changes.undo_bulk_change(bulk_change := self.get_object(), get_authenticated_user(request))
        return Response(self.get_serializer(bulk_change).data)


class CollectionView(generics.GenericAPIView[Collection]):
    permission_classes = [ReadOnly | IsArchivist]
    serializer_class = serializers.CollectionSerializer

    def get_queryset(self) -> QuerySet[Collection]:
        return select_listed_collections(self.request.user)


class CollectionList(CollectionView, generics.ListCreateAPIView[Collection]):
    """The collections in which you may see a recording."""

    def filter_queryset(self, queryset: Any) -> Any:
        return list_redacted_collections(self.request.user)


class CollectionDetail(CollectionView, generics.RetrieveUpdateAPIView[Collection]):
    """One collection."""


class RestrictionList(generics.ListCreateAPIView[Restriction]):
    """A recording's restricted passages. Word offsets count from 0 across the transcript."""

    permission_classes = [IsArchivist]
    serializer_class = serializers.RestrictionSerializer
    queryset = Restriction.objects.none()

    def get_recording(self) -> Recording:
        return get_object_or_404(Recording, pk=self.kwargs["pk"])

    def get_queryset(self) -> QuerySet[Restriction]:
        return self.get_recording().restrictions.all()

    def perform_create(self, serializer: Any) -> None:
        values = serializer.validated_data
        [serializer.instance] = restrictions.create_restrictions(
            self.get_recording(),
            get_authenticated_user(self.request),
            [range(values["first_word"], values["end_word"])],
            values.get("reason", ""),
            revision=values.get("recording", {}).get("revision"),
        )


class RestrictionDetail(generics.DestroyAPIView[Restriction]):
    """Remove a passage restriction. A match of a name restriction cannot be removed individually."""

    permission_classes = [IsArchivist]
    serializer_class = serializers.RestrictionSerializer
    queryset = Restriction.objects.all()

    def perform_destroy(self, instance: Restriction) -> None:
        restrictions.delete_restriction(instance, get_authenticated_user(self.request))


class NameRestrictionView(generics.GenericAPIView[NameRestriction]):
    permission_classes = [IsArchivist]
    queryset = NameRestriction.objects.all()

    def list_matches(self, rule: NameRestriction) -> Response:
        page = self.paginate_queryset(restrictions.list_occurrences(rule))
        return self.get_paginated_response(serializers.NameMatchSerializer(page, many=True).data)


class NameRestrictionList(NameRestrictionView, generics.ListCreateAPIView[NameRestriction]):
    """Rules that withhold a name in a `recording`, in a `collection` or, with neither, everywhere."""

    serializer_class = serializers.NameRestrictionSerializer

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = restrictions.create_name_restriction(
            user=get_authenticated_user(self.request), **serializer.validated_data
        )


class NameRestrictionDetail(NameRestrictionView, generics.RetrieveDestroyAPIView[NameRestriction]):
    """One name restriction. PATCH changes its pseudonym or reason, and DELETE removes it everywhere."""

    serializer_class = serializers.NameRestrictionSerializer

    @extend_schema(request=serializers.NameRestrictionUpdateSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        changes = get_validated_data(
            serializers.NameRestrictionUpdateSerializer(data=request.data, partial=True)
        )
        rule = restrictions.update_name_restriction(
            self.get_object(), get_authenticated_user(request), **changes
        )
        return Response(self.get_serializer(rule).data)

    def perform_destroy(self, instance: NameRestriction) -> None:
        restrictions.delete_name_restriction(instance, get_authenticated_user(self.request))


class NameRestrictionPreview(NameRestrictionView):
    """List the matches that a name restriction would have, without saving it."""

    @extend_schema(
        parameters=[serializers.NamePreviewSerializer], responses=serializers.NameMatchSerializer(many=True)
    )
    def get(self, request: Request) -> Response:
        rule = NameRestriction(
            **get_validated_data(serializers.NamePreviewSerializer(data=request.query_params))
        )
        restrictions.validate_rule(rule)
        return self.list_matches(rule)


class NameMatchList(NameRestrictionView):
    """Every match of a name restriction, including those that an exception keeps public."""

    @extend_schema(responses=serializers.NameMatchSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        return self.list_matches(self.get_object())


class NameExceptionList(NameRestrictionView, generics.CreateAPIView[NameRestriction]):
    """Keep one match public. Send the match's `recording`, and its word range or its `text`."""

    serializer_class = serializers.NameExceptionSerializer  # type: ignore[assignment]

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = restrictions.create_exception(
            self.get_object(), user=get_authenticated_user(self.request), **serializer.validated_data
        )


class NameExceptionDetail(generics.DestroyAPIView[NameException]):
    """Remove an exception, so that its match is withheld again."""

    permission_classes = [IsArchivist]
    serializer_class = serializers.NameExceptionSerializer
    queryset = NameException.objects.all()

    def perform_destroy(self, instance: NameException) -> None:
        restrictions.delete_exception(instance, get_authenticated_user(self.request))
