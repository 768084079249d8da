import pytest

from archive.formats.readers.dispatch import read_records


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", b"Restrictions: Closed until 2040\n\nAnn Lee: We farmed."),
        (
            "a.xml",
            b"<TEI><teiHeader><availability>Closed until 2040</availability></teiHeader>"
            b"<text><body><p>We farmed.</p></body></text></TEI>",
        ),
    ],
)
def test_restricting_metadata_sets_staff_access_with_warning(name, data):
    [document] = read_records(name, data)
    assert document.access == "staff"
    assert "for staff only, because" in document.warnings[0]
