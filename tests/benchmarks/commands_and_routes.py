"""Measure the time and peak memory of each command and job, and the latency of each page and API route.

python -m tests.benchmarks.commands_and_routes CORPORA_DIRECTORY [--sizes demo 1 10]

A size is `demo`, or a number of replicas of the docsouth and wiki-events corpora.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

import httpx
import psutil

import archive as archive_package
from archive.formats import limits
from archive.offline.command_io import write_report
from tests.benchmarks.corpus_replication import delete_jobs, read_json_lines, write_replicas
from tests.benchmarks.request_templates import READ_TEMPLATES, WRITE_TEMPLATES, RequestSampler
from tests.support.processes import EARMARK_COMMAND, ArchiveInstance

DEMO_DIRECTORY = Path(archive_package.__file__).parent / "demo"


# A child process inherits its parent's peak RSS, so a minimal interpreter spawns each command.
LAUNCHER_SCRIPT = """
import os, sys
actions = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=actions), 0)
print(status, usage.ru_maxrss // 1024)
"""


def measure_command(archive, *arguments):
    """Run `earmark` with `arguments`, and return its wall-clock time and peak RSS as a table cell."""
    start_time = time.perf_counter()
    command = [sys.executable, "-S", "-c", LAUNCHER_SCRIPT, *EARMARK_COMMAND, *map(str, arguments)]
    status, megabytes = subprocess.check_output(command, env=archive.env, text=True).split()
    assert status == "0", f"earmark {arguments} failed with wait status {status}"
    return f"{time.perf_counter() - start_time:.1f} s, {megabytes} MB"


def concatenate_replicas(path, temporary_directory):
    """Return `path` if it is a file, or else one file with that directory's replicas, oldest first."""
    if path.is_file():
        return path
    with (output_path := temporary_directory / f"{path.name}.jsonl").open("wb") as file:
        file.writelines(replica.read_bytes() for replica in sorted(path.iterdir(), reverse=True))
    return output_path


def measure_offline_commands(archive, temporary_directory, thesaurus, *corpora):
    interviews, news = (concatenate_replicas(path, temporary_directory) for path in corpora)
    topics = temporary_directory / "topics.jsonl"
    story_ids = [story["id"] for story in read_json_lines(news)[:20]]
    topics.write_text(
        "".join(json.dumps({"id": story_id, "examples": [story_id]}) + "\n" for story_id in story_ids)
    )
    if interviews.stat().st_size <= limits.MAX_FILE_BYTES:
        yield "`convert`", measure_command(archive, "convert", "--to", "jsonl", interviews)
        yield "`classify`", measure_command(archive, "classify", "--thesaurus", thesaurus, interviews)
        transcripts = temporary_directory / "transcripts.jsonl"
        transcripts.write_text(archive.run("convert", "--to", "jsonl", interviews).stdout, encoding="utf-8")
        yield "`segment`", measure_command(archive, "segment", transcripts)
    yield "`detect`", measure_command(archive, "detect", news)
    yield "`track`, 20 topics", measure_command(archive, "track", "--topics", topics, news)


def measure_archive_commands(archive, thesaurus, interviews, news):
    yield "`--help`", measure_command(archive, "--help")
    yield "`token`, on a new archive", measure_command(archive, "token", "admin")
    yield "`thesaurus import`", measure_command(archive, "thesaurus", "import", thesaurus)
    for name, files in (("interviews", interviews), ("news", news)):
        yield f"`import` {name}", measure_command(archive, "import", "--public", "--show-suggestions", files)
    delete_jobs(archive)  # Each follow-up job is measured separately.
    yield "`job segment`, with the `label` that follows", measure_command(archive, "job", "segment", "--wait")
    for job_type in ("detect", "track", "reindex"):
        yield f"`job {job_type}`", measure_command(archive, "job", job_type, "--wait")
    # Create training data: confirm the suggestions that score above 0.3 in the first 2% of the segments.
    segment_subquery = (
        "SELECT id FROM recordings_segment ORDER BY id LIMIT (SELECT count(*) / 50 FROM recordings_segment)"
    )
    archive.execute_sql(
        "UPDATE indexing_assignment SET status = 'confirmed' "
        f"WHERE score > 0.3 AND segment_id IN ({segment_subquery})"
    )
    archive.execute_sql(f"UPDATE recordings_segment SET reviewed = TRUE WHERE id IN ({segment_subquery})")
    can_compute_learning_curve = archive.count_rows("recordings_segment WHERE reviewed") > 100
    for job_type in ("train", *["measure"] * can_compute_learning_curve, "match", "propose", "release"):
        yield f"`job {job_type}`", measure_command(archive, "job", job_type, "--wait")
    yield "`export`", measure_command(archive, "export")
    yield "`backup`", measure_command(archive, "backup", archive.home / "backup.zip")
    yield (
        "`restore`",
        measure_command(ArchiveInstance(archive.home / "restored"), "restore", archive.home / "backup.zip"),
    )


def create_session_client(archive, base_url):
    """Set the password of `admin` through a one-time link, and return the signed-in client."""
    client = httpx.Client(base_url=base_url, timeout=600, trust_env=False)
    password_url = httpx.URL(archive.run("password-link", "admin").stdout.strip())
    form_response = client.get(password_url.path, follow_redirects=True)
    password_fields = dict.fromkeys(["new_password1", "new_password2"], "only for a benchmark")
    client.post(
        form_response.url, data=password_fields | {"csrfmiddlewaretoken": client.cookies["csrftoken"]}
    )
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    return client


def measure_reads(archive, request_count):
    """Yield each route's p95 latency for an admin or an anonymous user, whichever is higher."""
    archive.run("indexer", "--once")
    start_time = time.perf_counter()
    server_process, anonymous_client = archive.serve(stdout=subprocess.DEVNULL)
    yield "`serve` start-up", f"{time.perf_counter() - start_time:.1f} s"
    admin_client = create_session_client(archive, anonymous_client.base_url)
    admin_client.post("/api/v1/follows/", json={"stories": [1]}).raise_for_status()
    sampler = RequestSampler(archive, random.Random(0))
    archive.wait_for_jobs(3600)
    for path_template in READ_TEMPLATES:
        max_p95_seconds = 0
        for client in (admin_client, anonymous_client):
            if (status := client.get(sampler.build_path(path_template)).status_code) >= 300:
                assert client is anonymous_client, f"GET {path_template} returned {status} for an admin"
                continue
            latencies = [
                client.get(sampler.build_path(path_template)).elapsed.total_seconds()
                for _ in range(request_count)
            ]
            max_p95_seconds = max(max_p95_seconds, quantiles(latencies, n=20, method="inclusive")[-1])
        yield f"`{path_template}`", f"{1000 * max_p95_seconds:.0f} ms"
    start_time = time.perf_counter()
    with admin_client.stream("GET", "/export/?to=jsonl") as download:
        next(download.raise_for_status().iter_raw())
        yield "`/export/?to=jsonl`, first byte", f"{1000 * (time.perf_counter() - start_time):.0f} ms"
    memory = psutil.Process(server_process.pid).memory_info()
    yield (
        "web process RSS after the reads, excluding mapped files",
        f"{(memory.rss - memory.shared) >> 20} MB",
    )
    archive.kill(server_process)


def measure_writes(archive):
    """Yield each write's median latency over three requests. No worker runs, so jobs stay queued."""
    _, anonymous_client = archive.serve("--workers", 0, stdout=subprocess.DEVNULL)
    admin_client = create_session_client(archive, anonymous_client.base_url)
    admin_client.post("/api/v1/follows/", json={"stories": [1]}).raise_for_status()
    sampler = RequestSampler(archive, random.Random(1))
    for method, path_template, body_template in WRITE_TEMPLATES:
        # A sampled request can be invalid, such as a merge of a topic with itself.
        responses = (
            admin_client.request(
                method, sampler.build_path(path_template), json=sampler.build_body(body_template)
            )
            for _ in range(30)
        )
        successes = (response for response in responses if response.is_success)
        latencies = [response.elapsed.total_seconds() for response in islice(successes, 3)]
        assert len(latencies) == 3, (
            f"{method} {path_template} succeeded {len(latencies)} times in 30 attempts"
        )
        yield f"{method} `{path_template}`", f"{1000 * median(latencies):.0f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--sizes", nargs="+", default=["demo", "1", "10"])
    parser.add_argument(
        "--requests", type=int, default=20, help="requests per route, as an admin and as an anonymous user"
    )
    parser.add_argument(
        "--keep",
        type=Path,
        help="directory in which to keep the archives; an existing one skips the command measurements",
    )
    options, table = parser.parse_args(), {}
    for size in options.sizes:
        with (
            tempfile.TemporaryDirectory() as temporary_directory,
            ArchiveInstance((options.keep or Path(temporary_directory)) / size) as archive,
            ArchiveInstance(archive.home / "restored") as restored_archive,
        ):
            steps = [measure_reads(archive, options.requests), measure_writes(restored_archive)]
            if size == "demo":
                files = [
                    DEMO_DIRECTORY / name for name in ("thesaurus.ttl", "interviews.jsonl", "news.jsonl")
                ]
            else:
                files = [options.corpora / "docsouth/thesaurus.ttl"]
                for name in ("docsouth/recordings", "wiki-events/stories"):
                    files.append(
                        write_replicas(
                            [options.corpora / f"{name}.jsonl.gz"],
                            int(size),
                            Path(temporary_directory) / name,
                        )
                    )
            if not archive.home.exists():
                steps[:0] = (
                    measure_offline_commands(archive, Path(temporary_directory), *files),
                    measure_archive_commands(archive, *files),
                )
            for name, measurement in (row for step in steps for row in step):
                table.setdefault(name, {"": name})[size if size == "demo" else f"× {size}"] = measurement
                print(size, name, measurement, file=sys.stderr)
    write_report(list(table.values()), as_json=False)


if __name__ == "__main__":
    main()
