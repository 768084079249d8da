"""Logistic regression on hashed word n-grams at positions around each unit's start."""

import numpy as np
from scipy.sparse import csr_array

from tdt.logistic import fit_logistic

HASH_BITS = 18
# Each slot is (n-gram length, offsets of the n-gram's last word from the unit's start, feature value).
# An n-gram has the same feature at every offset of a slot.
SLOTS = (
    *((1, range(n, n + 1), 1.0) for n in (0, 1, 2)),
    (2, range(1, 2), 1.0),
    (2, range(2, 3), 0.7),
    (3, range(2, 3), 1.0),
    (1, range(10), 0.6),
    (2, range(1, 10), 0.6),
    (1, range(10, 30), 0.3),
    (2, range(10, 24), 0.3),
    (1, range(-1, 0), 0.7),
    (2, range(-1, 0), 0.7),
    (1, range(-8, 0), 0.5),
    (2, range(-8, 0), 0.5),
    (1, range(-28, -8), 0.3),
    (2, range(-20, -8), 0.3),
)
_NGRAM_LENGTHS, _OFFSETS, _SLOT_INDEXES, _VALUES = (
    np.array(column)
    for column in zip(
        *(
            (length, offset, slot, value)
            for slot, (length, offsets, value) in enumerate(SLOTS)
            for offset in offsets
        ),
        strict=True,
    )
)
# Scores are summed in three groups: the first words, the following words and the preceding words.
_GROUP_MATRIX = (np.eye(3)[np.digitize(_SLOT_INDEXES, [6, 10])] * _VALUES[:, None]).astype(np.float32)


def hash_cues(ngram_hashes: list[np.ndarray], first_words: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """Return hashed cue indexes of shape (n_units, n_cues). Index 0 marks a word outside the horizon."""
    word_indexes = first_words[:, None] + _OFFSETS
    is_visible = (word_indexes >= 0) & (word_indexes < horizons[:, None])
    hashes = np.stack(ngram_hashes)[_NGRAM_LENGTHS - 1, np.where(is_visible, word_indexes, 0)] + (
        _SLOT_INDEXES.astype(np.uint64) << np.uint64(33)
    )
    return ((hashes * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - HASH_BITS)).astype(
        np.int32
    ) * is_visible


def compute_cue_scores(weights: np.ndarray, cue_hashes: np.ndarray) -> np.ndarray:
    return np.einsum("ij,jk->ik", weights[cue_hashes], _GROUP_MATRIX)


def fit_cue_weights(cue_hashes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return weights of shape (2 ** HASH_BITS,). A cue with fewer than three occurrences gets 0."""
    row_starts = np.arange(len(cue_hashes) + 1, dtype=np.int32) * cue_hashes.shape[1]
    values = np.tile(_VALUES.astype(np.float32), len(cue_hashes))
    feature_matrix = csr_array(
        (values, cue_hashes.ravel(), row_starts), shape=(len(cue_hashes), 1 << HASH_BITS)
    )
    frequent_cues = 1 + np.flatnonzero(np.bincount(cue_hashes.ravel())[1:] >= 3)
    weights = np.zeros(1 << HASH_BITS, np.float32)
    weights[frequent_cues] = fit_logistic(feature_matrix[:, frequent_cues], labels, l2_penalty=3)[:-1]
    return weights
