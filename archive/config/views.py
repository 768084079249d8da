"""The home page, health check and API documentation."""

from csp.constants import UNSAFE_INLINE
from csp.decorators import csp_update
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.views import SpectacularSwaggerSplitView

from archive.jobs.models import Worker
from archive.recordings.models import Permission, Recording
from archive.recordings.redaction import redact_recordings

# Swagger UI styles its elements inline.
api_docs = csp_update({"style-src": ["'self'", UNSAFE_INLINE]})(
    SpectacularSwaggerSplitView.as_view(url_name="api:schema")
)


@require_safe
def show_home(request: HttpRequest) -> HttpResponse:
    recordings = Recording.objects.visible_to(request.user, Permission.LIST).exclude(
        kind=Recording.Kind.NEWSWIRE
    )
    latest = redact_recordings(request.user, recordings.order_by("-pk")[:6])
    context = {"count": recordings.count(), "recordings": latest}
    return render(request, "home.html", context)


@require_safe
def check_health(request: HttpRequest) -> HttpResponse:
    try:
        return JsonResponse({"database": True, "workers": Worker.objects.filter_alive().count()})
    except DatabaseError:
        return JsonResponse({"database": False}, status=503)
