import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tdt.naming import name_topic
from tdt.stories import Story


def test_central_headline_names_small_topic():
    titles = ["A night to remember", "River Senn floods Brackenford", "Brackenford counts the cost"]
    stories = [Story(title, "The River Senn flooded Brackenford.", title) for title in titles]
    assert name_topic(stories) == "River Senn floods Brackenford"


def test_untitled_story_uses_opening_sentence():
    assert (
        name_topic([Story("1", "Mr. Okoro wins the U.S. title. He is 40.")])
        == "Mr. Okoro wins the U.S. title"
    )


def test_long_opening_is_truncated():
    for text in ("flood " * 99, "洪水" * 99):
        assert 90 < len(name_topic([Story("1", text)])) <= 100


def test_empty_input_gives_empty_name():
    assert name_topic([]) == name_topic([Story("1", " ")]) == ""


FLOODS = [
    "The River Senn floods Brackenford after a week of rain.",
    "Two people are missing in Brackenford as the River Senn rises.",
    "A school is closed by the flood in Brackenford.",
    "The mayor of Brackenford says that the River Senn will be dredged.",
    "Insurers put the cost of the flood at a record.",
]


def name_texts(*texts):
    return name_topic([Story(str(number), text) for number, text in enumerate(texts)])


def test_large_topic_uses_shared_phrases():
    assert name_texts(*FLOODS) == "Brackenford, River Senn, flood"


def test_shared_phrases_are_found_in_titles():
    assert name_topic([Story(text, "", text) for text in FLOODS]) == name_texts(*FLOODS)


def test_captions_are_recased_without_greetings():
    captions = [f"GOOD MORNING, WELCOME BACK. {text.upper()}" for text in FLOODS]
    assert set(name_texts(*captions).split(", ")) == {"Brackenford", "River Senn", "Flood"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (">> GOOD MORNING. I'M ADA HOLM. THE FBI ENDS ITS HUNT. MORE SOON.", "The FBI Ends Its Hunt"),
        ("[ Applause ] SEN. McLEOD QUITS THE U.S. SENATE ON TV.", "Sen. McLeod Quits the U.S. Senate on TV"),
        ("O'HARA'S 21ST FERRY WON'T RUN. IT LEAKS.", "O'Hara's 21st Ferry Won't Run"),
        (
            f"The harbour master of Brackenford resigns after {'a very long inquiry ' * 5}ends.",
            "The harbour master of Brackenford resigns",
        ),
    ],
)
def test_single_story_uses_first_content_sentence(text, expected):
    assert name_texts(text) == expected


def test_non_english_topic_uses_sentence():
    texts = [f"La crue de la Senne atteint le village de {place}" for place in ("Aval", "Amont", "Bief")]
    assert name_texts(*texts * 2) in texts


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*FLOODS[0].split(), *"▒_'’.-\nİß洪", "'s", "U.S."])), max_size=6))
def test_name_length_is_bounded(texts):
    assert len(name_texts(*map(" ".join, texts))) <= 100
