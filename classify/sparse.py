"""Operations on CSR matrices, including Numba kernels that compute only selected entries of a product."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]  # (indptr, indices, data)

QUERY_BLOCK_SIZE = 128

compile_kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


def get_csr_arrays(matrix: csr_array) -> CsrArrays:
    """Return the `(indptr, indices, data)` of `matrix` in fixed dtypes, so that each kernel compiles once."""
    indptr, indices = (
        array.astype(np.int32, copy=False).view(np.uint32) for array in (matrix.indptr, matrix.indices)
    )
    return indptr, indices, matrix.data.astype(np.float32, copy=False)


def run_in_blocks(process_block: Callable[[slice], object], row_count: int, block_size: int) -> None:
    """Call `process_block` in parallel on slices of `block_size` rows that cover `range(row_count)`.

    Python threads are used because Numba's thread pool is not fork-safe.
    """
    blocks = [slice(start, min(start + block_size, row_count)) for start in range(0, row_count, block_size)]
    if len(blocks) == 1:
        process_block(blocks[0])
        return
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        list(pool.map(process_block, blocks))


def get_row_indices(matrix: csr_array) -> np.ndarray:
    """Return the row index of each stored entry of `matrix`, with shape (matrix.nnz,)."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def replace_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    """Return a float32 matrix with the sparsity pattern of `matrix` and `values` of shape (matrix.nnz,)."""
    # SciPy may sort a matrix's indices in place, so two matrices must not share them.
    return csr_array(
        (values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape
    )


def scale_rows(matrix: csr_array, factors: np.ndarray) -> csr_array:
    """Return `matrix` with row `i` multiplied by `factors[i]`; `factors` has shape (n_rows,)."""
    return replace_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def raise_to_power(matrix: csr_array, exponent: float) -> csr_array:
    """Return `matrix` with each stored entry raised to `exponent`."""
    return replace_values(matrix, matrix.data**exponent)


def normalize_rows_l1(matrix: csr_array) -> csr_array:
    """Return the non-negative `matrix` with each non-empty row scaled to sum to 1."""
    return scale_rows(matrix, 1 / np.maximum(matrix.sum(axis=1), 1e-12))


def normalize_rows_l2(matrix: csr_array) -> csr_array:
    """Return `matrix` with each non-empty row scaled to unit L2 norm."""
    squared_norms = np.bincount(get_row_indices(matrix), matrix.data**2, matrix.shape[0])
    return scale_rows(matrix, np.maximum(squared_norms, 1e-12) ** -0.5)


def filter_entries(matrix: csr_array, mask: np.ndarray) -> csr_array:
    """Return `matrix` with only the stored entries where `mask`, of shape (matrix.nnz,), is true."""
    indptr = np.append(0, np.cumsum(mask))[matrix.indptr].astype(np.int32)
    return csr_array((matrix.data[mask], matrix.indices[mask], indptr), shape=matrix.shape)


def stack_rows(matrices: Sequence[csr_array], column_count: int) -> csr_array:
    """Concatenate `matrices` vertically. An empty sequence gives shape (0, column_count)."""
    return vstack([csr_array((0, column_count), dtype=np.float32), *matrices], "csr")


def scatter_values(values: np.ndarray, columns: np.ndarray, column_count: int) -> csr_array:
    """Return a matrix of shape (n_rows, column_count) with `values[i, j]` at `[i, columns[i, j]]`.

    `values` and `columns` have shape (n_rows, k). Zeros are not stored.
    """
    indptr = np.arange(len(values) + 1, dtype=np.int32) * values.shape[1]
    matrix = csr_array((values.ravel(), columns.ravel(), indptr), shape=(len(values), column_count))
    return filter_entries(matrix, matrix.data != 0)


def keep_top_k(matrix: csr_array, k: int) -> csr_array:
    """Return `matrix` with only the `k` largest positive entries of each row."""
    values, columns = find_top_k(matrix, max(1, min(k, np.diff(matrix.indptr).max(initial=0))))
    return scatter_values(values, columns, matrix.shape[1])


def find_top_k(matrix: csr_array, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the values and the columns of the `k` largest positive entries in each row of `matrix`.

    Both arrays have shape (n_rows, k). They are unsorted and padded with zeros.
    """
    shape = (matrix.shape[0], k)
    values, columns = np.zeros(shape, np.float32), np.zeros(shape, np.int32)
    _top_k_kernel(get_csr_arrays(matrix), values, columns)
    return values, columns


def gather_product(left: csr_array, right: csr_array, columns: np.ndarray) -> np.ndarray:
    """Return `(left @ right)[i, columns[i, j]]` without materializing the product.

    `columns` and the result have shape (left.shape[0], k).
    """
    result = np.zeros(columns.shape, np.float32)
    columns = np.ascontiguousarray(columns, np.int32)
    _gather_product_kernel(get_csr_arrays(left), get_csr_arrays(right), right.shape[1], columns, result)
    return result


def gather_values(matrix: csr_array, columns: np.ndarray) -> np.ndarray:
    """Return `matrix[i, columns[i, j]]`. `columns` and the result have shape (n_rows, k)."""
    return gather_product(eye_array(len(columns), dtype=np.float32, format="csr"), matrix, columns)


