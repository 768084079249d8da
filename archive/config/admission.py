"""Admission control: each class of request has its own concurrency limit, so none can occupy every thread."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from enum import Enum, auto
from typing import Any

from django.db import DatabaseError, connection
from django.http import FileResponse, HttpRequest, JsonResponse
from django.http.response import HttpResponseBase
from django.urls import is_valid_path
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import SAFE_METHODS

from archive.accounts.permissions import TokenAuthentication
from archive.core.concurrency import ConcurrencyLimiter, Limits, QueueFullError, QueueTimeoutError
from archive.core.http import render_busy_page


class RequestClass(Enum):
    ANONYMOUS = auto()
    AUTHENTICATED = auto()
    ANONYMOUS_EXPORT = auto()
    AUTHENTICATED_EXPORT = auto()
    MEDIA = auto()


# Python runs one thread at a time, so more active requests would add latency and no throughput.
# The queues are sized for 30 clients that share one IP address.
LIMITS = {
    RequestClass.ANONYMOUS: Limits(max_active=3, max_active_per_flow=2, max_queued=45, timeout_seconds=30),
    RequestClass.AUTHENTICATED: Limits(
        max_active=4, max_active_per_flow=2, max_queued=40, timeout_seconds=30
    ),
    RequestClass.ANONYMOUS_EXPORT: Limits(
        max_active=1, max_active_per_flow=1, max_queued=3, timeout_seconds=15
    ),
    RequestClass.AUTHENTICATED_EXPORT: Limits(
        max_active=3, max_active_per_flow=2, max_queued=3, timeout_seconds=15
    ),
    RequestClass.MEDIA: Limits(max_active=6, max_active_per_flow=4, max_queued=30, timeout_seconds=30),
}
# For requests without a limit: health checks, static files, authenticated writes, and rejections.
RESERVED_THREAD_COUNT = 16
# A queued request blocks a server thread, but holds no database connection.
THREAD_COUNT = RESERVED_THREAD_COUNT + sum(limit.max_active + limit.max_queued for limit in LIMITS.values())

# URL names, without the namespace. Every route that is not listed is limited as ANONYMOUS or AUTHENTICATED.
EXPORT_ROUTES = {"search-export", "saved-export", "export-many", "thesaurus-export", "schema"}
MEDIA_ROUTES = {"media", "original"}
READ_ONLY_POST_ROUTES = {"suggest"}
HEALTH_ROUTE = "health"

RETRY_AFTER_SECONDS = 5


def get_user_id(request: HttpRequest) -> int | None:
    """Return the id of the user whom the request's token or session authenticates."""
    with suppress(AuthenticationFailed):
        if credentials := TokenAuthentication().authenticate(request):  # type: ignore[arg-type]
            return credentials[0].pk
    return request.user.pk


def classify_request(method: str | None, route: str, *, is_authenticated: bool) -> RequestClass | None:
    """Return the request class for `method` and `route`, or None (no limit) for an authenticated write."""
    if route in MEDIA_ROUTES:
        return RequestClass.MEDIA
    if route in EXPORT_ROUTES:
        return RequestClass.AUTHENTICATED_EXPORT if is_authenticated else RequestClass.ANONYMOUS_EXPORT
    if not is_authenticated:
        return RequestClass.ANONYMOUS
    return RequestClass.AUTHENTICATED if method in SAFE_METHODS or route in READ_ONLY_POST_ROUTES else None


def build_rejection(request: HttpRequest, status: int) -> HttpResponseBase:
    if not request.path_info.startswith("/api/"):
        return render_busy_page(status, RETRY_AFTER_SECONDS)
    return JsonResponse(
        {"detail": f"The server is busy. Retry after {RETRY_AFTER_SECONDS} seconds."},
        status=status,
        headers={"Retry-After": str(RETRY_AFTER_SECONDS), "Cache-Control": "no-store"},
    )


def is_generated_lazily(response: HttpResponseBase, request: HttpRequest) -> bool:
    """Return whether this thread produces the body. `wsgi.file_wrapper` sends a file from the I/O loop."""
    is_file = isinstance(response, FileResponse) and response.file_to_stream is not None
    return response.streaming and not (is_file and "wsgi.file_wrapper" in request.META)


class ClosingIterable:
    """Streaming content with a `close` method, which Django calls when the response is closed."""

    def __init__(self, chunks: Iterable[bytes], close: Callable[[], None]) -> None:
        self.chunks, self.close = chunks, close

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.chunks)


class AdmissionMiddleware:
    """Hold a slot for each request until its response is complete. A flow is one client on one route."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.limiters = {
            request_class: ConcurrencyLimiter(limits) for request_class, limits in LIMITS.items()
        }

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        match = is_valid_path(request.path_info)
        route = (match and match.url_name) or ""
        if route == HEALTH_ROUTE:
            return self.get_response(request)
        user_id = get_user_id(request)
        request_class = classify_request(request.method, route, is_authenticated=user_id is not None)
        if request_class is None:
            return self.get_response(request)

        limiter, flow = self.limiters[request_class], (user_id or request.META.get("REMOTE_ADDR"), route)
        try:
            limiter.acquire_slot(flow, before_wait=close_idle_connection)
        except QueueFullError:
            return build_rejection(request, status=429)
        except QueueTimeoutError:
            return build_rejection(request, status=503)
        with ExitStack() as slot:
            slot.callback(limiter.release_slot, flow)
            response: Any = self.get_response(request)
            if is_generated_lazily(response, request):
                response.streaming_content = ClosingIterable(response.streaming_content, slot.pop_all().close)
        return response


def close_idle_connection() -> None:
    if not connection.in_atomic_block:
        with suppress(DatabaseError):
            connection.close()
