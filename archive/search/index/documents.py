"""Builds the index documents of a recording, for staff and for the public."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import tantivy
from django.conf import settings
from django.db.models import QuerySet

from archive.formats.concepts import ConceptLabel
from archive.indexing.models import Assignment, AssignmentStatus
from archive.recordings.models import Recording, RestrictedLabel, Restriction, Segment
from archive.recordings.redaction import Audience, RecordingContent, load_redactors
from archive.recordings.selectors import load_unredacted_origins, redact_origin
from archive.search.index import schema
from archive.search.index.passages import (
    TurnSplitter,
    compute_positions,
    fill_segment_gaps,
    find_interviewers,
)
from archive.search.index.schema import StoredDocument
from archive.text.analyzer import EXACT_ANALYZER, GAP_TOKEN, get_analyzer, join_with_gaps
from archive.thesaurus.snapshot import ThesaurusSnapshot

MAX_SOURCE_LENGTH = 200

TermScores = dict[int, float | None]  # By term id: a suggestion's score, or None for a confirmed term.


def analyze_labels(labels: list[ConceptLabel]) -> str:
    words = join_with_gaps(sorted({label.text for label in labels}))
    return get_analyzer(settings.LANGUAGE_CODE).analyze_to_string(words)


class TermFieldBuilder:
    """Builds a document's term id and label fields from one thesaurus snapshot."""

    def __init__(self, thesaurus: ThesaurusSnapshot) -> None:
        self.thesaurus = thesaurus
        self.labels = {pk: analyze_labels(concept.labels) for pk, concept in thesaurus.concepts.items()}
        self.public_labels = self.labels | {
            pk: analyze_labels(thesaurus.get_public_labels(pk))
            for pk in thesaurus.hidden_labels.keys() & self.labels.keys()
        }
        self.ancestor_ids = {pk: thesaurus.get_ancestor_ids(pk) for pk in thesaurus.concepts}
        self.sensitive_ids = {pk for pk, concept in thesaurus.concepts.items() if concept.sensitive}

    def compute_checksums(self) -> dict[int, int]:
        """Return by term id a checksum of every property of the term that affects documents."""
        thesaurus, rule_ids = self.thesaurus, defaultdict(list)
        for term_id, rule_id in sorted(RestrictedLabel.objects.values_list("term", "name_restriction")):
            rule_ids[term_id].append(rule_id)

        def get_indexed_properties(pk: int) -> tuple[object, ...]:
            ancestors = sorted((term_id, term_id in self.sensitive_ids) for term_id in self.ancestor_ids[pk])
            flags = pk in thesaurus.barred_ids, pk in thesaurus.hidden_ids, thesaurus.concepts[pk].withdrawn
            return self.labels[pk], self.public_labels[pk], ancestors, flags, rule_ids.get(pk)

        return {pk: zlib.crc32(msgspec.msgpack.encode(get_indexed_properties(pk))) for pk in self.labels}

    def build_fields(self, terms: TermScores, *, is_staff: bool) -> dict[str, Any]:
        # A term that is newer than the snapshot is skipped. The next snapshot reindexes its recordings.
        confirmed_ids = sorted(pk for pk in terms if terms[pk] is None and pk in self.labels)
        suggested_ids = sorted(pk for pk in terms if terms[pk] is not None and pk in self.labels)
        confirmed_closure, suggested_closure = (
            set().union(*map(self.ancestor_ids.__getitem__, ids)) for ids in (confirmed_ids, suggested_ids)
        )
        if not is_staff:
            suggested_closure -= self.sensitive_ids
        labels, separator = self.labels if is_staff else self.public_labels, f" {GAP_TOKEN} "
        return {
            "terms": confirmed_ids + suggested_ids,
            "terms_with_ancestors": sorted(confirmed_closure | suggested_closure),
            "confirmed": confirmed_ids,
            "confirmed_with_ancestors": sorted(confirmed_closure),
            "suggested": suggested_ids,
            schema.CONFIRMED_LABELS: separator.join(map(labels.__getitem__, confirmed_ids)),
            schema.SUGGESTED_LABELS: separator.join(map(labels.__getitem__, suggested_ids)),
        }


