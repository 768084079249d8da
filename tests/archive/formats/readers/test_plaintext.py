import pytest

from archive.formats.readers.dispatch import read_records
from tests.archive.formats.helpers import list_units, read_txt


@pytest.mark.parametrize(
    "layout",
    [
        "[00:{time}] {name}: {words}",
        "[{time}]\n{name}: {words}",
        "({time}) {name}: {words}",
        "00:{time} {name}: {words}",
        "00:{time}:00 {name}: {words}",
        "{time} - {name}: {words}",
        "{name}: [00:{time}.00] {words}",
        "{name} ({time}):\n{words}",
        "{name} [00:{time}]: {words}",
        "{name} [00:{time}] {words}",
        "{name}  {time}\n{words}",
        "[{name}] 00:{time}\n{words}",
        "00:{time} {name}\n{words}",
        "#00:{time}-0# {name}: {words}",
        "**{name}:** {{00:{time}}} {words}",
    ],
)
def test_common_timecode_notations_are_parsed(layout):
    turns = [("Ann Lee", "Where was it?", "00:05"), ("Bo", "By the river.", "01:10"), ("Bo", "Yes.", "02:00")]
    text = "\n\n".join(layout.format(name=name, words=words, time=time) for name, words, time in turns)
    assert list_units(read_txt(text)) == [
        ("Ann Lee", "Where was it?", 5),
        ("Bo", "By the river.", 70),
        ("Bo", "Yes.", 120),
    ]


def test_time_of_day_and_verse_are_not_timecodes():
    text = "BO: We left at\n10:30 that night (3:16) reading\nJohn 3:16\nand she said\nListen: go."
    assert list_units(read_txt(text)) == [("BO", " ".join(text.split()[1:]), None)]


def test_speaker_continues_across_paragraphs_except_notes():
    document = read_txt("BO: One.\n\n[tape hiss]\n\nTwo. [00:00:09] Three.\n\nAPPENDIX:\n\nA letter.")
    assert [unit.speaker for unit in document.units] == ["BO", "", "BO", "BO", "", ""]


def test_frequent_speaker_label_splits_line():
    document = read_txt("BO: One.\nANN: Two. BO: Three. The sign said. STOP: now.\nBO: Four.")
    assert [unit.speaker for unit in document.units] == ["BO", "ANN", "BO", "BO"]


def test_question_and_answer_labels_are_speakers():
    assert [unit.speaker for unit in read_txt("Q. Who?\nA. Me.\nQ. When?\nA. Then.").units] == list("QAQA")


def test_front_matter_sets_metadata():
    document = read_txt(
        "Interviewee: Bo Lind\nInterviewer: Ann Lee\n\nDate: ca. 1975\nRestrictions: ask the family\n\n"
        "Interviewer: Where were you born?\nInterviewee: Oslo."
    )
    assert (document.narrator, document.interviewer, document.date) == ("Bo Lind", "Ann Lee", "ca. 1975")
    assert document.access == "staff"
    assert list_units(document) == [
        ("Interviewer", "Where were you born?", None),
        ("Interviewee", "Oslo.", None),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "```text\nBo: We farmed.\n```"),
        ("a.srt", "```\n1\n00:00:01,000 --> 00:00:02,000\nBo: We farmed.\n```"),
    ],
)
def test_code_fence_is_ignored(name, text):
    assert [unit.text for unit in read_records(name, text.encode())[0].units] == ["We farmed."]
