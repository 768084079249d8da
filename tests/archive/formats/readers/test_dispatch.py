from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archive.formats.exceptions import FormatError
from archive.formats.readers.dispatch import read_records
from archive.formats.timing.timeline import compute_unit_starts

VALID_FILES = {
    "a.vtt": "WEBVTT\n\n1\n00:01.000 --> 00:02.000\n<v A>One\n\n00:03.000 --> 00:04.000\nB: Two",
    "a.txt": "Date: 1975\n\n[00:30:01] A: One.\nB 0:02\nTwo. [00:00:03]",
    "a.csv": 'timestamp,speaker,words,tags\n0:01,A,"One, two",x\n0:02,B,Three,y',
    "a.jsonl": '{"id":"a","units":[{"text":"One","start":1},{"text":"Two"}],"segments":[{"start":1}]}',
    "a.json": '{"segments":[{"text":"One","start":1,"end":2,"words":[{"word":"One","start":1,"end":2}]}]}',
    "a.xml": "<ROOT><record><sync>1:|1(2)|2(1)</sync><index><point><time>61</time></point></index>"
    "<transcript>A: One[[footnote]]1[[/footnote]] two\nthree</transcript></record></ROOT>",
}
INSERTIONS = [
    "",
    "\n",
    "\n\n",
    ":",
    "0",
    "99999",
    "-",
    '"',
    ",",
    "[",
    "<",
    "&",
    "\x01",
    "\ue002",
    "²",
    "null",
    " --> ",
]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.doc", b"\xd0\xcf\x11\xe0", "save it as .docx"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "older format"),
        ("a.pdf", b"%PDF-1.4", "save its text"),
        ("a.txt", b"%PDF-1.4", "save its text"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
        ("a.ttl", b"@prefix", "thesaurus import"),
        ("a.xml", b"<html/>", "not OHMS"),
        ("a.txt", b"\0\1\2" * 50, "not text"),
        ("a.vtt", b"", "empty"),
        ("a.jsonl.gz", b"\x1f\x8b\x08junk", "damaged"),
    ],
)
def test_unsupported_file_error_explains_conversion(name, data, message):
    with pytest.raises(FormatError, match=f"{name}: .*{message}"):
        read_records(name, data)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.xml", "<a>" * 300 + "</a>" * 300),
        ("a.json", "[" * 100_000),
        ("a.jsonl", '{"id": "a", "title": "a", "notes": ' + "[" * 60 + "]" * 60 + "}"),
    ],
    ids=["xml", "json", "extra field"],
)
def test_deep_nesting_is_rejected(name, text):
    with pytest.raises(FormatError, match=r"depth|nested"):
        read_records(name, text.encode())


@pytest.mark.parametrize("name", VALID_FILES)
@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 6), st.sampled_from(INSERTIONS)), max_size=3))
def test_corrupted_file_gives_valid_document_or_format_error(name, edits):
    text = VALID_FILES[name]
    for offset, deleted_count, insertion in edits:
        text = text[: offset % len(text)] + insertion + text[offset % len(text) + deleted_count :]
    with suppress(FormatError):
        (document,) = read_records(name, text.encode())
        starts = [unit.start for unit in document.units if unit.start is not None]
        assert all(unit.text.strip() for unit in document.units)
        assert starts == sorted(starts)
        for segment in document.segments if document.units else ():
            assert 0 <= segment.first_word <= segment.end_word <= compute_unit_starts(document.units)[-1]
