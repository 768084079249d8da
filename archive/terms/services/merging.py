"""Merges terms, undoes merges, and moves decisions from retired terms to their successors."""

import hashlib
from datetime import datetime
from itertools import groupby
from operator import attrgetter

import msgspec
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.indexing.ml import retraining
from archive.indexing.models import Assignment, AssignmentStatus, TermMerge, TrainedModel
from archive.recordings import pipeline
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording
from archive.terms.services.terms import lock_term
from archive.thesaurus import snapshot
from archive.thesaurus.models import BroaderRelation, Term, TermLabel
from archive.thesaurus.services import editing, versioning

LinkRow = tuple[int, int, str]  # Child id, parent id and hierarchy.


# If a segment has both terms, the status with the higher index is kept.
STATUS_PRECEDENCE = [AssignmentStatus.SUGGESTED, AssignmentStatus.REJECTED, AssignmentStatus.CONFIRMED]


class AssignmentRow(msgspec.Struct):
    status: str
    score: float | None
    model_id: int | None
    revision: int
    decided_by_id: int | None
    decided_at: datetime | None = msgspec.field(name="decided")  # Stored under its original key.

    @classmethod
    def from_assignment(cls, assignment: Assignment) -> "AssignmentRow":
        return cls(*(getattr(assignment, name) for name in cls.__struct_fields__))


class MovedDecision(msgspec.Struct):
    """The assignments of the merged term and of its successor on one segment, before the merge."""

    recording_id: int
    segment_id: int
    term_row: AssignmentRow
    successor_row: AssignmentRow | None


class EditState(msgspec.Struct):
    """`Term.edited_fields` before the merge, and the digest of the term's labels and parents at that time."""

    field_names: list[str] = msgspec.field(name="aspects")  # Stored under its original key.
    digest: str


class MergeUndoData(msgspec.Struct):
    """The schema of `TermMerge.undo_data`. Renaming a field here or in a nested struct changes its key.

    Labels are stored as digests, so that no text remains after a term is deleted with its last recording.
    """

    was_withdrawn: bool
    was_successor_sensitive: bool
    replaced_by_ids: list[int]
    edited: dict[int, EditState]
    added_label_digests: list[str] = []
    removed_links: list[LinkRow] = []
    added_links: list[LinkRow] = []
    decisions: list[MovedDecision] = []
    version: int = 1


def compute_digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()


def load_label_digests(term: Term) -> dict[int, str]:
    return {label.pk: compute_digest(label.text, label.language) for label in term.labels.all()}


def load_parent_links(term_ids: list[int]) -> set[LinkRow]:
    return set(BroaderRelation.objects.filter(child__in=term_ids).values_list("child", "parent", "hierarchy"))


def compute_term_digest(term: Term) -> str:
    return compute_digest(sorted(load_label_digests(term).values()), sorted(load_parent_links([term.pk])))


def get_decisions(term: Term) -> QuerySet[Assignment]:
    return term.assignments.exclude(status=AssignmentStatus.SUGGESTED)


def preview_merge(term: Term, successor: Term) -> int:
    """Validate the merge and return the number of decisions that it would move."""
    editing.validate_replacement(term, successor)
    return get_decisions(term).count()


@transaction.atomic
def merge_terms(
    term: Term, successor: Term, user: User | None = None, *, revision: int | None = None
) -> TermMerge:
    """Retire `term`, and give its labels, narrower terms and decisions to `successor`."""
    lock_term(term, revision)
    lock_term(successor)
    children = list(Term.objects.filter(parent_links__parent=term).distinct())
    child_ids = [child.pk for child in children]
    undo_data = MergeUndoData(
        was_withdrawn=term.withdrawn,
        was_successor_sensitive=successor.sensitive,
        replaced_by_ids=list(term.replaced_by.values_list("pk", flat=True)),
        edited={
            item.pk: EditState(item.edited_fields, compute_term_digest(item))
            for item in (term, successor, *children)
        },
    )
    previous_labels, previous_links = load_label_digests(successor), load_parent_links(child_ids)
    editing.replace_term(term, successor)
    labels, links = load_label_digests(successor), load_parent_links(child_ids)
    undo_data.added_label_digests = [labels[pk] for pk in labels.keys() - previous_labels.keys()]
    undo_data.removed_links, undo_data.added_links = (
        sorted(previous_links - links),
        sorted(links - previous_links),
    )
    undo_data.decisions = move_decisions(term, successor)
    pipeline.on_thesaurus_changed([term.pk, successor.pk])
    if undo_data.decisions:
        retraining.enqueue_retraining()
    return TermMerge.objects.create(
        term=term,
        successor=successor,
        user=user,
        decision_count=len(undo_data.decisions),
        undo_data=msgspec.json.decode(msgspec.json.encode(undo_data)),
    )


