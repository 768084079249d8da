import csv
from io import StringIO

import pytest

from archive.formats.writers.dispatch import EXPORT_FORMATS
from tests.archive.formats.writers.helpers import write_document


@pytest.mark.parametrize("name", sorted(EXPORT_FORMATS.keys() - {"jsonl"}))
def test_rejected_term_is_not_exported(name):
    assert b"abuse" not in write_document(name)


def test_csv_index_has_one_row_per_segment():
    first, second = csv.DictReader(StringIO(write_document("csv").decode("utf-8-sig")))
    assert (first["Title"], first["End"], first["Subjects"], first["Term URIs"]) == (
        "'=Farm",
        "00:01:10",
        "farms",
        "urn:farms",
    )
    assert (second["Subjects"], second["Automatic terms"]) == ("", "mills")
