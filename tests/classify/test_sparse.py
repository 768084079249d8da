import numpy as np
import pytest
from scipy.sparse import random_array

from classify.sparse import find_nearest_neighbours, gather_product


def make_random_matrix(row_count, column_count, density, seed):
    return random_array((row_count, column_count), density=density, format="csr", dtype=np.float32, rng=seed)


@pytest.mark.parametrize(
    ("query_count", "example_count", "density"), [(1, 50, 0.5), (300, 400, 0.2), (130, 7, 0.02)]
)
def test_nearest_neighbours_match_dense_product(query_count, example_count, density):
    queries, examples = (
        make_random_matrix(query_count, 60, density, 1),
        make_random_matrix(example_count, 60, density, 2),
    )
    expected = (queries @ examples.T).toarray()
    expected[np.argsort(np.argsort(-expected)) >= 10] = 0
    np.testing.assert_allclose(find_nearest_neighbours(queries, examples, 10).toarray(), expected, rtol=1e-5)


def test_gather_product_matches_dense_product():
    left, right = make_random_matrix(20, 30, 0.3, 1), make_random_matrix(30, 40, 0.3, 2)
    columns = np.random.default_rng(0).integers(40, size=(20, 5))
    expected = np.take_along_axis((left @ right).toarray(), columns, axis=1)
    np.testing.assert_allclose(gather_product(left, right, columns), expected, rtol=1e-5)
