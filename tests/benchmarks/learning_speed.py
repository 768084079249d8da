"""Server time for a large thesaurus, the review queue, the quality page and `suggest/`.

python -m tests.benchmarks.learning_speed CORPORA/latah
"""

import argparse
import tempfile
import time
from pathlib import Path
from random import Random
from statistics import median

from archive.formats.documents import Unit
from archive.offline.classify import read_recordings
from archive.offline.command_io import write_report
from tests.benchmarks.search_archive import open_archive, store_assignments, store_recording

TERM_COUNT, SEGMENT_COUNT, SEGMENTS_PER_RECORDING = 40_000, 200_000, 20


def time_operation(operation, action, repeat_count=1):
    if repeat_count > 1:
        action()
    durations = []
    for _ in range(repeat_count):
        wall_time, cpu_time = time.perf_counter(), time.process_time()
        action()
        durations.append((time.perf_counter() - wall_time, time.process_time() - cpu_time))
    wall_time, cpu_time = (f"{1000 * median(column):,.0f}" for column in zip(*durations, strict=True))
    return {"operation": operation, "ms": wall_time, "ms of CPU": cpu_time}


def build_request_sender(user):
    """Return a function that sends a request as `user` and asserts that it succeeds."""
    from django.test import Client

    client = Client(HTTP_HOST="localhost")
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")

    def send_request(url, data=None):
        response = client.post(url, data, follow=True) if data else client.get(url)
        assert response.status_code == 200, (url, response.status_code)

    return send_request


def benchmark_corpus(corpus_directory, texts):
    from django.core.management import call_command

    from archive.accounts.models import User
    from archive.indexing.ml import retraining
    from archive.jobs import runner
    from archive.jobs.models import Job

    with tempfile.TemporaryFile("w") as output_file:
        call_command("thesaurus", "import", corpus_directory / "thesaurus.ttl", stdout=output_file)
        call_command("import", corpus_directory / "recordings.jsonl.gz", stdout=output_file)
    Job.objects.all().delete()
    retraining.enqueue_retraining()
    yield time_operation(f"Train on {corpus_directory.name}, with validation", runner.run_next_task)
    send_request = build_request_sender(User.objects.get())
    long_texts = (" ".join(text.split()[:500]) for text in texts if len(text.split()) >= 500)
    yield time_operation(
        "`suggest/`, 500 words", lambda: send_request("/api/v1/suggest/", {"text": next(long_texts)}), 30
    )


def benchmark_large_thesaurus(words):
    from archive.formats.readers.thesauri import read_thesaurus
    from archive.terms.services.imports import import_thesaurus

    def build_turtle(seed):
        random, lines = Random(seed), ["@prefix s: <http://www.w3.org/2004/02/skos/core#> ."]
        for index in range(1, TERM_COUNT + 1):
            name, first_synonym, second_synonym = (
                f'"{" ".join(random.sample(words, 2))} {index}"@en' for _ in range(3)
            )
            parent = f"; s:broader <x:{index // 8}>" if index >= 8 else ""
            labels = f"s:prefLabel {name}; s:altLabel {first_synonym}, {second_synonym}"
            lines.append(f"<x:{index}> a s:Concept; {labels}{parent} .")
        return "\n".join(lines).encode()

    for operation, seed in (("Load", 0), ("Update every label of", 1)):
        data = build_turtle(seed)
        yield time_operation(
            f"{operation} {TERM_COUNT:,} terms",
            lambda data=data: import_thesaurus(read_thesaurus("terms.ttl", data)),
        )


def benchmark_large_archive(texts):
    from django.db import transaction

    from archive.accounts.models import User
    from archive.indexing.models import ReviewQueueEntry
    from archive.recordings.models import Collection
    from archive.thesaurus.models import Term

    random, term_ids = Random(0), list(Term.objects.order_by("pk").values_list("pk", flat=True)[:2000])
    passages = [[Unit(" ".join(text.split()[:100]))] for text in texts]
    with transaction.atomic():
        collections = [
            Collection.objects.create(name=f"Collection {collection_index}") for collection_index in range(10)
        ]
        for index in range(SEGMENT_COUNT // SEGMENTS_PER_RECORDING):
            fields = {"accession": f"L-{index}", "collection": collections[index % 10]}
            _, segments = store_recording(random.sample(passages, SEGMENTS_PER_RECORDING), **fields)
            ReviewQueueEntry.objects.bulk_create(
                ReviewQueueEntry(segment=segment, priority=random.random()) for segment in segments
            )
            assignments = [(segment.pk, term) for segment in segments for term in random.sample(term_ids, 5)]
            store_assignments([(*pair, "suggested", random.random()) for pair in assignments])
    indexer = User.objects.create_user("indexer", role="indexer")
    indexer.collections.add(collections[0])
    send_admin_request = build_request_sender(User.objects.get(username="admin"))
    for role, send_request in (("archivist", send_admin_request), ("indexer", build_request_sender(indexer))):
        for operation, url in (
            ("The queue", "/review/"),
            ("One term's suggestions", f"/review/?term={term_ids[9]}"),
        ):
            yield time_operation(
                f"{operation}, {role}", lambda send_request=send_request, url=url: send_request(url), 5
            )
    entries = iter(ReviewQueueEntry.objects.all()[:20])
    uri = Term.objects.get(pk=term_ids[0]).uri

    def post_decision():
        pk = next(entries).pk
        send_admin_request(
            f"/segments/{pk}/terms/", {"term": uri, "status": "confirmed", "next": f"/review/{pk}/"}
        )

    yield time_operation("A decision in the queue, with its card re-rendered", post_decision, 15)
    yield time_operation("The quality page", lambda: send_admin_request("/quality/"), 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="build and keep the archive here")
    options = parser.parse_args()
    recordings = read_recordings(options.corpus / "recordings.jsonl.gz")
    texts = [segment.text for recording in recordings for segment in recording.segments if segment.text]
    words = sorted({word for text in texts[:500] for word in text.split() if word.isalpha()})
    with tempfile.TemporaryDirectory() as data_directory:
        open_archive(options.keep or data_directory)
        rows = [
            *benchmark_corpus(options.corpus, texts),
            *benchmark_large_thesaurus(words),
            *benchmark_large_archive(texts),
        ]
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main()
