"""Form that selects a collection and a format to export."""

from django import forms

from archive.exports import services
from archive.recordings.models import Collection


class ExportForm(forms.Form):
    collection = forms.ModelChoiceField(
        Collection.objects.all(), required=False, empty_label="The whole archive"
    )
    to = forms.ChoiceField(label="Format", choices=list(services.FORMAT_LABELS.items()), initial="jsonl")
    unredacted = forms.BooleanField(label="Include restricted words", required=False)
