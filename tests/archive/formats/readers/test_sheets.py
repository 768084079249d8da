from datetime import date

import pytest

from archive.formats.readers.sheets import read_sheet
from tests.archive.formats.helpers import build_csv, build_xlsx


def read_sheet_row(**cells):
    return read_sheet("a.csv", build_csv([["Accession", *cells], ["OH-1", *cells.values()]])).rows[0].document


def test_ohms_template_is_recognized():
    cells = {
        "Title": "Bo",
        "Year": "1975",
        "Month": "6",
        "Day": "24",
        "Interviewee": "Bo;Ida",
        "Series": "Farms",
    }
    cells |= {"Media Filename": "tapes\\bo.mp4", "OHMS XML Filename": "bo.xml", "Use Restrictions": "no"}
    (row,) = read_sheet("a.csv", build_csv([["Accession Number", *cells], ["OH-1", *cells.values()]])).rows
    document = row.document
    assert (document.id, document.date, document.narrator, document.access) == (
        "OH-1",
        "1975-06-24",
        "Bo; Ida",
        None,
    )
    assert (row.files, document.parts[0].video, document.extra) == (
        ["bo.mp4", "bo.xml"],
        True,
        {"series_name": "Farms"},
    )


def test_column_mapping_preserves_unknown_columns_and_free_text_dates():
    data = build_xlsx(
        [["Ref", "Who", "Date", "Shelf"], [12, "Bo", "ca. 1975", "B 7"], [13.0, "Ida", date(1976, 2, 3)]]
    )
    sheet = read_sheet("a.xlsx", data, {"Ref": "id", "who": "narrator"})
    assert sheet.columns == {"Ref": "id", "Who": "narrator", "Date": "date", "Shelf": ""}
    documents = [row.document for row in sheet.rows]
    assert [(document.id, document.narrator, document.date, document.extra) for document in documents] == [
        ("12", "Bo", "ca. 1975", {"Shelf": "B 7"}),
        ("13", "Ida", "1976-02-03", {}),
    ]


@pytest.mark.parametrize(
    ("cells", "access"),
    [
        ({"Access": "Open"}, "public"),
        ({"Access": "no"}, "staff"),
        ({"Access": "public", "Embargo date": "2051"}, "staff"),
        ({"Access": "readers", "Restricted?": "N"}, "readers"),
        ({"Public": "no"}, "staff"),
        ({"Restrictions": "none"}, None),
        ({"Restrictions": "?"}, "staff"),
        ({"Rights": "Closed during her lifetime"}, "staff"),
    ],
)
def test_strictest_column_sets_access(cells, access):
    assert read_sheet_row(**cells).access == access
