"""Forms for importing a thesaurus and editing terms, facets and nominations."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict

from archive.formats.concepts import Thesaurus
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.limits import check_size
from archive.formats.readers.thesauri import read_thesaurus
from archive.recordings.forms import ChangedFieldsForm, LinesField, split_lines
from archive.thesaurus.forms import TermField
from archive.thesaurus.models import BroaderRelation, Facet, Term
from archive.thesaurus.services import editing

MAX_LABEL_LENGTH = 300
MAX_SUGGESTIONS_LIMIT = 50


def read_upload(file: UploadedFile) -> Thesaurus:
    with annotate_errors(file=str(file.name)):
        check_size(file.size or 0)
    return read_thesaurus(str(file.name), file.read())


def build_facet_field(**options: Any) -> forms.ModelChoiceField[Facet]:
    return forms.ModelChoiceField(Facet.objects.all(), empty_label=None, **options)


class ThesaurusUploadForm(forms.Form):
    file = forms.FileField(help_text="SKOS (Turtle or RDF/XML), CSV, XLSX, or a plain list of terms.")
    overwrite = forms.BooleanField(label="Overwrite staff edits", required=False)

    def clean_file(self) -> Thesaurus:
        try:
            return read_upload(self.cleaned_data["file"])
        except FormatError as error:
            raise forms.ValidationError(str(error)) from error


def normalize_value(field: forms.Field, value: Any) -> list[str]:
    """Return a stored or submitted value of `field` as a list of strings, for comparison."""
    if isinstance(field, forms.BooleanField):
        return [str(field.to_python(value))]
    if isinstance(value, list):
        return value
    text = "" if value is None else str(value)
    return split_lines(text) if isinstance(field, LinesField) else text.strip().splitlines()


class TermForm(ChangedFieldsForm, forms.Form):
    revision = forms.IntegerField(required=False, min_value=0, widget=forms.HiddenInput)
    label = forms.CharField(max_length=MAX_LABEL_LENGTH)
    synonyms = LinesField(
        required=False,
        max_length=100_000,
        widget=forms.Textarea({"rows": 4}),
        help_text="One per line. The words that narrators actually use improve suggestions most.",
    )
    scope_note = forms.CharField(required=False, max_length=20_000, widget=forms.Textarea({"rows": 3}))
    facet = build_facet_field()
    retained_parents = forms.MultipleChoiceField(
        label="Broader terms",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Clear a checkbox to remove that broader term.",
    )
    parent = TermField(label="Add broader term", required=False)
    hierarchy = forms.ChoiceField(
        label="Relationship",
        required=False,
        choices=[
            ("broader", "Narrower term"),
            ("is-a", "Kind of"),
            ("part-whole", "Part of"),
        ],
    )
    sensitive = forms.BooleanField(required=False, help_text="Public only where it is confirmed.")
    barred = forms.BooleanField(
        label="Excluded from suggestions", required=False, help_text="Indexers can still assign it."
    )
    unlisted = forms.BooleanField(
        required=False, help_text="Visible only to staff until a public recording uses it."
    )
    withdrawn = forms.BooleanField(
        label="Retired", required=False, help_text="Never suggested or assigned. Existing decisions are kept."
    )

    def __init__(self, data: Any, term: Term | None = None) -> None:
        super().__init__(data)
        self.is_new = term is None
        self.conflicting_labels: list[str] = []
        self.conflict_notes: list[str] = []
        links = term.parent_links.select_related("parent") if term else ()
        self.links = {f"{link.parent_id} {link.hierarchy}": link for link in links}
        parents_field: Any = self.fields["retained_parents"]
        parents_field.choices = [(pk, f"{link.parent} ({link.hierarchy})") for pk, link in self.links.items()]
        if not self.links:
            del self.fields["retained_parents"]
        if term is None:
            del self.fields["withdrawn"], self.fields["revision"]
            return
        if term.is_drafted and term.unlisted:
            self.fields[
                "unlisted"
            ].help_text += " If you clear this, the term stays public regardless of its recordings."
        self.initial = {name: getattr(term, name) for name in self.fields if hasattr(term, name)}
        self.initial |= {
            "synonyms": "\n".join(map(str, editing.get_synonyms(term))),
            "retained_parents": list(self.links),
        }
        if isinstance(data, QueryDict) and data.get("revision", str(term.revision)) != str(term.revision):
            self.data = self.rebase_data(data)

    def rebase_data(self, data: QueryDict) -> QueryDict:
        """Apply the user's changes in `data` to the current term, and note the fields in conflict."""
        rebased_data = data.copy()
        for name, field in self.fields.items():
            if name not in self.initial:
                continue
            current_value, initial_name = self.initial[name], self.add_initial_prefix(name)
            current_value = current_value.pk if isinstance(current_value, Facet) else current_value
            base_values = field.hidden_widget().value_from_datadict(data, self.files, initial_name)
            submitted_values = field.widget.value_from_datadict(data, self.files, name)
            base_values, submitted_values, stored_values = (
                normalize_value(field, value) for value in (base_values, submitted_values, current_value)
            )
            if submitted_values in (base_values, stored_values) or name == "revision":
                merged_values = stored_values
            elif base_values == stored_values:
                merged_values = submitted_values
            else:
                self.conflicting_labels.append(str(self[name].label).lower())
                merged_values = submitted_values
                if name in ("synonyms", "retained_parents"):
                    merged_values = [
                        item for item in stored_values if item in submitted_values or item not in base_values
                    ]
                    merged_values += [
                        item
                        for item in submitted_values
                        if item not in base_values and item not in stored_values
                    ]
                else:
                    self.conflict_notes.append(f"Their {self.conflicting_labels[-1]}: “{self.initial[name]}”")
            for key, values in ((name, merged_values), (initial_name, stored_values)):
                rebased_data.setlist(key, values if name == "retained_parents" else ["\n".join(values)])
        return rebased_data

    def clean(self) -> None:
        if self.conflicting_labels:
            summary = (
                f"Not saved: another user also changed the {' and '.join(self.conflicting_labels)}. "
                "Check the form against their changes, and save again."
            )
            raise forms.ValidationError([summary, *self.conflict_notes])

    def get_service_arguments(self) -> dict[str, Any]:
        """Return the arguments of `services.create_term` or `services.update_term`."""
        cleaned_data = self.cleaned_data
        arguments = (
            dict(cleaned_data) if self.is_new else self.get_changes() | {"revision": cleaned_data["revision"]}
        )
        if arguments.keys() & {"retained_parents", "parent"}:
            parents = [
                (self.links[pk].parent, self.links[pk].hierarchy)
                for pk in cleaned_data.get("retained_parents", ())
            ]
            if cleaned_data["parent"]:
                parents.append(
                    (cleaned_data["parent"], cleaned_data["hierarchy"] or BroaderRelation.Hierarchy.BROADER)
                )
            arguments["parents"] = parents
        if "scope_note" in arguments:
            arguments["scope_note"] = arguments["scope_note"].replace("\r\n", "\n")
        return {
            name: value
            for name, value in arguments.items()
            if name not in ("retained_parents", "parent", "hierarchy")
        }


