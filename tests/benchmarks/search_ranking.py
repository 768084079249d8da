"""Measure how terms and blind feedback change ranking, with indexers' segment titles as queries.

    python -m tests.benchmarks.search_ranking CORPUS_DIRECTORY [--home DIRECTORY] [--try WEIGHT=VALUE ...]

Each title's segment is its only relevant result. Titles and summaries are not indexed. Nor are the corpus's
labels, which may derive from them: each recording has only the suggestions of a model trained without it.
Weights are tuned on the titles of half of the recordings and reported on the other half.
"""

import argparse
import tempfile
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from django.db import transaction
from django.db.models import F

from archive.formats.readers.dispatch import read_records
from archive.formats.readers.thesauri import read_thesaurus
from archive.formats.timing.timeline import compute_unit_starts
from archive.offline.command_io import read_input, write_report
from tests.benchmarks.search_archive import open_archive, store_assignments, store_recording

MAX_RANK = 100


def predict_suggestions(corpus):
    """Return suggested terms by segment id, from two-fold cross-validation over recordings."""
    import classify
    from archive.offline.classify import read_recordings, read_terms

    terms, recordings = read_terms(corpus / "thesaurus.ttl"), read_recordings(corpus / "recordings.jsonl.gz")
    recordings = [
        replace(recording, segments=[replace(segment, summary="") for segment in recording.segments])
        for recording in recordings
    ]
    folds, suggestions_by_segment = (recordings[::2], recordings[1::2]), {}
    for training_fold, test_fold in (folds, folds[::-1]):
        model = classify.train(terms, training_fold)
        for recording, rankings in zip(test_fold, model.label(test_fold), strict=True):
            for segment, ranking in zip(recording.segments, rankings, strict=True):
                suggestions_by_segment[segment.id] = classify.shorten(ranking, model.terms)
    return suggestions_by_segment


@transaction.atomic
def build_archive(corpus):
    from archive.recordings.models import Collection, Segment
    from archive.thesaurus import snapshot
    from archive.thesaurus.services import loader

    loader.load_thesaurus(read_input(read_thesaurus, corpus / "thesaurus.ttl"))
    term_ids, suggestions_by_segment = snapshot.get_snapshot().ids_by_uri, predict_suggestions(corpus)
    collection = Collection.objects.create(name=corpus.name, show_suggestions=True)
    for document in read_input(read_records, corpus / "recordings.jsonl.gz"):
        unit_starts = compute_unit_starts(document.units)
        passages = [
            [
                unit
                for unit, first_word in zip(document.units, unit_starts, strict=False)
                if (source_segment.first_word or 0) <= first_word < (source_segment.end_word or 0)
            ]
            for source_segment in document.segments
        ]
        fields = {"accession": document.id, "narrator": document.narrator, "access": "public"}
        _, segments = store_recording(passages, collection=collection, **fields)
        for segment, source in zip(segments, document.segments, strict=True):
            segment.extra = {"query": source.title}
            store_assignments(
                [
                    (segment.pk, term_ids[uri], "suggested", score)
                    for uri, _, score in suggestions_by_segment[source.id]
                ]
            )
        Segment.objects.bulk_update(segments, ["extra"])


def load_queries(is_tuning_split):
    """Return the (query, relevant segment id) pairs of one split, omitting titles that are not unique."""
    from archive.recordings.models import Segment
    from archive.text.analyzer import EXACT_ANALYZER

    rows = Segment.objects.filter(end_word__gt=F("first_word")).values_list(
        "extra__query", "pk", "recording__accession"
    )
    titles = [
        (" ".join(EXACT_ANALYZER.tokenize(str(title).split())), pk, accession)
        for title, pk, accession in rows
    ]
    title_counts = Counter(query for query, _, _ in titles)
    return [
        (query, pk)
        for query, pk, accession in titles
        if query and title_counts[query] == 1 and zlib.crc32(accession.encode()) % 2 == is_tuning_split
    ]


def compute_ranks(scope, test_queries, weights, **params):
    """Return the rank of each query's relevant segment, or infinity if it is beyond `MAX_RANK`."""
    from archive.search.params import SearchParams
    from archive.search.searcher import Search

    relevant_ranks = []
    for query, pk in test_queries:
        addresses = Search(scope, SearchParams(q=query, mode="keyword", **params), weights).retrieve_ranked(
            MAX_RANK
        )
        segment_ids = scope.searcher.fast_field_values("segment", addresses)
        relevant_ranks.append(segment_ids.index(pk) + 1 if pk in segment_ids else np.inf)
    return np.array(relevant_ranks)


def iter_configurations(trials):
    from archive.search.ranking import RankingWeights

    default_weights = RankingWeights()
    text_only_weights = replace(default_weights, suggested_labels=0)
    yield "text alone", text_only_weights, {}
    yield "text and terms", default_weights, {}
    yield "text, terms and feedback", default_weights, {"feedback": True}
    for trial in trials:
        name, _, value = trial.partition("=")
        yield trial, replace(default_weights, **{name: float(value)}), {"feedback": name == "feedback"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--home", type=Path, help="data directory in which to keep the archive for reuse")
    parser.add_argument(
        "--try", dest="trials", nargs="+", default=[], help="weights to evaluate on the tuning split"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        open_archive(options.home or temporary_directory)
        from django.contrib.auth.models import AnonymousUser

        from archive.recordings.models import Recording
        from archive.search.index.sync import sync_index
        from archive.search.scope import get_search_scope

        if not Recording.objects.exists():
            build_archive(options.corpus)
        sync_index()
        scope, test_queries, rows = get_search_scope(AnonymousUser()), load_queries(bool(options.trials)), []
        for match_mode in ("all", "any"):
            baseline = None
            for name, weights, params in iter_configurations(options.trials):
                relevant_ranks = compute_ranks(
                    scope, test_queries, weights, any=match_mode == "any", **params
                )
                baseline = relevant_ranks if baseline is None else baseline
                gain = 1 / relevant_ranks - 1 / baseline
                margin = 1.96 * gain.std(ddof=1) / len(gain) ** 0.5
                rows.append({
                    "words required": match_mode,
                    "ranking": name,
                    "MRR": (1 / relevant_ranks).mean(),
                    "gain, 95% interval": f"{gain.mean():+.4f} ± {margin:.4f}",
                    "in top 10": (relevant_ranks <= 10).mean(),
                    f"in top {MAX_RANK}": (relevant_ranks <= MAX_RANK).mean(),
                })  # fmt: skip
    print(f"{len(test_queries)} queries on {scope.document_count} segments\n")
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main()
