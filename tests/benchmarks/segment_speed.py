"""Time `earmark segment` beside NLTK's TextTiling, and score both.

    python -m tests.benchmarks.segment_speed CORPORA [--recordings N]

Each cuts the first test recordings of each corpus, untrained. Earmark is timed as a command, so its start-up
counts. TextTiling is timed as a call, with each unit as a paragraph, and is spared its start-up.
"""

import argparse
import json
import subprocess
import sys
import time
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from nltk.tokenize import TextTilingTokenizer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from archive.offline.command_io import write_report
from tests.model_fitting.fit_segmenters import WINDOWS, compute_metrics, load_examples


def run_earmark(examples, window):
    with TemporaryDirectory() as directory:
        path = Path(directory) / "input.jsonl"
        rows = [
            {"id": str(index), "units": [unit._asdict() for unit in example.transcript.units]}
            for index, example in enumerate(examples)
        ]
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        command = [Path(sys.executable).with_name("earmark"), "segment", "--window", str(window), path]
        start_time = time.perf_counter()
        output = subprocess.run(command, capture_output=True, check=True).stdout
        return time.perf_counter() - start_time, [
            json.loads(line)["boundaries"] for line in output.splitlines()
        ]


def run_text_tiling(examples, window):
    tokenizer, seconds, predictions = TextTilingTokenizer(stopwords=ENGLISH_STOP_WORDS), 0, []
    for example in examples:
        paragraphs = [f"{unit.text}\n\n" for unit in example.transcript.units]
        start_time = time.perf_counter()
        tiles = tokenizer.tokenize("".join(paragraphs))
        seconds += time.perf_counter() - start_time
        ends = list(accumulate(map(len, paragraphs)))
        predictions.append(1 + np.searchsorted(ends, list(accumulate(map(len, tiles[:-1])))))
    return seconds, predictions


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--recordings", type=int, default=6)
    options, rows = parser.parse_args(), []
    for name, window in WINDOWS.items():
        examples = load_examples(options.corpora / name, "test")[: options.recordings]
        words = sum(len(unit.text.split()) for example in examples for unit in example.transcript.units)
        row, times = {"corpus": name, "words": words}, []
        for label, system in (("Earmark", run_earmark), ("TextTiling", run_text_tiling)):
            seconds, predictions = system(examples, window)
            row |= {
                f"{label} seconds": f"{seconds:.2f}",
                f"{label} cost": compute_metrics(examples, predictions, window)["cost"],
            }
            times.append(seconds)
        rows.append(row | {"times as fast": f"{times[1] / times[0]:.0f}"})
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main()
