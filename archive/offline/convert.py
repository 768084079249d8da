"""Parse a transcript file and write it as JSON Lines or in another format."""

import sys
from argparse import ArgumentParser, Namespace

from archive.formats import limits
from archive.formats.documents import Document
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.readers.dispatch import read_records
from archive.formats.writers.context import ExportContext
from archive.formats.writers.dispatch import EXPORT_FORMATS
from archive.formats.writers.jsonl import serialize_record
from archive.offline.command_io import read_input, write_json_lines

FORMAT_ALIASES = {"xml": "ohms", "ohms-xml": "ohms", "webvtt": "vtt", "json": "jsonl"}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", help="a transcript, or a file of stories")
    parser.add_argument(
        "--to", type=_parse_format_name, choices=EXPORT_FORMATS, default="jsonl", help="default: jsonl"
    )
    parser.add_argument("--id", help="ID of the recording to write, if the file has several")
    parser.add_argument("--thesaurus", metavar="FILE", help="thesaurus that supplies labels for term URIs")
    parser.add_argument("--url", default=ExportContext().manifest_url, help="public URL of the IIIF manifest")


def run_command(options: Namespace) -> None:
    records = [
        r
        for r in read_input(read_records, options.file, limits.MAX_FILE_BYTES + 1)
        if options.id in (None, r.id)
    ]
    with annotate_errors(file=options.file):
        if not records:
            raise FormatError(f"no record has the id “{options.id}”")
        for record in records:
            for warning in record.warnings if isinstance(record, Document) else ():
                print(f"{record.id}: {warning}", file=sys.stderr)
        if options.to == "jsonl":
            write_json_lines(map(serialize_record, records))
        elif not isinstance(records[0], Document):
            raise FormatError("stories can be written only as jsonl")
        elif len(records) > 1:
            raise FormatError(f"the file contains {len(records)} recordings; choose one with --id")
        else:
            context = ExportContext(_load_term_labels(records[0], options.thesaurus), options.url)
            sys.stdout.buffer.write(EXPORT_FORMATS[options.to].write(records[0], context))


def _parse_format_name(text: str) -> str:
    return FORMAT_ALIASES.get(text.lower(), text.lower())


def _load_term_labels(document: Document, thesaurus_path: str | None) -> dict[str, str]:
    """Return each term's preferred label by URI. A term not in the thesaurus is labelled with its URI."""
    labels = {uri: uri for segment in document.segments for uri in (*segment.labels, *segment.suggested)}
    if thesaurus_path:
        from archive.formats.readers.thesauri import read_thesaurus

        language = document.language[:2] or "en"
        for concept in read_input(read_thesaurus, thesaurus_path).concepts:
            preferred_labels = (label for label in concept.labels if label.kind == "preferred")
            labels[concept.uri] = min(preferred_labels, key=lambda label: label.language[:2] != language).text
    return labels
