"""Time `earmark classify` and a peer program that takes the same arguments, on one fold of each corpus.

python -m tests.benchmarks.labelling_speed --peer COMMAND CORPUS...

Labelling time is the run time that each additional copy of the input adds.
"""

import argparse
import gzip
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from archive.offline.command_io import write_report

INPUT_FIELDS = ("id", "text", "start", "end")
TRAINING_FIELDS = (*INPUT_FIELDS, "labels")


def write_recordings(path, recordings, fields):
    with path.open("w") as file:
        for recording in recordings:
            segments = [{key: s[key] for key in fields if key in s} for s in recording["segments"]]
            print(json.dumps({"id": recording["id"], "segments": segments}), file=file)
    return path


def time_command(command, thesaurus, training_path, recordings, directory):
    input_path = write_recordings(directory / "input.jsonl", recordings, INPUT_FIELDS)
    arguments = [*command, "classify", "--thesaurus", thesaurus, "--train", training_path, input_path]
    start_time = time.perf_counter()
    result = subprocess.run(arguments, capture_output=True, check=False)
    elapsed = time.perf_counter() - start_time
    if result.returncode or result.stdout.count(b"\n") != sum(len(r["segments"]) for r in recordings):
        sys.exit(f"{command[0]} did not label every segment:\n{result.stderr.decode()[-2000:]}")
    return elapsed


def benchmark_corpus(corpus, commands, options, directory):
    with gzip.open(corpus / "recordings.jsonl.gz") as lines:
        recordings = [json.loads(line) for line in lines]
    test_recordings = [recording for recording in recordings if recording["fold"] == options.fold]
    training_recordings = [recording for recording in recordings if recording["fold"] != options.fold]
    training_path = write_recordings(directory / "train.jsonl", training_recordings, TRAINING_FIELDS)
    row = {"corpus": corpus.name}
    total_seconds, labelling_seconds = {}, {}
    warmup_recordings = [r | {"segments": r["segments"][:5]} for r in training_recordings[:100]]
    for name, command in commands.items():
        # Warm-up: the first run may install or compile code.
        time_command(
            command,
            corpus / "thesaurus.ttl",
            write_recordings(directory / "warmup.jsonl", warmup_recordings, TRAINING_FIELDS),
            warmup_recordings[:1],
            directory,
        )
        total_seconds[name] = time_command(
            command, corpus / "thesaurus.ttl", training_path, test_recordings, directory
        )
        row[f"{name}, train and label"] = f"{total_seconds[name]:.1f} s"
        if options.copies:
            repeated_seconds = time_command(
                command,
                corpus / "thesaurus.ttl",
                training_path,
                test_recordings * (options.copies + 1),
                directory,
            )
            labelling_seconds[name] = (repeated_seconds - total_seconds[name]) / options.copies
            row[f"{name}, label"] = f"{labelling_seconds[name]:.2f} s"
    for heading, times in (("faster, in all", total_seconds), ("faster, labelling", labelling_seconds)):
        if "peer" in times:
            row[heading] = (
                f"{times['peer'] / times['Earmark']:.1f}×" if min(times.values()) > 0 else "below noise"
            )
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--peer", type=shlex.split, metavar="COMMAND")
    parser.add_argument("--fold", type=int, default=0)
    parser.add_argument(
        "--copies", type=int, default=2, help="additional copies of the input; 0 skips that run"
    )
    options = parser.parse_args()
    commands = {"Earmark": [Path(sys.executable).with_name("earmark")]}
    if options.peer:
        commands["peer"] = options.peer
    with tempfile.TemporaryDirectory() as directory:
        write_report(
            [benchmark_corpus(c, commands, options, Path(directory)) for c in options.corpora], as_json=False
        )


if __name__ == "__main__":
    main()
