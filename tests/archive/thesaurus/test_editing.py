import pytest
from django.core.exceptions import ValidationError

from archive.thesaurus.models import BroaderRelation, Facet, Term
from archive.thesaurus.selectors import find_term
from archive.thesaurus.services import editing
from tests.support.factories import make_term

pytestmark = pytest.mark.django_db


def get_labels(term):
    return set(term.labels.values_list("text", "kind"))


def get_relations():
    return set(BroaderRelation.objects.values_list("child__label", "parent__label"))


def test_rename_hides_old_label_and_keeps_other_languages():
    term = make_term("Thrashing", synonyms=["Threshing"])
    term.labels.create(text="Dreschen", language="de", kind="preferred")
    editing.update_term(term, label="Threshing")
    assert get_labels(term) == {
        ("Threshing", "preferred"),
        ("Thrashing", "hidden"),
        ("Dreschen", "preferred"),
    }


def test_preferred_label_and_synonym_can_be_swapped():
    term = make_term("Thrashing", synonyms=["Threshing"])
    editing.update_term(term, label="Threshing", synonyms=["Thrashing"])
    assert get_labels(term) == {("Threshing", "preferred"), ("Thrashing", "synonym")}


def test_update_with_unchanged_values_records_no_edit():
    parent = make_term("Farming")
    term = make_term("Threshing", synonyms=["thrashing"], parent=parent)
    editing.update_term(
        term, label="Threshing", synonyms=["thrashing"], parents=[(parent, "broader")], sensitive=False
    )
    assert Term.objects.get(pk=term.pk).edited_fields == []


def test_label_is_unique_within_facet():
    turkey = make_term("Turkey")
    with pytest.raises(ValidationError, match="already has"):
        editing.create_term("turkey", turkey.facet)
    editing.create_term("Turkey", Facet.objects.get(slug="place"))
    with pytest.raises(ValidationError, match="Several terms"):
        find_term("Turkey")


def test_move_under_descendant_is_rejected():
    root = make_term("Farming")
    leaf = make_term("Threshing", parent=make_term("Harvest", parent=root))
    with pytest.raises(ValidationError, match="cannot be moved under"):
        editing.update_term(root, label="Farms", parents=[(leaf, "is-a")])
    assert Term.objects.get(pk=root.pk).label == "Farming"


def test_successor_inherits_labels_children_and_sensitivity():
    old_term, successor = make_term("Separation", synonyms=["split up"], sensitive=True), make_term("Divorce")
    make_term("Custody", parent=old_term)
    editing.replace_term(old_term, successor)
    assert get_labels(successor) == {
        ("Divorce", "preferred"),
        ("Separation", "synonym"),
        ("split up", "synonym"),
    }
    assert (get_relations(), successor.sensitive, old_term.withdrawn) == (
        {("Custody", "Divorce")},
        True,
        True,
    )


def test_merge_into_grandchild_creates_no_cycle():
    old_term = make_term("Farming", parent=make_term("Work"))
    successor = make_term("Threshing", parent=make_term("Harvest", parent=old_term))
    editing.replace_term(old_term, successor)
    assert get_relations() == {("Farming", "Work"), ("Harvest", "Work"), ("Threshing", "Harvest")}


def test_merge_into_self_or_retired_term_is_rejected():
    term = make_term("Threshing")
    for successor in (term, make_term("Old", withdrawn=True)):
        with pytest.raises(ValidationError, match="cannot be merged into"):
            editing.replace_term(term, successor)
