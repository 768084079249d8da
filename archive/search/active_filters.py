"""The filters of the current search, with URLs that remove a filter or change its term."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urlencode

from django.http import QueryDict

from archive.recordings.models import Recording
from archive.search.aggregation import TermCount, build_term_count
from archive.search.searcher import Search

MAX_NARROWER_TERMS = 12
FLAG_LABELS = {
    "exact": "Exact words",
    "any": "Any of the words",
    "feedback": "With related segments",
    "own": "Narrator’s own words",
    "confirmed": "Confirmed terms only",
    "strict": "Without narrower terms",
}
LABEL_PREFIXES = {"narrator": "Narrator:", "source": "Source:", "since": "From", "until": "Until"}


class QueryString:
    """An immutable query string without `page`. Each method returns a relative URL with one change."""

    def __init__(self, query_params: QueryDict) -> None:
        self.pairs = [
            (name, value) for name, values in query_params.lists() for value in values if name != "page"
        ]

    def __str__(self) -> str:
        return urlencode(self.pairs)

    def remove_param(self, name: str, value: str | None = None) -> str:
        return "?" + urlencode(
            [pair for pair in self.pairs if pair[0] != name or value not in (None, pair[1])]
        )

    def swap_param(self, removed_name: str, name: str, value: str) -> str:
        return "?" + urlencode([*(pair for pair in self.pairs if pair[0] != removed_name), (name, value)])

    def set_param(self, name: str, value: str) -> str:
        return self.swap_param(name, name, value)

    def replace_value(self, name: str, old_value: str, new_value: str) -> str:
        return "?" + urlencode(
            [(name, new_value) if pair == (name, old_value) else pair for pair in self.pairs]
        )


@dataclass
class ActiveFilter:
    label: str
    remove_url: str
    term: TermCount | None = None
    is_excluded: bool = False
    broader: list[tuple[TermCount, str]] = field(default_factory=list)  # (term, URL)
    narrower: list[tuple[TermCount, str]] = field(default_factory=list)  # (term, URL)


def list_active_filters(search: Search, query_string: QueryString) -> Iterator[ActiveFilter]:
    params, scope = search.params, search.scope
    for param_name, uris in (("term", params.term), ("without", params.without)):
        for uri in uris:
            yield build_term_filter(search, query_string, param_name, uri)
    if params.like:
        example = search.query_builder.example_document
        label = f"Similar to “{example.title}”" if example and example.title else "Similar to one segment"
        yield ActiveFilter(label, query_string.remove_param("like"))
    if params.collection:
        label = scope.collection_names.get(params.collection, "Unknown collection")
        yield ActiveFilter(label, query_string.remove_param("collection"))
    if params.recording:
        recordings = scope.load_recordings(scope.access_filter.recording_ids & {params.recording})
        label = str(recordings.get(params.recording, "Unknown recording"))
        yield ActiveFilter(label, query_string.remove_param("recording"))
    if params.mode == "keyword":
        yield ActiveFilter("Keyword matches only", query_string.remove_param("mode"))
    if params.kind:
        yield ActiveFilter(Recording.Kind(params.kind).label, query_string.remove_param("kind"))
    for name, value in query_string.pairs:
        if name in LABEL_PREFIXES:
            yield ActiveFilter(f"{LABEL_PREFIXES[name]} {value}", query_string.remove_param(name))
        elif name in FLAG_LABELS and getattr(params, name):
            yield ActiveFilter(FLAG_LABELS[name], query_string.remove_param(name))


def build_term_filter(search: Search, query_string: QueryString, param_name: str, uri: str) -> ActiveFilter:
    """Return the filter for `uri`. `param_name` is "term" if it is required, and "without" if excluded."""
    thesaurus, remove_url = search.scope.thesaurus, query_string.remove_param(param_name, uri)
    if (term_id := thesaurus.ids_by_uri.get(uri)) is None:
        return ActiveFilter("Unknown term", remove_url)
    term_counts = search.term_counts

    def build_term_link(other_id: int) -> tuple[TermCount, str]:
        other_term = build_term_count(thesaurus, other_id, term_counts[other_id])
        return other_term, query_string.replace_value(param_name, uri, other_term.uri)

    term = build_term_count(thesaurus, term_id, term_counts[term_id])
    term_filter = ActiveFilter(term.label, remove_url, term, is_excluded=param_name == "without")
    if not term_filter.is_excluded:
        child_ids = [pk for pk in set(thesaurus.children.get(term_id, ())) if term_counts[pk]]
        child_ids.sort(key=lambda pk: (-term_counts[pk], thesaurus.labels[pk]))
        term_filter.broader = [
            build_term_link(pk) for pk in dict.fromkeys(thesaurus.parents.get(term_id, ()))
        ]
        term_filter.narrower = [build_term_link(pk) for pk in child_ids[:MAX_NARROWER_TERMS]]
    return term_filter
