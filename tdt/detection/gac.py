"""Group-average clustering (GAC) detection, from the CMU report on TDT-2.

Stories in the deferral window are clustered by fractionation, then compared with past topics' centroids.
"""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np

from tdt.detection.detector import MAX_PENDING_STORIES, Placement
from tdt.scoring.detection import compute_tuning_loss
from tdt.stories import DEFAULT_DEFERRAL, Story, group_indexes_by_topic, iter_batches, source_files
from tdt.tfidf import TFIDF_DTYPE, IncrementalIdf, compute_centroid, compute_cosines

MAX_ACTIVE_TOPICS = 4_000
TUNING_FILE_COUNT = 150
MIN_SOURCE_STORIES = 100
TOPIC_DTYPE = np.dtype(
    [("centroid", TFIDF_DTYPE), ("mass", float), ("latest_day", float), ("latest_file", int)]
)


BUCKET_SIZE = 60


@dataclass(frozen=True, slots=True)
class GacSettings:
    cluster_threshold: float = 0.2
    threshold: float = 0.2
    half_life_days: float = 30
    source_thresholds: Mapping[str, float] = field(
        default_factory=dict
    )  # Thresholds that differ from `threshold`.


class GroupAverageDetector:
    """NEW(C) iff max over past topics T of cos(centroid(C), centroid(T)) * decay < threshold.

    decay = 2 ** (-days since T's latest story / half life)
    """

    def __init__(
        self,
        deferral: int = DEFAULT_DEFERRAL,
        settings: GacSettings | None = None,
        idf: IncrementalIdf | None = None,
    ) -> None:
        self.deferral, self.settings = deferral, settings or GacSettings()
        self._idf = idf or IncrementalIdf()
        self._file_sizes: deque[int] = deque()
        self._stories: list[Story] = []
        self._vectors = np.zeros(0, TFIDF_DTYPE)
        self._similarity = np.zeros((0, 0), np.float32)
        self._topics = np.zeros(MAX_ACTIVE_TOPICS, TOPIC_DTYPE)
        self._topic_ids: list[str] = []
        self._file_count = 0

    def add_file(self, stories: Sequence[Story]) -> list[Placement]:
        """Add one source file. Each `BATCH_SIZE` stories count as a file, so a long file settles early."""
        return [
            placement
            for batch in iter_batches(stories)
            for placement in self.add_vectors(batch, self._idf.vectorize_stories(batch))
        ]

    def add_vectors(self, stories: Sequence[Story], vectors: np.ndarray) -> list[Placement]:
        previous_count = len(self._stories)
        self._file_sizes.append(len(stories))
        self._stories += stories
        self._vectors = np.concatenate([self._vectors, vectors])
        new_similarities = compute_cosines(vectors, self._vectors)
        self._similarity = np.block(
            [[self._similarity, new_similarities[:, :previous_count].T], [new_similarities]]
        )
        is_full = len(self._file_sizes) >= self.deferral or len(self._stories) > MAX_PENDING_STORIES
        return self._settle_oldest_file() if is_full else []

    def flush(self) -> list[Placement]:
        return [placement for _ in range(len(self._file_sizes)) for placement in self._settle_oldest_file()]

    def _settle_oldest_file(self) -> list[Placement]:
        """Assign the stories of the oldest file to topics, and remove them from the window."""
        due_count = self._file_sizes.popleft()
        self._file_count += 1
        clusters = [
            candidate
            for candidate in cluster_by_fractionation(self._similarity, self.settings.cluster_threshold)
            if candidate[0] < due_count
        ]
        centroids = np.array(
            [compute_centroid(self._vectors[cluster])[0] for cluster in clusters], TFIDF_DTYPE
        )
        due_rows = [[row for row in cluster if row < due_count] for cluster in clusters]
        days = np.array([self._stories[rows[-1]].day for rows in due_rows])
        past_topics = self._topics[: len(self._topic_ids)]
        age_days = np.nan_to_num(np.abs(days[:, None] - past_topics["latest_day"]))
        scores = compute_cosines(centroids, past_topics["centroid"]) * 0.5 ** (
            age_days / self.settings.half_life_days
        )

        placements = {}
        for rows, day, topic_scores in zip(due_rows, days, scores, strict=True):
            score = float(topic_scores.max(initial=0))
            sources = (self._stories[row].source for row in rows)
            if score >= fmean(
                self.settings.source_thresholds.get(source, self.settings.threshold) for source in sources
            ):
                slot = int(topic_scores.argmax())
            else:
                slot = self._create_topic(self._stories[rows[0]].id, scores)
            similarities = self._extend_topic(slot, self._vectors[rows], day)
            for row, similarity in zip(rows, similarities.tolist(), strict=True):
                placements[row] = Placement(
                    self._stories[row].id, self._topic_ids[slot], round(similarity, 4), True
                )
        del self._stories[:due_count]
        self._vectors, self._similarity = self._vectors[due_count:], self._similarity[due_count:, due_count:]
        return [placements[row] for row in range(due_count)]

    def _create_topic(self, topic_id: str, scores: np.ndarray) -> int:
        """Return a new topic's slot. If all are used, the least recently updated topic is evicted."""
        if (slot := len(self._topic_ids)) < MAX_ACTIVE_TOPICS:
            self._topic_ids.append(topic_id)
        else:
            slot = int(self._topics["latest_file"].argmin())
            self._topic_ids[slot] = topic_id
            scores[:, slot : slot + 1] = 0
        self._topics[slot]["mass"], self._topics[slot]["latest_day"] = 0, np.nan
        return slot

    def _extend_topic(self, slot: int, vectors: np.ndarray, day: float) -> np.ndarray:
        """Add `vectors` to the topic in `slot`, and return their cosines with its updated centroid."""
        topic = self._topics[slot : slot + 1]
        row_weights = [topic["mass"][0], *[1.0] * len(vectors)]
        topic["centroid"], topic["mass"] = compute_centroid(
            np.concatenate([topic["centroid"], vectors]), row_weights
        )
        topic["latest_day"], topic["latest_file"] = np.fmax(topic["latest_day"], day), self._file_count
        return compute_cosines(topic["centroid"], vectors)[0]


