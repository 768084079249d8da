import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from archive.formats.readers.thesauri import read_thesaurus
from archive.indexing.models import Assignment
from archive.jobs import foreground
from archive.recordings.models import Segment
from archive.thesaurus.models import Term, ThesaurusVersion
from tests.support.factories import make_assignment, make_client, make_recording, make_term, run_job

pytestmark = pytest.mark.django_db

PREFIXES = """@prefix : <https://example.org/> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix dct: <http://purl.org/dc/terms/> ."""
FIRST_EDITION = """
:a a skos:Concept; skos:prefLabel "Thrashing" . :b a skos:Concept; skos:prefLabel "Sleds"@en-US .
:c a skos:Concept; skos:prefLabel "Sledges"@en . :d a skos:Concept; skos:prefLabel "Weather" ."""
SECOND_EDITION = """
:c a skos:Concept; skos:prefLabel "Sledges"@en . :a a skos:Concept; skos:prefLabel "Threshing" .
:b a skos:Concept; skos:prefLabel "Sleds"@en-US; owl:deprecated true; dct:isReplacedBy :c ."""


@pytest.fixture
def upload_thesaurus(archivist):
    def upload_thesaurus(turtle, **options):
        file = SimpleUploadedFile("terms.ttl", (PREFIXES + turtle).encode())
        return make_client(archivist).post(
            "/api/v1/thesaurus/import/", {"file": file, **options}, format="multipart"
        )

    return upload_thesaurus


def get_term(name):
    return Term.objects.get(uri=f"https://example.org/{name}")


def get_decisions():
    return sorted(Assignment.objects.exclude(status="suggested").values_list("term__label", "status"))


def test_preview_matches_import_result(upload_thesaurus):
    upload_thesaurus(FIRST_EDITION)
    segment = make_recording("Words").segments.get()
    for name in "abd":
        make_assignment(segment, get_term(name))
    initial_decisions, preview = get_decisions(), upload_thesaurus(SECOND_EDITION, dry_run=True).json()
    term_changes = [preview[kind] for kind in ("renamed", "replaced", "withdrawn")]
    assert [(item["label"], item["becomes"], item["decisions"]) for (item,) in term_changes] == [
        ("Thrashing", "Threshing", 1),
        ("Sleds", "Sledges", 1),
        ("Weather", "", 1),
    ]
    assert get_decisions() == initial_decisions
    assert upload_thesaurus(SECOND_EDITION).json() == preview
    assert get_decisions() == [("Sledges", "confirmed"), ("Threshing", "confirmed"), ("Weather", "confirmed")]


def test_suggestions_and_term_page_resolve_to_successor_after_import(upload_thesaurus):
    upload_thesaurus(FIRST_EDITION)
    texts_by_term = {
        "a": "Bundles went into the separator",
        "b": "We coasted down the hill",
        "d": "It hailed and blew",
    }
    for _ in range(4):
        for segment, name in zip(
            make_recording(*texts_by_term.values()).segments.all(), texts_by_term, strict=True
        ):
            make_assignment(segment, get_term(name))
    Segment.objects.update(reviewed=True)
    unlabelled_recording = make_recording(*texts_by_term.values())
    run_job("train")
    upload_thesaurus(SECOND_EDITION)
    foreground.wait_for_jobs(quiet=True)
    top_assignments = [
        segment.assignments.order_by("-score").first() for segment in unlabelled_recording.segments.all()[:2]
    ]
    assert [item.term.label for item in top_assignments] == ["Threshing", "Sledges"]
    assert not Assignment.objects.filter(status="suggested", term__withdrawn=True).exists()
    assert "Sledges" in make_client().get(get_term("b").get_absolute_url(), subscription=True).text


def test_decisions_on_split_term_are_not_moved(upload_thesaurus):
    upload_thesaurus(FIRST_EDITION)
    make_assignment(make_recording("Words").segments.get(), get_term("b"))
    upload_thesaurus(SECOND_EDITION.replace("isReplacedBy :c", "isReplacedBy :c, :a"))
    assert get_decisions() == [("Sleds", "confirmed")]


