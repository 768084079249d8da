"""The alphabetical index and hierarchy trees of one thesaurus snapshot."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from django.conf import settings

from archive.text.analyzer import EXACT_ANALYZER
from archive.thesaurus.snapshot import ThesaurusSnapshot, find_reachable

ALL_HIERARCHIES = "all"
HIERARCHY_TITLES = {
    ALL_HIERARCHIES: "Broader and narrower",
    "part-whole": "Wholes and parts",
    "is-a": "Kinds",
}
OTHER_INITIAL = "#"
MAX_INITIALS = 80  # Han labels have thousands of initials; the less frequent are grouped under "#".


class AlphabeticalEntry(NamedTuple):
    """An entry of the A to Z index: a preferred label or a synonym of `term_id`."""

    key: str
    text: str
    term_id: int
    is_synonym: bool


def build_sort_key(label: str) -> str:
    return " ".join(EXACT_ANALYZER.tokenize(label.split()))


class TermTree:
    def __init__(
        self, term_ids: Iterable[int], links: Iterable[tuple[int, int]], rank: dict[int, int]
    ) -> None:
        self.children: dict[int, list[int]] = defaultdict(list)
        self.parents: dict[int, list[int]] = defaultdict(list)
        for child, parent in sorted(set(links), key=lambda link: (rank[link[0]], rank[link[1]])):
            self.children[parent].append(child)
            self.parents[child].append(parent)
        node_ids = {*term_ids, *self.children}
        root_ids = [pk for pk in node_ids if pk not in self.parents]
        # A cycle with no external parent is unreachable from the roots, so one of its terms becomes a root.
        reachable_ids = find_reachable(self.children, root_ids)
        for pk in sorted(node_ids - reachable_ids, key=rank.__getitem__):
            while pk not in reachable_ids:
                root_ids.append(self.get_path(pk)[0])
                reachable_ids |= find_reachable(self.children, root_ids[-1:])
        self.root_ids = sorted(root_ids, key=lambda pk: (pk not in self.children, rank[pk]))  # Leaves last.

    def get_path(self, pk: int) -> list[int]:
        """Return the ids from a root to `pk`, following first parents and visiting each term at most once."""
        path = {pk: None}
        while (pk := next((parent for parent in self.parents.get(pk, ()) if parent not in path), 0)) != 0:
            path[pk] = None
        return list(path)[::-1]


class BrowseIndex:
    """Sort order and trees of a snapshot. Retired terms appear only in the A to Z index."""

    def __init__(self, thesaurus: ThesaurusSnapshot) -> None:
        self.thesaurus = thesaurus
        self.sort_keys = {pk: build_sort_key(label) for pk, label in thesaurus.labels.items()}
        self.rank = {
            pk: rank
            for rank, pk in enumerate(sorted(self.sort_keys, key=lambda pk: (self.sort_keys[pk], pk)))
        }
        self.active_ids = [pk for pk in self.rank if not thesaurus.concepts[pk].withdrawn]
        self.sort_key_counts = Counter(self.sort_keys[pk] for pk in self.active_ids)
        self.facets = {thesaurus.concepts[pk].facet for pk in self.active_ids}
        active_ids = set(self.active_ids)
        links: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for pk in self.active_ids:
            for uri, hierarchy in thesaurus.concepts[pk].parents:
                if (parent := thesaurus.ids_by_uri[uri]) in active_ids:
                    links[hierarchy].append((pk, parent))
                    links[ALL_HIERARCHIES].append((pk, parent))
        self.trees = {
            name: TermTree(self.active_ids if name == ALL_HIERARCHIES else (), links[name], self.rank)
            for name in HIERARCHY_TITLES
        }

    def get_qualifier(self, pk: int) -> str:
        """Return the label of the first broader term if another term has the same sort key, else ""."""
        parents = self.trees[ALL_HIERARCHIES].parents.get(pk)
        return (
            self.thesaurus.labels[parents[0]]
            if parents and self.sort_key_counts[self.sort_keys[pk]] > 1
            else ""
        )

    @cached_property
    def entries_by_initial(self) -> dict[str, list[AlphabeticalEntry]]:
        language = settings.LANGUAGE_CODE.partition("-")[0]
        entries = {
            AlphabeticalEntry(self.sort_keys[pk], label, pk, False)
            for pk, label in self.thesaurus.labels.items()
        }
        for pk in self.active_ids:
            for label in self.thesaurus.concepts[pk].labels:
                if label.kind == "synonym" and label.language.partition("-")[0] in ("", language):
                    entries.add(AlphabeticalEntry(build_sort_key(label.text), label.text, pk, True))
        initial_counts = Counter(entry.key[:1] for entry in entries if entry.key[:1].isalpha())
        frequent_initials = dict(initial_counts.most_common(MAX_INITIALS))
        groups = defaultdict(list)
        for entry in sorted(entries):
            groups[entry.key[0].upper() if entry.key[:1] in frequent_initials else OTHER_INITIAL].append(
                entry
            )
        return dict(sorted(groups.items(), key=lambda item: (item[0] == OTHER_INITIAL, item[0])))


get_browse_index = lru_cache(maxsize=2)(BrowseIndex)  # The full and the public snapshot.
