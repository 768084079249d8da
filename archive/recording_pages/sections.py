"""Template context for each section of the recording page: its heading, term list and transcript.

Markup that repeats for each term or segment is built in Python, to keep a ten-hour page within 100 ms.
"""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import partial
from html import escape
from typing import Any

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from archive.formats.timing.timecodes import format_timecode
from archive.indexing.models import Assignment, AssignmentStatus
from archive.indexing.selectors.assignments import AssignedTerm, get_assigned_terms
from archive.indexing.templatetags.term_lists import render_term_list
from archive.recording_pages.page_context import PageContext
from archive.recording_pages.player import is_http_url
from archive.recording_pages.rendering import TranscriptRenderer, iter_section_ranges
from archive.recordings.models import Recording, Segment
from archive.recordings.redaction.redactor import PSEUDONYM_SPACE, ZERO_WIDTH_WORD
from archive.text import split_into_runs

TIMELINE_WIDTH = 1000  # The width of the timeline's SVG viewBox.
EXCERPT_WORD_COUNT = 7
MAX_VISIBLE_KEYWORDS = 12  # A longer list is collapsed.

CONFIRM_BUTTON = '<button data-action="confirmTerm" aria-label="Confirm"></button>'
REJECT_BUTTON = '<button data-action="rejectTerm" aria-label="Reject"></button>'
BUTTON_HTML_BY_STATUS: dict[str, str] = {
    AssignmentStatus.SUGGESTED: CONFIRM_BUTTON + REJECT_BUTTON,
    AssignmentStatus.CONFIRMED: REJECT_BUTTON,
    AssignmentStatus.REJECTED: CONFIRM_BUTTON,
}

# Templates resolve a dict key several times faster than an attribute.
SectionContext = dict[str, Any]


def build_sections(page: PageContext, segment_id: int | None = None) -> Iterator[SectionContext]:
    """Yield the context of each segment and each unsegmented word range, or of `segment_id` alone."""
    renderer = TranscriptRenderer(page.transcript, page.build_annotations(), page.player)
    match_starts = [match.start for match in page.matches]
    segment_filters = (
        {"segment__recording": page.recording} if segment_id is None else {"segment": segment_id}
    )
    terms_by_segment = get_terms_by_segment(page, **segment_filters)
    story_number, revision_attributes = 0, build_revision_attributes(page)
    for segment, word_range in iter_section_ranges(page.segments, page.transcript.word_count):
        story_number += bool(segment and segment.is_story)
        if segment_id is not None and not (segment and segment.pk == segment_id):
            continue
        match_count = bisect_left(match_starts, word_range.stop) - bisect_left(match_starts, word_range.start)
        section: SectionContext = {
            "segment": segment,
            "transcript_html": renderer.render_range(word_range),
            "match_count": match_count,
            "revision_attributes": revision_attributes,
        }
        if segment:
            terms = terms_by_segment[segment.pk]
            section["timestamp_html"] = renderer.render_timestamp(segment.start)
            section |= build_heading_context(page, segment, story_number, terms, match_count)
            section |= build_terms_context(page, segment, terms)
            section |= build_timeline_context(page, segment, word_range)
        yield section


def build_revision_attributes(page: PageContext) -> str:
    """Return the attributes from which the page's script takes the `revision` of each write."""
    if not page.is_editable:
        return ""
    return format_html(
        ' data-revision="{}" data-text-revision="{}"', page.recording.revision, page.recording.text_revision
    )


def get_excerpt(page: PageContext, segment: Segment) -> str:
    """Return the first words as plain text, without the padding that keeps a pseudonym's word positions."""
    words = page.transcript.words[segment.word_range.start : segment.word_range.stop]
    visible_words = [word for word in words if word != ZERO_WIDTH_WORD][:EXCERPT_WORD_COUNT]
    return " ".join(visible_words).replace(PSEUDONYM_SPACE, " ")


def get_terms_by_segment(page: PageContext, **segment_filters: object) -> dict[int, list[AssignedTerm]]:
    """Return the visible terms by segment id. An editable page appends rejected terms, to allow reversal."""
    terms_by_segment = get_assigned_terms(page.reader.viewer, **segment_filters)
    if page.is_editable:
        rejections = Assignment.objects.filter(status=AssignmentStatus.REJECTED, **segment_filters)
        for assignment in rejections.order_by("pk").select_related("term__facet"):
            term = assignment.term
            terms_by_segment[assignment.segment_id].append(
                AssignedTerm(
                    term.pk, term.uri, term.label, term.facet.slug, assignment.score, assignment.status
                )
            )
    return terms_by_segment


