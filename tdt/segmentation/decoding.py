"""Decodes per-unit boundary probabilities into boundaries, within the deferral."""

from collections.abc import Callable

import numpy as np

from tdt.scoring.cost import SEGMENTATION_COSTS
from tdt.segmentation.unit_sequence import UnitSequence, compute_prefix_sums, compute_range_maxima

DECODING_DEFERRAL_FRACTION = 0.3  # Feature extraction uses the rest.
COSTS = SEGMENTATION_COSTS["tdt2"]

# Set by cross-validation on the training splits.
PROBABILITY_BONUS = 0.02  # Breaks near-ties in favor of the more probable unit.
MIN_BOUNDARY_DISTANCE = 0.3  # In window widths.
BOUNDARY_RATE_SCALE = 0.85  # Scales P down, which yields slightly more boundaries.

# Prior for the running boundary rate: 1,000 words with a boundary every 500.
PRIOR_WORDS = 1000
PRIOR_SEGMENT_WORDS = 500

LOG_LENGTH_SIGMA = 0.4
MAX_LENGTH_RATIO = 2.2  # Relative to the typical length.
MAX_SEARCH_CANDIDATES = 400  # Memory per search is quadratic in this.

PairScorer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # (earlier candidates, later candidates)


def decode_min_cost_boundaries(
    sequence: UnitSequence, probabilities: np.ndarray, window: int, boundary_rate: float | None
) -> np.ndarray:
    """Return the unit indexes that minimize the expected TDT cost, given `probabilities` of shape (n_units,).

    If a window contains a boundary with probability q, and a fraction P of all windows contain one, then
    predicting a boundary in it gains
        C_miss * P_target * q / P - C_fa * (1 - P_target) * (1 - q) / (1 - P)
    P is `boundary_rate` or, if that is None, the running mean of q.
    """
    k, positions = (
        min(window, DECODING_DEFERRAL_FRACTION * sequence.deferral * 2 / 3),
        sequence.deferral_positions[sequence.first_words],
    )
    # All windows that end between two consecutive edges contain the same units.
    edges = np.unique(np.concatenate([positions, positions + k]))
    first, stop = (
        np.searchsorted(positions + k, edges, side="right"),
        np.searchsorted(positions, edges, side="right"),
    )
    log_no_boundary = compute_prefix_sums(np.log1p(-np.minimum(probabilities, 0.999)))
    q = -np.expm1(log_no_boundary[stop] - log_no_boundary[first])
    if boundary_rate is None:
        prior_mass = PRIOR_WORDS * -np.expm1(-k / PRIOR_SEGMENT_WORDS)
        p = (compute_prefix_sums(q[:-1] * np.diff(edges)) + prior_mass) / (edges - edges[0] + PRIOR_WORDS)
    else:
        p = 1 - (1 - boundary_rate) ** (k / window)
    # With a short deferral, the unread part of the window is assumed to have the average boundary rate.
    hidden_no_boundary = (1 - p) ** (window / k - 1)
    q, p = (
        1 - (1 - q) * hidden_no_boundary,
        np.clip(BOUNDARY_RATE_SCALE * (1 - (1 - p) * hidden_no_boundary), 1e-4, 0.9),
    )
    window_gains = COSTS.miss_weight * q / p - COSTS.false_alarm_weight * (1 - q) / (1 - p)
    gain_sums = compute_prefix_sums(window_gains[:-1] * np.diff(edges))
    start_gains, end_gains = (
        gain_sums[np.searchsorted(edges, positions)],
        gain_sums[np.searchsorted(edges, positions + k)],
    )
    bonuses = PROBABILITY_BONUS * k * np.log(np.maximum(probabilities, 1e-6))
    candidates = np.union1d(0, np.flatnonzero(end_gains - start_gains + bonuses > 0))

    def score_segments(start_indexes: np.ndarray, end_indexes: np.ndarray) -> np.ndarray:
        previous, current = candidates[start_indexes], candidates[end_indexes]
        distance = np.where(previous > 0, positions[current] - positions[previous], np.inf)
        gain = (
            end_gains[current]
            - np.where(distance < k, end_gains[previous], start_gains[current])
            + bonuses[current]
        )
        return np.where(distance < MIN_BOUNDARY_DISTANCE * window, -np.inf, gain)

    lag = min(DECODING_DEFERRAL_FRACTION * sequence.deferral - k, 6 * k)
    return candidates[
        _find_best_path(
            positions[candidates], lag, score_segments, lambda start_indexes, _: np.zeros(len(start_indexes))
        )
    ]


