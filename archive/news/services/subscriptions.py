"""Creates topic subscriptions from example stories, and records relevance judgements."""

from collections.abc import Collection

from django.core.exceptions import ValidationError
from django.db import transaction

from archive.accounts.models import User
from archive.news.models import Story, SubscriptionMatch, TopicSubscription
from archive.recordings import pipeline

Verdict = SubscriptionMatch.Verdict

MAX_SUBSCRIPTIONS = 500
MAX_EXAMPLES = 16  # The limit of the TDT evaluation plan.


@transaction.atomic
def create_subscription(user: User, story_ids: Collection[int], title: str = "") -> TopicSubscription:
    """Create a subscription whose examples are the latest `MAX_EXAMPLES` of `story_ids`."""
    if user.subscriptions.count() >= MAX_SUBSCRIPTIONS:
        raise ValidationError(f"You already follow {MAX_SUBSCRIPTIONS} topics. Stop following one first.")
    examples = Story.objects.visible_to(user).filter(pk__in=story_ids).order_by("-day", "-pk")
    if not story_ids or examples.count() != len(set(story_ids)):
        raise ValidationError("Select one or more stories to follow.")
    subscription = user.subscriptions.create(title=title)
    SubscriptionMatch.objects.bulk_create(
        SubscriptionMatch(subscription=subscription, story=story, verdict=Verdict.ON)
        for story in examples[:MAX_EXAMPLES]
    )
    pipeline.on_subscription_changed()
    return subscription


def rename_subscription(subscription: TopicSubscription, title: str) -> None:
    subscription.title = title
    subscription.save(update_fields=["title"])


@transaction.atomic
def record_judgement(subscription: TopicSubscription, story_id: int, *, on_topic: bool) -> None:
    """Mark a story as on or off topic, and enqueue tracking. At least one on-topic story must remain."""
    if not Story.objects.visible_to(subscription.user).filter(pk=story_id).exists():
        raise ValidationError(f"Story {story_id} was not found.")
    if not on_topic and not subscription.matches.filter(verdict=Verdict.ON).exclude(story=story_id).exists():
        raise ValidationError("That is the only example. Mark another story as on topic first.")
    verdict = Verdict.ON if on_topic else Verdict.OFF
    subscription.matches.update_or_create(story_id=story_id, defaults={"verdict": verdict})
    pipeline.on_subscription_changed()
