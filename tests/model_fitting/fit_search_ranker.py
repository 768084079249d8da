"""Fit the weights of the search ranker, and write them to `archive/search/relevance/weights.json`.

    python -m tests.model_fitting.fit_search_ranker CACHE_DIRECTORY CORPUS_DIRECTORY...

A corpus has `passages.jsonl.gz` and `queries.jsonl`, or `recordings.jsonl.gz`, whose segment titles are then
the queries. Only training queries are read. Each corpus is imported into an archive in `CACHE_DIRECTORY`, and
its features are cached there; delete `features.pickle` after changing a feature.
"""

import argparse
import gzip
import json
import math
import os
import pickle
import subprocess
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import django
import numpy as np
from scipy.optimize import minimize

from archive.search.relevance import fusion

MAX_QUERY_COUNT = 300  # Per corpus.
TEST_FOLDS = (0, 1)
CUTOFF = 10
FOLD_COUNT = 3
MIN_SCALE = 0.02  # A floor on standard deviations, so that a rarely nonzero input gets no large weight.
# L2 penalties on standardized inputs. Weights that depend on the query are shrunk more.
BASE_PENALTY, INTERACTION_PENALTY = 0.01, 0.05
# No training corpus has titles, summaries or confirmed terms to search, so this weight is set by hand.
FIXED_WEIGHTS = {"metadata": 2.0}

Row = dict[str, Any]


class Example(NamedTuple):
    """One query, with a row for each of its candidates."""

    features: dict[str, np.ndarray]
    query_features: dict[str, float]
    grades: np.ndarray
    ideal_grades: list[int]
    is_answerable: bool
    is_shortened: bool
    fold: int


def read_rows(path: Path) -> list[Row]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def load_corpus(directory: Path) -> tuple[dict[str, list[Row]], list[Row]]:
    """Return the passages by recording, and up to `MAX_QUERY_COUNT` training queries."""
    passages, queries = defaultdict(list), []
    if (directory / "queries.jsonl").exists():
        for passage in read_rows(directory / "passages.jsonl.gz"):
            passages[passage["recording"]].append(passage)
        queries = [query for query in read_rows(directory / "queries.jsonl") if query["split"] == "train"]
    else:
        for recording in read_rows(directory / "recordings.jsonl.gz"):
            for segment in recording["segments"]:
                if segment["text"].strip():
                    passages[recording["id"]].append(segment)
                    if segment.get("title") and recording["fold"] not in TEST_FOLDS:
                        relevant = {segment["id"]: 1}
                        queries.append({"id": segment["id"], "text": segment["title"], "relevant": relevant})
    return passages, sorted(queries, key=lambda query: zlib.crc32(query["id"].encode()))[:MAX_QUERY_COUNT]


def import_corpus(corpus_directory: Path, cache_directory: Path) -> None:
    """Import the passages as untitled segments, with each recording's index as its accession number."""
    cache_directory.mkdir(parents=True, exist_ok=True)
    input_path = cache_directory / "recordings.jsonl"
    with input_path.open("w") as file:
        for index, passages in enumerate(load_corpus(corpus_directory)[0].values()):
            segments = [{"text": passage["text"]} for passage in passages]
            print(json.dumps({"id": f"R{index}", "segments": segments}), file=file)
    command = str(Path(sys.executable).with_name("earmark"))
    environment = os.environ | {"EARMARK_HOME": str(cache_directory / "home")}
    if (thesaurus_path := corpus_directory / "thesaurus.ttl").exists():
        subprocess.run([command, "thesaurus", "import", thesaurus_path], env=environment, check=True)
    arguments = ["import", "--public", "--show-suggestions", str(input_path)]
    subprocess.run([command, *arguments], env=environment, check=True)
    if thesaurus_path.exists():
        subprocess.run([command, "job", "label", "--wait"], env=environment, check=True)