def build_heading_context(
    page: PageContext, segment: Segment, story_number: int, terms: list[AssignedTerm], match_count: int
) -> SectionContext:
    """Return the title, summary and keywords with matches highlighted, and add those to `match_count`."""
    numbered_title = f"{'Story' if page.is_news else 'Segment'} {story_number}"
    default_title = numbered_title if segment.is_story else "Not a story"
    publisher, source_url, _ = page.origins.get(segment.pk, ("", "", None))
    keywords = [*filter(None, [publisher]), *segment.subjects, *segment.keywords]
    metadata = {"title": segment.title, "summary": segment.summary, "keywords": " · ".join(keywords)}
    for field_name, text in metadata.items():
        if page.query and text and (matches := page.find_matches(text.split())):
            metadata[field_name] = highlight_matches(text, matches)
            match_count += len(matches)
    css_classes = {
        "has-matches": match_count,
        "untitled": not segment.title,
        "non-story": not segment.is_story,
        "reviewed": segment.reviewed and page.is_editable,
    }
    return metadata | {
        "id": str(segment.pk),
        "title": metadata["title"] or default_title,
        "navigation_label": segment.title or build_fallback_label(page, segment, terms) or default_title,
        "timecode": "" if segment.start is None else format_timecode(segment.start),
        "are_keywords_collapsed": len(keywords) > MAX_VISIBLE_KEYWORDS and not page.query,
        "links": [(source_url, "Original article")]
        if is_http_url(source_url)
        else [*iter_hyperlinks(segment)],
        "match_count": match_count,
        "css_classes": " ".join(name for name, is_enabled in css_classes.items() if is_enabled),
        "bounds": json.dumps([segment.first_word, segment.start, segment.end_word, segment.end]),
    }


def build_fallback_label(page: PageContext, segment: Segment, terms: list[AssignedTerm]) -> str:
    """Return an untitled story's navigation label: its first two terms or, in newswire, its first words."""
    if not segment.is_story:
        return ""
    if page.recording.kind == Recording.Kind.NEWSWIRE:
        return get_excerpt(page, segment) + " …"
    return ", ".join(term.label for term in terms[:2] if term.status != AssignmentStatus.REJECTED)


def build_terms_context(page: PageContext, segment: Segment, terms: list[AssignedTerm]) -> SectionContext:
    render_controls = partial(render_term_controls, segment.pk, page.is_editable)
    is_explained = page.explanation and page.explanation.assignment.segment_id == segment.pk
    return {
        "term_list_html": render_term_list(
            terms, page.search_url, is_editable=page.is_editable, render_controls=render_controls
        ),
        "has_suggestions": any(term.status == AssignmentStatus.SUGGESTED for term in terms),
        "explanation": page.explanation if is_explained else None,
    }


def render_term_controls(segment_id: int, is_editable: bool, term: AssignedTerm) -> str:
    """Return the link to the evidence for `term` and, if `is_editable`, its confirm and reject buttons."""
    buttons = BUTTON_HTML_BY_STATUS[term.status] if is_editable else ""
    if term.status == AssignmentStatus.REJECTED:
        return buttons
    url = f"?segment={segment_id}&amp;why={term.term_id}#segment-{segment_id}"
    return (
        f'<a class="evidence-link" data-action="toggleEvidence" rel="nofollow" href="{url}" '
        f'aria-label="Evidence for {escape(term.label)}"></a>{buttons}'
    )


def build_timeline_context(page: PageContext, segment: Segment, word_range: range) -> SectionContext:
    """Return the segment's position in the timeline, measured in words or, without a transcript, seconds."""
    start: float
    end: float
    total_length: float = page.transcript.word_count
    if total_length:
        start, end = word_range.start, word_range.stop
    elif segment.start is None:
        return {}
    else:
        total_length = page.recording.duration or (page.segments[-1].start or 0) * 1.1 or 1
        start, end = segment.start, max(segment.end or total_length, segment.start)
    return {
        "timeline_x": f"{TIMELINE_WIDTH * start / total_length:.1f}",
        "timeline_width": f"{TIMELINE_WIDTH * (end - start) / total_length:.1f}",
    }


def highlight_matches(text: str, matches: list[range]) -> str:
    """Return `text` as HTML, with the word ranges in `matches` highlighted."""
    fragments = (
        format_html('<mark class="search-match">{}</mark>', run) if is_highlighted else run
        for run, is_highlighted in split_into_runs(text.split(), matches)
    )
    return format_html_join(" ", "{}", zip(fragments))


def iter_hyperlinks(segment: Segment) -> Iterator[tuple[str, str]]:
    """Yield (URL, text) for each hyperlink of an OHMS index point.

    Other formats can store a value of any type in `extra["hyperlinks"]`, so its structure is checked.
    """
    entries = segment.extra.get("hyperlinks")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and is_http_url(url := str(entry.get("hyperlink"))):
            yield url, str(entry.get("hyperlink_text") or url)


def render_table_of_contents(sections: Iterable[SectionContext]) -> SafeString:
    """Return an `<li>` for each segment in `sections`, or "" if there is none."""
    return SafeString("".join(render_contents_entry(section) for section in sections if section["segment"]))


def render_contents_entry(section: SectionContext) -> str:
    match_count = section["match_count"]
    badge = f' <mark>{match_count}<span class="visually-hidden"> found</span></mark>' if match_count else ""
    link = f'<a href="#segment-{section["id"]}">{escape(section["navigation_label"])}{badge}</a>'
    return f"<li>{link} <small>{section['timecode']}</small></li>"


def render_segment_timeline(sections: Iterable[SectionContext]) -> SafeString:
    """Return a linked SVG rectangle for each of `sections` that has a timeline position."""
    return SafeString(
        "".join(
            f'<a href="#segment-{section["id"]}" tabindex="-1" class="{section["css_classes"]}">'
            f"<title>{escape(section['navigation_label'])}</title>"
            f'<rect x="{section["timeline_x"]}" width="{section["timeline_width"]}" y="3" height="14"/></a>'
            for section in sections
            if "timeline_width" in section
        )
    )
