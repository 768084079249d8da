"""Score detected topics with the TDT-2 cost and B-cubed, or run the evaluation plan's conditions."""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from archive.formats.containers.json import convert_json, read_json_lines
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.tdt.output import read_detection
from archive.offline.command_io import read_input
from archive.offline.detect import add_method_arguments, run_detector
from archive.offline.evaluate.topics import add_scoring_arguments, is_json, report_conditions
from archive.offline.feeds import (
    Feed,
    apply_boundaries,
    build_source_conditions,
    read_feed,
    read_training_feed,
)
from archive.offline.pointers import (
    MAPPING_RULES,
    POINTER_TYPES,
    StoryDecisions,
    build_records,
    map_records_to_stories,
)
from tdt.scoring.cost import TOPIC_COSTS
from tdt.scoring.detection import ClusterAssignment, build_detection_results, compute_b_cubed, match_topics
from tdt.scoring.pointers import SystemDecision

GRID_DEFERRALS = (1, 10, 100)


@dataclass(slots=True)
class _OutputLine:
    id: str
    topic: str | int
    score: float = 0.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("answers", type=Path, help="stories with reference topics")
    add_scoring_arguments(parser, "JSON Lines, or a TDT system output file")
    add_method_arguments(parser)
    parser.add_argument(
        "--draft",
        action="store_true",
        help="use the draft plan's rules: score only on-topic stories, and match topics by fewest misses",
    )
    parser.add_argument(
        "--single-stories", action="store_true", help="include single-story topics in the cost"
    )


def run_command(options: argparse.Namespace) -> None:
    feed, conditions, extra_metrics = read_feed(options.answers, options.corpus), {}, {}
    if not any(story.topics for story in feed.stories):
        raise FormatError("no story has `topics` to score against", file=str(options.answers))
    runs = (
        [(options.output.name, feed, _read_output(feed, options))]
        if options.output
        else _run_conditions(feed, options)
    )
    for name, reference_feed, decisions in runs:
        stories = _select_scored_stories(reference_feed, decisions, draft=options.draft)
        min_topic_size = 1 if options.single_stories else 2
        matches = match_topics(
            stories, TOPIC_COSTS[options.costs], minimize_misses=options.draft, min_topic_size=min_topic_size
        )
        conditions[name] = build_detection_results(stories, matches)
        extra_metrics[name] = {"bcubed_f1": compute_b_cubed(stories).f1}
    report_conditions(conditions, options, "Detection", extra_metrics)


def _select_scored_stories(feed: Feed, decisions: StoryDecisions, *, draft: bool) -> list[ClusterAssignment]:
    """Return the stories to score, excluding BRIEF and multi-topic ones and, if `draft`, off-topic ones."""
    brief_story_ids, stories = set().union(*feed.brief_story_ids.values()), []
    for story in feed.stories:
        if story.id not in brief_story_ids and int(draft) <= len(set(story.topics)) <= 1:
            cluster, is_on_topic, score = decisions[story.id]
            stories.append(
                ClusterAssignment(
                    next(iter(story.topics), None), cluster if is_on_topic else None, score, story.source
                )
            )
    return stories


def _read_output(feed: Feed, options: argparse.Namespace) -> StoryDecisions:
    def parse_output(name: str, data: bytes) -> StoryDecisions:
        if not is_json(name, data):
            output = read_detection(name, data)
            return map_records_to_stories(
                feed.files,
                output.records,
                output.pointer_type,
                MAPPING_RULES[options.mapping],
                has_topics=True,
            )
        lines = read_json_lines(name, data, lambda row: convert_json(row, _OutputLine))
        decisions = {line.id: SystemDecision(str(line.topic), True, line.score) for line in lines}
        if missing_id := next((story.id for story in feed.stories if story.id not in decisions), None):
            raise FormatError(f"the output has no line for story {missing_id}")
        return decisions

    with annotate_errors(file=str(options.output)):
        return read_input(parse_output, options.output)


def _run_conditions(feed: Feed, options: argparse.Namespace) -> Iterator[tuple[str, Feed, StoryDecisions]]:
    training_feed, pointer_type = read_training_feed(options), POINTER_TYPES[options.unit]
    for source, reference_feed in (
        build_source_conditions(feed, options.corpus) if options.grid else {options.method: feed}
    ).items():
        for boundaries in ("given", "found") if options.grid else (options.boundaries,):
            test_feed = apply_boundaries(reference_feed, boundaries, training_feed)
            for deferral in GRID_DEFERRALS if options.grid else (options.deferral,):
                decisions = run_detector(test_feed.stories, training_feed.stories, options.method, deferral)
                if test_feed is not reference_feed:
                    records = build_records(test_feed.files, decisions, pointer_type)
                    decisions = map_records_to_stories(
                        reference_feed.files,
                        records,
                        pointer_type,
                        MAPPING_RULES[options.mapping],
                        has_topics=True,
                    )
                yield f"{source}, boundaries {boundaries}, deferral {deferral}", reference_feed, decisions
