"""Computes the difference between a thesaurus file and the stored terms."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.text import slugify

from archive.formats.concepts import Concept, ConceptLabel, Thesaurus
from archive.thesaurus import snapshot
from archive.thesaurus.models import Term

MAX_URI_LENGTH = 600
MAX_LABEL_LENGTH = 600  # Both are indexed, and a PostgreSQL index entry is limited to 2,700 bytes.
MAX_LANGUAGE_LENGTH = 35
UNORDERED_FIELDS = ("labels", "parents", "related", "replaced_by")


@dataclass
class ThesaurusDiff:
    origin: UUID
    added: list[Concept] = field(default_factory=list)
    changed: list[Concept] = field(default_factory=list)  # Includes dropped terms, marked as withdrawn.
    unchanged_count: int = 0
    conflicts: dict[str, list[str]] = field(default_factory=dict)  # Fields edited by staff, by URI.


def get_display_label(concept: Concept) -> str:
    return label.text if (label := select_display_label(concept.labels)) else concept.uri


def select_display_label(labels: list[ConceptLabel]) -> ConceptLabel | None:
    """Return the preferred label in the archive's language, else one without a language, else any."""
    language = settings.LANGUAGE_CODE.partition("-")[0]
    return min(
        labels,
        key=lambda label: (
            label.kind != "preferred",
            label.language.partition("-")[0] != language,
            bool(label.language),
        ),
        default=None,
    )


def compute_diff(thesaurus: Thesaurus, *, overwrite: bool = False) -> ThesaurusDiff:
    """Return the changes that loading `thesaurus` would make. Staff edits are kept unless `overwrite`."""
    stored_snapshot = snapshot.get_snapshot()
    existing = {concept.uri: concept for concept in stored_snapshot.concepts.values()}
    incoming = {concept.uri: concept for concept in thesaurus.concepts}
    edited_fields = dict(Term.objects.exclude(edited_fields=[]).values_list("uri", "edited_fields"))
    facet_resolver = FacetResolver(existing, incoming, edited_fields)
    origin, dropped_uris = find_previous_edition(incoming)
    diff, known_uris = ThesaurusDiff(origin), existing.keys() | incoming.keys()

    for concept in [*incoming.values(), *(replace(existing[uri], withdrawn=True) for uri in dropped_uris)]:
        validate_concept(concept)
        previous = existing.get(concept.uri)
        # Keep the stored facet and sensitivity if the file does not specify them.
        concept = replace(
            concept,
            facet=slugify(concept.facet)[:50]
            or (previous.facet if previous else facet_resolver.resolve_facet(concept)),
            sensitive=concept.sensitive or bool(previous and previous.sensitive),
            parents=[
                parent for parent in concept.parents if parent.uri in known_uris and parent.uri != concept.uri
            ],
            related=[uri for uri in concept.related if uri in known_uris],
            replaced_by=[uri for uri in concept.replaced_by if uri in known_uris],
        )
        if previous is None:
            diff.added.append(concept)
            continue
        if conflicting_fields := [
            name for name in edited_fields.get(previous.uri, ()) if is_field_changed(name, previous, concept)
        ]:
            diff.conflicts[previous.uri] = conflicting_fields
            if not overwrite:
                concept = replace(concept, **{name: getattr(previous, name) for name in conflicting_fields})
        if previous != concept and any(
            is_field_changed(name, previous, concept) for name in Concept.__slots__
        ):
            diff.changed.append(concept)
        else:
            diff.unchanged_count += 1
    return diff


def is_field_changed(name: str, old_concept: Concept, new_concept: Concept) -> bool:
    values: list[Any] = [getattr(old_concept, name), getattr(new_concept, name)]
    return set(values[0]) != set(values[1]) if name in UNORDERED_FIELDS else values[0] != values[1]


def validate_concept(concept: Concept) -> None:
    texts = [concept.uri, concept.scope_note, concept.scheme, *(label.text for label in concept.labels)]
    if "\0" in "".join(texts):
        raise ValidationError(f"{concept.uri[:100]!r} contains a NUL character.")
    if len(concept.uri) > MAX_URI_LENGTH or len(get_display_label(concept)) > MAX_LABEL_LENGTH:
        raise ValidationError(f"{concept.uri[:100]} has a URI or label of over {MAX_URI_LENGTH} characters.")
    if any(len(label.language) > MAX_LANGUAGE_LENGTH for label in concept.labels):
        raise ValidationError(f"{concept.uri} has a language tag of over {MAX_LANGUAGE_LENGTH} characters.")


def find_previous_edition(incoming: dict[str, Concept]) -> tuple[UUID, list[str]]:
    """Return the origin of the thesaurus that `incoming` is a new edition of, and the URIs that it drops.

    A file is a new edition of a thesaurus if it contains more than half of its active terms. Any other file
    is a supplement, and gets a new origin.
    """
    uris_by_origin = defaultdict(list)
    for origin, uri in Term.objects.filter(withdrawn=False).order_by("pk").values_list("origin", "uri"):
        if origin:
            uris_by_origin[origin].append(uri)
    overlap_counts = Counter(
        {origin: sum(uri in incoming for uri in uris) for origin, uris in uris_by_origin.items()}
    )
    matching_origins = [
        origin for origin, count in overlap_counts.most_common() if 2 * count > len(uris_by_origin[origin])
    ]
    dropped_uris = [
        uri for origin in matching_origins for uri in uris_by_origin[origin] if uri not in incoming
    ]
    return matching_origins[0] if matching_origins else uuid4(), dropped_uris


class FacetResolver:
    """Gives a new term the facet that an archivist assigned to its branch or scheme."""

    def __init__(
        self, existing: dict[str, Concept], incoming: dict[str, Concept], edited_fields: dict[str, list[str]]
    ) -> None:
        self.incoming = incoming
        self.facets_by_uri = {
            uri: existing[uri].facet
            for uri in edited_fields.keys() & existing
            if "facet" in edited_fields[uri]
        }
        scheme_facets = defaultdict(set)
        for uri, concept in existing.items():
            scheme_facets[concept.scheme].add(self.facets_by_uri.get(uri, "concept"))
        self.facets_by_scheme = {
            name: facets.pop() for name, facets in scheme_facets.items() if name and len(facets) == 1
        }

    def resolve_facet(self, concept: Concept) -> str:
        visited_uris, ancestor = set(), concept
        while (
            self.facets_by_uri and ancestor.parents and (uri := ancestor.parents[0].uri) not in visited_uris
        ):
            if uri in self.facets_by_uri:
                return self.facets_by_uri[uri]
            visited_uris.add(uri)
            ancestor = self.incoming.get(uri, ancestor)
        return self.facets_by_scheme.get(concept.scheme, "concept")
