from io import BytesIO
from zipfile import ZipFile

import pytest

from archive.formats.readers.dispatch import read_records
from tests.archive.formats.helpers import list_units


def read_docx_table(*rows):
    def build_cell(text):
        return "<tc>" + "".join(f"<p><r><t>{line}</t></r></p>" for line in text.split("/")) + "</tc>"

    body = "".join(f"<tr>{''.join(map(build_cell, row.split('|')))}</tr>" for row in rows)
    with ZipFile(file := BytesIO(), "w") as package:
        package.writestr("word/document.xml", f"<document><body><tbl>{body}</tbl></body></document>")
    return read_records("a.docx", file.getvalue())[0]


def read_docx_body(body, **parts):
    data = BytesIO()
    with ZipFile(data, "w") as package:
        for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
            package.writestr(f"word/{name}.xml", f'<w:{name} xmlns:w="urn:w">{xml}</w:{name}>')
    return read_records("a.docx", data.getvalue())[0]


def build_run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


@pytest.mark.parametrize(
    "rows",
    [
        ["Time|Speaker|Text", "00:00:05|Ann Lee|We farmed."],
        ["Ann Lee|We farmed.|00:00:05"],
        ["Ann Lee/00:00:05|We farmed."],
    ],
)
def test_table_row_parses_in_any_column_layout(rows):
    [unit] = read_docx_table(*rows).units
    assert (unit.start, unit.speaker, unit.text) == (5, "Ann Lee", "We farmed.")


def test_front_matter_in_table_or_with_tabs_sets_access():
    rows = ["Interviewee|Ann Lee", "Access restrictions|Closed until 2040", "Ann Lee|We farmed."]
    [text_document] = read_records(
        "a.txt", "\n".join(rows[:2]).replace("|", "\t").encode() + b"\n\nAnn Lee: We farmed."
    )
    for document in (read_docx_table(*rows), text_document):
        assert (document.narrator, document.access, len(document.units)) == ("Ann Lee", "staff", 1)


def test_insertions_are_included_and_deleted_or_hidden_text_is_omitted():
    hidden_run = "<w:r><w:rPr><w:vanish/></w:rPr><w:t> her name</w:t></w:r>"
    changes = f"<w:del>{build_run('ran')}</w:del><w:ins>{build_run('left')}</w:ins>"
    document = read_docx_body(f"<w:p>{build_run('BO: We ')}{changes}{hidden_run}</w:p>")
    assert list_units(document) == [("BO", "We left", None)]
    assert "hidden" in document.warnings[0]


def test_table_row_sets_time_and_speaker():
    cells = "".join(
        f"<w:tc><w:p>{build_run(text)}</w:p></w:tc>" for text in ("0:01:00", "Bo Lind", "We left.")
    )
    assert list_units(read_docx_body(f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>")) == [("Bo Lind", "We left.", 60)]


def test_footnotes_go_in_extra():
    reference = '<w:r><w:footnoteReference w:id="7"/></w:r>'
    document = read_docx_body(
        f"<w:p>{build_run('BO: At Elk Mill')}{reference}{build_run(', yes.')}</w:p>",
        footnotes=f"""<w:footnote w:id="7"><w:p>{build_run("Closed in 1931.")}</w:p></w:footnote>""",
    )
    assert document.units[0].text == "At Elk Mill, yes."
    assert document.extra["footnotes"] == [
        {"number": "1", "text": "Closed in 1931.", "link": "", "words": [2]}
    ]


@pytest.mark.parametrize("labels", [("00:00:01 Speaker 1", "00:00:09 Speaker 1"), ("Speaker 1", "Speaker 1")])
def test_transcribe_preamble_goes_in_extra(labels):
    lines = ["Audio file", "Ada: tape 1.m4a", "Transcript", labels[0], "We farmed.", labels[1], "Transcript"]
    document = read_docx_body("".join(f"<w:p>{build_run(line)}</w:p>" for line in lines))
    assert [(unit.speaker, unit.text) for unit in document.units] == [
        ("Speaker 1", "We farmed."),
        ("Speaker 1", "Transcript"),
    ]
    assert document.extra == {"Audio file": "Ada: tape 1.m4a"}
