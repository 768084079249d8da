"""Filters and orders the list of recordings, for the page and the API, using redacted text."""

from functools import cached_property
from typing import Any

import django_filters
from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Coalesce, Lower, NullIf
from django.http import QueryDict

from archive.accounts.models import Role, Viewer, has_role
from archive.recordings.models import Access, Collection, Permission, Recording
from archive.recordings.redaction import redact_recordings
from archive.recordings.selectors import select_assignable_users, select_listed_collections

SEARCHED_FIELDS = ("title", "narrator", "accession")
STAFF_FILTERS = ("access", "review", "assignee")


class RecordingFilter(django_filters.FilterSet):
    q = django_filters.CharFilter(
        label="Title, narrator or accession number", max_length=200, method="filter_by_words"
    )
    collection = django_filters.ModelChoiceFilter(
        queryset=Collection.objects.none(), label="Collection", empty_label="All collections"
    )
    kind = django_filters.ChoiceFilter(label="Kind", choices=Recording.Kind.choices, empty_label="All kinds")
    access = django_filters.ChoiceFilter(
        label="Visibility", choices=Access.choices, empty_label="Any visibility"
    )
    review = django_filters.ChoiceFilter(
        label="Review", choices=Recording.Review.choices, empty_label="Any review status"
    )
    assignee = django_filters.ModelChoiceFilter(
        queryset=select_assignable_users(), label="Assignee", empty_label="Any assignee"
    )
    order = django_filters.ChoiceFilter(
        label="Order",
        choices=[("date", "By date"), ("added", "Newest first")],
        empty_label="By title",
        method="apply_order",
    )

    def __init__(self, query: QueryDict, viewer: Viewer) -> None:
        super().__init__(query, Recording.objects.visible_to(viewer, Permission.LIST))
        self.viewer = viewer
        for name in () if has_role(viewer, Role.INDEXER) else STAFF_FILTERS:
            del self.filters[name]
        self.form.fields["collection"].queryset = select_listed_collections(viewer)

    @cached_property
    def redacted_copies(self) -> dict[int, Recording]:
        """Redacted copies, by id, of the listed recordings whose metadata may be masked for the viewer."""
        if has_role(self.viewer, Role.ARCHIVIST):
            return {}
        restricted_recordings = self.queryset.filter(
            Q(has_restricted_name=True) | Q(restriction_revision__gt=0)
        )
        recordings = redact_recordings(self.viewer, restricted_recordings)
        return {recording.pk: recording for recording in recordings if recording.is_redacted_copy}

    def get_recordings(self) -> QuerySet[Recording]:
        """Return the unredacted rows: pass them through `redact_recordings` before display."""
        if not self.is_valid():
            return Recording.objects.none()
        recordings, values = self.qs, self.form.cleaned_data
        if values.get("review") or values.get("assignee"):
            recordings = recordings.visible_to(self.viewer, Permission.EDIT)
        if not values["order"]:
            # By kind first, so that news files do not precede the interviews.
            recordings = recordings.order_by("kind", self.build_title_expression(), "pk")
        return recordings.select_related("collection", "assignee")

    def build_title_expression(self) -> Lower:
        stored_title = Coalesce(NullIf("title", Value(""), output_field=TextField()), "accession")
        redacted_titles = [When(pk=pk, then=Value(str(copy))) for pk, copy in self.redacted_copies.items()]
        return Lower(Case(*redacted_titles, default=stored_title, output_field=TextField()))

    def apply_order(self, recordings: QuerySet[Recording], name: str, order: str) -> QuerySet[Recording]:
        return recordings.order_by("sort_date", "pk") if order == "date" else recordings.order_by("-pk")

    def filter_by_words(self, recordings: QuerySet[Recording], name: str, query: str) -> QuerySet[Recording]:
        """Match in Python, because SQL can neither redact nor, on SQLite, ignore accents."""
        from classify.text import fold_text  # Deferred: it imports SciPy, which most commands do not need.

        words, matching_ids = fold_text(query).split(), []
        values: Any
        for pk, *values in recordings.order_by().values_list("pk", *SEARCHED_FIELDS):
            if copy := self.redacted_copies.get(pk):
                values = [getattr(copy, field_name) for field_name in SEARCHED_FIELDS]
            text = fold_text(" ".join(values))
            if all(word in text for word in words):
                matching_ids.append(pk)
        return recordings.filter(pk__in=matching_ids)
