"""Conversion of a thesaurus `Concept` to a `classify.Term`, shared by commands and jobs."""

import classify
from archive.formats.concepts import Concept


def convert_concept(concept: Concept, *, is_blocked: bool = False) -> classify.Term:
    """Return the term for `concept`. It is not suggestible if it is retired or `is_blocked` is true."""
    return classify.Term(
        uri=concept.uri,
        labels=[classify.Label(text, tag, kind == "preferred") for text, tag, kind in concept.labels],
        facet=concept.facet or "concept",
        scope_note=concept.scope_note,
        parents=[classify.Parent(*parent) for parent in concept.parents],
        suggestible=not concept.withdrawn and not is_blocked,
    )
