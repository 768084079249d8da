import json
from pathlib import Path

import pytest

from archive.config.cli import run_offline_command
from archive.formats.exceptions import FormatError
from classify import METHODS

THESAURUS = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:work> a skos:Concept ; skos:prefLabel "occupations" .
<urn:farm> a skos:Concept ; skos:prefLabel "farming" ; skos:broader <urn:work> .
<urn:mill> a skos:Concept ; skos:prefLabel "sawmills $\\\\x$" ; skos:broader <urn:work> .
<urn:troy> a skos:Concept, <http://purl.org/dc/terms/Location> ; skos:prefLabel "Troy" .
"""
SEGMENTS = [
    ("Ada: We cut oats and barley.", ["urn:farm", "urn:troy"]),
    ("Ada: The whistle blew and the planer ran.", ["urn:mill"]),
    ("Ada: Well, that was that.", []),
]


def write_json_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def make_recordings(count, segments=SEGMENTS):
    return [
        {
            "id": f"r{r}",
            "segments": [
                {"id": f"r{r}-{n}", "text": text, "labels": uris} for n, (text, uris) in enumerate(segments)
            ],
        }
        for r in range(count)
    ]


@pytest.fixture
def run_earmark(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("terms.ttl").write_text(THESAURUS)
    write_json_lines("train.jsonl", make_recordings(6, [*SEGMENTS, ("Ada: It snowed.", ["urn:work"])]))
    write_json_lines("input.jsonl", make_recordings(2))

    def run_command(command_line):
        name, *arguments = command_line.split()
        run_offline_command(name, [*arguments, "--thesaurus", "terms.ttl"])
        return capsys.readouterr()

    return run_command


def parse_output(result):
    return [json.loads(line) for line in result.out.splitlines()]


@pytest.mark.parametrize("method", METHODS)
def test_classify_ranks_every_segment_in_input_order(run_earmark, method):
    output_rows = parse_output(run_earmark(f"classify input.jsonl --train train.jsonl --method {method}"))
    assert [row["id"] for row in output_rows] == [f"r{r}-{n}" for r in range(2) for n in range(3)]
    assert output_rows[1]["terms"][0]["uri"] == "urn:mill"


def test_classify_without_training_outputs_full_ranking(run_earmark):
    result = run_earmark("classify input.jsonl --method knn")
    assert {len(row["terms"]) for row in parse_output(result)} == {4}
    assert "using auto" in result.err


def test_speech_sample_excludes_input_labels(run_earmark):
    write_json_lines(
        "long.jsonl", make_recordings(9, [("The whistle blew and the planer ran. " * 30, ["urn:farm"])])
    )
    result = run_earmark("classify long.jsonl --train train.jsonl")
    assert "treating them as summaries" in result.err
    assert parse_output(result)[0]["terms"][0]["uri"] == "urn:mill"


def test_unknown_labels_raise_if_all_and_warn_if_some(run_earmark):
    write_json_lines("other.jsonl", make_recordings(1, [("oats", ["urn:unknown"])]))
    with pytest.raises(FormatError, match=r"other\.jsonl: .* such as urn:unknown"):
        run_earmark("classify input.jsonl --train other.jsonl")
    write_json_lines("other.jsonl", make_recordings(1, [("oats", ["urn:unknown", "urn:farm"])]))
    assert "lacks 1 of the 2 terms" in run_earmark("classify input.jsonl --train other.jsonl").err


def test_evaluate_scores_output_against_reference(run_earmark):
    write_json_lines(
        "output.jsonl",
        [{"id": f"r{r}-{n}", "terms": [{"uri": "urn:farm"}]} for r in range(2) for n in range(2)],
    )
    output_rows = parse_output(run_earmark("evaluate classify input.jsonl output.jsonl --json"))
    assert [(row["facet"], row["mean"], row["segments"]) for row in output_rows] == [
        ("concept", 0.5, 4),
        ("place", 0, 2),
    ]


def test_evaluate_rejects_output_with_missing_segment(run_earmark):
    write_json_lines("output.jsonl", [{"id": "r0-0", "terms": []}])
    with pytest.raises(FormatError, match="no ranking for segment r0-1"):
        run_earmark("evaluate classify input.jsonl output.jsonl")


def test_experiment_prints_tables_and_saves_figures(run_earmark):
    output = run_earmark("evaluate classify train.jsonl --plots figures").out
    assert all(words in output for words in ("Table 1", "mean alpha", "Table 2", "one up, broader"))
    assert {path.name for path in Path("figures").iterdir()} == {f"figure-{n}.png" for n in (5, 7, 9, 10)}


def test_experiment_rejects_single_recording(run_earmark):
    write_json_lines("one.jsonl", make_recordings(1))
    with pytest.raises(FormatError, match="two or more"):
        run_earmark("evaluate classify one.jsonl")
