"""Middleware for the public preview, and for resuming a request after its session has expired."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import AnonymousUser
from django.core import signing
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse

from archive.core.http import is_script_request

PREVIEW_SESSION_KEY = "as_public"


POST_FIELD = "interrupted_post"

INTERRUPTED_POST_TEMPLATE = "interrupted_post.html"


def public_preview_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Treat the user as anonymous while the session is in public preview mode."""

    def process_request(request: HttpRequest) -> HttpResponse:
        if request.session.get(PREVIEW_SESSION_KEY):
            request.user = AnonymousUser()
        return get_response(request)

    return process_request


@dataclass(frozen=True)
class InterruptedPost:
    """A form submission that passed the CSRF check but had no authenticated user."""

    url: str
    fields: list[tuple[str, str]]
    file_fields: list[tuple[str, list[str]]]  # Field name and file names. The contents are not retained.

    @classmethod
    def from_request(cls, request: HttpRequest) -> "InterruptedPost":
        fields = [
            (name, value)
            for name, values in request.POST.lists()
            for value in values
            if name != "csrfmiddlewaretoken"
        ]
        file_fields = [(name, [str(file) for file in files]) for name, files in request.FILES.lists()]
        return cls(request.get_full_path(), fields, file_fields)

    @classmethod
    def from_signed_value(cls, signed_value: str) -> "InterruptedPost | None":
        try:
            return cls(**signing.loads(signed_value, salt=POST_FIELD))
        except signing.BadSignature:
            return None

    def to_signed_value(self) -> str:
        return signing.dumps(asdict(self), salt=POST_FIELD)


def session_expiry_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Let a request made without a session continue after sign-in.

    A script request gets 401 instead of a redirect, and static/js/requests.js then signs in and repeats it.
    The values of a plain form pass through the sign-in form in a signed field; the server stores nothing.
    Must follow the CSRF, authentication and message middleware, because it renders pages.
    """

    def process_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if request.method == "POST" and request.path == reverse("login"):
            return _process_sign_in(request, response)
        if not _is_sign_in_redirect(response) or request.user.is_authenticated:
            return response
        if is_script_request(request):
            return _mark_unauthorized(JsonResponse({"detail": "You are signed out."}))
        # A password must not be written into a page. Views with a password form also accept GET.
        if request.method == "POST" and not any("password" in name for name in request.POST):
            return _render_sign_in(
                request, InterruptedPost.from_request(request), AuthenticationForm(request)
            )
        return response

    return process_request


def _is_sign_in_redirect(response: HttpResponse) -> bool:
    if response.status_code != HTTPStatus.FOUND:
        return False
    location = urlsplit(response["Location"])
    return location.path in (reverse("login"), reverse("admin:login")) and "next=" in location.query


def _process_sign_in(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Adapt the login view's `response` for the sign-in dialog, or for an interrupted post."""
    if response.status_code not in (HTTPStatus.OK, HTTPStatus.FOUND):
        return response
    post = InterruptedPost.from_signed_value(request.POST.get(POST_FIELD, ""))
    if not post and not is_script_request(request):
        return response
    if response.status_code == HTTPStatus.FOUND:
        request.session.pop(
            PREVIEW_SESSION_KEY, None
        )  # In the public preview, the repeated request would fail again.
        return (
            render(request, INTERRUPTED_POST_TEMPLATE, {"post": post})
            if post
            else HttpResponse(status=HTTPStatus.NO_CONTENT)
        )
    if post:
        return _render_sign_in(request, post, response.context_data["form"])  # type: ignore[attr-defined]
    return JsonResponse({"detail": "The password is not correct."}, status=HTTPStatus.BAD_REQUEST)


def _render_sign_in(request: HttpRequest, post: InterruptedPost, form: AuthenticationForm) -> HttpResponse:
    context = {"sign_in_form": form, "encoded_post": post.to_signed_value()}
    return _mark_unauthorized(render(request, INTERRUPTED_POST_TEMPLATE, context))


def _mark_unauthorized(response: HttpResponse) -> HttpResponse:
    response.status_code = HTTPStatus.UNAUTHORIZED
    response["WWW-Authenticate"] = "Session"
    return response
