import pytest
from hypothesis import given
from hypothesis import strategies as st

from archive.formats.exceptions import FormatError
from archive.formats.tdt import output

FILE_IDS = st.text("abcXYZ019_-", min_size=1, max_size=8)
POINTERS_BY_FILE = st.dictionaries(
    FILE_IDS, st.sets(st.integers(1, 10**7), min_size=1).map(sorted), max_size=4
)


@given(POINTERS_BY_FILE, st.booleans(), st.integers(-999, 999), st.booleans())
def test_outputs_round_trip(files, decision, score, draft):
    records = [
        output.DecisionRecord("7", file, pointer, decision, score / 8)
        for file in files
        for pointer in files[file]
    ]
    segmentation = output.SegmentationOutput("earmark", 1000, "TIME", files, "a run")
    tracking = output.TrackingOutput("earmark", decision, 4, "7", records=records)
    detection = output.DetectionOutput("earmark", decision, 10, records=records)
    assert output.read_segmentation("s", output.write_segmentation(segmentation)) == segmentation
    assert output.read_tracking("t", output.write_tracking(tracking, draft=draft)) == tracking
    assert output.read_detection("d", output.write_detection(detection, draft=draft)) == detection


def test_draft_segmentation_header_names_source_file():
    parsed = output.read_segmentation("s", b"cmu asr/one.asr 100\n1\n58 # weather\n")
    assert (parsed.deferral, parsed.boundaries) == (100, {"one": [1, 58]})
    assert output.write_segmentation(parsed, draft=True) == b"cmu one 100\n1\n58\n"


def test_tracking_accepts_docno_pointers():
    parsed = output.read_tracking("t", b"cmu yes 4 7 docno\ntkn/one.tkn APW1 yes 0.5\n")
    assert parsed.records == [output.DecisionRecord("7", "one", "APW1", True, 0.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# only a comment", "no header"),
        ("cmu YES 10 WORDS", "line 1: the pointer type must be RECID or TIME"),
        (
            "cmu YES 10 RECID\n1 a 5 YES 1\n1 a 4 YES 1",
            "line 3: the records of a must be contiguous and ascending",
        ),
        (
            "cmu YES 10 RECID\n1 a 1 YES 1\n1 b 1 YES 1\n1 a 9 YES 1",
            "line 4: the records of a must be contiguous",
        ),
        ("cmu YES 10 RECID\n1 a 1 YES", "line 2: expected the fields"),
        ("cmu YES 10 RECID\n1 a 1 YES nan", "line 2: the score must be a number"),
    ],
)
def test_invalid_output_error_names_line(text, message):
    with pytest.raises(FormatError, match=message):
        output.read_detection("d", text.encode())


def test_field_with_whitespace_is_rejected():
    with pytest.raises(FormatError, match="one word"):
        output.write_segmentation(output.SegmentationOutput("earmark", 100, boundaries={"my tape": [1]}))
