"""Measure errors and latency of 20 concurrent clients during continuous `label` jobs, on each database.

python -m tests.benchmarks.concurrent_reads CORPUS_DIRECTORY [--seconds 300]
"""

import argparse
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles

import httpx

from archive.offline.command_io import write_report
from tests.benchmarks.corpus_replication import import_corpus
from tests.support.processes import ArchiveInstance
from tests.support.servers import Postgres, Redis

CLIENT_COUNT = 20
QUERY_WORDS = [
    "school",
    "church",
    "mill",
    "union",
    "farm",
    "war",
    "family",
    "money",
    "vote",
    "river",
    "cotton",
]


def run_client(base_url, recording_ids, deadline, seed):
    """Return the status (0 for a transport error) and the latency in seconds of each request."""
    generator, samples = random.Random(seed), []
    with httpx.Client(base_url=base_url, timeout=60, trust_env=False) as client:
        while time.monotonic() < deadline:
            word, recording_id = generator.choice(QUERY_WORDS), generator.choice(recording_ids)
            page_paths = [f"/search/?q={word}", f"/recordings/{recording_id}/", "/recordings/", "/thesaurus/"]
            api_paths = [
                f"/api/v1/search/?q={word}",
                f"/api/v1/recordings/{recording_id}/segments/",
                f"/api/v1/terms/?q={word[:3]}",
            ]
            start_time = time.perf_counter()
            try:
                status = client.get(generator.choice(page_paths + api_paths)).status_code
            except httpx.TransportError:
                status = 0
            samples.append((status, time.perf_counter() - start_time))
    return samples


def measure_concurrent_reads(archive, corpus_directory, duration_seconds):
    import_corpus(archive, corpus_directory, 1)
    archive.run("indexer", "--once")
    _, client = archive.serve()
    recording_ids = [
        recording_id for (recording_id,) in archive.execute_sql("SELECT id FROM recordings_recording")
    ]
    admin_client, deadline = archive.create_admin_client(client), time.monotonic() + duration_seconds
    with ThreadPoolExecutor(CLIENT_COUNT) as executor:
        futures = [
            executor.submit(run_client, client.base_url, recording_ids, deadline, seed)
            for seed in range(CLIENT_COUNT)
        ]
        while time.monotonic() < deadline:
            if not archive.count_rows("jobs_job WHERE state = 'queued'"):
                admin_client.post("/api/v1/jobs/", json={"kind": "label"}).raise_for_status()
            time.sleep(1)
    samples = [sample for future in futures for sample in future.result()]
    return {
        "requests": len(samples),
        "errors": sum(status != 200 for status, _ in samples),
        "p95 ms": round(1000 * quantiles((latency for _, latency in samples), n=20)[-1]),
        "tasks done": archive.count_rows("jobs_task WHERE state = 'done'"),
        "tasks failed": archive.count_rows("jobs_task WHERE state = 'failed'"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--only", choices=["SQLite", "PostgreSQL"])
    options, rows = parser.parse_args(), []
    with Postgres() as postgres, Redis() as redis:
        postgres_settings = {"DATABASE_URL": postgres.create_database(), "CELERY_BROKER_URL": redis.url}
        for name, settings in (("SQLite", {}), ("PostgreSQL", postgres_settings)):
            if options.only in (None, name):
                with (
                    tempfile.TemporaryDirectory() as data_directory,
                    ArchiveInstance(data_directory, **settings) as archive,
                ):
                    rows.append(
                        {"database": name}
                        | measure_concurrent_reads(archive, options.corpus, options.seconds)
                    )
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main()
