"""Parses and formats timecodes."""

import re

from archive.formats.exceptions import FormatError

# [h:]m:s, then a fraction, or video frames after a third colon.
TIMECODE = r"\d{1,4}:[0-5]?\d(?::[0-5]?\d(?:[:;]\d{2,3})?)?(?:[.,]\d{1,9})?"
DECIMAL_SECONDS = r"\d{1,7}(?:[.,]\d+)?"
FRAMES_PER_SECOND = 30  # Files omit the frame rate; at 25 fps the error is below 0.2 seconds.


def parse_time(value: str) -> float:
    """Return the seconds in a timecode: `1:02:03.5`, `[02:03]`, `00:00:01,500`, `01:00:00:12`, `123.5`."""
    text = value.strip("[]() \t\n")
    if not re.fullmatch(f"{TIMECODE}|{DECIMAL_SECONDS}", text):
        raise FormatError(f"“{value[:40]}” is not a time; write it as hh:mm:ss")
    fields = re.split("[:;]", text.replace(",", "."))
    seconds = sum(float(field) * 60**power for power, field in enumerate(reversed(fields[:3])))
    if len(fields) == 4:
        seconds += float(fields[3]) / (1000 if len(fields[3]) == 3 else FRAMES_PER_SECOND)
    return round(float(seconds), 3)


def parse_optional_time(value: str) -> float | None:
    return parse_time(value) if value.strip() else None


def format_timecode(seconds: float) -> str:
    """Format `seconds` as `hh:mm:ss`, rounding down."""
    minutes, whole_seconds = divmod(int(seconds), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{whole_seconds:02}"


def format_timecode_ms(seconds: float) -> str:
    """Format `seconds` as `hh:mm:ss.ttt`."""
    whole_seconds, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{format_timecode(whole_seconds)}.{milliseconds:03}"
