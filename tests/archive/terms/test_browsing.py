"""The thesaurus browser and term detail pages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archive.formats.documents import Unit
from archive.search.index.sync import sync_index
from archive.terms.selectors.trees import TermTree
from archive.thesaurus.models import BroaderRelation, ThesaurusVersion
from archive.thesaurus.snapshot import find_reachable
from tests.support.factories import make_assignment, make_client, make_recording, make_term

pytestmark = pytest.mark.django_db


def list_labels(**query):
    return [
        (term["synonym"] or term["label"])
        for term in make_client().get("/api/v1/terms/", query).json()["results"]
    ]


def get_term_detail(term):
    sync_index()
    return make_client().get(f"/api/v1/terms/{term.pk}/").json()


def add_broader_relation(child, parent, hierarchy="broader"):
    BroaderRelation.objects.create(child=child, parent=parent, hierarchy=hierarchy)
    ThesaurusVersion.rotate_cache_key()


def test_hierarchies_have_separate_trees():
    idaho, towns, _ = make_term("Idaho", "place"), make_term("Towns"), make_term("Alone")
    moscow = make_term("Moscow", "place", parent=idaho, hierarchy="part-whole")
    add_broader_relation(moscow, towns, "is-a")
    assert [list_labels(hierarchy=name) for name in ("all", "part-whole", "is-a")] == [
        ["Idaho", "Towns", "Alone"],
        ["Idaho"],
        ["Towns"],
    ]
    assert list_labels(under=idaho.pk) == list_labels(under=towns.pk, hierarchy="is-a") == ["Moscow"]
    assert list_labels(under=idaho.pk, hierarchy="is-a") == []
    page = make_client().get(moscow.get_absolute_url()).text
    assert page.index("Kind of") < page.index("Part of")


def test_alphabetical_index_folds_accents_and_includes_synonyms():
    for label in ("Lumber", "Łódź", "lakes", "1918 flu"):
        make_term(label)
    make_term("Forestry", synonyms=["Logging"])
    assert list_labels(letter="l") == ["lakes", "Łódź", "Logging", "Lumber"]
    assert list_labels(letter="#") == ["1918 flu"]


def test_homonyms_are_qualified_by_broader_term():
    make_term("Moscow", "place", parent=make_term("Idaho", "place"))
    make_term("Moscow", "name", parent=make_term("Surnames"))
    terms = make_client().get("/api/v1/terms/?q=mos").json()["results"]
    assert [term["qualifier"] for term in terms] == ["Idaho", "Surnames"]


def test_rootless_cycle_is_listed_and_its_pages_render():
    hens = make_term("Hens")
    eggs = make_term("Eggs", parent=hens)
    add_broader_relation(hens, eggs)
    albumen = make_term("Albumen", parent=eggs)
    make_assignment(make_recording("cluck").segments.get(), hens)
    assert list_labels(hierarchy="all") in (["Hens"], ["Eggs"])
    for path in (
        "/thesaurus/",
        f"/thesaurus/?under={eggs.pk}",
        *(item.get_absolute_url() for item in (hens, eggs, albumen)),
    ):
        assert make_client().get(path).status_code == 200
    sync_index()
    refinements = make_client().get("/api/v1/search/?q=cluck").json()["refinements"]
    assert {term["label"] for term in refinements} == {"Hens", "Eggs"}


@given(st.lists(st.tuples(st.integers(1, 8), st.integers(1, 8)).filter(lambda pair: pair[0] != pair[1])))
def test_terms_are_reachable_from_roots(links):
    tree = TermTree(range(1, 9), links, {pk: pk for pk in range(1, 9)})
    assert find_reachable(tree.children, tree.root_ids) == set(range(1, 9))


def test_retired_term_page_links_to_successors():
    first_retired, second_retired = make_term("Older", withdrawn=True), make_term("Old", withdrawn=True)
    successors = [make_term("Successor one"), make_term("Successor two")]
    first_retired.replaced_by.add(second_retired)
    second_retired.replaced_by.add(first_retired, *successors)
    ThesaurusVersion.rotate_cache_key()
    assert [term["id"] for term in get_term_detail(first_retired)["replaced_by"]] == [
        successor.pk for successor in successors
    ]
    assert (
        f'href="{successors[1].get_absolute_url()}"'
        in make_client().get(first_retired.get_absolute_url()).text
    )
    assert list_labels() == ["Successor one", "Successor two"]


def test_density_curve_uses_only_visible_segments():
    term = make_term("Retirement")
    for access, segment_index in [("public", 7), ("public", 8), ("public", 9), ("staff", 0)]:
        assert (get_term_detail(term)["curve"] is None) == (access == "public")
        recording = make_recording(
            *(Unit("words", minute * 60, minute * 60 + 60) for minute in range(10)), access=access
        )
        make_assignment(recording.segments.all()[segment_index], term)
    curve = get_term_detail(term)["curve"]
    assert (curve["segments"], curve["density"].index(max(curve["density"]))) == (3, 80)


@pytest.mark.parametrize(
    "path", ["/terms/99/", f"/terms/{10**30}/", "/api/v1/terms/99/", "/thesaurus/?under=99"]
)
def test_unknown_term_returns_404(path):
    assert make_client().get(path).status_code == 404
