"""Saved searches and lists."""

import csv
import io

import pytest

from archive.formats.documents import Unit
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.services import metadata
from archive.recordings.services.restrictions import create_name_restriction, create_restrictions
from archive.search.index.sync import sync_index
from tests.support.factories import make_client, make_recording


@pytest.fixture
def api_client(searcher):
    return make_client(searcher)


def get_passage_texts(client):
    sync_index()
    return [result["text"] for result in client.get("/api/v1/saved/passages/").json()["results"]]


def test_saved_search_is_normalized_deduplicated_and_private(api_client, archivist):
    for name in ("", "Harvest"):
        api_client.post(
            "/saved/searches/", {"query": "q=hay&own=1&page=3&other=x", "name": name}, format="multipart"
        )
    [saved] = api_client.get("/api/v1/saved/searches/").json()["results"]
    assert (saved["name"], saved["url"]) == ("Harvest", "/search/?q=hay&own=1")
    assert make_client(archivist).delete(f"/api/v1/saved/searches/{saved['id']}/").status_code == 404
    assert api_client.post("/api/v1/saved/searches/", {"query": "since=soon"}).status_code == 400
    api_client.post(f"/saved/searches/{saved['id']}/forget/")
    assert api_client.get("/api/v1/saved/searches/").json()["count"] == 0


def test_saved_passage_keeps_words_after_resegmentation_and_edit(api_client):
    recording = make_recording("one two", "three four five", "six")
    for _ in range(2):
        api_client.post(f"/segments/{recording.segments.all()[1].pk}/save/")
    with lock_for_update(recording):
        recording.segments.all().delete()
        recording.segments.create(first_word=0, end_word=3)
        recording.segments.create(first_word=3, end_word=6, title="The second half")
        transcripts.save_units(recording, [Unit("zero one two three for five six")])
    assert get_passage_texts(api_client) == ["three\nfor five"]
    assert "The second half" in api_client.get("/saved/").text


def test_saved_passage_respects_current_permissions(api_client):
    recording = make_recording("We sailed to Zanzibar")
    segment = recording.segments.get()
    api_client.post(f"/segments/{segment.pk}/save/")
    sync_index()
    create_restrictions(recording, None, [range(3, 4)])
    assert "Zanzibar" not in api_client.get("/saved/").text + api_client.get("/saved/export/").text
    assert get_passage_texts(api_client) == ["We sailed to ▒"]
    metadata.set_access(recording, None, access="staff")
    assert get_passage_texts(api_client) == []
    assert api_client.post(f"/segments/{segment.pk}/save/").status_code == 404
    metadata.set_access(recording, None, access="readers")
    assert get_passage_texts(api_client) == ["We sailed to ▒"]


def test_list_export_includes_notes_and_text(api_client):
    first, second, third = make_recording(
        Unit("Hay.", 61, 70, "Ann"), "Oats.", "Rye.", accession="A-1"
    ).segments.all()
    saved = api_client.post("/api/v1/saved/passages/", {"segment": first.pk, "list": "Crops"}).json()
    api_client.patch(f"/api/v1/saved/passages/{saved['id']}/", {"note": "=1+1"})
    api_client.post(f"/segments/{second.pk}/save/")
    api_client.post("/api/v1/saved/passages/", {"segment": third.pk, "list": "Other"})
    sync_index()
    rows = list(
        csv.DictReader(io.StringIO(api_client.get("/saved/export/?list=Crops").content.decode("utf-8-sig")))
    )
    assert [row["Text"] for row in rows] == ["Ann: Hay.", "Ann: Oats."]
    assert [rows[0][name] for name in ("Accession", "Time", "Note")] == ["A-1", "00:01:01", "'=1+1"]


def test_restricted_name_is_masked_in_saved_passages_before_and_after_indexing(api_client, archivist):
    recording = make_recording("We met Ida Quillfeather there", title="Ida Quillfeather remembers")
    api_client.post(f"/segments/{recording.segments.get().pk}/save/")
    sync_index()
    urls = ["/saved/", "/saved/export/", "/api/v1/saved/passages/"]
    assert all("Quillfeather" in api_client.get(url).text for url in urls)
    create_name_restriction("Ida Quillfeather", archivist, recording=recording)
    assert [url for url in urls if "Quillfeather" in api_client.get(url).text] == []
    assert get_passage_texts(api_client) == ["We met ▒ ▒ there"]
    assert [url for url in urls if "Quillfeather" in api_client.get(url).text] == []


def test_stale_revision_conflicts_on_update_and_delete(api_client):
    segment = make_recording("Hay.").segments.get()
    saved = api_client.post("/api/v1/saved/passages/", {"segment": segment.pk}).json()
    url, revision = f"/api/v1/saved/passages/{saved['id']}/", saved["revision"]
    for _ in range(2):  # A repeated write changes nothing, so it does not conflict.
        assert (
            api_client.patch(url, {"note": "First", "revision": revision}).json()["revision"] == revision + 1
        )
    assert api_client.patch(url, {"note": "Second", "revision": revision}).status_code == 409
    assert api_client.delete(f"{url}?revision={revision}").status_code == 409
    assert api_client.delete(f"{url}?revision={revision + 1}").status_code == 204


def test_list_deletion_checks_count_and_keeps_other_lists(api_client):
    for segment, name in zip(make_recording("Hay.", "Oats.", "Rye.").segments.all(), "AAB", strict=True):
        api_client.post("/api/v1/saved/passages/", {"segment": segment.pk, "list": name})
    assert api_client.post("/api/v1/saved/lists/delete/", {"list": "A", "count": 1}).status_code == 409
    assert api_client.post("/api/v1/saved/lists/delete/", {"list": "A", "count": 2}).status_code == 204
    assert get_passage_texts(api_client) == ["Rye."]
