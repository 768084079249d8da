from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from archive.formats.documents import DocumentPart, DocumentRestriction, StoryDocument
from archive.formats.readers.dispatch import read_records
from archive.formats.writers.jsonl import write_jsonl
from tests.archive.formats.writers.helpers import PHRASES, WORDS, few_examples, generate_documents, round_trip


@few_examples
@given(generate_documents(), st.booleans(), st.booleans())
def test_document_round_trips(document, first_flag, second_flag):
    document.kind, document.source = "interview", "KWSU"
    document.sealed, document.sealed_until, document.media_withheld = first_flag, "2051-01-01", second_flag
    document.restrictions = [DocumentRestriction(0, 1, reason="names a neighbour")]
    document.parts.append(DocumentPart(9000, date="1976"))
    document.units[0].word_times = [(0.5, 1.0)] * len(document.units[0].text.split())
    decisions = {"labels": ["urn:farms"], "rejected": ["urn:abuse"], "suggested": {"urn:mills": 0.25}}
    document.segments[0] = replace(
        document.segments[0], **decisions, reviewed=first_flag, is_story=second_flag, automatic=first_flag
    )
    assert round_trip("jsonl", document) == document


@few_examples
@given(PHRASES, st.none() | st.lists(WORDS))
def test_story_round_trips(text, topics):
    story = StoryDocument(
        "a", text, "Flood", "1985-05-03T09:00:00Z", "Gazette", access="readers", topics=topics
    )
    assert read_records("a.jsonl", write_jsonl(story)) == [story]
