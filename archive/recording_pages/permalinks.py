"""Stateless passage links that remain valid after resegmentation and transcript corrections.

Each endpoint of a passage is encoded as its word position and a fingerprint of the surrounding words, one
character per word. A character is 5 bits of the word's CRC-32: enough to locate the passage, and too few to
recover the word.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from string import ascii_lowercase
from zlib import crc32

from rapidfuzz.fuzz import partial_ratio_alignment

from archive.recordings.anchoring import PUNCTUATION

FINGERPRINT_ALPHABET = ascii_lowercase + "234567"
CONTEXT_WORD_COUNT = 20  # Fingerprinted words around each endpoint.
LOCAL_SEARCH_RADIUS = 400  # In words. Searched first, because corrections seldom move a passage further.
MIN_LOCAL_SIMILARITY = 85  # Percent.
MIN_SIMILARITY = 65  # Percent: 13 of 20 characters, in order.
ENDPOINT_PATTERN = rf"(\d{{1,9}})\.([a-z2-7]{{0,{CONTEXT_WORD_COUNT}}})_([a-z2-7]{{0,{CONTEXT_WORD_COUNT}}})"


def encode_passage(words: Sequence[str], passage: range) -> str:
    """Return the value of the `passage` query parameter for the word range `passage`."""
    return f"{encode_endpoint(words, passage.start)}-{encode_endpoint(words, passage.stop)}"


def encode_endpoint(words: Sequence[str], position: int) -> str:
    context_start = max(min(position - CONTEXT_WORD_COUNT // 2, len(words) - CONTEXT_WORD_COUNT), 0)
    prefix = compute_fingerprint(words[context_start:position])
    suffix = compute_fingerprint(words[position : context_start + CONTEXT_WORD_COUNT])
    return f"{position}.{prefix}_{suffix}"


def resolve_passage(words: Sequence[str], token: str) -> range | None:
    """Return the current word range of `token`, or None if it is malformed or neither endpoint matches."""
    if not (match := re.fullmatch(f"{ENDPOINT_PATTERN}-{ENDPOINT_PATTERN}", token)):
        return None
    original_start, original_end = int(match[1]), int(match[4])
    length = max(original_end - original_start, 0)
    start = find_position(words, original_start, match[2], match[3])
    expected_end = original_end if start is None else start + length
    end = find_position(words, expected_end, match[5], match[6], is_end=True)
    if start is None:
        return None if end is None else range(max(end - length, 0), end)
    return range(start, min(start + length, len(words)) if end is None or end < start else end)


def compute_fingerprint(words: Sequence[str]) -> str:
    """Return one character per word, ignoring case and surrounding punctuation."""
    character_by_word = {
        word: FINGERPRINT_ALPHABET[crc32(word.casefold().strip(PUNCTUATION).encode()) % 32]
        for word in set(words)
    }
    return "".join(map(character_by_word.__getitem__, words))


def find_position(
    words: Sequence[str], expected_position: int, prefix: str, suffix: str, *, is_end: bool = False
) -> int | None:
    """Return the position in `words` between the fingerprints `prefix` and `suffix`, or None.

    It tries an exact match at `expected_position`, then a fuzzy match near it, then one anywhere in `words`.
    """
    pattern, expected_position = prefix + suffix, min(expected_position, len(words))
    margin = CONTEXT_WORD_COUNT // 2  # Allows for words inserted within the context.
    search_stages = ((0, 100), (LOCAL_SEARCH_RADIUS, MIN_LOCAL_SIMILARITY), (len(words), MIN_SIMILARITY))
    for radius, min_similarity in search_stages:
        window_start = max(expected_position - len(prefix) - radius, 0)
        window = compute_fingerprint(words[window_start : expected_position + len(suffix) + radius])
        if not (alignment := partial_ratio_alignment(pattern, window, score_cutoff=min_similarity)):
            continue
        candidate_start = max(alignment.dest_start - margin, 0)
        candidate = window[candidate_start : alignment.dest_end + margin]
        blocks = SequenceMatcher(None, pattern, candidate).get_matching_blocks()
        if 2 * sum(block.size for block in blocks) > len(pattern):
            # Take the offset from the matching block nearest to the passage's first or last word.
            edge_index = len(prefix) - is_end
            nearest_block = min(
                blocks[:-1],
                key=lambda block: max(block.a - edge_index, edge_index - (block.a + block.size - 1)),
            )
            position = window_start + candidate_start + nearest_block.b + len(prefix) - nearest_block.a
            return min(max(position, 0), len(words))
    return None
