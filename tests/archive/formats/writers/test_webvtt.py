from hypothesis import given

from archive.formats.documents import Document, Unit
from tests.archive.formats.writers.helpers import few_examples, generate_documents, round_trip, write_document


@few_examples
@given(generate_documents())
def test_captions_round_trip_text_speakers_and_times(document):
    assert round_trip("vtt", document).units == document.units


def test_long_unit_is_split_into_cues():
    cues = (
        write_document("vtt", Document("a", units=[Unit("word " * 48, 0, 30, "Bo")]))
        .decode()
        .split("\n\n")[2:-1]
    )
    assert [cue.count("word") for cue in cues] == [16, 16, 16]
    assert "00:00:10.000 --> 00:00:20.000\n<v Bo>" in cues[1]


def test_chapters_do_not_overlap():
    assert write_document("chapters").decode().split("\n\n")[2:-1] == [
        "00:00:00.000 --> 00:00:50.000\n=Farm",
        "00:00:50.000 --> 00:01:40.000\nmills [automatic]",
    ]
