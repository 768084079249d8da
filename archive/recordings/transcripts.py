"""Loads and saves the units of a transcript. `redaction` provides the version for non-staff."""

from collections.abc import Sequence

from archive.formats.documents import Unit
from archive.recordings import anchoring
from archive.recordings.models import Recording, Transcript
from archive.text.offsets import split_words

# Replaces each restricted word, so that word offsets are the same for every viewer.
REDACTED_WORD = "▒"


def load_unredacted_units(recording: Recording, *, word_times: bool = False) -> list[Unit]:
    """Return the stored units, including restricted words. Only the recording's staff may see them."""
    fields = ["units", "word_times"] if word_times else ["units"]
    row = Transcript.objects.filter(recording=recording).values(*fields).first() or {"units": []}
    units = [Unit(*unit) for unit in row["units"]]
    for unit, times in zip(units, row.get("word_times", ()), strict=False):
        unit.word_times = times and [tuple(pair) for pair in times]
    return units


def load_units_by_recording(recordings: Sequence[Recording]) -> dict[int, list[Unit]]:
    """Return the unredacted units of each recording by id, in one query. Pass them to `RecordingContent`."""
    rows_by_id = dict(Transcript.objects.filter(recording__in=recordings).values_list("recording", "units"))
    return {
        recording.pk: [Unit(*unit) for unit in rows_by_id.get(recording.pk, ())] for recording in recordings
    }


def save_units(
    recording: Recording, units: Sequence[Unit], previous_units: Sequence[Unit] | None = None
) -> None:
    """Store `units` and re-anchor the recording's passages. Call it inside `lock_for_update`."""
    previous_units = load_unredacted_units(recording) if previous_units is None else previous_units
    word_times = [unit.word_times for unit in units]
    rows = [[unit.text, unit.start, unit.end, unit.speaker] for unit in units]
    columns = {"units": rows, "word_times": word_times if any(word_times) else []}
    if not Transcript.objects.filter(recording=recording).update(**columns):
        Transcript.objects.create(recording=recording, **columns)
    recording.text_revision = recording.revision
    recording.word_count = len(split_words(units))
    timestamps = [time for unit in units for time in (unit.start, unit.end) if time]
    recording.duration = max([*timestamps, recording.duration or 0]) or None
    anchoring.reanchor_passages(recording, previous_units, units)
