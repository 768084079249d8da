"""Opens the index for reading, and detects changed or corrupt files."""

import json
import threading
import zlib
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec
import tantivy
from django.conf import settings

from archive.search.index.schema import FORMAT, MANIFEST, SCHEMA, IndexManifest, StoredDocument

FileSignature = tuple[int, int, int] | None  # (inode, size, mtime), or None for a missing file.


class UnusableIndexError(Exception):
    """The index is missing, corrupt, or has another `FORMAT`."""


def get_index_directory() -> Path:
    return settings.HOME / "search"


def get_file_signature(path: Path) -> FileSignature:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


@lru_cache(maxsize=4096)
def has_valid_checksum(path: Path, signature: FileSignature) -> bool:
    """Verify a file's CRC-32. `signature` is only part of the cache key.

    A Tantivy file ends with a JSON footer that holds the CRC-32, the footer's length and a magic number.
    """
    with path.open("rb") as file:
        footer_end = file.seek(-8, 2)
        footer_length = int.from_bytes(file.read(4), "little")
        remaining_bytes = file.seek(footer_end - footer_length)
        expected_checksum, checksum = json.loads(file.read(footer_length))["crc"], 0
        file.seek(0)
        while block := file.read(min(remaining_bytes, 2**20)):
            checksum, remaining_bytes = zlib.crc32(block, checksum), remaining_bytes - len(block)
    return checksum == expected_checksum


class IndexSnapshot:
    """One commit of the index, with its manifest."""

    def __init__(
        self, index: tantivy.Index, file_signatures: dict[Path, FileSignature], indexed_count: int = 0
    ) -> None:
        index.config_reader("Manual")
        self.searcher = index.searcher()
        self.file_signatures = file_signatures
        self.indexed_count = indexed_count  # Includes deleted documents, as Tantivy's BM25 statistics do.
        hits = self.searcher.search(tantivy.Query.term_query(SCHEMA, "audience", MANIFEST), 1).hits
        payload = self.searcher.doc(hits[0][1])["stored"][0] if hits else None
        self.manifest = (
            msgspec.msgpack.decode(payload, type=IndexManifest) if payload else IndexManifest(FORMAT)
        )
        self.get_vocabulary = lru_cache(maxsize=256)(self._load_vocabulary)

    @classmethod
    def from_directory(cls, directory: Path) -> "IndexSnapshot":
        """Open the latest commit. Raises `UnusableIndexError`."""
        meta_path = directory / "meta.json"
        while True:
            signatures = {meta_path: get_file_signature(meta_path)}
            try:
                return cls._open_verified(directory, signatures)
            except (OSError, ValueError, KeyError, TypeError, msgspec.DecodeError) as error:
                # If meta.json changed, a concurrent commit may have deleted files, so retry.
                if get_file_signature(meta_path) == signatures[meta_path]:
                    raise UnusableIndexError(str(error)) from error

    @classmethod
    def _open_verified(cls, directory: Path, signatures: dict[Path, FileSignature]) -> "IndexSnapshot":
        segments = json.loads((directory / "meta.json").read_bytes())["segments"]
        for segment in segments:
            stem = segment["segment_id"].replace("-", "")
            extensions = ["idx", "pos", "term", "store", "fast", "fieldnorm"]
            if segment["deletes"]:
                extensions.append(f"{segment['deletes']['opstamp']}.del")
            for path in (directory / f"{stem}.{extension}" for extension in extensions):
                signatures[path] = get_file_signature(path)
                if not has_valid_checksum(path, signatures[path]):
                    raise ValueError(f"Checksum mismatch in {path.name}")
        index = tantivy.Index.open(str(directory))
        indexed_count = sum(segment["max_doc"] for segment in segments)
        if (
            index.schema != SCHEMA
            or (snapshot := cls(index, signatures, indexed_count)).manifest.format != FORMAT
        ):
            raise ValueError(f"The index is not in format {FORMAT}")
        return snapshot

    def is_current(self) -> bool:
        """Return whether every file is unchanged. Reading a truncated mapped file would kill the process."""
        signatures = self.file_signatures.items()
        return bool(signatures) and all(get_file_signature(path) == expected for path, expected in signatures)

    def load_document(self, address: tantivy.DocAddress) -> StoredDocument:
        return msgspec.msgpack.decode(self.searcher.doc(address)["stored"][0], type=StoredDocument)

    def get_keys(self, addresses: list[tantivy.DocAddress]) -> list[int]:
        """Return the `StoredDocument.key` of each address, without loading the documents."""
        return [int(key or 0) for key in self.searcher.fast_field_values("key", addresses)]

    @cached_property
    def languages(self) -> list[str]:
        return sorted(self.get_vocabulary("language", ""))

    def _load_vocabulary(self, field: str, prefix: str) -> list[str]:
        """Return the tokens of `field` that start with `prefix`. No access filter is applied."""
        return [token for token, _ in self.searcher.terms_with_prefix(field, prefix)]


_snapshot_cache: dict[Path, IndexSnapshot] = {}
_snapshot_lock = threading.Lock()


def get_latest_snapshot() -> IndexSnapshot:
    """Return the latest commit. Raises `UnusableIndexError`."""
    directory = get_index_directory()
    with _snapshot_lock:
        if directory not in _snapshot_cache or not _snapshot_cache[directory].is_current():
            _snapshot_cache.clear()
            _snapshot_cache[directory] = IndexSnapshot.from_directory(directory)
        return _snapshot_cache[directory]


@lru_cache
def get_empty_snapshot() -> IndexSnapshot:
    return IndexSnapshot(tantivy.Index(SCHEMA), {})


def get_snapshot_or_empty() -> IndexSnapshot:
    """Return the latest commit, or an empty snapshot until the indexer has rebuilt an unusable index."""
    with suppress(UnusableIndexError):
        return get_latest_snapshot()
    return get_empty_snapshot()
