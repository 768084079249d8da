"""Score boundaries with the TDT-2 segmentation cost, or run the evaluation plan's conditions."""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from archive.formats.containers.encoding import decode_file
from archive.formats.containers.json import convert_json, read_json_lines
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.tdt.corpus import TdtCorpus
from archive.formats.tdt.index import read_index
from archive.formats.tdt.output import read_segmentation
from archive.formats.tdt.sources import get_file_id
from archive.offline.command_io import parse_plot_path, parse_positive_int, read_input, write_report
from archive.offline.segment import add_model_arguments, read_examples, segment_recordings, train_segmenter
from archive.offline.transcripts import ReferenceTranscript, convert_source_file, read_transcripts
from tdt.scoring.cost import (
    SEGMENTATION_COSTS,
    ErrorCounts,
    ErrorRates,
    compute_mean_rates,
    compute_pooled_rates,
)
from tdt.scoring.det import DetCurve, compute_det_curve, plot_det
from tdt.scoring.segmentation import DEFAULT_WINDOWS, build_window_trials, count_window_errors
from tdt.segmentation import Deferral, Segmenter

GRID_DEFERRALS = [
    *(Deferral(n, "words") for n in (100, 1000, 10_000)),
    *(Deferral(n, "seconds") for n in (30, 300, 3000)),
]


class SystemBoundaries(NamedTuple):
    """Boundaries by recording ID, measured in `pointer_unit`: "units", "words" or "seconds"."""

    pointer_unit: str
    boundaries: Mapping[str, Sequence[float]]


@dataclass(frozen=True, slots=True)
class _OutputLine:
    """One line of the JSON Lines output of `earmark segment`."""

    id: str
    boundaries: list[int]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("answers", type=Path, help="transcripts with reference boundaries")
    input_group = parser.add_mutually_exclusive_group(required=True)
    input_group.add_argument("output", type=Path, nargs="?", help="JSON Lines, or a TDT system output file")
    input_group.add_argument(
        "--grid", action="store_true", help="segment and score under each condition of the evaluation plan"
    )
    add_model_arguments(parser)
    parser.add_argument(
        "--unit", choices=DEFAULT_WINDOWS, help="unit of measurement (default: that of the output's pointers)"
    )
    parser.add_argument(
        "--window",
        type=parse_positive_int,
        default=DEFAULT_WINDOWS["words"],
        metavar="WORDS",
        help="window size k in words (default: %(default)s)",
    )
    parser.add_argument(
        "--window-seconds",
        type=parse_positive_int,
        default=DEFAULT_WINDOWS["seconds"],
        help="window size k in seconds (default: %(default)s)",
    )
    parser.add_argument("--costs", choices=SEGMENTATION_COSTS, default="tdt2")
    parser.add_argument(
        "--all-windows", action="store_true", help="score non-stories as stories, as in the draft plan"
    )
    parser.add_argument(
        "--plot", type=parse_plot_path, metavar="FILE", help="save a DET plot as .png, .svg or .pdf"
    )
    parser.add_argument("--json", action="store_true")


def run_command(options: argparse.Namespace) -> None:
    curves: dict[str, DetCurve] = {}
    if options.grid:
        rates_by_name = {}
        for name, rates, curve in _run_grid(options):
            rates_by_name[name], curves[name] = rates, curve
    else:
        rates_by_name = _score_by_programme(options)
    costs, key_column = SEGMENTATION_COSTS[options.costs], "condition" if options.grid else "source"
    write_report(
        [{key_column: name, **costs.build_metrics(rates)} for name, rates in rates_by_name.items()],
        as_json=options.json,
    )
    if options.plot:
        plot_det(options.plot, curves, rates_by_name, title="Segmentation")


def _score_by_programme(options: argparse.Namespace) -> dict[str, ErrorRates]:
    output = read_input(_read_output, options.output)
    unit = options.unit or ("seconds" if output.pointer_unit == "seconds" else "words")
    if output.pointer_unit not in ("units", unit):
        raise FormatError(
            f"the output's pointers are {output.pointer_unit}, not {unit}", file=str(options.output)
        )
    errors: dict[str, ErrorCounts] = defaultdict(ErrorCounts)
    for recording in _prepare_references(read_transcripts(options.answers, options.corpus), options):
        with annotate_errors(file=str(options.output)):
            predicted_offsets = _get_predicted_offsets(recording, output, unit)
        errors[recording.programme or "(no source)"] += _count_errors(
            recording, predicted_offsets, unit, options
        )
    totals = {
        "all, pooled": compute_pooled_rates(errors.values()),
        "all, mean of sources": compute_mean_rates(errors.values()),
    }
    return totals | {programme: errors[programme].rates for programme in sorted(errors)}


