"""Time search, autocompletion and the interview page through HTTP, on a synthetic archive.

    python -m tests.benchmarks.search_speed DIRECTORY [--segments 200000] [--terms 14000]

The archive is built in DIRECTORY, or reused if it exists.
"""

import argparse
import http.client
import itertools
import os
import subprocess
import sys
import time
from datetime import date
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from django.db import transaction

from archive.formats.concepts import Concept, ConceptLabel, ParentLink, Thesaurus
from archive.formats.documents import Unit
from archive.offline.command_io import write_report
from tests.benchmarks.search_archive import open_archive, store_assignments, store_recording

SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
TURN_LENGTHS = [20, 80, 15, 85, 25, 75, 10, 90]  # Words per turn, alternating question and answer.
SEGMENTS_PER_RECORDING, TEN_HOUR_SEGMENT_COUNT, TERMS_PER_SEGMENT, WORDS_PER_SECOND = 25, 225, 8, 2.5


class CorpusGenerator:
    """Generates synthetic words and terms with Zipfian frequencies. A term's words occur in its segments."""

    def __init__(self, term_count):
        self.random = random = np.random.default_rng(0)
        lengths = np.sort(random.integers(2, 5, 80_000))
        words = (
            "".join(SYLLABLES[index] for index in row[:length])
            for row, length in zip(random.integers(0, 80, (80_000, 4)), lengths, strict=True)
        )
        self.words = np.array(list(dict.fromkeys(words)), object)
        self.term_word_indexes = random.integers(200, 20_000, (term_count, 6))
        self.terms_by_frequency = random.permutation(term_count)

    def sample_ranks(self, shape, size, offset=1):
        """Sample ranks in [0, `size`), with probability roughly proportional to 1 / (rank + `offset`)."""
        return (offset * ((size + offset) / offset) ** self.random.random(shape)).astype(int) - offset

    def build_thesaurus(self):
        """Return a thesaurus of four levels with ten children per parent. Every third branch is of places."""
        concepts = []
        for index, label_words in enumerate(self.words[self.term_word_indexes]):
            labels = [
                ConceptLabel(" ".join(label_words[:2]).capitalize()),
                *(
                    ConceptLabel(" ".join(pair), kind="synonym")
                    for pair in (label_words[2:4], label_words[4:])
                ),
            ]
            parent = index // 10 - 2
            facet = concepts[parent].facet if parent >= 0 else ("place", "concept", "concept")[index % 3]
            parents = [ParentLink(build_term_uri(parent), "part-whole" if facet == "place" else "is-a")] * (
                parent >= 0
            )
            concepts.append(
                Concept(
                    build_term_uri(index), labels, parents=parents, facet=facet, sensitive=index % 500 == 499
                )
            )
        return Thesaurus(concepts)

    def sample_terms(self, shape):
        return self.terms_by_frequency[self.sample_ranks(shape, len(self.terms_by_frequency), offset=10)]

    def generate_recording(self, segment_count):
        """Return the units and the term indexes of each of `segment_count` segments."""
        terms = self.sample_terms((segment_count, TERMS_PER_SEGMENT))
        words = self.sample_ranks((segment_count, sum(TURN_LENGTHS)), len(self.words))
        words[:, ::25] = self.term_word_indexes[terms][:, :, :2].reshape(segment_count, -1)
        bounds = list(itertools.pairwise(itertools.accumulate(TURN_LENGTHS, initial=0)))
        passages = [
            [
                Unit(
                    " ".join(segment_words[start:stop]) + ".",
                    (first_word + start) / WORDS_PER_SECOND,
                    (first_word + stop) / WORDS_PER_SECOND,
                    ("Q", "A")[turn % 2],
                )
                for turn, (start, stop) in enumerate(bounds)
            ]
            for first_word, segment_words in zip(
                itertools.count(0, sum(TURN_LENGTHS)), self.words[words].tolist()
            )
        ]
        return passages, terms.tolist()


def build_term_uri(number):
    return f"https://example.org/terms/{number}"


