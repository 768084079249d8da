"""Converts recordings and terms to the input types of `classify`, without restricted content."""

from collections import defaultdict
from functools import lru_cache

import classify
from archive.indexing.models import Assignment, AssignmentStatus
from archive.offline.terms import convert_concept
from archive.recordings import transcripts
from archive.recordings.models import Recording, Segment
from archive.recordings.redaction import NAME_MASK, Audience, RecordingContent
from archive.recordings.redaction.redactor import normalize_pseudonyms
from archive.text.offsets import split_words
from archive.thesaurus.models import Facet
from archive.thesaurus.snapshot import ThesaurusSnapshot

DECISION_STATUSES = [AssignmentStatus.CONFIRMED, AssignmentStatus.REJECTED]


@lru_cache(maxsize=1)
def get_classifier_terms(thesaurus: ThesaurusSnapshot) -> list[classify.Term]:
    return [
        convert_concept(concept, is_blocked=pk in thesaurus.barred_ids)
        for pk, concept in thesaurus.concepts.items()
    ]


def get_facet_limits() -> dict[str, int]:
    """Return the maximum number of suggestions per segment, by facet slug."""
    return dict(Facet.objects.values_list("slug", "max_suggestions"))


def load_decisions(recording: Recording, **filters: object) -> dict[tuple[int, str], set[str]]:
    """Return the URIs of the decided terms in `recording`, by (segment id, status)."""
    uris = defaultdict(set)
    assignments = Assignment.objects.filter(
        segment__recording=recording, status__in=DECISION_STATUSES, **filters
    )
    for segment_id, status, uri in assignments.values_list("segment", "status", "term__uri"):
        uris[segment_id, status].add(uri)
    return uris


def build_classifier_recording(recording: Recording) -> classify.Recording:
    """Return the recording's story segments as the public sees them, with their decisions."""
    content = RecordingContent(recording, Audience.PUBLIC)
    words = split_words(content.units)
    # A decision on a redacted segment could reveal the subject of the restricted passage.
    decisions = load_decisions(recording, segment__is_redacted=False)

    def convert_segment(segment: Segment) -> classify.Segment:
        text = " ".join(words[segment.word_range.start : segment.word_range.stop])
        summary = "\n".join(filter(None, [segment.title, segment.summary]))
        return classify.Segment(
            str(segment.pk),
            normalize_pseudonyms(text).replace(transcripts.REDACTED_WORD, "").strip(),
            segment.start,
            segment.end,
            summary=summary.replace(NAME_MASK, ""),
            confirmed=sorted(decisions[segment.pk, AssignmentStatus.CONFIRMED]),
            rejected=sorted(decisions[segment.pk, AssignmentStatus.REJECTED]),
            complete=segment.reviewed,
        )

    stories = [convert_segment(segment) for segment in content.segments if segment.is_story]
    return classify.Recording(str(recording.pk), stories, content.recording.language)
