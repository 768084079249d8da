"""An upload handler that keeps no file descriptor open for a file once it has been received.

Django's handler keeps one per file until the request ends, so a large batch exceeds the process's limit.
"""

import io
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler


class ReopeningReader(io.RawIOBase):
    """A seekable stream that opens `path` only for the duration of each read, and deletes it on close."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        with self.path.open("rb", buffering=0) as file:
            file.seek(self.position)
            self.position = file.seek(offset, whence)
        return self.position

    def tell(self) -> int:
        return self.position

    def readinto(self, buffer: Any) -> int:
        with self.path.open("rb", buffering=0) as file:
            file.seek(self.position)
            byte_count = file.readinto(buffer)
        self.position += byte_count
        return byte_count

    def close(self) -> None:
        with suppress(FileNotFoundError):  # File system storage moves the file instead of copying it.
            self.path.unlink()
        super().close()


class DiskUploadedFile(UploadedFile):
    def __init__(self, path: Path, **attributes: Any) -> None:
        super().__init__(io.BufferedReader(ReopeningReader(path)), **attributes)
        self.path = path

    def temporary_file_path(self) -> str:
        return str(self.path)


class DiskUploadHandler(FileUploadHandler):
    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        descriptor, path = tempfile.mkstemp(suffix=".upload", dir=settings.FILE_UPLOAD_TEMP_DIR)
        os.close(descriptor)
        # Django's parser closes the attribute named `file` if the upload is stopped.
        self.file = DiskUploadedFile(
            Path(path),
            name=self.file_name,
            content_type=self.content_type,
            charset=self.charset,
            content_type_extra=self.content_type_extra,
        )

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        with self.file.path.open("ab") as output:
            output.write(raw_data)

    def file_complete(self, file_size: int) -> UploadedFile:
        self.file.size = file_size
        return self.file

    def upload_interrupted(self) -> None:
        if hasattr(self, "file"):
            self.file.close()
