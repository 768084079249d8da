"""Story streams for detection and tracking, read from JSON Lines or from a TDT corpus."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from itertools import accumulate, pairwise
from pathlib import Path

from archive.formats import documents
from archive.formats.exceptions import FormatError
from archive.formats.readers import jsonl
from archive.formats.tdt.corpus import TdtCorpus
from archive.formats.tdt.index import read_index
from archive.formats.tdt.sources import StoryExtent, TdtSourceFile, build_untimed_units
from archive.offline.command_io import read_input
from tdt.stories import Story, source_files


@dataclass
class Feed:
    """News stories in time order, with the source files that contain them."""

    stories: list[Story]
    build_files: Callable[[], list[TdtSourceFile]]
    brief_story_ids: dict[str, set[str]] = field(default_factory=dict)  # Stories judged BRIEF, by topic.

    @cached_property
    def files(self) -> list[TdtSourceFile]:
        """The source files, built lazily because only TDT pointers and automatic segmentation need them."""
        return self.build_files()

    @cached_property
    def story_indices(self) -> dict[str, int]:
        return {story.id: index for index, story in enumerate(self.stories)}


def add_feed_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--train", type=Path, metavar="FILE", help="earlier stories with topics, for training"
    )
    parser.add_argument(
        "--corpus", type=Path, metavar="DIRECTORY", help="TDT corpus; story arguments are then index files"
    )
    parser.add_argument(
        "--boundaries",
        choices=("given", "found"),
        default="given",
        help="story boundaries: given in the input, or found by the segmenter",
    )


def read_feed(path: Path, corpus_path: Path | None) -> Feed:
    """Read `path` as JSON Lines or, if `corpus_path` is given, as an index of that corpus's source files."""
    if corpus_path:
        corpus = TdtCorpus(corpus_path)
        return build_corpus_feed(
            corpus, [corpus.load_source_file(name) for name in read_input(read_index, path).files]
        )
    stories = _check_unique_ids(
        [_convert_story(story, story.topics or ()) for story in read_input(jsonl.read_stories, path)], path
    )
    return Feed(stories, lambda: _build_source_files(stories))


def read_training_feed(options: argparse.Namespace) -> Feed:
    return read_feed(options.train, options.corpus) if options.train else Feed([], list)


def build_corpus_feed(corpus: TdtCorpus, files: list[TdtSourceFile]) -> Feed:
    topics_by_story, brief_story_ids = defaultdict(list), defaultdict(set)
    for judgement in corpus.judgements:
        if judgement.level == "YES":
            topics_by_story[judgement.docno].append(judgement.topic)
        elif judgement.level == "BRIEF":
            brief_story_ids[judgement.topic].add(judgement.docno)
    stories = [
        _convert_story(story, topics_by_story[story.id]) for file in files for story in file.build_stories()
    ]
    return Feed(_check_unique_ids(stories, corpus.directory), lambda: files, dict(brief_story_ids))


def build_source_conditions(feed: Feed, corpus_path: Path | None) -> dict[str, Feed]:
    """Return a feed for each of the corpus's transcription types, by name. Newswire is in every feed."""
    if not corpus_path:
        return {"stories": feed}
    corpus, conditions = TdtCorpus(corpus_path), {}
    versions = [corpus.load_versions(file.id) for file in feed.files]
    for version_index in (0, -1):
        files = [file_versions[version_index] for file_versions in versions]
        conditions[" and ".join(sorted({file.condition for file in files}))] = build_corpus_feed(
            corpus, files
        )
    return conditions


def apply_boundaries(feed: Feed, boundaries: str, training_feed: Feed) -> Feed:
    """Return `feed` if `boundaries` is "given", or its files segmented automatically if it is "found"."""
    if boundaries == "found":
        return _segment_feed(feed, training_feed)
    if not feed.stories and feed.files:
        raise FormatError("the corpus has no story boundaries for these files; try --boundaries found")
    return feed


def _segment_feed(feed: Feed, training_feed: Feed) -> Feed:
    """Return `feed` with predicted story boundaries. A story's ID is `<file ID>:<first word number>`."""
    from archive.offline.segment import segment_recordings, train_segmenter
    from archive.offline.transcripts import convert_source_file
    from tdt.scoring.segmentation import DEFAULT_WINDOWS
    from tdt.segmentation import Deferral, mark_stories, split_asides

    examples = [
        r.to_example() for r in map(convert_source_file, training_feed.files) if "words" in r.references
    ]
    segmenter = train_segmenter(examples, "auto", Deferral(), DEFAULT_WINDOWS["words"])
    recordings, files, stories = [convert_source_file(file) for file in feed.files], [], []
    for file, recording, raw_boundaries in zip(
        feed.files, recordings, segment_recordings(segmenter, recordings), strict=True
    ):
        boundaries = split_asides(recording.transcript, raw_boundaries)
        spans, offsets = pairwise([0, *boundaries, len(file.units)]), file.unit_starts
        extents = [
            StoryExtent(
                f"{file.id}:{offsets[start] + 1}",
                "NEWS" if is_story else "MISCELLANEOUS",
                offsets[start],
                offsets[stop],
                file.units[start].start,
                file.units[stop - 1].end,
            )
            for (start, stop), is_story in zip(
                spans, mark_stories(recording.transcript, boundaries), strict=True
            )
            if stop > start
        ]
        files.append(TdtSourceFile(file.id, file.units, extents))
        # Only file-level metadata is copied from the reference stories: the date and the language.
        template_story = next(
            (feed.stories[feed.story_indices[e.docno]] for e in file.extents if e.is_news), None
        )
        stories += [_convert_story(story, (), template_story) for story in files[-1].build_stories()]
    return Feed(stories, lambda: files)


def _convert_story(
    story: documents.StoryDocument, topics: Iterable[str], template: Story | None = None
) -> Story:
    story_date = date.fromisoformat(story.date[:10]) if story.date else template.date if template else None
    language = template.language if template else story.language
    return Story(
        story.id, story.text, story.title, story_date, story.source, story.file, language, tuple(topics)
    )


def _check_unique_ids(stories: list[Story], path: Path) -> list[Story]:
    for story_id, count in Counter(story.id for story in stories).most_common(1):
        if count > 1:
            raise FormatError(f"{count} stories have the id {story_id!r}", file=str(path))
    return stories


def _build_source_files(stories: Sequence[Story]) -> list[TdtSourceFile]:
    """Concatenate the stories of each source file, as the TDT-2 evaluation plan does for newswire."""
    groups = list(source_files(stories))
    file_ids = [group[0].file for group in groups]
    if "" in file_ids or len(set(file_ids)) < len(file_ids):
        file_ids = [f"file{number}" for number in range(1, len(groups) + 1)]
    files = []
    for file_id, group in zip(file_ids, groups, strict=True):
        texts = [story.text.split() or story.title.split() for story in group]
        spans = pairwise(accumulate(map(len, texts), initial=0))
        extents = [
            StoryExtent(story.id, "NEWS", start, end) if end > start else StoryExtent(story.id)
            for story, (start, end) in zip(group, spans, strict=True)
        ]
        files.append(
            TdtSourceFile(file_id, build_untimed_units(word for text in texts for word in text), extents)
        )
    return files
