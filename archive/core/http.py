"""Helpers for parsing requests, throttling them and building responses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from http import HTTPStatus
from types import SimpleNamespace
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from rest_framework import exceptions
from rest_framework.serializers import BaseSerializer
from rest_framework.throttling import ScopedRateThrottle

from archive.core.exceptions import ConflictError

View = Callable[..., HttpResponseBase]

SANDBOX_HEADERS = {"Content-Security-Policy": "sandbox", "X-Content-Type-Options": "nosniff"}
MAX_ID = 2**63 - 1
SEARCH_THROTTLE_SCOPE = "search"


@contextmanager
def report_errors_as_messages(request: HttpRequest) -> Iterator[None]:
    """Catch a conflict or validation error, and show it as a message on the next page."""
    try:
        yield
    except ConflictError as conflict:
        messages.error(request, str(conflict))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    except exceptions.ValidationError as error:
        messages.error(request, " ".join(["Nothing was changed.", *format_serializer_errors(error)]))


def validate_form(form: BaseForm) -> dict[str, Any]:
    """Return the cleaned data of `form`, or raise `ValidationError` with its errors."""
    if not form.is_valid():
        raise ValidationError(form.errors.as_data())
    return form.cleaned_data


def format_serializer_errors(error: exceptions.ValidationError) -> list[str]:
    """Return one message per error in `error`. The errors of a list field are keyed by index."""
    details: Any = error.detail
    return [
        message if name == "non_field_errors" else f"{name.replace('_', ' ').capitalize()}: {message}"
        for name, field_errors in details.items()
        for item_errors in (field_errors.values() if isinstance(field_errors, dict) else [field_errors])
        for message in item_errors
    ]


def build_attachment_response(name: str, media_type: str, content: bytes | str) -> HttpResponse:
    disposition = content_disposition_header(True, name) or ""
    return HttpResponse(content, media_type, headers=SANDBOX_HEADERS | {"Content-Disposition": disposition})


def return_json_errors(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a script request, turn a conflict into 409 and a validation error into 400."""

    @wraps(view)
    def handle_request(request: HttpRequest, **route_arguments: Any) -> HttpResponse:
        if not is_script_request(request):
            return view(request, **route_arguments)
        try:
            return view(request, **route_arguments)
        except ConflictError as conflict:
            return JsonResponse({"detail": str(conflict)}, status=HTTPStatus.CONFLICT)
        except ValidationError as error:
            return JsonResponse({"detail": " ".join(error.messages)}, status=HTTPStatus.BAD_REQUEST)
        except exceptions.ValidationError as error:
            return JsonResponse(
                {"detail": " ".join(format_serializer_errors(error))}, status=HTTPStatus.BAD_REQUEST
            )

    return handle_request


def get_validated_data(serializer: BaseSerializer[Any]) -> dict[str, Any]:
    """Return the validated data of `serializer`, or raise DRF's `ValidationError`."""
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def get_selected_ids(request: HttpRequest, name: str) -> list[int]:
    """Return the valid ids posted by the checkboxes called `name`."""
    return [int(pk) for pk in request.POST.getlist(name) if pk.isdecimal() and len(pk) < len(str(MAX_ID))]


def get_next_url(request: HttpRequest, default: str) -> str:
    """Return the posted `next` URL if it is on this site, and otherwise `default`."""
    target = request.POST.get("next", "")
    return target if target.startswith("/") and url_has_allowed_host_and_scheme(target, None) else default


def is_script_request(request: HttpRequest) -> bool:
    """Return whether htmx or `sendRequest` made `request`."""
    return "HX-Request" in request.headers or request.headers.get("X-Requested-With") == "XMLHttpRequest"


def render_busy_page(status: int, retry_after_seconds: int) -> HttpResponse:
    """Render without context processors, so that a rejection needs no database query."""
    content = render_to_string("busy.html", {"retry_after_seconds": retry_after_seconds})
    headers = {"Retry-After": str(retry_after_seconds), "Cache-Control": "no-store"}
    return HttpResponse(content, status=status, headers=headers)


def throttle_searches(view: View) -> View:
    @wraps(view)
    def throttled_view(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        throttle: Any = ScopedRateThrottle()
        if throttle.allow_request(request, SimpleNamespace(throttle_scope=SEARCH_THROTTLE_SCOPE)):
            return view(request, *args, **kwargs)
        return render_busy_page(429, int(throttle.wait() or 0) + 1)

    return throttled_view
