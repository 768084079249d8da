"""Input limits of the readers. docs/formats.md lists the same values."""

from archive.formats.exceptions import FormatError

MEGABYTE = 2**20
MAX_FILE_BYTES = 256 * MEGABYTE  # JSON Lines and SKOS, which can contain a whole archive.
MAX_DOCUMENT_BYTES = 64 * MEGABYTE  # Other formats, and the uncompressed XML of a DOCX or XLSX.
MAX_TABLE_COLUMNS = 1_000
MAX_ZIP_MEMBERS = 50_000
MAX_ZIP_RATIO = 100  # Text compresses about 4:1, and audio hardly at all.
MAX_JSON_DEPTH = 50
MAX_TURTLE_DEPTH = 256  # The same as libxml2's limit for XML.
MAX_RDF_RATIO = 40  # Size of the statements with prefixes expanded, relative to the file size.
MAX_SECONDS = 10_000_000


def check_size(size: int, limit: int | None = None) -> None:
    """Raise `FormatError` if `size` exceeds `limit` (default `MAX_FILE_BYTES`), both in bytes."""
    limit = limit or MAX_FILE_BYTES
    if size > limit:
        raise FormatError(
            f"the content exceeds the limit of {limit // MEGABYTE} MB; split it into smaller files"
        )
