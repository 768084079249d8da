"""Fragments that repeat hundreds of times on a results page. As templates, they would take 20 ms."""

from collections.abc import Iterable
from html import escape

from django import template
from django.utils.safestring import SafeString

from archive.indexing.templatetags.term_lists import build_url_prefix, quote_uri
from archive.search.aggregation import TermCount
from archive.text import TextRun

register = template.Library()


@register.filter
def render_highlights(runs: Iterable[TextRun]) -> SafeString:
    parts = (f"<mark>{escape(run.text)}</mark>" if run.is_highlighted else escape(run.text) for run in runs)
    return SafeString(" ".join(parts))


@register.simple_tag
def render_refinements(terms: Iterable[TermCount], search_url: str, query_string: str) -> SafeString:
    """Render each term with its count, a link to require it and, given `query_string`, one to exclude it."""
    prefix, items = build_url_prefix(search_url, query_string), []
    for term in terms:
        uri, label = quote_uri(term.uri), escape(term.label)
        exclude_link = (
            f'<a class="exclude-term" href="{prefix}without={uri}" aria-label="Exclude {label}">−</a>'
        )
        items.append(
            f'<li class="facet-{escape(term.facet)}"><a href="{prefix}term={uri}">{label}</a> '
            f'<span class="count">{term.segment_count:,}</span>{exclude_link if query_string else ""}</li>'
        )
    return SafeString(f'<ul class="term-list term-counts">{"".join(items)}</ul>')
