import pytest

from archive.formats.exceptions import FormatError
from archive.formats.readers.dispatch import read_records
from archive.formats.readers.thesauri import read_thesaurus


def test_external_entity_is_rejected(tmp_path):
    (external_file := tmp_path / "other.txt").write_text("not for import")
    entity = f'<!ENTITY x SYSTEM "{external_file.as_uri()}">'
    text = f"<!DOCTYPE ROOT [{entity}]><ROOT><record><title>&x;</title></record></ROOT>"
    with pytest.raises(FormatError, match="XML cannot be read"):
        read_records("a.xml", text.encode())


@pytest.mark.parametrize(
    ("reader", "name"), [(read_records, "a.xml"), (read_records, "a.rss"), (read_thesaurus, "a.rdf")]
)
def test_entity_amplification_is_rejected(reader, name):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(FormatError, match="amplification"):
        reader(name, f'<!DOCTYPE ROOT [<!ENTITY e0 "words">{entities}]><ROOT>&e9;</ROOT>'.encode())
