import json
import stat
import threading
from pathlib import Path
from zipfile import ZipFile

import pytest


def read_tables(path):
    with ZipFile(path) as zip_file:
        return {
            name: list(map(json.loads, zip_file.open(name)))
            for name in zip_file.namelist()
            if name.startswith("tables/")
        }


def read_files(path):
    with ZipFile(path) as zip_file:
        return {name: zip_file.read(name) for name in zip_file.namelist() if name.startswith("files/")}


def rewrite_zip(path, target, transform):
    with ZipFile(path) as source, ZipFile(target, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, transform(name, source.read(name)))
    return target


def test_restore_preserves_rows_and_files(restored_archive, backup_path, interviews_path):
    second_backup_path = restored_archive.run("backup").stdout.strip()
    assert read_tables(second_backup_path) == read_tables(backup_path)
    assert read_files(second_backup_path) == read_files(backup_path)
    assert interviews_path.read_bytes() in read_files(backup_path).values()
    assert stat.S_IMODE(Path(second_backup_path).stat().st_mode) == 0o600
    restored_archive.run("job", "label", "--recordings", 1, "--wait")  # New rows get new ids.


def test_backup_during_writes_is_consistent(restored_archive, create_archive):
    _, client = restored_archive.serve("--workers", 0)
    admin, stop = restored_archive.create_admin_client(client), threading.Event()

    def toggle_access():
        while not stop.is_set():
            for access in ("staff", "public"):
                admin.patch("/api/v1/recordings/1/", json={"access": access}).raise_for_status()

    [(before,)] = restored_archive.execute_sql("SELECT revision FROM recordings_recording WHERE id = 1")
    writer = threading.Thread(target=toggle_access)
    writer.start()
    path = restored_archive.run("backup").stdout.strip()
    stop.set()
    writer.join()
    copy = create_archive("sqlite")
    copy.run("restore", path)
    [(revision,)] = copy.execute_sql("SELECT revision FROM recordings_recording WHERE id = 1")
    assert (
        revision - before
        == copy.count_rows("accounts_auditlogentry WHERE \"user\" = 'admin' AND change LIKE 'access%'")
        > 0
    )


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda name, data: data.replace(b"threshing", b"thrashing"), "does not match its checksum"),
        (lambda name, data: data.replace(b'"format":1', b'"format":2'), "a later release"),
        (lambda name, data: data[:-9] if name == "manifest.json" else data, "is damaged"),
    ],
    ids=["altered", "newer", "cut short"],
)
def test_invalid_backup_is_rejected_before_writing(backup_path, create_archive, tmp_path, transform, message):
    archive = create_archive("sqlite")
    result = archive.run("restore", rewrite_zip(backup_path, tmp_path / "bad.zip", transform), check=False)
    assert result.returncode == 1
    assert message in result.stderr
    assert not archive.count_rows("sqlite_master")
    assert not (archive.home / "files").exists()


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_restore_replaces_only_unused_archive(
    backup_path, create_archive, reference_archive, read_contents, database
):
    archive = create_archive(database)
    archive.run("token", "admin")
    archive.run("restore", backup_path)
    assert "in use" in archive.run("restore", backup_path, check=False).stderr
    assert read_contents(archive) == read_contents(reference_archive)


def test_move_from_sqlite_to_postgres_preserves_data(
    backup_path, create_archive, get_restored_template, postgres
):
    archive = create_archive("sqlite", get_restored_template("sqlite"))
    serve, _ = archive.serve("--workers", 0)
    archive.env["DATABASE_URL"] = postgres.create_database()
    assert "Stop `earmark serve` first" in archive.run("move", check=False).stderr
    archive.kill(serve)
    archive.run("move")
    moved = archive.run("backup").stdout.strip()
    assert (read_tables(moved), read_files(moved)) == (read_tables(backup_path), read_files(backup_path))


def test_upgrade_keeps_database_copy(create_archive):
    archive = create_archive("sqlite")
    archive.run("token", "admin")
    archive.run("migrate", "sessions", "zero")
    archive.run("token", "admin")
    [copy] = archive.home.glob("before-upgrade-*.sqlite3")
    assert archive.count_rows("django_session") == 0
    copy.replace(archive.home / "archive.sqlite3")
    assert archive.count_rows("accounts_token") == 1
    assert not archive.count_rows("sqlite_master WHERE name = 'django_session'")


def test_restore_of_backup_without_files_reports_absent_files(reference_archive, create_archive, tmp_path):
    path = reference_archive.run("backup", "--no-files", tmp_path).stdout.strip()
    assert (
        "--no-files, so media and original files are absent"
        in create_archive("sqlite").run("restore", path).stderr
    )


def test_next_command_deletes_partial_file_of_killed_backup(reference_archive, tmp_path):
    script = (
        "import os; from django.core.management import call_command; "
        f"os.fsync = lambda descriptor: os.kill(os.getpid(), 9); call_command('backup', {str(tmp_path)!r})"
    )
    assert reference_archive.run("shell", "--no-imports", "-c", script, check=False).returncode == -9
    [partial_path] = tmp_path.iterdir()
    assert partial_path.stat().st_size > 0
    reference_archive.run("shell", "--no-imports", "-c", "pass")
    assert list(tmp_path.iterdir()) == []


def test_start_deletes_only_database_copies_older_than_a_deletion(create_archive):
    archive = create_archive("sqlite")
    archive.run("token", "admin")
    archive.execute_sql(
        "INSERT INTO recordings_tombstone (deleted_at, reason, was_public, accession_digest) "
        "VALUES ('2020-06-01 12:00:00', 'deleted', false, '')"
    )
    for name in ("20200101-000000.sqlite3", "20200102-000000.partial", "20201231-000000.sqlite3"):
        (archive.home / f"before-upgrade-{name}").touch()
    archive.run("token", "admin")
    assert [path.name for path in archive.home.glob("before-*")] == ["before-upgrade-20201231-000000.sqlite3"]