def _read_output(name: str, data: bytes) -> SystemBoundaries:
    with annotate_errors(file=name):
        is_json = decode_file(name, data).lstrip().startswith("{")
    if is_json:
        lines = read_json_lines(name, data, lambda row: convert_json(row, _OutputLine))
        return SystemBoundaries("units", {line.id: line.boundaries for line in lines})
    output = read_segmentation(name, data)
    if output.pointer_type == "TIME":
        return SystemBoundaries("seconds", output.boundaries)
    return SystemBoundaries(
        "words", {file: [recid - 1 for recid in recids] for file, recids in output.boundaries.items()}
    )


def _get_predicted_offsets(
    recording: ReferenceTranscript, output: SystemBoundaries, unit: str
) -> Sequence[float]:
    boundaries = output.boundaries.get(
        recording.id if output.pointer_unit == "units" else get_file_id(recording.id)
    )
    if boundaries is None:
        raise FormatError(f"the output has no record for {recording.id}")
    if output.pointer_unit != "units":
        return boundaries
    offsets = recording.get_unit_offsets(unit)
    if not all(0 <= boundary < len(offsets) for boundary in boundaries):
        raise FormatError(f"a boundary of {recording.id} is out of range (unit_count={len(offsets)})")
    return [offsets[int(boundary)] for boundary in boundaries]


def _count_errors(
    recording: ReferenceTranscript, predicted_offsets: Sequence[float], unit: str, options: argparse.Namespace
) -> ErrorCounts:
    with annotate_errors(file=str(options.answers)):
        return count_window_errors(
            recording.get_reference(unit), predicted_offsets, _get_window_size(unit, options)
        )


def _get_window_size(unit: str, options: argparse.Namespace) -> int:
    return options.window if unit == "words" else options.window_seconds


def _prepare_references(
    recordings: list[ReferenceTranscript], options: argparse.Namespace
) -> list[ReferenceTranscript]:
    if not recordings:
        raise FormatError("the file contains no transcripts", file=str(options.answers))
    return [recording.clear_story_flags() for recording in recordings] if options.all_windows else recordings


def _run_grid(options: argparse.Namespace) -> Iterator[tuple[str, ErrorRates, DetCurve]]:
    """Yield results for each source condition at three deferrals in words and, if timed, three in seconds."""
    conditions, examples = _read_source_conditions(options), read_examples(options)
    for deferral in GRID_DEFERRALS:
        unit, segmenter = deferral.unit, None
        for name, recordings in conditions.items():
            if options.unit not in (None, unit) or (
                unit == "seconds" and not all(r.is_timed for r in recordings)
            ):
                continue
            segmenter = segmenter or train_segmenter(examples, options.method, deferral, options.window)
            yield (
                f"{name}, {deferral.amount} {unit}",
                *_evaluate_segmenter(segmenter, _prepare_references(recordings, options), options),
            )


def _read_source_conditions(options: argparse.Namespace) -> dict[str, list[ReferenceTranscript]]:
    if not options.corpus:
        return {"transcripts": read_transcripts(options.answers, None)}
    corpus, conditions = TdtCorpus(options.corpus), defaultdict(list)
    for name in dict.fromkeys(map(get_file_id, read_input(read_index, options.answers).files)):
        for version in corpus.load_versions(name):
            conditions[version.condition].append(convert_source_file(version))
    return conditions or {"transcripts": []}


def _evaluate_segmenter(
    segmenter: Segmenter, recordings: list[ReferenceTranscript], options: argparse.Namespace
) -> tuple[ErrorRates, DetCurve]:
    unit, errors, trials = segmenter.deferral.unit, [], []
    for recording, boundaries in zip(recordings, segment_recordings(segmenter, recordings), strict=True):
        offsets = np.array(recording.get_unit_offsets(unit), float)
        errors.append(_count_errors(recording, offsets[boundaries].tolist(), unit, options))
        probabilities = segmenter.predict_probabilities(recording.transcript)
        trials.append(
            build_window_trials(
                recording.get_reference(unit), offsets, probabilities, _get_window_size(unit, options)
            )
        )
    return compute_pooled_rates(errors), compute_det_curve(*map(np.concatenate, zip(*trials, strict=True)))
