import pytest

from archive.formats.exceptions import FormatError
from archive.formats.tdt.sources import read_boundaries, read_relevance, read_source


def test_units_are_independent_of_story_boundaries():
    data = b"<DOC><DOCNO>a<TEXT>one two</TEXT></DOC><DOC><DOCNO>b<TEXT>three</TEXT></DOC>"
    assert [unit.text for unit in read_source("a.sgm", data).units] == ["one two three"]


def test_annotations_are_excluded():
    data = (
        b"<DOC><DOCNO>a<TEXT>one<TURN>two <ANNOTATION> Reporter: </ANNOTATION> 3 < 4</TEXT><END_TIME>9</DOC>"
    )
    assert read_source("a.sgm", data).words == ["one", "two", "3", "<", "4"]


def test_asr_layout_without_recids_is_parsed():
    data = b"<ASR fileid=a>\n<W Bsec=0 Dur=1> HELLO\n<SIL Bsec=1 Dur=2>\n<W Bsec=3 Dur=1> AGAIN\n"
    assert [unit.word_times for unit in read_source("a.asr", data).units] == [[(0, 1)], [(3, 4)]]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_source, "plain words", "not a TDT source file"),
        (read_source, "<W recid=1> a\n<W recid=3> b", "line 2: word 2 has recid 3"),
        (read_source, "<W Bsec=soon> a", "line 1: bsec must be a number"),
        (read_source, "<DOC><TEXT>a</TEXT></DOC>", "has no <DOCNO>"),
        (read_boundaries, "<BOUNDARY doctype=NEWS>", "has no docno"),
        (read_boundaries, "<BOUNDARY docno=a doctype=NEWS Brecid=5 Erecid=2>", "an Erecid no smaller"),
        (read_relevance, "<ONTOPIC topicid=1 level=MAYBE docno=a>", "level must be YES, BRIEF or NO"),
    ],
)
def test_invalid_file_error_names_location_and_reason(reader, text, message):
    with pytest.raises(FormatError, match=f"^bad: .*{message}"):
        reader("bad", text.encode())
