"""API views for a recording's segments, transcript, evidence and citations."""

from dataclasses import asdict
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.decorators import api_view, permission_classes
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from archive.core.http import get_validated_data
from archive.indexing.models import Assignment
from archive.indexing.selectors import suggestions
from archive.indexing.selectors.assignments import get_assigned_terms, get_segment_or_404
from archive.recording_pages import citations
from archive.recording_pages.api import serializers
from archive.recording_pages.page_context import PageContext
from archive.recording_pages.selectors import RecordingReader
from archive.recordings.models import Segment
from archive.recordings.selectors import get_recording_or_404


def serialize_segments(reader: RecordingReader, segments: list[Segment]) -> Any:
    context = {
        "words": reader.transcript.words,
        "terms_by_segment": get_assigned_terms(reader.viewer, segment__in=segments),
    }
    visible_segments = [reader.content.redact_segment(segment) for segment in segments]
    return serializers.SegmentSerializer(visible_segments, many=True, context=context).data


def serialize_word_range(first_word: int, end_word: int) -> dict[str, int]:
    return {"first_word": first_word, "end_word": end_word}


class SegmentListView(generics.ListAPIView[Segment]):
    """List a recording's segments in order, each with its text and terms."""

    permission_classes = [AllowAny]
    serializer_class = serializers.SegmentSerializer
    queryset = Segment.objects.none()

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        reader = RecordingReader(request.user, get_recording_or_404(request.user, kwargs["pk"]))
        segments = self.paginate_queryset(reader.recording.segments.all()) or []
        return self.get_paginated_response(serialize_segments(reader, [*segments]))


@extend_schema(responses=serializers.SegmentSerializer)
@api_view(["GET"])
@permission_classes([AllowAny])
def get_segment(request: Request, pk: int) -> Response:
    """Return a segment with its text and terms."""
    segment = get_segment_or_404(request.user, pk)
    return Response(serialize_segments(RecordingReader(request.user, segment.recording), [segment])[0])


@extend_schema(parameters=[serializers.TranscriptQuerySerializer], responses=serializers.TranscriptSerializer)
@api_view(["GET"])
@permission_classes([AllowAny])
def get_transcript(request: Request, pk: int) -> Response:
    """Return the transcript with its speakers and footnotes, and the word ranges of `q` and `passage`."""
    reader = RecordingReader(request.user, get_recording_or_404(request.user, pk))
    requested_unit = get_validated_data(serializers.TranscriptQuerySerializer(data=request.query_params)).get(
        "unit"
    )
    page = PageContext(reader, request.query_params)
    unit_starts = page.transcript.offsets.unit_starts
    units = [
        {
            "index": unit_index,
            "first_word": unit_starts[unit_index],
            "text": unit.text,
            "start": unit.start,
            "end": unit.end,
            "speaker": unit.speaker,
        }
        for unit_index, unit in enumerate(page.transcript.units)
        if requested_unit in (None, unit_index)
    ]
    return Response(
        {
            "word_count": page.transcript.word_count,
            "units": units,
            "speakers": serializers.SpeakerSerializer(page.transcript.speakers, many=True).data,
            "footnotes": [asdict(footnote) for footnote in page.footnotes],
            "second_language": page.second_language,
            "matches": [serialize_word_range(match.start, match.stop) for match in page.matches],
            "passage": None
            if page.linked_passage is None
            else serialize_word_range(page.linked_passage.start, page.linked_passage.stop),
        }
    )


@extend_schema(responses=serializers.EvidenceSerializer)
@api_view(["GET"])
@permission_classes([AllowAny])
def get_evidence(request: Request, pk: int, term: int) -> Response:
    """Return the evidence for assigning the term with id `term` to the segment."""
    segment = get_segment_or_404(request.user, pk)
    assignment = get_object_or_404(
        Assignment.objects.visible_to(request.user), segment=segment, term__pk=term
    )
    evidence = suggestions.find_evidence(request.user, segment, assignment.term)
    return Response(
        {
            "spoken": [serialize_word_range(*span) for span in evidence.mention_spans],
            "passage": evidence.passage and serialize_word_range(*evidence.passage),
            "quotation": evidence.quotation,
            "similar": [similar_segment.pk for similar_segment in evidence.similar_segments],
        }
    )


@extend_schema(parameters=[serializers.CitationQuerySerializer], responses=serializers.CitationSerializer)
@api_view(["GET"])
@permission_classes([AllowAny])
def get_citation(request: Request, pk: int) -> Response:
    """Return a permalink and citations for a segment, a word range or the whole recording."""
    recording = get_recording_or_404(request.user, pk)
    params = get_validated_data(serializers.CitationQuerySerializer(data=request.query_params))
    return Response(
        serializers.CitationSerializer(citations.build_citation(request, recording, **params)).data
    )
