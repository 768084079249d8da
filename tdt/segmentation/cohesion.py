"""Lexical and embedding similarity between the text before and after each unit's start."""

from collections.abc import Iterator

import numpy as np

from classify.embeddings import embed_words, normalize_l2
from tdt.segmentation.prosody import SpeakerTurns
from tdt.segmentation.unit_sequence import UnitSequence, compute_prefix_sums

# (words before, words after). Asymmetric pairs compare a short span with a long context.
WINDOWS = ((20, 20), (50, 50), (120, 120), (250, 250), (500, 500), (60, 12), (300, 25), (25, 300), (400, 80))
DIMENSIONS = 128  # The embeddings are trained so that they can be truncated to their leading dimensions.
CONTENT_WORD_NORM = 10.0  # The vector length from which a word counts as a content word.
NOVELTY_DISTANCE = 600  # A stem counts as new after this many words without it.


class StemOccurrences:
    """For each word, its stem's previous and next occurrence, and the count of earlier occurrences."""

    def __init__(self, stems: np.ndarray) -> None:
        word_count, order = len(stems), np.argsort(stems, kind="stable")
        is_same_stem = stems[order[1:]] == stems[order[:-1]]
        self.previous, self.next = np.full(word_count, -1), np.full(word_count, word_count)
        self.previous[order[1:][is_same_stem]] = order[:-1][is_same_stem]
        self.next[order[:-1][is_same_stem]] = order[1:][is_same_stem]
        self.prior_counts = np.empty(word_count, int)
        self.prior_counts[order] = np.arange(word_count) - np.searchsorted(stems[order], stems[order])


def iter_cohesion_features(
    sequence: UnitSequence, horizons: np.ndarray, turns: SpeakerTurns
) -> Iterator[np.ndarray]:
    """Yield feature columns of shape (n_units,). Unit i reads no word at or beyond `horizons[i]`."""
    vectors = embed_words(sequence.normalized_words)[:, :DIMENSIONS]
    norms = np.linalg.norm(vectors, axis=1)
    content_weights = np.minimum(norms / CONTENT_WORD_NORM, 1)
    occurrences, position = StemOccurrences(sequence.stem_ids), np.arange(len(sequence.word_ids))
    # A stem that is frequent earlier in the recording is weak evidence of the current subject.
    novelty = 1 / (1 + 250 * occurrences.prior_counts / (position + 1000))
    word_weights = (content_weights[sequence.word_ids] * novelty).astype(np.float32)
    spans = [
        (sequence.compute_lookback_starts(before), np.minimum(sequence.first_words + after, horizons))
        for before, after in WINDOWS
    ]
    spans.append((sequence.compute_lookback_starts(150), turns.get_turn_starts(1)))
    embedder = SpanEmbedder(sequence, normalize_l2(vectors)[sequence.word_ids] * word_weights[:, None])
    for first, stop in spans:
        yield _compute_row_cosines(
            embedder.embed_spans(first, sequence.first_words),
            embedder.embed_spans(sequence.first_words, stop),
        )
    for column in _iter_turn_similarities(sequence, horizons, turns, embedder):
        yield np.where(turns.has_speaker_labels, column, np.nan)
    yield from _iter_lexical_chain_features(
        sequence, occurrences, word_weights * content_weights[sequence.word_ids], spans
    )


