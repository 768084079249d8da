"""Reads OHMS XML, versions 4 to 6.0. Unmapped elements go in `extra` under their OHMS names.

The transcript is either WebVTT or, in the legacy format, plain text with a sync string.
"""

import html
import re
from collections import defaultdict
from typing import Any

from archive.formats.containers.xml import Element, get_local_name, get_raw_text, get_text, strip_html
from archive.formats.documents import AUTOMATIC_SUFFIX, Document, DocumentPart, DocumentSegment
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.parsing import footnotes
from archive.formats.parsing.access import apply_access_level, parse_restriction_flag, parse_rights_statement
from archive.formats.parsing.footnotes import Footnote, format_footnote_marker
from archive.formats.parsing.inline_timecodes import format_time_marker, mark_timecodes
from archive.formats.parsing.metadata import get_language_name, parse_language_code, split_list
from archive.formats.parsing.speakers import split_speaker
from archive.formats.readers.captions import read_captions
from archive.formats.readers.plaintext import parse_turns
from archive.formats.timing.timecodes import parse_optional_time

GPS_FIELDS = ("gps", "gps_zoom", "gps_text", "gps_text_alt")
HYPERLINK_FIELDS = ("hyperlink", "hyperlink_text", "hyperlink_text_alt")
HOST_URL_TEMPLATES = {"youtube": "https://www.youtube.com/watch?v={}", "vimeo": "https://vimeo.com/{}"}

LEGACY_FOOTNOTE_REFERENCE = re.compile(r"\[\[footnote\]\]\s*(\w{1,9})\s*\[\[/footnote\]\]")
VTT_FOOTNOTE_REFERENCE = re.compile(r"<c\.(\d{1,9})>((?:(?!<c\.|</c>).)*)</c>", re.DOTALL)
MAX_REFERENCES_PER_WORD = 4  # Reference spans nest, and each pass replaces the innermost.
ANNOTATION_SECTION = re.compile(
    r"^(?:NOTE )?ANNOTATIONS BEGIN$.*?(?:ANNOTATIONS END|\Z)", re.DOTALL | re.MULTILINE
)
ANNOTATION = re.compile(r"<annotation\b([^<>]*)>((?:(?!</?annotation).)*)", re.DOTALL)


class _ChildValues:
    """The text of an element's children by name. Values that are never popped remain for `extra`."""

    def __init__(self, parent: Element) -> None:
        self.values: dict[str, list[str]] = defaultdict(list)
        for child in parent:
            for leaf in child if get_local_name(child) == "mediafile" else [child]:
                if get_local_name(leaf) not in ("index", "gpspoints", "hyperlinks"):
                    value = leaf.get("value") or get_raw_text(leaf)
                    self.values[get_local_name(leaf)] += [value] if value.strip() else []

    def pop_raw(self, name: str) -> str:
        return "\n".join(self.values.pop(name, []))

    def pop_text(self, name: str) -> str:
        return "; ".join(" ".join(value.split()) for value in self.values.pop(name, []))

    def get_text(self, name: str) -> str:
        return "; ".join(value.strip() for value in self.values.get(name, []))

    def get_remaining(self) -> dict[str, Any]:
        return {name: "; ".join(values) for name, values in self.values.items() if values}


def read_ohms(root: Element) -> list[Document]:
    records = list(root.iter("{*}record"))
    if not records:
        raise FormatError("it has no OHMS record")
    return [_read_record(record) for record in records]


def _read_record(record: Element) -> Document:
    fields = _ChildValues(record)
    document = _read_transcript(fields)
    document.id = fields.pop_text("accession")
    document.title = fields.pop_text("title")
    document.narrator = fields.pop_text("interviewee")
    document.interviewer = fields.pop_text("interviewer")
    document.date = fields.pop_text("date").removeprefix("0000-00-00") or fields.pop_text(
        "date_nonpreferred_format"
    )
    document.collection = fields.pop_text("collection_name")
    document.description = fields.pop_raw("description").strip()
    document.rights = fields.pop_text("rights")
    document.subjects = split_list(fields.pop_text("subject"))
    document.keywords = split_list(fields.pop_text("keyword"))
    document.keywords += split_list(strip_html(fields.pop_raw("keywords").replace("</a>", ";")))
    document.language = parse_language_code(fields.get_text("language")) or document.language
    if fields.get_text("language") == get_language_name(document.language):
        fields.pop_text("language")
    _read_access(fields, document)
    document.parts = _read_parts(fields, document)
    document.segments = [_read_index_point(point) for point in record.iterfind("{*}index/{*}point")]
    if all(segment.start is not None for segment in document.segments):
        document.segments.sort(key=lambda segment: segment.start or 0)
    fields.pop_text("version")
    document.extra |= fields.get_remaining()
    return document


