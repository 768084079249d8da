"""Reads Microsoft Word (DOCX) transcripts, with tracked changes accepted."""

import re

from archive.formats.containers import tables
from archive.formats.containers.compression import list_office_parts
from archive.formats.containers.xml import Element, get_local_name, parse_xml
from archive.formats.documents import Document
from archive.formats.exceptions import FormatError
from archive.formats.parsing import footnotes
from archive.formats.parsing.footnotes import Footnote
from archive.formats.parsing.speakers import is_speaker_name
from archive.formats.readers import tabular
from archive.formats.readers.plaintext import get_front_matter_field, read_plaintext
from archive.formats.timing.timecodes import TIMECODE

ELEMENT_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted and moved text, formatting properties, and the fallback copy of each text box.
SKIPPED_ELEMENTS = {"del", "moveFrom", "pPr", "rPr", "Fallback"}
get_transcript_field = tables.build_field_lookup(tabular.TRANSCRIPT_COLUMNS)


def read_docx(data: bytes) -> Document:
    parts = list_office_parts(data)
    main_part = next(
        (part for name, part in parts.items() if re.fullmatch(r"word/document\d*\.xml", name)), None
    )
    if main_part is None:
        raise FormatError("the file is not a Word document; open it in Word and save it as .docx")
    footnote_numbers: dict[tuple[str, str], str] = {}
    body = parse_xml(main_part.read())
    document = read_plaintext(_extract_text(body, footnote_numbers))
    notes = []
    for kind in ("footnote", "endnote"):
        if part := parts.get(f"word/{kind}s.xml"):
            for note in parse_xml(part.read()):
                if number := footnote_numbers.get((kind, _get_attribute(note, "id"))):
                    notes.append(Footnote(number, " ".join(_extract_text(note, {}).split())))
    footnotes.extract_footnotes(document, notes)
    if any(map(_is_hidden, body.iter("{*}r"))):
        document.warnings.append("Text that is formatted as hidden was omitted.")
    return document


def _extract_text(element: Element, footnote_numbers: dict[tuple[str, str], str]) -> str:
    name = get_local_name(element)
    if name in SKIPPED_ELEMENTS or (name == "r" and _is_hidden(element)):
        return ""
    if name == "t":
        return element.text or ""
    if name in ("footnoteReference", "endnoteReference"):
        note_key = name.removesuffix("Reference"), _get_attribute(element, "id")
        return footnotes.format_footnote_marker(
            footnote_numbers.setdefault(note_key, str(len(footnote_numbers) + 1))
        )
    child_texts = [_extract_text(child, footnote_numbers) for child in element]
    if name == "tr":
        return _format_table_row([cell.strip() for cell in child_texts if cell.strip()])
    return ELEMENT_CHARACTERS.get(name, "") + "".join(child_texts) + ("\n\n" if name == "p" else "")


def _format_table_row(cells: list[str]) -> str:
    """Convert a table row of time, speaker and speech to a `[time] Speaker: speech` paragraph."""
    if len(cells) > 1 and all(map(get_transcript_field, cells)):
        return ""
    if len(cells) > 2 and re.fullmatch(TIMECODE, cells[-1]):
        cells = [cells[-1], *cells[:-1]]
    leading_texts = [line.strip() for cell in cells[:-1] for line in cell.split("\n") if line.strip()]
    times = [f"[{text}]" for text in leading_texts if re.fullmatch(TIMECODE, text)]
    other_texts = [text for text in leading_texts if not re.fullmatch(TIMECODE, text)]
    labels = [f"{text.rstrip(':')}:" if _is_label(text) else text for text in other_texts]
    return " ".join([*times[:1], *labels, *cells[-1:]]) + "\n\n"


def _is_label(text: str) -> bool:
    return bool(get_front_matter_field(text)) or (text[0].isalpha() and is_speaker_name(text))


def _is_hidden(run: Element) -> bool:
    vanish = run.find("{*}rPr/{*}vanish")
    return vanish is not None and _get_attribute(vanish, "val") not in ("0", "false")


def _get_attribute(element: Element, name: str) -> str:
    return next((str(value) for key, value in element.items() if str(key).endswith(f"}}{name}")), "")
