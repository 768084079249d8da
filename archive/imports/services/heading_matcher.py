"""Converts imported URIs, subject headings and keywords to decisions on thesaurus terms."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from django.db import transaction

from archive.exports.selectors import REJECTED_URIS_KEY
from archive.formats.parsing.metadata import list_candidate_labels
from archive.indexing.ml.retraining import record_decisions
from archive.indexing.models import Assignment, AssignmentStatus
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording, Segment
from archive.thesaurus import snapshot
from classify.text import fold_text, split_tokens


def tokenize_label(text: str) -> tuple[str, ...]:
    return tuple(split_tokens(fold_text(text)))


class HeadingMatcher:
    def __init__(self, terms: snapshot.ThesaurusSnapshot) -> None:
        self.terms = terms
        preferred_ids: dict[tuple[str, ...], set[int]] = defaultdict(set)
        alternative_ids: dict[tuple[str, ...], set[int]] = defaultdict(set)
        for term_id, concept in terms.concepts.items():
            for label in concept.labels if not concept.withdrawn else ():
                (preferred_ids if label.kind == "preferred" else alternative_ids)[
                    tokenize_label(label.text)
                ].add(term_id)
            # A thesaurus import can replace a hidden term without copying its labels to the successor.
            if (
                concept.withdrawn
                and term_id in terms.hidden_ids
                and (successor := terms.find_successor_id(term_id))
            ):
                for label in concept.labels:
                    alternative_ids[tokenize_label(label.text)].add(successor)
        # An ambiguous label matches no term, because a match is stored as a confirmed decision.
        self.labels = {
            words: term_ids.pop()
            for words, term_ids in (alternative_ids | preferred_ids).items()
            if words and len(term_ids) == 1
        }

    def find_term(self, label_variants: Iterable[str]) -> int | None:
        return next(filter(None, (self.labels.get(tokenize_label(text)) for text in label_variants)), None)

    def match_headings(self, headings: Iterable[str]) -> tuple[list[int], list[str]]:
        """Return the ids of the matching terms, and the headings that did not match in full."""
        term_ids, unmatched = [], []
        for heading in dict.fromkeys(headings):
            if heading in self.terms.ids_by_uri:
                term_ids.append(
                    self.terms.find_successor_id(self.terms.ids_by_uri[heading])
                    or self.terms.ids_by_uri[heading]
                )
                continue
            full_match, *subdivisions = map(self.find_term, list_candidate_labels(heading) or [[]])
            term_ids += [full_match] if full_match else filter(None, subdivisions)
            if not full_match:
                unmatched.append(heading)
        return term_ids, unmatched

    def extract_decisions(self, segment: Segment) -> dict[int, AssignmentStatus]:
        """Remove the matching headings from `segment`, and return their statuses by term id."""
        subjects, segment.subjects = self.match_headings(segment.subjects)
        keywords, segment.keywords = self.match_headings(segment.keywords)
        rejected, unmatched_rejections = self.match_headings(segment.extra.pop(REJECTED_URIS_KEY, ()))
        if unmatched_rejections:
            segment.extra[REJECTED_URIS_KEY] = unmatched_rejections
        decisions = dict.fromkeys(subjects + keywords, AssignmentStatus.CONFIRMED) | dict.fromkeys(
            rejected, AssignmentStatus.REJECTED
        )
        segment.pinned |= bool(decisions)
        return decisions


_get_cached_matcher = lru_cache(maxsize=1)(HeadingMatcher)


def get_matcher() -> HeadingMatcher:
    return _get_cached_matcher(snapshot.get_snapshot())


def save_decisions(recording: Recording, decisions: dict[int, dict[int, AssignmentStatus]]) -> int:
    """Store `decisions`, by segment id and term id, and return the number stored.

    Existing decisions are not overwritten. Call it inside `lock_for_update`.
    """
    if not any(decisions.values()):
        return 0
    stored_decisions = Assignment.objects.filter(segment__recording=recording).exclude(
        status=AssignmentStatus.SUGGESTED
    )
    decided_pairs = set(stored_decisions.values_list("segment", "term"))
    assignments = [
        Assignment(segment_id=segment_id, term_id=term_id, status=status)
        for segment_id, statuses in decisions.items()
        for term_id, status in statuses.items()
        if (segment_id, term_id) not in decided_pairs
    ]
    Assignment.objects.bulk_create(
        assignments, 2000, update_conflicts=True, update_fields=["status"], unique_fields=["segment", "term"]
    )
    return len(assignments)


def match_pending_headings(recording: Recording) -> None:
    """Match the unmatched headings of `recording` against the current thesaurus."""
    matcher, segments = get_matcher(), list(recording.segments.all())
    previous_headings = [(segment.subjects, segment.keywords) for segment in segments]
    decisions = {
        segment.pk: statuses for segment in segments if (statuses := matcher.extract_decisions(segment))
    }
    if not decisions:
        return
    with transaction.atomic():
        with lock_for_update(recording, expected_revision=recording.revision):
            count = save_decisions(recording, decisions)
            matched_segments = [segment for segment in segments if segment.pk in decisions]
            Segment.objects.bulk_update(matched_segments, ["subjects", "keywords", "extra", "pinned"], 200)
        # A partly matching heading stays pending, which must not increment the revision on every run.
        transaction.set_rollback(
            not count and previous_headings == [(item.subjects, item.keywords) for item in segments]
        )
    if count:
        record_decisions(count)
