"""The decision-tree tracker (DTree) with meta-features, from the CMU report on TDT-2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from tdt.sparse import add_document_frequencies
from tdt.stories import Story
from tdt.token_cache import HASH_BUCKET_COUNT, TokenCache

# A feature is kind * HASH_BUCKET_COUNT + term. Kinds are numbered in the report's order of tie-breaking.
BIGRAM, NEAR_BEGINNING, WORD, REPEATED = range(4)


@dataclass(frozen=True, slots=True)
class TreeSettings:
    """DTree parameters. The defaults are those of the report's corrected run."""

    max_negatives: int = 225
    m_of_n: Sequence[int] = (4, 12)
    purity: float = 0.5
    beginning_words: int = 125
    use_repeated_words: bool = False
    max_bigrams: int = 0  # The most frequent collocations become features.
    min_collocation_probability: float = 0.25  # Of each word of a bigram, given the other.


@dataclass(frozen=True, slots=True)
class TreeNode:
    """Tests whether a story has at least `m` of `features`. Each branch is a node or a decision."""

    features: frozenset[int]
    m: int
    yes: "TreeNode | bool"
    no: "TreeNode | bool"


def score_story(tree: TreeNode | bool, features: frozenset[int]) -> float:
    """Return a score above 0.5 for YES. The fraction of root features present refines it for DET curves."""
    root_fraction = len(tree.features & features) / len(tree.features) if isinstance(tree, TreeNode) else 0
    while isinstance(tree, TreeNode):
        tree = tree.yes if len(tree.features & features) >= tree.m else tree.no
    return 0.6 * tree + 0.4 * root_fraction


