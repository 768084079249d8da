"""Numba kernels for embedding similarity and for kernel ridge regression over nearest neighbours."""

import numpy as np
from scipy.sparse import csr_array

from classify.sparse import CsrArrays, compile_kernel, get_csr_arrays, replace_values, run_in_blocks

MIN_RELATED_COSINE = 0.2  # Lower cosines are treated as noise.
KERNEL_RIDGE_PENALTY = 0.3
GAUSS_SEIDEL_ITERATIONS = 12


def pool_similarities(
    item_weights: csr_array, item_embeddings: np.ndarray, term_embeddings: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Pool the cosines between each segment's items (words or passages) and each of its candidate terms.

    Parameters
    ----------
    item_weights : csr_array of shape (n_segments, n_items)
        Weight w of each item in each segment.
    item_embeddings : ndarray of shape (n_items, EMBEDDING_DIM)
    term_embeddings : ndarray of shape (n_terms, EMBEDDING_DIM)
    columns : ndarray of shape (n_segments, n_candidates)
        Term column of each candidate.

    Returns
    -------
    ndarray of shape (3, n_segments, n_candidates)
        The maximum cosine (at least 0), Σ w e and Σ w e³, where e = max(cosine - MIN_RELATED_COSINE, 0).
    """
    result = np.zeros((*columns.shape, 3), np.float32)

    def pool_block(rows: slice) -> None:
        block_weights = get_csr_arrays(item_weights[rows])
        _pool_similarities_kernel(
            block_weights, item_embeddings, term_embeddings, columns[rows], result[rows]
        )

    run_in_blocks(pool_block, len(columns), 256)
    return result.transpose(2, 0, 1)


def gather_dot_products(vectors: np.ndarray, term_vectors: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return `(vectors @ term_vectors.T)[i, columns[i, j]]` without materializing the product.

    `vectors` has shape (n_segments, n), and `term_vectors` (n_terms, n). `columns` and the result have shape
    (n_segments, n_candidates).
    """
    result = np.zeros(columns.shape, np.float32)
    _dot_products_kernel(np.ascontiguousarray(vectors, np.float32), term_vectors, columns, result)
    return result


def solve_kernel_ridge(neighbours: csr_array, examples: csr_array) -> csr_array:
    """Compute each query's neighbour weights a = (K + λI)⁻¹ k, where K and k are squared cosines.

    Unlike similarity weights, these divide one vote among near-duplicate neighbours.

    Parameters
    ----------
    neighbours : csr_array of shape (n_queries, n_examples)
        Cosine between each query and each of its nearest neighbours.
    examples : csr_array of shape (n_examples, n_features)
        Unit-norm training vectors.

    Returns
    -------
    csr_array of shape (n_queries, n_examples)
        The weights a, with the sparsity pattern of `neighbours`.
    """
    weights = np.zeros(neighbours.nnz, np.float32)
    _run_gauss_seidel(get_csr_arrays(neighbours), get_csr_arrays(examples), examples.shape[1], weights)
    return replace_values(neighbours, weights)


@compile_kernel
def _dot_products_kernel(
    vectors: np.ndarray, term_vectors: np.ndarray, columns: np.ndarray, result: np.ndarray
) -> None:
    for row in range(len(columns)):
        for candidate in range(columns.shape[1]):
            term, product = np.uint32(columns[row, candidate]), np.float32(0)
            for dimension in range(term_vectors.shape[1]):
                product += vectors[row, dimension] * term_vectors[term, dimension]
            result[row, candidate] = product


@compile_kernel
def _pool_similarities_kernel(
    item_weights: CsrArrays,
    item_embeddings: np.ndarray,
    term_embeddings: np.ndarray,
    columns: np.ndarray,
    result: np.ndarray,
) -> None:
    indptr, items, weights = item_weights
    for row in range(len(columns)):
        for entry in range(indptr[row], indptr[row + 1]):
            item = items[entry]
            for candidate in range(columns.shape[1]):
                term, cosine = np.uint32(columns[row, candidate]), np.float32(0)
                for dimension in range(term_embeddings.shape[1]):
                    cosine += item_embeddings[item, dimension] * term_embeddings[term, dimension]
                excess = max(cosine - np.float32(MIN_RELATED_COSINE), np.float32(0))
                result[row, candidate, 0] = max(result[row, candidate, 0], cosine)
                result[row, candidate, 1] += weights[entry] * excess
                result[row, candidate, 2] += weights[entry] * excess**3


@compile_kernel
def _run_gauss_seidel(
    neighbours: CsrArrays, examples: CsrArrays, feature_count: int, weights: np.ndarray
) -> None:
    neighbour_indptr, neighbour_indices, query_cosines = neighbours
    indptr, features, values = examples
    dense_example = np.zeros(feature_count, np.float32)
    for query in range(len(neighbour_indptr) - 1):
        start, stop = np.int64(neighbour_indptr[query]), np.int64(neighbour_indptr[query + 1])
        rows, solution = neighbour_indices[start:stop], weights[start:stop]
        # The diagonal of K is 1 for unit vectors. It is left at 0 here and appears in the divisor below.
        gram_matrix = np.zeros((stop - start, stop - start), np.float32)
        for i in range(len(rows)):
            for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
                dense_example[features[entry]] = values[entry]
            for j in range(i):
                cosine = np.float32(0)
                for entry in range(indptr[rows[j]], indptr[rows[j] + 1]):
                    cosine += dense_example[features[entry]] * values[entry]
                gram_matrix[i, j] = gram_matrix[j, i] = cosine * cosine
            for entry in range(indptr[rows[i]], indptr[rows[i] + 1]):
                dense_example[features[entry]] = 0
        for _ in range(GAUSS_SEIDEL_ITERATIONS):
            for i in range(len(rows)):
                off_diagonal_sum = np.float32(0)
                for j in range(len(rows)):
                    off_diagonal_sum += gram_matrix[i, j] * solution[j]
                solution[i] = (query_cosines[start + i] ** 2 - off_diagonal_sum) / (1 + KERNEL_RIDGE_PENALTY)
