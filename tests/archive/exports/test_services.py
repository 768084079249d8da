import json
import zipfile
from io import BytesIO

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command

from archive.exports import services as exports_services
from archive.exports.selectors import RecordingExport
from archive.exports.services import FORMAT_LABELS
from archive.formats.documents import Unit
from archive.formats.readers.thesauri import read_thesaurus
from archive.indexing.models import Assignment
from archive.news.models import Story
from archive.recordings.models import Recording, Transcript
from archive.recordings.services import metadata
from archive.recordings.services.restrictions import create_restrictions
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_silent_wav,
    get_recording,
    get_text,
)
from tests.support.factories import make_assignment, make_client, make_recording, make_term


@pytest.fixture
def recording(archivist):
    units = Unit(FARM_TEXT, 0, 9, "Ada"), Unit(SCHOOL_TEXT, 10, 19, "Ada")
    recording = make_recording(*units, accession="OH-1", title="<script>Harvest")
    farm_segment, school_segment = recording.segments.all()
    make_assignment(farm_segment, make_term("Threshing"))
    make_assignment(farm_segment, make_term("Fishing"), "rejected")
    make_assignment(school_segment, make_term("Truancy"))
    recording.segments.filter(pk=school_segment.pk).update(
        title="Bunking off", extra={"partial_transcript": SCHOOL_TEXT}
    )
    recording.parts.create(name="reel.wav", duration=20, file=ContentFile(build_silent_wav(20), "reel.wav"))
    Transcript.objects.update(extra={"user_notes": "Rang the donor", "transcript_alt": "Schlitten"})
    return recording


def fetch_export(recording, key, user=None, prefix=""):
    return make_client(user).get(f"{prefix}/recordings/{recording.pk}/export/{key}/")


@pytest.mark.parametrize("key", FORMAT_LABELS)
def test_public_export_omits_restricted_passage(recording, archivist, key):
    create_restrictions(recording, archivist, [range(23, 24)], "Family's wish")
    for prefix in ("", "/api/v1"):
        response = fetch_export(recording, key, prefix=prefix)
        assert response.status_code == 200
        for secret in (
            "sledge",
            "Truancy",
            "truancy",
            "Bunking",
            "Schlitten",
            "donor",
            "wish",
            "/media/",
            "fishing",
        ):
            assert secret not in response.text
    assert "sledge" in fetch_export(recording, "jsonl", archivist).text


@pytest.mark.parametrize("access_settings", [{"access": "readers"}, {"sealed": True}])
def test_export_without_read_permission_returns_404(recording, archivist, access_settings):
    metadata.set_access(recording, archivist, **access_settings)
    assert {fetch_export(recording, key).status_code for key in FORMAT_LABELS} == {404}


def test_private_notes_and_sensitive_suggestions_are_staff_only(recording, archivist):
    make_assignment(recording.segments.first(), make_term("Debt", sensitive=True), "suggested")
    public, staff = (fetch_export(recording, "ohms", user).text for user in (None, archivist))
    assert [word in public for word in ("Schlitten", "donor", "Debt")] == [True, False, False]
    assert all(word in staff for word in ("Schlitten", "donor", "Debt"))


def test_cross_origin_viewer_fetches_manifest_captions_and_media(recording):
    response = fetch_export(recording, "iiif")
    [canvas] = json.loads(response.content)["items"]
    media_url, captions_url = (
        pages[0]["items"][0]["body"]["id"] for pages in (canvas["items"], canvas["annotations"])
    )
    assert (
        response["Access-Control-Allow-Origin"]
        == make_client().get(captions_url)["Access-Control-Allow-Origin"]
        == "*"
    )
    assert make_client().get(media_url).getvalue() == build_silent_wav(20)


def test_captions_of_untimed_recording_return_404_with_reason(db):
    response = fetch_export(make_recording(FARM_TEXT), "vtt", prefix="/api/v1")
    assert (response.status_code, "times" in response.json()["detail"]) == (404, True)