def move_decisions(term: Term, successor: Term) -> list[MovedDecision]:
    moved_decisions = []
    recordings = Recording.objects.filter(pk__in=get_decisions(term).values("segment__recording"))
    for recording in recordings.order_by("pk"):
        with lock_for_update(recording):
            successor_rows = {
                assignment.segment_id: AssignmentRow.from_assignment(assignment)
                for assignment in successor.assignments.filter(segment__recording=recording)
            }
            for assignment in get_decisions(term).filter(segment__recording=recording):
                segment_id, row = assignment.segment_id, AssignmentRow.from_assignment(assignment)
                moved_decisions.append(
                    MovedDecision(recording.pk, segment_id, row, successor_rows.get(segment_id))
                )
                move_assignment(assignment, successor.pk)
    return moved_decisions


@transaction.atomic
def undo_merge(merge: TermMerge) -> int:
    """Restore both terms and delete `merge`. Later edits and decisions are kept.

    Return the number of decisions that stay with the successor because their segments no longer exist.
    """
    versioning.lock_thesaurus()
    if not TermMerge.objects.filter(pk=merge.pk).exists():
        raise ConflictError("This merge has already been undone.")
    term, successor = Term.objects.get(pk=merge.term_id), Term.objects.get(pk=merge.successor_id)
    involves_successor = Q(term=successor) | Q(successor=successor) | Q(term=term)
    if later_merge := TermMerge.objects.filter(involves_successor, pk__gt=merge.pk).first():
        raise ConflictError(f"Undo the later {later_merge} first.")
    if not (term.withdrawn and list(term.replaced_by.all()) == [successor]):
        raise ConflictError(f"“{term}” is no longer merged into “{successor}”.")
    undo_data = msgspec.convert(merge.undo_data, MergeUndoData, str_keys=True)
    restore_terms(term, successor, undo_data)
    versioning.invalidate_snapshots()
    skipped_count = restore_decisions(term, successor, undo_data.decisions)
    merge.delete()
    pipeline.on_thesaurus_changed([term.pk, successor.pk])
    if undo_data.decisions:
        retraining.enqueue_retraining()
    return skipped_count


def restore_terms(term: Term, successor: Term, undo_data: MergeUndoData) -> None:
    if not undo_data.was_withdrawn:
        editing.validate_unique_label(term.label, term.facet, exclude_id=term.pk)
    term.withdrawn = undo_data.was_withdrawn
    term.save(update_fields=["withdrawn"])
    term.replaced_by.set(Term.objects.filter(pk__in=undo_data.replaced_by_ids))
    if term.sensitive and not undo_data.was_successor_sensitive:
        successor.sensitive = False
        successor.save(update_fields=["sensitive"])
    digests = load_label_digests(successor)
    added_labels = TermLabel.objects.filter(
        pk__in=[pk for pk in digests if digests[pk] in undo_data.added_label_digests]
    )
    added_labels.exclude(kind=TermLabel.Kind.PREFERRED).delete()
    restore_links(term, undo_data)
    for item in Term.objects.filter(pk__in=undo_data.edited):
        previous = undo_data.edited[item.pk]
        if compute_term_digest(item) == previous.digest:
            merged_fields = {"labels", "parents", *(("withdrawn", "replaced_by") if item == term else ())}
            item.edited_fields = sorted(set(item.edited_fields) - (merged_fields - set(previous.field_names)))
        editing.save_edit(item)


