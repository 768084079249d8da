"""No id is issued twice, across backup, restore, move and upgrade."""

import json
import shutil
from zipfile import ZipFile

import pytest

from tests.archive.imports.samples import FARM_TEXT, HARBOR_TEXT, SCHOOL_TEXT, build_jsonl, build_silent_wav
from tests.support.processes import ArchiveInstance

TABLES = ("recordings_recording", "recordings_segment", "recordings_mediapart")
DELETE_LAST = (
    "from archive.imports.services.deletion import *; delete_recording(Recording.objects.latest('pk'), None)"
)


def import_recording(archive, directory, accession, text):
    """Return the id of the new recording, and its highest segment and part ids."""
    (directory / f"{accession}.jsonl").write_text(build_jsonl(accession, text))
    (directory / f"{accession}.wav").write_bytes(build_silent_wav(1))
    archive.run("import", *directory.glob(f"{accession}.*"))
    return [archive.execute_sql(f"SELECT max(id) FROM {table}")[0][0] for table in TABLES]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """An archive whose newest recording is deleted."""
    archive, directory = ArchiveInstance(tmp_path_factory.mktemp("source")), tmp_path_factory.mktemp("input")
    import_recording(archive, directory, "OH-1", FARM_TEXT)
    archive.deleted_ids = import_recording(archive, directory, "OH-2", HARBOR_TEXT)
    archive.run("shell", "--no-imports", "-c", DELETE_LAST)
    archive.backup_path = archive.run("backup", directory).stdout.strip()
    return archive


def remove_optional_manifest_fields(path, output_path):
    with ZipFile(path) as source, ZipFile(output_path, "w") as target:
        manifest = json.loads(source.read("manifest.json"))
        del manifest["last_ids"], manifest["includes_files"]
        for name in manifest["sha256"]:
            target.writestr(name, source.read(name))
        target.writestr("manifest.json", json.dumps(manifest))
    return output_path


@pytest.mark.parametrize(("database", "has_last_ids"), [("postgres", True), ("sqlite", False)])
def test_restore_does_not_reuse_ids(source, create_archive, tmp_path, database, has_last_ids):
    path = source.backup_path
    archive = create_archive(database)
    archive.run(
        "restore", path if has_last_ids else remove_optional_manifest_fields(path, tmp_path / "old.zip")
    )
    new_ids = import_recording(archive, tmp_path, "OH-3", SCHOOL_TEXT)
    # The id after a deleted one may have been issued after the backup was written.
    assert all(
        new_id > deleted_id + 1 for new_id, deleted_id in zip(new_ids, source.deleted_ids, strict=True)
    )


def test_move_continues_ids_and_deletion_removes_sqlite_copy(source, create_archive, tmp_path):
    archive = create_archive("postgres")
    shutil.copytree(source.home, archive.home, dirs_exist_ok=True)
    archive.run("move")
    assert import_recording(archive, tmp_path, "OH-3", SCHOOL_TEXT) == [pk + 1 for pk in source.deleted_ids]
    [copy_path] = archive.home.glob("*.sqlite3")
    assert copy_path.name.startswith("before-move-")
    shutil.copy(copy_path, archive.home / "archive.sqlite3")  # Where an earlier release's `move` left it.
    archive.run(
        "shell", "--no-imports", "-c", f"{DELETE_LAST}; delete_recording(Recording.objects.get(), None)"
    )
    archive.run("shell", "--no-imports", "-c", "from archive.jobs.foreground import *; wait_for_jobs()")
    assert list(archive.home.glob("*.sqlite3*")) == []


def test_migration_that_rebuilds_table_keeps_sequence(source, create_archive):
    archive = create_archive("sqlite")
    shutil.copytree(source.home, archive.home, dirs_exist_ok=True)
    archive.run("migrate", "axes", "0008")
    archive.execute_sql("DELETE FROM sqlite_sequence WHERE name = 'axes_accesslog'")
    archive.execute_sql("INSERT INTO sqlite_sequence VALUES ('axes_accesslog', 50)")
    archive.run("migrate")
    assert archive.execute_sql("SELECT seq FROM sqlite_sequence WHERE name = 'axes_accesslog'") == [(50,)]
