"""Reads TEI P4 and P5 transcripts: `sp` or `u` elements, timed by milestones or a timeline."""

import re
from collections.abc import Iterator

from archive.formats import limits
from archive.formats.containers.xml import Element, get_local_name, get_text
from archive.formats.documents import Document, DocumentPart, Unit
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.parsing.access import apply_access_level, parse_rights_statement
from archive.formats.parsing.metadata import parse_language_code, split_list
from archive.formats.timing.timecodes import DECIMAL_SECONDS, TIMECODE, parse_time

XML_NAMESPACE = "{http://www.w3.org/XML/1998/namespace}"
BLOCK_ELEMENTS = {"sp", "u", "p", "ab", "l", "annotationBlock"}
SKIPPED_ELEMENTS = {"speaker", "head", "castList", "timeline", "spanGrp", "del", "fw"}
EVENT_ELEMENTS = {"gap", "vocal", "incident", "kinesic", "event"}
SECONDS_PER_UNIT = {"ms": 0.001, "s": 1, "min": 60, "h": 3600}


def read_tei(root: Element) -> list[Document]:
    return [_read_document(text) for text in root.iter("{*}TEI", "{*}TEI.2")]


def _read_document(root: Element) -> Document:
    body = root.find(".//{*}body")
    if body is None:
        raise FormatError("the TEI text has no body")
    header = root.find("{*}teiHeader")
    document = Document("") if header is None else _read_header(header)
    abstracts = (
        element
        for element in root.iter()
        if get_local_name(element) == "abstract" or element.get("type") == "abstract"
    )
    document.description = "\n".join(
        get_text(paragraph) for abstract in abstracts for paragraph in abstract.iter("{*}p")
    )
    document.units = _BodyParser(root).parse_units(body)
    return document


def _read_header(header: Element) -> Document:
    def find_text(*paths: str) -> str:
        elements = (
            element
            for path in paths
            for element in header.iterfind(".//" + re.sub(r"(^|/)(\w)", r"\1{*}\2", path))
        )
        return next(filter(None, (get_text(element) or element.get("when", "") for element in elements)), "")

    def find_people(*roles: str) -> str:
        elements = (
            element
            for element in header.iter()
            if (element.get("role") or element.get("type") or "").lower() in roles
        )
        return "; ".join(dict.fromkeys(map(_get_person_name, elements)))

    document = Document(
        find_text("idno[@type='accession']"),
        title=find_text("titleStmt/title"),
        narrator=find_people("interviewee", "narrator"),
        interviewer=find_people("interviewer"),
        date=find_text("recording/date", "setting/date", "creation/date", "sourceDesc//date"),
        collection=find_text("seriesStmt/title", "title[@type='series']"),
        rights=find_text("availability"),
        subjects=split_list(
            ";".join(
                heading for element in header.iter("{*}keywords") for heading in _iter_headings(element, [])
            )
        ),
    )
    if (language := header.find(".//{*}language")) is not None:
        document.language = parse_language_code(language.get("ident") or get_text(language))
    if header.find(".//{*}availability[@status='restricted']") is not None:
        apply_access_level(document, "staff", "its availability is marked as restricted")
    apply_access_level(
        document, parse_rights_statement(document.rights), "its statement of availability restricts it"
    )
    for recording in header.iterfind(".//{*}recording[@dur]"):
        if re.fullmatch(TIMECODE, duration := recording.get("dur", "")):
            document.parts = [
                DocumentPart(duration=parse_time(duration) or None, video=recording.get("type") == "video")
            ]
    return document


def _iter_headings(element: Element, ancestors: list[str]) -> Iterator[str]:
    """Yield the subject headings under `element`. A list nested in an item gives its subdivisions."""
    for child in element:
        if get_local_name(child) not in ("item", "term"):
            yield from _iter_headings(child, ancestors)
        elif child.find("{*}list") is not None:
            yield from _iter_headings(child, [*ancestors, (child.text or "").strip()])
        elif heading := get_text(child):
            yield "--".join([*ancestors, heading])


