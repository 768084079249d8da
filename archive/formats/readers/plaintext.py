"""Reads plain-text transcripts: paragraphs with speaker labels, timecodes and optional front matter.

Front matter is a block of `Label: value` lines, such as `Interviewee: Bo Lind`.
"""

import re

from archive.formats.documents import Document, Unit
from archive.formats.parsing import access
from archive.formats.parsing.inline_timecodes import TIME_MARKER, mark_timecodes
from archive.formats.parsing.metadata import parse_language_code
from archive.formats.parsing.speakers import (
    SECTION_HEADING,
    SpeakerParser,
    ends_sentence,
    is_speaker_name,
    is_transcriber_note,
)

MAX_WRAPPED_LINE_LENGTH = 120  # A longer line that ends a sentence is a whole paragraph.
BOLD_LABEL = re.compile(r"^\*\*([^*:]{1,60})(?::\*\*|\*\*:)")
TABBED_LABEL = re.compile(r"^([A-Z][A-Z .'-]{1,40})\t")
QUESTION_LABEL = re.compile(r"^([QA])\.\s")
# Microsoft Word's Transcribe starts with these three lines, and puts an untimed speaker on its own line.
TRANSCRIBE_PREAMBLE = re.compile(
    r"\s*+Audio file[^\S\n]*+\n\s*+(.++)\n\s*+Transcript[^\S\n]*+\n", re.IGNORECASE
)
TRANSCRIBE_LABEL = re.compile(r"^(Speaker \d++)[^\S\n]*+$", re.MULTILINE)

FRONT_MATTER_LABELS = {
    "id": "accession|accession number|accession no|interview number",
    "title": "title",
    "narrator": "interviewee|interviewees|narrator|narrators",
    "interviewer": "interviewer|interviewers|interviewed by",
    "date": "date|date of interview|interview date",
    "collection": "collection|project",
    "language": "language",
    "rights": "rights|copyright",
    "access": "access",
    "restrictions": "restricted|embargo|restriction|restrictions|access restrictions|use restrictions",
    "location": "location|place|place of interview",
    "transcriber": "transcriber|transcribed by",
}
FIELD_BY_LABEL = {label: name for name, labels in FRONT_MATTER_LABELS.items() for label in labels.split("|")}
PERSON_FIELDS = ("narrator", "interviewer")
TEXT_FIELDS = ("id", "title", *PERSON_FIELDS, "date", "collection", "rights")
FRONT_MATTER_SEARCH_LINES = 10  # A lone field is front matter only within these first lines.


def read_plaintext(text: str) -> Document:
    document = Document("")
    if preamble := TRANSCRIBE_PREAMBLE.match(text):
        document.extra["Audio file"] = preamble[1].strip()
        text = TRANSCRIBE_LABEL.sub(r"\1:", text[preamble.end() :])
    lines = [TABBED_LABEL.sub(r"\1: ", BOLD_LABEL.sub(r"\1:", line.strip())) for line in text.split("\n")]
    if sum(bool(re.match(r"Q\.\s", line)) for line in lines) > 1:
        lines = [QUESTION_LABEL.sub(r"\1: ", line) for line in lines]
    document.units = parse_turns(mark_timecodes(_extract_front_matter(lines, document)))
    return document


def parse_turns(lines: list[str]) -> list[Unit]:
    """Start a unit at each paragraph, speaker label and time marker. A speaker applies until the next."""
    speaker_parser = SpeakerParser([fragment for line in lines for fragment in TIME_MARKER.split(line)[::3]])
    split_lines = [TIME_MARKER.split(turn) for line in lines for turn in speaker_parser.split_turns(line)]
    turns: list[tuple[Unit, list[str]]] = []
    speaker, previous_line, starts_unit = "", "", True
    start = end = None
    for fragments in split_lines:
        if not "".join(fragments[::3]).strip():
            previous_line, starts_unit = "", True
        for index in range(0, len(fragments), 3):
            if index:
                start, end, starts_unit = (
                    _parse_optional_float(fragments[index - 2]),
                    _parse_optional_float(fragments[index - 1]),
                    True,
                )
            name, speech = speaker_parser.split_speaker(fragments[index], previous_line)
            if not previous_line and SECTION_HEADING.match(speech.lstrip()):
                speaker = ""
            speaker = name or speaker
            starts_unit = starts_unit or bool(name)
            if speech := speech.strip():
                if starts_unit:
                    turns.append(
                        (
                            Unit("", start, end, "" if is_transcriber_note(speech) and not name else speaker),
                            [],
                        )
                    )
                turns[-1][1].append(speech)
                start = end = None
                starts_unit = len(speech) > MAX_WRAPPED_LINE_LENGTH and ends_sentence(speech)
                previous_line = "" if starts_unit else speech
    for unit, texts in turns:
        unit.text = " ".join(texts)
    if turns and turns[-1][0].end is None:
        turns[-1][0].end = start
    return [unit for unit, _ in turns]


def _parse_optional_float(text: str) -> float | None:
    return float(text) if text else None


def get_front_matter_field(label: str) -> str:
    return FIELD_BY_LABEL.get(label.lower().strip(" ."), "")


def _replace_tab_separator(line: str) -> str:
    """Convert a front matter line from `Label<tab>value` to `Label: value`."""
    label, tab, value = line.partition("\t")
    return f"{label}: {value.strip()}" if tab and get_front_matter_field(label) else line


def _extract_front_matter(lines: list[str], document: Document) -> list[str]:
    """Apply the first front matter block to `document`, and return the other lines.

    Blocks of later sessions become bracketed notes, but their access fields still apply.
    """
    body_lines: list[str] = []
    block: dict[str, str] = {}
    is_first_block = True
    for line in [*map(_replace_tab_separator, lines), "\n"]:
        name = _detect_field(line)
        if name and name not in block:
            block[name] = line
            continue
        if block and not line:
            continue
        if len(block) > 1 or (
            block and len(body_lines) < FRONT_MATTER_SEARCH_LINES and not block.keys() & PERSON_FIELDS
        ):
            for field, field_line in block.items():
                if is_first_block or field in ("access", "restrictions"):
                    apply_front_matter(document, *field_line.split(":", 1))
                if not is_first_block:
                    body_lines += ["", f"[{field_line}]", ""]
            is_first_block = False
        else:
            body_lines += block.values()
        body_lines += ["", line.strip()] if block else [line.strip()]
        block = {}
    return body_lines


def apply_front_matter(document: Document, label: str, value: str) -> None:
    """Store one `label: value` pair in `document`, tightening its access level if the pair requires it."""
    name, value = get_front_matter_field(label), value.strip()
    if name == "access":
        level = access.parse_access_level(value)
    elif name == "rights":
        level = access.parse_rights_statement(value)
    else:
        level = access.infer_access_from_fields([(label, value)])
    access.apply_access_level(document, level, f"its heading says “{label.strip()}: {value[:200]}”")
    if name == "language" and (code := parse_language_code(value)):
        document.language = code
    elif name in TEXT_FIELDS:
        setattr(document, name, value)
    else:
        document.extra[name or label] = value


def _detect_field(line: str) -> str:
    label, _, value = line.partition(":")
    name, value = get_front_matter_field(label), value.strip()
    # `Interviewer: Where were you born?` is speech.
    if name in PERSON_FIELDS and not (
        is_speaker_name(value) and " " in value and re.search(r"([\w)]|[JS]r\.)$", value[-3:])
    ):
        return ""
    return name if value else ""
