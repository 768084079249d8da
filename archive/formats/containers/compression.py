"""Gzip and zip files, decompressed within the size limits."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from archive.formats import limits
from archive.formats.exceptions import FormatError, annotate_errors

DIRECTORY_ENTRY_BYTES = 300  # Central directory allowance per member; the declared count is untrusted.
IGNORED_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}


def decompress_gzip(name: str, data: bytes) -> tuple[str, bytes]:
    """Return `name` without a `.gz` suffix, and `data` decompressed if it has the gzip signature."""
    if data.startswith(b"\x1f\x8b"):
        content = BytesIO()
        try:
            with gzip.open(BytesIO(data)) as stream:
                while content.tell() <= limits.MAX_FILE_BYTES and content.write(stream.read(limits.MEGABYTE)):
                    pass
        except (OSError, EOFError, zlib.error) as error:
            raise FormatError(f"the gzip file is damaged ({error})") from error
        limits.check_size(content.tell())
        data = content.getvalue()
    return name[:-3] if name.lower().endswith(".gz") else name, data


@dataclass(frozen=True, slots=True)
class ZipMember:
    """A file in a zip. `name` is a relative POSIX path with no `..` component."""

    name: str
    size: int
    _zip_file: ZipFile
    _entry: ZipInfo

    def iter_chunks(self) -> Iterator[bytes]:
        """Yield the content in 1 MB chunks, with no size limit, for streaming media files."""
        with annotate_errors(file=self.name), _translate_zip_errors():
            if self._entry.flag_bits & 1:
                raise FormatError("the file is encrypted; zip it again without a password")
            # zipfile decompresses other methods without an output limit.
            if self._entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise FormatError("the compression method is not supported; zip it again with Deflate")
            with self._zip_file.open(self._entry) as stream:
                while chunk := stream.read(limits.MEGABYTE):
                    yield chunk

    def read(self) -> bytes:
        with annotate_errors(file=self.name):
            limits.check_size(self.size)
        return b"".join(self.iter_chunks())


def list_zip_members(name: str, stream: IO[bytes]) -> list[ZipMember]:
    """Return the members of a zip, except hidden files. They are readable while `stream` is open."""
    with annotate_errors(file=name), _translate_zip_errors():
        compressed_size = stream.seek(0, 2)
        _check_member_count(stream, compressed_size)
        zip_file = ZipFile(stream)
        entries = zip_file.infolist()
        # zipfile never reads past a member's declared size, so the declared sizes are upper bounds.
        if sum(entry.file_size for entry in entries) > max(
            limits.MAX_FILE_BYTES, compressed_size * limits.MAX_ZIP_RATIO
        ):
            raise FormatError(
                f"the zip file expands to more than the limit of {limits.MAX_ZIP_RATIO} times its size"
            )
    members = []
    for entry in entries:
        components = [
            component
            for component in entry.filename.replace("\\", "/").split("/")
            if component not in ("", ".", "..")
        ]
        is_hidden = any(
            component.startswith((".", "~$")) or component.lower() in IGNORED_NAMES
            for component in components
        )
        if components and not is_hidden and not entry.filename.endswith(("/", "\\")):
            members.append(
                ZipMember("/".join(components).replace(":", "_"), entry.file_size, zip_file, entry)
            )
    return members


def list_office_parts(data: bytes) -> dict[str, ZipMember]:
    """Return the members of a DOCX or XLSX package by name, after checking their total size."""
    if not data.startswith(b"PK"):
        raise FormatError(
            "the file has a password or is in an older format; save a copy as a plain .docx or .xlsx"
        )
    parts = {member.name: member for member in list_zip_members("", BytesIO(data))}
    sizes = (member.size for name, member in parts.items() if "/media/" not in name)
    limits.check_size(sum(sizes), limits.MAX_DOCUMENT_BYTES)
    return parts


def _check_member_count(stream: IO[bytes], size: int) -> None:
    """Check the count in the end-of-central-directory record; listing a million members takes seconds."""
    stream.seek(max(size - 2**17, 0))
    prefix, signature, end_record = stream.read().rpartition(b"PK\x05\x06")
    declared_count, directory_bytes = end_record[6:8], end_record[8:12]
    if (zip64_record := prefix[-76:]).startswith(b"PK\x06\x06"):  # Above 4 GB, this has the actual values.
        declared_count, directory_bytes = zip64_record[32:40], zip64_record[40:48]
    member_count = max(
        int.from_bytes(declared_count, "little"),
        int.from_bytes(directory_bytes, "little") // DIRECTORY_ENTRY_BYTES,
    )
    if signature and member_count > limits.MAX_ZIP_MEMBERS:
        raise FormatError(f"the zip file exceeds the limit of {limits.MAX_ZIP_MEMBERS:,} files")


@contextmanager
def _translate_zip_errors() -> Iterator[None]:
    try:
        yield
    except FormatError:
        raise
    except (
        BadZipFile,
        zlib.error,
        EOFError,
        ValueError,
        NotImplementedError,
        OverflowError,
        OSError,
    ) as error:
        raise FormatError(f"the zip file is damaged ({error})") from error
