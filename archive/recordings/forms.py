"""Forms for metadata, access settings, collections, bulk changes and restrictions."""

import re
from typing import Any, Self

from django import forms
from django.db.models import Q
from django.forms.widgets import ChoiceWidget

from archive.accounts.models import Role, User
from archive.recordings.locking import FieldConflictError
from archive.recordings.models import Access, Collection, Recording
from archive.recordings.selectors import select_assignable_users
from archive.recordings.services import metadata

SUGGESTIONS_HELP_TEXT = (
    "An incorrect suggestion can harm a narrator. This setting applies to the whole collection. "
    "Sensitive terms appear only after they are confirmed."
)


def split_lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


class LinesField(forms.CharField):
    """A list of strings, edited as one item per line."""

    widget = forms.Textarea(attrs={"rows": 3})

    def prepare_value(self, value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return split_lines(super().clean(value))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return split_lines(initial or "") != split_lines(data or "")


class ChangedFieldsForm(forms.BaseForm):
    """Returns only the fields changed since the page was rendered, so concurrent edits are preserved."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            field.show_hidden_initial = True

    def get_changes(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


class RevisionForm(ChangedFieldsForm, forms.ModelForm[Any]):
    """Submits the changed fields together with the instance's revision at the time the page was rendered."""

    revision = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["revision"] = self.instance.revision
        self.fields["revision"].show_hidden_initial = False

    def get_changes(self) -> dict[str, Any]:
        return super().get_changes() | {"revision": self.cleaned_data["revision"]}

    def rebase_onto(self, current_form: Self, conflict: FieldConflictError) -> Self:
        """Bind the unbound `current_form` to the stored values, overlaid with this form's changed fields.

        Each conflicting field gets an error that quotes its stored value. Submitting again succeeds.
        """
        data = {field.html_initial_name: field.value() for field in current_form}
        data |= {field.name: field.value() for field in current_form}
        stored_texts = {name: format_value(current_form[name], data[name]) for name in conflict.field_names}
        data |= {name: self[name].data for name in self.changed_data if name != "revision"}
        current_form.data, current_form.is_bound = data, True
        for name, stored_text in stored_texts.items():
            action = "replace that with your value" if name in self.changed_data else "loosen access anyway"
            current_form.add_error(
                name,
                f"Since you opened this page, this has been changed to “{stored_text}”. "
                f"Save again to {action}.",
            )
        return current_form


def format_value(field: forms.BoundField, value: Any) -> str:
    """Return a field's `value` as the page displays it: a choice by its label."""
    if isinstance(field.field.widget, ChoiceWidget):
        selected_keys = {str(item) for item in (value if isinstance(value, list) else [value])}
        return ", ".join(str(label) for key, label in field.field.widget.choices if str(key) in selected_keys)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "" if value is None else str(value)


class DescriptionForm(RevisionForm):
    subjects = LinesField(required=False, help_text="One per line.")
    keywords = LinesField(required=False, help_text="One per line.")
    assignee = forms.ModelChoiceField(select_assignable_users(), required=False, empty_label="Nobody")

    class Meta:
        model = Recording
        fields = metadata.DESCRIPTIVE_FIELDS + metadata.ARCHIVIST_ONLY_FIELDS
        widgets = {
            **dict.fromkeys(["title", "narrator", "interviewer", "source", "date"], forms.TextInput),
            **dict.fromkeys(["description", "rights"], forms.Textarea(attrs={"rows": 4})),
        }

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in () if user.is_archivist else metadata.ARCHIVIST_ONLY_FIELDS:
            del self.fields[name]


def remove_field_without_choices(form: forms.BaseForm, name: str) -> None:
    """Remove the model choice field `name` from `form` if its queryset is empty."""
    field: Any = form.fields[name]
    if not field.queryset.exists():
        del form.fields[name]


class AccessForm(RevisionForm):
    """The access settings and a name to restrict. They are one form, so that no button discards either."""

    show_suggestions = forms.BooleanField(
        label="Show unreviewed suggestions", required=False, help_text=SUGGESTIONS_HELP_TEXT
    )
    readers = forms.ModelMultipleChoiceField(
        User.objects.none(),
        label="Additional readers",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="These users may read it regardless of its visibility. Seals and restrictions apply.",
    )
    phrase = forms.CharField(
        label="Name to restrict",
        required=False,
        max_length=200,
        help_text="The next page shows where it occurs and asks you to confirm.",
    )
    field_order = ["access", "show_suggestions", "media_withheld"]

    class Meta:
        model = Recording
        fields = [*metadata.ACCESS_FIELDS, "readers"]
        labels = {"access": "Visible to"}
        help_texts = {
            "sealed": "Those who may read it see only its title, narrator, date and collection. "
            "A staff-only recording is not listed outside staff, sealed or not.",
            "sealed_until": "When archivists are reminded to review the seal. It never expires.",
        }
        widgets = {"sealed_until": forms.DateInput({"type": "date"}, format="%Y-%m-%d")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["show_suggestions"] = self.instance.collection.show_suggestions
        readers: Any = self.fields["readers"]
        readers.queryset = User.objects.filter(
            Q(role__in=[Role.SEARCHER, Role.INDEXER]) | Q(pk__in=self.instance.readers.values("pk"))
        )
        remove_field_without_choices(self, "readers")

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        # Clearing only the checkbox removes the seal together with its date.
        is_unsealing = "sealed" in self.changed_data and "sealed_until" not in self.changed_data
        if values.get("sealed_until") and not values["sealed"] and not is_unsealing:
            self.add_error("sealed_until", "A date does not seal it. Select Sealed, or clear the date.")
        return values

    def get_changes(self) -> dict[str, Any]:
        return {name: value for name, value in super().get_changes().items() if name != "phrase"}


class CollectionForm(RevisionForm):
    indexers = forms.ModelMultipleChoiceField(
        User.objects.filter(role=Role.INDEXER), required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Collection
        fields = ["name", "description", "show_suggestions", "segment_words", "indexers"]
        widgets = {"name": forms.TextInput, "description": forms.Textarea(attrs={"rows": 4})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        remove_field_without_choices(self, "indexers")


class BulkChangeForm(forms.Form):
    """The new values of a bulk change. An empty field is not changed."""

    access = forms.ChoiceField(
        label="Visibility", choices=[("", "No change"), *Access.choices], required=False
    )
    show_suggestions = forms.NullBooleanField(
        label="Unreviewed suggestions",
        required=False,
        widget=forms.Select(
            choices=[("", "No change"), (True, "Show, marked as automatic"), (False, "Staff only")]
        ),
        help_text=SUGGESTIONS_HELP_TEXT,
    )
    collection = forms.ModelChoiceField(Collection.objects.all(), required=False, empty_label="No change")
    review = forms.ChoiceField(choices=[("", "No change"), *Recording.Review.choices], required=False)
    assignee = forms.ModelChoiceField(select_assignable_users(), required=False, empty_label="No change")
    interviewer = forms.CharField(required=False)
    language = forms.CharField(required=False, max_length=35)
    description = forms.CharField(required=False)
    rights = forms.CharField(required=False)

    def get_changes(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}

    def clean(self) -> dict[str, Any]:
        if not self.errors and not self.get_changes():
            raise forms.ValidationError("Choose what to change.")
        return self.cleaned_data

    def describe_changes(self) -> list[tuple[str, str]]:
        """Return the label and the displayed new value of each field that is set."""
        return [
            (str(self[name].label), format_value(self[name], self[name].value()))
            for name in self.get_changes()
        ]


class RevisionsField(forms.CharField):
    """Recording revisions by id, as `id:revision` pairs in one value: a request's field count is limited."""

    widget = forms.HiddenInput

    def prepare_value(self, value: Any) -> Any:
        return (
            " ".join(f"{pk}:{revision}" for pk, revision in value.items())
            if isinstance(value, dict)
            else value
        )

    def clean(self, value: Any) -> dict[int, int]:
        pairs = re.findall(r"\b([0-9]{1,18}):([0-9]{1,18})\b", super().clean(value))
        return {int(pk): int(revision) for pk, revision in pairs}


class SelectionForm(forms.Form):
    """The recordings, with their revisions, that a confirmation page previewed."""

    revisions = RevisionsField(required=False)


class RestrictionForm(forms.Form):
    """A word range of the transcript, or a name (`phrase`)."""

    first_word = forms.IntegerField(required=False)
    end_word = forms.IntegerField(required=False)
    revision = forms.IntegerField(required=False)
    phrase = forms.CharField(required=False, max_length=200)
    reason = forms.CharField(required=False)

    def clean(self) -> dict[str, Any]:
        if not self.errors and not self.cleaned_data["phrase"] and self.cleaned_data["end_word"] is None:
            raise forms.ValidationError("Nothing was restricted. Enter a name, or select words.")
        return self.cleaned_data


class NameRestrictionForm(forms.Form):
    name = forms.CharField(
        max_length=200,
        help_text="The full name. Its inverted form, the surname alone and possessives are covered too.",
    )
    scope = forms.ChoiceField(label="Applies to", required=False)  # Its choices depend on the request.
    pseudonym = forms.CharField(
        max_length=100, required=False, help_text="Optional. Shown in brackets in place of the name."
    )
    reason = forms.CharField(required=False, help_text="Optional. Only staff see it.")

    def __init__(self, *args: Any, recording: Recording | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.scopes: dict[str, dict[str, Any]] = {"": {}}
        choices = [("", "The whole archive")]
        if recording:
            self.scopes["recording"] = {"recording": recording}
            choices.insert(0, ("recording", f"Recording: {recording}"))
        for collection in Collection.objects.all():
            self.scopes[f"collection-{collection.pk}"] = {"collection": collection}
            choices.append((f"collection-{collection.pk}", f"Collection: {collection}"))
        self.fields["scope"] = forms.ChoiceField(label="Applies to", choices=choices, required=False)

    def get_rule_fields(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        return self.scopes[fields.pop("scope")] | fields


class PseudonymForm(forms.Form):
    pseudonym = NameRestrictionForm.base_fields["pseudonym"]
    reason = NameRestrictionForm.base_fields["reason"]
    revision = forms.IntegerField(widget=forms.HiddenInput)


class NameExceptionForm(forms.Form):
    recording = forms.ModelChoiceField(Recording.objects.all())
    first_word = forms.IntegerField(required=False)
    end_word = forms.IntegerField(required=False)
    text = forms.CharField(required=False)
    revision = forms.IntegerField()
