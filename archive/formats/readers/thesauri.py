"""Selects the reader for a thesaurus file, repairs the result and reports inconsistencies."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath

from archive.formats import limits
from archive.formats.concepts import Concept, ConceptLabel, Thesaurus
from archive.formats.containers import tables
from archive.formats.containers.compression import decompress_gzip
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.readers import skos, term_lists

READER_BY_SUFFIX = {
    ".ttl": skos.read_turtle,
    ".nt": skos.read_turtle,
    ".n3": skos.read_turtle,
    ".rdf": skos.read_rdf_xml,
    ".xml": skos.read_rdf_xml,
    ".owl": skos.read_rdf_xml,
    ".txt": term_lists.read_term_list,
} | dict.fromkeys(tables.TABLE_SUFFIXES, term_lists.read_term_table)
MAX_REPORTED_CYCLES = 10


def read_thesaurus(name: str, data: bytes) -> Thesaurus:
    """Return a thesaurus in which every concept has a preferred label and no dangling link."""
    with annotate_errors(file=name):
        limits.check_size(len(data))
        name, data = decompress_gzip(name, data)
        reader = READER_BY_SUFFIX.get(PurePath(name).suffix.lower())
        if reader is None:
            raise FormatError(
                f"the extension of a thesaurus file must be one of {', '.join(READER_BY_SUFFIX)}"
            )
        thesaurus = reader(data)
        if not thesaurus.concepts:
            raise FormatError("the file contains no terms")
    concepts = {concept.uri: concept for concept in thesaurus.concepts}
    for concept in concepts.values():
        thesaurus.warnings += _normalize_labels(concept) + _drop_dangling_links(concept, concepts)
    _symmetrize_related(concepts)
    thesaurus.warnings += _describe_cycles(concepts)
    return thesaurus


def _normalize_labels(concept: Concept) -> list[str]:
    """Deduplicate labels and keep one preferred label per language. Return warnings."""
    warnings = []
    labels: dict[tuple[str, str], ConceptLabel] = {}
    preferred_counts: Counter[str] = Counter()
    for label in concept.labels:
        if existing := labels.get(label[:2]):
            if existing.kind != label.kind:
                warnings.append(f"{concept.uri} has “{label.text}” as both {existing.kind} and {label.kind}.")
            continue
        preferred_counts[label.language] += label.kind == "preferred"
        if label.kind == "preferred" and preferred_counts[label.language] > 1:
            warnings.append(
                f"{concept.uri} has a second preferred label, “{label.text}”; it is now a synonym."
            )
            label = label._replace(kind="synonym")
        labels[label[:2]] = label
    concept.labels = list(labels.values())
    if not preferred_counts.total():
        fallback_label = concept.uri.rstrip("/#").replace("#", "/").rpartition("/")[2] or concept.uri
        concept.labels.insert(0, ConceptLabel(fallback_label))
        warnings.append(f"{concept.uri} has no preferred label; it is shown as “{fallback_label}”.")
    return warnings


def _drop_dangling_links(concept: Concept, concepts: dict[str, Concept]) -> list[str]:
    """Remove parent and related links to URIs that are not in `concepts`. Return warnings."""
    targets = dict.fromkeys([*(parent.uri for parent in concept.parents), *concept.related])
    concept.parents = [parent for parent in dict.fromkeys(concept.parents) if parent.uri in concepts]
    concept.related = [uri for uri in dict.fromkeys(concept.related) if uri in concepts]
    return [
        f"{concept.uri} links to {uri}, which is not in the file." for uri in targets if uri not in concepts
    ]


def _symmetrize_related(concepts: dict[str, Concept]) -> None:
    related = {uri: set(concept.related) for uri, concept in concepts.items()}
    for uri, concept in concepts.items():
        for other in concept.related:
            related[other].add(uri)
    for uri, concept in concepts.items():
        concept.related = sorted(related[uri] - {uri})


def _describe_cycles(concepts: dict[str, Concept]) -> list[str]:
    parents = {uri: {parent.uri for parent in concept.parents} for uri, concept in concepts.items()}
    warnings = []
    for _ in range(MAX_REPORTED_CYCLES):
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            cycle = error.args[1]
            warnings.append(
                f"Broader terms form a loop: {' > '.join(concepts[uri].labels[0].text for uri in cycle)}."
            )
            parents[cycle[1]].remove(cycle[0])
        else:
            break
    return warnings
