"""Score rankings by clipped R-precision or, without an output file, run the paper's experiment."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, pstdev
from typing import TYPE_CHECKING

from archive.formats.containers.json import convert_json, read_json_lines
from archive.formats.exceptions import FormatError
from archive.offline.classify import (
    add_speech_sample,
    add_training_arguments,
    get_training_options,
    read_labelled_recordings,
    read_terms,
)
from archive.offline.command_io import read_input, show_progress, write_report
from classify import Recording, Term, metrics

if TYPE_CHECKING:
    from classify.paper.experiment import FacetResults, LevelResults

ReportRow = dict[str, str | float]


@dataclass(slots=True)
class _RankedTerm:
    uri: str


@dataclass(slots=True)
class _Ranking:
    id: str
    terms: list[_RankedTerm]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("answers", help="recordings with reference labels")
    mode_group = parser.add_mutually_exclusive_group()
    mode_group.add_argument("output", nargs="?", help="output of `earmark classify` for those recordings")
    mode_group.add_argument(
        "--plots", type=Path, metavar="DIRECTORY", help="save the paper's Figures 5, 7, 9 and 10"
    )
    add_training_arguments(parser)
    parser.add_argument("--json", action="store_true")


def run_command(options: argparse.Namespace) -> None:
    terms = read_terms(options.thesaurus)
    recordings = read_labelled_recordings(options.answers, terms)
    if not any(segment.is_scorable for recording in recordings for segment in recording.segments):
        raise FormatError("no segment has both text and labels", file=options.answers)
    if options.output:
        write_report(_score_output(recordings, terms, options.output), as_json=options.json)
    else:
        _report_experiment(recordings, terms, options)


def _score_output(recordings: Sequence[Recording], terms: Sequence[Term], path: str) -> list[ReportRow]:
    rows = read_input(
        lambda name, data: read_json_lines(name, data, lambda row: convert_json(row, _Ranking)), path
    )
    rankings = {row.id: [term.uri for term in row.terms] for row in rows}
    segments = [segment for recording in recordings for segment in recording.segments if segment.is_scorable]
    if missing_ids := [segment.id for segment in segments if segment.id not in rankings]:
        raise FormatError(f"the output has no ranking for segment {missing_ids[0]}", file=path)
    if len({segment.id for segment in segments}) < len(segments):
        raise FormatError(
            "the reference data has duplicate segment IDs, so the rankings are ambiguous", file=path
        )
    intervals = metrics.evaluate_rankings(
        [(rankings[s.id], s.confirmed) for s in segments], {term.uri: term for term in terms}
    )
    return [{"facet": facet, **interval._asdict()} for facet, interval in sorted(intervals.items())]


def _report_experiment(
    recordings: Sequence[Recording], terms: Sequence[Term], options: argparse.Namespace
) -> None:
    from classify.datasets import LabelMatrix
    from classify.paper.experiment import run_experiment
    from classify.thesaurus import Thesaurus

    if sum(any(segment.is_scorable for segment in recording.segments) for recording in recordings) < 2:
        raise FormatError("cross-validation needs labels in two or more recordings", file=options.answers)
    if options.plots:
        options.plots.mkdir(parents=True, exist_ok=True)
    thesaurus, training_options = Thesaurus(terms), get_training_options(options)
    training_recordings = (
        add_speech_sample(read_labelled_recordings(options.train, terms), recordings, training_options)
        if options.train
        else None
    )
    with show_progress("Folds") as report_progress:
        results = run_experiment(
            thesaurus, recordings, training_recordings, training_options, report_progress
        )
    if not results:
        raise FormatError("every label refers to a retired term", file=options.answers)
    level_results = [result for facet_result in results for result in facet_result.evaluate_levels()]
    tables = {
        "Table 1: mixing weights over the folds": list(_iter_weight_rows(results)),
        "Table 2: clipped R-precision, averaged over the folds": list(_iter_gain_rows(level_results)),
        "Every method, over all segments, with 95% intervals and paired t-tests": list(
            _iter_method_rows(level_results)
        ),
    }
    for title, rows in tables.items():
        if not options.json:
            print(f"\n{title}\n")
        write_report(
            [{"table": title.partition(":")[0]} | r for r in rows] if options.json else rows,
            as_json=options.json,
        )
    if options.plots:
        from classify.paper import figures

        figures.plot_alpha_sweep(results).savefig(options.plots / "figure-5.png")
        figures.plot_time_densities(LabelMatrix.from_recordings(recordings, thesaurus), thesaurus).savefig(
            options.plots / "figure-7.png"
        )
        figures.plot_beta_sweep(results).savefig(options.plots / "figure-9.png")
        figures.plot_method_comparison(level_results).savefig(options.plots / "figure-10.png")


def _iter_weight_rows(results: Sequence["FacetResults"]) -> Iterator[ReportRow]:
    for facet_result in results:
        alphas, betas = zip(*facet_result.fold_weights["tsc+tlw"], strict=True)
        yield {
            "facet": facet_result.facet,
            "mean_alpha": fmean(alphas),
            "sd_alpha": pstdev(alphas),
            "mean_beta": fmean(betas),
            "sd_beta": pstdev(betas),
        }


def _iter_gain_rows(level_results: Sequence["LevelResults"]) -> Iterator[ReportRow]:
    for result in level_results:
        baseline, combined = (fmean(result.compute_fold_means(method)) for method in ("knn", "tsc+tlw"))
        gain = f"{combined / baseline - 1:+.1%}" if baseline else ""
        yield {
            "facet": result.facet,
            "level": result.level,
            "baseline": baseline,
            "tsc+tlw": combined,
            "gain": gain,
        }


def _iter_method_rows(level_results: Sequence["LevelResults"]) -> Iterator[ReportRow]:
    for result in level_results:
        for method, values in result.precisions.items():
            key_columns = {"facet": result.facet, "level": result.level, "method": method}
            significance = {} if method == "knn" else {"p_against_knn": result.compute_p_value(method, "knn")}
            yield {**key_columns, **metrics.bootstrap_mean(values)._asdict(), **significance}
