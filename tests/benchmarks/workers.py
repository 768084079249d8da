"""Measure labelling time with one and two workers, each pinned to one core, on PostgreSQL and Redis.

python -m tests.benchmarks.workers CORPUS_DIRECTORY [--times 10]
"""

import argparse
import tempfile
import time
from pathlib import Path

from archive.offline.command_io import write_report
from tests.benchmarks.corpus_replication import import_corpus
from tests.support.processes import EARMARK_COMMAND, ArchiveInstance
from tests.support.servers import Postgres, Redis, wait_until


def time_label_job(archive, *flags):
    start_time = time.perf_counter()
    archive.run("job", "label", *flags)
    while archive.count_rows("jobs_job WHERE state IN ('queued', 'running')"):
        time.sleep(1)
    assert not archive.count_rows("jobs_task WHERE state = 'failed'")
    return time.perf_counter() - start_time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--times", type=int, default=10)
    options, rows = parser.parse_args(), []
    with (
        Postgres() as postgres,
        Redis() as redis,
        tempfile.TemporaryDirectory() as data_directory,
        ArchiveInstance(
            data_directory, DATABASE_URL=postgres.create_database(), CELERY_BROKER_URL=redis.url
        ) as archive,
    ):
        import_corpus(archive, options.corpus, options.times)
        for core in (0, 1):
            archive.start("worker", program=["taskset", "--cpu-list", str(core), *EARMARK_COMMAND])
            wait_until(lambda core=core: archive.count_rows("jobs_worker") > core)
            archive.execute_sql("TRUNCATE indexing_assignment, indexing_reviewqueueentry")
            seconds = time_label_job(archive)
            segment_count = archive.count_rows("recordings_segment")
            rows.append({"workers": core + 1, "segments": segment_count, "seconds": round(seconds)})
            rows[-1]["speed-up"] = f"{rows[0]['seconds'] / seconds:.2f}"
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main()