def restore_links(term: Term, undo_data: MergeUndoData) -> None:
    """Move the narrower terms back under `term`, except those that staff have moved since the merge."""
    links = load_parent_links([child_id for child_id, _, _ in undo_data.removed_links])
    moved_ids = {child_id for child_id, _, _ in set(undo_data.added_links) - links}
    for child_id, parent_id, hierarchy in undo_data.added_links:
        if child_id not in moved_ids:
            BroaderRelation.objects.filter(child=child_id, parent=parent_id, hierarchy=hierarchy).delete()
    children, ancestor_ids = Term.objects.in_bulk(undo_data.edited), editing.load_ancestor_ids({term.pk})
    for child_id, _, hierarchy in undo_data.removed_links:
        if child_id in children and child_id not in moved_ids:
            if child_id in ancestor_ids:
                raise ValidationError(f"“{term}” is now under “{children[child_id]}”. Move it out first.")
            BroaderRelation.objects.get_or_create(child_id=child_id, parent=term, hierarchy=hierarchy)


def restore_decisions(term: Term, successor: Term, decisions: list[MovedDecision]) -> int:
    skipped_count = 0
    for recording_id, group in groupby(decisions, attrgetter("recording_id")):
        if not (recording := Recording.objects.filter(pk=recording_id).first()):
            continue
        with lock_for_update(recording):
            segment_ids = set(recording.segments.values_list("pk", flat=True))
            for decision in group:
                if decision.segment_id in segment_ids:
                    restore_decision(term, successor, decision)
                else:
                    skipped_count += 1
    return skipped_count


def restore_decision(term: Term, successor: Term, decision: MovedDecision) -> None:
    segment_id, term_row, successor_row = decision.segment_id, decision.term_row, decision.successor_row
    if not get_decisions(term).filter(segment=segment_id).exists():
        save_assignment(segment_id, term, term_row)
    if successor_row and has_precedence(successor_row.status, term_row.status):
        return  # The merge did not change the successor's assignment.
    moved_assignments = successor.assignments.filter(
        segment=segment_id, status=term_row.status, decided_at=term_row.decided_at
    )
    if moved_assignments.delete()[0] and successor_row:
        save_assignment(segment_id, successor, successor_row)


def save_assignment(segment_id: int, term: Term, row: AssignmentRow) -> None:
    fields = msgspec.structs.asdict(row)
    for name, model in (("decided_by_id", User), ("model_id", TrainedModel)):
        if fields[name] and not model.objects.filter(pk=fields[name]).exists():
            fields[name] = None
    Assignment.objects.update_or_create(segment_id=segment_id, term=term, defaults=fields)


def move_decisions_to_successors() -> int:
    """Move each decision on a retired term to its successor. Return the number moved."""
    assignments = Assignment.objects.filter(
        term__in=Term.objects.filter(withdrawn=True).exclude(replaced_by=None)
    )
    assignments = assignments.exclude(status=AssignmentStatus.SUGGESTED)
    if not (term_ids := set(assignments.values_list("term", flat=True))):
        return 0
    thesaurus = snapshot.get_snapshot()
    successor_ids = {pk: successor_id for pk in term_ids if (successor_id := thesaurus.find_successor_id(pk))}
    assignments, moved_count = assignments.filter(term__in=successor_ids), 0
    for recording in Recording.objects.filter(pk__in=assignments.values("segment__recording")).order_by("pk"):
        with lock_for_update(recording):
            for assignment in assignments.filter(segment__recording=recording):
                move_assignment(assignment, successor_ids[assignment.term_id])
                moved_count += 1
    if moved_count:
        retraining.enqueue_retraining()
    return moved_count


def has_precedence(status: str, other_status: str) -> bool:
    return STATUS_PRECEDENCE.index(AssignmentStatus(status)) >= STATUS_PRECEDENCE.index(
        AssignmentStatus(other_status)
    )


def move_assignment(assignment: Assignment, successor_id: int) -> None:
    if existing_assignment := Assignment.objects.filter(
        segment=assignment.segment_id, term=successor_id
    ).first():
        if has_precedence(existing_assignment.status, assignment.status):
            assignment.delete()
            return
        existing_assignment.delete()
    assignment.term_id = successor_id
    assignment.save(update_fields=["term"])
