"""Finds timecodes in plain text and replaces every notation with a uniform marker."""

import re

from archive.formats.parsing.speakers import is_speaker_name, split_speaker
from archive.formats.timing.timecodes import TIMECODE, parse_time

# A start time and an optional end time, between private-use characters.
TIME_MARKER = re.compile("\ue002([0-9]{1,8}[.][0-9]{3}) ([0-9]{1,8}[.][0-9]{3}|)\ue003")
TIME_RANGE = rf"(?P<start>{TIMECODE})(?: ?(?:-->|[-–—]|to) ?(?P<end>{TIMECODE}))?"
BRACKETED_TIMECODE = re.compile(rf"(?:[\[{{<#]|\((?=\d+:\d+:)) ?{TIME_RANGE}(?:-(?P<tenths>\d))? ?[\]}}>#)]")
LEADING_TIMECODE = re.compile(rf"\(?{TIME_RANGE}\)?(?:\s+[-–—|]|:)?(?:\s+|$)")
TIMECODE_AFTER_NAME = re.compile(
    rf"\[?(?P<name>[^\W\d_][^:\[\]!?]{{0,60}}?)\]?"
    rf"(?P<gap>:?\s{{1,9}}|:?\s{{0,9}}(?=[\[(]))[\[(]?{TIME_RANGE}(?P<close>[\])]?:?)(?:\s+|$)"
)


def format_time_marker(start: float, end: float | None = None) -> str:
    return f"\ue002{start:.3f} {'' if end is None else format(end, '.3f')}\ue003"


def mark_timecodes(lines: list[str]) -> list[str]:
    """Return `lines` with each timecode replaced by a `TIME_MARKER`.

    `10:30` may be a time of day and `John 3:16` a verse, so an ambiguous notation counts as a timecode
    only if it occurs in at least two lines and a tenth of the non-empty lines.
    """
    min_count = max(2, sum(map(bool, lines)) / 10)
    leading_matches = [LEADING_TIMECODE.match(line) for line in lines]
    name_matches = [
        match if (match := TIMECODE_AFTER_NAME.match(line)) and is_speaker_name(match["name"]) else None
        for line in lines
    ]
    is_leading_frequent, is_named_frequent = (
        sum(map(bool, matches)) >= min_count for matches in (leading_matches, name_matches)
    )
    marked_lines = []
    for line, leading_match, name_match in zip(lines, leading_matches, name_matches, strict=True):
        if leading_match and (is_leading_frequent or _is_unambiguous_timecode(leading_match)):
            line = _convert_to_marker(leading_match) + line[leading_match.end() :]
        elif name_match and _is_speaker_label(name_match, is_named_frequent):
            line = f"{_convert_to_marker(name_match)}{name_match['name']}: {line[name_match.end() :]}"
        marked_lines.append(BRACKETED_TIMECODE.sub(_convert_to_marker, line))
    return _add_speaker_colons(marked_lines)


def _is_unambiguous_timecode(match: re.Match[str]) -> bool:
    remainder = match.string[match.end() :]
    return (
        not remainder
        or match[0][0] == "("
        or match["start"].count(":") > 1
        or bool(split_speaker(remainder)[0])
    )


def _is_speaker_label(match: re.Match[str], is_frequent: bool) -> bool:
    ends_line = match.end() == len(match.string)
    if ":" in match["gap"] + match["close"]:
        return bool(match["close"]) or match["start"].count(":") > 1 or (ends_line and is_frequent)
    return is_frequent and (ends_line or bool(match["close"])) and match["name"][-1] not in ".,"


def _add_speaker_colons(lines: list[str]) -> list[str]:
    """Append a colon to `timecode speaker` lines, which Microsoft Word's Transcribe writes without one."""
    suffixes = [
        fragments[3].strip() if len(fragments := TIME_MARKER.split(line)) == 4 else "" for line in lines
    ]
    names = [
        text if text[-1:].isalnum() and len(text) < 60 and is_speaker_name(text) else "" for text in suffixes
    ]
    name_count = sum(map(bool, names))
    if name_count > 0.8 * sum(map(bool, suffixes)) and len(set(names) - {""}) < name_count:
        return [f"{line}:" if name else line for line, name in zip(lines, names, strict=True)]
    return lines


def _convert_to_marker(match: re.Match[str]) -> str:
    tenths = int(match.groupdict().get("tenths") or 0)  # f4transkript writes #00:01:02-3#.
    return format_time_marker(
        parse_time(match["start"]) + tenths / 10, parse_time(match["end"]) if match["end"] else None
    )
