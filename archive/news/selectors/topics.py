"""Selects topics by date or by text query, and lists topic changes."""

import re
from datetime import date, timedelta

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404

from archive.accounts.models import Viewer
from archive.news.models import Story, Topic, TopicChange
from archive.news.selectors import story_text
from archive.search.searcher import search_news_segments

ACTIVE_TOPIC_WINDOW = timedelta(days=14)
MAX_MATCHING_STORIES = 1000  # A query with more matches does not discriminate between topics.


def find_topic_ids(
    viewer: Viewer, *, day: date | None = None, is_new: bool | None = None, query_text: str = ""
) -> QuerySet[Story, int]:
    """Return the ids of matching topics, by descending number of matching stories; without filters, by id.

    `day` selects topics with a story in the `ACTIVE_TOPIC_WINDOW` that ends on it. If `is_new` is True, only
    topics that started on `day` are returned, and if False, only older ones. `query_text` is matched against
    stories and titles.
    """
    visible_stories = stories = Story.objects.visible_to(viewer).exclude(topic=None)
    if day:
        has_earlier_story = Exists(visible_stories.filter(topic=OuterRef("topic"), day__lt=day))
        stories = stories.filter(
            day__range=(
                day if is_new else max(day, date.min + ACTIVE_TOPIC_WINDOW) - ACTIVE_TOPIC_WINDOW,
                day,
            )
        )
        if is_new is not None:
            stories = stories.filter(~has_earlier_story if is_new else has_earlier_story)
    if query_text:
        candidate_ids = stories.values_list("segment", flat=True) if day else None
        segment_ids = search_news_segments(viewer, query_text, MAX_MATCHING_STORIES, candidate_ids)
        stories = stories.filter(
            Q(segment__in=segment_ids) | Q(topic__in=find_topics_by_title(viewer, query_text))
        )
    if not day and not query_text:
        return stories.order_by("-topic").values_list("topic", flat=True).distinct()
    story_counts = stories.values("topic").annotate(count=Count("pk"), last_day=Max("day"))
    return story_counts.order_by("-count", "-last_day", "-topic").values_list("topic", flat=True)


def find_topics_by_title(viewer: Viewer, query: str) -> list[int]:
    """Return the ids of topics whose title, as `viewer` sees it, has each query word as a word prefix."""
    patterns = [f"(^|[^a-z]){re.escape(word)}" for word in query.split()]
    topics = Topic.objects.exclude(title="")
    for pattern in patterns:
        topics = topics.filter(title__iregex=pattern)
    # A match on a masked word would confirm a restricted name.
    titles = story_text.redact_titles(viewer, dict(topics.values_list("pk", "title")), "topic")
    return [
        pk
        for pk, title in titles.items()
        if all(re.search(pattern, title, re.IGNORECASE) for pattern in patterns)
    ]


def list_topic_changes(topic_id: int | None = None) -> QuerySet[TopicChange]:
    """Return the changes, latest first, optionally only those from or to `topic_id`."""
    changes = TopicChange.objects.select_related("user")
    return changes.filter(Q(source=topic_id) | Q(target=topic_id)) if topic_id else changes


def get_latest_day(viewer: Viewer, **story_filters: object) -> date | None:
    stories = Story.objects.visible_to(viewer).filter(**story_filters)
    return stories.order_by("-day").values_list("day", flat=True).first()


def get_default_day(viewer: Viewer) -> date | None:
    """Return the day of the latest dated story or, if no story has a date, the latest import day."""
    return get_latest_day(viewer, has_date=True) or get_latest_day(viewer)


def get_topic_or_404(viewer: Viewer, pk: int) -> Topic:
    """Return the topic or its merge target. Raises `Http404` if `viewer` may read none of its stories."""
    topic = get_object_or_404(Topic, pk=pk)
    topic = topic.merged_into or topic
    if not topic.stories.visible_to(viewer).exists():
        raise Http404
    return topic
