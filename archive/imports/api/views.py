"""API views for batches, source files, media parts, and creating and deleting recordings."""

from typing import Any

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from archive.accounts.permissions import IsArchivist, IsIndexer, get_authenticated_user
from archive.core.http import get_validated_data
from archive.exports.api.views import FILE_RESPONSES, FileDownloadView
from archive.imports import selectors
from archive.imports.api import serializers
from archive.imports.models import ImportBatch, ImportResult, SourceFile
from archive.imports.selectors import list_source_files
from archive.imports.services import batches, deletion, media, speech
from archive.imports.views import build_source_file_response
from archive.recordings.api import views as recordings_views
from archive.recordings.api.serializers import PartSerializer, RecordingSerializer
from archive.recordings.models import MediaPart, Permission, Recording
from archive.recordings.selectors import get_recording_or_404


class RecordingList(recordings_views.RecordingList):
    """The recordings that you may see. An archivist adds one by posting a file."""

    parser_classes = [MultiPartParser]

    @extend_schema(request=serializers.OneFileSerializer, responses={201: RecordingSerializer})
    def post(self, request: Request) -> Response:
        """Import a file and return its first recording. The `Link` header has the URL of the full report."""
        result = batches.import_file(
            user=get_authenticated_user(request),
            **get_validated_data(serializers.OneFileSerializer(data=request.data)),
        )
        link_header = f'<{reverse("api:batch-report", args=[result.batch_id])}>; rel="describedby"'
        return Response(self.get_serializer(result.recording).data, status=201, headers={"Link": link_header})


class RecordingDetail(recordings_views.RecordingDetail):
    """One recording. PATCH updates its metadata or access; DELETE deletes it permanently."""

    http_method_names = [*recordings_views.RecordingDetail.http_method_names, "delete"]

    def get_permissions(self) -> Any:
        return [IsArchivist()] if self.request.method == "DELETE" else super().get_permissions()

    @extend_schema(responses={200: serializers.WithdrawalSerializer, 204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Delete the recording permanently. Returns the effect on any source files that it shared."""
        if shared_files := deletion.delete_recording(self.get_object(), get_authenticated_user(request)):
            return Response(serializers.WithdrawalSerializer({"shared_files": shared_files}).data)
        return Response(status=204)


class BaseBatchView(generics.GenericAPIView[ImportBatch]):
    permission_classes = [IsArchivist]
    queryset = ImportBatch.objects.select_related("job")


class BatchList(BaseBatchView, generics.ListAPIView[ImportBatch]):
    """Batches of imported files, newest first."""

    serializer_class = serializers.BatchSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(request=serializers.NewBatchSerializer, responses={202: serializers.BatchDetailSerializer})
    def post(self, request: Request) -> Response:
        """Queue the import, or a dry run, of transcripts, media files, sheets and zips."""
        options = get_validated_data(serializers.NewBatchSerializer(data=request.data))
        dry_run = options.pop("dry_run")
        batch = batches.create_batch(user=get_authenticated_user(request), **options)
        batches.start_batch(batch, dry_run=dry_run)
        return Response(serializers.BatchDetailSerializer(batch).data, status=202)


class BatchDetail(BaseBatchView, generics.RetrieveDestroyAPIView[ImportBatch]):
    """One batch. DELETE discards one that has stored nothing."""

    serializer_class = serializers.BatchDetailSerializer

    def perform_destroy(self, instance: ImportBatch) -> None:
        batches.discard_batch(instance)


class BatchStart(BaseBatchView):
    @extend_schema(request=serializers.StartSerializer, responses={202: serializers.BatchDetailSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Update a draft's pairs, file types, columns and options; then import it, or check it again."""
        batches.start_batch(
            batch := self.get_object(), **get_validated_data(serializers.StartSerializer(data=request.data))
        )
        return Response(serializers.BatchDetailSerializer(batch).data, status=202)


class BatchUndo(BaseBatchView):
    @extend_schema(
        request=serializers.BatchRevisionSerializer, responses={202: serializers.BatchDetailSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        """Queue the undo. Recordings that users have edited are skipped; repeat it to retry them."""
        batch, data = (
            self.get_object(),
            get_validated_data(serializers.BatchRevisionSerializer(data=request.data)),
        )
        batches.undo_batch(batch, get_authenticated_user(request), **data)
        return Response(serializers.BatchDetailSerializer(batch).data, status=202)


class BatchReport(generics.ListAPIView[ImportResult]):
    """The import result for each file, failures first."""

    permission_classes = [IsArchivist]
    serializer_class = serializers.OutcomeSerializer
    queryset = ImportResult.objects.none()

    def get_queryset(self) -> QuerySet[ImportResult]:
        return selectors.list_results(get_object_or_404(ImportBatch, pk=self.kwargs["pk"]))


class BaseRecordingView(generics.GenericAPIView[Any]):
    permission_classes = [IsArchivist]

    def get_recording(self) -> Recording:
        return get_recording_or_404(self.request.user, self.kwargs["pk"], Permission.EDIT)


class SourceFileList(BaseRecordingView, generics.ListAPIView[SourceFile]):
    """The files that a recording was imported from."""

    serializer_class = serializers.OriginalSerializer
    parser_classes = [MultiPartParser]
    queryset = SourceFile.objects.none()

    def get_permissions(self) -> Any:
        return [IsArchivist() if self.request.method == "POST" else IsIndexer()]

    def get_queryset(self) -> QuerySet[SourceFile]:
        return list_source_files(self.request.user).filter(recording=self.get_recording())

    @extend_schema(request=serializers.FileSerializer, responses={201: serializers.OutcomeSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Add a media file, or replace the transcript while preserving its segments and decisions."""
        recording, data = (
            self.get_recording(),
            get_validated_data(serializers.FileSerializer(data=request.data)),
        )
        result = batches.import_file(user=get_authenticated_user(request), recording=recording, **data)
        return Response(serializers.OutcomeSerializer(result).data, status=201)


class PartList(BaseRecordingView):
    @extend_schema(request=serializers.LinkedPartSerializer, responses={201: PartSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Link to audio or video on another site."""
        part = media.link_media_url(
            self.get_recording(), **get_validated_data(serializers.LinkedPartSerializer(data=request.data))
        )
        return Response(PartSerializer(part).data, status=201)


class PartDetail(generics.DestroyAPIView[MediaPart]):
    """Remove a part's media file or link."""

    permission_classes = [IsArchivist]
    serializer_class = PartSerializer
    queryset = MediaPart.objects.all()

    def perform_destroy(self, instance: MediaPart) -> None:
        media.remove_media(instance)


class SpeechRecognitionStart(BaseRecordingView):
    @extend_schema(request=None, responses={202: serializers.ListeningSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Queue transcription of the media or, for an untimed transcript, alignment."""
        job = speech.enqueue_speech_job(self.get_recording(), get_authenticated_user(request))
        return Response(serializers.ListeningSerializer(job).data, status=202)


class SourceFileDownload(FileDownloadView):
    permission_classes = [IsIndexer]

    @extend_schema(responses=FILE_RESPONSES)
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        """Download the source file as it was uploaded."""
        return build_source_file_response(request.user, pk)
