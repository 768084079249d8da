"""An in-memory snapshot of the thesaurus, cached by version, and its SKOS export."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from django.db.models import QuerySet

from archive.accounts.models import Role, Viewer, has_role
from archive.formats import concepts
from archive.formats.concepts import Thesaurus
from archive.formats.writers.skos import write_skos
from archive.thesaurus.models import (
    BroaderRelation,
    Term,
    TermLabel,
    ThesaurusVersion,
    build_public_term_filter,
)


class ThesaurusSnapshot:
    """All terms as `Concept` objects, by primary key. Shared between threads, so it must not be mutated."""

    def __init__(self, cache_key: str, *, is_public: bool = False) -> None:
        self.cache_key = cache_key
        self.concepts: dict[int, concepts.Concept] = {}
        self.labels: dict[int, str] = {}
        self.barred_ids: set[int] = set()
        self.is_public = is_public
        self.has_restricted_scope_notes = False
        self.parents: dict[int, list[int]] = defaultdict(list)
        self.children: dict[int, list[int]] = defaultdict(list)
        self._read_terms(Term.objects.filter(build_public_term_filter()) if is_public else Term.objects.all())
        hidden_terms = Term.objects.exclude(build_public_term_filter())
        self.hidden_ids = set(hidden_terms.values_list("pk", flat=True))
        self.hidden_labels = load_merged_labels(hidden_terms)
        if is_public:
            for pk in self.hidden_labels.keys() & self.concepts.keys():
                self.concepts[pk].labels = self.get_public_labels(pk)
        self._read_links()
        self.ids_by_uri = {concept.uri: pk for pk, concept in self.concepts.items()}

    def get_ancestor_ids(self, pk: int) -> set[int]:
        """Return `pk` and the ids of its ancestors in all hierarchies."""
        return find_reachable(self.parents, [pk])

    def get_descendant_ids(self, pk: int) -> set[int]:
        """Return `pk` and the ids of its descendants in all hierarchies."""
        return find_reachable(self.children, [pk])

    def allows_public_suggestions(self, pk: int) -> bool:
        """Return whether non-staff users may see unconfirmed suggestions of term `pk`."""
        return not (self.concepts[pk].sensitive or pk in self.hidden_ids)

    def get_public_labels(self, pk: int) -> list[concepts.ConceptLabel]:
        """Return the term's labels, without those that it gained from hidden terms in a merge."""
        hidden_texts = self.hidden_labels.get(pk, ())
        labels = self.concepts[pk].labels
        return [label for label in labels if label.kind == "preferred" or label.text not in hidden_texts]

    def find_successor_id(self, pk: int) -> int | None:
        """Return `pk` if the term is active, else the id of its only active successor, else None."""
        uri = find_successor_uri(self.concepts[pk].uri, lambda uri: self.concepts[self.ids_by_uri[uri]])
        return self.ids_by_uri[uri] if uri else None

    def _read_terms(self, terms: QuerySet[Term]) -> None:
        fields = [
            field.attname for field in Term._meta.fields if field.name not in ("origin", "edited_fields")
        ]
        for term in terms.order_by("pk").values_list(*fields, "facet__slug", named=True):
            self.labels[term.id] = term.label
            self.concepts[term.id] = concepts.Concept(
                uri=term.uri,
                scope_note="" if self.is_public and term.has_restricted_scope_note else term.scope_note,
                scheme=term.scheme,
                facet=term.facet__slug,
                coordinates=None if term.latitude is None else (term.latitude, term.longitude),
                sensitive=term.sensitive,
                withdrawn=term.withdrawn,
            )
            if term.barred:
                self.barred_ids.add(term.id)
            self.has_restricted_scope_notes |= term.has_restricted_scope_note
        for pk, *label in TermLabel.objects.order_by("pk").values_list("term", "text", "language", "kind"):
            if pk in self.concepts:  # An import may commit between two of these queries.
                self.concepts[pk].labels.append(concepts.ConceptLabel._make(label))

    def _read_links(self) -> None:
        concepts_by_id = self.concepts
        for child, parent, hierarchy in BroaderRelation.objects.order_by("pk").values_list(
            "child", "parent", "hierarchy"
        ):
            if child in concepts_by_id and parent in concepts_by_id:
                concepts_by_id[child].parents.append(
                    concepts.ParentLink._make((concepts_by_id[parent].uri, hierarchy))
                )
                self.parents[child].append(parent)
                self.children[parent].append(child)
        for relation in ("related", "replaced_by"):
            for pk, other_id in getattr(Term, relation).through.objects.values_list("from_term", "to_term"):
                if pk in concepts_by_id and other_id in concepts_by_id:
                    getattr(concepts_by_id[pk], relation).append(concepts_by_id[other_id].uri)


