"""Track topics through a stream of stories."""

import argparse
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import numpy as np

from archive.formats.containers.encoding import decode_file
from archive.formats.exceptions import FormatError
from archive.formats.readers import jsonl
from archive.formats.tdt.corpus import TdtCorpus
from archive.formats.tdt.index import TdtIndex, read_index
from archive.formats.tdt.output import TrackingOutput, write_tracking
from archive.formats.tdt.sources import TdtSourceFile, get_file_id
from archive.offline.command_io import parse_positive_int, read_input, show_progress, write_json_lines
from archive.offline.feeds import (
    Feed,
    add_feed_arguments,
    apply_boundaries,
    build_corpus_feed,
    read_feed,
    read_training_feed,
)
from archive.offline.pointers import (
    POINTER_TYPES,
    StoryDecisions,
    add_output_arguments,
    build_records,
    get_pointer_span,
)
from tdt.scoring.pointers import SystemDecision
from tdt.stories import group_indexes_by_topic

TREE_OPTIONS = ("negatives", "m_of_n", "purity", "bigrams", "repeated")
CLASSIFIER_OPTIONS = ("per_source", "adapt", "time_window")

if TYPE_CHECKING:
    from tdt.tracking.stream import ScoreMatrix, TrackingMethod


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    add_feed_arguments(parser)
    parser.add_argument("--method", choices=("auto", "knn-a", "knn-b", "dtree"), default="auto")
    parser.add_argument(
        "--examples", type=parse_positive_int, metavar="NT", help="number of training examples per topic"
    )
    classifier_group = parser.add_argument_group("knn-a, knn-b and dtree")
    classifier_group.add_argument(
        "--per-source", action="store_true", help="train a classifier and threshold for each source"
    )
    classifier_group.add_argument(
        "--adapt", action="store_true", help="add high-confidence matches to the training examples"
    )
    classifier_group.add_argument(
        "--time-window",
        type=parse_positive_int,
        metavar="DAYS",
        help="decide NO for stories more than DAYS after the last example",
    )
    tree_group = parser.add_argument_group("dtree")
    tree_group.add_argument(
        "--negatives",
        type=parse_positive_int,
        metavar="N",
        help="number of negative training stories (default: 225)",
    )
    tree_group.add_argument(
        "--m-of-n",
        type=parse_positive_int,
        nargs=2,
        metavar=("M", "N"),
        help="add M-of-N threshold features (default: 4 12)",
    )
    tree_group.add_argument(
        "--purity",
        type=float,
        metavar="FRACTION",
        help="fraction of positives at which a node is not split (default: 0.5)",
    )
    tree_group.add_argument(
        "--bigrams", type=parse_positive_int, metavar="N", help="number of collocated bigram features"
    )
    tree_group.add_argument(
        "--repeated", action="store_true", help="add features for words that occur more than once"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, help="stories as JSON Lines; with --corpus, a tracking index or a list of them"
    )
    parser.add_argument(
        "--topics", type=Path, metavar="FILE", help="topics with their examples, as JSON Lines"
    )
    add_method_arguments(parser)
    parser.add_argument("--all", action="store_true", help="also write NO decisions")
    add_output_arguments(parser)
    parser.add_argument(
        "--into", type=Path, metavar="DIRECTORY", help="directory for TDT output, one file per topic"
    )


