import pytest

from tdt.segmentation import Transcript, Unit, mark_stories, split_asides

STORY = [
    "The Alder River rose another two feet overnight and closed the bridge at Millbrook.",
    "Crews stacked sandbags along Front Street while families carried furniture upstairs.",
    "The mayor said that the school would stay open as a shelter until the water falls.",
    "Forecasters expect the crest on Thursday, with more rain coming up the valley by the weekend.",
]


def build_transcript(*texts):
    return Transcript([Unit(text) for text in texts])


@pytest.mark.parametrize(
    "non_news_text",
    [
        "Coming up, why the mill has closed its gates and what the strikers want from its owners.",
        "♪ Oh the river is wide and the river is deep and my love is on the other side ♪",
        "Zesto soap gets out every stain, or your money back. Call now for a free trial of Zesto.",
        "Back to you.",
        "",
    ],
)
def test_non_news_segment_is_not_story(non_news_text):
    assert mark_stories(build_transcript(*STORY, non_news_text, *STORY), [4, 5]) == [True, False, True]


def test_medical_story_is_not_advertisement():
    text = "Regulators say the prescription drug has side effects that your doctor may not know about yet."
    assert mark_stories(build_transcript(text), []) == [True]


def test_trailing_teaser_and_advertisement_are_split_off():
    captions = [*map(str.upper, STORY)]
    advert = ["My knees have never felt better.", "I am back in the garden and out with the dog every day."]
    transcript = build_transcript(*captions, "STILL AHEAD, THE MILL STRIKE.", *advert, *captions)
    assert split_asides(transcript, [7]) == [4, 7]
    assert mark_stories(transcript, [4, 7]) == [True, False, True]


def test_quoted_lyric_does_not_split_story():
    assert split_asides(build_transcript(*STORY[:2], "♪ The river is wide ♪", *STORY[2:]), []) == []