def decode_boundaries_by_length(
    sequence: UnitSequence,
    probabilities: np.ndarray,
    typical_words: int,
    is_pinned: np.ndarray,
    is_forbidden: np.ndarray,
) -> np.ndarray:
    """Return the most probable boundaries under log-normal segment lengths with median `typical_words`.

    `probabilities`, `is_pinned` and `is_forbidden` have shape (n_units,).
    """
    first_words, units = sequence.first_words, np.arange(len(sequence))
    # Scores are relative to the running mean of local maxima, so the length model alone sets the rate.
    log_scores = np.log(np.maximum(probabilities, 1e-4))
    local_maxima = compute_range_maxima(
        log_scores,
        np.searchsorted(first_words, sequence.compute_lookback_starts(typical_words * 2 // 3)),
        units + 1,
    )
    log_scores -= (
        compute_prefix_sums(local_maxima * (first_words > typical_words / 2))[1:] + np.log(0.2)
    ) / (compute_prefix_sums(first_words > typical_words / 2)[1:] + 1)
    log_scores = np.where(is_pinned, 0, np.where(is_forbidden, -np.inf, log_scores))
    latest_pin = np.maximum.accumulate(np.where(is_pinned, units, 0))
    visible_ends = np.minimum(sequence.end_words, sequence.compute_horizons(DECODING_DEFERRAL_FRACTION))

    def compute_length_scores(word_counts: np.ndarray) -> np.ndarray:
        ratio = np.maximum(word_counts, 1) / typical_words
        return -(np.log(ratio) ** 2) / (2 * LOG_LENGTH_SIGMA**2) - 1000 * np.maximum(
            ratio - MAX_LENGTH_RATIO, 0
        )

    def score_segments(earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
        return np.where(
            earlier < latest_pin[later - 1],
            -np.inf,
            log_scores[later] + compute_length_scores(first_words[later] - first_words[earlier]),
        )

    def score_open_segments(earlier: np.ndarray, last: np.ndarray) -> np.ndarray:
        word_counts = visible_ends[last] - first_words[earlier]
        if visible_ends[last] < len(sequence.word_ids):
            word_counts = np.maximum(
                word_counts + typical_words / 10, typical_words
            )  # The segment continues.
        return np.where(earlier < latest_pin[last], -np.inf, compute_length_scores(word_counts))

    return _find_best_path(
        sequence.deferral_positions[first_words],
        min(DECODING_DEFERRAL_FRACTION * sequence.deferral, 6 * typical_words),
        score_segments,
        score_open_segments,
    )


def _find_best_path(
    positions: np.ndarray, lag: float, score_segments: PairScorer, score_open_segments: PairScorer
) -> np.ndarray:
    """Run Viterbi decoding from candidate 0, fixing each candidate before reading `lag` beyond it.

    `score_segments` scores the segment between two candidates, and `score_open_segments` one that is still
    open at the last visible candidate.
    """
    path, first = [0], 1
    while first < len(positions):
        fixed_stop = np.clip(
            np.searchsorted(positions, positions[first] + lag / 2),
            first + 1,
            first + MAX_SEARCH_CANDIDATES // 2,
        )
        visible_stop = np.clip(
            np.searchsorted(positions, positions[first] + lag), fixed_stop, first + MAX_SEARCH_CANDIDATES
        )
        nodes = np.append(path[-1], np.arange(first, visible_stop))
        segment_scores, path_scores, back_pointers = (
            score_segments(nodes, nodes[:, None]),
            np.zeros(len(nodes)),
            np.zeros(len(nodes), int),
        )
        for node in range(1, len(nodes)):
            candidate_scores = path_scores[:node] + segment_scores[node, :node]
            back_pointers[node] = candidate_scores.argmax()
            path_scores[node] = candidate_scores[back_pointers[node]]
        node, best_nodes = int((path_scores + score_open_segments(nodes, nodes[-1])).argmax()), []
        while node:
            best_nodes.append(nodes[node])
            node = back_pointers[node]
        path += [candidate for candidate in reversed(best_nodes) if candidate < fixed_stop]
        first = int(fixed_stop)
    return np.array(path[1:], int)
