"""Rules that separate news stories from advertisements, teasers and music in a broadcast."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from tdt.segmentation.cue_phrases import (
    ADVERTISING_PHRASES,
    CALL_TO_ACTION_PHRASES,
    SENTENCE_INITIAL_TEASER_PHRASES,
    TEASER_PHRASES,
    count_phrase_matches,
    hash_ngrams,
)
from tdt.segmentation.prosody import SENTENCE_END, match_words
from tdt.segmentation.transcripts import Deferral, Transcript
from tdt.segmentation.unit_sequence import UnitSequence, compute_prefix_sums

MUSIC = re.compile(r"[♪♫]|^[\[(](?i:music|singing|applause)")
LOWER_CASE = re.compile(r"^[A-Z]?[a-z][^:]*$")
MIN_STORY_WORDS = 12
MIN_MINORITY_STORY_WORDS = 45  # In a mostly non-news segment, shorter text is an announcement.
MIN_NON_STORY_WORDS = 20  # A shorter run gets no segment; it may be a lyric quoted in a story.
MAX_TEASER_WORDS = 100
MAX_WORDS_PER_SALES_PHRASE = 60  # An advertisement has sales phrases at least this dense.


def mark_stories(transcript: Transcript, boundaries: Sequence[int]) -> list[bool]:
    """Return whether each of the `len(boundaries) + 1` segments is a story."""
    is_news_unit = _classify_units(transcript, boundaries)
    return [any(is_news_unit[first:stop]) for first, stop in pairwise([0, *boundaries, len(is_news_unit)])]


def split_asides(transcript: Transcript, boundaries: Sequence[int]) -> list[int]:
    """Return `boundaries`, plus boundaries around each long run of teasers, advertisements or music."""
    is_news_unit, all_boundaries = _classify_units(transcript, boundaries), set(boundaries)
    for is_news, group in groupby(range(len(is_news_unit)), is_news_unit.__getitem__):
        unit_indexes = list(group)
        if (
            not is_news
            and sum(len(transcript.units[index].text.split()) for index in unit_indexes)
            >= MIN_NON_STORY_WORDS
        ):
            all_boundaries |= {unit_indexes[0], unit_indexes[-1] + 1}
    return sorted(all_boundaries - {0, len(is_news_unit)})


def _classify_units(transcript: Transcript, boundaries: Sequence[int]) -> list[bool]:
    """Return whether each unit is part of a story."""
    sequence, labels = UnitSequence(transcript, Deferral()), np.zeros(len(transcript.units), bool)
    if not len(sequence):
        return labels.tolist()
    ngram_hashes, lengths = hash_ngrams(sequence), sequence.end_words - sequence.first_words

    def count_per_unit(word_values: np.ndarray, word_count: int | None = None) -> np.ndarray:
        sums = compute_prefix_sums(word_values)
        return (
            sums[
                np.minimum(sequence.end_words, sequence.first_words + word_count)
                if word_count
                else sequence.end_words
            ]
            - sums[sequence.first_words]
        )

    # Live captions are uppercase, while advertisements carry their own mixed-case captions.
    lowercase_counts, uppercase_counts = (
        count_per_unit(match_words(sequence, LOWER_CASE)),
        count_per_unit(match_words(sequence, re.compile("^[^a-z]*[A-Z]{2}"))),
    )
    is_non_news = (count_per_unit(match_words(sequence, MUSIC)) > 0) | (
        (lowercase_counts > uppercase_counts)
        & (np.cumsum(uppercase_counts) > np.cumsum(lowercase_counts) + 20)
    )
    ends_sentence = match_words(sequence, SENTENCE_END)[sequence.end_words - 1]
    starts_sentence = np.append(True, (ends_sentence | (np.cumsum(ends_sentence) == 0))[:-1])
    is_teaser = starts_sentence & (
        count_per_unit(
            count_phrase_matches(ngram_hashes, f"{TEASER_PHRASES},{SENTENCE_INITIAL_TEASER_PHRASES}"), 4
        )
        > 0
    )
    sales_counts, call_to_action_counts = (
        count_per_unit(count_phrase_matches(ngram_hashes, ADVERTISING_PHRASES)),
        count_per_unit(count_phrase_matches(ngram_hashes, CALL_TO_ACTION_PHRASES)),
    )

    for first, stop in pairwise(np.searchsorted(sequence.unit_indexes, [0, *boundaries, len(labels)])):
        segment = slice(first, stop)
        is_news_unit = ~is_non_news[segment]
        remaining_words = np.cumsum((lengths[segment] * is_news_unit)[::-1])[::-1]
        is_news_unit &= ~np.logical_or.accumulate(is_teaser[segment] & (remaining_words <= MAX_TEASER_WORDS))
        word_count, sales_count = (
            lengths[segment][is_news_unit].sum(),
            sales_counts[segment][is_news_unit].sum(),
        )
        is_advertisement = call_to_action_counts[segment][is_news_unit].any() and sales_count >= max(
            2, word_count / MAX_WORDS_PER_SALES_PHRASE
        )
        if not is_advertisement and word_count >= (
            MIN_STORY_WORDS if 2 * word_count > lengths[segment].sum() else MIN_MINORITY_STORY_WORDS
        ):
            labels[sequence.unit_indexes[segment]] = is_news_unit
    return labels.tolist()
