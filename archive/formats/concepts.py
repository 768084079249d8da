"""Dataclasses for the content of thesaurus files."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Hierarchy = Literal["broader", "part-whole", "is-a"]
DECIMAL_TRANSLATION = str.maketrans(",．−–－", "..---")


class ConceptLabel(NamedTuple):
    text: str
    language: str = ""  # A lowercase BCP 47 tag, or empty if unspecified.
    kind: Literal["preferred", "synonym", "hidden"] = "preferred"


class ParentLink(NamedTuple):
    uri: str
    hierarchy: Hierarchy = "broader"


@dataclass(slots=True)
class Concept:
    uri: str
    labels: list[ConceptLabel] = field(default_factory=list)
    scope_note: str = ""
    parents: list[ParentLink] = field(default_factory=list)
    related: list[str] = field(default_factory=list)
    scheme: str = ""
    facet: str = ""  # "place", "name", a custom facet, or empty if unspecified.
    coordinates: tuple[float, float] | None = None  # Latitude, longitude.
    sensitive: bool = False
    withdrawn: bool = False
    replaced_by: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Thesaurus:
    concepts: list[Concept]
    title: str = ""
    warnings: list[str] = field(default_factory=list)  # Cycles, duplicate labels, dangling links.
    unlisted: set[str] = field(default_factory=set)  # URIs that are staff-only if newly imported.


def parse_coordinates(latitude: str, longitude: str) -> tuple[float, float] | None:
    """Return `(latitude, longitude)`, or None unless both are valid decimal degrees."""
    try:
        latitude_degrees, longitude_degrees = (
            float(text.translate(DECIMAL_TRANSLATION)) for text in (latitude, longitude)
        )
    except ValueError:
        return None
    return (
        (latitude_degrees, longitude_degrees)
        if abs(latitude_degrees) <= 90 and abs(longitude_degrees) <= 180
        else None
    )