get_term_field_builder = lru_cache(maxsize=1)(TermFieldBuilder)


class SegmentVersion(NamedTuple):
    """The indexed data of one segment for one audience."""

    document: StoredDocument
    fields: dict[str, Any]


class DocumentBuilder:
    """Builds documents for a batch of recordings.

    Segments and terms are loaded after the recordings' rows, so they are never older than those rows.
    """

    def __init__(self, recordings: Sequence[Recording], term_field_builder: TermFieldBuilder) -> None:
        self.term_field_builder = term_field_builder
        self.segments: dict[int, list[Segment]] = defaultdict(list)
        for segment in Segment.objects.filter(recording__in=recordings).defer("extra"):
            segment.extra = {}  # It is not indexed, and redaction would load it with one query per row.
            self.segments[segment.recording_id].append(segment)
        assignments = Assignment.objects.filter(segment__recording__in=recordings)
        self.staff_terms = group_terms_by_segment(assignments.active())
        self.public_terms = group_terms_by_segment(assignments.public())
        restrictions = Restriction.objects.filter(recording__in=recordings)
        self.restricted_ids = set(restrictions.values_list("recording", flat=True))
        self.origins = load_unredacted_origins(recordings)
        self.redactors = load_redactors(recordings)

    def build_documents(self, recording: Recording) -> Iterator[tantivy.Document]:
        staff_content = RecordingContent(recording, Audience.STAFF)
        public_content = RecordingContent(recording, Audience.PUBLIC, redactor=self.redactors[recording.pk])
        units = staff_content.units
        interviewers = find_interviewers(recording, units)
        staff_transcript = public_transcript = TurnSplitter(units, units, interviewers)
        if recording.pk in self.restricted_ids or public_content.redactor:
            public_transcript = TurnSplitter(units, public_content.units, interviewers)
        segments = fill_segment_gaps(self.segments[recording.pk], staff_transcript)
        for index, (segment, position) in enumerate(zip(segments, compute_positions(segments), strict=True)):
            staff = self.build_version(staff_content, staff_transcript, segment, index)
            public = self.build_version(public_content, public_transcript, segment, index)
            versions = (
                {schema.BOTH: staff} if staff == public else {schema.STAFF: staff, schema.PUBLIC: public}
            )
            day = self.origins[segment.pk].day if segment.pk in self.origins else recording.sort_date
            sort_fields = build_sort_fields(recording, segment, day, index, position)
            for audience, (document, fields) in versions.items():
                values = build_text_fields(document) | fields | sort_fields
                values |= {
                    "audience": audience,
                    "key": document.key,
                    "stored": msgspec.msgpack.encode(document),
                }
                yield tantivy.Document.from_dict(values, schema.SCHEMA)

    def build_version(
        self, content: RecordingContent, transcript: TurnSplitter, segment: Segment, segment_index: int
    ) -> SegmentVersion:
        """Build a segment's data for the audience of `content`. The first has the recording's metadata."""
        recording, segment = content.recording, content.redact_segment(segment)
        source, display_date = recording.source, recording.date
        if origin := self.origins.get(segment.pk):
            source, display_date = redact_origin(origin, content.redactor).source, str(origin.day or "")
        terms = (self.staff_terms if content.is_staff else self.public_terms).get(segment.pk, {})
        scores = {pk: score for pk, score in terms.items() if score is not None}
        document = StoredDocument(
            recording_id=recording.pk,
            segment_id=segment.pk,
            first_word=segment.word_range.start,
            start=segment.start,
            language=recording.language,
            turns=transcript.get_turns(segment.word_range),
            title=segment.title,
            summary=segment.summary,
            keywords=segment.keywords + [heading for heading in segment.subjects if "://" not in heading],
            recording_metadata=list_recording_metadata(recording) if segment_index == 0 else [],
            term_ids=sorted(terms, key=lambda pk: (-scores.get(pk, math.inf), pk)),
            suggestion_scores=scores,
            source=source,
            date=display_date,
            narrator=recording.narrator,
            segment_index=segment_index,
        )
        term_fields = self.term_field_builder.build_fields(terms, is_staff=content.is_staff)
        return SegmentVersion(document, term_fields | build_filter_fields(recording, segment, source))


