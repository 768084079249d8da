"""Find the boundaries of segments or stories in transcripts."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from archive.formats.exceptions import FormatError
from archive.formats.tdt.output import SegmentationOutput, write_segmentation
from archive.offline.command_io import parse_positive_int, show_progress, write_json_lines
from archive.offline.transcripts import ReferenceTranscript, read_transcripts
from tdt.scoring.segmentation import DEFAULT_WINDOWS
from tdt.segmentation import METHODS, Deferral, Example, SegmentationError, Segmenter


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--train", type=Path, metavar="FILE", help="training transcripts with boundaries")
    parser.add_argument("--method", choices=METHODS, default="auto")
    parser.add_argument(
        "--corpus",
        type=Path,
        metavar="DIRECTORY",
        help="TDT corpus; transcript arguments are then index files",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="transcripts, as JSON Lines")
    add_model_arguments(parser)
    deferral_group = parser.add_mutually_exclusive_group()
    deferral_group.add_argument(
        "--deferral",
        type=parse_positive_int,
        default=Deferral().amount,
        metavar="WORDS",
        help="maximum lookahead in words (default: %(default)s)",
    )
    deferral_group.add_argument(
        "--deferral-seconds",
        type=parse_positive_int,
        metavar="SECONDS",
        help="maximum lookahead in seconds, for timed input",
    )
    parser.add_argument(
        "--window",
        type=parse_positive_int,
        default=DEFAULT_WINDOWS["words"],
        metavar="WORDS",
        help="window size k of the cost (default: %(default)s)",
    )
    parser.add_argument(
        "--typical-words",
        type=parse_positive_int,
        metavar="WORDS",
        help="target segment length, used instead of minimizing the cost",
    )
    parser.add_argument(
        "--to",
        choices=("jsonl", "tdt", "tdt-draft"),
        default="jsonl",
        help="output format: JSON Lines or TDT system output",
    )


def run_command(options: argparse.Namespace) -> None:
    seconds = options.deferral_seconds
    deferral = Deferral(seconds, "seconds") if seconds else Deferral(options.deferral)
    recordings = read_transcripts(options.file, options.corpus)
    segmenter = train_segmenter(read_examples(options), options.method, deferral, options.window)
    results = list(
        zip(recordings, segment_recordings(segmenter, recordings, options.typical_words), strict=True)
    )
    if options.to == "jsonl":
        write_json_lines({"id": recording.id, "boundaries": boundaries} for recording, boundaries in results)
        return
    output = SegmentationOutput(f"earmark-{options.method}", deferral.amount, "TIME" if seconds else "RECID")
    first_pointer = 0 if seconds else 1
    for recording, boundaries in results:
        offsets = recording.get_unit_offsets(deferral.unit)
        output.boundaries[recording.id] = sorted(
            {first_pointer, *(first_pointer + offsets[unit_index] for unit_index in boundaries)}
        )
    sys.stdout.buffer.write(write_segmentation(output, draft=options.to == "tdt-draft"))


def read_examples(options: argparse.Namespace) -> list[Example]:
    if not options.train:
        return []
    examples = [
        r.to_example() for r in read_transcripts(options.train, options.corpus) if "words" in r.references
    ]
    if not examples:
        raise FormatError("no transcript has `boundaries` to train on", file=str(options.train))
    return examples


def train_segmenter(examples: Sequence[Example], method: str, deferral: Deferral, window: int) -> Segmenter:
    if not examples:
        return Segmenter.train([], method=method, deferral=deferral, window=window)
    with show_progress("Training") as report_progress:
        return Segmenter.train(
            examples, method=method, deferral=deferral, window=window, progress=report_progress
        )


def segment_recordings(
    segmenter: Segmenter, recordings: Sequence[ReferenceTranscript], target_words: int | None = None
) -> Iterator[list[int]]:
    """Yield the boundary unit indices of each recording, aiming at `target_words` per segment if given."""
    with show_progress("Segmenting") as report_progress:
        for completed, recording in enumerate(recordings, 1):
            transcript = recording.transcript
            try:
                yield (
                    segmenter.cut_to_length(transcript, target_words)
                    if target_words
                    else segmenter.cut(transcript)
                )
            except SegmentationError as error:
                raise FormatError(str(error), location=recording.id) from error
            report_progress(completed, len(recordings))
