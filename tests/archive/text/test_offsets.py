from hypothesis import given
from hypothesis import strategies as st

from archive.text.offsets import WordOffsets, list_character_spans, split_words

unit_texts = st.lists(st.text("ab \n\u00a0\u2800\x1f", max_size=8), max_size=6)


@given(unit_texts)
def test_word_range_and_find_unit_are_inverse(texts):
    offsets = WordOffsets.from_texts(texts)
    words = split_words(offsets.units)
    assert offsets.word_count == len(words)
    for unit_index, text in enumerate(texts):
        word_range = offsets.get_word_range(unit_index)
        assert [words[offset] for offset in word_range] == text.split()
        assert all(offsets.find_unit(offset) == unit_index for offset in word_range)


def test_lookups_past_last_word_return_end_of_transcript():
    offsets = WordOffsets.from_texts(["one two", "three"])
    assert offsets.find_unit(3) == offsets.find_unit(99) == 2
    assert (offsets.get_word_range(2).start, offsets.get_word_range(2).stop) == (3, 3)


def test_find_units_starting_in_excludes_unit_that_starts_earlier():
    offsets = WordOffsets.from_texts(["one two", "", "three", "four five"])
    assert offsets.find_units_starting_in(range(1, 4)) == range(1, 4)
    assert offsets.find_units_starting_in(range(3)) == range(3)
    assert offsets.find_units_starting_in(range(3, 99)) == range(3, 4)


def test_find_word_maps_whitespace_to_next_word():
    offsets = WordOffsets.from_texts(["one two", " ab  c"])
    assert [offsets.find_word(1, offset) for offset in range(7)] == [2, 2, 2, 3, 3, 3, 4]


@given(st.text())
def test_character_spans_match_str_split(text):
    assert [text[start:end] for start, end in list_character_spans(text)] == text.split()
