"""Gradient-boosted trees, fitted by scikit-learn and stored as plain arrays."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from sklearn.ensemble import HistGradientBoostingClassifier

TREE_DEPTH = 4
BATCH_SIZE = 256  # Rows per batch, chosen so that the working arrays fit the CPU cache.


def create_estimator(tree_count: int) -> "HistGradientBoostingClassifier":
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=tree_count,
        learning_rate=0.05,
        max_depth=TREE_DEPTH,
        l2_regularization=20,
        max_features=0.25,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )


class TreeEnsemble(NamedTuple):
    """Complete binary trees, one per row. The root is node 1, and node `n` has children `2n` and `2n + 1`.

    Each array has shape (n_trees, 2 ** TREE_DEPTH).
    """

    feature: np.ndarray
    threshold: np.ndarray
    leaf: np.ndarray

    @classmethod
    def fit(cls, feature_matrix: np.ndarray, labels: np.ndarray, tree_count: int) -> "TreeEnsemble":
        from threadpoolctl import threadpool_limits

        model = create_estimator(tree_count)
        # With so few rows, OpenMP synchronization costs more than it saves.
        with threadpool_limits(1, "openmp"):
            return cls.from_estimator(model.fit(feature_matrix, labels))

    @classmethod
    def from_estimator(cls, model: "HistGradientBoostingClassifier") -> "TreeEnsemble":
        """Copy the trees of a fitted estimator.

        scikit-learn has no public API for them, so its version is bounded and a test compares predictions.
        """
        shape = (model.n_iter_, 1 << TREE_DEPTH)
        trees = cls(
            np.zeros(shape, np.int32), np.full(shape, np.inf, np.float32), np.zeros(shape, np.float32)
        )
        for tree, (predictor,) in enumerate(model._predictors):
            trees._copy_subtree(tree, 1, predictor.nodes, 0)
        trees.leaf[0] += model._baseline_prediction.item()
        return trees

    def _copy_subtree(self, tree: int, heap_index: int, nodes: np.ndarray, index: int) -> None:
        node = nodes[index]
        if heap_index >= 1 << TREE_DEPTH:
            self.leaf[tree, heap_index - (1 << TREE_DEPTH)] = node["value"]
        elif node["is_leaf"]:
            self._copy_subtree(tree, 2 * heap_index, nodes, index)
        else:
            self.feature[tree, heap_index], self.threshold[tree, heap_index] = (
                node["feature_idx"],
                node["num_threshold"],
            )
            self._copy_subtree(tree, 2 * heap_index, nodes, node["left"])
            self._copy_subtree(tree, 2 * heap_index + 1, nodes, node["right"])

    def predict_logits(self, feature_matrix: np.ndarray) -> np.ndarray:
        roots = (np.arange(len(self.leaf)) << TREE_DEPTH)[:, None]
        logits = np.empty(len(feature_matrix))
        for first in range(0, len(feature_matrix), BATCH_SIZE):
            batch = np.ascontiguousarray(feature_matrix[first : first + BATCH_SIZE])
            offsets = np.arange(len(batch)) * batch.shape[1]
            heap_index = 2 + (batch.T[self.feature[:, 1]] > self.threshold[:, 1:2])
            for _ in range(TREE_DEPTH - 1):
                node = roots + heap_index
                heap_index += heap_index + (
                    batch.take(self.feature.take(node) + offsets) > self.threshold.take(node)
                )
            logits[first : first + BATCH_SIZE] = self.leaf.take(roots - (1 << TREE_DEPTH) + heap_index).sum(
                axis=0, dtype=float
            )
        return logits
