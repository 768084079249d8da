"""Applies a document and its sheet rows to a recording. A re-import adds new data and preserves edits."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.text import Truncator

from archive.accounts.models import User
from archive.exports.selectors import METADATA_FIELDS
from archive.formats.containers import tables
from archive.formats.documents import Document
from archive.formats.parsing.access import get_strictest_level
from archive.formats.parsing.metadata import extract_date_from_name, parse_sort_date
from archive.imports.services import media, segments, transcripts
from archive.imports.services.changeset import (
    Changeset,
    capture_decisions,
    capture_segments,
    compute_digest,
    compute_segment_digest,
    get_hashed_fields,
)
from archive.recordings.models import Collection, Recording, Transcript
from archive.recordings.services.metadata import log_access_change

SHEET_DIGEST_PREFIX = "sheet"  # Prefixes the digest of a value from a sheet row.
MAX_QUOTED_LENGTH = 80


def apply_metadata(changeset: Changeset, document: Document | None, rows: Sequence[Document]) -> None:
    """Apply metadata in this order of precedence: staff edits, sheet rows of any import, `document`."""
    recording = changeset.recording
    for name in METADATA_FIELDS:
        file_value = getattr(document, name, None)
        is_new_value = bool(file_value) and changeset.register_if_new(name, file_value)
        if row_value := next(filter(None, (getattr(row, name) for row in rows)), None):
            changeset.digests.append(compute_digest(SHEET_DIGEST_PREFIX, name, row_value))
            update_field(changeset, name, row_value)
        elif file_value and file_value != getattr(recording, name):
            apply_file_value(changeset, name, file_value, is_new_value=is_new_value)
    if changeset.is_new and recording.kind == Recording.Kind.BROADCAST and not recording.date:
        recording.date = extract_date_from_name(recording.accession)  # Otherwise it would be dated today.
    recording.sort_date = parse_sort_date(recording.date)
    for source in filter(None, [document, *rows]):
        restrict_access(changeset, source)
    for source in filter(None, [document, *rows[:1]]):
        new_parts = [part for part in source.parts if changeset.register_if_new(part)]
        media.add_parts(changeset, [part for part in new_parts if not changeset.is_redacted(part)])
    merge_extra_fields(changeset, document.extra if document else {}, rows)


def merge_extra_fields(changeset: Changeset, file_extra: Mapping[str, Any], rows: Sequence[Document]) -> None:
    """Merge the unmapped fields of a file and of its sheet `rows` into `Transcript.extra`."""
    recording = changeset.recording
    extra = {
        key: value
        for key, value in file_extra.items()
        if changeset.register_if_new(key, value) and not changeset.is_redacted(value)
    }
    if extra := extra | {key: value for row in rows for key, value in row.extra.items()}:
        transcript = Transcript.objects.only("extra").get_or_create(recording=recording)[0]
        if transcript.extra | extra != transcript.extra:
            changeset.snapshot.extra, changeset.is_modified = transcript.extra, True
            Transcript.objects.filter(recording=recording).update(extra=transcript.extra | extra)


def restrict_access(changeset: Changeset, source: Document) -> None:
    """Apply each access setting of `source` that is stricter than the recording's."""
    recording = changeset.recording
    strictest_values = {
        "access": get_strictest_level(recording.access, source.access),
        "sealed": recording.sealed or source.sealed,
        "sealed_until": recording.sealed_until or parse_sort_date(source.sealed_until),
        "media_withheld": recording.media_withheld or source.media_withheld,
    }
    for name, value in strictest_values.items():
        if value != (previous := getattr(recording, name)):
            setattr(recording, name, value)
            log_access_change(
                changeset.batch.user,
                recording,
                f"{name.replace('_', ' ')}: {previous} → {value}, by an import",
            )
            changeset.is_modified = True


def update_field(changeset: Changeset, name: str, value: object) -> None:
    current = getattr(changeset.recording, name)
    if value == current:
        return
    if current and changeset.is_redacted(value):
        changeset.notes.append(f"The {name} was retained, because the imported value is redacted.")
        return
    if name in changeset.recording.edited_fields:
        changeset.notes.append(f"The {name} was retained, because staff edited it.")
        return
    if current and not changeset.is_new:
        changeset.notes.append(f"The {name} changed from {quote_value(current)} to {quote_value(value)}.")
    changeset.set_field(name, value)


