from archive.formats.readers.dispatch import is_sheet, read_records
from tests.archive.formats.helpers import TRANSCRIPT_ROWS, build_csv


def test_rows_become_units_and_tag_runs_become_segments():
    (document,) = read_records("a.csv", build_csv(TRANSCRIPT_ROWS))
    assert [(unit.speaker, unit.text, unit.start) for unit in document.units] == [
        ("Ann", "Where, then—", 1),
        ("Bo", "By the river.", None),
        ("Bo", "Below it.", 70),
    ]
    assert [(segment.first_word, segment.end_word, segment.subjects) for segment in document.segments] == [
        (2, 7, ["farms", "rivers"])
    ]


def test_whisper_tsv_times_are_milliseconds():
    (unit,) = read_records("a.tsv", b"start\tend\ttext\n500\t2500\tGood evening.\n")[0].units
    assert (unit.start, unit.end) == (0.5, 2.5)


def test_sheet_is_distinguished_from_other_table_types():
    assert is_sheet("a.csv", b"Title,Transcript\nBo,bo.docx\n")
    assert not is_sheet("a.csv", build_csv(TRANSCRIPT_ROWS))
    assert not is_sheet("a.csv", b"title,text\nFlood,It rose.\n")
    assert not is_sheet("a.csv", b"term,broader\nThreshing,Farming\n")
