"""The data of a term's detail page and its API resource."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from django.http import Http404

from archive.formats.concepts import ConceptLabel
from archive.search.aggregation import TermCount, build_term_count
from archive.search.index import schema
from archive.search.index.schema import build_boolean_query, build_term_query
from archive.search.scope import SearchScope
from archive.terms.selectors.trees import ALL_HIERARCHIES, get_browse_index
from archive.thesaurus.snapshot import find_active_term_ids

MIN_CURVE_SEGMENTS = 3


class HierarchyGroup(NamedTuple):
    hierarchy: str
    terms: list[TermCount]


class DensityCurve(NamedTuple):
    segment_count: int
    density: list[float]


class TermProfile:
    def __init__(self, scope: SearchScope, pk: int) -> None:
        if pk not in scope.thesaurus.concepts:
            raise Http404
        self.scope, self.thesaurus, self.pk = scope, scope.thesaurus, pk
        self.concept, self.browse_index = self.thesaurus.concepts[pk], get_browse_index(self.thesaurus)
        self.term = self.build_term_counts([pk])[0]

    def build_term_counts(self, term_ids: Iterable[int]) -> list[TermCount]:
        sorted_ids = sorted(set(term_ids), key=self.browse_index.rank.__getitem__)
        return [build_term_count(self.thesaurus, pk, self.scope.term_counts[pk]) for pk in sorted_ids]

    @property
    def synonyms(self) -> list[ConceptLabel]:
        """The term's other labels in all languages, except hidden labels."""
        labels = {
            label for label in self.concept.labels if label.kind != "hidden" and label.text != self.term.label
        }
        return sorted(labels, key=lambda label: (label.language, label.text.casefold()))

    @property
    def path(self) -> list[TermCount]:
        return [
            self.build_term_counts([pk])[0]
            for pk in self.browse_index.trees[ALL_HIERARCHIES].get_path(self.pk)[:-1]
        ]

    @property
    def broader(self) -> list[HierarchyGroup]:
        return self.group_by_hierarchy(
            (self.thesaurus.ids_by_uri[uri], hierarchy) for uri, hierarchy in self.concept.parents
        )

    @property
    def narrower(self) -> list[HierarchyGroup]:
        return self.group_by_hierarchy(
            (child, hierarchy)
            for child in self.thesaurus.children.get(self.pk, ())
            for uri, hierarchy in self.thesaurus.concepts[child].parents
            if uri == self.concept.uri
        )

    def group_by_hierarchy(self, links: Iterable[tuple[int, str]]) -> list[HierarchyGroup]:
        ids_by_hierarchy = defaultdict(list)
        for pk, hierarchy in links:
            if not self.thesaurus.concepts[pk].withdrawn:
                ids_by_hierarchy[hierarchy].append(pk)
        return [
            HierarchyGroup(hierarchy, self.build_term_counts(term_ids))
            for hierarchy, term_ids in sorted(ids_by_hierarchy.items())
        ]

    @property
    def related(self) -> list[TermCount]:
        term_ids = (self.thesaurus.ids_by_uri[uri] for uri in self.concept.related)
        return self.build_term_counts(pk for pk in term_ids if not self.thesaurus.concepts[pk].withdrawn)

    @property
    def replaced_by(self) -> list[TermCount]:
        if not self.concept.withdrawn:
            return []
        return self.build_term_counts(find_active_term_ids(self.thesaurus, self.pk))

    @cached_property
    def curve(self) -> DensityCurve | None:
        """The density of its segments' relative start positions in interviews, as in temporal weighting."""
        from classify.timeline import estimate_time_density  # Imported late: it loads NumPy.

        query = build_boolean_query(
            must=[build_term_query(schema.get_term_field(), self.pk), build_term_query("kind", "interview")]
        )
        position_counts = self.scope.aggregate_counts(query, "position", schema.POSITION_SCALE + 1)
        if position_counts.total() < MIN_CURVE_SEGMENTS:
            return None
        density = estimate_time_density(
            [start / schema.POSITION_SCALE for start in position_counts.elements()]
        )
        return DensityCurve(position_counts.total(), density.round(4).tolist())
