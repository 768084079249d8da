"""Stale, repeated and unconfirmed requests on the import and Files pages, and in their API."""

import pytest

from archive.imports.models import ImportBatch
from archive.imports.services import batches
from archive.jobs import foreground
from archive.recordings.models import Recording
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    build_jsonl,
    build_silent_wav,
    build_upload,
    get_recording,
    get_text,
    list_stored_files,
)
from tests.support.factories import make_client, make_recording


@pytest.fixture
def archivist_client(transactional_db, archivist):
    return make_client(archivist)


@pytest.fixture
def draft_batch(archivist_client, archivist):
    batch = batches.create_batch([build_upload("OH-1.txt", FARM_TEXT)], archivist, access="public")
    batches.start_batch(batch, dry_run=True)
    foreground.wait_for_jobs(quiet=True)
    return batch


def test_repeated_upload_returns_first_batch(archivist_client):
    def post_upload(text):
        data = {"files": build_upload("OH-1.txt", text), "access": "staff", "token": "t", "import": ""}
        return archivist_client.post("/imports/", data, format="multipart").url

    assert (
        post_upload(FARM_TEXT) == post_upload(FARM_TEXT) != post_upload(FARM_TEXT.replace("wheat", "wheet"))
    )
    assert ImportBatch.objects.count() == 2


def test_stale_draft_form_conflicts_and_retains_input(archivist_client, draft_batch):
    pair_name, revision = f"pair-{draft_batch.uploads.get().pk}", draft_batch.revision
    batches.update_draft(draft_batch, access="staff")
    data = {"revision": revision, "access": "public", pair_name: "TYPED-7", "import": ""}
    response = archivist_client.post(draft_batch.get_absolute_url(), data, format="multipart")
    assert response.status_code == 409
    assert 'value="TYPED-7"' in response.text
    assert ImportBatch.objects.values_list("state", "access").get() == ("draft", "staff")
    path = f"/api/v1/batches/{draft_batch.pk}/start/"
    assert archivist_client.post(path, {"revision": revision}, format="json").status_code == 409


def test_column_missing_from_form_retains_its_field(archivist_client, archivist):
    files = [
        build_upload("OH-1.txt", FARM_TEXT),
        build_upload("s.csv", "Accession,Restrictions\nOH-1,Closed\n"),
    ]
    batch = batches.create_batch(files, archivist)
    archivist_client.post(batch.get_absolute_url(), {"access": "public", "import": ""}, format="multipart")
    foreground.wait_for_jobs(quiet=True)
    assert get_recording().access == "staff"


def test_requests_for_discarded_batch_redirect_to_list(archivist_client, draft_batch):
    for path in ("discard/", "discard/", ""):
        assert archivist_client.post(draft_batch.get_absolute_url() + path).url == "/imports/"


def test_repeated_link_adds_one_part(archivist_client):
    recording = make_recording(FARM_TEXT)
    for _ in range(2):
        archivist_client.post(
            f"/recordings/{recording.pk}/files/link/",
            {"url": "https://example.org/a.mp3"},
            format="multipart",
        )
    assert recording.parts.count() == 1


def test_stale_files_page_changes_nothing(archivist_client, archivist):
    recording = make_recording(FARM_TEXT, accession="OH-1")
    revision, corrected = recording.revision, FARM_TEXT.replace("wheat", "barley")
    for file in (build_upload("a.txt", corrected), build_upload("a.wav", build_silent_wav(1))):
        batches.import_file(file, archivist, recording=get_recording())
    data = {"revision": revision, "file": build_upload("b.txt", FARM_TEXT.replace("August", "July"))}
    archivist_client.post(f"/recordings/{recording.pk}/files/add/", data, format="multipart")
    archivist_client.post(
        f"/parts/{recording.parts.get().pk}/remove/", {"revision": revision}, format="multipart"
    )
    assert (get_text(get_recording()), recording.parts.count()) == (corrected, 1)


def test_api_requires_confirmation_for_different_interview(archivist_client, home):
    path = f"/api/v1/recordings/{make_recording(FARM_TEXT, accession='OH-1').pk}/files/"
    for file in (
        build_upload("b.txt", HARBOR_TEXT),
        build_upload("b.jsonl", build_jsonl("OH-9", {"title": "Index only"})),
    ):
        response = archivist_client.post(path, {"file": file}, format="multipart")
        assert "looks like a different interview" in response.data["file"][0]
    assert (get_text(get_recording()), ImportBatch.objects.count(), list_stored_files(home)) == (
        FARM_TEXT,
        0,
        [],
    )
    archivist_client.post(
        path, {"file": build_upload("b.txt", HARBOR_TEXT), "confirm_replacement": True}, format="multipart"
    )
    assert get_text(Recording.objects.get()) == HARBOR_TEXT
