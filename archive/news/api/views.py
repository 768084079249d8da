"""API endpoints of stories, topics and subscriptions."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.permissions import AllowAny, IsAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response

from archive.accounts.permissions import IsArchivist, ReadOnly, get_authenticated_user
from archive.accounts.services import get_site_url
from archive.core.http import get_validated_data
from archive.news.api import serializers
from archive.news.models import Story, Topic, TopicChange, TopicSubscription
from archive.news.selectors import story_text, summaries, topics
from archive.news.services import subscriptions
from archive.news.services import topics as topic_services


class StoryListView(generics.GenericAPIView[Story]):
    """List stories by date, optionally filtered by topic, day or followed topic."""

    permission_classes = [AllowAny]
    serializer_class = serializers.StorySerializer

    @extend_schema(
        parameters=[serializers.StoryFilterSerializer], responses=serializers.StorySerializer(many=True)
    )
    def get(self, request: Request) -> Response:
        filters = get_validated_data(serializers.StoryFilterSerializer(data=request.query_params))
        stories = Story.objects.visible_to(request.user)
        if "follow" in filters:
            subscription = get_object_or_404(
                TopicSubscription, user=request.user.pk or 0, pk=filters.pop("follow")
            )
            stories = summaries.get_subscription_stories(request.user, [subscription.pk])
        rows = self.paginate_queryset(summaries.order_for_display(stories.filter(**filters))) or ()
        page = story_text.redact_stories(request.user, rows)
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class TopicBaseView(generics.GenericAPIView[Any]):
    permission_classes = [ReadOnly | IsArchivist]
    serializer_class = serializers.TopicSerializer

    def get_topic_for_write(self) -> Topic:
        """Return the topic without resolving a merge, so that a write to a merged topic gets 409."""
        return get_object_or_404(Topic, pk=self.kwargs["pk"])

    def build_topic_response(self, topic: Topic, status: int = 200) -> Response:
        [summary] = summaries.summarize_topics(self.request.user, [topic.pk])
        return Response(self.get_serializer(summary).data, status)


class TopicListView(TopicBaseView):
    """List detected topics, each summarized from the stories that you may read."""

    @extend_schema(
        operation_id="topics_list",
        parameters=[serializers.TopicFilterSerializer],
        responses=serializers.TopicSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        filters = get_validated_data(serializers.TopicFilterSerializer(data=request.query_params))
        if filters.get("is_new") is not None:
            filters.setdefault("day", topics.get_default_day(request.user))
        page = self.paginate_queryset(topics.find_topic_ids(request.user, **filters)) or []
        return self.get_paginated_response(
            self.get_serializer(summaries.summarize_topics(request.user, page), many=True).data
        )


class TopicDetailView(TopicBaseView):
    """Retrieve or rename a topic."""

    def get(self, request: Request, pk: int) -> Response:
        return self.build_topic_response(topics.get_topic_or_404(request.user, pk))

    @extend_schema(request=serializers.TopicTitleSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        topic = self.get_topic_for_write()
        topic_services.rename_topic(
            topic, **get_validated_data(serializers.TopicTitleSerializer(data=request.data))
        )
        return self.build_topic_response(topic)


class TopicMergeView(TopicBaseView):
    """Merge this topic into another, and return the target topic."""

    @extend_schema(request=serializers.MergeSerializer)
    def post(self, request: Request, pk: int) -> Response:
        fields = get_validated_data(serializers.MergeSerializer(data=request.data))
        target = topic_services.merge_topics(
            self.get_topic_for_write(),
            get_object_or_404(Topic, pk=fields["into"]),
            get_authenticated_user(request),
            revision=fields.get("revision"),
            target_revision=fields.get("into_revision"),
        )
        return self.build_topic_response(target)


class TopicSplitView(TopicBaseView):
    """Move some of this topic's stories to a new topic."""

    @extend_schema(request=serializers.TopicStoriesSerializer, responses={201: serializers.TopicSerializer})
    def post(self, request: Request, pk: int) -> Response:
        fields = get_validated_data(serializers.TopicStoriesSerializer(data=request.data))
        return self.build_topic_response(
            topic_services.split_topic(
                self.get_topic_for_write(), user=get_authenticated_user(request), **fields
            ),
            201,
        )


