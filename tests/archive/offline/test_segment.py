import json
from pathlib import Path

import pytest

from archive.config.cli import run_offline_command
from archive.formats.exceptions import FormatError
from archive.formats.tdt.output import read_segmentation

CORPUS = Path(__file__).parents[1] / "formats" / "tdt" / "corpus"
BROADCAST_ID = "19980120_1830_1900_ABC_WNT"
SENTENCES = ["THE RIVER ROSE AND THE FLOOD CLOSED THE BRIDGE."] * 30
UNITS = [
    {"text": text, "start": 3 * n, "end": 3 * n + 3}
    for n, text in enumerate([*SENTENCES, ">>> NOW THE STRIKE.", *["THE MILL WORKERS WANT MORE PAY."] * 30])
]


@pytest.fixture
def run_earmark(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [{"id": "a", "source": "ABC", "units": UNITS, "boundaries": [30]}]
    Path("a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("index").write_text(
        f"# SEGMENTATION RECID\nasr/{BROADCAST_ID}.asr\n19980120_0600_0700_APW_ENG.tkn\n"
    )

    def run_command(command_line):
        name, *arguments = command_line.split()
        run_offline_command(name, [str(CORPUS) if word == "CORPUS" else word for word in arguments])
        return capsys.readouterr().out

    return run_command


def parse_metrics(output):
    return {
        row.pop("source", None) or row.pop("condition"): row for row in map(json.loads, output.splitlines())
    }


def test_segment_outputs_unit_indices(run_earmark):
    assert json.loads(run_earmark("segment --train a.jsonl a.jsonl")) == {"id": "a", "boundaries": [30]}


@pytest.mark.parametrize(("flags", "pointers"), [("", [1, 271]), ("--deferral-seconds 300", [0, 90])])
def test_tdt_output_round_trips_with_word_or_time_pointers(run_earmark, flags, pointers):
    Path("out").write_text(run_earmark(f"segment --to tdt {flags} a.jsonl"))
    assert read_segmentation("out", Path("out").read_bytes()).boundaries == {"a": pointers}
    assert parse_metrics(run_earmark("evaluate segment a.jsonl out --json"))["ABC"]["cost"] == 0


def test_output_without_boundaries_has_normalised_cost_of_one(run_earmark):
    Path("out").write_text('{"id": "a", "boundaries": []}')
    metrics = parse_metrics(run_earmark("evaluate segment a.jsonl out --json"))["all, pooled"]
    assert metrics == {"miss": 1, "false_alarm": 0, "cost": 0.3, "normalised_cost": 1}
    assert "| all, pooled " in run_earmark("evaluate segment a.jsonl out")


def test_corpus_is_scored_by_programme_excluding_non_story_windows(run_earmark):
    Path("out").write_text(
        f"cmu 100 RECID\n{BROADCAST_ID} 7\n{BROADCAST_ID} 8\n{BROADCAST_ID} 10\n19980120_0600_0700_APW_ENG 1"
    )
    command = "evaluate segment index out --corpus CORPUS --window 1 --json"
    metrics = parse_metrics(run_earmark(command))
    assert [metrics[name]["miss"] for name in ("ABC_WNT", "APW_ENG", "all, mean of sources")] == [0, 1, 0.5]
    assert metrics["ABC_WNT"]["false_alarm"] == 0
    assert parse_metrics(run_earmark(f"{command} --all-windows"))["ABC_WNT"]["false_alarm"] == 1 / 11


def test_grid_runs_and_plots_each_source_condition_and_deferral(run_earmark):
    metrics = parse_metrics(
        run_earmark("evaluate segment index --grid --train index --corpus CORPUS --json --plot det.svg")
    )
    assert len(metrics) == 9
    assert {"newswire, 10000 words", "automatic transcription, 30 seconds"} < set(metrics)
    assert "newswire, 100 words" in Path("det.svg").read_text()


@pytest.mark.parametrize(
    ("content", "command", "message"),
    [
        (
            '{"id": "b", "boundaries": []}',
            "evaluate segment a.jsonl bad",
            "bad: the output has no record for a",
        ),
        ('{"id": "a", "boundaries": [61]}', "evaluate segment a.jsonl bad", "out of range .unit_count=61"),
        ('{"id": "a"}', "evaluate segment a.jsonl bad", "bad: line 1: .*boundaries"),
        (
            "x 100 RECID\na 1",
            "evaluate segment a.jsonl bad --unit seconds",
            "pointers are words, not seconds",
        ),
        (
            '{"id": "a", "units": []}',
            "segment --train bad a.jsonl",
            "bad: no transcript has `boundaries`",
        ),
        ('{"id": "a", "units": [{"text": "x"}]}', "segment --deferral-seconds 30 bad", "a: .* with times"),
    ],
)
def test_invalid_input_raises_format_error(run_earmark, content, command, message):
    Path("bad").write_text(content)
    with pytest.raises(FormatError, match=message):
        run_earmark(command)
