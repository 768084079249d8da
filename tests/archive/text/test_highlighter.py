from hypothesis import given
from hypothesis import strategies as st

from archive.text import find_match_ranges, parse_query, select_excerpt_range, split_into_runs

WORD_LISTS = st.lists(
    st.sampled_from(["hay", "Hay,", "barn", "hay-barn", "--", "▒", "Łódź", "it's"]), max_size=30
)


def test_phrase_spans_punctuation_and_compounds_but_not_redacted_words():
    words = ["red", "--", "barn", "red", "▒", "barn", "dark-red", "barns"]
    assert find_match_ranges(parse_query('"red barn"'), words) == [range(3), range(6, 8)]
    assert find_match_ranges(parse_query('"red barn"'), words, exact=True) == [range(3)]


def test_excerpt_prefers_distinct_matches():
    words = ("hay " * 5 + "x " * 50 + "The hay barn " + "x " * 50).split()
    assert {56, 57} <= set(select_excerpt_range(words, find_match_ranges(parse_query("hay barn"), words), 12))


@given(st.text(max_size=40), st.sampled_from(["", "de", "zz", "no such"]))
def test_quoted_text_matches_itself(text, language):
    text = text.translate(dict.fromkeys(map(ord, '"“”„‟«»＂▒')))
    query = parse_query(f'"{text}"')
    assert bool(find_match_ranges(query, text.split(), language)) == bool(query)


@given(WORD_LISTS, WORD_LISTS)
def test_runs_preserve_words_and_excerpt_contains_match(words, query_words):
    match_ranges = find_match_ranges(parse_query(" ".join(query_words)), words)
    assert " ".join(run.text for run in split_into_runs(words, match_ranges)) == " ".join(words)
    assert any(
        run.is_highlighted
        for run in split_into_runs(words, match_ranges, select_excerpt_range(words, match_ranges, 8))
    ) == bool(match_ranges)