def apply_file_value(changeset: Changeset, name: str, value: object, *, is_new_value: bool) -> None:
    """Apply a transcript file's `value`, which differs from the stored one, unless that has precedence."""
    current = getattr(changeset.recording, name)
    if changeset.is_repeat and current:
        return
    is_edited = name in changeset.recording.edited_fields
    if not is_edited and is_from_sheet(changeset, name):
        if is_new_value:
            changeset.notes.append(
                f"The {name} from the sheet was retained; this file has {quote_value(value)}."
            )
    elif is_new_value:
        update_field(changeset, name, value)
    elif not is_edited:
        changeset.is_superseded = True
        changeset.notes.append(
            f"The {name} from a later file was retained; this file has {quote_value(value)}."
        )


def is_from_sheet(changeset: Changeset, name: str) -> bool:
    if not (value := getattr(changeset.recording, name)):
        return False
    if compute_digest(SHEET_DIGEST_PREFIX, name, value) in changeset.known_digests:
        return True
    # Older source files have no digests of sheet values, so a value that is in no file came from a sheet.
    names = changeset.recording.source_files.filter(file_type="").values_list("name", flat=True)
    has_table = any(file_name.lower().endswith(tables.TABLE_SUFFIXES) for file_name in names)
    return has_table and compute_digest(name, value) not in changeset.known_digests


def quote_value(value: object) -> str:
    text = "; ".join(value) if isinstance(value, list) else str(value)
    return f"“{Truncator(text).chars(MAX_QUOTED_LENGTH)}”"


def move_recording(recording: Recording, collection: Collection, user: User | None) -> None:
    """Move `recording` to `collection` and log it. Call it inside `lock_for_update`."""
    log_access_change(user, recording, f"moved from {recording.collection} to {collection}")
    recording.collection = collection


def add_content(changeset: Changeset, document: Document, *, is_continuation: bool) -> None:
    """Store the transcript, index points and restrictions of `document`."""
    recording = changeset.recording
    points = [point for point in document.segments if changeset.register_if_new(point)]
    # A redacted copy omits what staff wrote about restricted passages, so it can only add to the index.
    is_redacted = bool(points) and changeset.is_redacted(document)
    if is_redacted:
        points = [point for point in points if not changeset.is_redacted(point)]
    is_reindexed = bool(points) and not changeset.is_new
    replaceable_ids = (
        segments.find_replaceable_segment_ids(recording, changeset.known_digests)
        if is_reindexed and not is_redacted
        else set()
    )
    previous_index = capture_index(recording) if is_reindexed else None
    file_units = document.units  # `merge_transcript` may reassign `document.units`.
    stored_units = transcripts.merge_transcript(changeset, document, is_continuation=is_continuation)
    locator = segments.PassageLocator(recording, file_units, stored_units)
    if points:
        written = segments.add_segments(locator, points, replaceable_ids, changeset.notes)
        changeset.digests += map(compute_segment_digest, written)
    if previous_index and capture_index(recording) != previous_index:
        changeset.snapshot.segments, changeset.snapshot.decisions = previous_index
        changeset.is_modified = True
    add_restrictions(changeset, document, locator)


def capture_index(recording: Recording) -> tuple[dict[str, Any], list[tuple[int, int, str]]]:
    return capture_segments(recording), capture_decisions(recording)


def add_restrictions(changeset: Changeset, document: Document, locator: segments.PassageLocator) -> None:
    """Store the passage and name restrictions that were in no earlier source file."""
    user = changeset.batch.user
    new_passages = [
        passage
        for passage in document.restrictions
        if not (passage.is_name_match and document.name_restrictions)
        and changeset.register_if_new("restriction", get_hashed_fields(passage))
    ]
    new_rules = [
        rule
        for rule in document.name_restrictions
        if changeset.register_if_new("name restriction", rule.name)
    ]
    has_new_passage = bool(new_passages) and segments.add_restrictions(locator, new_passages, user)
    has_new_rule = segments.add_name_rules(
        changeset.recording, new_rules, user, has_same_offsets=not locator.needs_alignment
    )
    changeset.is_modified |= has_new_passage or has_new_rule
