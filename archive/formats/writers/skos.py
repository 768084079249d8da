"""Writes a thesaurus as SKOS in Turtle, which `readers.skos` reads back without loss."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

import pyoxigraph as rdf

from archive.formats.concepts import Concept, ConceptLabel, Thesaurus
from archive.formats.readers.skos import (
    BASE_IRI,
    DCT,
    EARMARK,
    GEO,
    HIERARCHY_PREDICATES,
    ISO_THES,
    LABEL_PROPERTIES,
    OWL,
    RDF_TYPE,
    SKOS,
)

TURTLE_MEDIA_TYPE = "text/turtle; charset=utf-8"
PREFIXES = {"skos": SKOS, "isothes": ISO_THES, "dct": DCT, "owl": OWL, "geo": GEO, "earmark": EARMARK}
BROADER_PREDICATES = {hierarchy: broader for hierarchy, broader, _ in reversed(HIERARCHY_PREDICATES)}


def write_skos(thesaurus: Thesaurus) -> bytes:
    triples = []
    if thesaurus.title:
        scheme = _build_node(
            next((concept.scheme for concept in thesaurus.concepts if concept.scheme), f"{EARMARK}thesaurus")
        )
        triples.append(rdf.Triple(scheme, _build_node(RDF_TYPE), _build_node(SKOS + "ConceptScheme")))
        triples.append(rdf.Triple(scheme, _build_node(DCT + "title"), rdf.Literal(thesaurus.title)))
    for concept in thesaurus.concepts:
        subject = _build_node(concept.uri)
        triples += [
            rdf.Triple(subject, _build_node(name), value) for name, value in _iter_statements(concept)
        ]
        if concept.uri in thesaurus.unlisted:
            triples.append(rdf.Triple(subject, _build_node(EARMARK + "unlisted"), rdf.Literal(True)))
    return rdf.serialize(triples, format=rdf.RdfFormat.TURTLE, prefixes=PREFIXES) or b""


def _iter_statements(concept: Concept) -> Iterator[tuple[str, rdf.NamedNode | rdf.Literal]]:
    yield RDF_TYPE, _build_node(SKOS + "Concept")
    if concept.facet == "place":
        yield RDF_TYPE, _build_node(DCT + "Location")
    for label in concept.labels:
        yield SKOS + LABEL_PROPERTIES[label.kind], _build_literal(label)
    # Repeat each typed link as skos:broader, for programs without ISO 25964 support.
    links = [
        (BROADER_PREDICATES[kind], parent.uri)
        for parent in concept.parents
        for kind in (parent.hierarchy, "broader")
    ]
    links += [(SKOS + "related", uri) for uri in concept.related]
    links += [(DCT + "isReplacedBy", uri) for uri in concept.replaced_by]
    links += [(SKOS + "inScheme", concept.scheme)] if concept.scheme else []
    for predicate, uri in dict.fromkeys(links):
        yield predicate, _build_node(uri)
    properties: dict[str, str | bool] = {
        SKOS + "scopeNote": concept.scope_note,
        EARMARK + "facet": concept.facet,
        EARMARK + "sensitive": concept.sensitive,
        OWL + "deprecated": concept.withdrawn,
    }
    if concept.coordinates:
        properties |= {GEO + "lat": str(concept.coordinates[0]), GEO + "long": str(concept.coordinates[1])}
    yield from ((predicate, rdf.Literal(value)) for predicate, value in properties.items() if value)


def _build_node(uri: str) -> rdf.NamedNode:
    """Return a node for `uri`, percent-encoded if necessary, because the readers accept invalid IRIs."""
    for candidate in (uri, quote(uri, safe=":/?#@!$&'()*+,;=%")):
        with suppress(ValueError):
            return rdf.NamedNode(candidate)
    return rdf.NamedNode(f"{BASE_IRI}#{quote(uri, safe='')}")


def _build_literal(label: ConceptLabel) -> rdf.Literal:
    try:
        return rdf.Literal(label.text, language=label.language or None)
    except ValueError:
        return rdf.Literal(label.text)
