"""Makes unit times monotonic: offsets timecodes that restart in a new part, and drops outliers."""

import math
from collections.abc import Sequence

from archive.formats.documents import Document, DocumentPart, Unit
from archive.formats.timing.timecodes import format_timecode
from archive.formats.timing.timeline import WORDS_PER_SECOND

MAX_OVERLAP_SECONDS = 10  # How far a unit may start before the previous one, for overlapping speech.


def normalize_times(document: Document, units: Sequence[Unit]) -> None:
    """Make the times of `units` relative to the start of the recording, adding a part at each restart."""
    for unit in units:
        if unit.end is not None and unit.end < (unit.start or 0):
            document.warnings.append(
                f"The words at {format_timecode(unit.start or 0)} end before they start."
            )
            unit.end = None
    offset = 0.0
    for part_index, part_units in enumerate(_split_at_restarts(units)):
        if part_index:
            document.parts = document.parts or [DocumentPart()]
            if part_index == len(document.parts):
                document.parts.append(DocumentPart(offset=offset))
            offset = document.parts[part_index].offset = max(offset, document.parts[part_index].offset)
            document.warnings.append(
                f"The timecodes restart, so part {part_index + 1} begins at {format_timecode(offset)}."
            )
        document.warnings += _drop_outlier_times(part_units)
        if offset:
            _shift_times(part_units, offset)
        offset = max(offset, float(math.ceil(_estimate_end_time(part_units))))


def _list_start_times(units: Sequence[Unit]) -> list[tuple[int, float]]:
    return [(index, unit.start) for index, unit in enumerate(units) if unit.start is not None]


def _split_at_restarts(units: Sequence[Unit]) -> list[Sequence[Unit]]:
    start_times = _list_start_times(units)
    boundaries = [0]
    for position in range(1, len(start_times)):
        (index, start), previous_start = start_times[position], start_times[position - 1][1]
        if (
            start >= previous_start / 2
            or previous_start - start <= MAX_OVERLAP_SECONDS
            or units[index].end == 0
        ):
            continue
        # A single time that is out of order with both neighbors is a typo, not a restart.
        is_low_outlier = position + 1 < len(start_times) and start_times[position + 1][1] >= previous_start
        is_high_outlier = (
            position > 1
            and start_times[position - 2][0] >= boundaries[-1]
            and start > start_times[position - 2][1]
        )
        if start <= MAX_OVERLAP_SECONDS or not (is_low_outlier or is_high_outlier):
            boundaries.append(index)
    return [units[first:end] for first, end in zip(boundaries, [*boundaries[1:], len(units)], strict=True)]


def _drop_outlier_times(part_units: Sequence[Unit]) -> list[str]:
    start_times, max_start, warnings = _list_start_times(part_units), 0.0, []
    for position, (index, start) in enumerate(start_times):
        unit, next_starts = part_units[index], [time for _, time in start_times[position + 1 : position + 3]]
        is_high_outlier = bool(next_starts) and all(
            max_start <= time < start - MAX_OVERLAP_SECONDS for time in next_starts
        )
        if is_high_outlier or start < max_start - MAX_OVERLAP_SECONDS:
            warnings.append(f"The time {format_timecode(start)} is out of order and was ignored.")
            unit.start = unit.end = unit.word_times = None
        else:
            unit.start = max_start = max(start, max_start)
            unit.end = None if unit.end is None else max(unit.end, max_start)
    return warnings


def _shift_times(part_units: Sequence[Unit], offset: float) -> None:
    for unit in part_units:
        unit.start = None if unit.start is None else round(unit.start + offset, 3)
        unit.end = None if unit.end is None else round(unit.end + offset, 3)
        if unit.word_times:
            unit.word_times = [
                (round(start + offset, 3), round(end + offset, 3)) for start, end in unit.word_times
            ]


def _estimate_end_time(part_units: Sequence[Unit]) -> float:
    """Return the end time of the last word, extrapolated from the last known time."""
    word_count = 0
    for unit in reversed(part_units):
        if unit.end is not None:
            return unit.end + word_count / WORDS_PER_SECOND
        word_count += len(unit.text.split())
        if unit.start is not None:
            return unit.start + word_count / WORDS_PER_SECOND
    return 0
