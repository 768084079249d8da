"""The index's fields, the structs that it stores, and constructors of queries on those fields."""

from collections.abc import Iterable, Sequence

import msgspec
from tantivy import Occur, Query, Schema, SchemaBuilder

# Increment it with any change to the fields, the stored structs, document building or tokenization.
FORMAT = 5

# Text is tokenized before indexing. Each of these fields is stemmed, and has an unstemmed exact field too.
NARRATOR_TEXT = "narrator_text"  # In news, the words of every speaker.
INTERVIEWER_TEXT = "interviewer_text"  # The words of every speaker in an interview who is not a narrator.
SEGMENT_METADATA = "segment_metadata"  # Title, summary and keywords.
RECORDING_METADATA = "recording_metadata"  # Only in a recording's first document.
TEXT_FIELDS = (NARRATOR_TEXT, INTERVIEWER_TEXT, SEGMENT_METADATA, RECORDING_METADATA)
# The stems of all `TEXT_FIELDS` and of the names of the speakers and the narrator, without positions.
ALL_TEXT = "all_text"
CONFIRMED_LABELS = "confirmed_labels"
SUGGESTED_LABELS = "suggested_labels"

# Values of the `audience` field. A segment has one `BOTH` document, or a `STAFF` and a `PUBLIC` document if
# they differ. `MANIFEST` marks the one document that stores the `IndexManifest`.
STAFF, PUBLIC, BOTH, MANIFEST = "staff", "public", "both", "manifest"

POSITION_SCALE = 1000  # The `position` field is a segment's start, in thousandths of its recording.
MAX_DAY = 2**22 - 1  # Greater than any date's ordinal, so that undated recordings sort last.
MAX_BOOLEAN_TERMS = 30


def get_exact_field(field: str) -> str:
    return f"{field}_exact"


def get_term_field(*, include_narrower: bool = True, confirmed_only: bool = False) -> str:
    """Return the name of a field of term ids.

    With `include_narrower`, the field also holds the ancestors of a segment's terms, so counts roll up.
    """
    return ("confirmed" if confirmed_only else "terms") + ("_with_ancestors" if include_narrower else "")


def build_schema() -> Schema:
    builder, exact_fields = SchemaBuilder(), map(get_exact_field, TEXT_FIELDS)
    for name in (*TEXT_FIELDS, *exact_fields, CONFIRMED_LABELS, SUGGESTED_LABELS, "narrator", "source"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    builder.add_text_field(ALL_TEXT, tokenizer_name="whitespace", index_option="freq")
    for name in ("audience", "language", "kind", "source_name"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    term_fields = ("terms", "terms_with_ancestors", "confirmed", "confirmed_with_ancestors")
    for name in (*term_fields, "recording", "segment", "key"):
        builder.add_unsigned_field(name, indexed=True, fast=True)
    for name in ("suggested", "collection"):
        builder.add_unsigned_field(name, indexed=True)
    for name in ("oldest", "newest", "position"):
        builder.add_unsigned_field(name, fast=True)
    builder.add_float_field("weight", fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


SCHEMA = build_schema()


def build_sort_key(day: int, recording_id: int = 0, segment_index: int = 0) -> int:
    """Pack the arguments into one integer that sorts by them in order."""
    return day << 41 | recording_id % 2**27 << 14 | segment_index % 2**14


class SpeakerTurn(msgspec.Struct, array_like=True):
    text: str
    speaker: str
    is_interviewer: bool


class StoredDocument(msgspec.Struct, array_like=True):
    """The data from which a hit is built. `segment_id` is None for words that no segment covers."""

    recording_id: int
    segment_id: int | None
    first_word: int
    start: float | None
    language: str
    turns: list[SpeakerTurn]
    title: str = ""
    summary: str = ""
    keywords: list[str] = []
    recording_metadata: list[str] = []
    term_ids: list[int] = []  # Confirmed terms first, then suggestions by descending score.
    suggestion_scores: dict[int, float] = {}  # By term id.
    source: str = ""
    date: str = ""
    narrator: str = ""
    segment_index: int = 0  # Among the recording's documents, in transcript order.

    @property
    def key(self) -> int:
        """Identifies the document among those of one audience. Adjacent segments have consecutive keys."""
        return self.recording_id << 24 | self.segment_index


class RecordingVersion(msgspec.Struct, array_like=True, frozen=True):
    """Identifies a state of a recording. The timestamps detect ids and revisions that a restore reused."""

    created_at: str
    updated_at: str
    revision: int
    restriction_revision: int
    collection_id: int
    show_suggestions: bool


class IndexManifest(msgspec.Struct):
    """What the index contains. It is written in the same commit as the documents."""

    format: int
    versions: dict[int, RecordingVersion] = {}  # By recording id.
    stale_recording_ids: set[int] = set()  # To be reindexed although their version is current.
    thesaurus_cache_key: str = ""
    term_checksums: dict[int, int] = {}  # By term id, a checksum of what the term adds to a document.
    reindex_requested_at: float = 0  # The timestamp of the latest `reindex` job.


def build_term_query(field: str, value: str | int) -> Query:
    return Query.term_query(SCHEMA, field, value, index_option="basic")


def build_term_set_query(field: str, values: Iterable[int]) -> Query:
    """Match any of `values`. A set query takes 1 ms to set up, so a small set becomes a boolean query."""
    if len(value_list := list(values)) > MAX_BOOLEAN_TERMS:
        return Query.term_set_query(SCHEMA, field, value_list)
    return build_boolean_query(should=[build_term_query(field, value) for value in value_list])


def build_phrase_query(field: str, tokens: Sequence[str]) -> Query:
    if len(tokens) > 1:
        return Query.phrase_query(SCHEMA, field, list(tokens))
    return Query.term_query(SCHEMA, field, tokens[0], index_option="freq") if tokens else Query.empty_query()


def build_constant_score_query(score: float, query: Query) -> Query:
    return Query.const_score_query(query, score)


def build_boolean_query(
    *, must: Iterable[Query] = (), should: Iterable[Query] = (), must_not: Iterable[Query] = ()
) -> Query:
    """Combine queries. If `must` is empty, at least one query of `should` has to match."""
    groups = ((Occur.Must, must), (Occur.Should, should), (Occur.MustNot, must_not))
    return Query.boolean_query([(occur, query) for occur, queries in groups for query in queries])
