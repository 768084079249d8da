"""Tests of `earmark convert`, run as a subprocess."""

import json
import subprocess
import sys

SRT = "1\n00:00:01,000 --> 00:00:02,000\nBO: Łódź.\n\nstray\n"


def run_convert(directory, *arguments):
    command = [sys.executable, "-c", "from archive.config.cli import main; main()", "convert", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8", check=False)


def test_convert_outputs_parsed_record_and_warnings(tmp_path):
    (tmp_path / "OH-1.srt").write_text(SRT, encoding="utf-8")
    result = run_convert(tmp_path, "OH-1.srt")
    row = json.loads(result.stdout)
    assert (row["id"], row["title"], row["segments"]) == ("OH-1", "", [])
    assert row["units"] == [{"text": "Łódź. stray", "start": 1, "end": 2, "speaker": "BO"}]
    assert "OH-1: Line 5" in result.stderr


def test_convert_exports_selected_recording_with_term_labels(tmp_path):
    segments = [{"text": "We farmed.", "start": 0, "labels": ["urn:earmark:term:farms"]}]
    (tmp_path / "all.jsonl").write_text("\n".join(json.dumps({"id": n, "segments": segments}) for n in "ab"))
    (tmp_path / "terms.txt").write_text("Farms")
    assert "choose one with --id" in run_convert(tmp_path, "all.jsonl", "--to", "ohms").stderr
    result = run_convert(tmp_path, "all.jsonl", "--to", "OHMS", "--id", "b", "--thesaurus", "terms.txt")
    assert "<accession>b</accession>" in result.stdout
    assert "<subjects>Farms</subjects>" in result.stdout


def test_convert_reports_invalid_file_in_one_line(tmp_path):
    (tmp_path / "a.doc").write_bytes(b"\xd0\xcf\x11\xe0")
    result = run_convert(tmp_path, "a.doc")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "save it as .docx" in result.stderr
