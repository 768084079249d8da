"""Footnotes, stored in `Document.extra["footnotes"]` so that they are not part of the transcript."""

import re
from dataclasses import asdict, dataclass, field
from itertools import zip_longest

from archive.formats.containers.json import convert_json
from archive.formats.documents import Document
from archive.formats.exceptions import FormatError

# Readers embed references between private-use characters until word indexes are known.
FOOTNOTE_MARKER = re.compile("\ue000([^\ue000\ue001]*)\ue001")


@dataclass(slots=True)
class Footnote:
    number: str
    text: str = ""
    link: str = ""
    words: list[int] = field(default_factory=list)  # Indexes of the words that its references follow.


def format_footnote_marker(number: str) -> str:
    return f"\ue000{''.join(number.split())}\ue001"


def extract_footnotes(document: Document, notes: list[Footnote]) -> None:
    """Remove the markers from `document.units`, and store `notes` with the word indexes that cite them."""
    notes_by_number = {note.number: note for note in notes}
    word_count = 0
    for unit in document.units:
        fragments = FOOTNOTE_MARKER.split(unit.text)
        last_character = " "
        for fragment, number in zip_longest(fragments[::2], fragments[1::2]):
            continues_word = bool(last_character.strip() and fragment[:1].strip())
            word_count += len(fragment.split()) - continues_word
            last_character = fragment[-1:] or last_character
            if number is not None:
                notes_by_number.setdefault(number, Footnote(number)).words.append(max(word_count - 1, 0))
        unit.text = "".join(fragments[::2])
    for note in notes_by_number.values():
        if not note.words:
            document.warnings.append(f"Footnote {note.number} has no reference in the transcript.")
        elif not (note.text or note.link):
            document.warnings.append(f"Footnote reference {note.number} has no note.")
    if notes_by_number:
        document.extra["footnotes"] = [asdict(note) for note in notes_by_number.values()]


def get_footnotes(document: Document) -> list[Footnote]:
    try:
        return convert_json(document.extra.get("footnotes", []), list[Footnote])
    except FormatError:  # A JSON Lines file can have any value under this key.
        return []
