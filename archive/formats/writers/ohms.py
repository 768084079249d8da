"""Writes OHMS XML 6.0, whose schema fixes the order of every element."""

import html
import re
import zlib
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from lxml import etree

from archive.formats.containers.xml import INVALID_XML_CHARACTER, Element
from archive.formats.documents import AUTOMATIC_SUFFIX, Document, DocumentPart, DocumentSegment
from archive.formats.parsing.footnotes import get_footnotes
from archive.formats.parsing.metadata import get_language_name, split_list
from archive.formats.readers.ohms import GPS_FIELDS, HYPERLINK_FIELDS
from archive.formats.timing.segment_spans import QUOTATION_WORDS
from archive.formats.timing.timecodes import format_timecode
from archive.formats.timing.timeline import (
    build_timeline,
    compute_unit_starts,
    get_duration,
    get_time_range,
    list_words,
)
from archive.formats.writers.context import ExportContext
from archive.formats.writers.webvtt import VTT_HEADER, escape_cue_text, iter_cues

OHMS_NAMESPACE = "https://www.weareavp.com/nunncenter/ohms"
RECORD_ELEMENTS = """
    version date date_nonpreferred_format cms_record_id title accession duration collection_id
    collection_name series_id series_name repository funding repository_url subject keyword interviewee
    interviewer format file_name sync sync_alt transcript_alt_lang translate media_id media_url mediafile
    kembed language user_notes index type description rel transcript transcript_alt vtt_transcript
    vtt_transcript_alt rights fmt usage userestrict xmllocation xmlfilename collection_link series_link"""
MEDIAFILE_ELEMENTS = "host avalon_target_domain host_account_id host_player_id host_clip_id clip_format"
POINT_ELEMENTS = """time title title_alt partial_transcript partial_transcript_alt synopsis synopsis_alt
    keywords keywords_alt subjects subjects_alt"""
MEDIA_HOSTS = ("Avalon", "Aviary", "Brightcove", "Kaltura", "SoundCloud", "Vimeo", "YouTube")


def write_ohms(document: Document, context: ExportContext) -> bytes:
    root = etree.Element(f"{{{OHMS_NAMESPACE}}}ROOT", nsmap={None: OHMS_NAMESPACE})
    record = _append_element(root, "record")
    record.set("id", str(zlib.crc32(document.id.encode()) >> 1))  # The schema requires a 31-bit integer.
    record.set("dt", datetime.now(UTC).date().isoformat())
    values = (
        _filter_string_values(document.extra)
        | _build_metadata_values(document)
        | _build_media_values(document)
        | _build_transcript_values(document)
    )
    elements = _append_children(record, RECORD_ELEMENTS, values)
    elements["date"].set("value", document.date if _is_iso_date(document.date) else "")
    elements["date"].set("format", "yyyy-mm-dd")
    _append_children(elements["mediafile"], MEDIAFILE_ELEMENTS, values)
    timeline, words = build_timeline(document), list_words(document)
    for number, segment in enumerate(document.segments, 1):
        _append_index_point(
            elements["index"],
            segment,
            get_time_range(segment, timeline),
            words,
            context.get_title(segment, number),
            context,
        )
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _build_metadata_values(document: Document) -> dict[str, Any]:
    extra = _filter_string_values(document.extra)
    is_restricted = document.access in ("readers", "staff") or document.sealed or document.restrictions
    return {
        "version": "6.0",
        "date": "",
        "date_nonpreferred_format": extra.get("date_nonpreferred_format", "")
        if _is_iso_date(document.date)
        else document.date,
        "title": document.title,
        "accession": document.id,
        "collection_name": document.collection,
        "subject": document.subjects,
        "keyword": document.keywords,
        "interviewee": split_list(document.narrator),
        "interviewer": split_list(document.interviewer),
        "translate": "1" if extra.get("translate", "").lower() in ("1", "yes") else "0",
        "language": extra.get("language") or get_language_name(document.language),
        "index": "",
        "description": document.description,
        "rights": document.rights,
        "userestrict": "1" if is_restricted else "0",
    }


def _build_media_values(document: Document) -> dict[str, Any]:
    part, duration = document.parts[0] if document.parts else DocumentPart(), get_duration(document)
    media_type, host = "video" if part.video else "audio", document.extra.get("host")
    return {
        "duration": format_timecode(duration) if duration else "",
        "file_name": part.file_name,
        "media_url": part.url,
        "mediafile": "",
        "host": host if host in MEDIA_HOSTS else "Other",
        "clip_format": media_type,
        "fmt": media_type,
    }


