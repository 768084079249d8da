"""Arguments and reports shared by `evaluate detect` and `evaluate track`."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from archive.formats.containers.encoding import decode_file
from archive.formats.exceptions import FormatError, annotate_errors
from archive.offline.command_io import parse_plot_path, write_report
from archive.offline.pointers import MAPPING_RULES, POINTER_TYPES
from tdt.scoring.cost import TOPIC_COSTS, compute_mean_rates, compute_pooled_rates
from tdt.scoring.det import plot_det
from tdt.scoring.topic_results import TopicResult, compute_topic_weighted_curve, list_sources

MAX_TABLE_SOURCES = 12


def add_scoring_arguments(parser: argparse.ArgumentParser, output_help: str) -> None:
    input_group = parser.add_mutually_exclusive_group()
    input_group.add_argument(
        "output", type=Path, nargs="?", help=f"{output_help}; without it, --method is run and scored"
    )
    input_group.add_argument(
        "--grid", action="store_true", help="run and score under each condition of the TDT-2 evaluation plan"
    )
    parser.add_argument(
        "--unit",
        choices=POINTER_TYPES,
        default="words",
        help="unit for aligning predicted and reference stories",
    )
    parser.add_argument(
        "--mapping", choices=MAPPING_RULES, default="majority", help="rule for mapping pointers to stories"
    )
    parser.add_argument("--costs", choices=TOPIC_COSTS, default="tdt2")
    parser.add_argument(
        "--plot", type=parse_plot_path, metavar="FILE", help="save a DET plot as .png, .svg or .pdf"
    )
    parser.add_argument("--json", action="store_true")


def is_json(name: str, data: bytes) -> bool:
    """Return whether `data` is JSON Lines. An empty file is: a tracker may make no YES decisions."""
    with annotate_errors(file=name):
        return decode_file(name, data).lstrip()[:1] in ("{", "")


def report_conditions(
    conditions: Mapping[str, Sequence[TopicResult]],
    options: argparse.Namespace,
    title: str,
    extra_metrics: Mapping[str, Mapping[str, float]] | None = None,
) -> None:
    """Write topic-weighted and story-weighted costs for each condition and, without `--grid`, each source."""
    costs, rows = TOPIC_COSTS[options.costs], []
    for condition, results in conditions.items():
        if not results:
            raise FormatError("no topic has enough stories to score", file=str(options.answers))
        sources = [] if options.grid else list_sources(results)[: None if options.json else MAX_TABLE_SOURCES]
        for source in (None, *sources):
            errors = [result.count_errors(source) for result in results]
            key_column = {"condition": condition} if options.grid else {"source": source or "all"}
            overall_metrics = (
                {"topics": len(results), **(extra_metrics or {}).get(condition, {})} if source is None else {}
            )
            rows += [
                {**key_column, "weighting": weighting, **costs.build_metrics(rates), **overall_metrics}
                for weighting, rates in (
                    ("topic", compute_mean_rates(errors)),
                    ("story", compute_pooled_rates(errors)),
                )
            ]
    write_report(rows, as_json=options.json)
    if options.plot:
        curves = {name: compute_topic_weighted_curve(results) for name, results in conditions.items()}
        points = {
            name: compute_mean_rates(result.count_errors() for result in results)
            for name, results in conditions.items()
        }
        plot_det(options.plot, curves, points, title=f"{title}, topic-weighted")
