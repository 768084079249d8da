"""Trained models, their training sources, the retraining counter and the review queue."""

from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q

from archive.accounts.models import Role, Viewer, has_role
from archive.recordings.models import Recording, Segment, build_permission_filter


class TrainedModelQuerySet(models.QuerySet["TrainedModel"]):
    def available(self) -> Self:
        return self.filter(state__in=[TrainedModel.State.ACTIVE, TrainedModel.State.RETAINED])

    def active(self) -> Self:
        return self.filter(state=TrainedModel.State.ACTIVE)


class TrainedModel(models.Model):
    """One training run. The row outlives its files, because assignments reference it."""

    class State(models.TextChoices):
        ACTIVE = "in-use", "Active"
        RETAINED = "kept", "Retained"
        REJECTED = "refused", "Failed validation"
        DELETED = "removed", "Deleted"

    state = models.CharField(max_length=10, choices=State)
    created_at = models.DateTimeField(auto_now_add=True)
    file = models.FileField(blank=True)
    validation_model_file = models.FileField(
        blank=True,
        help_text="Model trained without the validation recordings; used to compare training runs.",
    )
    segment_count = models.PositiveIntegerField(help_text="Number of training segments with a decision.")
    decision_count = models.PositiveIntegerField()
    digest = models.CharField(max_length=64, blank=True, help_text="SHA-256 of the training inputs.")
    validation_segment_count = models.PositiveIntegerField(
        default=0, help_text="Number of segments on which the validation model was scored."
    )
    precision_delta = models.FloatField(
        null=True, blank=True, help_text="Change in validation precision from the previous model."
    )
    learning_curve = models.JSONField(default=list, help_text="Validation precision by training set size.")

    objects = TrainedModelQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["state"], condition=Q(state="in-use"), name="one_model_in_use")
        ]

    def __str__(self) -> str:
        return f"Model {self.pk}"

    def has_revoked_training_data(self) -> bool:
        """Return whether a training recording has been deleted or restricted since training."""
        unchanged_recording = Recording.objects.filter(
            pk=OuterRef("recording"), restriction_revision__lte=OuterRef("revision")
        )
        return self.training_sources.exclude(Exists(unchanged_recording)).exists()

    def is_accessible_to(self, viewer: Viewer) -> bool:
        """Return whether `viewer` may read every training recording, which predictions could leak."""
        if has_role(viewer, Role.ARCHIVIST):
            return True
        return not self.training_sources.exclude(build_permission_filter(viewer)).exists()


class TrainingSource(models.Model):
    """A training recording of a model. `recording` is a plain id, so the row survives its deletion."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="training_sources")
    recording = models.BigIntegerField()
    revision = models.PositiveIntegerField()

    def __str__(self) -> str:
        return f"recording {self.recording} in {self.model}"


class PendingDecisionCounter(models.Model):
    """A single row that counts the decisions made since the last training run started."""

    decision_count = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.decision_count} new decisions"

    @classmethod
    def get_count(cls) -> int:
        return cls.objects.values_list("decision_count", flat=True).first() or 0

    @classmethod
    def increment_count(cls, decision_count: int) -> None:
        PendingDecisionCounter.objects.bulk_create([PendingDecisionCounter(pk=1)], ignore_conflicts=True)
        cls.objects.update(decision_count=models.F("decision_count") + decision_count)


class ReviewQueueEntry(models.Model):
    """A segment's priority in the review queue, computed when it was last labelled."""

    segment = models.OneToOneField(
        Segment, models.CASCADE, primary_key=True, related_name="review_queue_entry"
    )
    priority = models.FloatField(help_text="Active learning score; highest is reviewed first.")

    class Meta:
        indexes = [models.Index(fields=["-priority", "segment"])]

    def __str__(self) -> str:
        return f"review queue entry for segment {self.pk}"
