"""Replicate a corpus under new ids, to build large archives for benchmarks."""

import gzip
import json
from datetime import date, timedelta
from pathlib import Path

from tests.support.processes import ArchiveInstance

REPLICA_DATE_OFFSET = timedelta(days=10_227)  # 28 years.


def read_json_lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def replicate_row(row, replica_index):
    """Return `row` with prefixed ids. A story's date moves 28 years earlier per `replica_index`."""
    row = row | {name: f"{replica_index}-{row[name]}" for name in ("id", "file") if name in row}
    if "text" in row and row.get("date"):
        row["date"] = (date.fromisoformat(row["date"][:10]) - replica_index * REPLICA_DATE_OFFSET).isoformat()
    return row


def write_replicas(source_paths, replica_count, output_directory):
    """Write one JSON Lines file per replica of each source, and return `output_directory`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for source_index, source_path in enumerate(source_paths):
        rows = read_json_lines(Path(source_path))
        for replica_index in range(replica_count):
            text = "".join(json.dumps(replicate_row(row, replica_index)) + "\n" for row in rows)
            (output_directory / f"{source_index}-{replica_index:02}.jsonl").write_text(text, encoding="utf-8")
    return output_directory


def delete_jobs(archive: ArchiveInstance):
    archive.execute_sql("DELETE FROM jobs_task")
    archive.execute_sql("DELETE FROM jobs_job")


def import_corpus(archive: ArchiveInstance, corpus_directory, replica_count):
    """Import the thesaurus and `replica_count` replicas of the recordings, and delete the follow-up jobs."""
    archive.run("thesaurus", "import", corpus_directory / "thesaurus.ttl")
    replica_directory = write_replicas(
        [corpus_directory / "recordings.jsonl.gz"], replica_count, archive.home / "replicas"
    )
    archive.run("import", "--public", "--show-suggestions", replica_directory)
    delete_jobs(archive)
