"""Users and their roles, API tokens, and the audit log of permission changes."""

import hashlib
import secrets
from typing import Any, ClassVar, TypeAlias

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models


class Role(models.TextChoices):
    """In ascending order. Each role includes the permissions of the preceding roles."""

    SEARCHER = "searcher"
    INDEXER = "indexer"
    ARCHIVIST = "archivist"
    ADMIN = "admin"


class UserManager(BaseUserManager["User"]):
    def create_user(self, username: str, password: str | None = None, **fields: Any) -> "User":
        return self.create(username=username, password=make_password(password), **fields)

    def create_superuser(self, username: str, password: str | None = None, **fields: Any) -> "User":
        return self.create_user(username, password, role=Role.ADMIN, **fields)

    def ensure_admin(self) -> None:
        self.get_or_create(username="admin", defaults={"role": Role.ADMIN, "password": make_password(None)})


class User(AbstractBaseUser):
    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    name = models.CharField(max_length=200, blank=True)
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role, default=Role.SEARCHER)
    is_active = models.BooleanField("may sign in", default=True)

    objects: ClassVar[UserManager] = UserManager()
    USERNAME_FIELD = "username"

    class Meta:
        ordering = ["username"]
        constraints = [
            models.CheckConstraint(condition=models.Q(role__in=Role.values), name="user_role_known")
        ]

    def __str__(self) -> str:
        return self.name or self.username

    @property
    def is_indexer(self) -> bool:
        return has_role(self, Role.INDEXER)

    @property
    def is_archivist(self) -> bool:
        return has_role(self, Role.ARCHIVIST)

    @property
    def is_admin(self) -> bool:
        return has_role(self, Role.ADMIN)

    # Django's admin requires these three members. They depend only on `role`.
    is_staff = is_admin

    def has_perm(self, perm: str, obj: models.Model | None = None) -> bool:
        return self.is_admin

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_admin


Viewer: TypeAlias = User | AnonymousUser


def has_role(viewer: Viewer, role: Role) -> bool:
    """Return whether `viewer` has `role` or a higher role."""
    return isinstance(viewer, User) and Role.values.index(viewer.role) >= Role.values.index(role)


class Token(models.Model):
    """An API token. Only the digest of its key is stored, so a database or backup cannot disclose the key."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name or f"token {self.pk}"

    @staticmethod
    def compute_digest(key: str) -> str:
        return hashlib.sha256(key.encode()).hexdigest()

    @classmethod
    def issue_for_user(cls, user: User, name: str = "") -> tuple["Token", str]:
        """Create a token and return it with its plaintext key."""
        key = secrets.token_hex(20)
        token = cls.objects.create(user=user, name=name, digest=cls.compute_digest(key))
        AuditLogEntry.log_change(user, f"user {user.username}", f"issued {token}")
        return token, key

    def revoke(self, user: Viewer) -> None:
        AuditLogEntry.log_change(user, f"user {self.user.username}", f"revoked {self}")
        self.delete()


class AuditLogEntry(models.Model):
    """One permission change. Names are stored as text, so the entry survives deletion of its subject."""

    created_at = models.DateTimeField(auto_now_add=True)
    user = models.CharField(max_length=150, blank=True)
    subject = models.TextField()
    change = models.TextField()

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "audit log"

    def __str__(self) -> str:
        return f"{self.subject}: {self.change}"

    @classmethod
    def log_change(cls, user: Viewer | None, subject: str, change: str) -> None:
        cls.objects.create(user=user.username if user else "", subject=subject, change=change)
