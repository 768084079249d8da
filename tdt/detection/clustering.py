"""Average-link clustering of pending stories, with each other and into settled topics."""

import numpy as np
from numba import njit

# A story has a bounded number of links, so larger topics are normalized as if they had this size.
MAX_EFFECTIVE_SIZE = 64


def cluster_pending_stories(
    topics: np.ndarray, links: np.ndarray, strengths: np.ndarray, threshold: float, power: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pending story's topic and merge score, both of shape (n_pending,).

    Clusters A and B merge, highest score first, while sum(strengths) / (|A| |B|) ** power > threshold.
    Two settled topics never merge, and a cluster of pending stories takes the topic of its first story.

    Parameters
    ----------
    topics : array of shape (n_stories,)
        The topic of each buffered story. The last n_pending stories each have a topic of their own.
    links : array of shape (n_pending, n_links), the row index of each neighbor
    strengths : array of shape (n_pending, n_links), the probability that a link is within one topic
    """
    pending_count = len(links)
    first_pending = len(topics) - pending_count
    story_indexes, link_ranks = np.nonzero(strengths > threshold / 20)
    neighbors = links[story_indexes, link_ranks]
    is_settled = neighbors < first_pending
    settled_topics, topic_columns = np.unique(topics[neighbors[is_settled]], return_inverse=True)
    neighbors -= first_pending
    neighbors[is_settled] = pending_count + topic_columns
    sorted_topics = np.sort(topics[:first_pending])
    sizes = np.r_[
        np.ones(pending_count),
        sorted_topics.searchsorted(settled_topics, "right") - sorted_topics.searchsorted(settled_topics),
    ]
    clusters, merge_scores = _merge_clusters(
        story_indexes, neighbors, strengths[story_indexes, link_ranks], sizes, pending_count, threshold, power
    )
    return np.r_[topics[first_pending:], settled_topics][clusters], merge_scores


@njit(cache=True)
def _merge_clusters(
    story_indexes: np.ndarray,
    neighbors: np.ndarray,
    strengths: np.ndarray,
    sizes: np.ndarray,
    pending_count: int,
    threshold: float,
    power: float,
) -> tuple[np.ndarray, np.ndarray]:
    sums = np.zeros((pending_count, len(sizes)), np.float32)
    for link in range(len(story_indexes)):
        sums[story_indexes[link], neighbors[link]] += strengths[link]
        if neighbors[link] < pending_count:
            sums[neighbors[link], story_indexes[link]] += strengths[link]
    size_factors = np.minimum(sizes, MAX_EFFECTIVE_SIZE) ** -power
    clusters, merge_scores = np.arange(pending_count), np.zeros(pending_count)
    # The best partner of each pending cluster. -1 marks an entry that must be recomputed.
    best_partners, best_scores = np.full(pending_count, -1), np.zeros(pending_count)
    while True:
        for row in range(pending_count):
            if best_partners[row] < 0:
                best_partners[row], best_scores[row] = row, 0
                for column in range(len(sizes)):
                    mean_strength = sums[row, column] * size_factors[row] * size_factors[column]
                    if mean_strength > best_scores[row]:
                        best_partners[row], best_scores[row] = column, mean_strength
        source = best_scores.argmax()
        target, mean_strength = best_partners[source], best_scores[source]
        if mean_strength <= threshold:
            return clusters, np.where(merge_scores > 0, merge_scores, best_scores)
        if source < target < pending_count:
            source, target = target, source
        sizes[target] += sizes[source]
        size_factors[target] = min(sizes[target], MAX_EFFECTIVE_SIZE) ** -power
        if target < pending_count:
            for column in range(len(sizes)):
                sums[target, column] += sums[source, column]
            sums[target, target] = 0
        sums[source] = 0
        for row in range(pending_count):
            if row != target:
                sums[row, target] += sums[row, source]
            sums[row, source] = 0
            if clusters[row] == source:
                clusters[row] = target
            if clusters[row] == target and merge_scores[row] == 0:
                merge_scores[row] = mean_strength
            has_better_partner = (
                sums[row, target] * size_factors[row] * size_factors[target] > best_scores[row]
            )
            if has_better_partner or row in (source, target) or best_partners[row] in (source, target):
                best_partners[row] = -1
