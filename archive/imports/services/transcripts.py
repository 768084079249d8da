"""Merges a file's transcript into a recording: similarity, timestamp transfer and replacement rules."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rapidfuzz.distance import Indel

from archive.formats.documents import Document, DocumentPart, DocumentRestriction, DocumentSegment, Unit
from archive.formats.exceptions import FormatError
from archive.formats.timing.timeline import WordTimeline
from archive.imports.services.changeset import (
    Changeset,
    capture_segments,
    capture_transcript,
    compute_text_digest,
    compute_timing_digest,
)
from archive.recordings import transcripts
from archive.recordings.anchoring import PUNCTUATION, WordAlignment
from archive.recordings.snapshots import RESTRICTION, SEGMENT, Position, Positions, capture_positions
from archive.text.offsets import iter_units_with_offsets, split_words

TimeSpan = tuple[float, float]
# Normalized Indel similarity of two word sequences. Unrelated transcripts score about 0.2.
MIN_SIMILARITY = 0.4
# A file with less than this fraction of the stored word count may be truncated, or one part of several.
MIN_LENGTH_RATIO = 0.7
MAX_UNREPORTED_GROWTH = 20  # Words by which a restriction may grow without a note in the report.


def merge_transcript(changeset: Changeset, document: Document, *, is_continuation: bool) -> Sequence[Unit]:
    """Store the text of `document`, only its timestamps, or nothing. Returns the recording's units.

    If `is_continuation` is true, dissimilar text is appended as the next part instead of being rejected.
    """
    recording, units = changeset.recording, document.units
    stored_units = [] if changeset.is_new else transcripts.load_unredacted_units(recording, word_times=True)
    if not units:
        return stored_units
    file_digest, stored_digest = compute_text_digest(units), compute_text_digest(stored_units)
    timing_digest = compute_timing_digest(units)
    changeset.digests.append(file_digest)
    is_new_version = changeset.register_if_new(file_digest, timing_digest)
    if file_digest == stored_digest and (
        not is_timed(units) or timing_digest == compute_timing_digest(stored_units)
    ):
        return stored_units
    if not (is_new_version or changeset.batch.is_replacement):
        report_earlier_version(changeset, stored_units, units)
        return stored_units
    if stored_units and not changeset.batch.is_replacement:
        if not are_similar(stored_units, units):
            if not is_continuation:
                raise FormatError(f"{recording.accession} already has a transcript with different text")
            return append_transcript(changeset, document, stored_units)
        if file_digest != stored_digest and (
            reason := get_retention_reason(changeset, document, stored_digest)
        ):
            return retain_transcript(changeset, document, stored_units, reason)
    return replace_transcript(changeset, document, stored_units)


def report_earlier_version(changeset: Changeset, stored_units: Sequence[Unit], units: Sequence[Unit]) -> None:
    """Add a note on why `units`, which were imported before, do not replace `stored_units`."""
    stored_text, file_text = (" ".join(split_words(version)) for version in (stored_units, units))
    if file_text != stored_text and file_text in stored_text:  # For example, one part of several.
        changeset.notes.append("The current transcript already contains this text, so it was not replaced.")
        return
    changeset.is_superseded = True
    changeset.notes.append(
        "This version of the transcript was imported before and has been changed since, so it was "
        "skipped. To revert to this version, upload it on the recording's Files page."
    )


def get_retention_reason(changeset: Changeset, document: Document, stored_digest: str) -> str:
    """Return why the stored transcript takes precedence over `document`, or an empty string."""
    recording = changeset.recording
    if "transcript" in recording.edited_fields or not (
        stored_digest in changeset.known_digests or recording.machine_transcribed
    ):
        return "staff have corrected it"
    if changeset.is_redacted(document.units):
        return "this file is redacted"
    if len(split_words(document.units)) < MIN_LENGTH_RATIO * recording.word_count:
        return "this file is much shorter"
    if recording.machine_transcribed:
        return ""
    if document.machine_transcribed:
        return "this file is a machine transcript"
    return "another file of this batch supplied it" if changeset.is_repeat else ""


def retain_transcript(
    changeset: Changeset, document: Document, stored_units: Sequence[Unit], reason: str
) -> Sequence[Unit]:
    changeset.notes.append(
        f"The transcript was retained, because {reason}. Replace it on the recording's Files page."
    )
    if is_timed(stored_units) or not is_timed(document.units):
        return stored_units
    changeset.notes.append("It had no timestamps, so it took them from this file.")
    return save_units(changeset, stored_units, transfer_timings(stored_units, document.units))


def replace_transcript(
    changeset: Changeset, document: Document, stored_units: Sequence[Unit]
) -> Sequence[Unit]:
    if stored_units:
        changeset.notes.append(
            "The transcript was replaced. Segments, terms and restrictions stay with their words."
        )
        document.extra.setdefault("footnotes", [])  # Stored footnotes have the old word offsets.
    if is_timed(stored_units) and not is_timed(document.units):
        changeset.notes.append("The file has no timestamps, so the previous ones were retained.")
        document.units = transfer_timings(document.units, stored_units)
    if changeset.batch.is_replacement:
        changeset.set_field("edited_fields", sorted({*changeset.recording.edited_fields, "transcript"}))
    changeset.set_field("machine_transcribed", document.machine_transcribed)
    return save_units(changeset, stored_units, document.units)


def append_transcript(
    changeset: Changeset, document: Document, stored_units: Sequence[Unit]
) -> Sequence[Unit]:
    """Append `document` to `stored_units`, shifting its timestamps and word offsets in place."""
    recording = changeset.recording
    time_offset, word_offset = float(math.floor(recording.duration or 0) + 1), recording.word_count
    passages: list[DocumentSegment | DocumentRestriction] = [*document.segments, *document.restrictions]
    timed_items: list[Unit | DocumentSegment | DocumentRestriction] = [*document.units, *passages]
    for item in timed_items:
        item.start, item.end = (
            None if time is None else time + time_offset for time in (item.start, item.end)
        )
    for passage in passages:
        if passage.first_word is not None and passage.end_word is not None:
            passage.first_word += word_offset
            passage.end_word += word_offset
    for unit in document.units:
        unit.word_times = unit.word_times and [
            (start + time_offset, end + time_offset) for start, end in unit.word_times
        ]
    if is_timed(document.units):
        new_parts = document.parts or [DocumentPart()]
        for part in new_parts:
            part.offset += time_offset
        document.parts = [DocumentPart(), *new_parts]
    document.extra.pop("footnotes", None)
    document.units = [*stored_units, *document.units]
    changeset.notes.append("Its text was appended to that of the previous file, as the next part.")
    changeset.digests.append(compute_text_digest(document.units))
    # Restore each `end_word`, or the last segment would expand to include the appended text.
    segments = list(recording.segments.all())
    save_units(changeset, stored_units, document.units)
    recording.segments.bulk_update(segments, ["end_word"])
    return document.units


def save_units(changeset: Changeset, stored_units: Sequence[Unit], units: Sequence[Unit]) -> Sequence[Unit]:
    recording, snapshot = changeset.recording, changeset.snapshot
    if not changeset.is_new:
        snapshot.transcript = capture_transcript(recording)
        snapshot.segments = capture_segments(recording)
    previous_positions = capture_positions(recording)
    transcripts.save_units(recording, units)
    changeset.is_modified = True
    changeset.notes += describe_moved_passages(previous_positions, capture_positions(recording))
    return units


def count_passage_words(position: Position) -> int:
    return (position.end_word or 0) - (position.first_word or 0)


def describe_moved_passages(before: Positions, after: Positions) -> list[str]:
    """Return notes on the segments that a new transcript emptied and the restrictions that it widened."""
    notes = []
    segments = ((old, after[SEGMENT][pk]) for pk, old in before[SEGMENT].items())
    if emptied_count := sum(
        count_passage_words(old) > 0 == count_passage_words(new) for old, new in segments
    ):
        notes.append(
            f"Segments whose words are not in this transcript, and are now empty: {emptied_count:,}."
        )
    for pk, old in before[RESTRICTION].items():
        old_count, new_count = count_passage_words(old), count_passage_words(after[RESTRICTION][pk])
        if old_count and new_count > old_count + MAX_UNREPORTED_GROWTH:
            notes.append(f"A restricted passage grew from {old_count:,} to {new_count:,} words.")
    return notes


def is_timed(units: Iterable[Unit]) -> bool:
    return any(unit.start is not None for unit in units)


def are_similar(left: Sequence[Unit], right: Sequence[Unit]) -> bool:
    """Return whether two transcripts are similar enough to be of the same recording."""
    if [unit.text for unit in left] == [unit.text for unit in right]:
        return True
    word_ids: dict[str, int] = {}
    left_ids, right_ids = (
        [
            word_ids.setdefault(word.casefold().strip(PUNCTUATION), len(word_ids))
            for word in split_words(units)
        ]
        for units in (left, right)
    )
    return bool(Indel.normalized_similarity(left_ids, right_ids, score_cutoff=MIN_SIMILARITY))


def transfer_timings(units: Sequence[Unit], timed_units: Sequence[Unit]) -> list[Unit]:
    """Return `units` with the timestamps of the aligned words in `timed_units`. The text is unchanged.

    Where an aligned block differs in length, its time span is divided evenly among its words.
    """
    spans = list_word_spans(timed_units)
    if not spans:
        return list(units)
    word_times: list[TimeSpan] = []
    for block in WordAlignment(split_words(units), split_words(timed_units)).blocks:
        word_count, block_spans = block.src_end - block.src_start, spans[block.dest_start : block.dest_end]
        if word_count == len(block_spans):
            word_times += block_spans
        elif word_count:
            if block_spans:
                start, end = block_spans[0][0], block_spans[-1][1]
            else:  # The words are not in `timed_units`, so they fill the gap between their neighbors.
                start = spans[block.dest_start - 1][1] if block.dest_start else 0
                end = spans[block.dest_start][0] if block.dest_start < len(spans) else start
            step = max(end - start, 0) / word_count
            word_times += [
                (round(start + step * index, 3), round(start + step * (index + 1), 3))
                for index in range(word_count)
            ]
    has_word_times = any(unit.word_times for unit in timed_units)
    aligned_units = []
    for first_word, unit in iter_units_with_offsets(units):
        if unit_times := word_times[first_word : first_word + len(unit.text.split())]:
            unit = replace(
                unit,
                start=unit_times[0][0],
                end=unit_times[-1][1],
                word_times=unit_times if has_word_times else None,
            )
        aligned_units.append(unit)
    return aligned_units


def list_word_spans(units: Sequence[Unit]) -> list[TimeSpan]:
    timeline = WordTimeline(units)
    return [
        (timeline.get_start_time(offset), timeline.get_end_time(offset + 1))
        for offset in range(timeline.unit_starts[-1])
    ]
