"""Paginated term lists, selected by label prefix, initial or position in a hierarchy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.http import Http404, QueryDict
from rest_framework import serializers

from archive.core.http import get_validated_data
from archive.search.aggregation import build_term_count
from archive.search.params import build_id_field, build_text_field
from archive.search.query_suggestions import autocomplete_terms
from archive.search.scope import SearchScope
from archive.terms.selectors.trees import ALL_HIERARCHIES, HIERARCHY_TITLES, get_browse_index


class TermListParamsSerializer(serializers.Serializer[Any]):
    q = build_text_field("Prefixes of any words of a label or synonym.")
    letter = build_text_field("Terms and synonyms with this initial.")
    hierarchy = serializers.ChoiceField(
        list(HIERARCHY_TITLES), required=False, help_text="The top terms of this hierarchy."
    )
    under = build_id_field("The narrower terms of this term id.")
    facet = build_text_field("Only terms of this facet, such as `place`.")
    page = serializers.IntegerField(default=1, min_value=1, max_value=1_000_000)
    page_size = serializers.IntegerField(required=False, min_value=1, max_value=1000)


class TermListItem(NamedTuple):
    id: int
    uri: str
    label: str
    facet: str
    segment_count: int
    synonym: str
    qualifier: str
    narrower: int
    withdrawn: bool


@dataclass
class TermListQuery:
    scope: SearchScope
    page: int
    page_size: int
    q: str = ""
    letter: str = ""
    hierarchy: str = ""
    under: int | None = None
    facet: str = ""

    @classmethod
    def from_query_params(
        cls, scope: SearchScope, query_params: QueryDict, page_size: int
    ) -> "TermListQuery":
        params = get_validated_data(TermListParamsSerializer(data=query_params))
        params.setdefault("page_size", page_size)
        return cls(scope, **params)

    def get_page(self) -> tuple[int, list[TermListItem]]:
        """Return the total number of matching terms, and the items on the requested page."""
        thesaurus, end = self.scope.thesaurus, self.page * self.page_size
        if self.q:
            total_count, completions = autocomplete_terms(self.scope, self.q, end, self.facet)
            rows: Sequence[tuple[int, str]] = [
                (completion.term_id, completion.synonym) for completion in completions
            ]
        else:
            rows = [
                row for row in self.get_ordered_rows() if self.facet in ("", thesaurus.concepts[row[0]].facet)
            ]
            total_count = len(rows)
        browse_index = get_browse_index(thesaurus)
        children = browse_index.trees[self.hierarchy or ALL_HIERARCHIES].children
        return total_count, [
            TermListItem(
                *build_term_count(thesaurus, pk, self.scope.term_counts[pk]),
                synonym,
                browse_index.get_qualifier(pk),
                len(children.get(pk, ())),
                thesaurus.concepts[pk].withdrawn,
            )
            for pk, synonym in rows[end - self.page_size : end]
        ]

    def get_ordered_rows(self) -> list[tuple[int, str]]:
        """Return (term id, synonym or "") for each term selected by `letter`, `hierarchy` and `under`."""
        browse_index = get_browse_index(self.scope.thesaurus)
        if self.letter:
            entries = browse_index.entries_by_initial.get(self.letter.upper(), [])
            return [(entry.term_id, entry.text * entry.is_synonym) for entry in entries]
        tree = browse_index.trees[self.hierarchy or ALL_HIERARCHIES]
        if self.under is None:
            return [(pk, "") for pk in (tree.root_ids if self.hierarchy else browse_index.active_ids)]
        if self.under not in browse_index.rank:
            raise Http404
        return [(pk, "") for pk in tree.children.get(self.under, ())]
