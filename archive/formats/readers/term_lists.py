"""Reads thesauri from tables and indented lists. A term without a URI gets one derived from its label."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote

from archive.formats.concepts import (
    Concept,
    ConceptLabel,
    Hierarchy,
    ParentLink,
    Thesaurus,
    parse_coordinates,
)
from archive.formats.containers.encoding import CODE_FENCE, decode_text
from archive.formats.containers.tables import build_field_lookup, normalize_column, read_table
from archive.formats.exceptions import FormatError
from archive.formats.parsing.access import parse_restriction_flag
from archive.formats.parsing.metadata import TRAILING_PERIOD, parse_language_code, split_cells

TERM_COLUMNS = {
    "label": "term, terms, preferred term, pref label, preferred label, label, label en, descriptor, heading,"
    "subject, subjects, keyword, keywords, tag, concept, name",
    "id": "uri, id, identifier, term id, concept id",
    "broader": "broader, broader term, broader terms, bt, parent, parents, parent id, parent term",
    "part-whole": "part of, btp, broader partitive",
    "is-a": "is a, kind of, btg, broader generic",
    "narrower": "narrower, narrower term, narrower terms, nt",
    "related": "related, related term, related terms, rt, see also",
    "synonym": "use for, used for, uf, synonym, synonyms, alt label, alt labels, alternative labels",
    "hidden": "hidden, hidden label, hidden labels, misspellings",
    "use": "use, see",
    "note": "scope note, scope notes, sn, definition, description, note, notes",
    "facet": "facet",
    "language": "language, lang",
    "latitude": "latitude, lat",
    "longitude": "longitude, long, lon, lng",
    "sensitive": "sensitive",
}
get_term_field = build_field_lookup(TERM_COLUMNS)
HIERARCHIES: tuple[Hierarchy, ...] = ("part-whole", "is-a", "broader")
FACET_ALIASES = {
    **dict.fromkeys(
        ["concept", "concepts", "subject", "subjects", "topic", "topics", "keyword", "keywords"], ""
    ),
    **dict.fromkeys(["places", "location", "locations", "geographic"], "place"),
    **dict.fromkeys(["names", "person", "people"], "name"),
}
URI_PATTERN = re.compile(r"<?((?:https?://|urn:)[^\s<>]+)>?")
RELATION_LINE = re.compile(r"(BT[GP]?|NT|RT|UF|USE|SN)[:\s]\s*(.+)")


@dataclass(slots=True)
class _TermEntry:
    label: str
    values: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def get_first(self, name: str) -> str:
        return next(iter(self.values[name]), "")

    def get_list(self, name: str) -> list[str]:
        return split_cells(self.values[name])


def build_term_uri(label: str) -> str:
    """Return a deterministic URN for `label`, ignoring case and a trailing period."""
    words = TRAILING_PERIOD.sub("", unicodedata.normalize("NFKC", label).strip()).casefold().split()
    return "urn:earmark:term:" + "_".join(quote(word, safe="") for word in words)


def read_term_table(data: bytes) -> Thesaurus:
    table = read_table("", data, get_term_field)
    columns = list(filter(None, table.columns))
    all_rows = [*table.preamble, table.columns, *(row.cells for row in table.rows)]
    if (
        URI_PATTERN.fullmatch(columns[0]) and len(columns) > 1
    ):  # Annif's form: a URI and a label, without a header.
        return _build_thesaurus(
            [_TermEntry(cells[1], defaultdict(list, id=cells[:1])) for cells in all_rows if cells[1:]]
        )
    # Below the first row of a headerless list, `Name` or `Subjects` is a term.
    has_header = "label" in table.fields and (not table.preamble or "term" in normalize_column(columns[0]))
    if len(columns) == 1 and not has_header:
        return _build_thesaurus([_TermEntry(cell) for cells in all_rows for cell in cells if cell])
    if "label" not in table.fields:
        raise FormatError(
            "the table needs a header row with a `term` column, and optionally `broader` and `use for`"
        )
    entries = []
    for row in table.rows:
        if not row["label"]:
            raise FormatError("the row has no term", location=row.location)
        entries.append(
            _TermEntry(row["label"], defaultdict(list, {name: row.get_all(name) for name in table.fields}))
        )
    thesaurus = _build_thesaurus(entries)
    for index, (column, name) in enumerate(zip(table.columns, table.fields, strict=True)):
        if column and (not name or (name == "label" and index > table.fields.index(name))):
            thesaurus.warnings.append(f"The column “{column}” was not used.")
    return thesaurus


def read_term_list(data: bytes) -> Thesaurus:
    """Parse one term per line. Indentation marks a narrower term; a prefix such as BT or UF, a relation."""
    entries: list[_TermEntry] = []
    ancestors: list[tuple[int, str]] = []
    for line in CODE_FENCE.sub("", decode_text(data)).expandtabs().split("\n"):
        label = re.sub(r"^[-*•]\s+", "", line.strip())
        if not label or label.startswith("# "):
            continue
        if entries and (relation := RELATION_LINE.fullmatch(label)):
            entries[-1].values[get_term_field(relation[1])].append(relation[2])
            continue
        depth = len(line) - len(line.lstrip())
        while ancestors and ancestors[-1][0] >= depth:
            ancestors.pop()
        entries.append(_TermEntry(label, defaultdict(list, broader=[parent for _, parent in ancestors[-1:]])))
        ancestors.append((depth, label))
    return _build_thesaurus(entries)


class _ConceptIndex:
    """The concepts parsed so far, indexed by URI, id and label."""

    def __init__(self) -> None:
        self.concepts: dict[str, Concept] = {}
        self.by_id: dict[str, Concept] = {}
        self.by_label: dict[str, Concept] = {}
        self.warnings: list[str] = []

    def add_entry(self, entry: _TermEntry) -> Concept:
        key, identifier = build_term_uri(entry.label), entry.get_first("id")
        if uri_match := URI_PATTERN.fullmatch(identifier):
            uri = identifier = uri_match[1]
        else:  # Entries with the same label and different ids are distinct terms.
            uri = f"{key}:{quote(identifier, safe='')}" if identifier and key in self.by_label else key
        concept = self.by_id.get(identifier) or self.concepts.setdefault(uri, Concept(uri))
        language = parse_language_code(entry.get_first("language")).lower()
        if not any(
            build_term_uri(label.text) == key and label.language == language for label in concept.labels
        ):
            concept.labels.append(ConceptLabel(" ".join(entry.label.split()), language))
        concept.labels += [ConceptLabel(text, language, "synonym") for text in entry.get_list("synonym")]
        concept.labels += [ConceptLabel(text, language, "hidden") for text in entry.get_list("hidden")]
        self.by_label.setdefault(key, concept)
        if identifier:
            self.by_id[identifier] = concept
        return concept

    def resolve_links(self, entry: _TermEntry, relation: str) -> list[Concept]:
        targets = []
        for name in entry.get_list(relation):
            concept = self.by_id.get(name.strip("<>")) or self.by_label.get(build_term_uri(name))
            if concept is None and (URI_PATTERN.fullmatch(name) or name.isdigit()):
                self.warnings.append(f"“{entry.label}” links to {name}, which is not in the file.")
                continue
            if concept is None:
                self.warnings.append(
                    f"“{name}” is referenced by “{entry.label}” but not listed, so it was added."
                )
            targets.append(concept or self.add_entry(_TermEntry(name)))
        return targets


def _build_thesaurus(entries: list[_TermEntry]) -> Thesaurus:
    index = _ConceptIndex()
    entries = [entry for entry in entries if entry.label]
    for entry, concept in [(entry, index.add_entry(entry)) for entry in entries if not entry.values["use"]]:
        for hierarchy in HIERARCHIES:
            concept.parents += [
                ParentLink(parent.uri, hierarchy) for parent in index.resolve_links(entry, hierarchy)
            ]
        for child in index.resolve_links(entry, "narrower"):
            child.parents.append(ParentLink(concept.uri))
        concept.related += [other.uri for other in index.resolve_links(entry, "related")]
        concept.scope_note = concept.scope_note or entry.get_first("note")
        concept.sensitive |= parse_restriction_flag(entry.get_first("sensitive")) is not None
        concept.coordinates = (
            parse_coordinates(entry.get_first("latitude"), entry.get_first("longitude"))
            or concept.coordinates
        )
        if not concept.coordinates and (entry.get_first("latitude") or entry.get_first("longitude")):
            index.warnings.append(
                f"The coordinates of “{entry.label}” are not decimal degrees and were ignored."
            )
        facet = entry.get_first("facet").lower() or ("place" if concept.coordinates else concept.facet)
        concept.facet = FACET_ALIASES.get(facet, facet)
    for entry in entries:
        for preferred in index.resolve_links(entry, "use"):
            preferred.labels.append(ConceptLabel(entry.label, preferred.labels[0].language, "synonym"))
    return Thesaurus(list(index.concepts.values()), warnings=index.warnings)
