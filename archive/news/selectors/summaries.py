"""Names, counts and timelines of topics, computed from only the stories that the viewer may read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import QuerySet

from archive.accounts.models import Viewer
from archive.news.models import Story, StoryQuerySet, SubscriptionMatch, Topic, TopicSubscription
from archive.news.selectors import story_text

NAMING_SAMPLE_SIZE = 8  # Stories, sampled evenly over a topic's history.
TIMELINE_BAR_COUNT = 60


class TimelineBar(NamedTuple):
    """A rectangle in a 600 × 40 SVG view box."""

    x: int
    y: int
    height: int


@dataclass
class TopicSummary:
    id: int
    title: str
    days: list[date]  # One per story, ascending.
    sources: list[str]  # By descending frequency.
    sample_stories: list[Story]  # Chronological, including the first and the last story.
    is_provisional: bool = False
    is_retired: bool = False
    revision: int = 0

    @cached_property
    def name(self) -> str:
        from tdt.naming import name_topic

        return self.title or name_topic(
            [story_text.build_tdt_story(story, story.excerpt) for story in self.sample_stories]
        )

    @property
    def first_story(self) -> Story | None:
        return next(iter(self.sample_stories), None)

    @property
    def timeline(self) -> list[dict[str, Any]]:
        return [{"date": day, "stories": count} for day, count in Counter(self.days).items()]

    @property
    def bars(self) -> list[TimelineBar]:
        """The histogram of stories by date, in up to `TIMELINE_BAR_COUNT` bins."""
        day_span = (self.days[-1] - self.days[0]).days or 1
        counts = Counter(
            (day - self.days[0]).days * (TIMELINE_BAR_COUNT - 1) // day_span for day in self.days
        )
        heights = {
            bin_index: max(4, 40 * count // max(3, *counts.values())) for bin_index, count in counts.items()
        }
        return [TimelineBar(bin_index * 10, 40 - height, height) for bin_index, height in heights.items()]


def order_for_display(stories: QuerySet[Story]) -> QuerySet[Story]:
    return stories.select_related("segment", "recording").order_by("day", "pk")


def sample_evenly(rows: list[Any]) -> list[Any]:
    if len(rows) <= NAMING_SAMPLE_SIZE:
        return rows
    return [rows[step * (len(rows) - 1) // (NAMING_SAMPLE_SIZE - 1)] for step in range(NAMING_SAMPLE_SIZE)]


def build_summaries(
    viewer: Viewer, titles: dict[int, str], stories: QuerySet[Story], group_field: str
) -> list[TopicSummary]:
    """Return one summary per key of `titles`, from the stories whose `group_field` equals that key."""
    rows_by_group = defaultdict(list)
    columns = (group_field, "pk", "day", "source", "is_settled", "recording_id")
    for row in stories.order_by("day", "pk").values_list(*columns, named=True):
        rows_by_group[row[0]].append(row)
    sample_ids = {pk: [row.pk for row in sample_evenly(rows_by_group[pk])] for pk in titles}
    sample_stories = order_for_display(
        Story.objects.filter(pk__in=[pk for sample in sample_ids.values() for pk in sample])
    )
    stories_by_id = {story.pk: story for story in story_text.redact_stories(viewer, sample_stories)}
    redactors = story_text.load_story_redactors(viewer, stories)

    def list_sources(rows: list[Any]) -> list[str]:
        counts = Counter(
            redactors[row.recording_id].redact_text(row.source)
            if row.recording_id in redactors
            else row.source
            for row in rows
        )
        return [source for source, _ in counts.most_common() if source]

    return [
        TopicSummary(
            id=pk,
            title=title,
            days=[row.day for row in rows_by_group[pk]],
            sources=list_sources(rows_by_group[pk]),
            sample_stories=[
                stories_by_id[story_id] for story_id in sample_ids[pk] if story_id in stories_by_id
            ],
            is_provisional=not any(row.is_settled for row in rows_by_group[pk]),
        )
        for pk, title in story_text.redact_titles(viewer, titles, group_field).items()
    ]


def summarize_topics(viewer: Viewer, topic_ids: Sequence[int]) -> list[TopicSummary]:
    """Return summaries in the order of `topic_ids`, omitting topics with no story visible to `viewer`."""
    topics = Topic.objects.in_bulk(topic_ids)
    titles = {pk: topics[pk].title for pk in topic_ids if pk in topics}
    summaries = build_summaries(
        viewer, titles, Story.objects.visible_to(viewer).filter(topic__in=topic_ids), "topic"
    )
    for summary in summaries:
        summary.is_retired, summary.revision = topics[summary.id].is_retired, topics[summary.id].revision
    return [summary for summary in summaries if summary.days]


def get_subscription_stories(viewer: Viewer, subscription_ids: Collection[int]) -> StoryQuerySet:
    """Return the stories that were matched to these subscriptions or judged on topic."""
    verdicts = [SubscriptionMatch.Verdict.FOUND, SubscriptionMatch.Verdict.ON]
    return Story.objects.visible_to(viewer).filter(
        matches__verdict__in=verdicts, matches__subscription__in=subscription_ids
    )


def summarize_subscriptions(viewer: Viewer, subscriptions: Iterable[TopicSubscription]) -> list[TopicSummary]:
    titles = {subscription.pk: subscription.title for subscription in subscriptions}
    return build_summaries(
        viewer,
        titles,
        get_subscription_stories(viewer, titles),
        "matches__subscription",
    )
