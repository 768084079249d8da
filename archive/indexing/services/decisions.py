"""Confirming and rejecting terms: singly, for a whole segment, or in bulk."""

import uuid
from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils import timezone

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.indexing.models import Assignment, AssignmentStatus, ReviewAction
from archive.indexing.services.conflicts import check_segment_revision
from archive.indexing.services.history import record_action, track_and_refresh, track_segments
from archive.recordings.models import Permission, Recording, Segment
from archive.thesaurus.models import Term

MAX_BULK_RECORDINGS = 2_000  # A bulk action runs within the request.


def decide_term(
    segment: Segment,
    term: Term,
    status: str,
    user: User,
    *,
    expected: str | None = None,
    revision: int | None = None,
) -> ReviewAction:
    """Confirm or reject `term` on `segment`, whether or not it was suggested.

    `expected` is the status that the client read, or "" for none. Raise `ConflictError` rather than
    overwrite a different decision.
    """
    if term.withdrawn and status == AssignmentStatus.CONFIRMED:
        raise ValidationError({"term": f"“{term}” has been retired from the thesaurus."})
    with record_action(segment.recording, user, f"{status.capitalize()} “{term}”") as action:
        track_and_refresh(action, segment)
        assignment = segment.assignments.filter(term=term).first() or Assignment(segment=segment, term=term)
        if expected is not None and assignment.status not in (
            "",
            AssignmentStatus.SUGGESTED,
            expected,
            status,
        ):
            raise ConflictError(
                f"{assignment.decided_by or 'Another user'} has already {assignment.status} “{term}”."
            )
        if assignment.status != status:
            check_segment_revision(segment, revision)
            assignment.status, assignment.decided_by, assignment.decided_at = status, user, timezone.now()
            assignment.save()
    return action


def complete_review(
    segment: Segment,
    user: User,
    *,
    terms: Collection[Term] | None = None,
    rejected: Collection[Term] = (),
    revision: int | None = None,
) -> ReviewAction:
    """Confirm `terms` (by default, all suggested), reject `rejected`, and mark `segment` as reviewed.

    Existing decisions are unchanged. Other suggestions are deleted, since the user did not see them.
    """
    with record_action(segment.recording, user, "Marked a segment as reviewed") as action:
        track_and_refresh(action, segment)
        suggestions = Assignment.objects.filter(segment=segment, status=AssignmentStatus.SUGGESTED)
        if terms is None:
            terms = [suggestion.term for suggestion in suggestions.active().select_related("term")]
        active_terms = [term for term in terms if not term.withdrawn]
        decided_term_ids = segment.assignments.exclude(status=AssignmentStatus.SUGGESTED).values_list(
            "term", flat=True
        )
        # A repeated request writes nothing, so it is not a conflict.
        if not segment.reviewed or {term.pk for term in [*active_terms, *rejected]}.difference(
            decided_term_ids
        ):
            check_segment_revision(segment, revision)
        for status, selected_terms in (
            (AssignmentStatus.REJECTED, rejected),
            (AssignmentStatus.CONFIRMED, active_terms),
        ):
            decision = {"status": status, "decided_by": user, "decided_at": timezone.now()}
            suggestions.filter(term__in=selected_terms).update(**decision)
            # A labelling job may have deleted a suggestion since the client read it.
            new_assignments = [Assignment(segment=segment, term=term, **decision) for term in selected_terms]
            Assignment.objects.bulk_create(new_assignments, ignore_conflicts=True)
        suggestions.delete()
        Segment.objects.filter(pk=segment.pk).update(reviewed=True)
    return action


def decide_in_bulk(
    assignments: QuerySet[Assignment], status: str, user: User
) -> tuple[int, list[ReviewAction]]:
    """Set `status` on the suggestions among `assignments`, in the recordings that `user` may edit.

    Return the number of decisions, and one action per recording.
    """
    suggestions = Assignment.objects.active().filter(status=AssignmentStatus.SUGGESTED) & assignments
    recordings = Recording.objects.visible_to(user, Permission.EDIT).filter(
        pk__in=suggestions.values("segment__recording")
    )
    if recordings.count() > MAX_BULK_RECORDINGS:
        raise ValidationError(
            f"A bulk decision is limited to {MAX_BULK_RECORDINGS:,} recordings. Choose fewer."
        )
    batch, counts = uuid.uuid4(), dict[ReviewAction, int]()
    for recording in recordings:
        with record_action(recording, user, "") as action:
            recording_suggestions = suggestions.filter(segment__recording=recording)
            track_segments(action, *set(recording_suggestions.values_list("segment", flat=True)))
            count = recording_suggestions.update(status=status, decided_by=user, decided_at=timezone.now())
            action.batch, action.description = batch, describe_bulk_decision(status, count, count)
        if action.pk:
            counts[action] = count
    total_count = sum(counts.values())
    for action, count in counts.items():
        action.description = describe_bulk_decision(status, count, total_count)
    ReviewAction.objects.bulk_update(counts, ["description"], batch_size=200)
    return total_count, list(counts)


def describe_bulk_decision(status: str, recording_count: int, total_count: int) -> str:
    """Return a description that starts with `total_count`, since undo applies to all recordings."""
    description = f"{status.capitalize()} {total_count:,} suggestion{pluralize(total_count)} in bulk"
    return description + (
        "" if recording_count == total_count else f" ({recording_count:,} in this recording)"
    )
