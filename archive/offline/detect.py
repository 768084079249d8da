"""Group a stream of stories into topics."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from archive.formats.tdt.output import DetectionOutput, write_detection
from archive.offline.command_io import parse_positive_int, show_progress, write_json_lines
from archive.offline.feeds import add_feed_arguments, apply_boundaries, read_feed, read_training_feed
from archive.offline.pointers import POINTER_TYPES, StoryDecisions, add_output_arguments, build_records
from tdt.scoring.pointers import SystemDecision
from tdt.stories import DEFAULT_DEFERRAL, Story


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    add_feed_arguments(parser)
    parser.add_argument("--method", choices=("auto", "gac"), default="auto")
    parser.add_argument(
        "--deferral",
        type=parse_positive_int,
        default=DEFAULT_DEFERRAL,
        metavar="FILES",
        help="source files read before a decision, including the story's own (default: %(default)s)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="stories in time order, as JSON Lines")
    add_method_arguments(parser)
    add_output_arguments(parser)


def run_command(options: argparse.Namespace) -> None:
    reference_feed, training_feed = read_feed(options.file, options.corpus), read_training_feed(options)
    feed = apply_boundaries(reference_feed, options.boundaries, training_feed)
    decisions = run_detector(feed.stories, training_feed.stories, options.method, options.deferral)
    if options.to == "jsonl":
        write_json_lines(
            {"id": story_id, "topic": decision.topic, "score": decision.score}
            for story_id, decision in decisions.items()
        )
        return
    pointer_type = POINTER_TYPES[options.unit]
    records = list(build_records(feed.files, decisions, pointer_type))
    output = DetectionOutput(
        f"earmark-{options.method}", feed is reference_feed, options.deferral, pointer_type, records
    )
    sys.stdout.buffer.write(write_detection(output, draft=options.to == "tdt-draft"))


def run_detector(
    stories: Sequence[Story], training_stories: Sequence[Story], method: str, deferral: int
) -> StoryDecisions:
    """Train a detector and return the topic of each of `stories`. Topics are numbered from 1 in order."""
    # Deferred: Numba is slow to import, and scoring an output file does not need it.
    from tdt.detection import detect_topics
    from tdt.detection.gac import train_gac
    from tdt.detection.training import train_detector

    detector = (
        train_gac(training_stories, deferral)
        if method == "gac"
        else train_detector(training_stories, deferral)
    )
    topic_numbers: dict[str, str] = {}
    with show_progress("Detecting") as report_progress:
        return {
            story_id: SystemDecision(
                topic_numbers.setdefault(topic, str(len(topic_numbers) + 1)), True, score
            )
            for story_id, topic, score, _ in detect_topics(detector, stories, report_progress)
        }
