"""An archivist's changes to topics, and their undo. Jobs never revert them, and the detector applies them.

Each function takes the topic's `revision` as last read, and raises `ConflictError` if it is stale.
"""

import uuid
from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.news.models import Story, Topic, TopicChange
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording

Action = TopicChange.Action


@transaction.atomic
def rename_topic(topic: Topic, title: str, *, revision: int | None = None) -> None:
    lock_topics(topic)
    check_revision(topic, revision)
    topic.title = title
    topic.save(update_fields=["title"])
    increment_revisions(topic)


@transaction.atomic
def merge_topics(
    source: Topic,
    target: Topic,
    user: User | None = None,
    *,
    revision: int | None = None,
    target_revision: int | None = None,
) -> Topic:
    """Move every story of `source` to `target`, and redirect the URL of `source`. Return the target."""
    if target_revision is None:
        target = target.merged_into or target
    lock_topics(source, target)
    check_revision(source, revision)
    check_revision(target, target_revision, "The other topic")
    if target == source:
        raise ValidationError("Select another topic to merge this one into.")
    change = apply_change(Action.MERGE, source.stories.all(), source, target, user)
    change.redirected_topics.set(redirect_topic(source, target))
    return target


@transaction.atomic
def split_topic(
    topic: Topic, story_ids: Collection[int], user: User | None = None, *, revision: int | None = None
) -> Topic:
    """Move the stories in `story_ids` to a new topic, and return it."""
    lock_topics(topic)
    check_revision(topic, revision)
    selected_stories = select_topic_stories(topic, story_ids)
    if selected_stories.count() == topic.stories.count():
        raise ValidationError("Leave at least one story in this topic.")
    new_topic = Topic.objects.create(key=uuid.uuid4().hex)
    apply_change(Action.SPLIT, selected_stories, topic, new_topic, user)
    assign_stories(topic.stories.all(), topic)  # Otherwise the detector could join the two topics again.
    return new_topic


@transaction.atomic
def remove_stories(
    topic: Topic, story_ids: Collection[int], user: User | None = None, *, revision: int | None = None
) -> None:
    """Leave the stories in `story_ids` in the archive, without a topic."""
    lock_topics(topic)
    check_revision(topic, revision)
    apply_change(Action.REMOVE, select_topic_stories(topic, story_ids), topic, None, user)


@transaction.atomic
def add_stories(
    topic: Topic, story_ids: Collection[int], user: User | None = None, *, revision: int | None = None
) -> None:
    """Assign the stories in `story_ids`, which must have no topic, to `topic`."""
    lock_topics(topic)
    check_revision(topic, revision)
    selected_stories = Story.objects.filter(pk__in=story_ids, segment__is_story=True)
    topic_ids = list(selected_stories.select_for_update(of=["self"]).values_list("topic", flat=True))
    if not story_ids or len(topic_ids) != len(set(story_ids)):
        raise ValidationError("Select one or more existing stories.")
    if any(topic_ids):
        raise ConflictError("A selected story is already in a topic. Remove it from that topic first.")
    apply_change(Action.ADD, selected_stories, None, topic, user)


@transaction.atomic
def undo_change(change: TopicChange) -> None:
    """Move the stories of `change` back. Stories that joined its target later stay there.

    Raises `ConflictError` if it is already undone, or if a later change must be undone first.
    """
    lock_topics(change.source, change.target)
    change.refresh_from_db()
    if change.undone_at:
        raise ConflictError("This change has already been undone.")
    if blocking_change := find_blocking_change(change):
        raise ConflictError(f"Undo the later change first: {blocking_change.describe_move()}.")
    source, target = change.source, change.target
    if source and change.action == Action.MERGE:
        Topic.objects.filter(pk=source.pk).update(merged_into=None)
        change.redirected_topics.filter(merged_into=target).update(merged_into=source)
    elif source:
        source = source.merged_into or source
    assign_stories(Story.objects.filter(topic_changes=change), source)
    if source and target and change.action == Action.SPLIT and not target.stories.exists():
        redirect_topic(target, source)
    increment_revisions(source, target)
    change.undone_at = timezone.now()
    change.save(update_fields=["undone_at"])


def find_blocking_change(change: TopicChange) -> TopicChange | None:
    """Return the latest active change that moved one of the same stories, or merged its source topic."""
    is_blocking = Q(stories__in=change.stories.all())
    if change.source_id:
        is_blocking |= Q(action=Action.MERGE, source=change.source_id)
    return TopicChange.objects.filter(is_blocking, pk__gt=change.pk, undone_at=None).first()


def lock_topics(*topics: Topic | None) -> None:
    """Lock and refresh `topics`, in id order so that concurrent merges cannot deadlock."""
    for topic in sorted(filter(None, topics), key=lambda topic: topic.pk):
        try:
            topic.refresh_from_db(from_queryset=Topic.objects.select_for_update())
        except Topic.DoesNotExist:
            raise ConflictError("This topic no longer exists.") from None


def check_revision(topic: Topic, expected_revision: int | None, subject: str = "This topic") -> None:
    if topic.merged_into_id:
        raise ConflictError(f"{subject} has been merged into another, so nothing was changed.")
    if expected_revision not in (None, topic.revision):
        raise ConflictError(f"{subject} was changed after you opened it, so nothing was changed.")
    if not topic.stories.filter(segment__is_story=True).exists():
        raise ConflictError(f"{subject} no longer has any stories, so nothing was changed.")


def increment_revisions(*topics: Topic | None) -> None:
    for topic in filter(None, topics):
        Topic.objects.filter(pk=topic.pk).update(revision=F("revision") + 1)
        topic.refresh_from_db()


def select_topic_stories(topic: Topic, story_ids: Collection[int]) -> QuerySet[Story]:
    selected_stories = topic.stories.filter(pk__in=story_ids)
    if not story_ids or selected_stories.count() != len(set(story_ids)):
        raise ValidationError("Select some stories of this topic.")
    return selected_stories


def redirect_topic(source: Topic, target: Topic) -> list[int]:
    """Point `source`, and the topics that pointed to it, to `target`. Return the ids of the latter."""
    redirected_ids = list(Topic.objects.filter(merged_into=source).values_list("pk", flat=True))
    Topic.objects.filter(pk__in=[source.pk, *redirected_ids]).update(merged_into=target)
    return redirected_ids


def apply_change(
    action: str, stories: QuerySet[Story], source: Topic | None, target: Topic | None, user: User | None
) -> TopicChange:
    """Move `stories` from `source` to `target`, and record the move for undo."""
    change = TopicChange.objects.create(action=action, source=source, target=target, user=user)
    change.stories.set(stories)
    assign_stories(Story.objects.filter(topic_changes=change), target)
    increment_revisions(source, target)
    return change


def assign_stories(stories: QuerySet[Story], topic: Topic | None) -> None:
    unpinned_stories = stories.filter(segment__automatic=True, segment__pinned=False)
    for recording in Recording.objects.filter(pk__in=unpinned_stories.values("recording")).order_by("pk"):
        with lock_for_update(recording):  # Segmenting the broadcast again would delete the assigned story.
            recording.segments.filter(pk__in=unpinned_stories.values("segment")).update(pinned=True)
    stories.update(topic=topic, is_settled=True, is_manually_assigned=True, has_pending_move=True)
