from classify import Parent, Suggestion, Term, shorten

TERMS = {uri: Term(uri, []) for uri in "abcdefgh"} | {
    "child": Term("child", [], parents=[Parent("a", "is-a")]),
    "place": Term("place", [], "place"),
}


def shorten_scores(scores, **options):
    ranking = [Suggestion(uri, TERMS[uri].facet, score) for uri, score in scores.items()]
    return [suggestion.uri for suggestion in shorten(ranking, TERMS, **options)]


def test_shorten_caps_each_facet_separately():
    assert shorten_scores(dict.fromkeys("abcdefgh", 0.9) | {"place": 0.5}) == [*"abcdef", "place"]


def test_shorten_drops_low_scores():
    assert shorten_scores({"a": 0.02, "b": 0.7}) == ["b"]


def test_shorten_keeps_higher_scoring_of_parent_and_child():
    assert shorten_scores({"a": 0.9, "child": 0.8}) == ["a"]
    assert shorten_scores({"a": 0.8, "child": 0.9}) == ["child"]


def test_confirmed_terms_count_toward_cap_and_exclude_parents():
    scores = {"child": 0.9, "a": 0.8, "b": 0.7, "c": 0.6}
    assert shorten_scores(scores, confirmed=["child"], caps={"concept": 2}) == ["b"]
