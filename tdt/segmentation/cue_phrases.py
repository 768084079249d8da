"""Fixed English phrases that indicate the opening, closing or continuation of a subject."""

from collections.abc import Iterator
from functools import cache
from zlib import crc32

import numpy as np

from tdt.segmentation.unit_sequence import UnitSequence, compute_prefix_sums

MAX_NGRAM_LENGTH = 3

OPENING_PHRASES = """
    in other news, other news, moving on, move on, moving along, turning to, turning now, turn to, turn now,
    now to, we begin, begin with, start with, lets start, lets talk, lets go, lets get, lets move, lets turn,
    lets do, lets jump, talk about, next up, next topic, next story, our next, speaking of, meanwhile,
    elsewhere, overseas, welcome back, welcome to, were back, good morning, good evening, good afternoon,
    breaking news, news alert, this just in, top story, top stories, headlines, developing, new details,
    new this morning, this morning, overnight, tonight, and finally, switch gears, switching gears,
    shift gears, change the subject, tell me about, tell us about, tell me a, let me ask, ask you about,
    want to ask, wanted to ask, like to ask, you mentioned, go back to, going back to, get back to,
    another question, another thing, what about, how about, i was wondering, time now, time for, joining us,
    joins us, joining me, joins me, all right, alright
"""
TEASER_PHRASES = """
    coming up, still ahead, still to come, up next, just ahead, straight ahead, after the break,
    after this, when we return, we come back, stay with us, stay tuned, be right back, dont go away,
    quick break, short break, stick around, next hour, in a moment, youre watching, youre listening to
"""
CLOSING_PHRASES = """
    thank you, thanks, thanks for, back to you, appreciate it, reporting, reporting from, for joining us,
    being with us, keep you posted, well see, good luck, so much, very much, anyway, anyways, thats it,
    thats all, there you go, that was it
"""
# Teasers only at the start of a sentence.
SENTENCE_INITIAL_TEASER_PHRASES = "and later, but next, and next, ahead this, well be back, details next"
CALL_TO_ACTION_PHRASES = """
    call now, call today, order now, toll free, ask your doctor, do not take, limited time, free shipping,
    free trial, money back, promo code, offer code, sponsored by, our sponsor, brought to you, terms apply,
    restrictions apply, you could save, clinically proven, free quote, visit us
"""
ADVERTISING_PHRASES = f"""{CALL_TO_ACTION_PHRASES},
    dot com, side effects, your doctor, allergic reaction, allergic reactions, dont take, percent off,
    learn more, sign up, introducing, per month, apr, switch to, your local, prescription, dealer, for free
"""
# Matched only at the start of a unit.
CONTINUATION_PHRASES = """
    he, she, it, they, that, his, her, their, its, hes, shes, theyre, thats, those, but, because, which, or,
    yes, yeah, no, right, i mean, i think, you know, and then, and he, and she, and they, and it, and that,
    exactly, absolutely, of, to, then, however, also
"""


def _hash_word(word: str) -> int:
    return crc32(word.encode(errors="replace")) + 1


def _combine_hashes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first * np.uint64(0x100000001B3) + second


def hash_ngrams(sequence: UnitSequence) -> list[np.ndarray]:
    """Return three arrays of shape (n_words,): hashes of the 1-, 2- and 3-gram that end at each word."""
    hashes = [
        np.array([_hash_word(word) for word in sequence.normalized_words], np.uint64)[sequence.word_ids]
    ]
    for _ in range(MAX_NGRAM_LENGTH - 1):
        hashes.append(_combine_hashes(np.append(np.uint64(1), hashes[-1][:-1]), hashes[0]))
    return hashes


@cache
def _hash_phrases(phrases: str) -> np.ndarray:
    hashes = []
    for phrase in phrases.split(","):
        phrase_hash = np.zeros(1, np.uint64)
        for word in phrase.split():
            phrase_hash = _combine_hashes(phrase_hash, np.array([_hash_word(word)], np.uint64))
        hashes.append(phrase_hash)
    return np.concatenate(hashes)


def count_phrase_matches(ngram_hashes: list[np.ndarray], phrases: str) -> np.ndarray:
    """Return how many of the comma-separated `phrases` end at each word."""
    phrase_hashes = np.sort(_hash_phrases(phrases))
    return np.sum(
        [
            phrase_hashes[np.searchsorted(phrase_hashes, hashes) % len(phrase_hashes)] == hashes
            for hashes in ngram_hashes
        ],
        axis=0,
    )


def iter_cue_phrase_features(
    sequence: UnitSequence, horizons: np.ndarray, ngram_hashes: list[np.ndarray]
) -> Iterator[np.ndarray]:
    opening, closing = (
        count_phrase_matches(ngram_hashes, f"{OPENING_PHRASES},{TEASER_PHRASES}"),
        count_phrase_matches(ngram_hashes, f"{CLOSING_PHRASES},{TEASER_PHRASES}"),
    )
    for match_counts in (opening, closing, count_phrase_matches(ngram_hashes, ADVERTISING_PHRASES)):
        sums = compute_prefix_sums(match_counts)
        for word_distance in (5, 15, 40):
            yield (
                sums[np.minimum(sequence.first_words + word_distance, horizons)] - sums[sequence.first_words]
            )
            yield sums[sequence.first_words] - sums[sequence.compute_lookback_starts(word_distance)]
    second_words = np.minimum(sequence.first_words + 1, horizons - 1)
    yield count_phrase_matches(
        [ngram_hashes[0][sequence.first_words], ngram_hashes[1][second_words]], CONTINUATION_PHRASES
    )
