import pytest

from archive.formats.concepts import Concept, ConceptLabel, ParentLink
from archive.formats.exceptions import FormatError
from archive.formats.readers.thesauri import read_thesaurus
from tests.archive.formats.helpers import read_turtle_body


@pytest.mark.parametrize("prefix", ["[ <c> ", "(", "<<( <a> <c> "])
def test_deeply_nested_turtle_is_rejected(prefix):
    with pytest.raises(FormatError, match="nested"):
        read_thesaurus("a.ttl", f"<a> <b> {prefix * 300}".encode())


def test_turtle_prefix_expansion_is_limited():
    text = f"@prefix : <urn:{'x' * 50_000}> . " + ":a :b :c . " * 100
    with pytest.raises(FormatError, match="times its size"):
        read_thesaurus("a.ttl", text.encode())


def test_labels_hierarchies_and_places_are_parsed():
    farm, barn, moscow, elk = read_turtle_body(
        """:farm a s:Concept; s:prefLabel "farms"@en-US; s:altLabel "ranches";
            s:narrower :barn; s:related :elk .
        :barn a s:Concept; xl:prefLabel [xl:literalForm "barns"]; iso:broaderPartitive :farm;
            s:scopeNote "Sheds" .
        :moscow a s:Concept, dct:Location; s:prefLabel "Moscow" .
        :elk s:prefLabel "Elk River"; geo:lat 46.8; geo:long -116.2 .
        :group a s:Collection; s:prefLabel "by use" ."""
    ).concepts
    assert farm.labels == [ConceptLabel("farms", "en-us"), ConceptLabel("ranches", "", "synonym")]
    assert (barn.labels, barn.parents, barn.scope_note) == (
        [ConceptLabel("barns")],
        [ParentLink("urn:t:farm", "part-whole")],
        "Sheds",
    )
    assert [concept.facet for concept in (farm, moscow, elk)] == ["", "place", "place"]
    assert elk.related == ["urn:t:farm"]


def test_rdf_xml_supports_entities_and_declared_encoding():
    text = """<?xml version="1.0" encoding="ISO-8859-1"?>
    <!DOCTYPE r:RDF [<!ENTITY skos "http://www.w3.org/2004/02/skos/core#">]>
    <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:s="&skos;">
    <s:Concept r:about="urn:a"><s:prefLabel>cafés</s:prefLabel></s:Concept></r:RDF>"""
    assert read_thesaurus("a.rdf", text.encode("latin-1")).concepts == [
        Concept("urn:a", [ConceptLabel("cafés")])
    ]


def test_brackets_in_labels_and_comments_do_not_count_as_nesting():
    lines = (
        f''':t{index} s:prefLabel "a \\"(b"; s:altLabel """c"[""", 'd(' . # it's (\n'''
        for index in range(300)
    )
    assert len(read_turtle_body("".join(lines)).concepts) == 300


def test_turtle_syntax_error_names_line():
    with pytest.raises(FormatError, match=r"a\.ttl: .*line 4"):
        read_turtle_body(":a s:prefLabel .")
