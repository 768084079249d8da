"""Adds and removes a recording's media parts: uploaded files, files used in place and links."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, cast

from tinytag import TinyTag, TinyTagException

from archive.core.exceptions import ConflictError
from archive.formats import documents
from archive.formats.containers import media
from archive.formats.containers.media import VIDEO_SUFFIXES
from archive.formats.exceptions import FormatError
from archive.imports.models import Upload
from archive.imports.services.changeset import Changeset, capture_parts
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import MediaPart, Recording
from archive.recordings.services.deletion import schedule_file_deletion


def add_parts(changeset: Changeset, sources: Sequence[documents.DocumentPart]) -> None:
    """Create or update the media parts that a file or sheet row lists, matching them by offset."""
    parts = list(changeset.recording.parts.all()) if sources else []
    for source in sources:
        values = {
            "name": source.file_name,
            "duration": source.duration,
            "url": source.url,
            "date": source.date,
        }
        part = next((part for part in parts if part.offset == source.offset), None)
        if part is None:
            part = MediaPart(recording=changeset.recording, offset=source.offset, video=source.video)
        else:
            parts.remove(part)
        if part.file or part.path:  # The media file's own name and duration take precedence.
            del values["name"], values["duration"]
        changed_values = {
            name: value for name, value in values.items() if value and value != getattr(part, name)
        }
        if changed_values or not part.pk:
            for name, value in changed_values.items():
                setattr(part, name, value)
            part.video |= source.video and not (part.file or part.path)
            snapshot_parts(changeset)
            save_part(part)


def attach_media_file(changeset: Changeset, upload: Upload) -> None:
    """Attach `upload` to the part with its name, else the first part without a file, else a new part."""
    recording, name = changeset.recording, upload.base_name
    parts = list(recording.parts.all())
    for part in parts:
        if part.name == name and (part.file or part.path):
            if part.file and part.file.size != upload.size:
                raise FormatError(
                    f"{recording.accession} has a different media file with this name; rename or pair it"
                )
            if part.file or Path(part.path).exists():  # Otherwise the file has been moved.
                return
            part.path = ""
    empty_parts = [part for part in parts if not part.file and not part.path]
    same_name_parts = [
        part for part in parts if Path(part.name).stem.casefold() == Path(name).stem.casefold()
    ]
    if same_name_parts and same_name_parts[0] not in empty_parts:
        changeset.notes.append(f"It was skipped, as another copy of {same_name_parts[0]}.")
        return
    part = next(iter(same_name_parts + empty_parts), None) or MediaPart(
        recording=recording, offset=compute_next_offset(recording, parts)
    )
    part.name, part.video = name, name.lower().endswith(VIDEO_SUFFIXES)
    part.file, part.path = ("", upload.path) if upload.in_place else (upload.file.name or "", "")
    part.duration = read_duration(upload) or part.duration
    snapshot_parts(changeset)
    save_part(part)


def snapshot_parts(changeset: Changeset) -> None:
    changeset.is_modified = True
    if not changeset.is_new and changeset.snapshot.parts is None:
        changeset.snapshot.parts = capture_parts(changeset.recording)


def link_media_url(
    recording: Recording, url: str, *, video: bool = False, duration: float | None = None
) -> MediaPart:
    """Set `url` on the first part without media, or else on a new last part, and return that part.

    A repeated request returns the part that already has `url`.
    """
    with lock_for_update(recording):
        parts = list(recording.parts.all())
        if linked_part := next((part for part in parts if part.url == url), None):
            return linked_part
        empty_parts = (part for part in parts if not (part.file or part.path or part.url))
        part = next(empty_parts, None) or MediaPart(
            recording=recording, offset=compute_next_offset(recording, parts)
        )
        part.url, part.video, part.duration = url, video, duration or part.duration
        save_part(part)
    return part


def remove_media(part: MediaPart, *, expected_revision: int | None = None) -> None:
    """Delete `part`, or only clear its media if later parts exist, so that they retain their offsets."""
    with lock_for_update(part.recording, expected_revision=expected_revision) as recording:
        try:
            part.refresh_from_db()
        except MediaPart.DoesNotExist:
            raise ConflictError("This part has already been removed.") from None
        schedule_file_deletion([part.file.name or ""])
        if recording.parts.filter(offset__gt=part.offset).exists():
            recording.parts.filter(pk=part.pk).update(file="", path="", url="")
        else:
            part.delete()
            recording.duration = compute_duration(recording)


def compute_duration(recording: Recording) -> float | None:
    """Return the latest time in the transcript or the parts, in seconds."""
    times = [
        time
        for unit in transcripts.load_unredacted_units(recording)
        for time in (unit.start, unit.end)
        if time
    ]
    times += [part.offset + part.duration for part in recording.parts.all() if part.duration]
    return max(times, default=None)


def validate_media(upload: Upload) -> None:
    with upload.open_stream() as stream:
        header = stream.read(media.SIGNATURE_BYTES)
    # An MP3 file may have padding before its first frame, which only the parser skips.
    if not (media.has_media_signature(header) or (read_duration(upload) or 0) >= 1):
        raise FormatError(f"its {upload.size:,} bytes are not in a known audio or video format")


def compute_next_offset(recording: Recording, parts: list[MediaPart]) -> float:
    if not parts:
        return 0
    last = parts[-1]
    return last.offset + last.duration if last.duration else max(recording.duration or 0, last.offset + 1)


def read_duration(upload: Upload) -> float | None:
    with suppress(TinyTagException), upload.open_stream() as stream:
        if upload.base_name.lower().endswith(media.MATROSKA_SUFFIXES):
            return media.read_matroska_duration(stream.read(media.MATROSKA_HEADER_BYTES))
        return TinyTag.get(upload.base_name, cast(BinaryIO, stream), tags=False).duration
    return None


def save_part(part: MediaPart) -> None:
    recording = part.recording
    part.save()
    if part.duration:
        recording.duration = max(recording.duration or 0, part.offset + part.duration)
