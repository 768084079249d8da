"""HTML for term lists, shared by the recording page, search hits, news stories and the review queue.

It is built in Python because one page can have thousands of items, for which a template is too slow.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from html import escape
from urllib.parse import quote

from django import template
from django.utils.safestring import SafeString

from archive.indexing.models import AssignmentStatus
from archive.indexing.selectors.assignments import AssignedTerm

CACHE_SIZE = 20_000
SCREEN_READER_SUFFIXES: dict[str, str] = {
    AssignmentStatus.SUGGESTED: ", automatic",
    AssignmentStatus.CONFIRMED: "",
    AssignmentStatus.REJECTED: ", rejected",
}

register = template.Library()


@lru_cache(maxsize=CACHE_SIZE)
def quote_uri(uri: str) -> str:
    return quote(uri, safe="")


def build_url_prefix(search_url: str, query_string: str) -> str:
    """Return the HTML-escaped URL of a search, to which one more parameter can be appended."""
    return escape(f"{search_url}?{query_string}&" if query_string else f"{search_url}?")


@register.simple_tag
@lru_cache(maxsize=CACHE_SIZE)
def render_term_label(label: str, facet: str, status: str) -> SafeString:
    """Return `label`, followed by `facet` and `status` for screen readers."""
    details = f"{escape(facet)}{SCREEN_READER_SUFFIXES[status]}"
    return SafeString(f'{escape(label)}<span class="visually-hidden"> ({details})</span>')


@register.simple_tag
def render_term_list(
    terms: Iterable[AssignedTerm],
    search_url: str,
    query_string: str = "",
    *,
    is_editable: bool = False,
    render_controls: Callable[[AssignedTerm], str] | None = None,
) -> SafeString:
    """Return a `<ul>` whose links add a term to the search in `query_string`, or "" if `terms` is empty.

    `is_editable` adds `data-uri` and `data-status` to each item. `render_controls` returns the escaped HTML
    that follows a term's link.
    """
    url_prefix, items = build_url_prefix(search_url, query_string), []
    for term in terms:
        _, uri, label, facet, _, status = term
        data_attributes = f' data-uri="{escape(uri)}" data-status="{status}"' if is_editable else ""
        tooltip = ' title="Suggested automatically"' if status == AssignmentStatus.SUGGESTED else ""
        items.append(
            f'<li class="facet-{escape(facet)} {status}"{data_attributes}>'
            f'<a href="{url_prefix}term={quote_uri(uri)}"{tooltip}>'
            f"{render_term_label(label, facet, status)}</a>"
            f"{render_controls(term) if render_controls else ''}</li>"
        )
    return SafeString(f'<ul class="term-list">{"".join(items)}</ul>' if items else "")