def extract_examples(corpus_directory: Path, cache_directory: Path) -> list[Example]:
    """Run the first stage for each training query. It sets up Django, so each corpus needs a new process."""
    os.environ["EARMARK_HOME"] = str(cache_directory / "home")
    os.environ["DJANGO_SETTINGS_MODULE"] = "archive.config.settings"
    django.setup()
    from django.contrib.auth.models import AnonymousUser

    from archive.recordings.models import Recording
    from archive.search.index.sync import sync_index
    from archive.search.params import SearchParams
    from archive.search.query_builder import QueryBuilder
    from archive.search.ranking import DEFAULT_WEIGHTS
    from archive.search.relevance import candidates, features
    from archive.search.relevance.analysis import QueryAnalysis
    from archive.search.scope import get_search_scope

    sync_index()
    passages, queries = load_corpus(corpus_directory)
    recording_ids, passage_ids = {}, {}
    for index, (name, recording_passages) in enumerate(passages.items()):
        recording = Recording.objects.get(accession=f"R{index}")
        recording_ids[name] = recording.pk
        for segment, passage in zip(recording.segments.all(), recording_passages, strict=True):
            passage_ids[segment.pk] = passage["id"]
    scope, examples = get_search_scope(AnonymousUser()), []

    def shorten_query(text: str, word_count: int) -> str:
        """Return the `word_count` rarest words of `text` that occur in the corpus, in their order."""
        words = [word for word in QueryAnalysis(scope, SearchParams(q=text)).words if word.match_count]
        rarest_words = sorted(words, key=lambda word: word.match_count)[:word_count]
        return " ".join(word.tokens[0] for word in words if word in rarest_words)

    # Many real queries have one to three words, and few in the corpora do, so half are also used shortened.
    short_queries = [
        query | {"text": shorten_query(query["text"], 1 + index % 3), "is_shortened": True}
        for index, query in enumerate(queries[::2])
    ]
    for query in queries + short_queries:
        params = SearchParams(q=query["text"], recording=recording_ids.get(query.get("recording", "")))
        analysis = QueryAnalysis(scope, params)
        constraint_query = QueryBuilder(scope, params, DEFAULT_WEIGHTS).build_constraint_query()
        scoring_query = candidates.build_scoring_query(analysis)
        candidate_set = candidates.retrieve_candidates(analysis, scoring_query, constraint_query)
        if not candidate_set.candidates:
            continue
        values = features.compute_features(analysis, candidate_set)
        segment_ids = [candidate.document.segment_id for candidate in candidate_set.candidates]
        examples.append(
            Example(
                values,
                features.compute_query_features(analysis, values),
                np.array([query["relevant"].get(passage_ids.get(pk), 0) for pk in segment_ids]),
                sorted(query["relevant"].values(), reverse=True),
                fusion.is_answerable(values, len(analysis.scored_words), is_sentence=analysis.is_sentence),
                "is_shortened" in query,
                zlib.crc32(query["id"].encode()) % FOLD_COUNT,
            )
        )
    return examples


def load_examples(corpus_directory: Path, cache_directory: Path) -> list[Example]:
    cache_path = cache_directory / "features.pickle"
    if not cache_path.exists():
        if not (cache_directory / "home").exists():
            import_corpus(corpus_directory, cache_directory)
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as executor:
            examples = executor.submit(extract_examples, corpus_directory, cache_directory).result()
        cache_path.write_bytes(pickle.dumps([tuple(example) for example in examples]))
    return [Example(*values) for values in pickle.loads(cache_path.read_bytes())]


