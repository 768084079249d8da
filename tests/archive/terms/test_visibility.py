"""Visibility is asserted before any job or index update has run, unless a test says otherwise."""

import pytest
from django.contrib.auth.models import AnonymousUser

from archive.formats.readers.thesauri import read_thesaurus
from archive.indexing.models import Nomination, ReviewAction, TermMerge
from archive.indexing.selectors.assignments import get_assigned_terms
from archive.indexing.services import decisions
from archive.jobs import foreground
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Collection
from archive.recordings.services import deletion, metadata
from archive.recordings.services.restrictions import (
    create_exception,
    create_name_restriction,
    create_restrictions,
    delete_name_restriction,
)
from archive.search.index.sync import sync_index
from archive.terms.services import drafts, imports, merging, nominations, terms
from archive.thesaurus.models import Facet, Term, TermLabel
from tests.support.factories import make_assignment, make_client, make_recording, make_term, run_job

pytestmark = pytest.mark.django_db

NAME = "Quillfeather"
LABEL = f"{NAME}, Ida"
PUBLIC_URLS = [
    "/thesaurus/",
    "/export/thesaurus/",
    "/api/v1/terms/",
    "/api/v1/terms/?q=quill",
    "/api/v1/suggest/?text=Ida+quillfeather+came",
    "/api/v1/search/?q=wheat",
    "/search/?q=wheat",
    "/search/?q=quillfeathr",
]


def find_disclosing_urls(*extra_urls):
    responses = {url: make_client().get(url) for url in (*PUBLIC_URLS, *extra_urls)}
    assert {response.status_code for response in responses.values()} == {200}
    return {url for url, response in responses.items() if NAME in response.text}


def get_public_labels(recording):
    terms_by_segment = get_assigned_terms(AnonymousUser(), segment__recording=recording)
    return {term.label for items in terms_by_segment.values() for term in items}


def draft_terms():
    imports.import_thesaurus(drafts.build_draft_thesaurus())
    foreground.wait_for_jobs(quiet=True)
    sync_index()


def create_source(**fields):
    recording = make_recording("We cut the wheat by hand", **fields)
    recording.segments.update(subjects=[LABEL])
    return recording


RESTRICTING_ACTIONS = {
    "staff_only": lambda recording: metadata.set_access(recording, None, access="staff"),
    "readers_only": lambda recording: metadata.set_access(recording, None, access="readers"),
    "sealed": lambda recording: metadata.set_access(recording, None, sealed=True),
    "passage": lambda recording: create_restrictions(recording, None, [range(2)]),
    "name_rule": lambda recording: create_name_restriction(f"Ida {NAME}", None, recording=recording),
    "deleted": lambda recording: deletion.delete_recording_rows(recording, None),
}


@pytest.mark.parametrize("action", RESTRICTING_ACTIONS)
def test_drafted_term_is_hidden_when_last_public_source_is_restricted(action):
    source, other_recording = create_source(), make_recording("More wheat")
    draft_terms()
    make_assignment(other_recording.segments.get(), Term.objects.get(), "suggested")
    sync_index()
    assert find_disclosing_urls(other_recording.get_absolute_url()) >= {
        *PUBLIC_URLS[:-1],
        other_recording.get_absolute_url(),
    }
    RESTRICTING_ACTIONS[action](source)
    assert find_disclosing_urls(other_recording.get_absolute_url()) == set()
    foreground.wait_for_jobs(quiet=True)
    sync_index()
    assert find_disclosing_urls(other_recording.get_absolute_url()) == set()


def test_drafted_term_is_listed_while_any_source_is_public():
    first, second = create_source(), make_recording("Words", subjects=[f"{LABEL}--Biography"])
    draft_terms()
    metadata.set_access(first, None, access="staff")
    assert not Term.objects.get(label=LABEL).unlisted
    with lock_for_update(second):
        second.subjects = []
    assert Term.objects.get(label=LABEL).unlisted
    metadata.set_access(first, None, access="public")
    assert not Term.objects.get(label=LABEL).unlisted


def test_deleting_last_source_deletes_term_and_its_history(archivist):
    first, second, other_recording = create_source(), create_source(access="staff"), make_recording("Words")
    draft_terms()
    decisions.decide_term(other_recording.segments.get(), Term.objects.get(), "rejected", archivist)
    deletion.delete_recording_rows(first, None)
    assert Term.objects.get().unlisted
    deletion.delete_recording_rows(second, None)
    assert not TermLabel.objects.exists()
    assert [change.description for change in ReviewAction.objects.all()] == ["Rejected a deleted term"]


def test_deleting_recording_keeps_imported_terms():
    recording = create_source(subjects=["Wheat"])
    make_assignment(recording.segments.get(), make_term("Harvest"))
    draft_terms()
    imports.import_thesaurus(read_thesaurus("terms.csv", b"Term,Scope note\nWheat,A cereal.\n"))
    deletion.delete_recording_rows(recording, None)
    assert dict(Term.objects.values_list("label", "unlisted")) == {"Harvest": False, "Wheat": False}


def test_deleting_recording_deletes_nominations_with_no_other_source(archivist):
    facet = make_term("Wheat").facet
    first, second = (make_recording("Then we met Ada Brink there") for _ in range(2))
    nominations.create_nomination(archivist, "Sleds", facet, "A private note", first.segments.get())
    first.segments.all().delete()
    run_job("propose")
    deletion.delete_recording_rows(first, None)
    assert [nomination.label for nomination in Nomination.objects.all()] == ["Ada Brink"]
    deletion.delete_recording_rows(second, None)
    assert not Nomination.objects.exists()