class SpanEmbedder:
    """Sums word embeddings over spans, centered on the recording's running mean at each unit."""

    def __init__(self, sequence: UnitSequence, vectors: np.ndarray) -> None:
        self.sums = compute_prefix_sums(vectors)
        self.mean = self.sums[sequence.first_words] / (sequence.first_words + 500).astype(np.float32)[:, None]

    def embed_spans(self, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
        vectors = self.sums[stop]
        vectors -= self.sums[first]
        vectors -= self.mean * (stop - first).astype(np.float32)[:, None]
        return vectors


def _compute_row_cosines(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    dot_products, left_norms, right_norms = (
        np.einsum("ij,ij->i", *pair) for pair in ((left, right), (left, left), (right, right))
    )
    return dot_products / np.sqrt(left_norms * right_norms + 1e-6)


def _iter_turn_similarities(
    sequence: UnitSequence, horizons: np.ndarray, turns: SpeakerTurns, embedder: SpanEmbedder
) -> Iterator[np.ndarray]:
    """Yield similarities between turns. A new subject resembles later turns more than earlier ones."""
    if not turns.has_speaker_labels.any():
        yield from np.zeros((7, len(sequence)))
        return
    turn_starts = {offset: turns.get_turn_starts(offset) for offset in (-2, -1, 1, 2, 3)}
    question, last_question = (
        embedder.embed_spans(sequence.first_words, turn_starts[1]),
        embedder.embed_spans(turn_starts[-2], turn_starts[-1]),
    )
    next_question, preceding_text = (
        embedder.embed_spans(turn_starts[2], turn_starts[3]),
        embedder.embed_spans(sequence.compute_lookback_starts(150), sequence.first_words),
    )
    following_text = embedder.embed_spans(turn_starts[1], np.minimum(turn_starts[1] + 150, horizons))
    yield _compute_row_cosines(question, last_question)
    yield _compute_row_cosines(
        question, embedder.embed_spans(sequence.compute_lookback_starts(25), sequence.first_words)
    )
    yield _compute_row_cosines(question, following_text) - _compute_row_cosines(question, preceding_text)
    yield _compute_row_cosines(question, next_question)
    yield _compute_row_cosines(next_question, preceding_text)
    yield _compute_row_cosines(last_question, following_text)
    yield _compute_row_cosines(
        embedder.embed_spans(sequence.first_words, turn_starts[2]),
        embedder.embed_spans(turn_starts[-2], sequence.first_words),
    )


def _iter_lexical_chain_features(
    sequence: UnitSequence,
    occurrences: StemOccurrences,
    word_weights: np.ndarray,
    spans: list[tuple[np.ndarray, np.ndarray]],
) -> Iterator[np.ndarray]:
    """Yield the weights of stem repetitions that cross, follow or precede each unit's start."""
    word_count, position, sums = (
        len(sequence.word_ids),
        np.arange(len(sequence.word_ids)),
        compute_prefix_sums(word_weights),
    )

    def find_next_units(offsets: np.ndarray) -> np.ndarray:
        """For each word index, and then for -1, return the first unit whose offset is greater."""
        return np.append(np.cumsum(np.bincount(offsets, minlength=word_count + 1)), 0)

    def sum_over_unit_ranges(first: np.ndarray, stop: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Add each word's weight to the units from `first` up to `stop`."""
        size = len(sequence) + 1
        steps = np.bincount(first, weights, size) - np.bincount(np.maximum(first, stop), weights, size)
        # Rounding removes the dependence on summation order, which later words can change.
        return np.cumsum(steps)[:-1].round(4)

    next_units = find_next_units(sequence.first_words)
    current_units, previous_units = next_units[:word_count], next_units[occurrences.previous]
    new_stem_weights = word_weights * (
        (occurrences.previous < 0) | (position - occurrences.previous > NOVELTY_DISTANCE)
    )
    new_stem_sums = compute_prefix_sums(new_stem_weights)
    for first, stop in spans:
        exit_units, entry_units = find_next_units(first), find_next_units(stop)
        after, before = (
            sums[stop] - sums[sequence.first_words] + 1,
            sums[sequence.first_words] - sums[first] + 1,
        )
        crossing_weights = sum_over_unit_ranges(
            np.maximum(previous_units, entry_units[:word_count]),
            np.minimum(exit_units[occurrences.previous], current_units),
            word_weights,
        )
        following_weights = sum_over_unit_ranges(entry_units[:word_count], previous_units, word_weights)
        preceding_weights = sum_over_unit_ranges(
            current_units, exit_units[occurrences.previous], word_weights
        )
        yield crossing_weights / np.sqrt(before * after)
        yield (crossing_weights + 0.3) / (crossing_weights + following_weights + preceding_weights + 1)
        yield (new_stem_sums[stop] - new_stem_sums[sequence.first_words]) / after
    # New stems that recur soon indicate a new subject.
    entry_units = find_next_units(spans[3][1])[occurrences.next]
    for word_distance in (12, 40):
        yield sum_over_unit_ranges(
            np.maximum(entry_units, find_next_units(sequence.first_words + word_distance)[:word_count]),
            current_units,
            new_stem_weights,
        )
        yield sum_over_unit_ranges(
            np.maximum(entry_units, current_units),
            find_next_units(sequence.compute_lookback_starts(word_distance))[:word_count],
            new_stem_weights,
        )
    for word_distance in (25, 100):
        first = sequence.compute_lookback_starts(word_distance)
        yield (new_stem_sums[sequence.first_words] - new_stem_sums[first]) / (
            sums[sequence.first_words] - sums[first] + 1
        )
