"""Searches a data directory for a secret, inside compressed files and the search index too."""

import gzip
import io
import json
from zipfile import ZipFile

import tantivy

SECRET = "zqxvornak"  # Stemming leaves it unchanged.
ENCODINGS = ("utf-8", "utf-16-le", "utf-32-le")  # NumPy stores strings as UTF-32.


def contains_secret(data):
    if any(SECRET.encode(encoding) in data.lower() for encoding in ENCODINGS):
        return True
    if data.startswith(b"\x1f\x8b"):
        return contains_secret(gzip.decompress(data))
    if data.startswith(b"PK\x03\x04"):
        with ZipFile(io.BytesIO(data)) as zip_file:
            return any(contains_secret(zip_file.read(name)) for name in zip_file.namelist())
    return False


def index_contains_secret(directory):
    """The term dictionary is prefix-compressed. `doc_freq` also counts deleted documents."""
    index = tantivy.Index.open(str(directory))
    metadata = json.loads((directory / "meta.json").read_text())
    searcher = index.searcher()
    return any(
        searcher.doc_freq(field["name"], SECRET) for field in metadata["schema"] if field["type"] == "text"
    )


def list_index_segment_files(home):
    return {path.name for path in (home / "search").iterdir() if path.suffix in (".term", ".store")}


def find_secret(home):
    """Return the paths under `home`, relative to it, whose name or content holds the secret."""
    paths = {
        path.relative_to(home).as_posix()
        for path in home.rglob("*")
        if SECRET in path.name.lower() or (path.is_file() and contains_secret(path.read_bytes()))
    }
    return paths | ({"search"} if index_contains_secret(home / "search") else set())