def compute_information_gain(feature_matrix: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each feature's gain in nats, with shape (n_features,). Negatively correlated features get 0.

    `feature_matrix` has shape (n_stories, n_features) and `labels` has shape (n_stories,); both are Boolean.
    """

    def compute_entropy(positives: np.ndarray, stories: np.ndarray) -> np.ndarray:
        return entr(positives) + entr(stories - positives) - entr(stories)

    stories, positives = np.array(len(labels), float), np.array(labels.sum(), float)
    feature_counts, positive_feature_counts = (
        feature_matrix.sum(axis=0, dtype=float),
        feature_matrix[labels].sum(axis=0, dtype=float),
    )
    gain = (
        compute_entropy(positives, stories)
        - compute_entropy(positive_feature_counts, feature_counts)
        - compute_entropy(positives - positive_feature_counts, stories - feature_counts)
    )
    return np.round(gain / stories, 9) * (positive_feature_counts * stories > positives * feature_counts)


def build_tree(
    feature_matrix: np.ndarray, labels: np.ndarray, features: np.ndarray, settings: TreeSettings
) -> TreeNode | bool:
    """Fit a tree to `feature_matrix`, of shape (n_stories, n_features). Ties favor earlier `features`."""
    if not labels.any() or labels.all():
        return bool(labels.any())
    gain, (m, n) = compute_information_gain(feature_matrix, labels), settings.m_of_n
    top_features = np.argsort(-gain, kind="stable")[: min(n, np.count_nonzero(gain))]
    if not len(top_features):
        return False
    m = min(m, len(top_features))
    is_match = feature_matrix[:, top_features].sum(axis=1) >= m
    if not compute_information_gain(is_match[:, None], labels)[0]:
        top_features, m, is_match = top_features[:1], 1, feature_matrix[:, top_features[0]]

    def build_branch(rows: np.ndarray) -> TreeNode | bool:
        return bool(labels[rows].mean() >= settings.purity) or build_tree(
            feature_matrix[rows], labels[rows], features, settings
        )

    return TreeNode(
        frozenset(features[top_features].tolist()), m, build_branch(is_match), build_branch(~is_match)
    )


class DecisionTreeFactory:
    threshold = 0.5
    high_precision_threshold = 0.86  # A YES with two thirds of the root features.

    def __init__(self, settings: TreeSettings | None = None) -> None:
        self.settings = settings or TreeSettings()
        self._token_cache = TokenCache()
        self._terms: list[np.ndarray] = []
        self._features: list[np.ndarray] = []
        self._document_frequencies, self._term_counts, self._bigram_counts = np.zeros(
            (3, HASH_BUCKET_COUNT), np.int32
        )
        self._story_count = 0
        self._feature_set_cache: tuple[range, list[frozenset[int]]] = range(0), []

    def add_stories(self, stories: Sequence[Story], *, update_statistics: bool = True) -> None:
        tokens = self._token_cache.tokenize_stories(stories)
        texts = np.split(tokens.terms, tokens.lengths.cumsum()[:-1])
        self._terms += texts
        self._features += map(self._extract_features, texts)
        if update_statistics:
            self._story_count += len(stories)
            add_document_frequencies(self._document_frequencies, tokens.terms, tokens.story_indexes)
            np.add.at(self._term_counts, tokens.terms, np.int32(1))
            np.add.at(
                self._bigram_counts, np.concatenate([_hash_bigrams(terms) for terms in texts]), np.int32(1)
            )

    def fit(self, positives: list[int], negatives: list[int]) -> Callable[[range], np.ndarray]:
        rows = positives + negatives[-self.settings.max_negatives :]
        features = self._rank_candidate_features(positives)
        feature_ids = np.concatenate([self._features[row] for row in rows])
        story = np.repeat(np.arange(len(rows)), [len(self._features[row]) for row in rows])
        column = np.full(4 * HASH_BUCKET_COUNT, len(features), np.int32)
        column[features] = np.arange(len(features))
        feature_matrix = np.zeros((len(rows), len(features) + 1), bool)
        feature_matrix[story, column[feature_ids]] = True
        tree = build_tree(
            feature_matrix[:, :-1], np.arange(len(rows)) < len(positives), features, self.settings
        )
        return lambda rows: np.array([score_story(tree, story) for story in self._get_feature_sets(rows)])

    def _extract_features(self, terms: np.ndarray) -> np.ndarray:
        words, counts = np.unique(terms, return_counts=True)
        terms_by_kind = {WORD: words, NEAR_BEGINNING: np.unique(terms[: self.settings.beginning_words])}
        if self.settings.use_repeated_words:
            terms_by_kind[REPEATED] = words[counts > 1]
        if self.settings.max_bigrams:
            terms_by_kind[BIGRAM] = np.unique(_hash_bigrams(terms))
        return np.concatenate(
            [kind * HASH_BUCKET_COUNT + kind_terms for kind, kind_terms in terms_by_kind.items()]
        )

    def _rank_candidate_features(self, positives: list[int]) -> np.ndarray:
        """Return the features of the positive stories, ordered by kind and then by TF-IDF."""
        texts = [self._terms[row] for row in positives]
        features = np.unique(np.concatenate([self._features[row] for row in positives]))
        features = features[features // HASH_BUCKET_COUNT != BIGRAM]
        terms, counts = np.unique(np.concatenate(texts), return_counts=True)
        tf_idf = counts * np.log((self._story_count + 1) / np.maximum(self._document_frequencies[terms], 1))
        order = np.lexsort(
            (-tf_idf[terms.searchsorted(features % HASH_BUCKET_COUNT)], features // HASH_BUCKET_COUNT)
        )
        return np.r_[self._find_collocations(texts), features[order]]

    def _find_collocations(self, texts: list[np.ndarray]) -> np.ndarray:
        bigrams = np.concatenate([_hash_bigrams(terms) for terms in texts])
        counts = [self._term_counts[terms] for terms in texts]
        max_term_counts = np.concatenate([np.maximum(count[:-1], count[1:]) for count in counts])
        bigram_counts = self._bigram_counts[bigrams]
        bigrams = np.unique(
            bigrams[
                (bigram_counts > 1)
                & (bigram_counts >= self.settings.min_collocation_probability * max_term_counts)
            ]
        )
        return bigrams[np.argsort(-self._bigram_counts[bigrams], kind="stable")[: self.settings.max_bigrams]]

    def _get_feature_sets(self, rows: range) -> list[frozenset[int]]:
        """Return the feature set of each of `rows`, cached so that all topics share it."""
        if self._feature_set_cache[0] != rows:
            self._feature_set_cache = rows, [frozenset(self._features[row].tolist()) for row in rows]
        return self._feature_set_cache[1]


def _hash_bigrams(terms: np.ndarray) -> np.ndarray:
    return (terms[:-1] * 1021 + terms[1:]) % HASH_BUCKET_COUNT