def _build_transcript_values(document: Document) -> dict[str, Any]:
    """Return the transcript elements: WebVTT if any unit has a time, otherwise legacy plain text."""
    notes = get_footnotes(document)
    if any(unit.start is not None for unit in document.units):
        words = _mark_footnote_references(
            document, escape_cue_text, lambda word, number: f"<c.{number}>{word}</c>"
        )
        body = "".join(iter_cues(document, words))
        text = f"{VTT_HEADER}NOTE\nTRANSCRIPTION BEGIN\n\n{body}NOTE\nTRANSCRIPTION END\n\n"
        if notes:
            text += "NOTE\nANNOTATIONS BEGIN\n\n"
            for note in notes:
                link = f'<a href="{html.escape(note.link)}">' if note.link else ""
                body = f"{link}{escape_cue_text(note.text)}{link and '</a>'}"
                text += f'NOTE\n<annotation ref="{escape_cue_text(note.number)}">{body}</annotation>\n\n'
            text += "NOTE\nANNOTATIONS END\n"
        return {"sync": "", "transcript": "", "vtt_transcript": text}
    words = _mark_footnote_references(
        document, str, lambda word, number: f"{word}[[footnote]]{number}[[/footnote]]"
    )
    turns = [
        f"{unit.speaker}: {' '.join(unit_words)}" if unit.speaker else " ".join(unit_words)
        for unit, unit_words in zip(document.units, words, strict=True)
    ]
    if notes:
        note_elements = (
            f"[[note]]{note.text}{note.link and f'[[link]]{note.link}[[/link]]'}[[/note]]" for note in notes
        )
        turns += ["[[footnotes]]", *note_elements, "[[/footnotes]]"]
    return {"sync": "", "transcript": "\n\n".join(turns), "vtt_transcript": ""}


def _mark_footnote_references(
    document: Document, escape_word: Callable[[str], str], add_reference: Callable[[str, str], str]
) -> list[list[str]]:
    """Return each unit's words after `escape_word`, with `add_reference` applied to the cited ones."""
    words = list(map(escape_word, list_words(document)))
    for note in get_footnotes(document):
        for word_index in note.words:
            if 0 <= word_index < len(words) and note.number.isdigit():
                words[word_index] = add_reference(words[word_index], note.number)
    return [words[first:end] for first, end in pairwise(compute_unit_starts(document.units))]


def _append_index_point(
    index: Element,
    segment: DocumentSegment,
    times: tuple[float, float] | None,
    words: list[str],
    title: str,
    context: ExportContext,
) -> None:
    def join_labels(labels: list[str]) -> str:
        return ";".join(label.replace(";", ",") for label in labels)

    opening_words = words[segment.first_word or 0 : segment.end_word or 0][:QUOTATION_WORDS]
    values = {"partial_transcript": " ".join(opening_words)} | _filter_string_values(segment.extra)
    values |= {
        "title": title,
        "synopsis": segment.summary,
        "keywords": join_labels(
            [
                *segment.keywords,
                *(label + AUTOMATIC_SUFFIX for label in context.get_suggested_labels(segment).values()),
            ]
        ),
        "subjects": join_labels(context.get_subjects(segment)),
    }
    values.pop("time", None)
    point = _append_element(index, "point")
    _append_children(point, POINT_ELEMENTS, values | ({"time": str(int(times[0]))} if times else {}))
    for group, names in (("gpspoints", GPS_FIELDS), ("hyperlinks", HYPERLINK_FIELDS)):
        entries = segment.extra.get(group)
        for entry in entries if isinstance(entries, list) else ():
            entry_values = _filter_string_values(entry) if isinstance(entry, dict) else {}
            zoom = entry_values.get("gps_zoom", "")
            _append_children(
                _append_element(point, group),
                " ".join(names),
                entry_values | {"gps_zoom": zoom if re.fullmatch("[0-9]+", zoom) else ""},
            )


def _append_children(
    parent: Element, element_names: str, values: Mapping[str, str | list[str]]
) -> dict[str, Element]:
    elements = {}
    for name in element_names.split():
        value = values.get(name, [])
        for text in [value] if isinstance(value, str) else value:
            elements[name] = _append_element(parent, name)
            elements[name].text = INVALID_XML_CHARACTER.sub("", text) or None
    return elements


def _append_element(parent: Element, name: str) -> Element:
    return etree.SubElement(parent, f"{{{OHMS_NAMESPACE}}}{name}")


def _filter_string_values(extra: Mapping[str, Any]) -> dict[str, str]:
    return {name: value for name, value in extra.items() if isinstance(value, str)}


def _is_iso_date(date: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", date))