def test_approved_proposal_is_listed_only_while_name_is_spoken_in_public_text(archivist):
    public_recording = make_recording(f"Then we met Ida {NAME} there")
    make_recording(f"And so Ida {NAME} left", access="staff")
    run_job("propose")
    term = nominations.approve_nomination(Nomination.objects.get(), archivist)
    assert not term.unlisted
    create_restrictions(public_recording, None, [range(3, 5)])
    assert find_disclosing_urls() == set()


@pytest.mark.parametrize("is_synonym", [False, True])
def test_approved_nomination_inherits_visibility_of_recording(archivist, is_synonym):
    wheat, recording = make_term("Wheat"), make_recording("Words", access="staff")
    nomination = nominations.create_nomination(
        archivist, LABEL, wheat.facet, segment=recording.segments.get()
    )
    nominations.approve_nomination(nomination, archivist, synonym_of=wheat if is_synonym else None)
    assert find_disclosing_urls() == set()
    metadata.set_access(recording, None, access="public")
    assert "/export/thesaurus/" in find_disclosing_urls()
    deletion.delete_recording_rows(recording, None)
    assert [label.text for label in TermLabel.objects.all()] == ["Wheat"]


def test_labels_of_merged_draft_are_hidden_and_deleted_with_their_source():
    source, other_recording = create_source(), make_recording("Words")
    draft_terms()
    teachers, people = make_term("Teachers"), make_term("People")
    make_assignment(other_recording.segments.get(), people)
    merging.merge_terms(Term.objects.get(label=LABEL), teachers)
    merging.merge_terms(teachers, people)
    assert find_disclosing_urls(people.get_absolute_url()) >= {people.get_absolute_url()}
    metadata.set_access(source, None, access="staff")
    assert find_disclosing_urls(people.get_absolute_url()) == set()
    sync_index()
    assert make_client().get("/api/v1/search/", {"q": NAME}).json()["count"] == 0
    deletion.delete_recording_rows(source, None)
    assert not TermLabel.objects.filter(text=LABEL).exists()
    assert NAME not in str(list(TermMerge.objects.values()))


def test_manually_listed_term_is_independent_of_sources():
    source = create_source(access="staff")
    draft_terms()
    terms.update_term(Term.objects.get(), unlisted=False)
    deletion.delete_recording_rows(source, None)
    assert not Term.objects.get().unlisted


@pytest.mark.parametrize("status", ["confirmed", "suggested"])
@pytest.mark.parametrize("scope", ["recording", "collection"])
def test_scoped_rule_hides_term_with_matching_synonym_in_scope_only(scope, status):
    term = make_term("The teacher", synonyms=[LABEL])
    covered_recording = make_recording("We cut wheat")
    uncovered_recording = make_recording(
        "Words", collection=Collection.objects.create(name="B", show_suggestions=True)
    )
    for recording in (covered_recording, uncovered_recording):
        make_assignment(recording.segments.get(), term, status)
    sync_index()
    scope_fields = {scope: covered_recording if scope == "recording" else covered_recording.collection}
    rule = create_name_restriction(f"Ida {NAME}", None, **scope_fields)
    assert "The teacher" not in make_client().get("/api/v1/search/?q=wheat").text
    covered_recording.refresh_from_db()
    term.assignments.update(
        revision=covered_recording.revision
    )  # As the next `label` job would leave a suggestion.
    assert (get_public_labels(covered_recording), get_public_labels(uncovered_recording)) == (
        set(),
        {"The teacher"},
    )
    sync_index()
    delete_name_restriction(rule, None)
    sync_index()
    assert "The teacher" in make_client().get("/api/v1/search/?q=wheat").text


def test_collection_rule_still_hides_term_after_recording_moves():
    recording = make_recording(f"We met Ida {NAME}")
    make_assignment(recording.segments.get(), make_term("The teacher", synonyms=[LABEL]))
    create_name_restriction(f"Ida {NAME}", None, collection=recording.collection)
    with lock_for_update(recording):
        recording.collection = Collection.objects.create(name="B")
    assert get_public_labels(recording) == set()


def test_exception_shows_homonymous_term_on_its_recording():
    recording = make_recording("Words")
    make_assignment(recording.segments.get(), make_term(LABEL))
    rule = create_name_restriction(f"Tom {NAME}", None, collection=recording.collection)
    assert get_public_labels(recording) == set()
    create_exception(rule, recording, None, text=LABEL)
    assert get_public_labels(recording) == {LABEL}


def test_archive_wide_rule_hides_existing_and_later_terms_and_scope_notes(archivist):
    make_term(LABEL)
    wheat = make_term("Wheat", scope_note=f"As grown by Ida {NAME}.")
    rule = create_name_restriction(f"Ida {NAME}", None)
    terms.create_term(f"{NAME} farm", Facet.objects.get(slug="place"))
    terms.update_term(make_term("Schools"), synonyms=[f"{NAME}'s school"])
    imports.import_thesaurus(read_thesaurus("terms.txt", f"{NAME} family\nBarley\n".encode()))
    assert find_disclosing_urls(wheat.get_absolute_url()) == set()
    assert [row["label"] for row in make_client().get("/api/v1/terms/").json()["results"]] == [
        "Barley",
        "Wheat",
    ]
    assert make_client(archivist).get("/api/v1/terms/").json()["count"] == 6
    delete_name_restriction(rule, None)
    assert make_client().get("/api/v1/terms/").json()["count"] == 6
    assert NAME in make_client().get(wheat.get_absolute_url()).text
