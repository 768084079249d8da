import pytest
from hypothesis import given
from hypothesis import strategies as st

from archive.text.name_matcher import NameMatcher


def find_mentions(name, text):
    words = text.split()
    return [" ".join(words[span.start : span.stop]) for _, span in NameMatcher({1: name}).find_matches(words)]


@pytest.mark.parametrize(
    "name", ["Ada Quill", "Quill, Ada", "Dr. Ada Quill", "ADA QUILL", "Quill, Ada, 1901-1981"]
)
@pytest.mark.parametrize(
    "mention",
    [
        *("Ada Quill", "Quill, Ada", "Quill", "QUILL:", "quill", "Quill's", "Quill’s", "Quills", "(Quill)"),
        *("Ada B. Quill", "A. Quill", "Ada Marie Quill", "Quíll", "Quill-Jones", "d'Quill", "then—Quill"),
        *("https://example.org/ada-quill-resigns", "quill_ada_01.mp3", "AdaQuill", "adaquill@example.org"),
        *("Ada%20Quill", "Qu\u00adill", "Ｑｕｉｌｌ"),
    ],
)
def test_variant_is_matched_whole(name, mention):
    assert find_mentions(name, f"We met {mention} there") == [mention]


@pytest.mark.parametrize(
    ("name", "mention"),
    [
        *[("박민수", mention) for mention in ("박민수", "박민수가", "박민수에게서는", "“박민수씨는”")],
        ("박 민수", "민수가"),
        *[("يوسف", mention) for mention in ("يوسف", "ويوسف", "يُوسُف", "وليوسف", "يـوسف،")],
        ("أحمد الخطيب", "للخطيب"),
        ("أحمد", "باحمد"),
        ("יוסף", "וליוסף"),
        ("Иван Петров", "Петрову"),
        ("山田太郎", "私は山田さんに会った"),
        ("Jörg Müller", "Muellers"),
        ("Sean O'Brien", "OBrien"),
        ("Ludwig van Dorn", "Ludwig van Dorn"),
        ("Ayşe Yılmaz", "Yılmaz'ın"),
        ("Gabriela Soto Vidal", "Gabriela Soto"),
    ],
)
def test_attached_particles_and_prefixes_are_matched(name, mention):
    assert find_mentions(name, f"x {mention} y") == [mention]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ada Quill", "Ada went to Quillon with a tranquill mind"),
        ("Ludwig van Dorn", "The van left"),
        ("Mary Young", "When I was young"),
        ("Donald", "Old MacDonald had a farm"),
        ("박민수", "김민수가 왔다"),
    ],
)
def test_unrelated_words_are_not_matched(name, text):
    assert find_mentions(name, text) == []


def test_common_word_is_matched_without_case_or_beside_given_name():
    assert find_mentions("Mary Young", "so young left") == ["young"]
    assert find_mentions("Mary Young", "So mary young left") == ["mary young"]
    assert find_mentions("mill", "The mill burned") == ["mill"]


def test_given_name_is_matched_in_text_that_has_the_full_name():
    text = "Was Ada Quill kind? Ada was. So was Ada Byron."
    assert find_mentions("Ada Quill", text) == ["Ada Quill", "Ada"]


def test_mention_ends_with_its_sentence():
    assert find_mentions("Ada Quill", "I saw Quill. Quill saw me") == ["Quill.", "Quill"]


@given(
    st.text(max_size=20),
    st.lists(st.text(min_size=1, max_size=8).filter(lambda word: word.split() == [word])),
)
def test_matches_of_one_name_are_disjoint_and_in_range(name, words):
    indexes = [index for _, span in NameMatcher({1: name}).find_matches(words) for index in span]
    assert indexes == sorted(set(indexes) & set(range(len(words))))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Trumbull", "the Trumbulls and Trumbulls' barn", ["Trumbulls", "Trumbulls'"]),
        ("Trumbull", "Trumbull--he married Ames-Trumbull", ["Trumbull--he", "Ames-Trumbull"]),
        ("Jose Ruiz's", "Ruiz met “José Ruiz,” once", ["Ruiz", "“José Ruiz,”"]),
        ("?", "What ?", []),
    ],
)
def test_inflected_and_punctuated_names_are_matched(name, text, expected):
    assert find_mentions(name, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("어제 박 민수 만났다", ["박 민수"]),
        ("박 민수가 왔다. 민수는 갔다", ["박 민수가", "민수는"]),
        ("박민수 왔다. 민수가 웃고 김민수는 갔다", ["박민수", "민수가"]),
        ("민수가 민수는 왔다", []),
        ("박 선생님이 왔다", []),
    ],
)
def test_korean_given_name_is_matched_in_text_that_has_the_full_name(text, expected):
    assert find_mentions("박민수", text) == expected
