"""Score tracked topics with the TDT-2 cost, or run the evaluation plan's conditions."""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from archive.formats.containers.json import convert_json, read_json_lines
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.tdt.output import read_tracking
from archive.offline.command_io import read_input
from archive.offline.evaluate.topics import add_scoring_arguments, is_json, report_conditions
from archive.offline.feeds import Feed, apply_boundaries, build_source_conditions, read_training_feed
from archive.offline.pointers import (
    MAPPING_RULES,
    POINTER_TYPES,
    StoryDecisions,
    build_records,
    map_records_to_stories,
)
from archive.offline.track import (
    TrackingTask,
    add_method_arguments,
    build_default_tasks,
    group_decisions_by_task,
    parse_file_list,
    read_tasks,
    run_tracker,
)
from tdt.scoring.pointers import SystemDecision
from tdt.scoring.topic_results import TopicResult

GRID_EXAMPLE_COUNTS = (1, 2, 4, 8, 16)
DEFAULT_EXAMPLE_COUNT = 4


@dataclass(slots=True)
class _OutputLine:
    topic: str | int
    id: str
    decision: bool
    score: float = 0.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "answers", type=Path, help="stories with reference topics; with --corpus, tracking indexes"
    )
    add_scoring_arguments(parser, "JSON Lines, a TDT system output file, or a list of those")
    parser.add_argument(
        "--topics",
        type=Path,
        metavar="FILE",
        help="topics with their examples (default: each topic's first 4, or --examples, stories)",
    )
    add_method_arguments(parser)


def run_command(options: argparse.Namespace) -> None:
    feed, tasks = read_tasks(options.answers, options)
    if not any(story.topics for story in feed.stories):
        raise FormatError("no story has `topics` to score against", file=str(options.answers))
    if not options.topics and not options.corpus:
        example_counts = (
            [options.examples]
            if options.examples
            else GRID_EXAMPLE_COUNTS
            if options.grid
            else [DEFAULT_EXAMPLE_COUNT]
        )
        tasks = next(
            filter(
                None, (build_default_tasks(feed, example_count) for example_count in reversed(example_counts))
            ),
            [],
        )
    if not tasks:
        raise FormatError("no topic has more stories than --examples", file=str(options.answers))
    if options.output:
        with annotate_errors(file=str(options.output)):
            decisions = _read_output(feed, tasks, options)
        conditions = {options.output.name: [_score_task(feed, task, decisions[task.topic]) for task in tasks]}
    else:
        conditions = dict(_run_conditions(feed, tasks, options))
    report_conditions(conditions, options, "Tracking")


def _score_task(feed: Feed, task: TrackingTask, decisions: StoryDecisions) -> TopicResult:
    """Score `decisions` on the test set of `task`. BRIEF stories are excluded; a missing decision is NO."""
    # A task's topic ID need not be a reference topic ID. If it is not, the examples identify the topic.
    shared_topics = set.intersection(
        *(set(feed.stories[task.get_story_index(s, feed)].topics) for s in task.example_ids)
    )
    reference_topics = {task.topic} if task.topic in shared_topics or task.file_ids else shared_topics
    if not reference_topics:
        raise FormatError(f"the examples of topic {task.topic} have no reference topic in common")
    brief_story_ids = feed.brief_story_ids.get(task.topic, ())
    test_stories = [
        (story, not reference_topics.isdisjoint(story.topics))
        for story in feed.stories[task.get_story_index(task.last_training_id, feed) + 1 :]
        if story.id not in brief_story_ids and (task.file_ids is None or story.file.lower() in task.file_ids)
    ]
    return TopicResult.from_trials(
        (
            (decision.score, decision.decision, is_on_topic, story.source)
            for story, is_on_topic in test_stories
            if (decision := decisions.get(story.id))
        ),
        Counter(story.source for story, is_on_topic in test_stories if is_on_topic),
        Counter(story.source for story, _ in test_stories),
    )


def _read_output(
    feed: Feed, tasks: Sequence[TrackingTask], options: argparse.Namespace
) -> dict[str, StoryDecisions]:
    name, data = read_input(lambda *file: file, options.output)
    if is_json(name, data):
        decisions_by_topic: dict[str, dict[str, SystemDecision]] = {task.topic: {} for task in tasks}
        for line in read_json_lines(name, data, lambda row: convert_json(row, _OutputLine)):
            if str(line.topic) not in decisions_by_topic or line.id not in feed.story_indices:
                raise FormatError(
                    f"topic {line.topic} and story {line.id} are not both in the test set; see --topics"
                )
            decisions_by_topic[str(line.topic)][line.id] = SystemDecision(None, line.decision, line.score)
        return dict(decisions_by_topic)
    paths = parse_file_list(name, data)
    outputs = {
        o.topic: o for o in ([read_input(read_tracking, p) for p in paths] or [read_tracking(name, data)])
    }
    decisions = {}
    for task in tasks:
        if not (output := outputs.get(task.topic)):
            raise FormatError(f"there is no output for topic {task.topic}")
        with annotate_errors(location=f"topic {task.topic}"):
            rule = MAPPING_RULES[options.mapping]
            decisions[task.topic] = map_records_to_stories(
                task.get_test_files(feed), output.records, output.pointer_type, rule, has_topics=False
            )
    return decisions


def _run_conditions(
    feed: Feed, tasks: Sequence[TrackingTask], options: argparse.Namespace
) -> Iterator[tuple[str, list[TopicResult]]]:
    training_feed, pointer_type, rule = (
        read_training_feed(options),
        POINTER_TYPES[options.unit],
        MAPPING_RULES[options.mapping],
    )
    max_example_count = options.examples or max(len(task.example_ids) for task in tasks)
    for source, reference_feed in (
        build_source_conditions(feed, options.corpus) if options.grid else {options.method: feed}
    ).items():
        for boundaries in ("given", "found") if options.grid else (options.boundaries,):
            test_feed = apply_boundaries(reference_feed, boundaries, training_feed)
            for example_count in (
                [example_count for example_count in GRID_EXAMPLE_COUNTS if example_count <= max_example_count]
                if options.grid
                else [max_example_count]
            ):
                condition_tasks, results = [task.keep_last_examples(example_count) for task in tasks], []
                score_matrices = run_tracker(
                    reference_feed, test_feed, condition_tasks, training_feed, options
                )
                for task, decisions in zip(
                    condition_tasks,
                    group_decisions_by_task(score_matrices, test_feed, condition_tasks),
                    strict=True,
                ):
                    if test_feed is not reference_feed:
                        records = build_records(
                            task.get_test_files(reference_feed, test_feed), decisions, pointer_type
                        )
                        decisions = map_records_to_stories(
                            task.get_test_files(reference_feed), records, pointer_type, rule, has_topics=False
                        )
                    results.append(_score_task(reference_feed, task, decisions))
                yield f"{source}, boundaries {boundaries}, Nt {example_count}", results
