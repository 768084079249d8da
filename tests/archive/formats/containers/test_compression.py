import gzip
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from archive.formats import limits
from archive.formats.containers import compression
from archive.formats.exceptions import FormatError
from archive.formats.readers.dispatch import read_records


def build_zip(members):
    data = BytesIO()
    with ZipFile(data, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data


def test_decompressed_size_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", limits.MEGABYTE)
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", limits.MEGABYTE // 2)
    padding = b" " * 2 * limits.MEGABYTE
    for name, data in [
        ("a.jsonl", padding),
        ("a.jsonl.gz", gzip.compress(padding)),
        ("a.docx", build_zip({"word/document.xml": padding[: limits.MEGABYTE]}).getvalue()),
    ]:
        with pytest.raises(FormatError, match="limit"):
            read_records(name, data)
    with pytest.raises(FormatError, match="100 times its size"):
        compression.list_zip_members("a.zip", build_zip({"a.txt": padding}))


def test_zip_member_count_is_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ZIP_MEMBERS", 2)
    with pytest.raises(FormatError, match="limit of 2 files"):
        compression.list_zip_members("a.zip", build_zip(dict.fromkeys("abc", "")))


def test_zip64_record_overrides_legacy_counts(monkeypatch):
    monkeypatch.setattr("zipfile.ZIP_FILECOUNT_LIMIT", 0)
    data = build_zip({"a.txt": "x"}).getvalue()
    data = data[:-14] + b"\xff" * 12 + data[-2:]  # Some programs saturate the legacy record's fields.
    assert [member.read() for member in compression.list_zip_members("a.zip", BytesIO(data))] == [b"x"]


def test_zip_members_have_sanitized_names_and_stream_in_chunks():
    media = b"sound" * limits.MEGABYTE
    names = {
        "../../a.txt": "x",
        "/box\\b.mp3": media,
        "box/": "",
        "__MACOSX/._a.txt": "",
        "box/.DS_Store": "",
    }
    text_member, media_member = compression.list_zip_members("a.zip", build_zip(names))
    assert (text_member.name, text_member.read(), media_member.name) == ("a.txt", b"x", "box/b.mp3")
    assert [len(chunk) for chunk in media_member.iter_chunks()] == [limits.MEGABYTE] * 5
