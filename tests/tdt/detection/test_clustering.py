import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from tdt.detection.clustering import cluster_pending_stories
from tdt.detection.gac import cluster_by_fractionation
from tests.support.news import group_by_label


def build_random_similarity(seed, size):
    return squareform(np.random.default_rng(seed).uniform(0.1, 1, size * (size - 1) // 2))


@pytest.mark.parametrize("seed", range(10))
def test_pending_clusters_match_scipy_average_link(seed):
    similarity, stories = build_random_similarity(seed, 25), np.arange(25)
    actual, _ = cluster_pending_stories(
        stories, np.tile(stories, (25, 1)), np.tril(similarity), threshold=0.6, power=1.0
    )
    expected = fcluster(linkage(1 - squareform(similarity), "average"), 0.4, "distance")
    assert group_by_label(enumerate(actual)) == group_by_label(enumerate(expected))


def test_settled_topics_never_merge():
    links, strengths = np.array([[0, 1], [0, 1]]), np.array([[0.8, 0.9], [0.9, 0.8]])
    actual, _ = cluster_pending_stories(np.arange(4), links, strengths, threshold=0.1, power=1.0)
    assert actual.tolist() == [1, 0]


def test_fractionation_merges_across_buckets():
    topic = np.arange(200) % 7
    clusters = cluster_by_fractionation(np.where(topic[:, None] == topic, 0.6, 0.05), threshold=0.3)
    assert set(map(frozenset, clusters)) == group_by_label(enumerate(topic))


def test_fractionation_prefers_adjacent_stories():
    similarity = np.zeros((200, 200))
    similarity[0, [1, 199]] = similarity[[1, 199], 0] = 0.5, 0.55
    assert [0, 1] in cluster_by_fractionation(similarity, threshold=0.4)
