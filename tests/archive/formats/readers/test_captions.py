import pytest

from archive.formats.exceptions import FormatError
from archive.formats.readers.dispatch import read_records

VTT = """WEBVTT

00:01.000 --> 00:04.500
<v René>We farmed near the café.

00:04.500 --> 00:09.000
<v Ann>It’s gone now, isn’t it?
"""


def read_cues(text, name="tape.vtt"):
    return [
        (unit.speaker, unit.text, unit.start, unit.end) for unit in read_records(name, text.encode())[0].units
    ]


def test_cues_become_units_and_file_stem_becomes_id():
    assert read_records("box/OH-7.vtt", VTT.encode())[0].id == "OH-7"
    assert read_cues(VTT) == [
        ("René", "We farmed near the café.", 1, 4.5),
        ("Ann", "It’s gone now, isn’t it?", 4.5, 9),
    ]


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n"), ("mac_roman", "\r")],
)
def test_encoding_and_line_endings_do_not_change_result(encoding, newline):
    assert read_records("a.vtt", VTT.replace("\n", newline).encode(encoding)) == read_records(
        "a.vtt", VTT.encode()
    )


def test_headers_markup_and_zero_end_time_preserve_all_words():
    text = """WEBVTT - from the lab
Kind: captions
Language: de

STYLE
::cue { color: red }

NOTE not spoken

intro
00:00:01.000 --> 00:00:02.000 align:left
<v.loud Ida>One<br><br>two &amp; <i>three</i>

00:00:02.000 --> 00:00:00.000
four <inaudible> <script>"""
    assert read_cues(text) == [
        ("Ida", "One two & three", 1, 2),
        ("Ida", "four <inaudible> <script>", 2, None),
    ]
    assert read_records("a.vtt", text.encode())[0].language == "de"


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "a.txt"])
def test_text_outside_cue_is_appended_to_previous_cue(name):
    text = (
        "1\n00:00:01,000 --> 00:00:02,000\nWe left\n\nin spring\n\n2\n00:00:03,000 --> 00:00:04,000\n1945\n"
    )
    assert read_cues(text, name) == [("", "We left in spring", 1, 2), ("", "1945", 3, 4)]
    assert "Line 5" in read_records(name, text.encode())[0].warnings[0]


def test_cues_parse_without_blank_lines():
    text = "1\n0:00:01,0 --> 0:00:02,0\nOne\n2\n0:00:02,0 --> 0:00:03,0\nTwo\n0:00:03,0 --> 0:00:04,0\nThree"
    assert [speech for _, speech, *_ in read_cues(text, "a.srt")] == ["One", "Two", "Three"]


def test_voice_tags_split_cue_into_units():
    assert read_cues("WEBVTT\n\n00:01.000 --> 00:02.000\n<v A>Yes?</v> <v B>No.</v>") == [
        ("A", "Yes?", 1, 2),
        ("B", "No.", 1, 2),
    ]


@pytest.mark.parametrize(
    ("line", "speaker", "speech"),
    [
        ("MRS. O'DEA: Hello.", "MRS. O'DEA", "Hello."),
        ("[SPEAKER_00]: Hello.", "SPEAKER_00", "Hello."),
        (">> JIM: Hello.", "JIM", "Hello."),
        ("He told me this: go.", "", "He told me this: go."),
    ],
)
def test_speaker_labels_are_parsed(line, speaker, speech):
    assert read_cues(f"1\n00:00:01,000 --> 00:00:02,000\n{line}", "a.srt") == [(speaker, speech, 1, 2)]


def test_frequent_lowercase_label_is_speaker():
    text = "WEBVTT\n\n" + "".join(
        f"00:0{index}.000 --> 00:0{index}.500\njdoe: Hello.\n\n" for index in range(3)
    )
    assert {speaker for speaker, *_ in read_cues(text)} == {"jdoe"}


def test_scrolling_captions_are_deduplicated():
    text = """WEBVTT

00:00.000 --> 00:02.000
we<00:00:01.000><c> farmed</c>

00:02.000 --> 00:02.010
we farmed

00:02.010 --> 00:04.000
we farmed
all<00:00:03.000><c> summer</c>
"""
    assert [speech for _, speech, *_ in read_cues(text)] == ["we farmed", "all summer"]


def test_header_restriction_sets_staff_access():
    text = VTT.replace("WEBVTT", "WEBVTT\nEmbargo: until 2051")
    assert read_records("a.vtt", text.encode())[0].access == "staff"


def test_malformed_timing_error_names_line():
    with pytest.raises(FormatError, match=r"a\.vtt: line 6: “00:04.500 --> soon” is not a timing"):
        read_records("a.vtt", VTT.replace("00:09.000", "soon").encode())