@pytest.mark.parametrize(
    ("term_status", "successor_status", "expected"),
    [
        ("confirmed", "suggested", "confirmed"),
        ("confirmed", "rejected", "confirmed"),
        ("rejected", "confirmed", "confirmed"),
        ("rejected", "suggested", "rejected"),
    ],
)
def test_merge_keeps_status_with_higher_precedence(archivist, term_status, successor_status, expected):
    sleds, sledges, recording = make_term("Sleds"), make_term("Sledges"), make_recording("Words")
    (
        make_assignment(recording.segments.get(), sleds, term_status),
        make_assignment(recording.segments.get(), sledges, successor_status),
    )
    revision = recording.revision
    make_client(archivist).post(f"/api/v1/thesaurus/terms/{sleds.pk}/merge/", {"into": sledges.uri})
    recording.refresh_from_db()
    assert get_decisions() == [("Sledges", expected)]
    assert recording.revision > revision


def test_hierarchy_cycle_is_imported_with_warning(upload_thesaurus, archivist):
    report = upload_thesaurus(FIRST_EDITION + ":a skos:broader :b . :b skos:broader :a .").json()
    assert "loop" in report["warnings"][0]
    make_recording("We went thrashing")
    assert run_job("label").state == "done"
    client, pk = make_client(archivist), get_term("a").pk
    for url in (f"/care/terms/{pk}/", f"/review/?term={pk}", get_term("a").get_absolute_url(), "/care/"):
        assert client.get(url).status_code == 200
    assert client.post("/api/v1/facets/place/terms/", {"branch": get_term("a").uri}).json() == {"count": 2}


def test_invalid_file_is_reported_and_stores_nothing(upload_thesaurus):
    assert "terms.ttl" in upload_thesaurus(FIRST_EDITION + " :e skos:").json()["file"][0]
    assert not Term.objects.exists()


def test_starter_thesaurus_produces_suggestions_without_training():
    make_recording("My mother was a teacher in a one-room school, and I walked to school with my mother.")
    call_command("thesaurus", "starter")
    foreground.wait_for_jobs(quiet=True)
    assert "Mothers" in Assignment.objects.values_list("term__label", flat=True)
    assert Term.objects.filter(sensitive=True).exists()


def test_export_round_trips_without_changes(upload_thesaurus, tmp_path, capsys):
    upload_thesaurus(FIRST_EDITION), upload_thesaurus(SECOND_EDITION)
    call_command("thesaurus", "export", tmp_path / "out.ttl")
    assert len(read_thesaurus("out.ttl", (tmp_path / "out.ttl").read_bytes()).concepts) == 4
    call_command("thesaurus", "import", tmp_path / "out.ttl")
    assert "0 terms added, 0 changed, 4 unchanged." in capsys.readouterr().out


@pytest.mark.parametrize("command", [("thesaurus", "export"), ("export", "--to", "skos")])
def test_unlisted_flag_survives_round_trip(command, tmp_path, capsysbinary):
    make_term("Quayle", unlisted=True)
    make_term("Wheat")
    call_command(*command)
    (tmp_path / "terms.ttl").write_bytes(capsysbinary.readouterr().out)
    Term.objects.all().delete()
    ThesaurusVersion.rotate_cache_key()
    call_command("thesaurus", "import", str(tmp_path / "terms.ttl"))
    assert dict(Term.objects.values_list("label", "unlisted")) == {"Quayle": True, "Wheat": False}


def test_import_is_bound_to_previewed_file_options_and_version(upload_thesaurus):
    token = upload_thesaurus(FIRST_EDITION, dry_run=True).json()["preview_token"]
    assert upload_thesaurus(SECOND_EDITION, preview_token=token).status_code == 409
    assert upload_thesaurus(FIRST_EDITION, preview_token=token, overwrite=True).status_code == 409
    assert upload_thesaurus(FIRST_EDITION, preview_token=token).json()["added"] == 4
    assert upload_thesaurus(FIRST_EDITION, preview_token=token).status_code == 409
