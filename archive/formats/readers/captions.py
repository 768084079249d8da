"""Reads WebVTT and SRT leniently: malformed structure never causes speech to be dropped."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from archive.formats.documents import AUTOMATIC_SUFFIX, Document, Unit
from archive.formats.exceptions import FormatError
from archive.formats.parsing.speakers import SpeakerParser, is_transcriber_note
from archive.formats.readers.plaintext import apply_front_matter
from archive.formats.timing.timecodes import TIMECODE, parse_time

# In Earmark's exports every cue has its speaker, and continuation cues have this identifier prefix.
EARMARK_SIGNATURE = "NOTE Written by Earmark"
CONTINUATION_PREFIX = "continued-"
CHAPTERS_ERROR = (
    "the file contains chapter titles, not a transcript; import the captions or the JSON Lines export"
)
EXAMPLE_TIMING = "00:00:01.000 --> 00:00:04.500"
CUE_TIMING = re.compile(rf"({TIMECODE})\s*(?:-{{1,3}}|[–—]) ?>\s*({TIMECODE})(?:\s|$)")
MALFORMED_TIMING = re.compile(r"-?\d[\d:.,\w]*\s*-->")
NON_CUE_BLOCK = re.compile(r"NOTE(?:\s|$)|(?i:style|region)$")
HEADER_LINE = re.compile(r"([\w -]{1,40}):\s*(.*)")
VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]{0,500})>")
LINE_BREAK_TAG = re.compile(r"<br ?/?>|</?p>", re.IGNORECASE)
# Known tags only, because transcribers also write <inaudible> and <laughs>.
FORMATTING_TAG = re.compile(
    r"</?(?:[bciuv]|lang|ruby|rt|em|strong)(?:\.[^\s<>]*)?>|<(?:lang [\w-]+|(?:font|span|a) [^<>=]*=[^<>]*)>"
    rf"|</(?:font|span|a)>|<{TIMECODE}>|\{{\\[^{{}}]*\}}",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Cue:
    start: float | None
    end: float | None
    identifier: str = ""
    lines: list[str] = field(default_factory=list)


def has_cues(text: str) -> bool:
    """Return whether `text` starts with a WebVTT header or has a cue timing near its start."""
    return text.lstrip().startswith("WEBVTT") or any(
        CUE_TIMING.match(line) for line in text[:500].split("\n")
    )


def read_captions(text: str) -> Document:
    document = Document("")
    cues = _parse_cues(text, document)
    if not any(cue.start is not None for cue in cues):
        raise FormatError(f"the file has no cues; a cue starts with a line such as {EXAMPLE_TIMING}")
    if re.search(rf"<{TIMECODE}><c>", text):
        _remove_repeated_lines(cues)
    is_earmark_export = f"\n\n{EARMARK_SIGNATURE}\n" in text[:200]
    if is_earmark_export and any(line.endswith(AUTOMATIC_SUFFIX) for cue in cues for line in cue.lines):
        raise FormatError(CHAPTERS_ERROR)
    document.units = _build_exported_units(cues) if is_earmark_export else _build_units(cues)
    return document


def _iter_blocks(text: str) -> Iterator[list[tuple[int, str]]]:
    """Yield each run of non-blank lines as `(line_number, line)` pairs."""
    block = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if line := line.strip():
            block.append((number, line))
        elif block:
            yield block
            block = []


def _parse_cues(text: str, document: Document) -> list[Cue]:
    cues = [Cue(None, None)]
    blocks = list(_iter_blocks(text))
    # SRT identifiers are numbers, so in SRT any other line above a timing is speech.
    has_identifiers = not (blocks and blocks[0][0][1].isdigit())
    for block, next_block in zip(blocks, [*blocks[1:], [(0, "")]], strict=False):
        lines = [line for _, line in block]
        timings = [CUE_TIMING.match(line) for line in lines]
        first_timing = next((index for index, timing in enumerate(timings) if timing), len(lines))
        if len(cues) == 1 and (lines[0].startswith("WEBVTT") or all(map(HEADER_LINE.fullmatch, lines))):
            _read_header(lines[:first_timing], document)
            skip_count = first_timing
        elif has_identifiers and (NON_CUE_BLOCK.match(lines[0]) or first_timing == 1 < len(lines)):
            skip_count = first_timing
        elif len(lines) == 1 and lines[0].isdigit() and cues[-1].lines and CUE_TIMING.match(next_block[0][1]):
            skip_count = 1
        else:
            skip_count = 0
            if first_timing and not lines[0].isdigit() and cues[-1].lines:
                document.warnings.append(
                    f"Line {block[0][0]} is outside any cue and was appended to the previous cue."
                )
        for index, (number, line) in enumerate(block):
            if timing := timings[index]:
                cues.append(Cue(parse_time(timing[1]), parse_time(timing[2]), lines[0]))
            elif MALFORMED_TIMING.match(line):
                raise FormatError(
                    f"“{line[:60]}” is not a timing such as {EXAMPLE_TIMING}", location=f"line {number}"
                )
            elif index >= skip_count and not (line.isdigit() and any(timings[index + 1 : index + 2])):
                cues[-1].lines.append(line)
    return cues


def _read_header(lines: list[str], document: Document) -> None:
    for line in lines:
        if (match := HEADER_LINE.fullmatch(line)) and match[1] not in ("Region", "Kind"):
            apply_front_matter(document, match[1], match[2])


def _remove_repeated_lines(cues: list[Cue]) -> None:
    """Remove the line that YouTube's scrolling captions repeat from the previous cue."""
    previous_line = ""
    for cue in cues:
        lines = [FORMATTING_TAG.sub("", line) for line in cue.lines]
        cue.lines = lines[1:] if lines[:1] == [previous_line] else lines
        previous_line = lines[-1] if lines else previous_line


