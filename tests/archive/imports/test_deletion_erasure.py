"""Erasure of a deleted recording from batches, logs and other recordings' source files."""

import pytest
from django.core.files.storage import FileSystemStorage

from archive.accounts.models import AuditLogEntry
from archive.imports.models import ImportBatch, Upload
from archive.imports.services import batches, deletion
from archive.jobs import foreground
from archive.jobs.models import Job
from archive.recordings.models import (
    Collection,
    PendingFileDeletion,
    Recording,
    Tombstone,
    is_deleted_accession,
)
from archive.recordings.services import deletion as recordings_deletion
from archive.recordings.services import metadata
from archive.recordings.services.deletion import IdentifierMatcher, list_identifiers
from tests.archive.imports.samples import FARM_TEXT, HARBOR_TEXT, build_jsonl, build_upload, get_recording
from tests.support.factories import make_client, make_recording


def read_storage(home):
    return b"".join(path.read_bytes() for path in (home / "files").rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ada_holm.docx", "[deleted].docx"),
        ("Holm, Ada/AdaHolm 2.mp3", "[deleted]/[deleted] 2.mp3"),
        ("oh_1 and OH-12", "[deleted] and OH-12"),
        ("holm and Holmes, row 7", "[deleted] and Holmes, row 7"),
    ],
)
def test_matcher_erases_whole_identifiers(text, expected):
    identifiers = list_identifiers(Recording(accession="OH-1", narrator="Ada Holm", title="7"))
    assert IdentifierMatcher(identifiers).erase_value(text) == expected


def test_batch_retains_only_file_names_of_other_recordings(transactional_db, archivist):
    files = [build_upload("Ada Holm.txt", HARBOR_TEXT), build_upload("Bo Berg.txt", FARM_TEXT)]
    batches.start_batch(batches.create_batch(files, archivist), dry_run=False)
    foreground.wait_for_jobs(quiet=True)
    deletion.delete_recording(get_recording("Ada Holm"), archivist)
    assert ImportBatch.objects.get().name == "[deleted] and 1 more"
    assert list(Upload.objects.values_list("name", flat=True)) == ["Bo Berg.txt"]
    assert not Job.objects.filter(tasks__name__contains="Holm").exists()
    deletion.delete_recording(get_recording("Bo Berg"), archivist)
    assert not ImportBatch.objects.exists()


def test_draft_batch_loses_sheet_and_becomes_staff_only(run_import, archivist, home):
    run_import({"OH-1.txt": HARBOR_TEXT})
    sheet = build_upload(
        "sheet.csv", "Accession number,Narrator,Access\nOH-1,Quayle,public\nOH-2,Bo,closed\n"
    )
    draft = batches.create_batch([sheet, build_upload("OH-2.txt", FARM_TEXT)], archivist, access="public")
    deletion.delete_recording(get_recording("OH-1"), archivist)
    assert b"Quayle" not in read_storage(home)
    batches.start_batch(draft, dry_run=False)
    foreground.wait_for_jobs(quiet=True)
    assert list(Recording.objects.values_list("accession", "access")) == [("OH-2", "staff")]


def test_skipped_sheet_row_is_removed_from_shared_source_file(run_import, archivist, home):
    run_import({"sheet.csv": "Accession number,Narrator\nOH-1,Quayle\nOH-2,Thorne\n", "OH-2.txt": FARM_TEXT})
    run_import({"OH-1.txt": HARBOR_TEXT})
    deletion.delete_recording(get_recording("OH-1"), archivist)
    assert b"Quayle" not in read_storage(home)
    assert b"Thorne" in read_storage(home)


def test_deletion_conflicts_with_running_import(run_import, archivist):
    batch = run_import({"OH-1.txt": HARBOR_TEXT}).batch
    ImportBatch.objects.filter(pk=batch.pk).update(job=Job.objects.create(kind="import", state="running"))
    assert make_client(archivist).delete(f"/api/v1/recordings/{get_recording().pk}/").status_code == 409
    assert get_recording().source_files.get().is_stored
    assert not Tombstone.objects.exists()


def test_tombstone_replaces_accession_number_in_log(run_import, archivist):
    run_import({"OH-1.txt": HARBOR_TEXT}, "--public")
    recording = get_recording()
    recording_id = recording.pk
    metadata.set_access(recording, archivist, access="staff")
    deletion.delete_recording(recording, archivist)
    tombstone = Tombstone.objects.get()
    assert (tombstone.recording_id, tombstone.reason, tombstone.was_public) == (recording_id, "deleted", True)
    assert not AuditLogEntry.objects.filter(subject__contains="OH-1").exists()
    assert AuditLogEntry.objects.filter(subject=f"deleted recording {recording_id}").count() == 3
    AuditLogEntry.objects.all().delete()
    run_import({"oh-1.txt": HARBOR_TEXT}, "--public")
    assert Recording.objects.get().access == "staff"
    assert not is_deleted_accession("OH-12")


@pytest.mark.parametrize(
    ("description", "other_recording_count", "is_deleted"),
    [("", 0, True), ("", 1, False), ("Farm life", 0, False), ("Given by Ada Holm", 0, True)],
)
def test_emptied_collection_is_deleted_unless_configured(db, description, other_recording_count, is_deleted):
    collection = Collection.objects.create(name="Papers", description=description)
    for _ in range(other_recording_count):
        make_recording(FARM_TEXT, collection=collection)
    deletion.delete_recording(make_recording(HARBOR_TEXT, collection=collection, narrator="Ada Holm"), None)
    assert Collection.objects.filter(name="Papers").exists() != is_deleted


def test_file_deletion_is_retried_after_storage_error(run_import, home, monkeypatch):
    run_import({"OH-1.jsonl": build_jsonl("OH-1", HARBOR_TEXT)})

    def raise_storage_error(self, name):
        raise PermissionError(name)

    with monkeypatch.context() as patch:
        patch.setattr(FileSystemStorage, "delete", raise_storage_error)
        deletion.delete_recording(get_recording(), None)
    assert b"herring" in read_storage(home)
    recordings_deletion.delete_pending_files()
    assert read_storage(home) == b""
    assert not PendingFileDeletion.objects.exists()