def find_nearest_neighbours(queries: csr_array, examples: csr_array, k: int) -> csr_array:
    """Find the exact `k` nearest neighbours of each query by inner product.

    Each block of queries is converted to a dense array over the features that occur in it. One pass over
    the examples then scores the whole block with SIMD instructions, whereas an inverted index would
    scatter one addition at a time.

    Parameters
    ----------
    queries : csr_array of shape (n_queries, n_features)
    examples : csr_array of shape (n_examples, n_features)
    k : int
        Maximum number of neighbours of each query.

    Returns
    -------
    csr_array of shape (n_queries, n_examples)
        `queries @ examples.T`, with only the `k` largest positive entries of each row.
    """
    query_count = queries.shape[0]
    scores, neighbours = np.zeros((query_count, k), np.float32), np.zeros((query_count, k), np.int32)
    example_arrays = get_csr_arrays(examples)

    def search_block(rows: slice) -> None:
        block = queries[rows]
        features, entry_features = np.unique(block.indices, return_inverse=True)
        # Row 0 of `dense_block` is all zeros, and stands for every feature that the block lacks.
        feature_rows = np.zeros(queries.shape[1], np.uint32)
        feature_rows[features] = np.arange(1, len(features) + 1)
        dense_block = np.zeros((len(features) + 1, block.shape[0]), np.float32)
        dense_block[entry_features + 1, get_row_indices(block)] = block.data
        _nearest_neighbours_kernel(dense_block, feature_rows, example_arrays, scores[rows], neighbours[rows])

    run_in_blocks(search_block, query_count, QUERY_BLOCK_SIZE)
    return scatter_values(scores, neighbours, examples.shape[0])


@compile_kernel
def replace_heap_root(values: np.ndarray, items: np.ndarray, value: float, item: int | np.integer) -> None:
    """Replace the root of the min-heap in the parallel arrays `values` and `items` with `value`, `item`."""
    node, child = 0, 1
    while child < len(values):
        if child + 1 < len(values):
            child += values[child + 1] < values[child]
        if values[child] >= value:
            break
        values[node], items[node] = values[child], items[child]
        node, child = child, 2 * child + 1
    values[node], items[node] = value, item


@compile_kernel
def _top_k_kernel(matrix: CsrArrays, values: np.ndarray, columns: np.ndarray) -> None:
    indptr, indices, data = matrix
    for row in range(len(values)):
        heap_values, heap_columns = values[row], columns[row]
        for entry in range(indptr[row], indptr[row + 1]):
            if data[entry] > heap_values[0]:
                replace_heap_root(heap_values, heap_columns, data[entry], np.int64(indices[entry]))


@compile_kernel
def _gather_product_kernel(
    left: CsrArrays, right: CsrArrays, column_count: int, columns: np.ndarray, result: np.ndarray
) -> None:
    left_indptr, left_indices, left_data = left
    right_indptr, right_indices, right_data = right
    accumulator = np.zeros(column_count, np.float32)
    for row in range(len(columns)):
        for column in columns[row]:  # The other columns keep stale sums, which are never read.
            accumulator[column] = 0
        for left_entry in range(left_indptr[row], left_indptr[row + 1]):
            right_row, weight = left_indices[left_entry], left_data[left_entry]
            for right_entry in range(right_indptr[right_row], right_indptr[right_row + 1]):
                accumulator[right_indices[right_entry]] += weight * right_data[right_entry]
        for index in range(columns.shape[1]):
            result[row, index] = accumulator[columns[row, index]]


@compile_kernel
def _nearest_neighbours_kernel(
    dense_block: np.ndarray,
    feature_rows: np.ndarray,
    examples: CsrArrays,
    scores: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    indptr, indices, data = examples
    query_count = dense_block.shape[1]
    products, thresholds = np.zeros(query_count, np.float32), np.zeros(query_count, np.float32)
    rows, weights = np.zeros(len(dense_block) + 4, np.uint32), np.zeros(len(dense_block) + 4, np.float32)
    for example in range(len(indptr) - 1):
        shared_count = 0
        for entry in range(indptr[example], indptr[example + 1]):
            row = feature_rows[indices[entry]]
            rows[shared_count], weights[shared_count] = row, data[entry]
            shared_count += row != 0
        for padding_index in range(shared_count, shared_count + 3):
            rows[padding_index] = 0
        for i in range(0, shared_count, 4):  # Unrolled by four, for fewer loads and stores of `products`.
            row0, row1, row2, row3 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
            weight0, weight1, weight2, weight3 = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
            for query in range(query_count):
                products[query] += (
                    weight0 * dense_block[row0, query]
                    + weight1 * dense_block[row1, query]
                    + weight2 * dense_block[row2, query]
                    + weight3 * dense_block[row3, query]
                )
        exceeds_threshold = False
        for query in range(query_count):
            exceeds_threshold |= products[query] > thresholds[query]
        if exceeds_threshold:
            for query in range(query_count):
                if products[query] > thresholds[query]:
                    replace_heap_root(scores[query], neighbours[query], products[query], example)
                    thresholds[query] = scores[query, 0]
        for query in range(query_count):
            products[query] = 0
