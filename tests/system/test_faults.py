"""After each fault, the data equals that of a run without faults, or the command fails cleanly."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from celery import Celery

from tests.support.processes import ArchiveInstance
from tests.support.servers import find_free_port, wait_until

on_postgres = pytest.mark.parametrize("restored_archive", ["postgres"], indirect=True)
on_sqlite = pytest.mark.parametrize("restored_archive", ["sqlite"], indirect=True)


@pytest.fixture
def unlabeled_archive(restored_archive, read_contents, reference_archive):
    """An archive with a queued `label` job. On teardown its contents must equal the reference archive's."""
    restored_archive.execute_sql("DELETE FROM indexing_assignment WHERE status = 'suggested'")
    restored_archive.execute_sql("DELETE FROM jobs_task")
    restored_archive.run("job", "label")
    yield restored_archive
    restored_archive.wait_for_jobs()
    assert read_contents(restored_archive) == read_contents(reference_archive)


def wait_until_midway(archive):
    wait_until(lambda: archive.count_rows("jobs_task WHERE state = 'done'") >= 2)
    assert archive.count_rows("jobs_task WHERE state = 'queued'")


def test_job_completes_after_worker_is_killed(unlabeled_archive):
    worker = unlabeled_archive.start("worker")
    wait_until_midway(unlabeled_archive)
    unlabeled_archive.kill(worker)
    assert unlabeled_archive.count_rows("jobs_task WHERE state = 'queued'")
    unlabeled_archive.start("worker")


@on_sqlite
def test_job_completes_after_server_is_killed(unlabeled_archive):
    serve = unlabeled_archive.start("serve", "--port", find_free_port())
    wait_until_midway(unlabeled_archive)
    unlabeled_archive.kill(serve)
    _, client = unlabeled_archive.serve()
    wait_until(lambda: client.get("/api/v1/search/?q=threshing").json()["count"])


@on_postgres
def test_job_completes_after_redis_restart(unlabeled_archive, redis):
    unlabeled_archive.start("worker")
    unlabeled_archive.wait_for_jobs()
    redis.stop()
    unlabeled_archive.execute_sql("DELETE FROM indexing_assignment WHERE status = 'suggested'")
    assert "Broker connection failed" in unlabeled_archive.run("job", "label").stderr
    redis.start()


@on_postgres
def test_job_completes_after_postgres_crash(unlabeled_archive, postgres):
    worker = unlabeled_archive.start("worker")
    _, client = unlabeled_archive.serve("--workers", 0)
    unlabeled_archive.run("job", "label")
    wait_until(lambda: unlabeled_archive.count_rows("jobs_task WHERE state = 'running'"))
    postgres.stop()
    assert client.get("/health/").status_code == 503
    postgres.start()
    unlabeled_archive.wait_for_jobs()
    assert worker.poll() is None
    assert client.get("/recordings/").status_code == 200
    unlabeled_archive.execute_sql("UPDATE recordings_recording SET access = 'public'")
    wait_until(lambda: client.get("/api/v1/search/?q=threshing").json()["count"])


@on_postgres
def test_duplicate_delivery_is_idempotent(unlabeled_archive, redis):
    unlabeled_archive.start("worker")
    unlabeled_archive.start("worker")
    with Celery(broker=redis.url, set_as_current=False) as sender:
        for _ in range(10):
            sender.send_task("work", args=["batch"], queue="batch")
    wait_until_midway(unlabeled_archive)
    # Simulates a worker that dies after committing an item and before marking its task done.
    unlabeled_archive.execute_sql("UPDATE jobs_task SET state = 'queued' WHERE state = 'done'")
    wait_until(lambda: unlabeled_archive.count_rows("jobs_task WHERE attempt_count > 1"))


def test_concurrent_edits_are_kept_and_relabeled(restored_archive, read_contents):
    def list_suggestions():
        return [row for row in read_contents(restored_archive)["terms"] if row[2] == "suggested"]

    _, client = restored_archive.serve("--workers", 0)
    admin = restored_archive.create_admin_client(client)
    job = admin.post("/api/v1/jobs/", json={"kind": "label"}).json()["id"]
    restored_archive.start("worker")
    edited_titles = {}
    while admin.get(f"/api/v1/jobs/{job}/").json()["state"] in ("queued", "running"):
        for (pk,) in restored_archive.execute_sql(
            f"SELECT item FROM jobs_task WHERE state = 'running' AND job_id = {job}"
        ):
            if pk not in edited_titles and pk > 6:  # The first six recordings are the model's training data.
                edited_titles[pk] = f"Edited {pk}"
                admin.patch(f"/api/v1/recordings/{pk}/", json={"title": edited_titles[pk]}).raise_for_status()
                passage = {"first_word": 0, "end_word": 300}
                admin.post(f"/api/v1/recordings/{pk}/restrictions/", json=passage).raise_for_status()
    restored_archive.wait_for_jobs()
    concurrent_suggestions = list_suggestions()
    restored_archive.run("job", "label", "--wait")
    assert edited_titles
    assert (
        dict(
            restored_archive.execute_sql(
                "SELECT id, title FROM recordings_recording WHERE title LIKE 'Edited%'"
            )
        )
        == edited_titles
    )
    assert concurrent_suggestions == list_suggestions()


