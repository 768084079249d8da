"""Time each review action at the server, on the synthetic archive of `search_speed`.

    python -m tests.benchmarks.review_speed DIRECTORY [--segments 200000] [--terms 14000]

The archive is built in DIRECTORY, unless an earlier run of either benchmark left it there.
Every action is undone, and the jobs that it enqueued are deleted.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from django.test import Client
from django.urls import reverse

from archive.offline.command_io import write_report
from tests.benchmarks.search_archive import open_archive
from tests.benchmarks.search_speed import CorpusGenerator, build_archive


def list_actions(segment, term):
    """Return a (name, route name, route arguments, body) tuple for each review action."""
    segment_args, recording_args = [segment.pk], [segment.recording_id]
    boundary = {"word": segment.first_word + 30}
    return [
        ("Reject a term", "decide", segment_args, {"term": term, "status": "rejected"}),
        ("Confirm a list", "complete", segment_args, {}),
        ("Edit a title", "segment-edit", segment_args, {"title": "Harvest"}),
        ("Split", "split", recording_args, boundary),
        ("Merge", "merge", segment_args, {}),
        ("Move a boundary", "move", segment_args, boundary),
        ("Correct a line", "correct", [*recording_args, 5], {"text": "A corrected line."}),
    ]


def time_request(client, route, arguments, body):
    start_time = time.perf_counter()
    response = client.post(reverse(f"api:{route}", args=arguments), body, "application/json")
    assert response.status_code == 200, (route, response.content)
    return 1000 * (time.perf_counter() - start_time), response.json()["id"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--segments", type=int, default=200_000)
    parser.add_argument("--terms", type=int, default=14_000)
    parser.add_argument("--rounds", type=int, default=40, help="repetitions of each action")
    options = parser.parse_args()
    open_archive(options.directory)
    from archive.accounts.models import User
    from archive.jobs.models import Job
    from archive.recordings.models import Recording, Segment

    if not Recording.objects.exists():
        build_archive(CorpusGenerator(options.terms), options.segments)
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get(username="admin"), "django.contrib.auth.backends.ModelBackend")
    client.get(reverse("changes"))  # The first request imports every view.
    longest_id, *other_ids = (
        Recording.objects.filter(restriction_revision=0).order_by("pk").values_list("pk", flat=True)
    )
    random, durations = np.random.default_rng(0), defaultdict(lambda: defaultdict(list))
    existing_job_ids = list(Job.objects.values_list("pk", flat=True))
    for _ in range(options.rounds):
        for length, recording_id in (("an hour", random.choice(other_ids)), ("ten hours", longest_id)):
            segment = Segment.objects.filter(recording=recording_id)[int(random.integers(1, 20))]
            for name, *request in list_actions(segment, segment.assignments.first().term.uri):
                duration_ms, action_id = time_request(client, *request)
                durations[name][length].append(duration_ms)
                durations[f"Undo: {name.lower()}"][length].append(
                    time_request(client, "undo", [action_id], {})[0]
                )
    Job.objects.exclude(pk__in=existing_job_ids).delete()

    print(f"{Segment.objects.count():,} segments\n")
    rows = [
        {"action": name}
        | {
            f"{length}, p{percentile} ms": f"{np.percentile(values, percentile):.1f}"
            for length, values in durations_by_length.items()
            for percentile in (50, 95)
        }
        for name, durations_by_length in durations.items()
    ]
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main()
