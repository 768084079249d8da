from itertools import product

import pytest

from archive.indexing.models import Assignment
from archive.indexing.services import decisions
from archive.terms.services import merging, terms
from archive.thesaurus.models import BroaderRelation, Term, TermLabel
from tests.support.factories import make_assignment, make_client, make_recording, make_term

pytestmark = pytest.mark.django_db


def dump_rows(model, *excluded_fields):
    fields = [field.attname for field in model._meta.fields if field.name not in excluded_fields]
    return sorted(model.objects.values_list(*fields), key=repr)


def dump_state():
    tables = (TermLabel, BroaderRelation, Assignment, Term.related.through, Term.replaced_by.through)
    return [dump_rows(Term, "revision"), *(dump_rows(model, "id") for model in tables)]


def post_merge(user, term, successor, **fields):
    return make_client(user).post(
        f"/api/v1/thesaurus/terms/{term.pk}/merge/", {"into": successor.uri, **fields}
    )


def post_undo(user, merge_id):
    return make_client(user).post(f"/api/v1/thesaurus/merges/{merge_id}/undo/")


@pytest.mark.parametrize("is_successor_descendant", [False, True])
def test_undo_restores_terms_and_every_combination_of_assignments(archivist, is_successor_descendant):
    term = make_term("Sleds", synonyms=["sleighs", "pulks"], parent=make_term("Winter"), sensitive=True)
    child = make_term("Toboggans", parent=term, hierarchy="is-a")
    successor = make_term("Sledges", synonyms=["sleighs"], parent=child if is_successor_descendant else None)
    BroaderRelation.objects.create(child=make_term("Luges", parent=term), parent=successor)
    term.related.add(make_term("Snow"))
    pairs = list(product([None, "suggested", "rejected", "confirmed"], repeat=2))
    for segment, statuses in zip(make_recording(*["Words"] * len(pairs)).segments.all(), pairs, strict=True):
        for item, status in zip((term, successor), statuses, strict=True):
            if status == "suggested":
                make_assignment(segment, item, status)
            elif status:
                decisions.decide_term(segment, item, status, archivist)
    expected = dump_state()
    assert post_merge(archivist, term, successor, dry_run=True).json() == {"count": 8, "merge": None}
    assert dump_state() == expected
    result = post_merge(archivist, term, successor).json()
    assert (result["count"], merging.get_decisions(term).count()) == (8, 0)
    assert (
        make_client(archivist).get("/api/v1/thesaurus/merges/").json()["results"][0]["id"] == result["merge"]
    )
    assert post_undo(archivist, result["merge"]).json() == {"skipped_count": 0}
    assert dump_state() == expected
    assert post_undo(archivist, result["merge"]).status_code == 404


def test_undo_keeps_later_edits_and_decisions(archivist):
    term, successor, travel = make_term("Sleds"), make_term("Sledges"), make_term("Travel")
    child = make_term("Toboggans", parent=term)
    first, second, third = make_recording("One", "Two", "Three").segments.all()
    for segment in (first, third):
        decisions.decide_term(segment, term, "confirmed", archivist)
    merge = merging.merge_terms(term, successor)
    decisions.decide_term(first, successor, "rejected", archivist)
    decisions.decide_term(second, successor, "confirmed", archivist)
    third.delete()
    terms.update_term(successor, synonyms=["Sleds", "pulks"])
    terms.update_term(child, parents=[(travel, "broader")])
    assert merging.undo_merge(merge) == 1
    assert set(Assignment.objects.values_list("segment", "term", "status")) == {
        (first.pk, term.pk, "confirmed"),
        (first.pk, successor.pk, "rejected"),
        (second.pk, successor.pk, "confirmed"),
    }
    assert {label.text for label in successor.labels.all()} == {"Sledges", "pulks"}
    assert child.parent_links.get().parent == travel


def test_chained_merges_are_undone_in_reverse_order(archivist):
    first, second, third = make_term("Sleds"), make_term("Sledges"), make_term("Vehicles")
    make_assignment(make_recording("Words").segments.get(), first)
    expected = dump_state()
    first_merge, second_merge = merging.merge_terms(first, second), merging.merge_terms(second, third)
    response = post_undo(archivist, first_merge.pk)
    assert response.status_code == 409
    assert "“Sledges” into “Vehicles”" in response.json()["detail"]
    assert [post_undo(archivist, merge.pk).status_code for merge in (second_merge, first_merge)] == [200, 200]
    assert dump_state() == expected


def test_undo_that_would_duplicate_a_label_changes_nothing(archivist):
    term = make_term("Sleds")
    merge = merging.merge_terms(term, make_term("Sledges"))
    terms.create_term("Sleds", term.facet)
    expected = dump_state()
    assert post_undo(archivist, merge.pk).status_code == 400
    assert dump_state() == expected


def test_merged_term_cannot_be_merged_again(archivist):
    term, other_term = make_term("Sleds"), make_term("Travel")
    post_merge(archivist, term, make_term("Sledges"))
    expected = dump_state()
    response = post_merge(archivist, term, other_term)
    assert (response.status_code, dump_state()) == (400, expected)
    assert "already been merged" in response.text
