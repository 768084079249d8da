"""Pause, speaker-turn and punctuation features around each unit's start."""

import re
from collections.abc import Iterator

import numpy as np

from tdt.segmentation.unit_sequence import UnitSequence, compute_prefix_sums, compute_range_maxima

SENTENCE_END = re.compile(r"[.?!。？！][\"'”’)\]]*$")
QUESTION = re.compile(r"[?？؟][\"'”’)\]]*$")
WORD_SHAPES = (
    SENTENCE_END,
    QUESTION,
    re.compile(r"^[A-Z].*[a-z]"),  # A name, or a sentence's first word.
    re.compile(r"[a-z]"),  # Live captions are uppercase; advertisements usually are not.
    re.compile(r"\d"),
    re.compile(r"[♪♫\[(]"),
    re.compile(r":$|^>>"),
    re.compile(r"(—|-|\.\.\.|…|,)$"),
)
LONG_PAUSE_SECONDS = 8.0
LONG_TURN_WORDS = 60


def match_words(sequence: UnitSequence, pattern: re.Pattern[str]) -> np.ndarray:
    """Return a mask of shape (n_words,) of the words that match `pattern`."""
    return np.array([pattern.search(word) is not None for word in sequence.distinct_words], bool)[
        sequence.word_ids
    ]


def count_words_since(sequence: UnitSequence, event_mask: np.ndarray) -> np.ndarray:
    """Return, for each unit, the word distance to the latest earlier unit in `event_mask`."""
    return sequence.first_words - np.maximum.accumulate(
        np.append(0, np.where(event_mask, sequence.first_words, 0)[:-1])
    )


class SpeakerTurns:
    """Groups consecutive units with the same speaker into turns."""

    def __init__(self, sequence: UnitSequence, horizons: np.ndarray) -> None:
        ids_by_speaker: dict[str, int] = {}
        self.speaker_ids = np.array(
            [ids_by_speaker.setdefault(name, len(ids_by_speaker)) for name in sequence.speakers]
        )
        self.has_speaker_labels = np.logical_or.accumulate([bool(name) for name in sequence.speakers])
        self.is_turn_start = np.append(True, self.speaker_ids[1:] != self.speaker_ids[:-1])
        self._turn_indexes, self._horizon = np.cumsum(self.is_turn_start) - 1, horizons
        self._turn_starts = np.append(sequence.first_words[self.is_turn_start], len(sequence.word_ids))

    def get_turn_starts(self, offset: int) -> np.ndarray:
        """Return, for each unit, the first word of the turn `offset` turns later, capped at its horizon."""
        return np.minimum(self._turn_starts.take(self._turn_indexes + offset, mode="clip"), self._horizon)

    def sum_by_speaker(self, values: np.ndarray) -> np.ndarray:
        """Return, for each unit, the sum of `values` over the earlier units of its speaker."""
        order = np.argsort(self.speaker_ids, kind="stable")
        sums, totals = compute_prefix_sums(values[order].astype(float)), np.empty(len(order))
        totals[order] = sums[:-1] - sums[np.searchsorted(self.speaker_ids[order], self.speaker_ids[order])]
        return totals


def iter_punctuation_features(sequence: UnitSequence, horizons: np.ndarray) -> Iterator[np.ndarray]:
    stop, previous_words = np.minimum(sequence.end_words, horizons), np.maximum(sequence.first_words - 1, 0)
    yield sequence.first_words
    yield stop - sequence.first_words
    yield np.append(0, np.diff(sequence.first_words))
    for pattern in WORD_SHAPES:
        is_match = match_words(sequence, pattern)
        sums = compute_prefix_sums(is_match)
        yield is_match[previous_words]
        yield (sums[stop] - sums[sequence.first_words]) / (stop - sequence.first_words)
        lookahead_ends = np.minimum(sequence.first_words + 40, horizons)
        yield (sums[lookahead_ends] - sums[sequence.first_words]) / (lookahead_ends - sequence.first_words)
        yield (sums[sequence.first_words] - sums[sequence.compute_lookback_starts(40)]) / 40


def iter_timing_features(sequence: UnitSequence, horizons: np.ndarray) -> Iterator[np.ndarray]:
    pauses, units = sequence.pauses, np.arange(len(sequence))
    yield pauses
    yield np.append(np.nan, np.diff(sequence.start_times) / np.diff(sequence.first_words))
    yield np.where(
        sequence.end_words <= horizons,
        (sequence.end_times - sequence.start_times) / (sequence.end_words - sequence.first_words),
        np.nan,
    )
    yield np.where(np.isnan(pauses), np.nan, count_words_since(sequence, pauses >= LONG_PAUSE_SECONDS))
    for word_distance in (15, 80):
        lookahead_units = np.searchsorted(
            sequence.first_words, np.minimum(sequence.first_words + word_distance, horizons)
        )
        lookback_units = np.searchsorted(
            sequence.first_words, sequence.compute_lookback_starts(word_distance)
        )
        yield compute_range_maxima(pauses, units + 1, lookahead_units)
        yield compute_range_maxima(pauses, lookback_units, units)
        yield (sequence.start_times[lookahead_units - 1] - sequence.start_times + 1) / (
            sequence.first_words[lookahead_units - 1] - sequence.first_words + 3
        )
        yield (sequence.start_times - sequence.start_times[lookback_units] + 1) / (
            sequence.first_words - sequence.first_words[lookback_units] + 3
        )


def iter_speaker_features(
    sequence: UnitSequence, horizons: np.ndarray, turns: SpeakerTurns
) -> Iterator[np.ndarray]:
    """Yield speaker features that ignore names. An interviewer has few words and many questions."""
    question_sums, lengths = (
        compute_prefix_sums(match_words(sequence, QUESTION)),
        sequence.end_words - sequence.first_words,
    )
    speaker_word_counts = turns.sum_by_speaker(lengths)
    speaker_fractions = (speaker_word_counts + 50) / (sequence.first_words + 100)
    question_rates = (
        turns.sum_by_speaker(question_sums[sequence.end_words] - question_sums[sequence.first_words]) + 0.2
    ) / (speaker_word_counts + 20)
    turn_end, reply_end, next_end = map(turns.get_turn_starts, (1, 2, 3))
    turn_start, *earlier_starts = map(turns.get_turn_starts, (0, -1, -2, -3))
    turn_counts = compute_prefix_sums(turns.is_turn_start)
    columns = [
        turns.is_turn_start,
        speaker_fractions,
        np.append(0.5, speaker_fractions[:-1]),
        question_rates,
        speaker_word_counts == 0,
        sequence.first_words - turn_start,
        turn_end - sequence.first_words,
        reply_end - turn_end,
        next_end - reply_end,
        turn_start - earlier_starts[0],
        earlier_starts[0] - earlier_starts[1],
        earlier_starts[1] - earlier_starts[2],
        question_sums[turn_end] - question_sums[sequence.first_words],
        question_sums[turn_start] - question_sums[earlier_starts[1]],
        count_words_since(
            sequence, turns.is_turn_start & (np.append(0, np.diff(turn_start)) >= LONG_TURN_WORDS)
        ),
    ]
    for word_distance in (60, 250):
        columns.append(
            turn_counts[:-1]
            - turn_counts[
                np.searchsorted(sequence.first_words, sequence.compute_lookback_starts(word_distance))
            ]
        )
        columns.append(
            turn_counts[
                np.searchsorted(
                    sequence.first_words, np.minimum(sequence.first_words + word_distance, horizons)
                )
            ]
            - turn_counts[1:]
        )
    for column in columns:
        yield np.where(turns.has_speaker_labels, column, np.nan)
