"""Views for the recording page, its section fragments and citations."""

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from archive.core.http import build_attachment_response
from archive.formats.timing.timecodes import format_timecode
from archive.indexing.selectors.assignments import get_segment_or_404
from archive.recording_pages import citations
from archive.recording_pages.api.serializers import CitationQuerySerializer
from archive.recording_pages.page_context import PageContext
from archive.recording_pages.sections import build_sections, render_segment_timeline, render_table_of_contents
from archive.recording_pages.selectors import RecordingReader
from archive.recordings.models import Permission
from archive.recordings.selectors import get_recording_or_404


@require_safe
def show_recording(request: HttpRequest, pk: int) -> HttpResponse:
    """Render the recording page, or only the catalog entry if the user may not read the recording."""
    recording = get_recording_or_404(request.user, pk, Permission.LIST)
    if not recording.has_permission(request.user, Permission.READ):
        return render(request, "recording_pages/sealed.html", {"recording": recording})
    page = PageContext(RecordingReader(request.user, recording), request.GET)
    sections, player, start_time = list(build_sections(page)), page.player, page.initial_time or 0
    context = {
        "recording": recording,
        "page": page,
        "sections": sections,
        "table_of_contents": render_table_of_contents(sections),
        "segment_timeline": render_segment_timeline(sections),
        "match_count": sum(section["match_count"] for section in sections),
        "duration": recording.duration and format_timecode(recording.duration),
        "media_url": player.get_initial_url(start_time, player.embedded_sources),
        "external_url": player.get_initial_url(start_time, player.external_sources),
        # For privacy, a third-party site gets no request until the user starts playback.
        "preload": "none" if player.has_remote_source else "metadata",
        "has_video": any(source.is_video for source in player.embedded_sources),
        "part_links": [(source, player.build_time_link(source.offset)) for source in player.sources],
    }
    return render(request, "recording_pages/recording.html", context)


@require_safe
def show_section(request: HttpRequest, pk: int) -> HttpResponse:
    """Render the section of segment `pk`, which the page fetches after a review action or for evidence."""
    segment = get_segment_or_404(request.user, pk)
    page = PageContext(RecordingReader(request.user, segment.recording), request.GET)
    context = {
        "recording": segment.recording,
        "page": page,
        "sections": list(build_sections(page, segment_id=pk)),
    }
    return render(request, "recording_pages/includes/sections.html", context)


@require_safe
def show_citation(request: HttpRequest, pk: int) -> HttpResponse:
    """Render the citation page or, with the `ris` parameter, return the RIS file."""
    recording = get_recording_or_404(request.user, pk)
    serializer = CitationQuerySerializer(data=request.GET)
    if not serializer.is_valid():
        raise BadRequest
    citation = citations.build_citation(request, recording, **serializer.validated_data)
    if "ris" not in request.GET:
        return render(
            request, "recording_pages/citation.html", {"citation": citation, "recording": recording}
        )
    filename = f"{slugify(citation.recording.accession) or 'citation'}.ris"
    content_type = "application/x-research-info-systems; charset=utf-8"
    return build_attachment_response(filename, content_type, citation.ris)