def group_terms_by_segment(assignments: QuerySet[Assignment]) -> dict[int, TermScores]:
    terms: dict[int, TermScores] = defaultdict(dict)
    for segment_id, term_id, status, score in assignments.values_list("segment", "term", "status", "score"):
        terms[segment_id][term_id] = None if status == AssignmentStatus.CONFIRMED else score
    return terms


def list_recording_metadata(recording: Recording) -> list[str]:
    if recording.kind == Recording.Kind.NEWSWIRE:  # Its metadata describes a source file, not a story.
        return []
    values = [recording.title, recording.narrator, recording.description]
    return list(filter(None, [*values, *recording.subjects, *recording.keywords, recording.accession]))


def build_text_fields(document: StoredDocument) -> dict[str, str]:
    """Return the stemmed and the exact tokens of each nonempty `schema.TEXT_FIELDS`, and `ALL_TEXT`."""
    texts_by_field = {
        schema.NARRATOR_TEXT: [],
        schema.INTERVIEWER_TEXT: [],
        schema.SEGMENT_METADATA: [document.title, document.summary, *document.keywords],
        schema.RECORDING_METADATA: document.recording_metadata,
    }
    for is_interviewer, turns in groupby(document.turns, key=attrgetter("is_interviewer")):
        field = schema.INTERVIEWER_TEXT if is_interviewer else schema.NARRATOR_TEXT
        texts_by_field[field].append(" ".join(turn.text for turn in turns))
    fields = {}
    for field, texts in texts_by_field.items():
        if words := join_with_gaps(texts):
            fields[field] = get_analyzer(document.language).analyze_to_string(words)
            fields[schema.get_exact_field(field)] = EXACT_ANALYZER.analyze_to_string(words)
    names = " ".join([document.narrator, *(turn.speaker for turn in document.turns)]).split()
    stems = [fields.get(field, "") for field in schema.TEXT_FIELDS]
    stems.append(get_analyzer(document.language).analyze_to_string(names))
    return fields | {schema.ALL_TEXT: " ".join(stems)}


def build_filter_fields(recording: Recording, segment: Segment, source: str) -> dict[str, Any]:
    return {
        "recording": recording.pk,
        "segment": segment.pk or 0,
        "collection": recording.collection_id,
        "kind": recording.kind,
        "language": recording.language or "en",
        "narrator": EXACT_ANALYZER.analyze_to_string(recording.narrator.split()),
        "source": EXACT_ANALYZER.analyze_to_string(source.split()),
        "source_name": [source[:MAX_SOURCE_LENGTH]] if source else [],
    }


def build_sort_fields(
    recording: Recording, segment: Segment, day: date | None, segment_index: int, position: float
) -> dict[str, Any]:
    ordinal = day.toordinal() if day else 0
    # Scores are multiplied by log2(2 + weight). A small hash in it breaks ties identically on every host.
    tie_breaker = zlib.crc32(f"{recording.pk} {segment_index}".encode()) / 2**32 / 100
    return {
        "oldest": schema.build_sort_key(ordinal or schema.MAX_DAY, recording.pk, segment_index),
        "newest": schema.build_sort_key(schema.MAX_DAY - ordinal, recording.pk, segment_index),
        "position": round(position * schema.POSITION_SCALE),
        "weight": tie_breaker + (2.0 if segment.is_story else 0.0),
    }
