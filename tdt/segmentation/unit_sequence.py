"""A transcript as arrays, with the positions that keep every method within its deferral."""

from functools import cached_property

import numpy as np

from classify.text import WordSequence, fold_text, split_tokens, stem_words
from tdt.segmentation.transcripts import WORDS_PER_SECOND, Deferral, Example, SegmentationError, Transcript


class UnitSequence:
    """A transcript's non-empty units. Unit `i` spans words `first_words[i]` up to `end_words[i]`.

    `deferral_positions` gives each word's index or, for a deferral in seconds, its time converted to words.
    Each step that reads ahead uses a fraction of the deferral, and the fractions sum to at most 1.
    """

    def __init__(self, transcript: Transcript, deferral: Deferral) -> None:
        self.source, self.language, self.deferral = transcript.source, transcript.language, deferral.words
        words = WordSequence.from_texts(unit.text for unit in transcript.units)
        self.distinct_words, self.word_ids = words.unique_words, words.word_ids
        self.unit_indexes = np.flatnonzero(np.diff(words.text_offsets))  # Indexes into `transcript.units`.
        self.first_words, self.end_words = (
            words.text_offsets[self.unit_indexes],
            words.text_offsets[self.unit_indexes + 1],
        )
        units = [transcript.units[i] for i in self.unit_indexes.tolist()]
        self.speakers = [unit.speaker for unit in units]
        self.start_times = np.array([unit.start for unit in units], float)  # None becomes NaN.
        self.end_times = np.array([unit.end for unit in units], float)
        if deferral.unit == "words":
            self.deferral_positions = np.arange(len(self.word_ids), dtype=float)
        elif units and np.isnan(self.start_times).all():
            raise SegmentationError("a deferral in seconds requires a transcript with times")
        else:
            self.deferral_positions = self.word_times * WORDS_PER_SECOND

    def __len__(self) -> int:
        return len(self.first_words)

    @cached_property
    def unit_of_word(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.end_words - self.first_words)

    @cached_property
    def word_times(self) -> np.ndarray:
        """Each word's time, interpolated within its unit. Non-decreasing; constant where untimed."""
        unit_indexes = self.unit_of_word
        seconds_per_word = np.nan_to_num(self.end_times - self.start_times) / (
            self.end_words - self.first_words
        )
        times = self.start_times[unit_indexes] + seconds_per_word[unit_indexes] * (
            np.arange(len(unit_indexes)) - self.first_words[unit_indexes]
        )
        return np.maximum.accumulate(np.nan_to_num(times))

    @cached_property
    def pauses(self) -> np.ndarray:
        """The silence before each unit in seconds, or NaN where times are missing."""
        return np.append(np.nan, self.start_times[1:] - self.end_times[:-1])[: len(self)]

    @cached_property
    def normalized_words(self) -> list[str]:
        """Each distinct word without case, accents or punctuation. A symbol such as ♪ is unchanged."""
        return ["".join(split_tokens(fold_text(word))) or word for word in self.distinct_words]

    @cached_property
    def stem_ids(self) -> np.ndarray:
        """The id of each word's stem, with shape (n_words,)."""
        ids_by_stem: dict[str, int] = {}
        stemmed = stem_words(self.distinct_words, self.language)
        return np.array(
            [ids_by_stem.setdefault("".join(word_stems[:1]), len(ids_by_stem)) for word_stems in stemmed], int
        )[self.word_ids]

    def compute_horizons(self, fraction: float) -> np.ndarray:
        """Return, for each unit, the first word beyond `fraction` of the deferral."""
        return np.searchsorted(
            self.deferral_positions, self.deferral_positions[self.first_words] + fraction * self.deferral
        )

    def compute_lookback_starts(self, word_distance: int) -> np.ndarray:
        return np.maximum(self.first_words - word_distance, 0)

    def build_labels(self, example: Example) -> tuple[np.ndarray, np.ndarray]:
        """Return `is_boundary` and `is_labeled` for the units of `example`, both of shape (n_units,)."""
        is_boundary = np.zeros(len(self) + 1, bool)
        is_boundary[np.searchsorted(self.unit_indexes, example.boundaries)] = True
        is_labeled = is_boundary | (example.marked is None)
        for span in example.marked or ():
            is_labeled[slice(*np.searchsorted(self.unit_indexes, [span.start, span.stop]))] = True
        is_boundary[0] = is_labeled[0] = False
        return is_boundary[:-1], is_labeled[:-1]


def compute_prefix_sums(values: np.ndarray) -> np.ndarray:
    """Return `sums` such that `sums[b] - sums[a] == values[a:b].sum(axis=0)`."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]), np.result_type(values, np.float32))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def compute_range_maxima(values: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Return the maximum of each `values[first[i]:stop[i]]`, or NaN for an empty range."""
    maxima = np.fmax.reduceat(np.append(values, np.nan), np.column_stack([first, stop]).ravel())[::2]
    return np.where(first < stop, maxima, np.nan)