def fit_weights(corpora: Sequence[Sequence[Example]]) -> fusion.Weights:
    """Minimize the cross-entropy between each query's softmax of scores and its grades (ListNet).

    Every corpus has the same total weight.
    """
    corpora = [[example for example in corpus if example.grades.any()] for corpus in corpora]
    examples = [example for corpus in corpora for example in corpus]
    query_weights = np.concatenate(
        [np.full(len(corpus), 1 / len(corpus) / len(corpora)) for corpus in corpora]
    )
    names = [name for name in examples[0].features if name not in FIXED_WEIGHTS]
    query_names = list(examples[0].query_features)  # The first is the constant.
    matrices = [np.column_stack([example.features[name] for name in names]) for example in examples]
    inputs = np.concatenate([matrix - matrix.mean(axis=0) for matrix in matrices])
    input_scales = np.maximum(inputs.std(axis=0), MIN_SCALE)
    inputs /= input_scales
    query_inputs = np.array([list(example.query_features.values()) for example in examples])
    query_means, query_scales = query_inputs.mean(axis=0), np.maximum(query_inputs.std(axis=0), MIN_SCALE)
    query_means[0], query_scales[0] = 0, 1
    lengths = np.array([len(matrix) for matrix in matrices])
    starts, row_weights = np.cumsum(lengths) - lengths, np.repeat(query_weights, lengths)
    query_inputs = np.repeat((query_inputs - query_means) / query_scales, lengths, axis=0)
    targets = np.concatenate([example.grades / example.grades.sum() for example in examples])
    penalties = np.array([BASE_PENALTY] + [INTERACTION_PENALTY] * (len(query_names) - 1))
    is_signed = np.array([name in fusion.SIGNED_FEATURES for name in names])

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = parameters.reshape(len(names), -1)
        feature_weights = query_inputs @ coefficients.T
        active_inputs = inputs * (is_signed | (feature_weights > 0))
        scores = (active_inputs * feature_weights).sum(axis=1)
        log_probabilities = scores - np.repeat(np.logaddexp.reduceat(scores, starts), lengths)
        residuals = (np.exp(log_probabilities) - targets) * row_weights
        loss = (penalties * coefficients**2).sum() - (row_weights * targets) @ log_probabilities
        return loss, (
            active_inputs.T @ (query_inputs * residuals[:, None]) + 2 * penalties * coefficients
        ).ravel()

    initial_coefficients = np.zeros((len(names), len(query_names)))
    initial_coefficients[:, 0] = 0.1  # A weight that is clipped has no gradient.
    result = minimize(compute_loss, initial_coefficients.ravel(), jac=True, method="L-BFGS-B")
    coefficients = result.x.reshape(len(names), -1) / input_scales[:, None] / query_scales
    coefficients[:, 0] -= coefficients @ query_means
    weights = {
        name: dict(zip(query_names, row.round(3).tolist(), strict=True))
        for name, row in zip(names, coefficients, strict=True)
    }
    return weights | {name: {"constant": weight} for name, weight in FIXED_WEIGHTS.items()}


def compute_ndcg(example: Example, weights: fusion.Weights) -> float:
    """Return nDCG at `CUTOFF` of the candidates that pass the relevance cutoff."""

    def compute_dcg(grades: Iterable[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(islice(grades, CUTOFF)))

    scores = fusion.fuse_features(example.features, example.query_features, weights)
    grades = example.grades * fusion.select_relevant(example.features, scores) * example.is_answerable
    return compute_dcg(grades[np.argsort(-scores, kind="stable")]) / compute_dcg(example.ideal_grades)


def cross_validate(corpora: Sequence[Sequence[Example]]) -> list[np.ndarray]:
    """Return each corpus's nDCG values, with every query scored by weights that were fitted without it."""
    ndcg_values = [np.zeros(len(corpus)) for corpus in corpora]
    for fold in range(FOLD_COUNT):
        weights = fit_weights([[example for example in corpus if example.fold != fold] for corpus in corpora])
        for values, corpus in zip(ndcg_values, corpora, strict=True):
            values += [compute_ndcg(example, weights) if example.fold == fold else 0 for example in corpus]
    return ndcg_values


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("corpus_directories", type=Path, nargs="+")
    options = parser.parse_args()
    cache_directory = options.cache_directory.resolve()
    corpora = [load_examples(path, cache_directory / path.name) for path in options.corpus_directories]

    print("corpus, queries, nDCG of the first stage, cross-validated nDCG")
    for path, corpus, ndcg in zip(options.corpus_directories, corpora, cross_validate(corpora), strict=True):
        baseline = np.array([compute_ndcg(example, {"segment_bm25": {"constant": 1}}) for example in corpus])
        is_shortened = np.array([example.is_shortened for example in corpus])
        for name, mask in ((path.name, ~is_shortened), (f"{path.name} (shortened)", is_shortened)):
            print(f"{name}, {mask.sum()}, {baseline[mask].mean():.3f}, {ndcg[mask].mean():.3f}")
    fusion.WEIGHTS_PATH.write_text(json.dumps(fit_weights(corpora), indent=1) + "\n")


if __name__ == "__main__":
    main()
