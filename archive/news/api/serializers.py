"""Serializers of stories, topics and subscriptions. The HTML views validate their input with them too."""

from typing import Any

from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers

from archive.news.models import Story, TopicChange
from archive.news.selectors import story_text
from archive.news.selectors.summaries import TopicSummary


class IdField(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=2**62, **options)


class StorySerializer(serializers.ModelSerializer[Story]):
    title = serializers.SerializerMethodField()
    date = serializers.SerializerMethodField()
    page = serializers.CharField(source="segment.get_absolute_url")
    source_id = serializers.CharField(source="segment.source_id")
    opening = serializers.CharField(source="excerpt", help_text="The first words of the story.")
    settled = serializers.BooleanField(
        source="is_settled", required=False, help_text="Whether the story has left the deferral window."
    )

    class Meta:
        model = Story
        fields = [
            "id",
            "source_id",
            "recording",
            "segment",
            "page",
            "url",
            "title",
            "opening",
            "source",
            "date",
            "topic",
            "settled",
        ]

    def get_title(self, story: Story) -> str:
        return story_text.get_headline(story)

    def get_date(self, story: Story) -> str | None:
        return story.day.isoformat() if story.has_date else None


class DaySerializer(serializers.Serializer[Any]):
    date = serializers.DateField()
    stories = serializers.IntegerField()


class TopicSummarySerializer(serializers.Serializer[TopicSummary]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    count = serializers.SerializerMethodField()
    first_story = StorySerializer(allow_null=True)
    sources = serializers.ListField(child=serializers.CharField())
    timeline = DaySerializer(many=True)

    def get_count(self, summary: TopicSummary) -> int:
        return len(summary.days)


class TopicSerializer(TopicSummarySerializer):
    provisional = serializers.BooleanField(
        source="is_provisional", help_text="All its stories are still in the deferral window."
    )
    retired = serializers.BooleanField(source="is_retired")
    revision = serializers.IntegerField(help_text="Incremented by each manual change.")


class TopicChangeSerializer(serializers.ModelSerializer[TopicChange]):
    user = serializers.CharField(allow_null=True, read_only=True)

    class Meta:
        model = TopicChange
        fields = ["id", "action", "source", "target", "stories", "user", "created_at", "undone_at"]
        read_only_fields = fields


@extend_schema_serializer(component_name="Follow")
class SubscriptionSerializer(TopicSummarySerializer):
    feed = serializers.SerializerMethodField()

    def get_feed(self, summary: TopicSummary) -> str:
        return self.context["feed_urls"][summary.id]


class TopicFilterSerializer(serializers.Serializer[Any]):
    q = serializers.CharField(
        source="query_text",
        required=False,
        allow_blank=True,
        max_length=200,
        help_text="A search query, matched against stories and titles.",
    )
    day = serializers.DateField(
        required=False, help_text="Topics with a story in the two weeks up to this day."
    )
    new = serializers.BooleanField(
        source="is_new",
        required=False,
        allow_null=True,
        help_text="True: topics that started on `day` (default: the latest). False: older topics.",
    )


class StoryFilterSerializer(serializers.Serializer[Any]):
    topic = IdField(required=False)
    follow = IdField(required=False)
    day = serializers.DateField(required=False)


class TitleSerializer(serializers.Serializer[Any]):
    title = serializers.CharField(
        allow_blank=True, max_length=200, help_text="If empty, a name is generated from the stories."
    )


class TopicChangeFilterSerializer(serializers.Serializer[Any]):
    topic = IdField(source="topic_id", required=False, help_text="Only changes from or to this topic.")


class TopicRevisionSerializer(serializers.Serializer[Any]):
    revision = serializers.IntegerField(
        required=False, min_value=0, help_text="The topic's revision as last read. A stale one gives 409."
    )


class TopicTitleSerializer(TitleSerializer, TopicRevisionSerializer):
    pass


class MergeSerializer(TopicRevisionSerializer):
    into = IdField()
    into_revision = serializers.IntegerField(
        required=False, min_value=0, help_text="The revision of `into` as last read."
    )


class StoriesSerializer(serializers.Serializer[Any]):
    stories = serializers.ListField(source="story_ids", child=IdField(), min_length=1, max_length=5_000)


class TopicStoriesSerializer(StoriesSerializer, TopicRevisionSerializer):
    pass


@extend_schema_serializer(component_name="NewFollow")
class SubscriptionCreateSerializer(StoriesSerializer):
    title = serializers.CharField(required=False, allow_blank=True, max_length=200)


class JudgementSerializer(serializers.Serializer[Any]):
    story = IdField(source="story_id")
    on_topic = serializers.BooleanField()
