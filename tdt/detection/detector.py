"""The `auto` detector: learned links between stories, clustered within the deferral window."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import IO, NamedTuple, Protocol

import numpy as np

from tdt.detection.clustering import cluster_pending_stories
from tdt.detection.link_model import LinkModel
from tdt.detection.story_buffer import LINK_COUNT, PAIR_FEATURES, StoryBuffer
from tdt.state import read_state, write_state
from tdt.stories import DEFAULT_DEFERRAL, ProgressCallback, Story, iter_batches, source_files
from tdt.vectorizer import StoryVectorizer

MAX_BUFFERED_STORIES = 5_000
MAX_PENDING_STORIES = 2_500  # Beyond this count, stories are settled before their deferral expires.
PENDING_DTYPE = np.dtype(
    [
        ("file", np.int64),
        ("links", np.int64, LINK_COUNT),
        ("pairs", np.float32, (LINK_COUNT, len(PAIR_FEATURES))),
    ]
)


class Placement(NamedTuple):
    """A story's topic assignment. A topic's id is the id of its first story; `settled` means final."""

    story: str
    topic: str
    score: float
    settled: bool


class Detector:
    """Groups a stream into topics, one source file at a time.

    As in the evaluation plan, `deferral` includes the file being decided, so 1 settles a file immediately.
    Only the latest stories are buffered, and a topic becomes inactive when its last story is evicted.
    """

    def __init__(
        self,
        deferral: int = DEFAULT_DEFERRAL,
        model: LinkModel | None = None,
        vectorizer: StoryVectorizer | None = None,
    ) -> None:
        self.deferral = deferral
        self._model = model or LinkModel.load_default()
        self._vectorizer = vectorizer or StoryVectorizer()
        self._buffer = StoryBuffer()
        self._file_count = 0
        # One entry per buffer row. The last rows are the pending stories.
        self._story_ids: list[str] = []
        self._topics: list[str | None] = []
        self._pending = np.zeros(0, PENDING_DTYPE)

    @property
    def story_ids(self) -> list[str]:
        """The ids of the buffered stories."""
        return self._story_ids.copy()

    def add_file(self, stories: Sequence[Story]) -> list[Placement]:
        """Add one source file, and return the placements that are new, changed or now settled."""
        self._file_count += 1
        placements = []
        for batch in iter_batches(stories):
            if (excess_count := len(self._pending) + len(batch) - MAX_PENDING_STORIES) > 0:
                placements += [
                    placement for placement in self._assign_topics(excess_count) if placement.settled
                ]
                self._topics[self._settled_count :] = [None] * len(self._pending)
            self._evict_oldest()
            self._link_stories(batch)
        due_count = np.count_nonzero(self._pending["file"] <= self._file_count + 1 - self.deferral)
        return placements + self._assign_topics(int(due_count))

    def flush(self) -> list[Placement]:
        """Settle every pending story. Call it at the end of a stream."""
        return self._assign_topics(len(self._pending))

    def get_active_topics(self) -> set[str]:
        return {topic for topic in self._topics if topic is not None}

    def move(self, stories: Iterable[str], topic: str) -> None:
        """Assign `stories` to `topic`, which may be new, and settle every story of that topic."""
        selected_ids = set(stories)
        for row, story in enumerate(self._story_ids):
            if story in selected_ids:
                self._topics[row] = topic
        is_pending = np.array([other_topic != topic for other_topic in self._topics], bool)
        is_pending[: self._settled_count] = False
        self._retain_rows(np.flatnonzero(~is_pending), np.flatnonzero(is_pending))

    def merge(self, topic: str, into: str) -> None:
        self.move(
            (
                story
                for story, other_topic in zip(self._story_ids, self._topics, strict=True)
                if other_topic == topic
            ),
            into,
        )

    def remove(self, stories: Iterable[str]) -> None:
        """Remove `stories` from the buffer, so that no later story is linked to them."""
        selected_ids = set(stories)
        rows = np.flatnonzero([story not in selected_ids for story in self._story_ids])
        self._retain_rows(rows[rows < self._settled_count], rows[rows >= self._settled_count])

    def save(self, file: IO[bytes]) -> None:
        metadata = {
            "deferral": self.deferral,
            "model": asdict(self._model),
            "files": self._file_count,
            "stories": self._story_ids,
            "topics": self._topics,
        }
        arrays = {
            "vectors": self._buffer.vectors,
            "crowds": self._buffer.neighbor_similarities,
            "waiting": self._pending,
        }
        write_state(file, "detector", metadata, arrays | self._vectorizer.to_arrays())

    @classmethod
    def load(cls, file: IO[bytes]) -> "Detector":
        metadata, arrays = read_state(file, "detector")
        detector = cls(metadata["deferral"], LinkModel(**metadata["model"]), StoryVectorizer(arrays))
        detector._file_count = metadata["files"]
        detector._story_ids, detector._topics = metadata["stories"], metadata["topics"]
        detector._buffer = StoryBuffer(arrays["vectors"], arrays["crowds"])
        detector._pending = arrays["waiting"]
        return detector

    @property
    def _settled_count(self) -> int:
        return len(self._story_ids) - len(self._pending)

    def _link_stories(self, stories: Sequence[Story]) -> None:
        new_rows = np.zeros(len(stories), PENDING_DTYPE)
        new_rows["file"] = self._file_count
        new_rows["links"], new_rows["pairs"] = self._buffer.add_vectors(
            self._vectorizer.vectorize_stories(stories), len(self._pending)
        )
        self._pending = np.r_[self._pending, new_rows]
        self._story_ids += [story.id for story in stories]
        self._topics += [None] * len(stories)

    def _assign_topics(self, due_count: int) -> list[Placement]:
        if not len(self._pending):
            return []
        first_pending, links = self._settled_count, self._pending["links"]
        topic_ids = self._topics[:first_pending] + self._story_ids[first_pending:]
        # Each topic is represented by the row index of one of its stories.
        row_by_topic = dict(zip(topic_ids, range(first_pending), strict=False))
        topic_rows = np.r_[
            np.fromiter(map(row_by_topic.get, topic_ids[:first_pending]), np.int64),
            first_pending : len(topic_ids),
        ]
        strengths = self._model.predict_strengths(
            links, self._pending["pairs"], self._buffer.compute_density_features(links)
        )
        clusters, scores = cluster_pending_stories(
            topic_rows, links, strengths, self._model.threshold, self._model.power
        )
        placements = []
        for row, (cluster, score) in enumerate(
            zip(clusters.tolist(), scores.tolist(), strict=True), first_pending
        ):
            topic, is_settled = str(topic_ids[cluster]), bool(row < first_pending + due_count)
            if is_settled or topic != self._topics[row]:
                placements.append(
                    Placement(self._story_ids[row], topic, round(min(score, 1.0), 4), is_settled)
                )
                self._topics[row] = topic
        self._pending = self._pending[due_count:]
        return placements

    def _evict_oldest(self) -> None:
        if len(self._buffer) < MAX_BUFFERED_STORIES * 1.1:
            return
        priorities = np.arange(self._settled_count)
        # The latest dates have priority over arrival order, so importing old news keeps current topics.
        days = np.nan_to_num(self._buffer.vectors["day"][: self._settled_count])
        priorities[np.argsort(days, kind="stable")[-MAX_BUFFERED_STORIES // 3 :]] += len(priorities)
        retained_rows = np.sort(np.argsort(priorities)[len(self._buffer) - MAX_BUFFERED_STORIES :])
        self._retain_rows(retained_rows, np.arange(self._settled_count, len(self._buffer)))

    def _retain_rows(self, settled_rows: np.ndarray, pending_rows: np.ndarray) -> None:
        """Keep only `settled_rows` and `pending_rows`, and drop the links to all other rows."""
        rows = np.r_[settled_rows, pending_rows]
        new_indexes = np.full(len(self._buffer) + 1, -1)  # The extra entry maps -1 (no link) to -1.
        new_indexes[rows] = np.arange(len(rows))
        self._pending = self._pending[pending_rows - self._settled_count]
        self._pending["links"] = new_indexes[self._pending["links"]]
        self._buffer.retain_rows(rows)
        self._story_ids = [self._story_ids[row] for row in rows]
        self._topics = [self._topics[row] for row in rows]


class DetectionMethod(Protocol):
    def add_file(self, stories: Sequence[Story]) -> list[Placement]: ...

    def flush(self) -> list[Placement]: ...


def detect_topics(
    method: DetectionMethod,
    stories: Sequence[Story],
    progress: ProgressCallback = lambda completed_count, total: None,
) -> Iterator[Placement]:
    """Run `method` over `stories`, and yield the settled placement of each story in order."""
    completed_count = 0
    for file in source_files(stories):
        yield from (placement for placement in method.add_file(file) if placement.settled)
        progress(completed_count := completed_count + len(file), len(stories))
    yield from method.flush()
