"""Django admin pages for users, tokens and the audit log."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import QuerySet
from django.forms import ModelForm
from django.http import HttpRequest
from django.shortcuts import redirect

from archive.accounts.models import AuditLogEntry, Role, Token, User
from archive.accounts.services import (
    LastAdminError,
    build_password_path,
    check_admin_remains,
    clear_inaccessible_assignments,
    delete_users,
    get_site_url,
)

admin.site.unregister(Group)  # `User.role` replaces groups.


class UserForm(ModelForm[User]):
    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if values.get("role") != Role.ADMIN or not values.get("is_active"):
            check_admin_remains([self.instance])
        return values


@admin.register(User)
class UserAdmin(admin.ModelAdmin[User]):
    form = UserForm
    fields = list_display = ("username", "name", "email", "role", "is_active")
    list_filter = ["role", "is_active"]
    search_fields = ["username", "name", "email"]
    actions = ["show_password_links"]

    def save_model(self, request: HttpRequest, obj: User, form: ModelForm[User], change: bool) -> None:
        if not change:
            obj.set_unusable_password()
        super().save_model(request, obj, form, change)
        if not change or {"role", "is_active"} & set(form.changed_data):
            AuditLogEntry.log_change(
                request.user, f"user {obj.username}", obj.role if obj.is_active else "may not sign in"
            )
            clear_inaccessible_assignments(obj)
        if not change:
            self.show_password_links(request, User.objects.filter(pk=obj.pk))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        check_admin_remains(objs)
        objects, counts, missing_permissions, protected = super().get_deleted_objects(objs, request)
        # `TokenAdmin` forbids deletion so that revocation is logged. Deleting the user is logged too.
        return objects, counts, missing_permissions - {Token._meta.verbose_name}, protected

    def delete_model(self, request: HttpRequest, obj: User) -> None:
        delete_users([obj], request.user)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        delete_users(queryset, request.user)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return self.report_last_admin_error(super().delete_view, request, *args, **kwargs)

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return self.report_last_admin_error(super().response_action, request, *args, **kwargs)

    def report_last_admin_error(self, view: Any, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Call `view` in a transaction, and show a `LastAdminError` as a message on the list of users."""
        try:
            with transaction.atomic():
                return view(request, *args, **kwargs)
        except LastAdminError as error:
            messages.error(request, error.message)
            return redirect("admin:accounts_user_changelist")

    @admin.action(description="Show one-time links for setting a password")
    def show_password_links(self, request: HttpRequest, users: QuerySet[User]) -> None:
        for user in users:
            link = get_site_url(request) + build_password_path(user)
            self.message_user(request, f"Send {user} this link to set a password: {link}")


class ReadOnlyAdminMixin:
    """Disables adding, changing and deleting rows in the admin."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False


@admin.register(Token)
class TokenAdmin(ReadOnlyAdminMixin, admin.ModelAdmin[Token]):
    list_display = ["__str__", "user", "created_at"]
    actions = ["revoke"]

    @admin.action(description="Revoke the selected tokens")
    def revoke_tokens(self, request: HttpRequest, tokens: QuerySet[Token]) -> None:
        for token in tokens:
            token.revoke(request.user)


@admin.register(AuditLogEntry)
class AuditLogEntryAdmin(ReadOnlyAdminMixin, admin.ModelAdmin[AuditLogEntry]):
    list_display = ["created_at", "user", "subject", "change"]
    search_fields = ["user", "subject", "change"]
