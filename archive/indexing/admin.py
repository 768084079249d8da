"""Read-only admin pages for trained models and nominations, which are edited on their own pages."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from archive.indexing.models import Nomination, TrainedModel


class ReadOnlyAdmin(admin.ModelAdmin[Any]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(TrainedModel)
class TrainedModelAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "state", "created_at", "segment_count", "decision_count", "precision_delta"]
    exclude = ["file", "validation_model_file"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Nomination)
class NominationAdmin(ReadOnlyAdmin):
    """Deleting a declined nomination allows the `propose` job to create it again."""

    list_display = ["label", "origin", "outcome", "user", "created_at"]
    list_filter = ["outcome", "origin"]
    search_fields = ["label"]
