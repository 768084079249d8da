"""Audio and video containers: suffixes, signatures and the Matroska duration, which TinyTag lacks."""

import re
import struct
from collections.abc import Iterator

from archive.formats import limits

AUDIO_SUFFIXES = (".mp3", ".wav", ".m4a", ".aac", ".flac", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".wma")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".webm", ".ogv", ".mkv", ".avi", ".mpg", ".mpeg", ".wmv")
MATROSKA_SUFFIXES = (".webm", ".mkv")

SIGNATURE_BYTES = 44  # The size of an empty WAV file. No playable file is shorter.
MEDIA_SIGNATURE = re.compile(
    rb"RIFF|RF64|BW64|FORM|fLaC|OggS|ID3|ADIF"
    rb"|....(?:ftyp|moov|mdat|wide|free|skip)"  # MP4 and QuickTime
    rb"|\x1a\x45\xdf\xa3"  # Matroska and WebM
    rb"|\x30\x26\xb2\x75"  # Windows Media
    rb"|\x00\x00\x01[\xb3\xba]|\x47[\x00\x1f\x40]"  # MPEG program and transport streams
    rb"|\xff[\xe0-\xfd]",  # An MP3 or AAC frame
    re.DOTALL,
)

MATROSKA_HEADER_BYTES = 2**16  # The duration precedes the first frame.
SEGMENT_ID = b"\x18\x53\x80\x67"
INFO_ID = b"\x15\x49\xa9\x66"
TIME_SCALE_ID = b"\x2a\xd7\xb1"
DURATION_ID = b"\x44\x89"


def has_media_signature(header: bytes) -> bool:
    """Return whether `header`, the first `SIGNATURE_BYTES` of a file, starts a known media container."""
    return len(header) >= SIGNATURE_BYTES and bool(MEDIA_SIGNATURE.match(header))


def _iter_ebml_elements(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield `(id, content)` pairs. The first set bit of an id or size gives its width in bytes."""
    offset = 0
    while offset < len(data) and (size_offset := offset + 9 - data[offset].bit_length()) < len(data):
        size_width = 9 - data[size_offset].bit_length()
        start = size_offset + size_width
        end = start + int.from_bytes(data[size_offset:start]) % 2 ** (7 * size_width)
        yield data[offset:size_offset], data[start:end]
        offset = end


def read_matroska_duration(header: bytes) -> float | None:
    """Return the duration in seconds, or None if `header` has none, as in files recorded by a browser."""
    for element_id in (SEGMENT_ID, INFO_ID):
        header = dict(_iter_ebml_elements(header)).get(element_id, b"")
    info = dict(_iter_ebml_elements(header))
    if len(ticks := info.get(DURATION_ID, b"")) not in (4, 8):
        return None
    nanoseconds_per_tick = int.from_bytes(info.get(TIME_SCALE_ID, b"")[:8]) or 10**6
    seconds: float = struct.unpack(">f" if len(ticks) == 4 else ">d", ticks)[0] * nanoseconds_per_tick / 10**9
    return seconds if 0 < seconds <= limits.MAX_SECONDS else None
