"""Token authentication, and role checks for pages and the API."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from rest_framework import authentication, exceptions
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

from archive.accounts.models import Role, Token, User, has_role
from archive.core.http import View


class AuthenticatedRequest(HttpRequest):
    """The request type of a view decorated with `require_role`."""

    user: User


def require_role(role: Role) -> Callable[[View], View]:
    """Return a view decorator that redirects anonymous users to sign-in and returns 403 below `role`."""

    def decorator(view: View) -> View:
        @wraps(view)
        def wrapper(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            if not has_role(request.user, role):
                raise PermissionDenied
            return view(request, *args, **kwargs)

        return wrapper

    return decorator


def get_authenticated_user(request: Request) -> User:
    """Return `request.user` as a `User`. The view's permission classes must require a role."""
    assert isinstance(request.user, User)
    return request.user


class ReadOnly(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return request.method in SAFE_METHODS


class HasRole(BasePermission):
    role: Role

    def has_permission(self, request: Request, view: Any) -> bool:
        return has_role(request.user, self.role)


class IsIndexer(HasRole):
    role = Role.INDEXER


class IsArchivist(HasRole):
    role = Role.ARCHIVIST


class IsAdmin(HasRole):
    role = Role.ADMIN


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        tokens = Token.objects.select_related("user").filter(user__is_active=True)
        if token := tokens.filter(digest=Token.compute_digest(key)).first():
            return token.user, token
        raise exceptions.AuthenticationFailed("Invalid or revoked token.")