def _get_person_name(person: Element) -> str:
    name = person.find("{*}persName")
    return " ".join(" ".join(map(str, (person if name is None else name).itertext())).split())


def _get_element_id(element: Element) -> str:
    return element.get(f"{XML_NAMESPACE}id") or element.get("id") or ""


class _BodyParser:
    """Traverses a TEI body, starting a unit at each block element and at each time milestone."""

    def __init__(self, root: Element) -> None:
        self.speaker_names = {
            _get_element_id(element): _get_person_name(element) or element.get("n", "")
            for element in root.iter("{*}person", "{*}name")
            if _get_element_id(element)
        }
        self.times = _read_timeline(root)
        self.units: list[Unit] = []
        self.text_buffer: list[str] = []
        self.speaker = ""
        self.start: float | None = None

    def parse_units(self, body: Element) -> list[Unit]:
        self._visit_element(body)
        self._flush_unit()
        return self.units

    def _visit_element(self, element: Element) -> None:
        name = get_local_name(element)
        in_speech = bool(self.speaker)
        if name in SKIPPED_ELEMENTS or (name == "list" and not in_speech):
            return
        if name in EVENT_ELEMENTS:
            self.text_buffer.append(
                f" [{get_text(element) or element.get('desc') or element.get('reason') or name}] "
            )
        elif name == "note":
            self.text_buffer.append(f" [{get_text(element).strip('[] ')}] " if get_text(element) else "")
        elif name in ("milestone", "anchor"):
            self._visit_milestone(element)
        elif name in BLOCK_ELEMENTS:
            self._visit_block(element)
        else:
            self.text_buffer.append(
                " " if name in ("lb", "pause", "w") and element.get("break") != "no" else ""
            )
            self._visit_children(element)

    def _visit_children(self, element: Element) -> None:
        self.text_buffer.append(element.text or "")
        for child in element[:1] if get_local_name(element) == "choice" else element:
            self._visit_element(child)
            self.text_buffer.append(child.tail or "")

    def _visit_block(self, element: Element) -> None:
        self._flush_unit()
        outer_speaker, speaker_id = self.speaker, element.get("who", "").lstrip("#")
        self.speaker = (
            get_text(element.find("{*}speaker")).rstrip(": ")
            or self.speaker_names.get(speaker_id)
            or speaker_id
            or outer_speaker
        )
        self.start = self.times.get(element.get("start", "").lstrip("#"), self.start)
        self._visit_children(element)
        self._flush_unit(self.times.get(element.get("end", "").lstrip("#")))
        self.speaker = outer_speaker

    def _visit_milestone(self, element: Element) -> None:
        with annotate_errors(location=f"line {element.sourceline}"):
            timestamp = element.get("timestamp", "").strip()
            time = (
                parse_time(timestamp) if timestamp else self.times.get(element.get("synch", "").lstrip("#"))
            )
        if time is not None and element.get("type") == "stop":
            self._flush_unit(time)
        elif time is not None:
            self._flush_unit()
            self.start = time

    def _flush_unit(self, end: float | None = None) -> None:
        if text := " ".join("".join(self.text_buffer).split()):
            self.units.append(Unit(text, self.start, speaker=self.speaker))
            self.start = None
        if end is not None and self.units:
            self.units[-1].end = end
        self.text_buffer = []


def _read_timeline(root: Element) -> dict[str, float]:
    times: dict[str, float] = {}
    for timeline in root.iter("{*}timeline"):
        for point in timeline.iter("{*}when"):
            absolute, interval = point.get("absolute", ""), point.get("interval", "0")
            if re.fullmatch(TIMECODE, absolute):
                times[_get_element_id(point)] = parse_time(absolute)
            elif re.fullmatch(DECIMAL_SECONDS, interval):
                scale = SECONDS_PER_UNIT.get(point.get("unit") or timeline.get("unit", "s"), 1)
                origin = times.get(point.get("since", "").lstrip("#"), 0)
                times[_get_element_id(point)] = min(
                    round(origin + parse_time(interval) * scale, 3), limits.MAX_SECONDS
                )
    times.pop("", None)
    return times
