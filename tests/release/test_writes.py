"""Undo, re-import and jobs work on released data. Each test writes to different recordings."""

import json

import pytest

from tests.release.support import (
    PRESENTATION_KEYS,
    ServedArchive,
    drop_suggestions,
    find_differences,
    get_recording_state,
    list_decisions,
)
from tests.support.servers import wait_until

DEMO_NAMESPACE = "https://earmark.example/demo/"


@pytest.fixture(scope="module")
def archive(serve_release):
    with serve_release("database") as served_archive:
        served_archive.start("worker", "--queue", "uploads")
        yield served_archive


def assert_recording_state(archive, expected_state, description):
    actual_state = get_recording_state(archive, expected_state["recording"]["id"])
    # Undo does not reset a recording's review status.
    ignored_keys = PRESENTATION_KEYS | {"review"}
    differences = find_differences(*map(drop_suggestions, (expected_state, actual_state)), ignored_keys)
    assert not differences, "\n".join([description, *differences])


def run_batch_action(archive, batch_id, action):
    archive.post_json(f"batches/{batch_id}/{action}/", {})
    wait_until(lambda: not archive.get_json(f"batches/{batch_id}/")["busy"], 300)
    assert archive.get_json(f"batches/{batch_id}/")["job_errors"] == []


def test_undo_restores_state_before_each_review_change(serve_release, expected):
    with serve_release("database") as archive_without_workers:
        for change in reversed(expected["review_history"]):
            archive_without_workers.post_json(f"changes/{change['change']}/undo/")
            for expected_state in change["before"].values():
                assert_recording_state(archive_without_workers, expected_state, change["kind"])


@pytest.mark.parametrize("name", ["transcript", "index", "sheet", "media"])
def test_undo_restores_state_before_reimport(archive, expected, name):
    batch = expected["undoable_batches"][name]
    run_batch_action(archive, batch["batch"], "undo")
    assert_recording_state(archive, batch["before"], name)


@pytest.mark.parametrize(("name", "expected_status"), [("new_batch", 404), ("edited_batch", 200)])
def test_undo_deletes_only_unedited_recordings(archive, expected, name, expected_status):
    run_batch_action(archive, expected[name]["batch"], "undo")
    response = archive.send_request("GET", f"recordings/{expected[name]['recording']}/")
    assert response.status_code == expected_status


def test_draft_batch_imports(archive, expected):
    run_batch_action(archive, expected["draft_batch"], "start")
    [row] = archive.get_json(f"batches/{expected['draft_batch']}/report/")["results"]
    assert archive.get_json(f"recordings/{row['recording']}/")["accession"] == "DRAFT-1"


@pytest.mark.parametrize("name", ["interviews.jsonl", "news.jsonl", "STABLE-1.vtt", "stable.csv"])
def test_reimport_reports_unchanged(archive, release_directory, name):
    rows = archive.import_file(release_directory / "inputs" / name)
    assert {row["result"] for row in rows} == {"unchanged"}


def test_reimport_keeps_edited_fields(archive, release_directory, tmp_path):
    lines = (release_directory / "inputs" / "interviews.jsonl").read_text(encoding="utf-8").splitlines()
    path = tmp_path / "revised.jsonl"
    path.write_text(
        json.dumps(json.loads(lines[1]) | {"title": "A revised title", "rights": "Revised rights"})
    )
    archive.import_file(path)
    recording = archive.get_json("recordings/2/")
    assert recording["title"] == "Walter Pruitt: a title edited by staff"
    assert recording["rights"] == "Revised rights"


def test_thesaurus_import_keeps_edited_terms(archive, release_directory):
    archive.run("thesaurus", "import", release_directory / "inputs" / "thesaurus.ttl")
    term = archive.get_json("thesaurus/terms/22/")
    assert (term["label"], term["scope_note"]) == ("Threshing days", "Edited by staff.")


def test_new_story_joins_released_topic_and_follow(archive, expected, release_directory, tmp_path):
    lines = (release_directory / "inputs" / "news.jsonl").read_text(encoding="utf-8").splitlines()
    path, last_date = tmp_path / "later.jsonl", json.loads(lines[-1])["date"]
    path.write_text(json.dumps(json.loads(lines[0]) | {"id": "LATER-1", "file": "later", "date": last_date}))
    archive.run("import", "--public", path)

    def has_new_story(**filters):
        stories = archive.get_json("stories/", "searcher", **filters)["results"]
        return "LATER-1" in [story["source_id"] for story in stories]

    wait_until(lambda: has_new_story(topic=expected["flood_topic"]), 300)
    wait_until(lambda: has_new_story(follow=expected["follow"]), 300)


@pytest.mark.parametrize("source", ["database", "backup"])
def test_withdrawn_id_is_not_reused(serve_release, expected, tmp_path, source):
    path = tmp_path / "later.txt"
    path.write_text("We threshed the barley in August.")
    with serve_release(source) as upgraded_archive:
        [row] = upgraded_archive.import_file(path)
    assert row["recording"] > expected["withdrawn_recording"]


def test_jsonl_export_imports(expected, release_directory, tmp_path):
    def summarize_recording(state):
        return {
            "recording": {
                key: state["recording"][key] for key in ("title", "narrator", "date", "word_count")
            },
            "units": state["transcript"]["units"],
            "segments": [
                [segment["title"], segment["first_word"], segment["end_word"]]
                for segment in state["segments"]
            ],
            # A term that staff added is absent from the thesaurus file that the new archive imports.
            "decisions": [
                [decision for decision in list_decisions(segment) if decision[0].startswith(DEMO_NAMESPACE)]
                for segment in state["segments"]
            ],
            "restrictions": [[row["first_word"], row["end_word"]] for row in state["restrictions"]],
        }

    responses = expected["responses"]["admin"]
    with ServedArchive(tmp_path) as archive:
        archive.run("thesaurus", "import", release_directory / "inputs" / "thesaurus.ttl")
        archive.run("import", "--public", release_directory / "export.jsonl")
        archive.start_server({"admin": archive.run("token", "admin").stdout.strip()})
        ids = {row["accession"]: row["id"] for row in archive.get_json("recordings/")["results"]}
        for path in [key.removesuffix("files/") for key in responses if key.endswith("/files/")]:
            expected_state = {
                "recording": responses[path],
                "segments": responses[path + "segments/"]["results"],
                "transcript": responses[path + "transcript/"],
                "restrictions": responses[path + "restrictions/"]["results"],
            }
            actual_state = get_recording_state(archive, ids[responses[path]["accession"]])
            summaries = map(summarize_recording, (expected_state, actual_state))
            assert find_differences(*summaries, path=path) == []
        for accession in ("DEMO-003", "DEMO-004"):
            response = archive.send_request("GET", f"recordings/{ids[accession]}/transcript/", "anonymous")
            assert response.status_code == 404
