"""The review queue's filter form, shared by the page and the API."""

from typing import Any

from django import forms
from django.http import QueryDict

from archive.accounts.models import User
from archive.indexing.selectors.review_queue import QueueScope
from archive.recordings.models import Collection
from archive.thesaurus.forms import TermField
from archive.thesaurus.models import Term


class QueueFilterForm(forms.Form):
    collection = forms.ModelChoiceField(
        Collection.objects.none(), required=False, empty_label="All collections"
    )
    mine = forms.BooleanField(label="Assigned to me", required=False)
    term = forms.ModelChoiceField(Term.objects.all(), required=False)
    named = TermField(label="Filter by term", required=False)
    after = forms.IntegerField(required=False, min_value=0, max_value=2**62)

    def __init__(self, query: QueryDict, user: User) -> None:
        super().__init__(query)
        self.user = user
        collection_field: Any = self.fields["collection"]
        collection_field.queryset = Collection.objects.all() if user.is_archivist else user.collections.all()

    def get_scope(self) -> QueueScope:
        return QueueScope(self.user, self.cleaned_data.get("collection"), self.cleaned_data["mine"])
