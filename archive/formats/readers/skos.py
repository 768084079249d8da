"""Reads SKOS thesauri, including ISO 25964 hierarchies and SKOS-XL labels."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, Literal

import pyoxigraph as rdf
from lxml import etree

from archive.formats import limits
from archive.formats.concepts import (
    Concept,
    ConceptLabel,
    Hierarchy,
    ParentLink,
    Thesaurus,
    parse_coordinates,
)
from archive.formats.containers.encoding import decode_text
from archive.formats.containers.xml import parse_xml
from archive.formats.exceptions import FormatError

SKOS = "http://www.w3.org/2004/02/skos/core#"
SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
ISO_THES = "http://purl.org/iso25964/skos-thes#"
DCT = "http://purl.org/dc/terms/"
OWL = "http://www.w3.org/2002/07/owl#"
GEO = "http://www.w3.org/2003/01/geo/wgs84_pos#"
EARMARK = "urn:earmark:schema:"
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
TITLE_PREDICATES = (
    DCT + "title",
    "http://purl.org/dc/elements/1.1/title",
    SKOS + "prefLabel",
    "http://www.w3.org/2000/01/rdf-schema#label",
)
BASE_IRI = "https://earmark.invalid/thesaurus"  # Resolves relative URIs.
# Everything in Turtle except structural brackets, including strings, URIs and comments.
NON_BRACKET_TEXT = re.compile(
    r"""(?:[^][()"'<#]++|<[^>]*+>?|#[^\n]*+|("{3}|'{3}|["'])(?:[^"'\\]++|\\.|(?!\1)["'])*+\1?)+""", re.DOTALL
)

LABEL_PROPERTIES: dict[Literal["preferred", "synonym", "hidden"], str] = {
    "preferred": "prefLabel",
    "synonym": "altLabel",
    "hidden": "hiddenLabel",
}
# The broader and narrower predicate of each hierarchy.
HIERARCHY_PREDICATES: list[tuple[Hierarchy, str, str]] = [
    ("part-whole", ISO_THES + "broaderPartitive", ISO_THES + "narrowerPartitive"),
    ("is-a", ISO_THES + "broaderGeneric", ISO_THES + "narrowerGeneric"),
    ("is-a", ISO_THES + "broaderInstantial", ISO_THES + "narrowerInstantial"),
    ("broader", SKOS + "broader", SKOS + "narrower"),
]
NON_CONCEPT_TYPES = {
    SKOS + "ConceptScheme",
    SKOS + "Collection",
    SKOS + "OrderedCollection",
    ISO_THES + "ThesaurusArray",
    ISO_THES + "ConceptGroup",
    OWL + "Ontology",
}


class RdfGraph:
    """RDF statements indexed by predicate and then by subject, in file order."""

    def __init__(self, data: str | bytes, syntax: rdf.RdfFormat) -> None:
        self.statements: dict[str, dict[str, list[Any]]] = defaultdict(dict)
        self.blank_nodes: set[str] = set()
        remaining_size = limits.MAX_RDF_RATIO * len(data) + limits.MEGABYTE
        try:
            for subject, predicate, value, _ in rdf.parse(data, syntax, base_iri=BASE_IRI, lenient=True):
                if isinstance(value, rdf.Triple):
                    continue
                uri, name = subject.value, predicate.value
                if isinstance(subject, rdf.BlankNode):
                    self.blank_nodes.add(uri)
                self.statements[name].setdefault(uri, []).append(value)
                if (remaining_size := remaining_size - len(uri) - len(name) - len(value.value)) < 0:
                    raise FormatError(
                        f"the file expands to more than the limit of {limits.MAX_RDF_RATIO} times its size"
                    )
        except (SyntaxError, MemoryError) as error:
            raise FormatError(f"the {syntax.name} cannot be read: {error.args[0]}") from error

    def iter_pairs(self, predicate: str) -> Iterator[tuple[str, Any]]:
        for subject, values in self.statements[predicate].items():
            for value in values:
                yield subject, value

    def get_values(self, subject: str, predicate: str) -> list[str]:
        return [node.value for node in self.statements[predicate].get(subject, ())]

    def get_text(self, subject: str, *predicates: str) -> str:
        """Return the value of the first of `predicates` that `subject` has, preferring English."""
        for predicate in predicates:
            if nodes := self.statements[predicate].get(subject):
                return str(
                    min(nodes, key=lambda node: _get_language(node)[:2] not in ("en", "")).value
                ).strip()
        return ""

    def get_boolean(self, subject: str, predicate: str) -> bool:
        return self.get_text(subject, predicate).lower() in ("true", "1")


def read_turtle(data: bytes) -> Thesaurus:
    text = decode_text(data)
    depth_changes = (1 if bracket in "[(" else -1 for bracket in NON_BRACKET_TEXT.sub("", text))
    # Oxigraph overflows its stack on deeply nested << >>, which SKOS does not use.
    if text.count("<<") > limits.MAX_TURTLE_DEPTH or any(
        depth > limits.MAX_TURTLE_DEPTH for depth in accumulate(depth_changes)
    ):
        raise FormatError(f"the Turtle is nested deeper than the limit of {limits.MAX_TURTLE_DEPTH} levels")
    return _build_thesaurus(RdfGraph(text, rdf.RdfFormat.TURTLE))


def read_rdf_xml(data: bytes) -> Thesaurus:
    # Parse with lxml first, which limits entity expansion and supports encodings other than UTF-8.
    return _build_thesaurus(
        RdfGraph(etree.tostring(parse_xml(data), encoding="utf-8"), rdf.RdfFormat.RDF_XML)
    )


def _build_thesaurus(graph: RdfGraph) -> Thesaurus:
    types = {uri: {node.value for node in nodes} for uri, nodes in graph.statements[RDF_TYPE].items()}
    typed_uris = [uri for uri, type_uris in types.items() if SKOS + "Concept" in type_uris]
    labelled_uris = [*graph.statements[SKOS + "prefLabel"], *graph.statements[SKOS_XL + "prefLabel"]]
    concepts = {
        uri: _build_concept(graph, uri, types.get(uri, set()))
        for uri in dict.fromkeys(typed_uris + labelled_uris)
        if NON_CONCEPT_TYPES.isdisjoint(types.get(uri, ()))
    }
    warnings = [
        f"“{graph.get_text(concepts.pop(node).uri, *TITLE_PREDICATES)}” was skipped because it has no URI."
        for node in sorted(graph.blank_nodes & concepts.keys())
    ]
    _add_labels(graph, concepts)
    _add_parents(graph, concepts)
    schemes = [uri for uri, type_uris in types.items() if SKOS + "ConceptScheme" in type_uris]
    titles = (graph.get_text(scheme, *TITLE_PREDICATES) for scheme in schemes)
    unlisted = {uri for uri in concepts if graph.get_boolean(uri, EARMARK + "unlisted")}
    return Thesaurus(list(concepts.values()), next(filter(None, titles), ""), warnings, unlisted)


def _build_concept(graph: RdfGraph, uri: str, types: set[str]) -> Concept:
    coordinates = parse_coordinates(graph.get_text(uri, GEO + "lat"), graph.get_text(uri, GEO + "long"))
    is_place = coordinates is not None or DCT + "Location" in types
    return Concept(
        uri,
        scope_note=graph.get_text(uri, SKOS + "scopeNote", SKOS + "definition"),
        related=graph.get_values(uri, SKOS + "related"),
        scheme=graph.get_text(uri, SKOS + "inScheme", SKOS + "topConceptOf"),
        facet=graph.get_text(uri, EARMARK + "facet") or ("place" if is_place else ""),
        coordinates=coordinates,
        sensitive=graph.get_boolean(uri, EARMARK + "sensitive"),
        withdrawn=graph.get_boolean(uri, OWL + "deprecated"),
        replaced_by=graph.get_values(uri, DCT + "isReplacedBy"),
    )


def _add_labels(graph: RdfGraph, concepts: dict[str, Concept]) -> None:
    literal_forms = graph.statements[SKOS_XL + "literalForm"]
    for kind, name in LABEL_PROPERTIES.items():
        xl_labels = [
            (uri, form)
            for uri, node in graph.iter_pairs(SKOS_XL + name)
            for form in literal_forms.get(node.value, ())
        ]
        for uri, literal in [*graph.iter_pairs(SKOS + name), *xl_labels]:
            if uri in concepts and (text := " ".join(literal.value.split())):
                concepts[uri].labels.append(ConceptLabel(text, _get_language(literal), kind))


def _add_parents(graph: RdfGraph, concepts: dict[str, Concept]) -> None:
    typed_links = set()
    for hierarchy, broader_predicate, narrower_predicate in HIERARCHY_PREDICATES:
        links = [(child, parent.value) for child, parent in graph.iter_pairs(broader_predicate)]
        links += [(child.value, parent) for parent, child in graph.iter_pairs(narrower_predicate)]
        for child, parent in links:
            # A typed link is usually duplicated as a plain skos:broader link.
            if child in concepts and not (hierarchy == "broader" and (child, parent) in typed_links):
                concepts[child].parents.append(ParentLink(parent, hierarchy))
        typed_links.update(links)


def _get_language(node: Any) -> str:
    return (getattr(node, "language", None) or "").lower()
