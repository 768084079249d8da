import csv
from datetime import time
from io import StringIO

import pytest

from archive.formats.containers.tables import write_csv
from archive.formats.exceptions import FormatError
from archive.formats.readers.dispatch import read_records
from archive.formats.readers.sheets import read_sheet
from tests.archive.formats.helpers import TRANSCRIPT_ROWS, build_csv, build_xlsx


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", build_csv(TRANSCRIPT_ROWS, ";")),
        ("a.tsv", build_csv(TRANSCRIPT_ROWS, "\t")),
        (
            "a.csv",
            build_csv(
                [
                    ["Bo's transcript"],
                    [],
                    [" TimeStamp", "SPEAKER", "Words ", "Tags"],
                    [],
                    *TRANSCRIPT_ROWS[1:],
                ]
            ),
        ),
        (
            "a.xlsx",
            build_xlsx([["Read me"]], [*TRANSCRIPT_ROWS[:3], [time(0, 1, 10), *TRANSCRIPT_ROWS[3][1:]]]),
        ),
    ],
    ids=["semicolons", "tabs", "title and capitals", "second worksheet"],
)
def test_delimiter_preamble_and_worksheet_do_not_change_result(name, data):
    assert read_records(name, data) == read_records("a.csv", build_csv(TRANSCRIPT_ROWS))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0:01,Bo,Yes, I did", "more cells"),
        ('0:01,Bo,"Yes\n0:02,Ann,No', "never closed"),
        ("soon,Bo,Yes", "not a time"),
    ],
)
def test_malformed_row_is_rejected(row, message):
    with pytest.raises(FormatError, match=rf"a\.csv: line 2: .*{message}"):
        read_records("a.csv", f"timestamp,speaker,words\n{row}\n".encode())


def test_formula_cells_are_escaped_and_round_trip():
    data = write_csv([["title", "id"], ["=1+1", -3], [" @x", None], ["'-a", "b"]])
    assert list(csv.reader(StringIO(data.decode("utf-8-sig"))))[1:] == [
        ["'=1+1", "-3"],
        ["' @x", ""],
        ["''-a", "b"],
    ]
    assert [row.document.title.strip() for row in read_sheet("a.csv", data).rows] == ["=1+1", "@x", "'-a"]


def test_totals_row_is_dropped():
    sheet = read_sheet("a.csv", b"Accession,Title,Tapes\nOH-1,Total war,2\nOH-2,Harvest,1\nTotal,,3\n")
    assert [row.document.id for row in sheet.rows] == ["OH-1", "OH-2"]


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nspeaker,words\nBo,We farmed.\n```\n",
        "~~~\nwords;speaker\nWe farmed.;Bo\n~~~",
        "```markdown\n| speaker | words |\n|:---|---|\n| Bo | We farmed. |\n```\n",
    ],
)
def test_markdown_fence_and_delimiter_row_are_ignored(text):
    [document] = read_records("a.csv", text.encode())
    assert [(unit.speaker, unit.text) for unit in document.units] == [("Bo", "We farmed.")]
    assert len(read_sheet("a.csv", text.replace("words", "title").encode()).rows) == 1


def test_code_fence_inside_cell_is_preserved():
    [story] = read_records("a.csv", b'title,text\nCode,"Type\n```sh\nls\n```"\n')
    assert story.text == "Type\n```sh\nls\n```"
