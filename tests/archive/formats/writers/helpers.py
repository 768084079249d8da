"""Sample documents and Hypothesis strategies for the writer tests."""

from hypothesis import settings
from hypothesis import strategies as st

from archive.formats.documents import Document, DocumentPart, DocumentSegment, Unit
from archive.formats.readers.dispatch import read_records
from archive.formats.writers.context import ExportContext
from archive.formats.writers.dispatch import EXPORT_FORMATS

LABELS = {"urn:farms": "farms", "urn:mills": "mills", "urn:abuse": "abuse"}
CONTEXT = ExportContext(LABELS, "https://example.org/iiif", captions_url="https://example.org/a.vtt")
SEGMENTS = [
    DocumentSegment(0, 2, 0, 70, title="=Farm", labels=["urn:farms"], rejected=["urn:abuse"]),
    DocumentSegment(2, 5, 50, 100, suggested={"urn:mills": 0.7}),
]
INTERVIEW = Document(
    "OH-1",
    title="Bo",
    parts=[DocumentPart(0, 100, url="https://example.org/a.mp3")],
    units=[Unit("We farmed.", 0, 40, "Bo"), Unit("By the mill.", 50, 100, "Bo")],
    segments=SEGMENTS,
)
WORDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=6) | st.sampled_from(
    ["-->", "<v", "<i>", "&amp;", "NOTE", "Bo:", "[00:01:02]", "]]>", "12", ">>", "{\\an8}"]
)
PHRASES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
HEADINGS = st.lists(st.sampled_from(["Farms--Idaho.", "R&D", "Łódź"]), unique=True)
few_examples = settings(max_examples=50)


@st.composite
def generate_documents(draw):
    units, segments, time, word_count = [], [], 0, 0
    for number in range(draw(st.integers(1, 4))):
        text = f"{number} {draw(PHRASES)}" + draw(st.sampled_from(["", " and on" * 20]))
        start = time + draw(st.integers(0, 9000))
        # At most four words per second: OHMS truncates an index point's time to whole seconds.
        time = start + draw(st.integers(max(1000, 250 * len(text.split())), 90000))
        units.append(Unit(text, start / 1000, time / 1000, draw(st.just("") | PHRASES)))
        end = word_count + len(text.split())
        segment = DocumentSegment(
            word_count, end, start / 1000, time / 1000, title=draw(PHRASES), summary=draw(PHRASES)
        )
        segment.subjects, segment.keywords, word_count = draw(HEADINGS), draw(HEADINGS), end
        segments.append(segment)
    footnote = {
        "number": "1",
        "text": "Elk Mill & <dam>",
        "link": "https://example.org/?a&b",
        "words": [word_count - 1],
    }
    return Document(
        draw(WORDS),
        title=draw(PHRASES),
        narrator="Lind, Bo; Ida",
        date=draw(st.sampled_from(["", "ca. 1975", "1975-06-24"])),
        language=draw(st.sampled_from(["", "sv"])),
        access=draw(st.sampled_from([None, "staff"])),
        subjects=draw(HEADINGS),
        parts=[DocumentPart(0, 9000, url="https://example.org/a.mp4", video=draw(st.booleans()))],
        units=units,
        segments=segments,
        extra={"footnotes": [footnote], "transcript_alt": draw(PHRASES)},
    )


def write_document(name, document=INTERVIEW):
    return EXPORT_FORMATS[name].write(document, CONTEXT)


def round_trip(name, document):
    return read_records(f"a{EXPORT_FORMATS[name].suffix}", write_document(name, document))[0]
