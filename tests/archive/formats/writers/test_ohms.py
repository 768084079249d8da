from dataclasses import replace

import pytest
from hypothesis import given
from lxml import etree

from archive.formats.documents import Document, DocumentRestriction, DocumentSegment, Unit
from archive.formats.exceptions import FormatError
from tests.archive.formats.writers.helpers import (
    INTERVIEW,
    few_examples,
    generate_documents,
    round_trip,
    write_document,
)


@few_examples
@given(generate_documents())
def test_metadata_transcript_and_index_round_trip(document):
    def list_index_points(segments):
        return [
            (
                segment.first_word,
                segment.end_word,
                int(segment.start),
                segment.title,
                segment.summary,
                segment.subjects,
                segment.keywords,
            )
            for segment in segments
        ]

    restored = round_trip("ohms", document)
    assert list_index_points(restored.segments) == list_index_points(document.segments)
    assert document.extra.items() <= restored.extra.items()
    assert replace(restored, segments=document.segments, extra=document.extra, warnings=[]) == document


def test_untimed_transcript_round_trips_but_fails_as_captions():
    units = [Unit(unit.text, speaker=unit.speaker) for unit in INTERVIEW.units]
    untimed = Document("a", units=units, segments=[DocumentSegment(0, 2), DocumentSegment(2, 5)])
    restored = round_trip("ohms", untimed)
    assert (restored.units, [segment.first_word for segment in restored.segments]) == (units, [0, 2])
    with pytest.raises(FormatError, match="has none"):
        write_document("vtt", untimed)


def test_suggested_terms_are_marked_and_not_reimported():
    points = etree.fromstring(write_document("ohms")).findall(".//{*}point")
    assert [(point.findtext("{*}subjects"), point.findtext("{*}keywords")) for point in points] == [
        ("farms", ""),
        ("", "mills [automatic]"),
    ]
    assert round_trip("ohms", INTERVIEW).segments[1].keywords == []


@pytest.mark.parametrize(
    "restriction_fields",
    [{"access": "readers"}, {"sealed": True}, {"restrictions": [DocumentRestriction(0, 1)]}],
)
def test_any_restriction_sets_userestrict(restriction_fields):
    assert round_trip("ohms", replace(INTERVIEW, **restriction_fields)).access == "staff"
