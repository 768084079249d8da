"""The Atom feed of a topic subscription."""

from datetime import UTC, datetime, time
from typing import Any, NamedTuple

from django.contrib.syndication.views import Feed
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import escape

from archive.news.models import Story, TopicSubscription
from archive.news.selectors import story_text, summaries


class FeedContent(NamedTuple):
    subscription: TopicSubscription
    name: str
    stories: list[Story]


def strip_control_characters(text: str) -> str:
    """Replace control characters, which are invalid in XML, with spaces."""
    return "".join(character if character >= " " else " " for character in text)


class SubscriptionFeed(Feed[Story, FeedContent]):
    """Lists the stories that the requester may read, not the subscriber, because a feed URL can be shared."""

    feed_type = Atom1Feed

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> FeedContent:
        subscription = get_object_or_404(TopicSubscription, feed_key=kwargs["key"], user__is_active=True)
        stories = summaries.order_for_display(
            summaries.get_subscription_stories(request.user, [subscription.pk])
        ).reverse()[:50]
        return FeedContent(
            subscription,
            summaries.summarize_subscriptions(request.user, [subscription])[0].name,
            story_text.redact_stories(request.user, stories),
        )

    def title(self, content: FeedContent) -> str:
        return strip_control_characters(content.name) or "Followed topic"

    def link(self, content: FeedContent) -> str:
        return content.subscription.get_absolute_url()

    def items(self, content: FeedContent) -> list[Story]:
        return content.stories

    def item_title(self, item: Story) -> Any:
        return strip_control_characters(story_text.get_headline(item))

    def item_description(self, item: Story) -> str:
        return escape(strip_control_characters(item.excerpt))  # An Atom summary is written as HTML.

    def item_link(self, item: Story) -> str:
        return item.segment.get_absolute_url()

    def item_author_name(self, item: Story) -> str:
        return strip_control_characters(item.source) or "Unknown source"

    def item_updateddate(self, item: Story) -> datetime:
        return datetime.combine(item.day, time(), UTC)
