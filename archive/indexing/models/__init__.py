"""Term assignments, review actions, trained models, nominations and term merges."""

from archive.indexing.models.review import Assignment, AssignmentStatus, ReviewAction
from archive.indexing.models.terms import Nomination, TermMerge
from archive.indexing.models.training import (
    PendingDecisionCounter,
    ReviewQueueEntry,
    TrainedModel,
    TrainingSource,
)

__all__ = [
    "Assignment",
    "AssignmentStatus",
    "Nomination",
    "PendingDecisionCounter",
    "ReviewAction",
    "ReviewQueueEntry",
    "TermMerge",
    "TrainedModel",
    "TrainingSource",
]
