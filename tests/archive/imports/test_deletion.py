import json

import pytest

from archive.formats.readers.dispatch import is_sheet, read_records
from archive.recordings.models import Recording
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_jsonl,
    build_upload,
    get_recording,
    list_stored_files,
)
from tests.support.factories import make_client

TEXT_BY_ACCESSION = {"OH-1": HARBOR_TEXT, "OH-2": FARM_TEXT, "OH-3": SCHOOL_TEXT}
INTERVIEWS_JSONL = "".join(build_jsonl(accession, text) for accession, text in TEXT_BY_ACCESSION.items())


def build_stories_jsonl(*accessions):
    return "".join(
        json.dumps({"id": accession, "file": accession, "text": TEXT_BY_ACCESSION[accession]}) + "\n"
        for accession in accessions
    )


def delete_via_api(accession, user):
    return make_client(user).delete(f"/api/v1/recordings/{get_recording(accession).pk}/")


def is_stored(word, home):
    return any(word.encode() in path.read_bytes() for path in list_stored_files(home))


def read_source_file(accession, name, user):
    response = make_client(user).get(f"/originals/{get_recording(accession).source_files.get(name=name).pk}/")
    return read_records(response.filename, response.getvalue())


@pytest.mark.parametrize(
    "content", [INTERVIEWS_JSONL, build_stories_jsonl(*TEXT_BY_ACCESSION)], ids=["interviews", "news"]
)
def test_other_recordings_retain_their_records_after_each_deletion(run_import, archivist, home, content):
    run_import({"all.jsonl": content})
    imported_records = read_records("all.jsonl", content.encode())
    shared_files = delete_via_api("OH-1", archivist).data["shared_files"]
    assert shared_files == [
        {"name": "all.jsonl", "whole": False, "kept_for": ["OH-2", "OH-3"], "lost_to": []}
    ]
    assert not is_stored("herring", home)
    assert read_source_file("OH-2", "all.jsonl", archivist) == imported_records[1:]
    delete_via_api("OH-2", archivist)
    assert not is_stored("threshed", home)
    assert read_source_file("OH-3", "all.jsonl", archivist) == imported_records[2:]
    assert delete_via_api("OH-3", archivist).status_code == 204
    assert not list_stored_files(home)


def test_other_recordings_retain_their_sheet_rows(run_import, archivist, home):
    sheet = "Tape,Who,Donor\noh 1,Ada,Quayle\nOH_2,Bo,Thorne\n"
    run_import({"OH-1.txt": HARBOR_TEXT, "OH-2.txt": FARM_TEXT})
    run_import({"s.csv": sheet}, "--column", "Tape=id", "--column", "Who=narrator")
    delete_via_api("OH-1", archivist)
    assert not is_stored("Quayle", home)
    [row] = read_source_file("OH-2", "s.csv", archivist)
    assert (row.id, row.narrator, row.extra) == ("OH-2", "Bo", {"Donor": "Thorne"})


def test_deleted_stories_are_erased_from_later_file(run_import, archivist, home):
    run_import({"monday.jsonl": build_stories_jsonl("OH-1")})
    run_import({"week.jsonl": build_stories_jsonl("OH-1", "OH-2")})
    delete_via_api("OH-1", archivist)
    assert not is_stored("herring", home)
    assert is_stored("threshed", home)


def test_deleting_duplicate_retains_shared_file(run_import, archivist, home):
    run_import({"OH-1.txt": FARM_TEXT})
    run_import({"copy.txt": FARM_TEXT})
    [shared_file] = delete_via_api("copy", archivist).data["shared_files"]
    assert (shared_file["whole"], shared_file["kept_for"]) == (True, ["OH-1"])
    assert [path.read_text() for path in list_stored_files(home)] == [FARM_TEXT]


def test_file_paired_with_wrong_recording_is_deleted(run_import, archivist, home):
    run_import({"OH-1.txt": HARBOR_TEXT, "OH-2.txt": HARBOR_TEXT})
    replacement_data = {"file": build_upload("right.txt", FARM_TEXT), "confirm_replacement": True}
    make_client(archivist).post(
        f"/api/v1/recordings/{get_recording('OH-2').pk}/files/", replacement_data, format="multipart"
    )
    [shared_file] = delete_via_api("OH-1", archivist).data["shared_files"]
    assert shared_file["lost_to"] == ["OH-2"]
    assert not is_stored("herring", home)
    assert "Not stored" in make_client(archivist).get(f"/recordings/{get_recording('OH-2').pk}/files/").text
    assert (
        make_client(archivist)
        .get(f"/originals/{get_recording('OH-2').source_files.get(file='').pk}/")
        .status_code
        == 404
    )


def test_confirmation_page_lists_recordings_of_large_file_without_parsing(run_import, archivist, monkeypatch):
    run_import({"all.jsonl": INTERVIEWS_JSONL})
    monkeypatch.setattr("archive.imports.services.deletion.MAX_PREVIEW_BYTES", 10)
    assert (
        "is shared with OH-2, OH-3"
        in make_client(archivist).get(f"/recordings/{get_recording().pk}/withdraw/").text
    )


def test_confirmation_page_previews_effect_on_shared_file(run_import, archivist):
    run_import({"all.jsonl": INTERVIEWS_JSONL})
    client, url = make_client(archivist), f"/recordings/{get_recording().pk}/withdraw/"
    assert all(text in client.get(url).text for text in ("all.jsonl", "OH-2, OH-3", "extract"))
    client.post(url, {"accession": "OH-2"}, format="multipart")
    assert Recording.objects.count() == 3
    client.post(url, {"accession": "OH-1"}, format="multipart")
    assert "extract" in client.get(f"/recordings/{get_recording('OH-2').pk}/files/").text
    [source_file] = client.get(f"/api/v1/recordings/{get_recording('OH-2').pk}/files/").data["results"]
    assert (source_file["is_kept"], source_file["is_extract"]) == (True, True)


@pytest.mark.parametrize("flags", [(), ("--type", "list.csv=sheet")], ids=["detected", "explicit"])
def test_shared_table_is_parsed_as_its_stored_file_type(run_import, archivist, home, flags):
    """Without the other files of its batch, this sheet would be detected as news stories."""
    sheet = "Identifier,Title,Date,Content\nOH-1,Quay,1975,Quayle family\nOH-2,Harvest,1976,Farm life\n"
    assert not is_sheet("list.csv", sheet.encode())
    run_import({"OH-1.txt": HARBOR_TEXT, "OH-2.txt": FARM_TEXT, "list.csv": sheet}, *flags)
    delete_via_api("OH-1", archivist)
    assert not is_stored("Quayle", home)
    [row] = read_source_file("OH-2", "list.csv", archivist)
    assert (row.id, row.title, row.extra) == ("OH-2", "Harvest", {"Content": "Farm life"})