def run_command(options: argparse.Namespace) -> None:
    if bool(options.topics) == bool(options.corpus):
        raise FormatError("specify --topics with stories as JSON Lines, or --corpus with tracking indexes")
    if bool(options.into) == (options.to == "jsonl"):
        raise FormatError("--to tdt and --into must be used together: TDT output has one file per topic")
    reference_feed, tasks = read_tasks(options.file, options)
    tasks, training_feed = (
        [task.keep_last_examples(options.examples) for task in tasks],
        read_training_feed(options),
    )
    feed = apply_boundaries(reference_feed, options.boundaries, training_feed)
    score_matrices = run_tracker(reference_feed, feed, tasks, training_feed, options)
    if options.to == "jsonl":
        write_json_lines(
            {"topic": match.topic, "id": match.story, "decision": match.decision, "score": match.score}
            for score_matrix in score_matrices
            for match in score_matrix.list_matches(include_negatives=options.all)
        )
        return
    pointer_type, outputs = POINTER_TYPES[options.unit], {}
    for task, decisions in zip(tasks, group_decisions_by_task(score_matrices, feed, tasks), strict=True):
        output = TrackingOutput(
            f"earmark-{options.method}",
            feed is reference_feed,
            len(task.example_ids),
            task.topic,
            pointer_type,
        )
        output.records = list(
            build_records(task.get_test_files(reference_feed, feed), decisions, pointer_type)
        )
        outputs[f"topic-{quote(task.topic, safe='')}.trk"] = write_tracking(
            output, draft=options.to == "tdt-draft"
        )
    outputs["outputs.list"] = "".join(f"{name}\n" for name in outputs).encode()
    options.into.mkdir(parents=True, exist_ok=True)
    for name, data in outputs.items():
        (options.into / name).write_bytes(data)


@dataclass(frozen=True, slots=True)
class TrackingTask:
    """A topic to track: its training examples, and the point in the stream where testing starts."""

    topic: str
    example_ids: list[str]  # Story IDs in time order.
    last_training_id: str  # The last story before the test set.
    unused_example_ids: list[str] = field(default_factory=list)  # On topic, so never used as negatives.
    file_ids: frozenset[str] | None = None  # The test files, if an index lists them.

    def keep_last_examples(self, count: int | None) -> "TrackingTask":
        """Return a copy with the last `count` examples, so that the test set is the same for every Nt."""
        return (
            replace(self, example_ids=self.example_ids[-count:], unused_example_ids=self.example_ids[:-count])
            if count
            else self
        )

    def get_test_files(self, reference_feed: Feed, segmented_feed: Feed | None = None) -> list[TdtSourceFile]:
        """Return the test set's source files, with the story boundaries of `segmented_feed` if given."""
        files = (segmented_feed or reference_feed).files
        if self.file_ids is not None:
            return [file for file in files if file.id.lower() in self.file_ids]
        first_index = next(
            index
            for index, file in enumerate(reference_feed.files)
            if any(e.docno == self.last_training_id for e in file.extents)
        )
        return files[
            first_index + (reference_feed.files[first_index].extents[-1].docno == self.last_training_id) :
        ]

    def get_story_index(self, story_id: str, feed: Feed) -> int:
        if story_id not in feed.story_indices:
            raise FormatError(f"story {story_id!r} is not in the input", location=f"topic {self.topic}")
        return feed.story_indices[story_id]


def read_tasks(path: Path, options: argparse.Namespace) -> tuple[Feed, list[TrackingTask]]:
    if options.corpus:
        return read_index_tasks(path, options.corpus)
    feed = read_feed(path, None)
    return feed, read_topic_tasks(options.topics, feed) if options.topics else []


def run_tracker(
    reference_feed: Feed,
    feed: Feed,
    tasks: Sequence[TrackingTask],
    training_feed: Feed,
    options: argparse.Namespace,
) -> Iterator["ScoreMatrix"]:
    """Train a tracker and yield its scores for `feed`, which is `reference_feed` or its resegmentation.

    Training examples always have the reference boundaries.
    """
    # Deferred: Numba is slow to import, and scoring an output file does not need it.
    from tdt.tracking import track_topics

    examples = {
        t.topic: [
            reference_feed.stories[t.get_story_index(story_id, reference_feed)] for story_id in t.example_ids
        ]
        for t in tasks
    }
    excluded_ids = {
        t.topic: {*t.example_ids, *t.unused_example_ids, *reference_feed.brief_story_ids.get(t.topic, ())}
        for t in tasks
    }
    last_training_ids = {
        task.topic: reference_feed.stories[task.get_story_index(task.last_training_id, reference_feed)].id
        for task in tasks
    }
    if feed is not reference_feed:
        overlapping_ids, last_completed_ids = _align_predicted_stories(reference_feed, feed)
        excluded_ids = {
            t: {predicted_id for s in ids for predicted_id in overlapping_ids.get(s, ())}
            for t, ids in excluded_ids.items()
        }
        last_training_ids = {
            topic: last_completed_ids[story_id] for topic, story_id in last_training_ids.items()
        }
    tracker = _train_tracker(training_feed, excluded_ids, options)
    with show_progress("Tracking") as report_progress:
        yield from track_topics(tracker, feed.stories, examples, report_progress, after=last_training_ids)


