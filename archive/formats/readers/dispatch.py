"""Selects the reader for a transcript or story file by its suffix and content."""

import re
from collections import Counter
from pathlib import PurePosixPath
from typing import Any

from archive.formats import limits
from archive.formats.containers import tables
from archive.formats.containers.compression import decompress_gzip
from archive.formats.containers.encoding import CODE_FENCE, decode_text
from archive.formats.containers.json import JsonObject, convert_json, parse_json, parse_json_lines
from archive.formats.containers.media import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from archive.formats.containers.xml import get_local_name, parse_xml
from archive.formats.documents import Document, StoryDocument
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.readers import stories, tabular
from archive.formats.readers.asr_json import read_asr_output
from archive.formats.readers.captions import CHAPTERS_ERROR, has_cues, read_captions
from archive.formats.readers.docx import read_docx
from archive.formats.readers.elan import read_elan
from archive.formats.readers.jsonl import parse_record
from archive.formats.readers.ohms import read_ohms
from archive.formats.readers.plaintext import read_plaintext
from archive.formats.readers.stories import read_feed
from archive.formats.readers.tabular import TableType
from archive.formats.readers.tei import read_tei
from archive.formats.timing.normalization import normalize_times
from archive.formats.timing.segment_spans import resolve_segment_spans

JSONL_SUFFIXES = (".jsonl", ".ndjson")
XML_SUFFIXES = (".xml", ".eaf", ".tei")
FEED_SUFFIXES = (".rss", ".atom")
CAPTION_SUFFIXES = (".vtt", ".webvtt", ".srt")
READABLE_SUFFIXES = (
    *JSONL_SUFFIXES,
    ".json",
    *XML_SUFFIXES,
    *FEED_SUFFIXES,
    *CAPTION_SUFFIXES,
    *tabular.TEXT_SUFFIXES,
    ".docx",
    *tables.TABLE_SUFFIXES,
)

CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x1b\x7f\ufeff\ufffe\uffff]")
MAX_WARNINGS = 50

CONVERSION_HINTS = {
    (".doc", ".rtf", ".odt", ".pages", ".wpd"): "open it in Word or LibreOffice and save it as .docx",
    (".pdf",): "use the document that it was made from, or save its text as .txt or .docx (a scan needs OCR)",
    (".xls", ".ods", ".numbers"): "open it in Excel or LibreOffice and save it as .xlsx or .csv",
    (".html", ".htm"): "copy the transcript from the page into a .docx or .txt file",
    (
        ".ttl",
        ".rdf",
        ".nt",
        ".owl",
    ): "import a thesaurus with `earmark thesaurus import` or on the thesaurus page",
    (".zip",): "import it with `earmark import` or on the upload page, which extract its files",
    (".rar", ".7z", ".tar"): "extract its files, or compress them as .zip",
    AUDIO_SUFFIXES + VIDEO_SUFFIXES: "import audio and video with `earmark import` or on the upload page",
}

UNSUPPORTED_SIGNATURES = {b"%PDF-": ".pdf", b"{\\rtf": ".rtf"}


def read_records(name: str, data: bytes, table_type: str = "") -> list[Document | StoryDocument]:
    """Return the recordings and stories in a file, which may be gzipped.

    A recording without an accession number gets the file's stem as its id. If it has a transcript, its
    segments have word ranges, which need not cover it. `table_type` overrides the detected type of a table.
    """
    with annotate_errors(file=name):
        limits.check_size(len(data))
        inner_name, data = decompress_gzip(name, data)
        path = PurePosixPath(inner_name.replace("\\", "/"))
        if path.name.lower().endswith(".chapters.vtt"):
            raise FormatError(CHAPTERS_ERROR)
        records = _dispatch_by_suffix(path.suffix.lower(), data, table_type)
        if not records:
            raise FormatError("the file contains no recordings or stories")
        for number, record in enumerate(records, 1):
            if isinstance(record, Document):
                record.id = record.id or (path.stem if len(records) == 1 else f"{path.stem}-{number}")
                _finalize_document(record)
        _check_unique_ids(records)
    return records


def is_sheet(name: str, data: bytes) -> bool:
    """Return whether the file is a metadata sheet, judged without the rest of its batch."""
    if not tabular.is_table(name, data):
        return False
    return tabular.detect_table_type(name, data).table_type == TableType.SHEET


