from hypothesis import given
from hypothesis import strategies as st

from archive.formats.documents import Unit
from archive.recording_pages import rendering
from archive.recording_pages.selectors import TranscriptText
from archive.recordings.models import Segment


@given(st.lists(st.integers(0, 5), max_size=8), st.lists(st.tuples(st.integers(0, 45), st.integers(0, 20))))
def test_sections_contain_each_word_and_segment_once(unit_lengths, spans):
    transcript = TranscriptText(
        [
            Unit(" ".join(f"{unit_index}.{index}" for index in range(length)))
            for unit_index, length in enumerate(unit_lengths)
        ]
    )
    segments = [
        Segment(first_word=first_word, end_word=first_word + length) for first_word, length in sorted(spans)
    ]
    sections = list(rendering.iter_section_ranges(segments, len(transcript.words)))
    lines = [line for _, word_range in sections for line in rendering.iter_lines(transcript, word_range)]
    assert [segment for segment, _ in sections if segment] == segments
    assert [word for line in lines for word in line.text.split()] == transcript.words
    assert all(line.text.split()[0] == transcript.words[line.first_word] for line in lines)


def test_paragraph_ends_at_speaker_change():
    transcript = TranscriptText(
        [Unit("We came", speaker="A"), Unit("by train.", speaker="A"), Unit("When?", speaker="B")]
    )
    paragraphs = rendering.group_paragraphs(rendering.iter_lines(transcript, range(5)))
    assert [len(paragraph) for paragraph in paragraphs] == [2, 1]
