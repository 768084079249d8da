"""The candidate binary features of the maximum-entropy segmenter. Their names are keys in saved models."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.sparse import coo_array, csr_array

from tdt.segmentation.cohesion import StemOccurrences
from tdt.segmentation.prosody import SENTENCE_END, match_words
from tdt.segmentation.unit_sequence import UnitSequence, compute_prefix_sums, compute_range_maxima

FEATURE_DEFERRAL_FRACTION = 0.7
VOCABULARY_SIZE = 4000
CUE_WORD_SPANS = (1, 2, 5, 20, -1, -5, -20)  # Positive: among the next n words. Negative: among the last n.
PAUSE_THRESHOLDS = (0.05, 0.25, 0.5, 1, 2, 4, 8, 16, 60)
TOPICALITY_THRESHOLDS = (-0.08, -0.04, 0, 0.05, 0.1, 0.2, 0.3, 0.5)
CACHE_WORDS = 500
RARE_WORD_FREQUENCY = 0.0005


def compute_word_frequencies(sequences: Sequence[UnitSequence]) -> dict[str, float]:
    """Return the most common words' frequencies: the cue vocabulary and static language model."""
    counts: Counter[str] = Counter()
    for sequence in sequences:
        for normalized_word, count in zip(
            sequence.normalized_words, np.bincount(sequence.word_ids).tolist(), strict=True
        ):
            counts[normalized_word] += count
    total = counts.total()
    return {
        normalized_word: float(f"{count / total:.3g}")
        for normalized_word, count in counts.most_common(VOCABULARY_SIZE)
    }


def list_cue_word_features(vocabulary: Mapping[str, float]) -> list[str]:
    return [
        f"{word} in {'next' if span > 0 else 'last'} {abs(span)}"
        for span in CUE_WORD_SPANS
        for word in vocabulary
    ]


def build_feature_matrix(
    sequence: UnitSequence, vocabulary: Mapping[str, float], columns: Mapping[str, int]
) -> csr_array:
    """Return a binary matrix of shape (n_units, len(columns)). `columns` maps feature names to indexes."""
    horizons, entries = sequence.compute_horizons(FEATURE_DEFERRAL_FRACTION), []
    for span in CUE_WORD_SPANS:
        side = "next" if span > 0 else "last"
        column = np.array(
            [
                columns.get(f"{normalized_word} in {side} {abs(span)}", -1)
                for normalized_word in sequence.normalized_words
            ]
        )
        word_indexes = sequence.first_words[:, None] + np.arange(min(span, 0), max(span, 0))
        unit, word_offset = np.nonzero((word_indexes >= 0) & (word_indexes < horizons[:, None]))
        entries.append((unit, column[sequence.word_ids[word_indexes[unit, word_offset]]]))
    for feature_name, is_active in iter_structural_features(sequence, vocabulary):
        unit = np.flatnonzero(is_active)
        entries.append((unit, np.full(len(unit), columns.get(feature_name, -1))))
    unit, column = np.concatenate(entries, axis=1).astype(np.int32)
    is_selected = column >= 0
    matrix = coo_array(
        (np.ones(is_selected.sum(), bool), (unit[is_selected], column[is_selected])),
        shape=(len(sequence), len(columns)),
    )
    return matrix.tocsr().astype(np.float32)


def iter_structural_features(
    sequence: UnitSequence, vocabulary: Mapping[str, float]
) -> Iterator[tuple[str, np.ndarray]]:
    speakers = np.array(sequence.speakers)
    yield f"source is {sequence.source}", np.ones(len(sequence), bool)
    yield "speaker changes", speakers != np.append(speakers[:1], speakers[:-1])
    yield "speaker is new", np.isin(np.arange(len(sequence)), np.unique(speakers, return_index=True)[1])
    yield "sentence has ended", match_words(sequence, SENTENCE_END)[np.maximum(sequence.first_words - 1, 0)]
    for seconds in PAUSE_THRESHOLDS:
        yield f"pause over {seconds} s", sequence.pauses > seconds
    units, horizons = np.arange(len(sequence)), sequence.compute_horizons(FEATURE_DEFERRAL_FRACTION)
    before = compute_range_maxima(
        sequence.pauses, np.searchsorted(sequence.first_words, sequence.compute_lookback_starts(20)), units
    )
    after = compute_range_maxima(
        sequence.pauses,
        units + 1,
        np.searchsorted(sequence.first_words, np.minimum(sequence.first_words + 20, horizons)),
    )
    for seconds in (2, 8):
        yield f"pause over {seconds} s in last 20", before > seconds
        yield f"pause over {seconds} s in next 20", after > seconds
    for word_distance in (20, 60):
        repeat_counts = _count_repeated_rare_words(
            sequence, vocabulary, np.minimum(sequence.first_words + word_distance, horizons)
        )
        for max_count in (1, 2, 3, 5):
            yield f"under {max_count} of next {word_distance} repeat a rare word", repeat_counts < max_count
    sums = compute_prefix_sums(_compute_topicality(sequence, vocabulary))
    for word_distance in (15, 50):
        stop = np.minimum(sequence.first_words + word_distance, horizons)
        for threshold in TOPICALITY_THRESHOLDS:
            yield (
                f"topicality of next {word_distance} under {threshold}",
                sums[stop] - sums[sequence.first_words] < threshold * (stop - sequence.first_words),
            )


def _count_repeated_rare_words(
    sequence: UnitSequence, vocabulary: Mapping[str, float], stop: np.ndarray
) -> np.ndarray:
    """Count the rare words from each unit's start up to `stop` last seen in the previous 150 words."""
    is_rare = np.array(
        [
            vocabulary.get(normalized_word, 0) < RARE_WORD_FREQUENCY
            for normalized_word in sequence.normalized_words
        ]
    )[sequence.word_ids]
    previous_indexes = np.where(is_rare, StemOccurrences(sequence.stem_ids).previous, -1)
    word_indexes = sequence.first_words[:, None] + np.arange((stop - sequence.first_words).max())
    previous_occurrences = previous_indexes.take(word_indexes, mode="clip")
    return (
        (word_indexes < stop[:, None])
        & (previous_occurrences >= sequence.compute_lookback_starts(150)[:, None])
        & (previous_occurrences < sequence.first_words[:, None])
    ).sum(axis=1)


def _compute_topicality(sequence: UnitSequence, vocabulary: Mapping[str, float]) -> np.ndarray:
    """Return log(p_adaptive / p_static) for each word. The adaptive model caches recent words.

    It drops where recent words stop predicting the next ones (Beeferman, Berger and Lafferty).
    """
    unknown_frequency = min(vocabulary.values()) / 2
    static_probabilities = np.array(
        [vocabulary.get(normalized_word, unknown_frequency) for normalized_word in sequence.normalized_words]
    )[sequence.word_ids]
    keys = sequence.stem_ids * (len(sequence.word_ids) + CACHE_WORDS) + np.arange(len(sequence.word_ids))
    sorted_keys = np.sort(keys)
    cache_counts = np.searchsorted(sorted_keys, keys) - np.searchsorted(sorted_keys, keys - CACHE_WORDS)
    return np.log(0.9 + 0.1 * cache_counts / CACHE_WORDS / static_probabilities)
