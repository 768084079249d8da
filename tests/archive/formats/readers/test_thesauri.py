from tests.archive.formats.helpers import read_turtle_body


def test_inconsistent_thesaurus_loads_with_warnings():
    thesaurus = read_turtle_body(
        """:a s:prefLabel "a", "alpha"; s:broader :b . :b s:prefLabel "b"; s:broader :a, :gone .
        <https://example.org/c> a s:Concept ."""
    )
    report = "\n".join(thesaurus.warnings)
    assert len(thesaurus.concepts) == 3
    for message in ("second preferred label", "urn:t:gone", "form a loop", "shown as “c”"):
        assert message in report
