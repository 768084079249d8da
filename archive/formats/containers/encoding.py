"""Detects the character encoding of a file and decodes it."""

import re
from collections.abc import Iterator

import chardet

from archive.formats.containers.compression import decompress_gzip
from archive.formats.exceptions import FormatError

# Common Windows and macOS encodings. With rarer candidates, short English texts are misdetected.
ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac-roman"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("gb18030", "big5"),
)
# A Markdown code fence, often included when text is copied from a chat or a README.
CODE_FENCE = re.compile(r"^[ \t]*+(?:`{3,}+|~{3,}+)[a-z]*+[ \t]*+$", re.MULTILINE)


def decode_text(data: bytes) -> str:
    """Return `data` as text, without byte-order marks and with line endings normalized to LF."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None or "\0" in (text := data.decode(encoding, errors="replace")):
        raise FormatError("the file is not text; save it as UTF-8")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def iter_lines(text: str) -> Iterator[str]:
    """Yield the lines of `text` lazily, so that a large file is not held in memory twice."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def decode_file(name: str, data: bytes) -> str:
    """Return the text of a file that may be gzipped."""
    return decode_text(decompress_gzip(name, data)[1])
