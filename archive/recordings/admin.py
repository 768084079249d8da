"""The admin page of the institution. Recordings are edited in their own views, which maintain revisions."""

from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest

from archive.accounts.models import AuditLogEntry
from archive.recordings.models import Institution


@admin.register(Institution)
class InstitutionAdmin(admin.ModelAdmin[Institution]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return not Institution.objects.exists()

    def save_model(
        self, request: HttpRequest, obj: Institution, form: ModelForm[Institution], change: bool
    ) -> None:
        obj.pk = 1
        super().save_model(request, obj, form, change)
        if "allow_search_engines" in form.changed_data:
            AuditLogEntry.log_change(
                request.user, "search engines", "allowed" if obj.allow_search_engines else "disallowed"
            )