class TopicRemoveStoriesView(TopicBaseView):
    """Remove stories from this topic. They stay in the archive."""

    @extend_schema(request=serializers.TopicStoriesSerializer, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        fields = get_validated_data(serializers.TopicStoriesSerializer(data=request.data))
        topic_services.remove_stories(
            self.get_topic_for_write(), user=get_authenticated_user(request), **fields
        )
        return Response(status=204)


class TopicAddStoriesView(TopicBaseView):
    """Add stories that have no topic to this one."""

    @extend_schema(request=serializers.TopicStoriesSerializer)
    def post(self, request: Request, pk: int) -> Response:
        topic = self.get_topic_for_write()
        fields = get_validated_data(serializers.TopicStoriesSerializer(data=request.data))
        topic_services.add_stories(topic, user=get_authenticated_user(request), **fields)
        return self.build_topic_response(topic)


class TopicChangeBaseView(generics.GenericAPIView[TopicChange]):
    permission_classes = [IsArchivist]
    serializer_class = serializers.TopicChangeSerializer
    queryset = TopicChange.objects.all()


class TopicChangeListView(TopicChangeBaseView):
    """List merges, splits, removals and additions, latest first."""

    @extend_schema(
        parameters=[serializers.TopicChangeFilterSerializer],
        responses=serializers.TopicChangeSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        filters = get_validated_data(serializers.TopicChangeFilterSerializer(data=request.query_params))
        page = self.paginate_queryset(topics.list_topic_changes(**filters).prefetch_related("stories"))
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


class TopicChangeUndoView(TopicChangeBaseView):
    """Undo a change. A 409 response names a later change that must be undone first."""

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        topic_services.undo_change(change := self.get_object())
        return Response(self.get_serializer(change).data)


class SubscriptionBaseView(generics.GenericAPIView[Any]):
    permission_classes = [IsAuthenticated]
    serializer_class = serializers.SubscriptionSerializer
    queryset = TopicSubscription.objects.none()

    def get_queryset(self) -> QuerySet[TopicSubscription]:
        return get_authenticated_user(self.request).subscriptions.all()

    def serialize_subscriptions(self, instances: Sequence[TopicSubscription]) -> Any:
        feed_urls = {
            subscription.pk: get_site_url(self.request) + reverse("feed", args=[subscription.feed_key])
            for subscription in instances
        }
        return self.get_serializer(
            summaries.summarize_subscriptions(self.request.user, instances),
            many=True,
            context={"feed_urls": feed_urls},
        ).data


class SubscriptionListView(SubscriptionBaseView):
    """List the topics that you follow, or follow one from example stories."""

    @extend_schema(operation_id="follows_list", responses=serializers.SubscriptionSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.get_paginated_response(
            self.serialize_subscriptions(self.paginate_queryset(self.get_queryset()) or [])
        )

    @extend_schema(
        request=serializers.SubscriptionCreateSerializer, responses={201: serializers.SubscriptionSerializer}
    )
    def post(self, request: Request) -> Response:
        subscription = subscriptions.create_subscription(
            get_authenticated_user(request),
            **get_validated_data(serializers.SubscriptionCreateSerializer(data=request.data)),
        )
        return Response(self.serialize_subscriptions([subscription])[0], 201)


class SubscriptionDetailView(SubscriptionBaseView, generics.DestroyAPIView[TopicSubscription]):
    """Retrieve, rename or delete a followed topic. `stories/?follow=ID` lists its matches."""

    def get(self, request: Request, pk: int) -> Response:
        return Response(self.serialize_subscriptions([self.get_object()])[0])

    @extend_schema(request=serializers.TitleSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        subscriptions.rename_subscription(
            self.get_object(), **get_validated_data(serializers.TitleSerializer(data=request.data))
        )
        return self.get(request, pk)


class SubscriptionJudgementView(SubscriptionBaseView):
    """Mark a story as on or off topic. The tracker is then retrained."""

    @extend_schema(request=serializers.JudgementSerializer, responses={204: None})
    def post(self, request: Request, pk: int) -> Response:
        subscriptions.record_judgement(
            self.get_object(), **get_validated_data(serializers.JudgementSerializer(data=request.data))
        )
        return Response(status=204)
