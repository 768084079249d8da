import json
from dataclasses import asdict

import pytest

from archive.config.cli import run_offline_command
from archive.formats.exceptions import FormatError
from tdt.stories import group_indexes_by_topic, source_files
from tests.support.news import generate_stories, get_reference_groups, group_by_label

STORIES = generate_stories(event_count=8, stories_per_event=6)
STORY_IDS_BY_TOPIC = {
    topic: [STORIES[row].id for row in rows] for topic, rows in group_indexes_by_topic(STORIES).items()
}


def write_json_lines(path, rows):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))


@pytest.fixture
def run_earmark(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    write_json_lines(tmp_path / "news", map(asdict, STORIES))
    write_json_lines(tmp_path / "earlier", map(asdict, generate_stories(seed=1)))
    write_json_lines(
        tmp_path / "topics", ({"id": topic, "examples": ids[:2]} for topic, ids in STORY_IDS_BY_TOPIC.items())
    )

    def run_command(command, output_name=None):
        name, *arguments = command.split()
        run_offline_command(name, arguments)
        output = capfd.readouterr().out
        if output_name:
            return (tmp_path / output_name).write_text(output)
        return [json.loads(line) for line in output.splitlines()]

    return run_command


@pytest.fixture
def corpus(tmp_path):
    """Write `STORIES` as a TDT corpus in two transcriptions. The last story is judged BRIEF for topic 1."""
    directory, file_ids, story_locations = tmp_path / "corpus", [], {}
    directory.mkdir()
    for file in source_files(STORIES):
        file_ids.append(file_id := f"{file[0].date:%Y%m%d}_1830_1900_ABC_WNT")
        words, table = [], ""
        for story in file:
            first_recid, words = len(words) + 1, words + story.text.split()
            story_locations[story.id] = f"{file_id}.tkn {first_recid} {len(words)}"
            table += f"<BOUNDARY docno={story.id} doctype=NEWS Bsec={first_recid} Esec={len(words) + 1} "
            table += f"Brecid={first_recid} Erecid={len(words)}>\n"
        for extension, times in ("tkn", ""), ("asr", " Bsec={} Dur=1"):
            lines = (f"<W recid={n}{times.format(n)}> {word}\n" for n, word in enumerate(words, 1))
            (directory / f"{file_id}.{extension}").write_text("<DOCSET>\n" + "".join(lines))
            (directory / f"{file_id}.{extension}_bnd").write_text(f"<BOUNDSET>\n{table}</BOUNDSET>")
    judgements = [(n, "YES", story) for n, ids in enumerate(STORY_IDS_BY_TOPIC.values(), 1) for story in ids]
    lines = (
        f"<ONTOPIC topicid={n} level={level} docno={s}>\n"
        for n, level, s in [*judgements, (1, "BRIEF", STORIES[-1].id)]
    )
    (directory / "topic_relevance.table").write_text("".join(lines))
    (tmp_path / "detect.ndx").write_text(
        "# DETECTION RECID\n" + "".join(f"{file_id}.asr\n" for file_id in file_ids)
    )
    for topic, ids in enumerate(list(STORY_IDS_BY_TOPIC.values())[:2], 1):
        path, _, end = story_locations[ids[1]].split()
        later_file_ids = file_ids[file_ids.index(path.removesuffix(".tkn")) + 1 :]
        (tmp_path / f"{topic}.ndx").write_text(
            f"# TRACKING RECID TOPIC={topic}\n"
            + "".join(f"# Topic_training_story {story} {story_locations[story]}\n" for story in ids[:2])
            + f"{path} {int(end) + 1}\n"
            + "".join(f"{file_id}.tkn 1\n" for file_id in later_file_ids)
        )
    (tmp_path / "indexes").write_text("1.ndx\n2.ndx\n")


@pytest.mark.parametrize("options", ["", "--train earlier", "--method gac --deferral 100"])
def test_detect_outputs_topic_for_each_story(run_earmark, options):
    rows = run_earmark(f"detect news {options}")
    assert [row["id"] for row in rows] == [story.id for story in STORIES]
    assert group_by_label((row["id"], row["topic"]) for row in rows) == get_reference_groups(STORIES)


@pytest.mark.parametrize("method", ["auto", "knn-a", "knn-b --adapt", "dtree --m-of-n 3 9 --per-source"])
def test_track_outputs_negative_decisions_only_with_all_flag(run_earmark, method):
    positive_rows, all_rows = (
        run_earmark(f"track news --topics topics --method {method} {flag}") for flag in ("", "--all")
    )
    assert positive_rows == [row for row in all_rows if row["decision"]]
    assert 0 < len(positive_rows) < len(all_rows)


def test_empty_input_gives_empty_output(run_earmark, tmp_path):
    write_json_lines(tmp_path / "none", [])
    assert (
        run_earmark("detect none --train none") == run_earmark("track none --topics none --train none") == []
    )


def test_detection_cost_matches_evaluation_plan(run_earmark, tmp_path):
    misassigned_id = next(iter(STORY_IDS_BY_TOPIC.values()))[0]
    write_json_lines(
        tmp_path / "out",
        ({"id": s.id, "topic": "alone" if s.id == misassigned_id else s.topics[0]} for s in STORIES),
    )
    rows = run_earmark("evaluate detect news out --json")
    assert rows[0]["miss"] == pytest.approx(1 / 6 / 8)
    assert rows[0]["cost"] == pytest.approx(0.02 / 48)
    assert rows[0]["normalised_cost"] == pytest.approx(1 / 48)
    assert {(row["source"], row["weighting"]) for row in rows} == {
        (source, weighting) for source in ("all", "Wire", "Radio") for weighting in ("topic", "story")
    }


def test_tracking_is_scored_on_stories_after_examples(run_earmark, tmp_path):
    ids = next(iter(STORY_IDS_BY_TOPIC.values()))
    write_json_lines(tmp_path / "mine", [{"id": "mine", "examples": ids[:2]}])
    write_json_lines(
        tmp_path / "out", ({"topic": "mine", "id": s, "decision": True} for s in (*ids[:3], STORIES[-1].id))
    )
    test_story_count = len(STORIES) - [story.id for story in STORIES].index(ids[1]) - 1
    overall_row = run_earmark("evaluate track news out --topics mine --json")[0]
    assert (overall_row["miss"], overall_row["false_alarm"]) == pytest.approx(
        (3 / 4, 1 / (test_story_count - 4))
    )


@pytest.mark.parametrize("flags", ["--to tdt", "--to tdt-draft", "--to tdt --unit seconds"])
def test_detection_scores_match_after_tdt_round_trip(run_earmark, corpus, flags):
    run_earmark(f"detect detect.ndx --corpus corpus {flags}", output_name="out")
    scored_rows = run_earmark("evaluate detect detect.ndx out --corpus corpus --json")
    assert scored_rows == run_earmark("evaluate detect detect.ndx --corpus corpus --json")
    assert scored_rows[0]["cost"] == 0


@pytest.mark.parametrize("boundaries", ["given", "found"])
def test_tracking_scores_match_after_tdt_round_trip(run_earmark, corpus, boundaries):
    run_earmark(f"track indexes --corpus corpus --to tdt --into out --boundaries {boundaries}")
    scored_rows = run_earmark("evaluate track indexes out/outputs.list --corpus corpus --json")
    assert scored_rows == run_earmark(
        f"evaluate track indexes --corpus corpus --json --boundaries {boundaries}"
    )
    assert (scored_rows[0]["cost"] == 0) == (boundaries == "given")


def test_detection_grid_covers_transcriptions_boundaries_and_deferrals(run_earmark, corpus, tmp_path):
    rows = run_earmark("evaluate detect detect.ndx --corpus corpus --grid --json --plot det.svg")
    assert len({row["condition"] for row in rows}) == 2 * 2 * 3
    assert "automatic transcription, boundaries found, deferral 100" in (tmp_path / "det.svg").read_text()


def test_tracking_grid_stops_at_available_example_count(run_earmark):
    rows = run_earmark("evaluate track news --grid --json --method knn-b")
    assert {row["condition"] for row in rows} == {
        f"stories, boundaries {boundaries}, Nt {count}"
        for boundaries in ("given", "found")
        for count in (1, 2, 4)
    }


@pytest.mark.parametrize(
    ("command", "rows", "message"),
    [
        ("detect bad", [{"id": "a", "text": "x"}] * 2, "2 stories have the id 'a'"),
        ("track news --topics bad", [{"id": "t", "examples": ["nowhere"]}], "'nowhere' is not in the input"),
        ("track news --topics bad", [{"id": "t", "examples": []}], "no examples"),
        ("track news --topics bad", [{"id": "t", "examples": [STORIES[0].id]}] * 2, "listed twice"),
        ("track news --topics topics --adapt", [], "--adapt does not apply"),
        ("track news --topics topics --to tdt", [], "--into"),
        ("track news", [], "--topics"),
        ("detect news --to tdt --unit seconds", [], "has no times"),
        ("evaluate detect news bad", [{"id": STORIES[0].id, "topic": 1}], "no line for story"),
        ("evaluate detect bad", [{"id": "a", "text": "x"}], "`topics`"),
        ("evaluate track news bad", [{"topic": "t", "id": "a", "decision": True}], "not both in the test"),
    ],
)
def test_invalid_input_raises_format_error(run_earmark, tmp_path, command, rows, message):
    write_json_lines(tmp_path / "bad", rows)
    with pytest.raises(FormatError, match=message):
        run_earmark(command)
