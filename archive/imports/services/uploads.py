"""Adds uploaded files, local directories and zip archives to a batch."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from archive.formats import limits
from archive.formats.containers import compression, tables
from archive.formats.containers.media import AUDIO_SUFFIXES, VIDEO_SUFFIXES
from archive.formats.exceptions import FormatError
from archive.formats.readers import dispatch
from archive.formats.readers.tabular import TableType
from archive.imports.models import ImportBatch, Upload
from archive.recordings.models import generate_storage_name
from archive.recordings.services.deletion import schedule_file_deletion

# Hidden and temporary files of operating systems and word processors, and README files.
IGNORED_NAME_PATTERN = re.compile(
    r"\..*|~\$.*|__MACOSX|thumbs\.db|desktop\.ini|readme(\.txt|\.md)?", re.IGNORECASE
)
UNSUPPORTED_SHEET_SUFFIXES = (".xls", ".ods", ".numbers")
INVALID_CHARACTER_PATTERN = re.compile("[\0\ud800-\udfff]")


def add_uploaded_file(batch: ImportBatch, name: str, stream: IO[bytes]) -> None:
    """Store `stream` as an upload of `batch`, or each of its members if it is a zip."""
    if is_zip(name):
        extract_zip(batch, name, stream)
    elif not is_ignored_file(name):
        create_stored_upload(batch, name, stream)


def add_local_paths(batch: ImportBatch, paths: Iterable[Path], *, in_place: bool = False) -> None:
    """Create an upload for each file under `paths`. A file is copied only when a recording needs it."""
    for path, name in dict(entry for root in paths for entry in iter_files(root.absolute())).items():
        try:
            with path.open("rb") as stream:
                if is_zip(name):
                    extract_zip(batch, name, stream)
                elif INVALID_CHARACTER_PATTERN.search(str(path)):
                    create_rejected_upload(
                        batch, name, "its name is not in this system's encoding; rename it"
                    )
                else:
                    is_in_place = in_place and is_media_file(name)
                    save_with_role(
                        Upload(
                            batch=batch,
                            name=name,
                            path=str(path),
                            size=path.stat().st_size,
                            in_place=is_in_place,
                        )
                    )
        except OSError as error:
            create_rejected_upload(batch, name, error.strerror or str(error))


def iter_files(path: Path) -> Iterator[tuple[Path, str]]:
    """Yield each file under `path`, with a name that starts at the last component of `path`."""
    if not path.is_dir():
        yield path, path.name
        return
    for file_path in sorted(path.rglob("*")):
        name = file_path.relative_to(path).as_posix()
        if file_path.is_file() and not is_ignored_file(name):
            yield file_path, f"{path.resolve().name}/{name}"


def extract_zip(batch: ImportBatch, name: str, stream: IO[bytes]) -> None:
    try:
        members = compression.list_zip_members(name, stream)
    except FormatError as error:
        create_rejected_upload(batch, name, error.reason)
        return
    for member in (member for member in members if not is_ignored_file(member.name)):
        try:
            if not is_media_file(member.name):
                limits.check_size(member.size)
            with TemporaryFile(dir=settings.SCRATCH) as content:
                content.writelines(member.iter_chunks())
                create_stored_upload(batch, f"{name}/{member.name}", content)
        except FormatError as error:
            create_rejected_upload(batch, f"{name}/{member.name}", error.reason)


def create_stored_upload(batch: ImportBatch, name: str, stream: IO[bytes]) -> None:
    upload = Upload(batch=batch, name=sanitize_text(name))
    write_to_storage(upload, stream)
    upload.size = upload.file.size
    save_with_role(upload)


def write_to_storage(upload: Upload, stream: IO[bytes]) -> None:
    """Write `stream` to storage and set `upload.file`. A failed write leaves no file.

    A file that is not media is named by its SHA-256 digest, so deleting a recording has one copy to remove.
    """
    content, name = (
        stream if isinstance(stream, File) else File(stream),
        generate_storage_name(upload, upload.name),
    )
    if not is_media_file(upload.name):
        digest = hashlib.sha256()
        for chunk in content.chunks():
            digest.update(chunk)
        name = f"uploads/{digest.hexdigest()}"
    if default_storage.exists(name) and default_storage.size(name) == content.size:
        upload.file = name
        return
    default_storage.delete(name)  # A partial file from a crash.
    try:
        upload.file = default_storage.save(name, content)
    except BaseException:
        default_storage.delete(name)
        raise


def save_with_role(upload: Upload) -> None:
    if not is_media_file(upload.name):
        upload.role = Upload.Role.SHEET if is_sheet(upload) else Upload.Role.TRANSCRIPT
    elif upload.size:
        upload.role = Upload.Role.MEDIA
    else:
        upload.role, upload.error_message = Upload.Role.REJECTED, "the file is empty"
    upload.save()


def is_sheet(upload: Upload) -> bool:
    """Return whether `upload`, taken alone, is a metadata sheet, or a spreadsheet that cannot be read."""
    if upload.table_type:
        return upload.table_type == TableType.SHEET
    suffix = PurePath(upload.name).suffix.lower()
    if suffix not in tables.TABLE_SUFFIXES:
        return suffix in UNSUPPORTED_SHEET_SUFFIXES
    try:
        return dispatch.is_sheet(upload.name, upload.read_bytes())
    except FormatError:  # It exceeds the size limit.
        return True


def create_rejected_upload(batch: ImportBatch, name: str, cause: str) -> None:
    batch.uploads.create(
        name=sanitize_text(name), role=Upload.Role.REJECTED, error_message=sanitize_text(cause)
    )


def release_files(batch: ImportBatch) -> None:
    """Clear the uploads' file references, and delete the files that no recording references."""
    names = set(batch.uploads.exclude(file="").values_list("file", flat=True))
    batch.uploads.update(file="")
    schedule_file_deletion(names)


def sanitize_text(name: str) -> str:
    return INVALID_CHARACTER_PATTERN.sub("�", name)


def is_ignored_file(name: str) -> bool:
    return any(map(IGNORED_NAME_PATTERN.fullmatch, name.split("/")))


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def is_media_file(name: str) -> bool:
    return PurePath(name).suffix.lower() in AUDIO_SUFFIXES + VIDEO_SUFFIXES
