"""Time and memory of importing, indexing and exporting: `import_speed.py CORPUS_DIRECTORY [--times N]`.

The directory contains `recordings.jsonl.gz` and `thesaurus.ttl`. A 25% sample also runs, to show scaling.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory


def measure_command(data_directory, *arguments):
    """Run `earmark` with `arguments`. Returns wall-clock seconds, CPU seconds and peak memory in MB."""
    start_time = time.perf_counter()
    command = [sys.executable, "-m", "archive", *map(str, arguments)]
    process = subprocess.Popen(
        command, env=os.environ | {"EARMARK_HOME": str(data_directory)}, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"earmark {arguments[0]} failed")
    return time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write_sample(corpus, scale, path):
    """Write `scale` times the corpus to `path`, and return the word count.

    It streams line by line, because a child process inherits its parent's peak memory.
    """
    word_count = 0
    with path.open("w", encoding="utf-8") as output:
        for copy_index in range(max(int(scale), 1)):
            with gzip.open(corpus / "recordings.jsonl.gz", "rt", encoding="utf-8") as lines:
                for index, row in enumerate(map(json.loads, lines)):
                    if scale >= 1 or index % round(1 / scale) == 0:
                        word_count += sum(len(segment["text"].split()) for segment in row["segments"])
                        print(json.dumps(row | {"id": f"{row['id']}-{copy_index}"}), file=output)
    return word_count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--times", type=int, default=1, help="copies of the corpus in the larger run")
    options = parser.parse_args()
    print("| Words | Step | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|---|")
    for scale in (0.25, options.times):
        with TemporaryDirectory() as directory:
            data_directory, file = Path(directory, "home"), Path(directory, "recordings.jsonl")
            word_count = write_sample(options.corpus, scale, file)
            measure_command(data_directory, "thesaurus", "import", options.corpus / "thesaurus.ttl")
            steps = {
                "import": ["import", file, "--public"],
                "make searchable": ["indexer", "--once"],
                "import again": ["import", file],
                "export as JSON Lines": ["export"],
            }
            for step, arguments in steps.items():
                print(
                    "| {:,} | {} | {:.1f} | {:.1f} | {:.0f} |".format(
                        word_count, step, *measure_command(data_directory, *arguments)
                    ),
                    flush=True,
                )


if __name__ == "__main__":
    main()
