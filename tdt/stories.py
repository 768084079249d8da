"""The story type, and grouping of a stream into source files."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

STORIES_PER_FILE = 20
BATCH_SIZE = 200
DEFAULT_DEFERRAL = 10  # Source files.

ProgressCallback = Callable[[int, int], object]
"""Called with (completed_count, total_count)."""


@dataclass(frozen=True, slots=True)
class Story:
    id: str
    text: str
    title: str = ""
    date: datetime.date | None = None
    source: str = ""
    file: str = ""
    language: str = ""
    topics: tuple[str, ...] = ()  # Reference labels, read only by training and scoring.

    @property
    def day(self) -> float:
        """The date's ordinal, or NaN if the story is undated."""
        return self.date.toordinal() if self.date else float("nan")


def source_files(stories: Iterable[Story]) -> Iterator[list[Story]]:
    """Yield consecutive stories with the same `file`. Stories without one are grouped by 20, as in TDT-2."""
    for file_name, group in groupby(stories, key=lambda story: story.file):
        while file := list(islice(group, None if file_name else STORIES_PER_FILE)):
            yield file


def iter_batches(file: Sequence[Story]) -> Iterator[Sequence[Story]]:
    """Yield slices of at most `BATCH_SIZE` stories, which bounds the memory that a long file needs."""
    return (file[start : start + BATCH_SIZE] for start in range(0, len(file), BATCH_SIZE))


def group_indexes_by_topic(stories: Iterable[Story]) -> dict[str, list[int]]:
    """Return the indexes of each topic's stories."""
    indexes_by_topic: dict[str, list[int]] = {}
    for index, story in enumerate(stories):
        for topic in dict.fromkeys(story.topics):
            indexes_by_topic.setdefault(topic, []).append(index)
    return indexes_by_topic
