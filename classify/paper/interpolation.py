"""Linear interpolation of scores, and grid search for its weights (Olsson and Oard 2007, sections 7, 8)."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from classify.sparse import compile_kernel, find_top_k, gather_values

WEIGHT_GRID = np.linspace(0, 1, 101, dtype=np.float32)
SEARCH_CANDIDATE_COUNT = 25  # The grid search ranks only this many top terms of each component.


class InterpolationWeights(NamedTuple):
    alpha: float
    beta: float


class ComponentScores(NamedTuple):
    """The three scores to interpolate, each with shape (n_segments, n_terms)."""

    original: csr_array  # S_orig: the baseline.
    shifted: csr_array  # S_TSC: predicted from earlier segments.
    weighted: csr_array  # S_TLW: the baseline weighted by each term's time density.

    def apply_weights(self, weights: InterpolationWeights) -> csr_array:
        """Return β (α S_orig + (1 - α) S_TSC) + (1 - β) S_TLW, where `weights` is (α, β)."""
        alpha, beta = weights
        return beta * alpha * self.original + beta * (1 - alpha) * self.shifted + (1 - beta) * self.weighted

    def select_submatrix(self, rows: np.ndarray | slice, columns: slice = slice(None)) -> "ComponentScores":
        """Return the given `rows` and `columns` of each component."""
        return ComponentScores(*(matrix[rows][:, columns] for matrix in self))


def rank_top_k(scores: csr_array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the top `k` values and columns of each row of `scores`, in descending order of value.

    Both arrays have shape (n_rows, k) and are padded with zeros. Ties are ordered by column.
    """
    values, columns = find_top_k(scores.sorted_indices(), k)
    order = np.lexsort((columns, -values))
    return np.take_along_axis(values, order, 1), np.take_along_axis(columns, order, 1)


def compute_row_precisions(scores: csr_array, labels: csr_array, clip: int) -> np.ndarray:
    """Return the R-precision of each row, clipped at `clip`, with shape (n_segments,).

    `scores` and `labels` have shape (n_segments, n_terms). Every row of `labels` must be non-empty.
    """
    values, columns = rank_top_k(scores, clip)
    cutoffs = np.minimum(np.diff(labels.indptr), clip)
    hits = gather_values(labels, columns) * (values > 0) * (np.arange(clip) < cutoffs[:, None])
    return hits.sum(axis=1) / cutoffs


def evaluate_weight_grid(scores: ComponentScores, labels: csr_array, clip: int) -> np.ndarray:
    """Compute the clipped R-precision, summed over segments, for every α and β in `WEIGHT_GRID`.

    Parameters
    ----------
    scores : ComponentScores
    labels : csr_array of shape (n_segments, n_terms)
    clip : int
        Maximum rank cutoff.

    Returns
    -------
    ndarray of shape (len(WEIGHT_GRID), len(WEIGHT_GRID))
        Sums indexed by [α, β].
    """
    columns = np.sort(np.hstack([find_top_k(matrix, SEARCH_CANDIDATE_COUNT)[1] for matrix in scores]))
    is_first_occurrence = np.diff(columns, prepend=-1) != 0
    values = np.stack([gather_values(matrix, columns) * is_first_occurrence for matrix in scores], axis=2)
    cutoffs = np.minimum(np.diff(labels.indptr), clip).astype(int)
    totals = np.zeros((len(WEIGHT_GRID), len(WEIGHT_GRID)))
    _accumulate_precisions(values, gather_values(labels, columns), cutoffs, WEIGHT_GRID, totals)
    return totals


def select_best_weights(totals: np.ndarray, method: str) -> InterpolationWeights:
    """Return the weights that maximize `totals`, from `evaluate_weight_grid`, among those `method` allows.

    Ties are broken toward the baseline, α = β = 1.
    """
    if method == "knn":
        return InterpolationWeights(1.0, 1.0)
    if method == "tlw":
        return InterpolationWeights(1.0, 0.0)
    reversed_totals = totals[::-1, ::-1] if method == "tsc+tlw" else totals[::-1, -1:]
    indices = np.unravel_index(reversed_totals.round(6).argmax(), reversed_totals.shape)
    return InterpolationWeights(*(round(1 - int(index) / 100, 2) for index in indices))


@compile_kernel
def _accumulate_precisions(
    values: np.ndarray, labels: np.ndarray, cutoffs: np.ndarray, grid: np.ndarray, totals: np.ndarray
) -> None:
    """Add 1 / cutoff to `totals[α, β]` for each true term ranked above the cutoff. Lower columns win ties."""
    ranks = np.zeros(len(grid), np.int32)
    for row in range(len(values)):
        scores = values[row]
        for term in range(len(scores)):
            if not labels[row, term]:
                continue
            for i in range(len(grid)):
                alpha, complement = grid[i], np.float32(1) - grid[i]
                tsc_score, tlw_score = alpha * scores[term, 0] + complement * scores[term, 1], scores[term, 2]
                ranks[:] = 0
                for other in range(len(scores)):
                    tsc_margin = alpha * (scores[other, 0] - scores[term, 0]) + complement * (
                        scores[other, 1] - scores[term, 1]
                    )
                    tlw_margin = scores[other, 2] - tlw_score
                    threshold = np.float32(-1e-20 if other < term else 0)
                    if max(tsc_margin, tlw_margin) > threshold:
                        for j in range(len(grid)):
                            ranks[j] += (
                                grid[j] * tsc_margin + (np.float32(1) - grid[j]) * tlw_margin > threshold
                            )
                for j in range(len(grid)):
                    if ranks[j] < cutoffs[row] and grid[j] * tsc_score + (1 - grid[j]) * tlw_score > 0:
                        totals[i, j] += 1 / cutoffs[row]
