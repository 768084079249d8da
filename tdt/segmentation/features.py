"""Assembles the features that the `auto` method uses for each unit's start."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tdt.segmentation.cohesion import iter_cohesion_features
from tdt.segmentation.cue_phrases import hash_ngrams, iter_cue_phrase_features
from tdt.segmentation.cues import hash_cues
from tdt.segmentation.prosody import (
    SpeakerTurns,
    iter_punctuation_features,
    iter_speaker_features,
    iter_timing_features,
)
from tdt.segmentation.unit_sequence import UnitSequence, compute_prefix_sums, compute_range_maxima

# Decoding uses the rest of the deferral.
FEATURE_DEFERRAL_FRACTION = 0.5
CONTEXT_DEFERRAL_FRACTION = 0.2
MAX_LOOKAHEAD_WORDS = 500


MISSING_VALUE = -1e6  # Sentinel for an unavailable feature, which a tree can split on.


class UnitFeatures(NamedTuple):
    """`dense` has shape (n_units, n_features), and `cue_hashes` has shape (n_units, n_cues)."""

    dense: np.ndarray
    cue_hashes: np.ndarray

    @classmethod
    def from_sequence(cls, sequence: UnitSequence) -> "UnitFeatures":
        horizons = np.minimum(
            sequence.compute_horizons(FEATURE_DEFERRAL_FRACTION), sequence.first_words + MAX_LOOKAHEAD_WORDS
        )
        turns, ngram_hashes = SpeakerTurns(sequence, horizons), hash_ngrams(sequence)
        columns = [
            *iter_cohesion_features(sequence, horizons, turns),
            *iter_punctuation_features(sequence, horizons),
            *iter_timing_features(sequence, horizons),
            *iter_speaker_features(sequence, horizons, turns),
            *iter_cue_phrase_features(sequence, horizons, ngram_hashes),
            horizons - sequence.first_words,
        ]
        return cls(_stack_columns(columns), hash_cues(ngram_hashes, sequence.first_words, horizons))


def compute_context_features(sequence: UnitSequence, logits: np.ndarray) -> np.ndarray:
    """Return (n_units, n_features) that compare each of `logits` with those of neighboring units."""
    logits = np.append(0, logits[1:])  # The start of the recording acts as a boundary.
    units, horizons, sums = (
        np.arange(len(sequence)),
        sequence.compute_horizons(CONTEXT_DEFERRAL_FRACTION),
        compute_prefix_sums(expit(logits)),
    )
    columns = [logits, logits - np.log(sums[1:] / (units + 20))]
    for word_distance in (15, 50, 200):
        first = np.searchsorted(sequence.first_words, sequence.compute_lookback_starts(word_distance))
        stop = np.searchsorted(
            sequence.first_words, np.minimum(sequence.first_words + word_distance, horizons)
        )
        before, after = (
            compute_range_maxima(logits, first, units),
            compute_range_maxima(logits, units + 1, stop),
        )
        columns += [
            before,
            after,
            logits - np.fmax(before, after),
            sums[:-1] - sums[first],
            sums[stop] - sums[1:],
        ]
    for word_distance in (500, 2000):
        first = np.searchsorted(sequence.first_words, sequence.compute_lookback_starts(word_distance))
        columns.append(
            (sums[:-1] - sums[first])
            / (sequence.first_words - sequence.first_words[first] + word_distance / 10)
        )
    return _stack_columns(columns)


def _stack_columns(columns: list[np.ndarray]) -> np.ndarray:
    table = np.array(columns, np.float32).T
    return np.where(np.isfinite(table), table, np.float32(MISSING_VALUE))
