import random

from hypothesis import given
from hypothesis import strategies as st

from archive.recording_pages.permalinks import encode_passage, resolve_passage

WORDS = [f"w{number}" for number in random.Random(0).choices(range(800), k=5000)]
passages = st.builds(
    lambda start, length: range(start, min(start + length, 5000)), st.integers(0, 4999), st.integers(1, 300)
)


@given(passages, st.integers(0, 2000))
def test_permalink_resolves_after_words_are_prepended(passage, inserted_count):
    resolved_range = resolve_passage(["new"] * inserted_count + WORDS, encode_passage(WORDS, passage))
    assert resolved_range == range(passage.start + inserted_count, passage.stop + inserted_count)


def test_permalink_resolves_after_corrections_at_endpoints():
    words = [*WORDS[:990], *WORDS[992:1000], "corrected", *WORDS[1001:1020], "and", "more", *WORDS[1020:]]
    assert resolve_passage(words, encode_passage(WORDS, range(1000, 1025))) == range(998, 1025)


def test_permalink_excludes_words_inserted_next_to_passage():
    words = [*WORDS[:1000], "well", *WORDS[1000:1025], "you", "know", *WORDS[1025:]]
    assert resolve_passage(words, encode_passage(WORDS, range(1000, 1025))) == range(1001, 1026)


def test_permalink_into_repeated_text_resolves_to_original_position():
    words = WORDS[:30] * 5
    assert resolve_passage(words, encode_passage(words, range(72, 75))) == range(72, 75)


def test_permalink_to_deleted_words_resolves_to_none():
    assert resolve_passage(WORDS[:900] + WORDS[1200:], encode_passage(WORDS, range(1000, 1025))) is None


@given(
    st.text() | st.from_regex(r"\d\d?\.[a-z]{0,20}_[a-z]*-\d{1,9}\.[a-z]*_[a-z]*", fullmatch=True),
    st.integers(0, 40),
)
def test_arbitrary_token_resolves_to_valid_range_or_none(token, word_count):
    resolved_range = resolve_passage(WORDS[:word_count], token)
    assert resolved_range is None or 0 <= resolved_range.start <= resolved_range.stop <= word_count