def _read_transcript(fields: _ChildValues) -> Document:
    vtt, legacy, sync = (
        fields.pop_raw("vtt_transcript"),
        fields.pop_raw("transcript"),
        fields.pop_text("sync"),
    )
    if "-->" in vtt:
        with annotate_errors(location="vtt_transcript"):
            document, notes = read_vtt_transcript(vtt)
    elif legacy.strip().lower().rstrip(".") in ("", "no transcript"):
        return Document("")
    else:
        document, notes = read_legacy_transcript(legacy, sync)
    footnotes.extract_footnotes(document, notes)
    return document


def _read_access(fields: _ChildValues, document: Document) -> None:
    flag = fields.pop_text("userestrict")
    stated_level = parse_rights_statement(f"{document.rights}. {fields.get_text('usage')}")
    apply_access_level(document, stated_level, "its rights or usage statement restricts it")
    apply_access_level(document, parse_restriction_flag(flag), f"userestrict is “{flag}”")


def _read_parts(fields: _ChildValues, document: Document) -> list[DocumentPart]:
    try:
        duration = parse_optional_time(fields.get_text("duration")) or None
        fields.pop_text("duration")
    except FormatError as error:
        duration = None
        document.warnings.append(f"The duration was ignored: {error.reason}.")
    is_video = "video" in (fields.pop_text("fmt") + fields.pop_text("clip_format")).lower()
    part = DocumentPart(
        0.0,
        duration,
        url=fields.pop_text("media_url"),
        file_name=fields.pop_text("file_name"),
        video=is_video,
    )
    part.url = part.url or extract_embed_url(fields.get_text("kembed"))
    if not part.url and (clip_id := fields.get_text("host_clip_id")):
        part.url = HOST_URL_TEMPLATES.get(fields.get_text("host").lower(), "").format(clip_id)
    return [part] if part.url or part.file_name or duration else []


def extract_embed_url(embed_code: str) -> str:
    """Return the `src` URL of the `<iframe>` in `embed_code`, or an empty string."""
    match = re.search(r"""<iframe[^<>]*?\ssrc=["']((?:https?:)?//[^"']+)""", embed_code)
    return re.sub("^//", "https://", match[1].replace("&amp;", "&")) if match else ""


def is_automatic(text: str) -> bool:
    """Return whether an export marked `text` as a model's suggestion, which must not be imported."""
    return text.rstrip().casefold().endswith(AUTOMATIC_SUFFIX)


def split_confirmed(text: str) -> list[str]:
    """Split a list of headings, omitting suggestions. A suggested label may contain a vertical bar."""
    return split_list(";".join(entry for entry in text.split(";") if not is_automatic(entry)))


def _read_index_point(point: Element) -> DocumentSegment:
    fields = _ChildValues(point)
    with annotate_errors(location=f"line {point.sourceline}"):
        start = parse_optional_time(fields.pop_text("time"))
    title = fields.pop_text("title")
    segment = DocumentSegment(
        start=start, title="" if is_automatic(title) else title, summary=fields.pop_text("synopsis")
    )
    segment.subjects = split_confirmed(fields.pop_text("subjects"))
    segment.keywords = split_confirmed(fields.pop_text("keywords"))
    for group, names in (("gpspoints", GPS_FIELDS), ("hyperlinks", HYPERLINK_FIELDS)):
        # Older files have one location and one link, as direct children of the point.
        entries = [{name: fields.pop_text(name) for name in names}]
        entries += [
            {name: get_text(element.find(f"{{*}}{name}")) for name in names}
            for element in point.iter(f"{{*}}{group}")
        ]
        non_empty = [{key: value for key, value in entry.items() if value} for entry in entries]
        if non_empty := [entry for entry in non_empty if entry.keys() - {"gps_zoom"}]:
            segment.extra[group] = non_empty
    segment.extra |= fields.get_remaining()
    return segment


