import pytest

from archive.formats.concepts import ParentLink
from archive.formats.readers.term_lists import build_term_uri
from archive.formats.readers.thesauri import read_thesaurus


def test_table_gives_parents_synonyms_and_stable_uris():
    data = "Our terms\nTerm;BT;Use for;Use;Sensitive\nThreshing;farming.;flailing;;\n"
    data += "Farming;Work;;;\nTillage;;;Farming;\nAbuse;;;;yes"
    thesaurus = read_thesaurus("a.csv", data.encode())
    threshing, farming, abuse, work = thesaurus.concepts
    assert (threshing.uri, threshing.parents) == (build_term_uri("THRESHING"), [ParentLink(farming.uri)])
    assert [label.text for label in threshing.labels + farming.labels] == [
        "Threshing",
        "flailing",
        "Farming",
        "Tillage",
    ]
    assert (abuse.sensitive, farming.sensitive, farming.parents) == (True, False, [ParentLink(work.uri)])
    assert "“Work” is referenced by “Farming”" in thesaurus.warnings[0]


def test_same_label_with_different_ids_gives_distinct_terms():
    first, second, child = read_thesaurus("a.csv", b"id,label,parent\n1,Mills,\n2,Mills,\n3,Saws,2").concepts
    assert first.uri != second.uri
    assert child.parents == [ParentLink(second.uri)]


@pytest.mark.parametrize("text", ["Farming\n  - Threshing\n", "Farming\n  NT Threshing\nThreshing"])
def test_list_hierarchy_uses_indentation_or_relation_prefix(text):
    farming, threshing = read_thesaurus("a.txt", text.encode()).concepts
    assert threshing.parents == [ParentLink(farming.uri)]


@pytest.mark.parametrize("header", ["", "Term\n"])
def test_single_column_header_is_optional(header):
    concepts = read_thesaurus("a.csv", f"{header}Farming\nName\nMills".encode()).concepts
    assert [concept.labels[0].text for concept in concepts] == ["Farming", "Name", "Mills"]


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_code_fence_is_ignored(name):
    concepts = read_thesaurus(name, b"```csv\nBarns\nWheat\n```\n").concepts
    assert [concept.labels[0].text for concept in concepts] == ["Barns", "Wheat"]
