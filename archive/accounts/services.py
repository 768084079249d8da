"""User deletion, role changes and password links. At least one admin must remain able to sign in."""

from collections.abc import Iterable

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlsafe_base64_encode

from archive.accounts.models import AuditLogEntry, Role, User, Viewer

DEFAULT_SERVER_URL = "http://127.0.0.1:8000"

SERVER_URL_FILE = "server-url"


class LastAdminError(ValidationError):
    """The change would leave no admin who can sign in."""


def check_admin_remains(removed_users: Iterable[User]) -> None:
    """Raise `LastAdminError` unless an admin outside `removed_users` can sign in.

    Call it in the transaction of the change: its locks stop two admins from removing each other.
    """
    removed_ids = {user.pk for user in removed_users}
    admins = list(User.objects.select_for_update().filter(role=Role.ADMIN, is_active=True).order_by("pk"))
    remaining_admins = [admin for admin in admins if admin.pk not in removed_ids]
    if len(remaining_admins) < len(admins) and not any(
        admin.has_usable_password() for admin in remaining_admins
    ):
        raise LastAdminError(
            "The archive must keep an admin who can sign in. "
            "First give another user the admin role, and have them set a password."
        )


@transaction.atomic
def delete_users(users: Iterable[User], acting_user: Viewer) -> None:
    """Delete `users` with their tokens, and log each deletion."""
    users = list(users)
    check_admin_remains(users)
    for user in users:
        AuditLogEntry.log_change(acting_user, f"user {user.username}", "deleted")
        user.delete()


def clear_inaccessible_assignments(user: User) -> None:
    """Unassign `user` from the recordings that their role no longer lets them edit."""
    if not (user.is_active and user.is_indexer):
        user.assigned.update(assignee=None)
    elif not user.is_archivist:
        user.assigned.exclude(collection__indexers=user).update(assignee=None)


def build_password_path(user: User) -> str:
    """Return a password reset path, valid for three days or until `user` signs in or sets a password."""
    uid = urlsafe_base64_encode(str(user.pk).encode())
    return reverse("password-link", args=[uid, default_token_generator.make_token(user)])


def get_site_url(request: HttpRequest) -> str:
    """Return the base URL for links in exported files and messages, without a trailing slash."""
    return settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def store_server_url(url: str) -> None:
    """Record the local URL that `earmark serve` listens on, for commands that print links."""
    (settings.HOME / SERVER_URL_FILE).write_text(url, encoding="utf-8")


def get_server_url() -> str:
    """Return `EARMARK_URL`, or else the URL of the server that was started last."""
    path = settings.HOME / SERVER_URL_FILE
    stored_url = path.read_text(encoding="utf-8") if path.exists() else ""
    return settings.PUBLIC_URL or stored_url or DEFAULT_SERVER_URL
