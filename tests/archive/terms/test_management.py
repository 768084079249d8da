import pytest

from archive.imports.services.heading_matcher import HeadingMatcher
from archive.indexing.selectors.assignments import get_assigned_terms
from archive.terms.services import merging
from archive.thesaurus import snapshot
from archive.thesaurus.models import Facet
from archive.thesaurus.services import editing
from tests.support.factories import make_assignment, make_client, make_recording, make_term
from tests.support.forms import get_form_values

pytestmark = pytest.mark.django_db


def test_api_creates_moves_and_renames_term(archivist):
    client, winter, travel = make_client(archivist), make_term("Winter"), make_term("Travel")
    create_data = {
        "label": "Sleds",
        "facet": "concept",
        "synonyms": ["sleighs"],
        "parents": [{"term": winter.uri}],
    }
    term = client.post("/api/v1/thesaurus/terms/", create_data).json()
    assert term["parents"] == [{"term": winter.uri, "hierarchy": "broader"}]
    update_data = {"label": "Sledges", "parents": [{"term": travel.uri, "hierarchy": "is-a"}]}
    updated_term = client.patch(f"/api/v1/thesaurus/terms/{term['id']}/", update_data).json()
    assert updated_term == term | update_data | {"revision": term["revision"] + 1}


def test_form_move_marks_only_parents_as_edited(archivist):
    term = make_term("Sleds", synonyms=["sleighs"], parent=make_term("Winter"), scope_note="One\nTwo")
    travel = make_term("Travel")
    form_data = {
        "label": "Sleds",
        "facet": term.facet_id,
        "synonyms": "sleighs\r\n",
        "scope_note": "One\r\nTwo",
    }
    make_client(archivist).post(
        f"/care/terms/{term.pk}/", form_data | {"parent": "travel"}, format="multipart"
    )
    term.refresh_from_db()
    assert (term.parent_links.get().parent, term.edited_fields) == (travel, ["parents"])


def test_barred_term_loses_suggestions_and_keeps_decisions(archivist):
    term, recording = make_term("Family"), make_recording("One", "Two")
    first, second = recording.segments.all()
    make_assignment(first, term, "suggested"), make_assignment(second, term)
    make_client(archivist).patch(f"/api/v1/thesaurus/terms/{term.pk}/", {"barred": True})
    assert list(get_assigned_terms(archivist, segment__recording=recording)) == [second.pk]


def test_branch_can_be_moved_to_new_facet(archivist):
    client, wars = make_client(archivist), make_term("Wars")
    make_term("Korean War", parent=wars), make_term("Farming")
    assert (
        client.post("/api/v1/facets/", {"name": "Great events", "shown": 2}).json()["slug"] == "great-events"
    )
    assert client.post("/api/v1/facets/", {"name": "concepts"}).status_code == 400
    client.post("/api/v1/facets/great-events/terms/", {"branch": wars.uri})
    assert [term.label for term in Facet.objects.get(max_suggestions=2).terms.all()] == ["Korean War", "Wars"]


def test_stale_form_keeps_concurrent_changes(archivist):
    client, term = (
        make_client(archivist),
        make_term("Sleds", synonyms=["sleighs"], parent=make_term("Winter")),
    )
    stale_data = get_form_values(client, url := f"/care/terms/{term.pk}/")
    editing.update_term(term, sensitive=True, synonyms=["sledges"])
    client.post(url, stale_data | {"scope_note": "On runners."}, format="multipart")
    term.refresh_from_db()
    assert (term.scope_note, term.sensitive, term.parent_links.count()) == ("On runners.", True, 1)
    assert list(map(str, editing.get_synonyms(term))) == ["sledges"]


def test_clearing_parent_checkbox_removes_relation(archivist):
    client, term = make_client(archivist), make_term("Sleds", parent=make_term("Winter"), sensitive=True)
    form_data = get_form_values(client, url := f"/care/terms/{term.pk}/")
    del form_data["retained_parents"], form_data["sensitive"]
    client.post(url, form_data, format="multipart")
    term.refresh_from_db()
    assert (term.parent_links.count(), term.sensitive) == (0, False)


def test_labels_of_merged_unlisted_term_are_hidden_but_matched():
    unlisted_term, wheat = make_term("Quayle affair", synonyms=["Thorne"], unlisted=True), make_term("Wheat")
    merging.merge_terms(unlisted_term, wheat)
    public_export = make_client().get("/export/thesaurus/").text
    assert [word in public_export for word in ("Wheat", "Quayle", "Thorne")] == [True, False, False]
    assert HeadingMatcher(snapshot.get_snapshot()).match_headings(["Quayle affair", "Thorne"]) == (
        [wheat.pk] * 2,
        [],
    )


def test_unlisted_successor_inherits_labels_of_unlisted_term():
    term, successor = make_term("Quayle", unlisted=True), make_term("Thorne", unlisted=True)
    merging.merge_terms(term, successor)
    assert list(map(str, editing.get_synonyms(successor))) == ["Quayle"]


def test_api_rejects_stale_term_revision(archivist):
    client, term = make_client(archivist), make_term("Sleds")
    url = f"/api/v1/thesaurus/terms/{term.pk}/"
    revision = client.get(url).json()["revision"]
    assert client.patch(url, {"synonyms": ["sleighs"], "revision": revision}).status_code == 200
    assert client.patch(url, {"synonyms": ["pulks"], "revision": revision}).status_code == 409
    assert client.get(url).json()["synonyms"] == ["sleighs"]


def test_stale_form_keeps_parents_that_both_users_changed(archivist):
    client, winter, travel = make_client(archivist), make_term("Winter"), make_term("Travel")
    term = make_term("Sleds", parent=winter)
    make_term("Toys")
    stale_data = get_form_values(client, url := f"/care/terms/{term.pk}/")
    editing.update_term(term, parents=[(travel, "broader")])
    assert client.post(url, stale_data | {"parent": "Toys"}, format="multipart").status_code == 302
    assert {link.parent.label for link in term.parent_links.all()} == {"Travel", "Toys"}


def test_facet_change_creates_no_duplicate_label(archivist):
    client, bird = make_client(archivist), make_term("Turkey")
    make_term("turkey", "place")
    assert client.patch(f"/api/v1/thesaurus/terms/{bird.pk}/", {"facet": "place"}).status_code == 400
    assert client.post("/api/v1/facets/place/terms/", {"branch": bird.uri}).status_code == 400
    assert Facet.objects.get(slug="place").terms.count() == 1


def test_bulk_facet_change_is_confirmed_again_when_its_count_changes(archivist):
    client, wars = make_client(archivist), make_term("Wars")
    facet = Facet.objects.get(slug="name")
    data = {"branch": "Wars", "facet": facet.pk}
    assert "Move 1 term to Names?" in client.post("/care/facets/fill/", data, format="multipart").text
    make_term("Korean War", parent=wars)
    response = client.post("/care/facets/fill/", data | {"confirmed_count": 1}, format="multipart")
    assert "Move 2 terms to Names?" in response.text
    assert client.post("/api/v1/facets/name/terms/", {"branch": wars.uri, "dry_run": True}).json() == {
        "count": 2
    }
    assert not facet.terms.exists()
    client.post("/care/facets/fill/", data | {"confirmed_count": 2}, format="multipart")
    assert facet.terms.count() == 2