@transaction.atomic
def build_archive(generator, segment_count):
    """Create recordings: 10% are staff-only, 1% have a restriction, and 10% hide their suggestions."""
    from archive.jobs.models import Job
    from archive.recordings.locking import lock_for_update
    from archive.recordings.models import Collection
    from archive.thesaurus import snapshot
    from archive.thesaurus.services import loader

    loader.load_thesaurus(generator.build_thesaurus())
    Job.objects.all().delete()
    term_ids = snapshot.get_snapshot().ids_by_uri
    collections = [
        Collection.objects.create(name=f"Collection {index}", show_suggestions=index != 3)
        for index in range(10)
    ]
    for recording_index, length in enumerate(
        [TEN_HOUR_SEGMENT_COUNT]
        + [SEGMENTS_PER_RECORDING] * ((segment_count - TEN_HOUR_SEGMENT_COUNT) // SEGMENTS_PER_RECORDING)
    ):
        passages, terms = generator.generate_recording(length)
        narrator, year = (
            " ".join(generator.random.choice(generator.words, 2)).title(),
            1960 + recording_index % 60,
        )
        recording, segments = store_recording(
            passages,
            accession=f"S-{recording_index}",
            title=f"Interview with {narrator}",
            narrator=narrator,
            description=passages[0][1].text,
            date=str(year),
            sort_date=date(year, 1, 1),
            collection=collections[recording_index // 7 % 10],
            access="staff" if recording_index % 10 == 9 else "public",
        )
        status = "confirmed" if recording_index % 4 == 0 else "suggested"
        store_assignments(
            [
                (segment.pk, term_ids[build_term_uri(index)], status, 0.5)
                for segment, segment_terms in zip(segments, terms, strict=True)
                for index in set(segment_terms)
            ]
        )
        if recording_index % 100 == 50:
            with lock_for_update(recording):
                recording.restrictions.create(first_word=10, end_word=12)
                recording.restriction_revision = recording.revision


def generate_requests(generator, request_count, recording_ids):
    """Return (target p95 in milliseconds, request paths) by name of report row."""
    random = generator.random = np.random.default_rng(1)

    def sample_word():  # From the 20th most frequent, in 80% of segments, to the 20,000th.
        return generator.words[19 + generator.sample_ranks((), 20_000, offset=20)]

    def sample_params():
        term = build_term_uri(int(generator.sample_terms(())))
        return random.choice([
            {"q": sample_word()},
            {"q": f"{sample_word()} {sample_word()}"},
            {"q": f'"{sample_word()} {sample_word()}"'},
            {"q": f"{sample_word()} OR {sample_word()} -{sample_word()}"},
            {"q": sample_word(), "term": term},
            {"term": term},
            {"q": sample_word(), "since": 1970, "until": 1990, "own": 1},
        ])  # fmt: skip

    request_types = {
        "Search page with refinements": (50, lambda: f"/search/?{urlencode(sample_params())}"),
        "Search API with refinements": (50, lambda: f"/api/v1/search/?{urlencode(sample_params())}"),
        "Search page, a word in every segment": (
            "",
            lambda: f"/search/?q={generator.words[random.integers(5)]}",
        ),
        "Autocompletion": (
            20,
            lambda: f"/api/v1/terms/?q={sample_word()[: random.integers(1, 6)]}&page_size=8",
        ),
        "Interview page, an hour": (
            100,
            lambda: f"/recordings/{random.choice(recording_ids[1:])}/?q={sample_word()}",
        ),
        "Interview page, ten hours": (100, lambda: f"/recordings/{recording_ids[0]}/?q={sample_word()}"),
        "Term page": ("", lambda: f"/terms/{generator.sample_terms(()) + 1}/"),
    }
    return {
        name: (target, [build_path() for _ in range(request_count)])
        for name, (target, build_path) in request_types.items()
    }


def time_request(connection, path):
    start_time = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    response.read()
    assert response.status == 200, (path, response.status)
    return 1000 * (time.perf_counter() - start_time)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--segments", type=int, default=200_000)
    parser.add_argument("--terms", type=int, default=14_000)
    parser.add_argument("--requests", type=int, default=300, help="requests per report row")
    parser.add_argument("--port", type=int, default=8102)
    options = parser.parse_args()
    open_archive(options.directory)
    from archive.recordings.models import Recording, Segment
    from archive.search.index.sync import sync_index

    generator = CorpusGenerator(options.terms)
    if not Recording.objects.exists():
        build_archive(generator, options.segments)
    start_time = time.perf_counter()
    sync_index()
    print(f"{Segment.objects.count():,} segments, indexed in {time.perf_counter() - start_time:.0f} s\n")
    public_ids = list(Recording.objects.filter(access="public").order_by("pk").values_list("pk", flat=True))

    command = [sys.executable, "-m", "archive", "serve", "--port", str(options.port), "--workers", "0"]
    unthrottled_environment = os.environ | {"EARMARK_SEARCH_RATE": "6000/second"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=unthrottled_environment) as server:
        try:
            server.stdout.readline()
            time.sleep(5)  # Wait until the indexer has started and is idle.
            connection, rows = http.client.HTTPConnection("127.0.0.1", options.port), []
            for name, (target, paths) in generate_requests(
                generator, options.requests + 1, public_ids
            ).items():
                first_latency, *latencies = (time_request(connection, path) for path in paths)
                statistics = dict(
                    zip(
                        ["p50 ms", "p95 ms", "first ms"],
                        [*np.percentile(latencies, [50, 95]), first_latency],
                        strict=True,
                    )
                )
                rows.append(
                    {"request": name, "target p95": target}
                    | {key: f"{ms:.1f}" for key, ms in statistics.items()}
                )
        finally:
            server.terminate()
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main()