def read_legacy_transcript(text: str, sync: str) -> tuple[Document, list[Footnote]]:
    document = Document("")
    text, _, notes = text.replace("\ufeff", "").partition("[[footnotes]]")
    notes, _, trailing_text = notes.partition("[[/footnotes]]")
    lines = [line.strip() for line in (text + trailing_text).split("\n")]
    lines = [
        LEGACY_FOOTNOTE_REFERENCE.sub(lambda match: format_footnote_marker(match[1]), line) for line in lines
    ]
    if times := _parse_sync_times(sync, lines, document):
        lines = [
            _insert_time_markers(line, times[index]) if index in times else line
            for index, line in enumerate(lines)
        ]
        document.units = parse_turns([format_time_marker(0), *lines])
    else:
        document.units = parse_turns(mark_timecodes(lines))
    return document, [
        _parse_legacy_footnote(number, note) for number, note in enumerate(notes.split("[[note]]")[1:], 1)
    ]


def read_vtt_transcript(text: str) -> tuple[Document, list[Footnote]]:
    annotations, text = "\n".join(ANNOTATION_SECTION.findall(text)), ANNOTATION_SECTION.sub("", text)
    for _ in range(MAX_REFERENCES_PER_WORD):
        text = VTT_FOOTNOTE_REFERENCE.sub(lambda match: match[2] + format_footnote_marker(match[1]), text)
    document = read_captions(text)
    notes = []
    for attributes, content in ANNOTATION.findall(annotations):
        attribute_values = dict(re.findall(r'(\w{1,30})="([^"]*)"', attributes))
        if attributes.endswith("/"):
            content = ""
        link = re.search(r'href="([^"]*)"', content)
        note = " ".join(strip_html(content.strip() or attribute_values.get("target_sub_id_text", "")).split())
        notes.append(Footnote(attribute_values.get("ref", ""), note, html.unescape(link[1]) if link else ""))
    return document, notes


def _parse_sync_times(sync: str, lines: list[str], document: Document) -> dict[int, dict[int, float]]:
    """Return seconds by zero-based line index and word index.

    In `1:|13(3)|19(14)` the interval is 1 minute, and minute 2 is at line 19, word 14 (one-based).
    """
    interval = re.match(r"(\d{1,3}(?:\.\d+)?):", sync)
    interval_seconds = 60 * (float(interval[1]) if interval else 1)
    times: dict[int, dict[int, float]] = {}
    invalid_count = 0
    for marker_number, marker in enumerate(sync.split("|")[1:], 1):
        if match := re.fullmatch(r"(\d{1,9})\((\d{1,9})\)", marker.strip()):
            line_index, word_index = int(match[1]) - 1, max(int(match[2]) - 1, 0)
            line_exists = 0 <= line_index < len(lines)
            word_count = len(lines[line_index].split()) if line_exists else 0
            invalid_count += word_index >= word_count
            if line_exists:  # Silence puts several markers on one word; the last is its start time.
                times.setdefault(line_index, {})[min(word_index, word_count)] = (
                    marker_number * interval_seconds
                )
    if invalid_count:
        document.warnings.append(
            f"{invalid_count} sync marks point to no word and were moved to the next one, if any."
        )
    return times


def _insert_time_markers(line: str, times: dict[int, float]) -> str:
    words = [*line.split(), ""]
    label_word_count = len(words) - 1 - len(split_speaker(line)[1].split())
    marker_times = {0 if index < label_word_count else index: seconds for index, seconds in times.items()}
    return " ".join(
        format_time_marker(marker_times[index]) + word if index in marker_times else word
        for index, word in enumerate(words)
    )


def _parse_legacy_footnote(number: int, note: str) -> Footnote:
    text, _, remainder = note.partition("[[/note]]")[0].partition("[[link]]")
    link, _, trailing_text = remainder.partition("[[/link]]")
    return Footnote(str(number), " ".join(f"{text} {trailing_text}".split()), link.strip())
