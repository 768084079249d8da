"""Reads news stories from tables and from RSS and Atom feeds."""

import re
from hashlib import sha256
from io import BytesIO
from time import strftime
from typing import Any

import lxml.html
from lxml import etree

from archive.formats.containers.encoding import decode_text
from archive.formats.containers.tables import Table
from archive.formats.containers.xml import HTML_BREAK, INVALID_XML_CHARACTER, parse_xml
from archive.formats.documents import StoryDocument
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.parsing.access import get_strictest_level, infer_access_from_fields, parse_access_level
from archive.formats.parsing.metadata import detect_day_first, normalize_date, parse_language_code, split_list

UTF_8_HEADERS = {"content-type": "application/xml; charset=utf-8"}
STORY_COLUMNS = {
    "id": "id, story id, article id, guid, docno",
    "text": "text, body, content, story, article, full text",
    "title": "title, headline",
    "date": "date, published, published at, publication date, publish date, pub date, datetime",
    "source": "source, publisher, publication, outlet",
    "url": "url, link",
    "file": "file",
    "language": "language, lang",
    "access": "access",
    "topics": "topics, topic",
}


def read_story_table(table: Table) -> list[StoryDocument]:
    dates = [row["date"] or row["start"] for row in table.rows]
    day_first, stories = detect_day_first(dates), []
    for row, date in zip(table.rows, dates, strict=True):
        with annotate_errors(location=row.location):
            if not (row["text"] or row["title"]):
                raise FormatError("the story has neither text nor title")
            story = StoryDocument(
                row["id"], row["text"], row["title"], normalize_date(date, day_first), row["source"]
            )
        story.file, story.url, story.language = row["file"], row["url"], parse_language_code(row["language"])
        story.access = get_strictest_level(
            parse_access_level(row["access"]),
            infer_access_from_fields(zip(table.columns, row.cells, strict=False)),
        )
        story.topics = split_list(row["topics"]) if "topics" in table.fields else None
        stories.append(_ensure_id(story))
    return stories


def read_feed(data: bytes) -> list[StoryDocument]:
    """Return the stories of an RSS or Atom feed, sorted by ascending date."""
    import feedparser  # Slow to import.

    text = decode_text(data)
    if "<!ENTITY" in text:  # feedparser has no entity expansion limit; lxml does.
        parse_xml(data)
    try:
        # Pass a stream, because feedparser opens a string that resembles a URL or a path.
        parsed = feedparser.parse(
            BytesIO(text.encode()),
            response_headers=UTF_8_HEADERS,
            resolve_relative_uris=False,
            sanitize_html=False,
        )
    except (ValueError, LookupError, OverflowError, AssertionError) as error:
        raise FormatError(f"the feed cannot be read: {error}") from error
    # feedparser recovers from errors, which suits an unescaped `&` but would hide truncation.
    if parsed.bozo and not re.search(r"</(?:rss|feed|\w+:RDF)>", text):
        raise FormatError(f"the feed is incomplete: {parsed.bozo_exception}")
    if not parsed.entries:
        raise FormatError("the feed has no stories")
    stories = [_parse_feed_entry(entry, parsed.feed) for entry in reversed(parsed.entries)]
    return sorted((story for story in stories if story.text or story.title), key=lambda story: story.date)


def _parse_feed_entry(entry: Any, feed: Any) -> StoryDocument:
    bodies = [_extract_plain_text(body) for body in [*entry.get("content", []), entry.get("summary_detail")]]
    timestamp = entry.get("published_parsed") or dict(entry).get("updated_parsed")
    story = StoryDocument(
        id=entry.get("id") or entry.get("link") or "",
        text=max(bodies, key=len),
        title=_extract_plain_text(entry.get("title_detail")),
        date=strftime("%Y-%m-%dT%H:%M:%SZ", timestamp) if timestamp and timestamp.tm_year > 1000 else "",
        source=entry.get("source", {}).get("title") or _extract_plain_text(feed.get("title_detail")),
        url=entry.get("link") or "",
        language=parse_language_code(feed.get("language") or ""),
    )
    if story.id.isdigit():  # A numeric id is not unique across feeds.
        story.id = story.url
    return _ensure_id(story)


def _extract_plain_text(detail: Any) -> str:
    text = " ".join(INVALID_XML_CHARACTER.sub("", detail.get("value", "")).split()) if detail else ""
    if text and "html" in detail.get("type", ""):
        root = lxml.html.document_fromstring("<html><body>" + HTML_BREAK.sub("\n", text))
        etree.strip_elements(root, "script", "style", with_tail=False)
        text = INVALID_XML_CHARACTER.sub("", root.text_content())
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def _ensure_id(story: StoryDocument) -> StoryDocument:
    """Set a missing `story.id` to its URL or a hash of its content, which is stable across files."""
    content = "\n".join((story.source, story.date, story.title, story.text))
    story.id = story.id or story.url or sha256(content.encode()).hexdigest()[:16]
    return story