class MergeForm(forms.Form):
    into = TermField(label="Merge into")


class FacetForm(forms.ModelForm[Facet]):
    max_suggestions = forms.IntegerField(
        label="Maximum suggestions", min_value=0, max_value=MAX_SUGGESTIONS_LIMIT, initial=4
    )

    class Meta:
        model = Facet
        fields = ["name", "max_suggestions"]


class MoveToFacetForm(forms.Form):
    branch = TermField(label="Term, with its narrower terms", required=False)
    scheme = forms.ChoiceField(label="Or a whole scheme", required=False)
    facet = build_facet_field(label="Target facet")

    def __init__(self, data: Any = None) -> None:
        super().__init__(data)
        schemes = (
            Term.objects.exclude(scheme="").order_by("scheme").values_list("scheme", "scheme").distinct()
        )
        scheme_field: Any = self.fields["scheme"]
        scheme_field.choices = [("", "—"), *schemes]
        if len(scheme_field.choices) == 1:
            del self.fields["scheme"]


class NominationForm(forms.Form):
    label = forms.CharField(label="Term", max_length=MAX_LABEL_LENGTH)
    facet = build_facet_field()
    note = forms.CharField(
        label="Reason", required=False, max_length=5000, widget=forms.Textarea({"rows": 3})
    )


class ApprovalForm(forms.Form):
    label = forms.CharField(max_length=MAX_LABEL_LENGTH, required=False)
    facet = build_facet_field(required=False)
    parent = TermField(label="Broader term", required=False)
    synonym_of = TermField(label="Or add as a synonym of", required=False)
