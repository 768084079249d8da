"""Term suggestions for arbitrary text, and the evidence for an assignment, filtered by viewer."""

from dataclasses import dataclass
from typing import NamedTuple

import classify
from archive.accounts.models import Role, Viewer, has_role
from archive.indexing.ml import datasets, storage
from archive.indexing.models import Assignment, AssignmentStatus
from archive.recordings.models import Segment
from archive.recordings.redaction import Audience, RecordingContent, redact_segments
from archive.recordings.redaction.redactor import normalize_pseudonyms
from archive.text.offsets import split_words
from archive.thesaurus import snapshot
from archive.thesaurus.models import Term

MAX_SIMILAR_SEGMENTS = 3
SIMILAR_CANDIDATE_COUNT = 30


class SuggestedTerm(NamedTuple):
    term_id: int
    uri: str
    label: str
    facet: str
    score: float


@dataclass(frozen=True)
class AssignmentEvidence:
    """Evidence for an assignment. Spans are (first_word, end_word) offsets in the whole transcript."""

    mention_spans: list[tuple[int, int]]
    mention_texts: list[str]  # The distinct texts at `mention_spans`.
    passage: tuple[int, int] | None
    quotation: str  # The text at `passage`.
    similar_segments: list[Segment]  # Segments with the term confirmed, most similar first.


def suggest_terms(viewer: Viewer, text: str, language: str = "") -> list[SuggestedTerm]:
    """Return the terms that would be suggested for a segment with `text`."""
    if not snapshot.get_snapshot().concepts:
        return []
    model, thesaurus, _ = storage.get_active_classifier(viewer)
    ranking = model.suggest(text, language)
    if not has_role(viewer, Role.INDEXER):
        ranking = [
            suggestion
            for suggestion in ranking
            if thesaurus.allows_public_suggestions(thesaurus.ids_by_uri[suggestion.uri])
        ]
    return [
        SuggestedTerm(pk := thesaurus.ids_by_uri[uri], uri, thesaurus.labels[pk], facet, score)
        for uri, facet, score in classify.shorten(ranking, model.terms, caps=datasets.get_facet_limits())
    ]


def find_evidence(viewer: Viewer, segment: Segment, term: Term) -> AssignmentEvidence:
    """Return the evidence for `term` on `segment`. The caller checks that `viewer` may see it."""
    recording, first_word = segment.recording, segment.word_range.start
    words = split_words(RecordingContent(recording, Audience.PUBLIC).units)[
        first_word : segment.word_range.stop
    ]
    evidence = storage.get_active_classifier().model.evidence(
        " ".join(words), term.uri, recording.language, SIMILAR_CANDIDATE_COUNT
    )

    similar_ids = [pk for pk in map(int, evidence.similar) if pk != segment.pk]
    confirmed_assignments = Assignment.objects.visible_to(viewer).filter(
        term=term, status=AssignmentStatus.CONFIRMED
    )
    visible_segments = Segment.objects.filter(
        pk__in=confirmed_assignments.filter(segment__in=similar_ids).values("segment")
    )
    similar_segments = sorted(
        visible_segments.select_related("recording"), key=lambda other: similar_ids.index(other.pk)
    )
    best_by_recording = {other.recording_id: other for other in reversed(similar_segments)}
    similar_segments = [
        other for other in similar_segments if other is best_by_recording[other.recording_id]
    ][:MAX_SIMILAR_SEGMENTS]
    return AssignmentEvidence(
        mention_spans=[(first_word + start, first_word + end) for start, end in evidence.words],
        mention_texts=list(
            dict.fromkeys(" ".join(words[slice(*span)]).strip('.,;:!?"“”') for span in evidence.words)
        ),
        passage=evidence.passage and (first_word + evidence.passage[0], first_word + evidence.passage[1]),
        quotation=normalize_pseudonyms(" ".join(words[slice(*evidence.passage)])) if evidence.passage else "",
        similar_segments=redact_segments(viewer, similar_segments),
    )
