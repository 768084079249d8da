import pytest

from archive.formats.readers.thesauri import read_thesaurus
from archive.indexing.models import Assignment, Nomination
from archive.jobs import foreground
from archive.recordings.services.restrictions import create_restrictions
from archive.terms.services import drafts, imports, nominations
from archive.thesaurus.models import Term
from tests.support.factories import make_client, make_recording, make_term, run_job

pytestmark = pytest.mark.django_db


def run_proposal_job():
    assert run_job("propose").state == "done"
    return sorted(Nomination.objects.filter(outcome="waiting").values_list("label", "origin", "use_count"))


def test_draft_creates_and_confirms_subjects_and_recurring_keywords():
    make_term("Threshing")
    recording = make_recording("One", "Two", subjects=["Day, Dorothy, 1897-1980"])
    recording.segments.update(keywords=["coal mining", "threshing"])
    recording.segments.filter(first_word=0).update(
        subjects=["Lexington (Ky.)--Race relations.", "https://example.org/unknown"],
        keywords=["Coal Mining", "once"],
    )
    imports.import_thesaurus(drafts.build_draft_thesaurus())
    foreground.wait_for_jobs(quiet=True)
    assert set(Term.objects.values_list("label", "facet__slug")) == {
        ("Threshing", "concept"),
        ("Coal Mining", "concept"),
        ("Race relations", "concept"),
        ("Lexington (Ky.)", "place"),
        ("Day, Dorothy, 1897-1980", "name"),
    }
    assert Assignment.objects.filter(term__label="Coal Mining", status="confirmed").count() == 2


def test_draft_skips_sealed_and_restricted_content(archivist):
    make_recording("Words", sealed=True, subjects=["Bigamy"]).segments.update(subjects=["Bigamy"])
    restricted_recording = make_recording("Some words")
    restricted_recording.segments.update(subjects=["Arson"])
    create_restrictions(restricted_recording, None, [range(1)])
    assert make_client(archivist).post("/api/v1/thesaurus/draft/").status_code == 400


def test_recurring_names_and_keywords_are_proposed_until_declined_or_imported():
    make_term("Moscow", "place")
    text = "Then we met Mrs. Lee and Ada Brink from Łódź in Moscow in May, and George spoke German."
    for suffix in ("", " And we lived in Paris."):
        make_recording(text + suffix).segments.update(keywords=["sawmills"])
    assert run_proposal_job() == [("Ada Brink", "name", 2), ("Sawmills", "keyword", 2), ("Łódź", "name", 2)]
    nominations.decline_nomination(Nomination.objects.get(label="Łódź", facet__slug="place"))
    assert [label for label, *_ in run_proposal_job()] == ["Ada Brink", "Sawmills"]
    imports.import_thesaurus(read_thesaurus("terms.txt", b"sawmills\nRailways\n"))
    assert [nomination.label for nomination in Nomination.objects.filter(outcome="waiting")] == ["Ada Brink"]


def test_approval_confirms_term_on_all_nominated_segments(indexer, archivist):
    parent, recording = make_term("Winter"), make_recording("One", "Two")
    recording.collection.indexers.add(indexer)
    for segment, label in zip(recording.segments.all(), ["sleds", "Sleds"], strict=True):
        nomination = {"label": label, "facet": "concept", "segment": segment.pk}
        pk = make_client(indexer).post("/api/v1/nominations/", nomination).json()["id"]
    approve_url = f"/api/v1/nominations/{pk}/approve/"
    result = make_client(archivist).post(approve_url, {"label": "Sledges", "parent": parent.uri}).json()
    term = Term.objects.get(uri=result["term"])
    assert {label.text for label in term.labels.all()} == {"Sledges", "Sleds"}
    assert term.parent_links.get().parent == parent
    assert term.assignments.filter(status="confirmed").count() == 2
    assert make_client(archivist).post(approve_url).status_code == 400


def test_nomination_can_be_approved_as_synonym(archivist):
    term = make_term("Sledges", synonyms=["sleighs"])
    nominations.approve_nomination(
        nominations.create_nomination(archivist, "Sleds", term.facet), archivist, synonym_of=term
    )
    assert [label.text for label in Term.objects.get().labels.order_by("pk")] == [
        "Sledges",
        "sleighs",
        "Sleds",
    ]


def test_indexer_is_limited_to_own_nominations_and_collections(indexer, archivist):
    facet, segment = make_term("Winter").facet, make_recording("Words").segments.get()
    (
        nominations.create_nomination(archivist, "Secret", facet),
        nominations.create_nomination(indexer, "Sleds", facet),
    )
    client = make_client(indexer)
    assert [row["label"] for row in client.get("/api/v1/nominations/").json()["results"]] == ["Sleds"]
    unauthorized_data = {"label": "Skis", "facet": "concept", "segment": segment.pk}
    assert client.post("/api/v1/nominations/", unauthorized_data).status_code == 404


@pytest.mark.parametrize(("is_synonym", "expected"), [(False, []), (True, ["Sledges"])])
def test_typo_corrected_at_approval_is_not_displayed(archivist, is_synonym, expected):
    vehicles, segment = make_term("Vehicles"), make_recording("Words").segments.get()
    nomination = nominations.create_nomination(archivist, "Sledgse", vehicles.facet, segment=segment)
    term = nominations.approve_nomination(
        nomination, archivist, label="Sledges", synonym_of=vehicles if is_synonym else None
    )
    synonyms = make_client().get(f"/api/v1/terms/{term.pk}/").json()["synonyms"]
    assert [synonym["text"] for synonym in synonyms] == expected


def test_nomination_pins_its_segment(archivist):
    recording = make_recording("Words")
    nominations.create_nomination(
        archivist, "Sleds", make_term("Winter").facet, segment=recording.segments.get()
    )
    assert recording.segments.get().pinned
