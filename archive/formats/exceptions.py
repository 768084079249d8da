"""The exception that readers and writers raise."""

from collections.abc import Iterator
from contextlib import contextmanager


class FormatError(ValueError):
    """Input that cannot be parsed or written. The message is `file: location: reason`."""

    def __init__(self, reason: str, *, location: str = "", file: str = "") -> None:
        super().__init__(reason)
        self.reason, self.location, self.file = reason, location, file

    def __str__(self) -> str:
        return ": ".join(part for part in (self.file, self.location, self.reason) if part)


@contextmanager
def annotate_errors(*, file: str = "", location: str = "") -> Iterator[None]:
    """Set `file` and `location` on a `FormatError` raised in the block, unless they are already set."""
    try:
        yield
    except FormatError as error:
        error.file, error.location = error.file or file, error.location or location
        raise
