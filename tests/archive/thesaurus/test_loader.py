import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from archive.formats.concepts import Concept, ConceptLabel, ParentLink, Thesaurus
from archive.jobs.models import Job
from archive.terms.services import terms
from archive.thesaurus import snapshot
from archive.thesaurus.models import Facet, Term, ThesaurusVersion
from archive.thesaurus.services import editing
from archive.thesaurus.services.loader import load_thesaurus
from tests.support.factories import make_recording

pytestmark = pytest.mark.django_db


def make_concept(name, label=None, parent=None, **fields):
    return Concept(
        f"x:{name}",
        [ConceptLabel(label or name)],
        parents=[ParentLink(f"x:{parent}")] if parent else [],
        **fields,
    )


def load_edition(*concepts, **options):
    return load_thesaurus(
        Thesaurus([make_concept(item) if isinstance(item, str) else item for item in concepts]), **options
    )


def get_term(name):
    return Term.objects.get(uri=f"x:{name}")


def get_retired_labels():
    return [item.label for item in Term.objects.filter(withdrawn=True)]


def test_load_round_trips_and_is_idempotent():
    concepts = [
        make_concept(
            "a", scope_note="Note", scheme="x:s", facet="place", coordinates=(0.0, -117.0), related=["x:b"]
        ),
        make_concept("b", parent="a", facet="events", sensitive=True, related=["x:a"]),
        make_concept("c", facet="concept", withdrawn=True, replaced_by=["x:b"]),
    ]
    load_edition(*concepts)
    assert list(snapshot.get_snapshot().concepts.values()) == concepts
    cache_key = ThesaurusVersion.get_cache_key()
    assert (load_edition(*reversed(concepts)).unchanged_count, ThesaurusVersion.get_cache_key()) == (
        3,
        cache_key,
    )


@pytest.mark.parametrize("language", ["", "en", "en-us"])
def test_untagged_or_regional_label_is_display_label(language):
    load_edition(Concept("x:a", [ConceptLabel("Dreschen", "de"), ConceptLabel("Threshing", language)]))
    assert get_term("a").label == "Threshing"


def test_dropped_term_is_retired_until_later_edition_restores_it():
    load_edition("a", "b", "c")
    load_edition("a", "b", "d")
    assert get_retired_labels() == ["c"]
    load_edition("a", "b", "c")
    assert get_retired_labels() == ["d"]


def test_supplements_and_manual_terms_cause_no_retirement():
    load_edition("a", "b", "c")
    editing.create_term("Local", Facet.objects.get(slug="concept"))
    load_edition("a", "extra")
    load_edition("p", "q")
    load_edition("a", "b", "c")
    assert not get_retired_labels()


def test_import_preserves_and_reports_staff_edits_unless_overwriting():
    load_edition("a", "b")
    editing.update_term(get_term("a"), label="Staff label", barred=True, sensitive=True)
    diff = load_edition(make_concept("a", "File label", scope_note="New"), "b")
    assert diff.conflicts == {"x:a": ["labels"]}
    assert (get_term("a").label, get_term("a").scope_note) == ("Staff label", "New")
    load_edition(make_concept("a", "File label"), "b", overwrite=True)
    assert (get_term("a").label, get_term("a").barred, get_term("a").sensitive) == ("File label", True, True)


def test_import_preserves_merge():
    load_edition("a", "b")
    editing.replace_term(get_term("a"), get_term("b"))
    load_edition("a", "b")
    assert snapshot.get_snapshot().find_successor_id(get_term("a").pk) == get_term("b").pk


def test_new_terms_inherit_facet_of_branch_or_scheme():
    initial_concepts = [make_concept("towns"), make_concept("people", scheme="x:names")]
    load_edition(*initial_concepts)
    editing.move_terms_to_facet(Facet.objects.get(slug="place"), branch=get_term("towns"))
    editing.move_terms_to_facet(Facet.objects.get(slug="name"), scheme="x:names")
    load_edition(
        *initial_concepts,
        make_concept("street", parent="troy"),
        make_concept("troy", parent="towns"),
        make_concept("ann", scheme="x:names"),
    )
    assert [get_term(name).facet.slug for name in ("towns", "street", "ann")] == ["place", "place", "name"]


def test_update_query_count_is_close_to_initial_load():
    query_counts = []
    for suffix in ("", " again"):
        with CaptureQueriesContext(connection) as queries:
            load_edition(
                *(make_concept(index, f"Term {index}{suffix}", parent=index // 2) for index in range(1, 600))
            )
        query_counts.append(len(queries))
    assert query_counts[1] < 1.2 * query_counts[0] < 120


def test_consecutive_edits_enqueue_one_label_job():
    make_recording("Words")
    load_edition("a")
    for label in "bcd":
        terms.update_term(get_term("a"), label=label)
    assert Job.objects.filter(kind="label").count() == 1
    make_recording("Not in that job's plan")
    terms.update_term(get_term("a"), label="e")
    assert list(Job.objects.filter(kind="label").values_list("task_count", flat=True)) == [2, 1]


@pytest.mark.parametrize(
    "label", [ConceptLabel("a\0b"), ConceptLabel("a" * 3000), ConceptLabel("a", "x" * 40)]
)
def test_invalid_label_rejects_entire_import(label):
    with pytest.raises(ValidationError, match="x:bad"):
        load_edition("good", Concept("x:bad", [label]))
    assert not Term.objects.exists()
