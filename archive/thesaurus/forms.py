"""A form field that selects a term."""

from typing import Any

from django import forms

from archive.thesaurus.models import Term
from archive.thesaurus.selectors import find_term


class TermField(forms.CharField):
    """Accepts a label or URI. Include `thesaurus/includes/term_autocomplete.html` for autocompletion."""

    widget = forms.TextInput({"list": "terms", "autocomplete": "off"})

    def clean(self, value: Any) -> Term | None:
        name = super().clean(value)
        return find_term(name) if name else None