def load_merged_labels(terms: QuerySet[Term]) -> dict[int, set[str]]:
    """Return the label texts of `terms`, by the id of each term that directly or indirectly replaced one."""
    successor_ids = defaultdict(list)
    for pk, successor_id in Term.replaced_by.through.objects.values_list("from_term", "to_term"):
        successor_ids[pk].append(successor_id)
    texts = defaultdict(set)
    labels = (
        TermLabel.objects.filter(term__in=terms.filter(withdrawn=True))
        if successor_ids
        else TermLabel.objects.none()
    )
    for pk, text in labels.values_list("term", "text"):
        for successor_id in find_reachable(successor_ids, successor_ids[pk]):
            texts[successor_id].add(text)
    return dict(texts)


def find_reachable(links: Mapping[int, list[int]], start_ids: Iterable[int]) -> set[int]:
    """Return `start_ids` and all nodes reachable from them in the graph `links`, which may have cycles."""
    visited, frontier = set(), set(start_ids)
    while frontier:
        visited |= frontier
        frontier = {neighbor for pk in frontier for neighbor in links.get(pk, ())} - visited
    return visited


def find_successor_uri(uri: str, get_concept: Callable[[str], concepts.Concept]) -> str | None:
    """Return the active term that the replacements of `uri` lead to, or None if there is not exactly one."""
    visited, frontier, active_uris = set(), {uri}, set()
    while frontier:
        visited |= frontier
        active_uris |= {uri for uri in frontier if not get_concept(uri).withdrawn}
        frontier = {
            replacement for uri in frontier - active_uris for replacement in get_concept(uri).replaced_by
        } - visited
    return active_uris.pop() if len(active_uris) == 1 else None


_load_full_snapshot = lru_cache(maxsize=1)(ThesaurusSnapshot)
_load_public_snapshot = lru_cache(maxsize=1)(ThesaurusSnapshot)


def get_snapshot() -> ThesaurusSnapshot:
    return _load_full_snapshot(ThesaurusVersion.get_cache_key())


def get_visible_snapshot(viewer: Viewer) -> ThesaurusSnapshot:
    """Return the snapshot for `viewer`. For non-staff users it omits hidden terms and scope notes."""
    full_snapshot = get_snapshot()
    if has_role(viewer, Role.INDEXER) or not (
        full_snapshot.hidden_ids or full_snapshot.has_restricted_scope_notes
    ):
        return full_snapshot
    return _load_public_snapshot(full_snapshot.cache_key, is_public=True)


def find_active_term_ids(thesaurus: ThesaurusSnapshot, pk: int) -> list[int]:
    """Return `[pk]` if the term is active, else the ids of all active terms that its replacements lead to."""
    visited, stack = set(), [pk]
    while stack:
        if (term_id := stack.pop()) not in visited:
            visited.add(term_id)
            if (concept := thesaurus.concepts[term_id]).withdrawn:
                stack += [thesaurus.ids_by_uri[uri] for uri in concept.replaced_by]
    return sorted(term_id for term_id in visited if not thesaurus.concepts[term_id].withdrawn)


def export_skos(thesaurus: ThesaurusSnapshot) -> bytes:
    unlisted_uris = {thesaurus.concepts[pk].uri for pk in thesaurus.hidden_ids & thesaurus.concepts.keys()}
    return write_skos(Thesaurus(list(thesaurus.concepts.values()), unlisted=unlisted_uris))