def _build_exported_units(cues: list[Cue]) -> list[Unit]:
    turns: list[tuple[Unit, list[str]]] = []
    for cue in cues:
        text = " ".join(cue.lines)
        if not (turns and cue.identifier.startswith(CONTINUATION_PREFIX)):
            voice = VOICE_TAG.match(text)
            turns.append((Unit("", cue.start, speaker=html.unescape(voice[1]) if voice else ""), []))
        turns[-1][0].end = cue.end
        turns[-1][1].append(html.unescape(FORMATTING_TAG.sub("", VOICE_TAG.sub("", text))))
    return [replace(unit, text=" ".join(lines)) for unit, lines in turns]


def _build_units(cues: list[Cue]) -> list[Unit]:
    has_voices = any(VOICE_TAG.search(line) for cue in cues for line in cue.lines)
    speaker_parser = SpeakerParser([FORMATTING_TAG.sub("", line) for cue in cues for line in cue.lines])
    units: list[Unit] = []
    speaker = previous_line = ""
    for cue in cues:
        turns: list[tuple[str, list[str]]] = []
        for index, fragment in enumerate(VOICE_TAG.split(LINE_BREAK_TAG.sub("\n", "\n".join(cue.lines)))):
            if index % 2:
                speaker = " ".join(html.unescape(fragment).split())
                turns.append((speaker, []))
                continue
            for line in filter(None, map(str.strip, FORMATTING_TAG.sub("", fragment).split("\n"))):
                name, speech = ("", line) if has_voices else speaker_parser.split_speaker(line, previous_line)
                # In broadcast captions, >> marks a speaker change, with or without a name.
                if name or (not has_voices and speech.startswith((">>", "&gt;&gt;"))):
                    speaker = html.unescape(name)
                    turns.append((speaker, []))
                elif not turns:
                    turns.append(("" if is_transcriber_note(speech) and len(cue.lines) == 1 else speaker, []))
                turns[-1][1].append(html.unescape(speech))
                previous_line = "" if name else speech
        units += [Unit(" ".join(lines), cue.start, cue.end, name) for name, lines in turns if any(lines)]
    return units
