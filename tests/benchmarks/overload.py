"""Latency of `/health/` and of reader requests while anonymous CSV exports overload the server.

python -m tests.benchmarks.overload CORPUS_DIRECTORY [--copies 1] [--seconds 30]

Every client uses one IP address. The exit status is 1 if a health check takes over a second, or if a reader
request or a paced search is rejected.
"""

import argparse
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np

from archive.offline.command_io import write_report
from tests.benchmarks.concurrent_reads import QUERY_WORDS
from tests.benchmarks.corpus_replication import import_corpus
from tests.support.processes import ArchiveInstance

MAX_HEALTH_MILLISECONDS = 1000


@dataclass(frozen=True)
class Workload:
    name: str
    paths: list[str]
    client_count: int
    interval_seconds: float = 0  # The minimum time between the starts of one client's requests.


def run_client(base_url, workload, duration_seconds, seed):
    """Return the status (0 for a transport error) and the latency in seconds of each request."""
    generator, samples, deadline = random.Random(seed), [], time.monotonic() + duration_seconds
    with httpx.Client(base_url=base_url, timeout=60, trust_env=False) as client:
        time.sleep(workload.interval_seconds * seed / workload.client_count)
        while (start_time := time.monotonic()) < deadline:
            try:
                status = client.get(generator.choice(workload.paths)).status_code
            except httpx.TransportError:
                status = 0
            samples.append((status, time.monotonic() - start_time))
            time.sleep(max(start_time + workload.interval_seconds - time.monotonic(), 0))
    return samples


def summarize_samples(samples):
    statuses, latencies = np.array(samples).T
    percentiles = np.percentile(1000 * latencies, [50, 95, 100]).round().astype(int).tolist()
    return {
        "requests": len(samples),
        "served": int((statuses == 200).sum()),
        "rejected": int(np.isin(statuses, [429, 503]).sum()),
    } | dict(zip(["p50 ms", "p95 ms", "max ms"], percentiles, strict=True))


def run_scenario(base_url, scenario, workloads, duration_seconds):
    with ThreadPoolExecutor(sum(workload.client_count for workload in workloads)) as executor:
        futures = {
            workload.name: [
                executor.submit(run_client, base_url, workload, duration_seconds, seed)
                for seed in range(workload.client_count)
            ]
            for workload in workloads
        }
    return [
        {"scenario": scenario, "workload": name}
        | summarize_samples([sample for future in client_futures for sample in future.result()])
        for name, client_futures in futures.items()
    ]


def build_scenarios(recording_ids):
    search_paths = [f"/search/?q={word}" for word in QUERY_WORDS]
    recording_paths = [f"/recordings/{recording_id}/" for recording_id in recording_ids[: len(QUERY_WORDS)]]
    completion_paths = [f"/api/v1/terms/?q={word[:3]}" for word in QUERY_WORDS]
    reader_paths = [*search_paths, *recording_paths, *completion_paths, "/", "/recordings/", "/thesaurus/"]
    health = Workload("health", ["/health/"], 1, 0.1)
    readers = Workload("readers", reader_paths, 30)
    exports = Workload("exports", ["/search/export/?q=the"], 8, 0.2)
    return {
        "10 searches a second": [health, Workload("searches", search_paths, 10, 1)],
        "30 readers": [health, readers],
        "30 readers, 8 exports": [health, readers, exports],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=30)
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as data_directory, ArchiveInstance(data_directory) as archive:
        import_corpus(archive, options.corpus, options.copies)
        archive.run("indexer", "--once")
        _, client = archive.serve("--workers", 0, stdout=sys.stderr)
        recording_ids = [row["id"] for row in client.get("/api/v1/recordings/").json()["results"]]
        for scenario, workloads in build_scenarios(recording_ids).items():
            rows += run_scenario(client.base_url, scenario, workloads, options.seconds)
    write_report(rows, as_json=False)
    is_health_slow = any(
        row["max ms"] > MAX_HEALTH_MILLISECONDS for row in rows if row["workload"] == "health"
    )
    has_failures = any(row["served"] < row["requests"] for row in rows if row["workload"] != "exports")
    sys.exit(int(is_health_slow or has_failures))


if __name__ == "__main__":
    main()