def group_decisions_by_task(
    score_matrices: Iterable["ScoreMatrix"], feed: Feed, tasks: Sequence[TrackingTask]
) -> Iterator[StoryDecisions]:
    """Yield, for each of `tasks` in order, the decision for every story that was scored."""
    topic_columns = {task.topic: index for index, task in enumerate(tasks)}
    values = np.full((len(feed.stories), len(tasks)), np.nan)
    decisions = np.zeros(values.shape, bool)
    for matrix in score_matrices:
        cells = np.ix_(
            [feed.story_indices[s.id] for s in matrix.stories], [topic_columns[t] for t in matrix.topics]
        )
        values[cells], decisions[cells] = matrix.values, matrix.decisions
    for topic_values, topic_decisions in zip(values.T, decisions.T, strict=True):
        rows = np.flatnonzero(~np.isnan(topic_values))
        fields = zip(rows.tolist(), topic_decisions[rows].tolist(), topic_values[rows].tolist(), strict=True)
        yield {
            feed.stories[row].id: SystemDecision(None, is_on_topic, score)
            for row, is_on_topic, score in fields
        }


def _align_predicted_stories(
    reference_feed: Feed, predicted_feed: Feed
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Return, by reference story ID, the overlapping predicted stories and the last one to end by its end."""
    overlapping_ids, last_completed_ids, last_id = {}, {}, ""
    for reference_file, predicted_file in zip(reference_feed.files, predicted_feed.files, strict=True):
        spans = [(e.first_word or 0, e.end_word or 0, e.docno) for e in predicted_file.extents if e.is_news]
        for extent in reference_file.extents:
            first_word, end_word = extent.first_word or 0, extent.end_word or 0
            overlapping_ids[extent.docno] = [
                story_id for start, stop, story_id in spans if start < end_word and stop > first_word
            ]
            last_completed_ids[extent.docno] = last_id = [
                last_id,
                *(story_id for _, stop, story_id in spans if stop <= end_word),
            ][-1]
        last_id = spans[-1][2] if spans else last_id
    return overlapping_ids, last_completed_ids


def _train_tracker(
    training_feed: Feed, excluded_ids: Mapping[str, set[str]], options: argparse.Namespace
) -> "TrackingMethod":
    from tdt.tracking.classifiers import ClassifierFactory, TrackerSettings, train_classifiers
    from tdt.tracking.dtree import DecisionTreeFactory, TreeSettings
    from tdt.tracking.knn import KnnFactory
    from tdt.tracking.training import train_tracker

    inapplicable_options = {"auto": TREE_OPTIONS + CLASSIFIER_OPTIONS, "dtree": ()}.get(
        options.method, TREE_OPTIONS
    )
    if name := next((name for name in inapplicable_options if getattr(options, name)), None):
        raise FormatError(f"--{name.replace('_', '-')} does not apply to --method {options.method}")
    if options.method == "auto":
        return train_tracker(training_feed.stories)

    def create_factory() -> ClassifierFactory:
        if options.method != "dtree":
            return KnnFactory(options.method)
        tree_settings = {name: value for name in TREE_OPTIONS if (value := getattr(options, name))}
        return DecisionTreeFactory(TreeSettings(**tree_settings))

    settings = TrackerSettings(options.per_source, options.adapt, options.time_window or np.inf)
    return train_classifiers(create_factory, training_feed.stories, settings, excluded_ids)


def read_topic_tasks(path: Path, feed: Feed) -> list[TrackingTask]:
    tasks = []
    for topic in read_input(jsonl.read_topics, path):
        if not topic.examples:
            raise FormatError(f"topic {topic.id} has no examples", file=str(path))
        task = TrackingTask(topic.id, topic.examples, "")
        indices = sorted({task.get_story_index(story_id, feed) for story_id in topic.examples})
        example_ids = [feed.stories[index].id for index in indices]
        tasks.append(TrackingTask(topic.id, example_ids, example_ids[-1]))
    return _check_unique_topics(tasks, path)


def build_default_tasks(feed: Feed, count: int) -> list[TrackingTask]:
    """Return a task for each topic with more than `count` stories, using its first `count` as examples."""
    ids_by_topic = {
        topic: [feed.stories[row].id for row in rows]
        for topic, rows in group_indexes_by_topic(feed.stories).items()
    }
    return [
        TrackingTask(topic, ids[:count], ids[count - 1])
        for topic, ids in ids_by_topic.items()
        if len(ids) > count
    ]


def parse_file_list(name: str, data: bytes) -> list[Path]:
    """Return the paths in a NIST list file, resolved relative to it, or [] if `data` is not a list file.

    An index or output file is recognized by having more than one field on a line.
    """
    text = decode_file(name, data)
    rows = [fields for line in text.split("\n") if (fields := line.partition("#")[0].split())]
    if "topic_training_story" in text.lower() or any(len(fields) > 1 for fields in rows):
        return []
    return [Path(name).parent / fields[0] for fields in rows]


def read_index_tasks(path: Path, corpus_path: Path) -> tuple[Feed, list[TrackingTask]]:
    """Read a tracking index, or a list of indexes. The feed contains all their files, sorted by file ID."""
    indexes = [read_input(read_index, name) for name in read_input(parse_file_list, path) or [path]]
    corpus = TdtCorpus(corpus_path)
    paths_by_id = {get_file_id(name).lower(): name for index in indexes for name in _get_index_paths(index)}
    feed = build_corpus_feed(
        corpus, [corpus.load_source_file(paths_by_id[name]) for name in sorted(paths_by_id)]
    )
    return feed, _check_unique_topics([_build_index_task(index, feed) for index in indexes], path)


def _get_index_paths(index: TdtIndex) -> Iterable[str]:
    return [*(story.path for story in index.training_stories), *index.files]


def _build_index_task(index: TdtIndex, feed: Feed) -> TrackingTask:
    if not index.training_stories or not index.files:
        raise FormatError(
            "the index must list training stories and test files", location=f"topic {index.topic}"
        )
    start_pointers = {get_file_id(name).lower(): start for name, start in index.files.items()}
    first_file_id = min(start_pointers)
    example_ids = [story.docno for story in index.training_stories]
    task = TrackingTask(index.topic, example_ids, example_ids[-1], file_ids=frozenset(start_pointers))
    earlier_ids = [
        extent.docno
        for file in feed.files
        if file.id.lower() <= first_file_id
        for extent in file.extents
        if extent.is_news
        and (
            file.id.lower() < first_file_id
            or (
                (span := get_pointer_span(extent, index.pointer_type))
                and span[0] < start_pointers[first_file_id]
            )
        )
    ]
    return replace(
        task,
        last_training_id=max(
            [*example_ids, *earlier_ids[-1:]], key=lambda story: task.get_story_index(story, feed)
        ),
    )


def _check_unique_topics(tasks: list[TrackingTask], path: Path) -> list[TrackingTask]:
    seen_topics: set[str] = set()
    for task in tasks:
        if task.topic in seen_topics:
            raise FormatError(f"topic {task.topic} is listed twice", file=str(path))
        seen_topics.add(task.topic)
    return tasks
