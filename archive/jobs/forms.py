"""Forms for starting and scheduling jobs."""

from typing import Any

from django import forms
from django.apps import apps
from django.db.models import QuerySet
from django.utils import timezone

from archive.jobs import job_types
from archive.jobs.models import Schedule


def get_collections() -> QuerySet[Any]:
    """Return all collections. The model is looked up by name, because `recordings` is a higher layer."""
    return apps.get_model("recordings.Collection").objects.all()


def get_collection_choices() -> list[tuple[Any, str]]:
    return [("", "The whole archive"), *get_collections().values_list("pk", "name")]


def get_job_type_choices() -> list[tuple[str, str]]:
    return [(name, f"{name}: {description}") for name, description in job_types.list_manual_job_types()]


class JobForm(forms.Form):
    kind = forms.ChoiceField(label="Job", choices=get_job_type_choices)
    collection = forms.TypedChoiceField(
        label="Scope", choices=get_collection_choices, coerce=int, empty_value=None, required=False
    )


class ScheduleForm(JobForm, forms.ModelForm[Schedule]):
    class Meta:
        model = Schedule
        fields = ["kind", "collection", "hours", "next_run_at"]
        widgets = {"next_run_at": forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.auto_id = "schedule_%s"
        self.fields["next_run_at"].label = f"Next run ({timezone.get_current_timezone_name()})"
