"""Nominations of missing terms, and the history of term merges."""

from typing import Self

from django.db import models

from archive.accounts.models import User
from archive.recordings.models import Recording, Segment
from archive.thesaurus.models import Facet, Term


class NominationQuerySet(models.QuerySet["Nomination"]):
    def visible_to(self, user: User) -> Self:
        """Limit an indexer to their own nominations, since others can come from unreadable collections."""
        return self.all() if user.is_archivist else self.filter(user=user)


class Nomination(models.Model):
    """A candidate term, submitted by an indexer or created by the `propose` job."""

    class Origin(models.TextChoices):
        INDEXER = "indexer"
        KEYWORD = "keyword"
        NAME = "name"

    class Outcome(models.TextChoices):
        PENDING = "waiting"
        APPROVED = "approved"
        DECLINED = "declined"

    label = models.CharField(max_length=300)
    facet = models.ForeignKey(Facet, models.PROTECT, related_name="+")
    note = models.TextField("why it is needed", blank=True, max_length=5000)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.INDEXER)
    use_count = models.PositiveIntegerField(
        default=0, help_text="Import count of a keyword, or recording count of a name."
    )
    segment = models.ForeignKey(Segment, models.SET_NULL, null=True, blank=True, related_name="+")
    recordings = models.ManyToManyField(
        Recording, blank=True, related_name="nominations", help_text="The recordings in which it was found."
    )
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    outcome = models.CharField(max_length=10, choices=Outcome, default=Outcome.PENDING)
    term = models.ForeignKey(Term, models.SET_NULL, null=True, blank=True, related_name="+")

    objects = NominationQuerySet.as_manager()

    class Meta:
        ordering = ["origin", "-use_count", "-pk"]

    def __str__(self) -> str:
        return self.label


class TermMerge(models.Model):
    """One merge of `term` into `successor`, with the data needed to undo it."""

    term = models.ForeignKey(Term, models.CASCADE, related_name="merges")
    successor = models.ForeignKey(Term, models.CASCADE, related_name="incoming_merges")
    decision_count = models.PositiveIntegerField()
    undo_data = models.JSONField(help_text="A `MergeUndoData` of `archive.terms.services.merging`.")
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"merge of “{self.term}” into “{self.successor}”"