@on_sqlite
@pytest.mark.parametrize("damage", ["delete", "corrupt"])
def test_lost_index_and_model_are_rebuilt(restored_archive, read_contents, reference_archive, damage):
    def count_hits():
        return client.get("/api/v1/search/?q=threshing").json().get("count")

    restored_archive.run("job", "reindex", "--wait")
    serve, client = restored_archive.serve("--workers", 0)
    expected = wait_until(count_hits)
    restored_archive.kill(serve)
    for directory in (restored_archive.home / "search", restored_archive.home / "files" / "models"):
        files = [path for path in directory.rglob("*") if path.is_file()]
        assert files
        for path in files:
            path.unlink() if damage == "delete" else path.write_bytes(os.urandom(path.stat().st_size))
    _, client = restored_archive.serve()
    restored_archive.run("job", "label", "--wait")
    restored_archive.wait_for_jobs()
    wait_until(lambda: count_hits() == expected)
    assert read_contents(restored_archive) == read_contents(reference_archive)


CRASHING_WORKER_SCRIPT = """
import os, signal
from archive.config import cli

def kill_on_import(event, arguments):
    if event == "import" and arguments[0] == "archive.recordings.services.segmentation":
        os.kill(os.getpid(), signal.SIGKILL)

import sys
sys.addaudithook(kill_on_import)
sys.argv = ["earmark", "worker"]
cli.main()
"""


@on_sqlite
def test_task_fails_after_max_attempts(unlabeled_archive):
    """The worker is killed when it imports the segmentation service, which only one task needs."""
    unlabeled_archive.run("job", "segment", "--recordings", 9)
    unlabeled_archive.execute_sql(
        "UPDATE jobs_job SET queue = 'uploads' WHERE kind = 'segment'"
    )  # Gives it priority.
    for _ in range(3):
        assert unlabeled_archive.start("-c", CRASHING_WORKER_SCRIPT, program=[sys.executable]).wait(120) == -9
    unlabeled_archive.start("worker")
    [(error,)] = wait_until(
        lambda: unlabeled_archive.execute_sql("SELECT error FROM jobs_task WHERE state = 'failed'")
    )
    assert "died during each of 3 attempts" in error
    unlabeled_archive.execute_sql("DELETE FROM jobs_task WHERE state = 'failed'")


@pytest.fixture
def small_disk(tmp_path):
    def mount_tmpfs(*options):
        return subprocess.run(["mount", "-t", "tmpfs", "-o", ",".join(options), "tmpfs", tmp_path]).returncode

    if not shutil.which("mount") or mount_tmpfs("size=64m"):
        pytest.skip("mounting a tmpfs is not permitted")
    with ExitStack() as stack:
        stack.callback(subprocess.run, ["umount", tmp_path], check=True)
        yield lambda free_bytes: mount_tmpfs(
            "remount", f"size={shutil.disk_usage(tmp_path).used + free_bytes}"
        )


@pytest.mark.parametrize("free_bytes", [200_000, 1_200_000], ids=["in the original", "in the database"])
def test_import_on_full_disk_fails_cleanly(small_disk, tmp_path, interviews_path, free_bytes):
    archive = ArchiveInstance(tmp_path)
    archive.run("token", "admin")
    small_disk(free_bytes)
    result = archive.run("import", interviews_path, check=False)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "full" in result.stderr or "No space left" in result.stderr
    small_disk(50_000_000)
    assert archive.execute_sql("PRAGMA integrity_check") == [("ok",)]
    assert (
        archive.count_rows("recordings_segment") == 12 * archive.count_rows("recordings_recording") < 12 * 40
    )
    archive.run("import", interviews_path)
    assert (archive.count_rows("recordings_recording"), archive.count_rows("recordings_segment")) == (
        40,
        12 * 40,
    )
    assert len([path for path in (tmp_path / "files").rglob("*") if path.is_file()]) == 1
