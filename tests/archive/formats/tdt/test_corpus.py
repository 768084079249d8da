import gzip
import shutil
from pathlib import Path

import pytest

from archive.formats.exceptions import FormatError
from archive.formats.tdt.corpus import TdtCorpus

CORPUS_DIRECTORY = Path(__file__).parent / "corpus"
NEWSWIRE_ID, BROADCAST_ID = "19980120_0600_0700_APW_ENG", "19980120_1830_1900_ABC_WNT"


def test_stories_are_in_time_order_with_topics():
    stories = list(TdtCorpus(CORPUS_DIRECTORY).iter_stories())
    assert [(story.id, story.topics) for story in stories] == [
        ("APW19980120.0001", ["1"]),
        ("APW19980120.0002", ["2"]),
        ("ABC19980120.1830.0000", ["1"]),
        ("ABC19980120.1830.0010", []),
    ]
    last = stories[-1]
    assert last.text == "THE MILL STRIKE GOES ON"
    assert (last.source, last.file, last.date) == ("ABC", BROADCAST_ID, "1998-01-20T18:30:00")


def test_broadcast_preserves_times_speakers_and_non_stories():
    [document] = TdtCorpus(CORPUS_DIRECTORY).iter_documents("asr")
    assert [(unit.start, unit.end, unit.speaker) for unit in document.units] == [
        (2, 5, "1"),
        (7, 8.5, "2"),
        (10.5, 13, "1"),
    ]
    assert [(segment.first_word, segment.end_word, segment.is_story) for segment in document.segments] == [
        (0, 6, True),
        (None, None, False),
        (6, 9, False),
        (9, 14, True),
    ]


def test_sgm_and_tkn_give_same_words_and_stories():
    sgm, tkn = (
        TdtCorpus(CORPUS_DIRECTORY).load_source_file(f"any/{NEWSWIRE_ID}.{kind}") for kind in ("sgm", "tkn")
    )
    assert sgm.units == tkn.units
    assert [story.text for story in sgm.build_stories()] == [story.text for story in tkn.build_stories()]
    assert [story.title for story in sgm.build_stories()] == ["Flood", "Strike"]


def test_gzip_crlf_and_uppercase_names_do_not_change_result(tmp_path):
    for path in CORPUS_DIRECTORY.glob("*/*"):
        name = f"{path.stem}{path.suffix.upper()}.gz"
        (tmp_path / name).write_bytes(gzip.compress(path.read_bytes().replace(b"\n", b"\r\n")))
    assert list(TdtCorpus(tmp_path).iter_stories()) == list(TdtCorpus(CORPUS_DIRECTORY).iter_stories())


def test_boundary_past_end_of_source_is_rejected(tmp_path):
    shutil.copytree(CORPUS_DIRECTORY, tmp_path, dirs_exist_ok=True)
    table = tmp_path / "tables" / f"{NEWSWIRE_ID}.bndtkn"
    table.write_text(table.read_text().replace("Erecid=18", "Erecid=19"))
    with pytest.raises(FormatError, match="ends after the source file's 18 words"):
        list(TdtCorpus(tmp_path).iter_stories())
