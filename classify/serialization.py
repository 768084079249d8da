"""Model files: NumPy `.npz` archives of arrays and a JSON manifest. Nothing is pickled."""

import zipfile
from collections.abc import Mapping
from typing import IO, Any, TypeVar

import msgspec
import numpy as np

from classify.types import ModelError

# Manifest key of each `StoredStruct` field whose name differs from its key. The keys are part of the file
# format (model files of version 4, ranker files of version 1), so they must not change.
MANIFEST_KEYS = {
    # ModelFile
    "auto_classifier": "fused",
    "paper_classifier": "published",
    # AutoClassifier and PaperClassifier
    "segment_ids": "ids",
    "base_models": "lessons",
    "term_biases": "leanings",
    "facet_weights": "weights",
    # BaseModels
    "vectorizer": "weighting",
    "label_matrix": "decisions",
    "linear_weights": "weights",
    "cooccurrence": "companions",
    "mean_embedding": "centre",
    "ridge_weights": "directions",
    "term_prototypes": "bearings",
    "term_statistics": "tallies",
    "position_log_ratios": "timing",
    # TfidfVectorizer
    "hash_to_feature": "feature",
    # LabelMatrix
    "shifted_confirmed": "following",
    "is_complete": "complete",
    "positions": "position",
    # Ranker
    "unsupervised_model": "plain",
    "calibration_model": "calibration",
    "supervised_model": "taught",
    "contextual_model": "final",
    # Mlp
    "feature_means": "centre",
    "feature_scales": "scale",
    "hidden_weights": "inner",
    "hidden_biases": "bias",
    "output_weights": "outer",
    # Scorer and OkapiKnn
    "shifted_knn": "shifted",
    "time_densities": "density",
    "average_length": "average",
}


class StoredStruct(msgspec.Struct, frozen=True, rename=MANIFEST_KEYS):
    """Base class of serializable objects. Fields hold JSON values, arrays, `csr_array`s or other structs."""


StructT = TypeVar("StructT", bound=StoredStruct)


def write_arrays(file: IO[bytes], arrays: Mapping[str, Any]) -> None:
    """Write named arrays, or values that convert to arrays, to `file` as an uncompressed `.npz` archive."""
    np.savez(file, allow_pickle=False, **arrays)


def read_arrays(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Return the arrays of an `.npz` archive by name. Raise `ValueError` if it is corrupt or has a pickle."""
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return dict(archive)
    except (zipfile.BadZipFile, KeyError, TypeError, EOFError, OSError, RuntimeError) as error:
        raise ValueError("The file is not a valid .npz archive.") from error


def write_struct(file: IO[bytes], struct: StoredStruct, version: int) -> None:
    """Write `struct` to `file` as a format `version`, a JSON manifest and the arrays that it references."""
    from scipy.sparse import csr_array  # Deferred: callers of `write_arrays` do not need SciPy.

    arrays: dict[str, np.ndarray] = {}

    def encode_array(array: np.ndarray | csr_array) -> object:
        if isinstance(array, csr_array):
            return {
                "shape": [int(size) for size in array.shape],
                "parts": [array.data, array.indices, array.indptr],
            }
        name = f"array{len(arrays)}"
        arrays[name] = np.asarray(array)
        return name

    manifest = np.frombuffer(msgspec.json.encode(struct, enc_hook=encode_array), np.uint8)
    write_arrays(file, {"version": version, "manifest": manifest, **arrays})


def read_struct(file: IO[bytes], struct_type: type[StructT], version: int) -> StructT:
    """Return the instance of `struct_type` that `write_struct` wrote to `file`.

    Raise `ModelError` if the file is corrupt or its format version differs from `version`.
    """
    from scipy.sparse import csr_array  # Deferred: callers of `read_arrays` do not need SciPy.

    def decode_array(array_type: type, entry: Any) -> np.ndarray | csr_array:
        if array_type is not csr_array:
            return arrays[entry]
        matrix = csr_array(tuple(arrays[name] for name in entry["parts"]), shape=tuple(entry["shape"]))
        matrix.check_format()  # The Numba kernels do no bounds checking.
        return matrix

    try:
        arrays = read_arrays(file)
        if (file_version := int(arrays["version"])) == version:
            return msgspec.json.decode(arrays["manifest"].tobytes(), type=struct_type, dec_hook=decode_array)
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError("The model file is corrupt. Retrain the model.") from error
    raise ModelError(f"The model file has format version {file_version}, not {version}. Retrain the model.")
