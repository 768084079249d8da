"""Account pages: password, API tokens and the public preview."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.views import PasswordChangeView, PasswordResetConfirmView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from archive.accounts.middleware import PREVIEW_SESSION_KEY
from archive.accounts.models import Role, Token
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.http import get_next_url

NEW_TOKEN_COOKIE = "new_token"


class ChangePasswordView(SuccessMessageMixin[Any], PasswordChangeView):
    template_name = "accounts/password.html"
    success_url = reverse_lazy("account")
    success_message = "Your password is changed."


class SetPasswordView(SuccessMessageMixin[Any], PasswordResetConfirmView):
    success_message = "Your password is set."
    template_name = "accounts/password.html"
    post_reset_login = True
    post_reset_login_backend = "django.contrib.auth.backends.ModelBackend"
    success_url = reverse_lazy("home")


class TokenForm(forms.Form):
    name = forms.CharField(label="Token name", max_length=100, required=False)


@never_cache
@require_role(Role.SEARCHER)
def account_detail(request: AuthenticatedRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    if form.is_valid():
        # Redirect, so that a reload creates no second token. A session would store the key in the database.
        response: HttpResponse = redirect("account")
        _, key = Token.issue_for_user(request.user, form.cleaned_data["name"])
        response.set_cookie(
            NEW_TOKEN_COOKIE,
            key,
            max_age=60,
            path=request.path,
            secure=request.is_secure(),
            httponly=True,
            samesite="Strict",
        )
        return response
    key = request.COOKIES.get(NEW_TOKEN_COOKIE, "")
    is_own_key = request.user.tokens.filter(digest=Token.compute_digest(key)).exists()
    response = render(request, "accounts/account.html", {"form": form, "key": key if is_own_key else ""})
    if key:
        response.delete_cookie(NEW_TOKEN_COOKIE, path=request.path)
    return response


@require_role(Role.SEARCHER)
@require_POST
def revoke_token(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    get_object_or_404(request.user.tokens, pk=pk).revoke(request.user)
    messages.success(request, "The token is revoked.")
    return redirect("account")


@require_role(Role.INDEXER)
@require_POST
def start_preview(request: HttpRequest) -> HttpResponse:
    request.session[PREVIEW_SESSION_KEY] = True
    return redirect(get_next_url(request, "home"))


@require_POST
def end_preview(request: HttpRequest) -> HttpResponse:
    request.session.pop(PREVIEW_SESSION_KEY, None)
    return redirect("home")
