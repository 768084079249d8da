import gzip
import json

import pytest

from archive.formats.documents import Document, StoryDocument
from archive.formats.exceptions import FormatError
from archive.formats.readers import jsonl
from archive.formats.readers.dispatch import read_records

UNITS = [{"text": "Good evening."}, {"text": ""}, {"text": "Floods rose today.", "start": 3}]


def encode_jsonl(*rows):
    return "\n".join(map(json.dumps, rows)).encode()


def test_labelled_segments_strip_speakers_and_distinguish_missing_labels():
    segments = [
        {"id": 7, "text": "Glen or Agnes Gilder: Yes.\nThen Job answered: no.", "labels": []},
        {"text": "x", "labels": None},
    ]
    first, second = jsonl.read_labelled_recordings(
        "a.gz", gzip.compress(encode_jsonl({"id": "a", "segments": segments}))
    )[0].segments
    assert (first.id, first.text, first.labels) == ("7", "Yes.\nThen Job answered: no.", [])
    assert (second.id, second.labels) == ("a-2", None)


def test_transcript_units_are_not_modified():
    data = encode_jsonl({"id": "a", "units": UNITS, "boundaries": [2, 0]}, {"id": "b", "units": []})
    labelled, unlabelled = jsonl.read_transcripts("a", data)
    assert [unit.text for unit in labelled.units] == ["Good evening.", "", "Floods rose today."]
    assert (labelled.boundaries, unlabelled.boundaries) == ([2], None)


def test_segment_texts_become_units_and_word_ranges():
    segments = [
        {"text": "A: One two.\nB: Three.", "start": 0, "end": 9, "labels": ["urn:x"]},
        {"text": ""},
        {"text": "Four."},
    ]
    (document,) = read_records("a.jsonl", encode_jsonl({"id": "a", "segments": segments, "shelf": 7}))
    assert [(unit.speaker, unit.start, unit.end) for unit in document.units] == [
        ("A", 0, None),
        ("B", None, 9),
        ("B", None, None),
    ]
    assert [(segment.first_word, segment.end_word, segment.reviewed) for segment in document.segments] == [
        (0, 3, True),
        (3, 3, False),
        (3, 4, False),
    ]
    assert document.extra == {"shelf": 7}


def test_boundaries_become_broadcast_segments():
    (document,) = read_records(
        "a.jsonl", encode_jsonl({"id": "a", "source": "KWSU", "units": UNITS, "boundaries": [2]})
    )
    assert [(segment.first_word, segment.end_word) for segment in document.segments] == [(0, 2), (2, 5)]
    assert document.kind == "broadcast"


def test_mixed_records_parse_from_lines_or_array():
    rows = [{"id": "a", "units": UNITS}, {"id": 2, "text": "A\0 flood, NaN.", "date": "3 May 1985"}]
    document, story = read_records("a.jsonl", encode_jsonl(*rows))
    assert isinstance(document, Document)
    assert story == StoryDocument("2", "A flood, NaN.", date="1985-05-03")
    assert read_records("a.json", json.dumps(rows, indent=1).encode()) == [document, story]


@pytest.mark.parametrize(
    ("fields", "access"),
    [
        ({}, None),
        ({"access": "Public"}, "public"),
        ({"access": "family"}, "staff"),
        ({"access": "public", "restricted": True}, "staff"),
    ],
)
def test_unrecognized_access_value_means_staff(fields, access):
    data = encode_jsonl({"id": "a", "units": UNITS} | fields, {"id": "b", "text": "x"} | fields)
    assert [record.access for record in read_records("a.jsonl", data)] == [access, access]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "b", "units": [', "not valid JSON"),
        ("7", "one JSON object"),
        ('{"id": "b"}', "needs `segments`"),
        ('{"units": []}', "missing required field `id`"),
        ('{"id": "b", "units": [{"text": 5}]}', r"units\[0\]\.text"),
        ('{"id": "b", "units": [{"text": "x", "start": -1}]}', "time -1"),
        ('{"id": "b", "units": [{"text": "x"}], "boundaries": [4]}', "boundary 4"),
        (
            '{"id": "b", "units": [{"text": "x"}], "segments": [{"first_word": 0, "end_word": 9}]}',
            "words 0 to 9",
        ),
        ('{"id": "b", "text": "x", "date": "03/04/1985"}', "day or its month first"),
    ],
)
def test_error_names_file_line_and_reason(line, message):
    with pytest.raises(FormatError, match=rf"a\.jsonl: line 3: .*{message}"):
        read_records("a.jsonl", b'{"id": "a", "text": "x"}\n\n' + line.encode())


def test_duplicate_recording_id_is_rejected():
    with pytest.raises(FormatError, match="2 recordings have the id “a”"):
        read_records("a.jsonl", encode_jsonl({"id": "a", "units": UNITS}, {"id": "a", "units": UNITS}))
