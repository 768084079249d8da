"""Serves audio and video files, with HTTP range requests, to viewers who may play them."""

import mimetypes
from pathlib import Path

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe
from werkzeug.http import parse_range_header

from archive.recordings.models import MediaPart, Permission, build_permission_filter
from archive.recordings.redaction import RecordingContent, get_audience
from archive.recordings.selectors import open_media_file

# Players request the rest of the file and read it at playback speed. A shorter response frees the thread.
MAX_RANGE_BYTES = 8 * 2**20
# `mimetypes` reads these from the system's database, which a slim container image lacks.
CONTENT_TYPES = {
    ".m4a": "audio/mp4",
    ".flac": "audio/flac",
    ".ogg": "audio/ogg",
    ".oga": "audio/ogg",
    ".m4v": "video/mp4",
    ".ogv": "video/ogg",
    ".mkv": "video/x-matroska",
}


def guess_content_type(name: str) -> str:
    """Return an audio or video type for `name`, or a binary type that browsers do not execute."""
    content_type = CONTENT_TYPES.get(Path(name).suffix.lower()) or mimetypes.guess_type(name)[0] or ""
    return content_type if content_type.startswith(("audio/", "video/")) else "application/octet-stream"


@require_safe
def serve_media(request: HttpRequest, pk: int) -> HttpResponseBase:
    playable_parts = MediaPart.objects.filter(build_permission_filter(request.user, Permission.PLAY_MEDIA))
    part = get_object_or_404(playable_parts.exclude(file="", path=""), pk=pk)
    try:
        file = open_media_file(part)
    except FileNotFoundError:
        raise Http404 from None
    headers = {
        "Accept-Ranges": "bytes",
        "Content-Type": guess_content_type(part.file.name or part.path),
        "Content-Security-Policy": "sandbox",
    }
    range_header = parse_range_header(request.headers.get("Range"))
    if not range_header or range_header.units != "bytes" or len(range_header.ranges) > 1:
        content = RecordingContent(part.recording, get_audience(request.user, part.recording))
        # Without a name, `FileResponse` would use the last component of the storage path.
        file_name = (
            content.redactor.redact_url(part.name)
            or f"media-{part.pk}{Path(part.file.name or part.path).suffix}"
        )
        return FileResponse(
            file, filename=file_name, content_type=headers.pop("Content-Type"), headers=headers
        )
    with file:
        file_size = file.seek(0, 2)
        start, end = range_header.ranges[0]
        start = max(file_size + start, 0) if start < 0 else start
        if start >= file_size:
            return HttpResponse(status=416, headers={"Content-Range": f"bytes */{file_size}"})
        end = min(end or file_size, file_size, start + MAX_RANGE_BYTES)
        file.seek(start)
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{file_size}"
        return HttpResponse(file.read(end - start), status=206, headers=headers)
