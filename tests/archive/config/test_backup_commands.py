import json
import os
from io import StringIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command

from archive.config.backup import dump
from archive.imports.models import SourceFile
from archive.imports.services import deletion
from tests.archive.imports.samples import FARM_TEXT, HARBOR_TEXT, build_jsonl, get_recording


def run_command(*arguments):
    return call_command(*map(str, arguments), stdout=StringIO(), stderr=StringIO())


def read_stored_files(path):
    with ZipFile(path) as zip_file:
        return b"".join(zip_file.read(name) for name in zip_file.namelist() if name.startswith("files/"))


@pytest.fixture(autouse=True)
def two_recordings_from_one_file(transactional_db, tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "all.jsonl"
    path.write_text(build_jsonl("OH-1", HARBOR_TEXT) + build_jsonl("OH-2", FARM_TEXT))
    run_command("import", path)


def test_trailing_separator_creates_directory_and_each_backup_has_its_own_file(tmp_path):
    paths = {Path(run_command("backup", f"{tmp_path}/new/")) for _ in range(3)}
    assert paths == set((tmp_path / "new").iterdir())
    assert len(paths) == 3


@pytest.mark.parametrize("suffix", ["", "/"])
def test_backup_does_not_replace_other_file(tmp_path, suffix):
    (tmp_path / "thesis.docx").write_text("Chapter 1")
    with pytest.raises(CommandError, match=r"thesis\.docx"):
        run_command("backup", f"{tmp_path}/thesis.docx{suffix}")
    assert (tmp_path / "thesis.docx").read_text() == "Chapter 1"


def test_backup_replaces_earlier_backup_unless_files_would_be_lost(tmp_path):
    path = tmp_path / "nightly.zip"
    run_command("backup", "--no-files", path)
    assert "--no-files" in run_command("restore", "--verify", path)
    run_command("backup", path)
    with pytest.raises(CommandError, match="would lose"):
        run_command("backup", "--no-files", path)
    assert "is whole" in run_command("restore", "--verify", path)


def test_backup_restarts_after_concurrent_deletion(tmp_path, monkeypatch):
    write_files = dump.BackupWriter.write_files
    recording = get_recording("OH-1")

    def delete_then_write_files(writer):
        deletion.delete_recording(recording, None)
        write_files(writer)

    monkeypatch.setattr(dump.BackupWriter, "write_files", delete_then_write_files)
    path = run_command("backup", tmp_path)
    assert b"threshed" in read_stored_files(path)
    assert b"herring" not in read_stored_files(path)
    assert "is whole" in run_command("restore", "--verify", path)


def test_backup_fails_without_output_after_max_attempts(tmp_path, monkeypatch):
    def raise_stale_snapshot(writer):
        raise dump.StaleSnapshotError

    monkeypatch.setattr(dump.BackupWriter, "write_files", raise_stale_snapshot)
    with pytest.raises(ValidationError, match="no backup was written"):
        run_command("backup", tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_verify_fails_for_file_missing_from_storage(tmp_path):
    default_storage.delete(name := SourceFile.objects.first().file.name)
    with pytest.raises(CommandError, match=name):
        run_command("restore", "--verify", run_command("backup", tmp_path))


def test_verify_fails_for_file_missing_from_zip_and_manifest(tmp_path):
    with ZipFile(run_command("backup", tmp_path)) as source, ZipFile(tmp_path / "cut.zip", "w") as target:
        manifest = json.loads(source.read("manifest.json"))
        manifest["sha256"] = {
            name: value for name, value in manifest["sha256"].items() if "files/" not in name
        }
        for name in manifest["sha256"]:
            target.writestr(name, source.read(name))
        target.writestr("manifest.json", json.dumps(manifest))
    with pytest.raises(CommandError, match="incomplete"):
        run_command("restore", "--verify", tmp_path / "cut.zip")


def test_backup_deletes_only_stale_partial_directories(tmp_path):
    stale, recent = tmp_path / ".earmark-backup-stale", tmp_path / ".earmark-backup-recent"
    for directory in (stale, recent):
        directory.mkdir()
        (directory / "earmark.zip").write_text("partial")
    for path in (stale / "earmark.zip", stale):
        os.utime(path, (0, 0))
    run_command("backup", tmp_path)
    assert (stale.exists(), recent.exists()) == (False, True)
