"""Writes a correction into a transcript, and reverts it exactly.

A correction changes the text of at most one unit. Positions outside that unit only shift, so
corrections of different units commute.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from archive.core.exceptions import ConflictError
from archive.formats.documents import Document, Unit
from archive.formats.parsing.footnotes import get_footnotes
from archive.indexing.services.snapshots import AnchorIndex
from archive.recordings import transcripts
from archive.recordings.anchoring import WordAlignment
from archive.recordings.models import Recording, Transcript
from archive.recordings.snapshots import (
    RESTRICTION,
    Position,
    Positions,
    Snapshot,
    UnitSnapshot,
    capture_positions,
    restore_positions,
)

TRANSCRIPT_FIELD = "transcript"  # In `Recording.edited_fields`, where it stops imports from replacing it.


class TextEdit:
    """Maps word positions over the replacement of one unit's text.

    A restriction in an adjacent unit grows over an edit that touches it, unless `is_undo`: the text
    that an undo restores was outside that restriction.
    """

    def __init__(self, first_word: int, old_text: str, new_text: str, *, is_undo: bool = False) -> None:
        self.is_undo = is_undo
        old_words, new_words = old_text.split(), new_text.split()
        self.alignment = WordAlignment(old_words, new_words)
        self.first_word, self.end_word = first_word, first_word + len(old_words)
        self.new_end_word = first_word + len(new_words)

    def map_edge(self, word: int) -> int:
        if word >= self.end_word and word > 0:
            return word + self.new_end_word - self.end_word
        if word <= self.first_word:
            return word
        return self.first_word + self.alignment.map_offset(word - self.first_word)

    def map_footnote_word(self, word: int) -> int:
        if word < self.first_word:
            return word
        if word >= self.end_word:
            return word + self.new_end_word - self.end_word
        return max(min(self.map_edge(word), self.new_end_word - 1), 0)

    def is_affected(self, passage_type: str, position: Position) -> bool:
        """Return whether the passage overlaps the unit or, for a restriction, is adjacent to it."""
        if position.first_word is None or position.end_word is None:
            return False
        margin = int(passage_type == RESTRICTION and not self.is_undo)
        return position.first_word < self.end_word + margin and position.end_word > self.first_word - margin

    def clip_to_unit(self, position: Position) -> range:
        first, end = position.first_word or 0, min(position.end_word or 0, self.end_word)
        return range(max(first - self.first_word, 0), end - self.first_word)

    def map_positions(self, positions: Positions) -> Positions:
        restricted_ranges = [*map(self.clip_to_unit, positions[RESTRICTION].values())]
        return {
            passage_type: {
                pk: self.map_position(passage_type, item, restricted_ranges) for pk, item in items.items()
            }
            for passage_type, items in positions.items()
        }

    def map_position(self, passage_type: str, position: Position, restricted_ranges: list[range]) -> Position:
        if position.first_word is None or position.end_word is None:
            return position
        first, end = self.map_edge(position.first_word), self.map_edge(position.end_word)
        if passage_type == RESTRICTION and self.is_affected(passage_type, position):
            start, stop, is_complete = self.alignment.map_restricted_range(
                self.clip_to_unit(position), restricted_ranges
            )
            # A restricted word that may have moved is still within this unit.
            first = min(first, self.first_word + (start if is_complete else 0))
            end = max(end, self.first_word + stop if is_complete else self.new_end_word)
        return msgspec.structs.replace(position, first_word=first, end_word=end)


def apply_correction(
    recording: Recording, units: list[Unit], edits: dict[int, UnitSnapshot], before: Snapshot, after: Snapshot
) -> None:
    """Write `edits` to the units with those indexes, and fill `before` and `after` for the undo."""
    new_units = apply_unit_edits(units, edits)
    for snapshot, unit_list in ((before, units), (after, new_units)):
        snapshot.units = {
            index: capture_edited_fields(unit_list[index], edit) for index, edit in edits.items()
        }
    before.is_transcript_edited = TRANSCRIPT_FIELD in recording.edited_fields
    recording.edited_fields = sorted({*recording.edited_fields, TRANSCRIPT_FIELD})
    store_units(recording, new_units)
    if (index := find_text_index(edits)) is None:
        return
    before.anchors = {index: AnchorIndex(units).get_anchor(index)}
    after.anchors = {index: AnchorIndex(new_units).get_anchor(index)}
    edit = TextEdit(before.anchors[index].first_word, units[index].text, new_units[index].text)
    old_positions = capture_positions(recording)
    new_positions = edit.map_positions(old_positions)
    restore_positions(recording, new_positions)
    for passage_type, items in old_positions.items():
        if affected_ids := [pk for pk, position in items.items() if edit.is_affected(passage_type, position)]:
            before.positions[passage_type] = {pk: items[pk] for pk in affected_ids}
            after.positions[passage_type] = {pk: new_positions[passage_type][pk] for pk in affected_ids}
    before.footnote_words = load_footnote_words(recording)
    after.footnote_words = [[*map(edit.map_footnote_word, words)] for words in before.footnote_words]
    store_footnote_words(recording, after.footnote_words)


def revert_correction(recording: Recording, before: Snapshot, after: Snapshot) -> None:
    """Restore the units and, for each position that the correction mapped, its exact earlier value."""
    units = transcripts.load_unredacted_units(recording, word_times=True)
    edits = dict(before.units)
    for index, edit in after.units.items():
        current = capture_edited_fields(units[index], edit) if index < len(units) else UnitSnapshot()
        if (current.text, current.speaker) != (edit.text, edit.speaker):
            raise ConflictError(
                "This cannot be undone: an import has since replaced that line of the transcript."
            )
        if current.word_times != edit.word_times:  # The stored times are outdated, so they are realigned.
            edits[index] = msgspec.structs.replace(edits[index], word_times=None)
    old_units = apply_unit_edits(units, edits)
    store_units(recording, old_units)
    if (text_index := find_text_index(edits)) is not None:
        first_word = AnchorIndex(units).get_anchor(text_index).first_word
        text_edit = TextEdit(first_word, units[text_index].text, old_units[text_index].text, is_undo=True)
        # Corrections of earlier units shift this one. History from before version 1 has no anchor.
        shift = first_word - after.anchors[text_index].first_word if after.anchors else 0
        revert_positions(recording, text_edit, before, after, shift)
        revert_footnote_words(recording, text_edit, before, after, shift)


def revert_positions(
    recording: Recording, edit: TextEdit, before: Snapshot, after: Snapshot, shift: int
) -> None:
    current_positions = capture_positions(recording)
    positions = edit.map_positions(current_positions)
    for passage_type, items in after.positions.items():
        for pk in items.keys() & positions.get(passage_type, {}).keys():
            exact_offsets = {
                name: getattr(before.positions[passage_type][pk], name) + shift
                for name in ("first_word", "end_word")
                if (word := getattr(items[pk], name) + shift)
                == getattr(current_positions[passage_type][pk], name)
                and edit.first_word <= word <= edit.end_word
            }
            position = msgspec.structs.replace(positions[passage_type][pk], **exact_offsets)
            if (position.first_word or 0) <= (position.end_word or 0):
                positions[passage_type][pk] = position
    restore_positions(recording, positions)
    overlapping_segments = recording.segments.filter(
        first_word__lt=edit.new_end_word, end_word__gt=edit.first_word
    )
    overlapping_segments.update(revision=recording.revision)


def revert_footnote_words(
    recording: Recording, edit: TextEdit, before: Snapshot, after: Snapshot, shift: int
) -> None:
    exact_offsets = {
        (note_index, mark_index, new + shift): old + shift
        for note_index, pair in enumerate(zip(before.footnote_words, after.footnote_words, strict=True))
        for mark_index, (old, new) in enumerate(zip(*pair, strict=True))
        if edit.first_word <= new + shift < edit.end_word
    }
    reverted_words = [
        [
            exact_offsets.get((note_index, mark_index, word), edit.map_footnote_word(word))
            for mark_index, word in enumerate(words)
        ]
        for note_index, words in enumerate(load_footnote_words(recording))
    ]
    store_footnote_words(recording, reverted_words)


def find_text_index(edits: Mapping[int, UnitSnapshot]) -> int | None:
    return next((index for index, edit in edits.items() if edit.text is not None), None)


def capture_edited_fields(unit: Unit, edit: UnitSnapshot) -> UnitSnapshot:
    """Return the values that `unit` has for the fields that `edit` sets."""
    speaker = None if edit.speaker is None else unit.speaker
    if edit.text is None:
        return UnitSnapshot(speaker=speaker)
    return UnitSnapshot(text=unit.text, speaker=speaker, word_times=unit.word_times)


def apply_unit_edits(units: Sequence[Unit], edits: Mapping[int, UnitSnapshot]) -> list[Unit]:
    edited_units = list(units)
    for index, edit in edits.items():
        if edit.speaker is not None:
            edited_units[index] = replace(edited_units[index], speaker=edit.speaker)
        if edit.text is not None:
            word_times = edit.word_times or align_word_times(units[index], edit.text)
            edited_units[index] = replace(edited_units[index], text=edit.text, word_times=word_times)
    return edited_units


def align_word_times(unit: Unit, text: str) -> list[tuple[float, float]] | None:
    """Give each word of `text` the times of the word of `unit` that it replaces."""
    if not (times := unit.word_times):
        return times
    words = text.split()
    alignment = WordAlignment(words, unit.text.split())
    return [times[min(alignment.map_offset(index), len(times) - 1)] for index in range(len(words))]


def store_units(recording: Recording, units: Sequence[Unit]) -> None:
    """Store `units` without re-anchoring, since the caller maps the positions."""
    transcripts.save_units(recording, units, previous_units=units)


def load_transcript_extra(recording: Recording) -> dict[str, Any]:
    extra: dict[str, Any] = Transcript.objects.values_list("extra", flat=True).get(recording=recording)
    return extra


def load_footnote_words(recording: Recording) -> list[list[int]]:
    notes = get_footnotes(Document("", extra=load_transcript_extra(recording)))
    return [note.words for note in notes]


def store_footnote_words(recording: Recording, words_by_note: list[list[int]]) -> None:
    if words_by_note:
        extra = load_transcript_extra(recording)
        notes = [
            note | {"words": words} for note, words in zip(extra["footnotes"], words_by_note, strict=True)
        ]
        Transcript.objects.filter(recording=recording).update(extra=extra | {"footnotes": notes})
