"""Term assignments and the history of review actions."""

import uuid
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import F, Q

from archive.accounts.models import Role, User, Viewer, has_role
from archive.recordings.models import (
    Permission,
    Recording,
    Segment,
    build_permission_filter,
    build_restricted_label_filter,
)
from archive.recordings.snapshots import SEGMENT, Snapshot
from archive.thesaurus.models import Term, build_public_term_filter


class AssignmentStatus(models.TextChoices):
    SUGGESTED = "suggested"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def active(self) -> Self:
        """Return confirmed assignments, and suggestions of terms that are neither barred nor retired."""
        return self.filter(Q(status=AssignmentStatus.CONFIRMED) | ACTIVE_SUGGESTION_FILTER)

    def public(self) -> Self:
        """Return the assignments that non-staff viewers see. Recording access is not checked."""
        return self.filter(build_public_assignment_filter())

    def visible_to(self, viewer: Viewer) -> Self:
        if has_role(viewer, Role.ARCHIVIST):
            return self.active()
        visibility_filter = build_public_assignment_filter()
        if has_role(viewer, Role.INDEXER):
            visibility_filter |= Q(
                build_permission_filter(viewer, Permission.EDIT, recording_lookup="segment__recording")
            )
        return self.active().filter(
            visibility_filter, build_permission_filter(viewer, recording_lookup="segment__recording")
        )


ACTIVE_SUGGESTION_FILTER = Q(status=AssignmentStatus.SUGGESTED, term__barred=False, term__withdrawn=False)


def build_public_assignment_filter() -> Q:
    is_public_suggestion = ACTIVE_SUGGESTION_FILTER & Q(
        term__sensitive=False,
        segment__recording__collection__show_suggestions=True,
        revision__gte=F("segment__recording__restriction_revision"),
    )
    return (
        (Q(status=AssignmentStatus.CONFIRMED, segment__is_redacted=False) | is_public_suggestion)
        & build_public_term_filter("term__")
        & Q(~build_restricted_label_filter("term", "segment__recording"))
    )


class Assignment(models.Model):
    """A term on a segment. Only suggestions that pass the display cutoff are stored.

    Jobs never modify a confirmed or rejected assignment.
    """

    segment = models.ForeignKey(Segment, models.CASCADE, related_name="assignments", db_index=False)
    term = models.ForeignKey(Term, models.PROTECT, related_name="assignments", db_index=False)
    status = models.CharField(max_length=10, choices=AssignmentStatus)
    score = models.FloatField(
        null=True, blank=True, help_text="Predicted probability; retained after a decision."
    )
    model = models.ForeignKey(
        "TrainedModel",
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        help_text="The model that suggested the term. Null for the untrained model.",
    )
    revision = models.PositiveIntegerField(default=0, help_text="The recording's revision at prediction.")
    decided_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    decided_at = models.DateTimeField(null=True, blank=True)

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["term", "status"])]
        constraints = [
            models.UniqueConstraint(fields=["segment", "term"], name="one_assignment_per_term"),
            models.CheckConstraint(
                condition=~Q(status=AssignmentStatus.SUGGESTED) | Q(score__isnull=False),
                name="suggestion_has_a_score",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.term} ({self.status})"


class ReviewActionQuerySet(models.QuerySet["ReviewAction"]):
    def visible_to(self, viewer: Viewer) -> Self:
        """Return the actions on recordings that `viewer` may edit: snapshots can contain restricted text."""
        return self.filter(recording__in=Recording.objects.visible_to(viewer, Permission.EDIT))


class ReviewAction(models.Model):
    """One user's edit of one recording. `before` and `after` are snapshots of the changed rows."""

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="changes")
    description = models.TextField(help_text="Never quotes the transcript, a title or a summary.")
    batch = models.UUIDField(
        default=uuid.uuid4, db_index=True, help_text="Shared by the rows of a bulk action."
    )
    before = models.JSONField(default=dict)
    after = models.JSONField(default=dict)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_by = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    undone_at = models.DateTimeField(null=True, blank=True)

    objects = ReviewActionQuerySet.as_manager()

    # Not stored. A write or undo sets it to the highest revision that `segment_ids` had before.
    previous_revision: int | None = None

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.description

    @cached_property
    def before_snapshot(self) -> Snapshot:
        return Snapshot.from_json(self.before)

    @cached_property
    def after_snapshot(self) -> Snapshot:
        return Snapshot.from_json(self.after)

    def save_before_snapshot(self) -> None:
        self.before = self.before_snapshot.to_json()
        self.save(update_fields=["before"])

    @property
    def revision(self) -> int:
        """The revision of the loaded recording: after a write, the one that the write produced."""
        return self.recording.revision

    @property
    def segment_ids(self) -> list[int]:
        """The ids of the segments that the action changed and did not delete."""
        return list(self.after_snapshot.segments or self.after_snapshot.positions.get(SEGMENT, {}))

    @property
    def text_changes(self) -> list[tuple[str, str]]:
        """An (old, new) pair for each title, summary, unit text or speaker that the action changed."""
        before, after = self.before_snapshot, self.after_snapshot
        pairs = []
        for pk, segment in after.segments.items():
            if old_segment := before.segments.get(pk):
                pairs += [(old_segment.title, segment.title), (old_segment.summary, segment.summary)]
        for index, unit in after.units.items():
            old_unit = before.units[index]
            pairs += [(old_unit.text or "", unit.text or ""), (old_unit.speaker or "", unit.speaker or "")]
        return [(old, new) for old, new in dict.fromkeys(pairs) if old != new]
