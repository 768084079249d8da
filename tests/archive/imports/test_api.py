import pytest

from archive.imports.models import ImportBatch
from archive.jobs import foreground
from archive.recordings.models import Collection, Recording
from archive.recordings.services.restrictions import create_restrictions
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_jsonl,
    build_silent_wav,
    build_upload,
    get_decisions,
    get_public_text,
    get_recording,
    get_text,
    list_stored_files,
)
from tests.support.factories import make_assignment, make_client, make_recording, make_term


@pytest.fixture
def post_to_api(transactional_db, archivist):
    client = make_client(archivist)
    return lambda path, format="multipart", **data: client.post(f"/api/v1/{path}/", data, format=format)


def test_posted_file_creates_recording_and_is_downloadable_unchanged(post_to_api, archivist):
    data = b"\xef\xbb\xbf1\r\n00:00:01,000 --> 00:00:04,000\r\n<script>We threshed.\r\n"
    first, second = (post_to_api("recordings", file=build_upload("OH-1.srt", data)) for _ in range(2))
    assert (first.status_code, first.data["access"], second.data["id"]) == (201, "staff", first.data["id"])
    client = make_client(archivist)
    [source_file] = client.get(f"/api/v1/recordings/{get_recording().pk}/files/").data["results"]
    for path in (f"/originals/{source_file['id']}/", f"/api/v1/originals/{source_file['id']}/"):
        response = client.get(path)
        assert response.getvalue() == data
        assert response["Content-Type"] == "application/octet-stream"
        assert response["Content-Disposition"] == 'attachment; filename="OH-1.srt"'


def test_invalid_file_returns_error_and_stores_nothing(post_to_api, home):
    response = post_to_api("recordings", file=build_upload("bad.jsonl", build_jsonl() + "[1]\n"))
    assert response.status_code == 400
    assert response.data["file"][0].startswith("bad.jsonl: line 2: ")
    assert not any([Recording.objects.all(), ImportBatch.objects.all(), list_stored_files(home)])


def test_shared_source_file_requires_permission_on_all_recordings(post_to_api, indexer):
    post_to_api(
        "recordings",
        file=build_upload(
            "a.jsonl", build_jsonl("OH-1", collection="Farms") + build_jsonl("OH-2", HARBOR_TEXT)
        ),
    )
    Collection.objects.get(name="Farms").indexers.add(indexer)
    path = f"/originals/{get_recording().source_files.get().pk}/"
    assert make_client(indexer).get(path).status_code == 404


def test_draft_batch_is_checked_paired_imported_and_undone(post_to_api, archivist):
    files = [
        build_upload("ada.txt", FARM_TEXT),
        build_upload("0007.wav", build_silent_wav(1)),
        build_upload("s.csv", "Accession,Title,Who\nOH-1,Harvest,Ada\n"),
    ]
    batch = post_to_api("batches", files=files, dry_run=True).data
    path, client = f"batches/{batch['id']}", make_client(archivist)
    assert post_to_api(f"{path}/start").status_code == 409
    foreground.wait_for_jobs(quiet=True)
    assert {row["accession"] for row in client.get(f"/api/v1/{path}/report/").data["results"]} == {
        "0007",
        "OH-1",
        "ada",
    }
    assert not Recording.objects.exists()

    pairs = [{"upload": file["id"], "accession": "OH-1"} for file in batch["uploads"][:2]]
    post_to_api(f"{path}/start", "json", pairs=pairs, columns={"Who": "narrator"}, access="readers")
    foreground.wait_for_jobs(quiet=True)
    assert client.get(f"/api/v1/{path}/").data["tally"] == {
        "created": 1,
        "updated": 0,
        "unchanged": 0,
        "skipped": 0,
        "failed": 0,
    }
    assert (
        get_recording().narrator,
        get_recording().access,
        get_text(get_recording()),
        get_recording().parts.count(),
    ) == (
        "Ada",
        "readers",
        FARM_TEXT,
        1,
    )
    assert client.delete(f"/api/v1/{path}/").status_code == 409
    assert post_to_api(f"{path}/undo").status_code == 202
    foreground.wait_for_jobs(quiet=True)
    assert not Recording.objects.exists()


def test_discarding_draft_deletes_files(post_to_api, archivist, home):
    batch = post_to_api("batches", files=[build_upload("ada.txt", FARM_TEXT)], dry_run=True).data
    assert make_client(archivist).delete(f"/api/v1/batches/{batch['id']}/").status_code == 204
    assert not list_stored_files(home)


def test_replacement_preserves_decisions_and_restrictions_and_overrides_later_import(post_to_api, archivist):
    recording = make_recording(FARM_TEXT, SCHOOL_TEXT, accession="OH-1")
    make_assignment(recording.segments.last(), make_term("Schools"))
    create_restrictions(recording, archivist, [range(8, 10)])
    corrected = f"Well now. {FARM_TEXT}\n\n{SCHOOL_TEXT}"
    assert (
        post_to_api(f"recordings/{recording.pk}/files", file=build_upload("final.txt", corrected)).data[
            "result"
        ]
        == "updated"
    )
    post_to_api("recordings", file=build_upload("OH-1.txt", f"{FARM_TEXT} Yes. {SCHOOL_TEXT}"))
    assert get_text(get_recording()).split() == corrected.split()
    assert (get_recording().segments.last().first_word, get_decisions(get_recording())) == (
        18,
        {("Schools", "confirmed")},
    )
    assert "steam" not in get_public_text(get_recording()).split()


def test_link_requires_http_url_and_removed_media_is_deleted(post_to_api, archivist, home):
    path = f"recordings/{make_recording(FARM_TEXT, accession='OH-1').pk}"
    assert post_to_api(f"{path}/parts", url="javascript:alert(1)").status_code == 400
    post_to_api(f"{path}/files", file=build_upload("reel.wav", build_silent_wav(3)))
    assert post_to_api(f"{path}/parts", url="https://media.example.org/2.mp3").data["offset"] == 3
    make_client(archivist).delete(f"/api/v1/parts/{get_recording().parts.first().pk}/")
    assert ([part.offset for part in get_recording().parts.all()], list_stored_files(home)) == ([0, 3], [])
