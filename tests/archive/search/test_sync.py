"""Index synchronization, and recovery from corrupt or outdated indexes."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from django.db import connection

from archive.formats.documents import Unit
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording
from archive.recordings.services import deletion
from archive.search.index import documents, reader, sync
from archive.search.index.schema import FORMAT
from archive.thesaurus.models import ThesaurusVersion
from tests.support.factories import make_assignment, make_recording, make_term, run_job


@pytest.fixture
def indexed_ids(monkeypatch):
    """The ids of the recordings that are indexed during the test, in order."""
    recording_ids, build_documents = [], documents.DocumentBuilder.build_documents

    def record_call(builder, recording):
        recording_ids.append(recording.pk)
        return build_documents(builder, recording)

    monkeypatch.setattr(documents.DocumentBuilder, "build_documents", record_call)
    return recording_ids


def replace_transcript(recording, text):
    with lock_for_update(recording):
        transcripts.save_units(recording, [Unit(text)])


def test_sync_reindexes_only_changed_recordings(search_snippets, indexed_ids):
    edited_recording, labelled_recording, _ = (make_recording(text) for text in ("oats", "rye", "hay"))
    term, unused_term = make_term("Grain"), make_term("Wool")
    make_assignment(labelled_recording.segments.get(), term)
    sync.sync_index()
    indexed_ids.clear()
    replace_transcript(edited_recording, "barley")
    unused_term.labels.create(text="Fleece")
    ThesaurusVersion.rotate_cache_key()
    assert (search_snippets("barley"), search_snippets("oats"), indexed_ids) == (
        ["barley"],
        [],
        [edited_recording.pk],
    )
    term.labels.create(text="Cereal")
    ThesaurusVersion.rotate_cache_key()
    assert (search_snippets("cereal"), indexed_ids) == (["rye"], [edited_recording.pk, labelled_recording.pk])


def test_sync_does_not_write_current_index(db):
    make_recording("oats")
    sync.sync_index()
    snapshot, change_token = reader.get_latest_snapshot(), sync.get_change_token()
    sync.sync_index()
    assert reader.get_latest_snapshot() is snapshot
    assert sync.get_change_token() == change_token


def test_sync_removes_deleted_text_from_index_files(db):
    deleted_recording, _ = make_recording("zanzibar"), make_recording("oats")
    sync.sync_index()
    assert any(b"zanzibar" in path.read_bytes() for path in reader.get_index_directory().iterdir())
    deletion.delete_recording_rows(deleted_recording, None)
    sync.sync_index()
    assert not any(b"zanzibar" in path.read_bytes() for path in reader.get_index_directory().iterdir())


def flip_byte(path):
    data = bytearray(path.read_bytes())
    data[3] ^= 0xFF
    path.write_bytes(data)


CORRUPTIONS = {
    "deleted": lambda directory: shutil.rmtree(directory),
    "emptied files": lambda directory: [path.write_bytes(b"") for path in directory.iterdir()],
    "invalid meta.json": lambda directory: (directory / "meta.json").write_text("[1]"),
    "missing file": lambda directory: next(directory.glob("*.pos")).unlink(),
    "truncated file": lambda directory: next(directory.glob("*.store")).write_bytes(b"x" * 20),
    "flipped byte": lambda directory: flip_byte(next(directory.glob("*.idx"))),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_index_reports_pending_and_is_rebuilt(search_api, corruption):
    make_recording("oats")
    assert search_api("oats")["count"] == 1
    CORRUPTIONS[corruption](reader.get_index_directory())
    assert [
        (result["count"], result["pending"])
        for result in (search_api("oats", stale=True), search_api("oats"))
    ] == [
        (0, 1),
        (1, 0),
    ]


def test_index_with_other_format_is_rebuilt(search_snippets, indexed_ids, monkeypatch):
    recording = make_recording("oats")
    sync.sync_index()
    monkeypatch.setattr(reader, "FORMAT", FORMAT + 1)
    (reader.get_index_directory() / "meta.json").touch()
    assert (search_snippets("oats"), indexed_ids) == (["oats"], [recording.pk] * 2)


def test_sync_detects_revision_reused_after_restore(search_snippets):
    recording = make_recording("oats")
    replace_transcript(recording, "rye")
    sync.sync_index()
    Recording.objects.update(revision=recording.revision - 1)
    replace_transcript(recording, "barley")
    assert search_snippets("barley") == ["barley"]


def test_id_reused_after_restore_does_not_leak_old_documents(search_snippets):
    pk = make_recording("secret", access="staff").pk
    sync.sync_index()
    Recording.objects.all().delete()
    make_recording("open", pk=pk)
    assert search_snippets("secret", stale=True) == []
    assert search_snippets() == ["open"]


def test_reindex_job_rebuilds_index_on_every_host(search_snippets, indexed_ids, settings, tmp_path):
    recording, original_home = make_recording("oats"), settings.HOME
    settings.HOME = tmp_path
    sync.sync_index()
    change_token = sync.get_change_token()
    settings.HOME = original_home
    assert run_job("reindex").state == "done"
    assert search_snippets("oats", stale=True) == ["oats"]
    settings.HOME = tmp_path
    assert sync.get_change_token() != change_token
    sync.sync_index()
    assert indexed_ids == [recording.pk] * 3


def test_tie_breaking_is_independent_of_index_history(search_api, settings, tmp_path):
    first = make_recording(*["the same words"] * 8)
    make_recording(*["the same words"] * 8)
    sync.sync_index()
    with lock_for_update(first):
        first.title = "Renamed"
    expected_results = search_api("same")
    settings.HOME = tmp_path
    assert search_api("same") == expected_results


def test_failed_sync_keeps_last_commit(search_snippets, monkeypatch):
    recording = make_recording("oats")
    sync.sync_index()
    replace_transcript(recording, "rye")
    with monkeypatch.context() as patch:
        patch.setattr(documents, "build_text_fields", lambda document: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            sync.sync_index()
    assert search_snippets("oats", stale=True) == ["oats"]
    assert search_snippets("rye") == ["rye"]


def test_invalid_recording_stays_pending_without_blocking_others(search_api):
    make_recording("oats")
    with lock_for_update(make_recording("oats")) as invalid_recording:
        invalid_recording.segments.update(keywords=[{"not": "text"}])
    results, snapshot = search_api("oats"), reader.get_latest_snapshot()
    assert (results["count"], results["pending"]) == (1, 1)
    sync.sync_index()
    assert reader.get_latest_snapshot() is snapshot


def test_concurrent_syncs_are_serialized(transactional_db, search_snippets):
    make_recording("oats")

    def sync_in_thread(_):
        sync.sync_index()
        connection.close()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(sync_in_thread, range(3)))
    assert search_snippets("oats", stale=True) == ["oats"]


def test_indexer_recovers_from_missing_index_and_database_error(transactional_db, search_snippets, settings):
    def wait_until_indexed(word):
        deadline = time.monotonic() + 60
        while not search_snippets(word, stale=True):
            assert indexer.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)

    recording = make_recording("oats")
    environment = os.environ | {"EARMARK_HOME": str(settings.HOME), "DATABASE_URL": get_database_url()}
    with subprocess.Popen(
        [sys.executable, "-m", "archive", "indexer"], env=environment, stderr=subprocess.PIPE, text=True
    ) as indexer:
        try:
            wait_until_indexed("oats")
            replace_transcript(recording, "rye")
            wait_until_indexed("rye")
            reader.get_index_directory().rename(settings.HOME / "lost")
            wait_until_indexed("rye")
            with connection.cursor() as cursor:
                cursor.execute("ALTER TABLE jobs_job RENAME TO jobs_job_renamed")
                try:
                    assert any("cannot be updated" in line for line in indexer.stderr)
                finally:
                    cursor.execute("ALTER TABLE jobs_job_renamed RENAME TO jobs_job")
            replace_transcript(recording, "hay")
            wait_until_indexed("hay")
        finally:
            indexer.terminate()


def get_database_url():
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        return f"sqlite:///{name}"
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{name}").geturl()
