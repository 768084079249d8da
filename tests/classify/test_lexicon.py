from hypothesis import given, settings
from hypothesis import strategies as st

from classify.lexicon import PhraseTrie
from classify.token_sequence import TokenSequence

word_lists = st.lists(st.lists(st.sampled_from(["cow", "barn", "hay"]), max_size=6), max_size=5)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(word_lists, word_lists)
def test_phrase_trie_finds_all_matches_within_text_boundaries(phrases, texts):
    tokens = TokenSequence.from_texts(map(" ".join, texts), "en")
    trie = PhraseTrie(TokenSequence.from_texts(map(" ".join, phrases), "en"))
    phrase_indices, first_tokens, _ = trie.find_matches(tokens)
    matches = zip(
        phrase_indices, tokens.text_indices[first_tokens], tokens.word_indices[first_tokens], strict=True
    )
    assert sorted(matches) == [
        (phrase_index, text_index, start)
        for phrase_index, phrase in enumerate(phrases)
        for text_index, text in enumerate(texts)
        for start in range(len(text))
        if phrase and text[start : start + len(phrase)] == phrase
    ]
