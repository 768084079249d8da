"""Time neighbours and `auto` at the size of Olsson and Oard's experiment, on excerpts of real interviews.

python -m tests.benchmarks.labelling_scale neighbours|auto CORPUS...
"""

import argparse
import io
import resource
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import classify
from archive.offline.classify import read_recordings
from archive.offline.command_io import write_report
from classify.paper.okapi import NEIGHBOUR_COUNT, OkapiKnn
from classify.sparse import find_nearest_neighbours, find_top_k
from classify.text import Vocabulary, build_incidence_matrix

TRAINING_COUNT, TEST_COUNT = 168_584, 8_104  # Segments.
TERM_COUNT, ASSIGNED_TERM_COUNT = 40_000, 13_764
SEGMENTS_PER_RECORDING = 33


def sample_excerpts(words, count, length, rng):
    return [
        " ".join(words[index : index + length]) for index in rng.integers(len(words) - length, size=count)
    ]


def measure_call(function):
    start_time = time.perf_counter()
    return function(), time.perf_counter() - start_time


def benchmark_neighbours(_words, texts, queries, _rng):
    from sklearn.neighbors import NearestNeighbors

    vocabulary = Vocabulary()
    counts = vocabulary.count_stems(texts, add_unknown=True)
    knn = OkapiKnn.from_counts(counts, build_incidence_matrix([[0]] * len(texts), 1), counts[:0], None)
    query_vectors = knn.build_queries(vocabulary.count_stems(queries))
    find_nearest_neighbours(query_vectors[:1], knn.vectors, NEIGHBOUR_COUNT)  # Loads the Numba kernel.
    neighbours, earmark_seconds = measure_call(
        lambda: find_nearest_neighbours(query_vectors, knn.vectors, NEIGHBOUR_COUNT)
    )
    sklearn_index = NearestNeighbors(
        n_neighbors=NEIGHBOUR_COUNT, algorithm="brute", metric="cosine", n_jobs=-1
    ).fit(knn.vectors)
    _, sklearn_seconds = measure_call(lambda: sklearn_index.kneighbors(query_vectors))

    # Ties may be broken either way, so the check compares scores instead of indices.
    dense_scores = (query_vectors[:300] @ knn.vectors.T).toarray()
    neighbour_scores = np.take_along_axis(
        dense_scores, find_top_k(neighbours[:300], NEIGHBOUR_COUNT)[1], axis=1
    )
    np.testing.assert_allclose(
        np.sort(neighbour_scores), np.sort(dense_scores)[:, -NEIGHBOUR_COUNT:], rtol=1e-5
    )
    return {
        "Earmark": f"{earmark_seconds:.1f} s",
        "scikit-learn": f"{sklearn_seconds:.1f} s",
        "faster": f"{sklearn_seconds / earmark_seconds:.1f}×",
    }


def benchmark_auto(words, texts, queries, rng):
    """Time `auto` on synthetic long-tailed labels: half match a word of the text, and half are random."""
    vocabulary = [word for word in dict.fromkeys(words) if word.isalpha() and len(word) > 4]
    names = [
        vocabulary[n]
        if n < ASSIGNED_TERM_COUNT
        else " ".join(vocabulary[index] for index in rng.integers(ASSIGNED_TERM_COUNT, size=3))
        for n in range(TERM_COUNT)
    ]
    terms = [
        classify.Term(
            str(n),
            [classify.Label(name)],
            "concept" if n % 3 else "place",
            parents=[classify.Parent(str(n // 10))],
        )
        for n, name in enumerate(names)
    ]
    uri_by_label = {name: str(n) for n, name in enumerate(names[:ASSIGNED_TERM_COUNT])}
    label_weights = 1 / (np.arange(ASSIGNED_TERM_COUNT) + 10)
    random_labels = rng.choice(ASSIGNED_TERM_COUNT, (len(texts), 2), p=label_weights / label_weights.sum())
    segments = [
        classify.Segment(
            str(n),
            text,
            confirmed=[
                *[uri_by_label[w] for w in text.split() if w in uri_by_label][:2],
                *map(str, random_labels[n]),
                str(n % ASSIGNED_TERM_COUNT),
            ],
            complete=True,
        )
        for n, text in enumerate(texts)
    ]
    model, training_seconds = measure_call(lambda: classify.train(terms, group_into_recordings(segments)))
    unlabelled = group_into_recordings([classify.Segment(str(n), text) for n, text in enumerate(queries)])
    _, labelling_seconds = measure_call(lambda: sum(map(len, model.label(unlabelled))))
    peak_gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    model.save(model_file := io.BytesIO())
    latencies = [measure_call(partial(model.suggest, text))[1] for text in queries[:50]]
    return {
        "training": f"{training_seconds:.0f} s",
        "labelling": f"{labelling_seconds:.0f} s",
        "peak memory": f"{peak_gigabytes:.1f} GB",
        "model": f"{model_file.tell() / 2**20:.0f} MB",
        "one text": f"{median(latencies) * 1000:.0f} ms",
    }


def group_into_recordings(segments):
    return [
        classify.Recording(str(index), segments[index : index + SEGMENTS_PER_RECORDING])
        for index in range(0, len(segments), SEGMENTS_PER_RECORDING)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["neighbours", "auto"])
    parser.add_argument("corpora", type=Path, nargs="+")
    options = parser.parse_args()
    interned_words = {}  # Interning keeps the input words from dominating peak memory.
    words = [
        interned_words.setdefault(word, word)
        for directory in options.corpora
        for recording in read_recordings(directory / "recordings.jsonl.gz")
        for segment in recording.segments
        for word in segment.text.split()
    ]
    rng = np.random.default_rng(0)
    texts, queries = (
        sample_excerpts(words, TRAINING_COUNT, 45, rng),
        sample_excerpts(words, TEST_COUNT, 500, rng),
    )
    write_report(
        [
            {"neighbours": benchmark_neighbours, "auto": benchmark_auto}[options.task](
                words, texts, queries, rng
            )
        ],
        as_json=False,
    )


if __name__ == "__main__":
    main()