def train_gac(stories: Sequence[Story], deferral: int = DEFAULT_DEFERRAL) -> GroupAverageDetector:
    """Return a detector whose IDF counts `stories`. If they have topics, tune it on their last files."""
    idf = IncrementalIdf()
    story_batches = (batch for file in source_files(stories) for batch in iter_batches(file))
    files = deque(
        ((story_batch, idf.vectorize_stories(story_batch)) for story_batch in story_batches),
        TUNING_FILE_COUNT,
    )
    stories = [story for file, _ in files for story in file]
    if not group_indexes_by_topic(stories):
        return GroupAverageDetector(deferral, idf=idf)

    def evaluate_settings(settings: GacSettings) -> tuple[float, GacSettings]:
        detector = GroupAverageDetector(deferral, settings)
        placements = [placement for file in files for placement in detector.add_vectors(*file)]
        return compute_tuning_loss(
            stories, [placement.topic for placement in placements + detector.flush()]
        ), settings

    def select_best(
        best: tuple[float, GacSettings], candidates: list[GacSettings]
    ) -> tuple[float, GacSettings]:
        return min(best, *map(evaluate_settings, candidates), key=lambda result: result[0])

    best = evaluate_settings(GacSettings())
    best = select_best(
        best,
        [
            replace(best[1], threshold=threshold, cluster_threshold=threshold)
            for threshold in (0.1, 0.14, 0.28, 0.36)
        ],
    )
    best = select_best(best, [replace(best[1], half_life_days=days) for days in (1, 5, 180)])
    best = select_best(
        best, [replace(best[1], threshold=best[1].threshold * factor) for factor in (0.7, 1.3, 1.7)]
    )
    best = select_best(
        best,
        [replace(best[1], cluster_threshold=best[1].cluster_threshold * factor) for factor in (0.75, 1.3)],
    )
    for source, count in Counter(story.source for story in stories if story.topics).most_common(8):
        if source and count >= MIN_SOURCE_STORIES:
            candidate_thresholds = [
                {**best[1].source_thresholds, source: best[1].threshold * factor} for factor in (0.8, 1.25)
            ]
            best = select_best(
                best, [replace(best[1], source_thresholds=thresholds) for thresholds in candidate_thresholds]
            )
    return GroupAverageDetector(deferral, best[1], idf)


def cluster_by_fractionation(similarity: np.ndarray, threshold: float) -> list[list[int]]:
    """Cluster time-ordered stories from `similarity`, of shape (n_stories, n_stories).

    Each round splits the clusters into consecutive buckets and at most halves each bucket. Alternate rounds
    shift the bucket edges by half a bucket. When neither split merges anything, the bucket size doubles,
    until one bucket holds all clusters. Returns the story indexes of each cluster.
    """
    sums = similarity.astype(float)
    np.fill_diagonal(sums, -np.inf)
    members = {story: [story] for story in range(len(sums))}
    bucket_size = BUCKET_SIZE
    while True:
        previous_count = len(members)
        for shift in (0, bucket_size // 2):
            clusters = np.array(list(members), int)
            for bucket in np.split(clusters, range(bucket_size - shift, len(clusters), bucket_size)):
                _reduce_bucket(bucket, sums, members, threshold)
        if len(members) == previous_count:
            if bucket_size >= previous_count:
                return [sorted(cluster) for cluster in members.values()]
            bucket_size *= 2


def _reduce_bucket(
    bucket: np.ndarray, sums: np.ndarray, members: dict[int, list[int]], threshold: float
) -> None:
    """Repeatedly merge the two clusters in `bucket` with the highest mean cosine, down to `threshold`."""
    sizes = np.array([len(members[cluster]) for cluster in bucket], float)
    means = sums[np.ix_(bucket, bucket)] / np.outer(sizes, sizes)
    for _ in range(len(bucket) // 2):
        first, second = sorted(divmod(int(means.argmax()), len(bucket)))
        if means[first, second] < threshold:
            return
        target, source = bucket[first], bucket[second]
        members[target] += members.pop(source)
        sums[target] = sums[:, target] = sums[target] + sums[source]
        sums[source] = sums[:, source] = means[second] = means[:, second] = -np.inf
        sizes[first] += sizes[second]
        means[first] = means[:, first] = sums[target, bucket] / (sizes * sizes[first])
