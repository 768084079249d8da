"""Export downloads, and the response builders that the API shares."""

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.views.decorators.http import require_safe
from rest_framework.fields import BooleanField

from archive.accounts.models import Role, Viewer
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.accounts.services import get_site_url
from archive.core.http import build_attachment_response
from archive.exports import services
from archive.exports.forms import ExportForm
from archive.formats.exceptions import FormatError
from archive.recordings.models import Collection, Recording
from archive.recordings.selectors import get_recording_or_404

# IIIF viewers on other sites fetch these formats. They send no cookies, so they get the public version.
CORS_FORMATS = {"iiif", "vtt", "chapters"}


def is_unredacted_requested(request: HttpRequest) -> bool:
    return request.GET.get("unredacted", "").lower() in BooleanField.TRUE_VALUES


def build_thesaurus_response(viewer: Viewer) -> HttpResponse:
    return build_attachment_response(*services.export_thesaurus(viewer))


def build_recording_response(request: HttpRequest, viewer: Viewer, pk: int, format_key: str) -> HttpResponse:
    recording = get_recording_or_404(viewer, pk)
    if format_key not in services.FORMAT_LABELS:
        raise Http404(f"The formats are {', '.join(services.FORMAT_LABELS)}.")
    try:
        file = services.export_recording(
            recording, viewer, format_key, get_site_url(request), unredacted=is_unredacted_requested(request)
        )
    except FormatError as error:
        raise Http404(str(error)) from error
    if format_key == services.PRINT_FORMAT:
        return HttpResponse(file.content)
    response = build_attachment_response(*file)
    if format_key in CORS_FORMATS:
        response["Access-Control-Allow-Origin"] = "*"
    if format_key == "iiif":
        del response["Content-Disposition"]
    return response


def build_zip_response(
    request: HttpRequest, viewer: Viewer, collection: Collection | None, format_key: str
) -> StreamingHttpResponse:
    recordings = collection.recordings.all() if collection else Recording.objects.all()
    return StreamingHttpResponse(
        services.stream_zip(
            recordings, viewer, format_key, get_site_url(request), unredacted=is_unredacted_requested(request)
        ),
        content_type="application/zip",
        headers={"Content-Disposition": f'attachment; filename="earmark-{format_key}.zip"'},
    )


@require_safe
def download_recording(request: HttpRequest, pk: int, key: str) -> HttpResponse:
    return build_recording_response(request, request.user, pk, key)


@require_role(Role.ARCHIVIST)
@require_safe
def download_recordings(request: AuthenticatedRequest) -> HttpResponseBase:
    form = ExportForm({"to": "jsonl"} | request.GET.dict())
    if not form.is_valid():
        raise BadRequest("There is no such collection or format.")
    return build_zip_response(request, request.user, form.cleaned_data["collection"], form.cleaned_data["to"])


@require_safe
def download_thesaurus(request: HttpRequest) -> HttpResponse:
    return build_thesaurus_response(request.user)
