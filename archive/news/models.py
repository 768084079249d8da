"""Stories, detected topics, topic subscriptions and stream checkpoints."""

import secrets
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse

from archive.accounts.models import Role, User, Viewer, has_role
from archive.recordings.models import (
    Permission,
    Recording,
    RedactableModel,
    Segment,
    build_permission_filter,
    generate_storage_name,
)


class Topic(models.Model):
    key = models.CharField(max_length=40, unique=True, help_text="The topic's identifier in the detector.")
    title = models.CharField(
        max_length=200, blank=True, help_text="If empty, a name is generated from the stories."
    )
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="+")
    is_retired = models.BooleanField(
        default=False, db_index=True, help_text="The detector assigns no more stories to it."
    )
    revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="Incremented by each manual change, not by jobs."
    )

    def __str__(self) -> str:
        return self.title or f"topic {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("topic", args=[self.pk])


class StoryQuerySet(models.QuerySet["Story"]):
    def visible_to(self, viewer: Viewer) -> Self:
        """Return the stories that `viewer` may read. One with a redacted passage is hidden from non-staff."""
        stories = self.filter(segment__is_story=True)
        if has_role(viewer, Role.ARCHIVIST):
            return stories
        return stories.filter(
            Q(segment__is_redacted=False) | Q(build_permission_filter(viewer, Permission.EDIT)),
            build_permission_filter(viewer),
        )


class Story(RedactableModel):
    """A news segment, with a source and a date."""

    segment = models.OneToOneField(Segment, models.CASCADE, related_name="story")
    recording = models.ForeignKey(Recording, models.CASCADE, related_name="stories")
    key = models.CharField(max_length=64, blank=True, help_text="Hash that identifies a reimported story.")
    source = models.TextField(blank=True)
    url = models.TextField(blank=True)
    day = models.DateField(db_index=True)
    has_date = models.BooleanField(help_text="False if `day` is the import date.")
    excerpt = models.TextField(help_text="The first words, cached so that story lists load no transcript.")
    excerpt_version = models.CharField(
        max_length=60, help_text="The text version from which `excerpt` was copied."
    )

    topic = models.ForeignKey(
        Topic, models.SET_NULL, null=True, blank=True, related_name="stories", db_index=False
    )
    score = models.FloatField(null=True, blank=True)
    is_settled = models.BooleanField(default=False, help_text="Whether it has left the deferral window.")
    is_manually_assigned = models.BooleanField(default=False)
    has_pending_move = models.BooleanField(
        default=False, help_text="A manual move that the detector has not applied yet."
    )
    detection_file_number = models.PositiveIntegerField(
        default=0,
        db_index=True,
        help_text="1-based source file number in the detector's stream; 0 if pending.",
    )
    tracking_file_number = models.PositiveIntegerField(
        default=0,
        db_index=True,
        help_text="1-based source file number in the tracker's stream; 0 if pending.",
    )

    objects = StoryQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "stories"
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=~Q(key=""), name="story_imported_once")
        ]
        indexes = [
            models.Index(
                fields=["has_pending_move"], condition=Q(has_pending_move=True), name="stories_moved"
            ),
            # A covering index for counting a viewer's topics without reading the wide story rows.
            models.Index(fields=["topic", "segment", "recording"], name="stories_by_topic"),
        ]

    def __str__(self) -> str:
        return f"story {self.pk}"


class TopicChange(models.Model):
    """A manual move of `stories` from `source` to `target`, stored for undo. Null means no topic."""

    class Action(models.TextChoices):
        MERGE = "merge"
        SPLIT = "split"
        REMOVE = "remove"
        ADD = "add"

    action = models.CharField(max_length=10, choices=Action)
    source = models.ForeignKey(Topic, models.CASCADE, null=True, blank=True, related_name="+")
    target = models.ForeignKey(Topic, models.CASCADE, null=True, blank=True, related_name="+")
    stories = models.ManyToManyField(Story, related_name="topic_changes")
    redirected_topics = models.ManyToManyField(
        Topic, related_name="+", help_text="For a merge: the topics that had been merged into `source`."
    )
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"change {self.pk}"

    def describe_move(self) -> str:
        return f"{self} ({self.action}{f' by {self.user}' if self.user else ''})"


class TopicSubscription(models.Model):
    """A user's tracked topic, defined by example stories. Pages and the API call it a follow."""

    user = models.ForeignKey(User, models.CASCADE, related_name="subscriptions")
    title = models.CharField(
        max_length=200, blank=True, help_text="If empty, a name is generated from the stories."
    )
    feed_key = models.CharField(max_length=64, unique=True, default=secrets.token_urlsafe)
    judgement_checksum = models.CharField(
        max_length=64, blank=True, help_text="Hash of the judgements that the tracker was trained on."
    )

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.title or f"subscription {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("follow", args=[self.pk])


class SubscriptionMatch(models.Model):
    """A positive decision of the tracker (`FOUND`), or a user's judgement, which jobs never overwrite."""

    class Verdict(models.TextChoices):
        FOUND = "found"
        ON = "on"
        OFF = "off"

    subscription = models.ForeignKey(
        TopicSubscription, models.CASCADE, related_name="matches", db_index=False
    )
    story = models.ForeignKey(Story, models.CASCADE, related_name="matches")
    verdict = models.CharField(max_length=5, choices=Verdict, default=Verdict.FOUND)
    score = models.FloatField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["subscription", "story"], name="one_match_per_story")]

    def __str__(self) -> str:
        return f"{self.story} {self.verdict}"


class StreamCheckpoint(models.Model):
    """The saved state of the detector or the tracker after `file_count` source files."""

    name = models.CharField(max_length=10, unique=True)
    file_count = models.PositiveIntegerField(default=0)
    state = models.FileField(upload_to=generate_storage_name, blank=True)

    def __str__(self) -> str:
        return self.name
