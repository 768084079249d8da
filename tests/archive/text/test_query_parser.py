import pytest

from archive.text import ParsedQuery, parse_query


@pytest.mark.parametrize(
    ("text", "required", "excluded"),
    [
        ('hay OR "Red Barn" cow', [["hay", "red barn"], ["cow"]], []),
        ('hay -"red barn" NOT cow', [["hay"]], ["red barn", "cow"]),
        ("ice-cream - well --then", [["ice cream"], ["well"], ["then"]], []),
        ('a lone " quote', [["a"], ["lone"], ["quote"]], []),
        ("OR", [["or"]], []),
        ("Hawaiʻi Smith’s l'école don't", [["hawaii"], ["smith"], ["l ecole"], ["dont"]], []),
        ("東京", [["東 京"]], []),
    ],
)
def test_parse_query_returns_required_and_excluded_phrases(text, required, excluded):
    def split_phrases(phrase_texts):
        return tuple(tuple(phrase.split()) for phrase in phrase_texts)

    assert parse_query(text) == ParsedQuery(tuple(map(split_phrases, required)), split_phrases(excluded))