def _dispatch_by_suffix(suffix: str, data: bytes, table_type: str) -> list[Any]:
    if suffix not in READABLE_SUFFIXES:
        raise FormatError(describe_unsupported_suffix(suffix))
    if not data:
        raise FormatError("the file is empty")
    _check_signature(data)
    if suffix in JSONL_SUFFIXES:
        return parse_json_lines(decode_text(data), parse_record)
    limits.check_size(len(data), limits.MAX_DOCUMENT_BYTES)
    if suffix == ".json":
        return _read_json(decode_text(data))
    if suffix in XML_SUFFIXES:
        return _read_xml(data)
    if suffix in FEED_SUFFIXES:
        return read_feed(data)
    if suffix in tables.TABLE_SUFFIXES or table_type == TableType.STORIES:
        return _read_table_records(tables.read_table(suffix, data, tabular.get_table_field), table_type)
    if suffix == ".docx":
        return _check_and_normalize(read_docx(data))
    text = CODE_FENCE.sub("", decode_text(data))
    return _check_and_normalize(
        read_captions(text) if suffix in CAPTION_SUFFIXES or has_cues(text) else read_plaintext(text)
    )


def _read_json(text: str) -> list[Any]:
    if re.match(r"\s*\[|\{.*\}[ \t]*\n\s*\{", text):
        return parse_json_lines(text, parse_record)
    row = convert_json(parse_json(text), JsonObject)
    document = read_asr_output(row)
    return _check_and_normalize(document) if document else [parse_record(row)]


def _read_xml(data: bytes) -> list[Any]:
    root = parse_xml(data)
    match get_local_name(root):
        case "ROOT" | "root" | "record":
            return _check_and_normalize(*read_ohms(root))
        case "TEI" | "TEI.2" | "teiCorpus":
            return _check_and_normalize(*read_tei(root))
        case "ANNOTATION_DOCUMENT":
            return _check_and_normalize(read_elan(root))
        case "rss" | "feed":
            return read_feed(data)
        case "RDF":
            if root.find("{http://purl.org/rss/1.0/}channel") is None:
                raise FormatError(describe_unsupported_suffix(".rdf"))
            return read_feed(data)
        case root_name:
            raise FormatError(f"XML that starts with <{root_name}> is not OHMS, TEI, ELAN, RSS or Atom")


def _read_table_records(table: tables.Table, table_type: str) -> list[Any]:
    if tabular.is_segment_export(table):
        raise FormatError(
            "the file is an Earmark CSV export, with a row for each segment, which cannot be imported. "
            "To restore an index, import the JSON Lines or OHMS XML export"
        )
    if not ("text" in table.fields if table_type else tabular.has_text(table)):
        raise FormatError(
            "the table contains neither a transcript nor stories, which need a `words` or `text` column. "
            "Import a metadata sheet together with its transcripts, and a list of terms as a thesaurus"
        )
    if table_type == TableType.STORIES or (not table_type and tabular.has_story_columns(table)):
        return stories.read_story_table(table)
    return _check_and_normalize(tabular.read_transcript_table(table))


def _check_and_normalize(*documents: Document) -> list[Document]:
    for document in documents:
        if not (document.title or document.segments or any(unit.text.strip() for unit in document.units)):
            raise FormatError("the file contains no words")
        normalize_times(document, document.units)
    return list(documents)


def _finalize_document(document: Document) -> None:
    for unit in document.units:
        if not unit.text.isprintable() or "  " in unit.text:
            # A standalone control character remains a word, so that word indexes do not shift.
            unit.text = " ".join(CONTROL_CHARACTER.sub("", word) or "\ufffd" for word in unit.text.split())
        unit.text = unit.text.strip()
    document.units = [unit for unit in document.units if unit.text]
    resolve_segment_spans(document)
    if (excess_count := len(document.warnings) - MAX_WARNINGS) > 1:
        document.warnings[MAX_WARNINGS:] = [f"There are {excess_count} more warnings."]


def _check_unique_ids(records: list[Any]) -> None:
    id_counts = Counter(record.id for record in records if isinstance(record, Document))
    for accession, count in id_counts.items():
        if count > 1:
            raise FormatError(f"{count} recordings have the id “{accession}”")


def describe_unsupported_suffix(suffix: str) -> str:
    """Return an error message that explains how to convert or import a file with `suffix`."""
    default_hint = (
        "use OHMS XML, WebVTT, SRT, DOCX, plain text, CSV, XLSX, TEI, ELAN, RSS, Atom, JSON or JSON Lines"
    )
    hint = next((text for suffixes, text in CONVERSION_HINTS.items() if suffix in suffixes), default_hint)
    file_type = f"a {suffix} file" if suffix else "a file without an extension"
    return f"{file_type} cannot be read here; {hint}"


def _check_signature(data: bytes) -> None:
    """Reject a PDF or RTF file with another suffix, which would otherwise be decoded as text."""
    for signature, suffix in UNSUPPORTED_SIGNATURES.items():
        if data.startswith(signature):
            raise FormatError(describe_unsupported_suffix(suffix))
