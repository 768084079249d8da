"""Rank thesaurus terms for each segment of a file."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import classify
from archive.formats.exceptions import FormatError
from archive.formats.readers import jsonl
from archive.formats.readers.thesauri import read_thesaurus
from archive.offline.command_io import parse_positive_int, read_input, show_progress, write_json_lines
from archive.offline.terms import convert_concept
from classify.summaries import uses_summary

MIN_SUMMARY_LENGTH_RATIO = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", help="JSON Lines of recordings and their segments")
    add_training_arguments(parser)
    parser.add_argument("--method", choices=classify.METHODS, default="auto")


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--thesaurus", required=True, metavar="FILE")
    parser.add_argument("--train", metavar="FILE", help="training recordings with labelled segments")
    parser.add_argument("--summaries", action="store_true", help="train on summaries instead of transcripts")
    parser.add_argument(
        "--no-reweighting", action="store_true", help="do not adapt summary word weights to speech"
    )
    parser.add_argument(
        "--shift",
        type=parse_positive_int,
        default=1,
        metavar="N",
        help="number of segments ahead that tsc predicts",
    )
    parser.add_argument(
        "--features",
        type=parse_positive_int,
        metavar="N",
        help="select the N stems with the highest chi-square",
    )


def run_command(options: argparse.Namespace) -> None:
    terms = read_terms(options.thesaurus)
    recordings = read_recordings(options.file)
    training_options = get_training_options(options)
    examples = (
        add_speech_sample(read_labelled_recordings(options.train, terms), recordings, training_options)
        if options.train
        else []
    )
    with show_progress("Training") as report_progress:
        model = classify.train(terms, examples, options.method, report_progress, training_options)
    if model.method != options.method:
        print(f"{options.method} needs labelled segments to train on: using auto", file=sys.stderr)
    write_json_lines(_iter_output_rows(model, recordings))


def get_training_options(options: argparse.Namespace) -> classify.Options:
    return classify.Options(options.summaries, not options.no_reweighting, options.shift, options.features)


def read_terms(path: str | Path) -> list[classify.Term]:
    return [convert_concept(concept) for concept in read_input(read_thesaurus, path).concepts]


def read_recordings(path: str | Path) -> list[classify.Recording]:
    """Read recordings from JSON Lines. A segment with labels is complete; one without is unjudged."""
    return [
        classify.Recording(
            recording.id,
            [
                classify.Segment(
                    s.id, s.text, s.start, s.end, s.summary, s.labels or (), complete=bool(s.labels)
                )
                for s in recording.segments
            ],
            recording.language,
        )
        for recording in read_input(jsonl.read_labelled_recordings, path)
    ]


def read_labelled_recordings(path: str | Path, terms: Sequence[classify.Term]) -> list[classify.Recording]:
    """Read recordings, warning about labels not in `terms`. Raise `FormatError` if none is in `terms`."""
    recordings = read_recordings(path)
    labels = {uri for recording in recordings for segment in recording.segments for uri in segment.confirmed}
    if unknown_uris := labels - {term.uri for term in terms}:
        message = (
            f"the thesaurus lacks {len(unknown_uris)} of the {len(labels)} terms used, "
            f"such as {min(unknown_uris)}"
        )
        if unknown_uris == labels:
            raise FormatError(message, file=str(path))
        print(f"{path}: {message}; they are ignored", file=sys.stderr)
    return recordings


def add_speech_sample(
    examples: list[classify.Recording], recordings: Sequence[classify.Recording], options: classify.Options
) -> list[classify.Recording]:
    """Return `examples`, followed by unlabelled copies of `recordings` if training uses summaries.

    The copies are the speech sample for reweighting. The texts of `examples` are treated as summaries if the
    median text of `recordings` is over `MIN_SUMMARY_LENGTH_RATIO` times as long.
    """
    if 0 < _compute_median_length(examples) * MIN_SUMMARY_LENGTH_RATIO < _compute_median_length(recordings):
        print(
            "The training texts are much shorter than the input: treating them as summaries", file=sys.stderr
        )
        examples = [
            replace(r, segments=[replace(s, text="", summary=s.text or s.summary) for s in r.segments])
            for r in examples
        ]
    if not any(s.is_judged and uses_summary(s, options) for r in examples for s in r.segments):
        return examples
    return examples + [
        replace(r, segments=[classify.Segment(s.id, s.text) for s in r.segments]) for r in recordings
    ]


def _compute_median_length(recordings: Sequence[classify.Recording]) -> float:
    """Return the median length in characters of the non-empty segment texts, or 0 if there are none."""
    return median([len(s.text) for recording in recordings for s in recording.segments if s.text] or [0])


def _iter_output_rows(
    model: "classify.Model", recordings: Sequence[classify.Recording]
) -> Iterator[dict[str, object]]:
    with show_progress("Labelling") as report_progress:
        for completed, (recording, rankings) in enumerate(
            zip(recordings, model.label(recordings), strict=True), 1
        ):
            for segment, ranking in zip(recording.segments, rankings, strict=True):
                yield {"id": segment.id, "terms": [{"uri": uri, "score": score} for uri, _, score in ranking]}
            report_progress(completed, len(recordings))
