import io

import numpy as np
import pytest

from classify.serialization import read_arrays, write_arrays


def test_arrays_round_trip_with_dtypes():
    write_arrays(file := io.BytesIO(), {"weights": np.eye(2, dtype=np.float32), "version": 3})
    arrays = read_arrays(io.BytesIO(file.getvalue()))
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "weights": [[1, 0], [0, 1]],
        "version": 3,
    }
    assert arrays["weights"].dtype == np.float32


def test_read_arrays_rejects_truncated_file():
    write_arrays(file := io.BytesIO(), {"weights": np.eye(2)})
    with pytest.raises(ValueError, match="not a valid"):
        read_arrays(io.BytesIO(file.getvalue()[:-30]))


def test_read_arrays_rejects_pickled_objects():
    np.savez(file := io.BytesIO(), objects=np.array([{}], object))
    with pytest.raises(ValueError, match="allow_pickle"):
        read_arrays(io.BytesIO(file.getvalue()))
