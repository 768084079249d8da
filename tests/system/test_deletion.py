"""A deleted recording is in no file under EARMARK_HOME, even if the deleting process is killed."""

import signal
from pathlib import Path

import pytest

from tests.support.processes import ArchiveInstance
from tests.support.servers import wait_until
from tests.system.disk_search import SECRET, find_secret, list_index_segment_files

REPOSITORY = Path(__file__).parents[2]
FILE_COLUMNS = [
    ("transfer_sourcefile", "file"),
    ("transfer_upload", "file"),
    ("recordings_mediapart", "file"),
    ("news_streamcheckpoint", "state"),
    ("indexing_trainedmodel", "file"),
    ("indexing_trainedmodel", "validation_model_file"),
]


def run_scenario(archive, statements, *, check=True):
    import_statements = (
        f"import sys; sys.path.append({str(REPOSITORY)!r}); from tests.system.deletion_scenario import *"
    )
    return archive.run("shell", "--no-imports", "-c", f"{import_statements}; {statements}", check=check)


def list_stored_files(archive):
    root = archive.home / "files"
    return {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()}


def list_referenced_files(archive):
    queries = [f"SELECT {column} FROM {table} WHERE {column} != ''" for table, column in FILE_COLUMNS]
    return {name for (name,) in archive.execute_sql(" UNION ".join(queries))}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    archive = ArchiveInstance(tmp_path_factory.mktemp("template"))
    run_scenario(archive, f"build_archive({str(tmp_path_factory.mktemp('input'))!r})")
    return archive


@pytest.fixture
def archive(template, create_archive):
    archive = create_archive("sqlite", template)
    archive.env["EARMARK_LEASE_SECONDS"] = "2"
    return archive


def assert_erased(archive, template):
    assert find_secret(archive.home) == set()
    assert list_stored_files(archive) == list_referenced_files(archive)
    # Stored documents are compressed and models may hash their words, so no earlier file of these may remain.
    assert not list_index_segment_files(archive.home) & list_index_segment_files(template.home)
    derived_files = {name for name in list_stored_files(template) if name.startswith(("models/", "streams/"))}
    assert len(derived_files) >= 3
    assert not derived_files & list_stored_files(archive)
    assert archive.count_rows("recordings_recording") == template.count_rows("recordings_recording") - 2
    assert archive.count_rows("transfer_sourcefile WHERE file = ''") == 0


def test_search_finds_secret_before_deletion(template):
    paths = find_secret(template.home)
    prefixes = [
        "archive.sqlite3",
        "before-upgrade",
        "files/uploads",
        "files/models",
        "search",
    ]
    assert [prefix for prefix in prefixes if not any(path.startswith(prefix) for path in paths)] == []


def test_deletion_erases_secret_while_serving(archive, template):
    (archive.home / "scratch" / "killed.upload").write_text(SECRET)
    recording_ids = archive.execute_sql(
        f"SELECT id FROM recordings_recording WHERE accession LIKE '{SECRET}%'"
    )
    _, client = archive.serve()
    admin = archive.create_admin_client(client)
    for (recording_id,) in recording_ids:
        admin.delete(f"/api/v1/recordings/{recording_id}/").raise_for_status()
    archive.wait_for_jobs()
    wait_until(lambda: not list_index_segment_files(archive.home) & list_index_segment_files(template.home))
    assert_erased(archive, template)


@pytest.mark.parametrize(
    ("kill_point", "tombstone_count"),
    [
        ("django.core.files.storage.FileSystemStorage.save", 0),
        ("archive.recordings.services.deletion.find_unreferenced_files", 1),
        ("django.core.files.storage.FileSystemStorage.delete", 1),
        ("archive.config.purging.vacuum_database", 2),
    ],
    ids=["after writing an extract", "after the commit", "after deleting one file", "during the purge job"],
)
def test_killed_deletion_is_finished_or_rolled_back(archive, template, kill_point, tombstone_count):
    statements = f"kill_after_call({kill_point!r}); delete_recordings(); finish_jobs()"
    assert run_scenario(archive, statements, check=False).returncode == -signal.SIGKILL
    assert archive.count_rows("recordings_tombstone") == tombstone_count
    if tombstone_count < 2:
        assert list_stored_files(archive) > list_referenced_files(archive)
    archive.run("token", "admin")  # Any command.
    assert list_stored_files(archive) == list_referenced_files(archive)
    run_scenario(archive, "delete_recordings(); finish_jobs()")
    assert_erased(archive, template)
