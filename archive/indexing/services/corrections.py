"""Edits of a segment's title, summary and flags, and of a transcript unit's text and speaker."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.indexing.models import ReviewAction
from archive.indexing.services.conflicts import check_segment_revision, check_unit_revision
from archive.indexing.services.history import record_action, track_and_refresh
from archive.indexing.services.transcript_edits import apply_correction
from archive.recordings import pipeline, transcripts
from archive.recordings.models import Recording, Segment
from archive.recordings.snapshots import UnitSnapshot
from archive.text.offsets import WordOffsets

FLAG_LABELS = {"is_story": "story flag", "reviewed": "reviewed flag"}


def edit_segment(
    segment: Segment,
    fields: Mapping[str, Any],
    user: User,
    *,
    expected: Mapping[str, Any],
    revision: int | None = None,
) -> ReviewAction:
    """Set `title`, `summary`, `is_story` or `reviewed`. `expected` has the values that the client read."""
    with record_action(segment.recording, user, "") as action:
        track_and_refresh(action, segment)
        if edits := get_changed_fields(segment, fields, expected):
            check_segment_revision(segment, revision)
            Segment.objects.filter(pk=segment.pk).update(**edits)
        action.description = "Edited the " + " and ".join(
            FLAG_LABELS.get(name, name) for name in edits or fields
        )
        if edits.keys() & FLAG_LABELS.keys():
            pipeline.on_text_changed([action.recording], user)
    return action


def correct_unit(
    recording: Recording,
    index: int,
    fields: Mapping[str, str],
    user: User,
    *,
    expected: Mapping[str, str],
    rename_all: bool = False,
    revision: int | None = None,
) -> ReviewAction:
    """Set the `text` or `speaker` of unit `index`. `rename_all` renames the speaker in every unit."""
    with record_action(recording, user, "") as action:
        units = transcripts.load_unredacted_units(recording, word_times=True)
        if index >= len(units):
            raise ValidationError(f"Unit {index} is outside the transcript (unit_count={len(units)}).")
        values = get_changed_fields(units[index], fields, expected)
        action.description = "Corrected the " + " and ".join(values or fields) + " of a line"
        if not values:
            return action
        check_unit_revision(recording, WordOffsets(units).get_word_range(index), revision)
        edits = {}
        if rename_all and "speaker" in values:
            speaker_indexes = (
                unit_index for unit_index, unit in enumerate(units) if unit.speaker == units[index].speaker
            )
            edits = dict.fromkeys(speaker_indexes, UnitSnapshot(speaker=values["speaker"]))
            action.description = "Renamed a speaker throughout"
        edits[index] = UnitSnapshot(text=values.get("text"), speaker=values.get("speaker"))
        apply_correction(recording, units, edits, action.before_snapshot, action.after_snapshot)
        pipeline.on_text_changed([recording], user)
    return action


def get_changed_fields(
    instance: Segment | Unit, fields: Mapping[str, Any], expected: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the items of `fields` that differ from both `expected` and `instance`.

    Raise `ConflictError` if another user has changed one of those fields.
    """
    edits = {}
    for name, value in fields.items():
        current_value = getattr(instance, name)
        expected_value = expected.get(name, current_value)
        if value not in (expected_value, current_value):
            if expected_value != current_value:
                raise ConflictError(
                    f"Another user has changed the {FLAG_LABELS.get(name, name)} to “{current_value}”."
                )
            edits[name] = value
    return edits