def test_printable_transcript_has_escaped_text_and_index(recording):
    page = fetch_export(recording, "print").text
    assert [text in page for text in (FARM_TEXT, SCHOOL_TEXT, "<script>")] == [True, True, False]
    assert '<li>Truancy, <a href="#s2">2</a></li>' in page


def test_archive_round_trip_is_lossless(run_import, recording, archivist, tmp_path):
    run_import(
        {
            "news.csv": f"id,date,source,title,text,url\n1,1998-03-02,Courier,Quay,{HARBOR_TEXT},https://example.org/1\n"
        }
    )
    create_restrictions(recording, archivist, [range(23, 24)], "Family's wish")
    metadata.set_access(recording, archivist, sealed=True)
    Transcript.objects.filter(recording=recording).update(extra={"Donor": "Holm"})
    story_fields = ("source", "day", "url", "segment__title", "recording__access")
    expected_document, expected_stories = (
        RecordingExport(get_recording(), archivist).build_document(),
        list(Story.objects.values(*story_fields)),
    )
    call_command("export", "--output", tmp_path, "--tapes")
    Recording.objects.all().delete()
    call_command("import", tmp_path, "--public")
    assert RecordingExport(get_recording(), archivist).build_document() == expected_document
    assert list(Story.objects.values(*story_fields)) == expected_stories
    assert get_recording().parts.get().file.read() == build_silent_wav(20)


def test_reimported_public_export_preserves_restricted_words(run_import, recording, archivist):
    create_restrictions(recording, archivist, [range(23, 24)])
    Recording.objects.update(machine_transcribed=True)
    run_import({"copy.jsonl": fetch_export(recording, "jsonl").content})
    assert get_text(get_recording()) == f"{FARM_TEXT} {SCHOOL_TEXT}"


def test_command_public_option_exports_only_public_recordings(recording, capfd):
    make_recording(HARBOR_TEXT, access="staff", accession="OH-2")
    call_command("export", "--public")
    assert [json.loads(line)["id"] for line in capfd.readouterr().out.splitlines()] == ["OH-1"]
    with pytest.raises(CommandError, match="no recording to export with accession number OH-2"):
        call_command("export", "OH-2", "--public")


def test_zip_has_safe_unique_names_and_lists_failures(archivist):
    for accession in ("../OH 1", "oh_1"):
        make_recording(Unit(FARM_TEXT, 0, 9), accession=accession)
    make_recording(HARBOR_TEXT, accession="Untimed")
    archive = zipfile.ZipFile(BytesIO(make_client(archivist).get("/export/?to=vtt").getvalue()))
    assert archive.namelist() == ["OH_1.vtt", f"{get_recording('oh_1').pk}_oh_1.vtt", "not-exported.log"]
    assert archive.read("not-exported.log").startswith(b"Untimed: ")


def test_thesaurus_exports_as_skos(db):
    child = make_term("Threshing", parent=make_term("Harvest"), hierarchy="part-whole")
    thesaurus = read_thesaurus("t.ttl", make_client().get("/export/thesaurus/").content)
    assert {concept.uri: [parent.hierarchy for parent in concept.parents] for concept in thesaurus.concepts}[
        child.uri
    ] == ["part-whole"]


def test_story_round_trip_preserves_decisions(run_import, archivist):
    run_import({"wire.jsonl": '{"id": "1", "text": "Rain fell."}\n{"id": "2", "text": "Prices rose."}'})
    newswire = Recording.objects.get()
    make_assignment(newswire.segments.last(), make_term("Prices"))
    make_assignment(newswire.segments.last(), make_term("Wheat"), "rejected")
    exported = exports_services.export_recording(newswire, archivist, "jsonl").content.decode()
    newswire.delete()
    run_import({"again.jsonl": exported})
    assert set(Assignment.objects.values_list("segment__source_id", "term__label", "status")) == {
        ("2", "Prices", "confirmed"),
        ("2", "Wheat", "rejected"),
    }
