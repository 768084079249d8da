"""Forms for uploading files, editing a draft batch and linking media."""

import secrets
from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.core.validators import URLValidator

from archive.formats import limits
from archive.formats.readers import sheets
from archive.imports.models import TABLE_TYPES, ImportBatch, Upload
from archive.imports.services import changeset

OPTION_FIELDS = ["collection", "access", "show_suggestions", "broadcasts"]
validate_http_url = URLValidator(["http", "https"])


class OptionsForm(forms.ModelForm[ImportBatch]):
    class Meta:
        model = ImportBatch
        fields = OPTION_FIELDS
        widgets = {"collection": forms.TextInput({"list": "collections", "autocomplete": "off"})}

    def get_options(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in OPTION_FIELDS}


class UploadForm(OptionsForm):
    """The upload form. The template renders the file inputs, so an empty file reaches the report."""

    token = forms.CharField(required=False, widget=forms.HiddenInput, initial=secrets.token_urlsafe)

    def get_uploaded_files(self) -> list[UploadedFile]:
        return self.files.getlist("files")

    def clean(self) -> None:
        if not self.get_uploaded_files():
            raise forms.ValidationError("Choose files or a folder first.")


class RevisionForm(forms.Form):
    """The revision of the batch or recording that the page showed."""

    revision = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)


class DraftForm(OptionsForm):
    """The batch's options, a field for each sheet column, each table's type and each file's pair."""

    revision = RevisionForm.base_fields["revision"]

    def __init__(
        self, *args: Any, columns: dict[str, str], visible_uploads: Iterable[Upload], **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        # Named by digest, not by index, because a stale page may list other columns.
        self.columns = {f"column-{changeset.compute_digest(column)}": column for column in columns}
        choices = [("", "Store unmapped"), *sheets.FIELD_LABELS.items()]
        for name, column in self.columns.items():
            self.fields[name] = forms.ChoiceField(
                choices=choices, label=column, initial=columns[column], required=False
            )
        self.pairs: dict[str, int] = {}
        self.file_types: dict[str, int] = {}
        visible_ids = {upload.pk for upload in visible_uploads}
        for upload in self.instance.uploads.all():
            if (name := f"pair-{upload.pk}") in self.data:
                self.pairs[name] = upload.pk
                self.fields[name] = forms.CharField(required=False, max_length=300)
            name = f"type-{upload.pk}"
            is_visible = upload.pk in visible_ids or upload.role == Upload.Role.SHEET or name in self.data
            if upload.detected_type and is_visible:
                self.file_types[name] = upload.pk
                detected = ("", f"Detected: {upload.get_detected_type_display().lower()}")
                self.fields[name] = forms.ChoiceField(
                    choices=[detected, *TABLE_TYPES.items()],
                    label=upload.relative_name,
                    initial=upload.file_type,
                    required=False,
                )
        if self.is_bound:  # A choice that the submitted page did not have retains its stored value.
            self.data = {name: self[name].initial for name in (*self.columns, *self.file_types)} | dict(
                self.data.items()
            )

    def get_option_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in OPTION_FIELDS]

    def get_column_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.columns]

    def get_type_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.file_types]

    def get_options(self) -> dict[str, Any]:
        data = self.cleaned_data
        columns = {column: data[name] for name, column in self.columns.items() if name in self.changed_data}
        return super().get_options() | {
            "revision": data["revision"],
            "columns": self.instance.columns | columns,
            "pairs": {pk: data[name] for name, pk in self.pairs.items()},
            "file_types": {pk: data[name] for name, pk in self.file_types.items()},
        }


class FileForm(RevisionForm):
    file = forms.FileField(label="Transcript, audio or video file")


class LinkForm(forms.Form):
    url = forms.CharField(
        label="Audio or video URL",
        max_length=2000,
        validators=[validate_http_url],
        widget=forms.URLInput,
        help_text="A file on a web server, or a page on a host such as YouTube. Earmark cannot restrict it.",
    )
    minutes = forms.FloatField(
        label="Duration in minutes",
        required=False,
        min_value=0,
        max_value=limits.MAX_SECONDS // 60,
        help_text="Needed only if another part follows it.",
    )
    video = forms.BooleanField(label="This is a video", required=False)
