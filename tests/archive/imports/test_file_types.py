import gzip
import json

import pytest

from archive.jobs import foreground
from archive.news.models import Story
from archive.recordings.models import Recording
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_silent_wav,
    build_upload,
    get_recording,
    get_text,
)
from tests.support.factories import make_client

TRANSCRIPTS = {"OH-1.txt": FARM_TEXT, "OH-2.txt": HARBOR_TEXT}
SHEETS = {
    "flags": "ID,Title,Name,Date,Transcript,Restrictions\n"
    "OH-1,Harvest,Ada,1975,Yes,\nOH-2,Quay,Ben,1976,Yes,Closed until 2050\n",
    "speaker": "Accession number,Title,Speaker,Date,Transcript,Access\n"
    "OH-1,Harvest,Ada,1975,Typed in full,Open\nOH-2,Quay,Ben,1976,Partly typed,Closed\n",
    "content": "Identifier,Title,Creator,Date,Content,Rights\n"
    "oh_1,Harvest,Ada,1975,Farm life,\noh_2,Quay,Ben,1976,Herring trade,Embargoed until 2050\n",
}
UNMATCHED_TABLE = "ID,Title,Content,Restrictions\nA7,Harvest,Farm life,\nA8,Quay,Herring trade,Closed\n"


def list_access_levels():
    return {(recording.title, recording.access) for recording in Recording.objects.all()}


@pytest.mark.parametrize("sheet", SHEETS.values(), ids=SHEETS)
def test_table_with_rows_matching_files_is_sheet(run_import, sheet):
    run_import(TRANSCRIPTS | {"list.csv": sheet}, "--public")
    assert list_access_levels() == {("Harvest", "public"), ("Quay", "staff")}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", SHEETS["content"].replace(",", "\t").encode("utf-16")),
        ("list.csv.gz", gzip.compress(SHEETS["content"].encode())),
    ],
    ids=["unicode text", "gzip"],
)
def test_sheet_in_other_container_restricts_its_rows(run_import, name, content):
    run_import(TRANSCRIPTS | {name: content}, "--public")
    assert list_access_levels() == {("Harvest", "public"), ("Quay", "staff")}


@pytest.mark.parametrize("path", ["/imports/", "/api/v1/batches/"])
def test_page_and_api_detect_sheet(transactional_db, archivist, path):
    files = [build_upload(*item) for item in (TRANSCRIPTS | {"list.csv": SHEETS["flags"]}).items()]
    make_client(archivist).post(path, {"files": files, "access": "public", "import": ""}, format="multipart")
    foreground.wait_for_jobs(quiet=True)
    assert list_access_levels() == {("Harvest", "public"), ("Quay", "staff")}


def test_table_with_rows_matching_stored_recordings_is_sheet(run_import):
    run_import(TRANSCRIPTS, "--public")
    run_import({"list.csv": SHEETS["content"]}, "--public")
    assert list_access_levels() == {("Harvest", "public"), ("Quay", "staff")}


def test_ambiguous_table_with_restriction_makes_batch_staff_only(run_import):
    result = run_import(TRANSCRIPTS | {"z.csv": UNMATCHED_TABLE}, "--public")
    assert set(Recording.objects.values_list("access", flat=True)) == {"staff"}
    assert "may be a metadata sheet" in result.output


def test_unreadable_table_with_restriction_makes_batch_staff_only(run_import):
    run_import(
        TRANSCRIPTS | {"z.csv": 'Our interviews\nID,Title,Restrictions\nOH-2,"Quay,Closed\n'}, "--public"
    )
    assert get_recording("OH-2").access == "staff"


def test_command_type_option_resolves_ambiguity(run_import):
    run_import(TRANSCRIPTS | {"z.csv": UNMATCHED_TABLE}, "--public", "--type", "z.csv=stories")
    assert (get_recording().access, Story.objects.count()) == ("public", 2)


def test_command_type_option_rejects_non_table(run_import):
    assert run_import(TRANSCRIPTS, "--type", "OH-1.txt=sheet").failed
    assert not Recording.objects.exists()


def test_api_sets_file_type(transactional_db, archivist):
    client = make_client(archivist)
    files = [build_upload("z.csv", UNMATCHED_TABLE), build_upload("OH-1.txt", FARM_TEXT)]
    response = client.post("/api/v1/batches/", {"files": files, "dry_run": True}, format="multipart")
    path = f"/api/v1/batches/{response.data['id']}/"
    foreground.wait_for_jobs(quiet=True)
    table, transcript = client.get(path).data["uploads"]
    assert (table["detected_type"], transcript["detected_type"]) == ("stories", "")
    for item, expected_status in ((transcript, 400), (table, 202)):
        data = {"file_types": [{"upload": item["id"], "file_type": "sheet"}]}
        assert client.post(f"{path}start/", data, format="json").status_code == expected_status
    foreground.wait_for_jobs(quiet=True)
    assert (get_recording("A8").title, Story.objects.count()) == ("Quay", 0)


@pytest.mark.parametrize(
    "table",
    [
        f"id,start,speaker,text\n1,00:00:01,Ada,{FARM_TEXT}\n2,00:00:09,Ben,{SCHOOL_TEXT}\n",
        f"file,speaker,text\n1.wav,Ada,{FARM_TEXT}\n1.wav,Ben,{SCHOOL_TEXT}\n",
    ],
    ids=["line numbers", "repeated file name"],
)
def test_transcript_table_naming_other_file_stays_transcript(run_import, table):
    run_import({"OH-1.csv": table, "1.wav": build_silent_wav(1)})
    assert get_text(get_recording()) == f"{FARM_TEXT} {SCHOOL_TEXT}"


def test_numbered_stories_do_not_match_numeric_accession(run_import):
    run_import({"a.jsonl": json.dumps({"id": "1", "title": "Harvest"})})
    run_import({"news.csv": f"id,title,text\n1,A,{FARM_TEXT}\n2,B,{SCHOOL_TEXT}\n3,C,{HARBOR_TEXT}\n"})
    assert (get_recording("1").title, Story.objects.count()) == ("Harvest", 3)


def test_text_file_with_media_suffix_is_rejected(run_import):
    assert "not in a known audio or video format" in run_import({"fake.mp3": "this is not audio"}).output
    assert not Recording.objects.exists()
