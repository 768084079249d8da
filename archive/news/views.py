"""The news pages: topic list, topic detail, topic changes and subscriptions."""

from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import Count, F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from archive.accounts.models import Role, has_role
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.exceptions import ConflictError
from archive.core.http import (
    get_selected_ids,
    get_validated_data,
    report_errors_as_messages,
    return_json_errors,
)
from archive.indexing.selectors.assignments import get_assigned_terms
from archive.jobs.models import Job
from archive.news.api import serializers
from archive.news.models import Story, SubscriptionMatch, Topic, TopicChange, TopicSubscription
from archive.news.selectors import story_text, summaries, topics
from archive.news.services import subscriptions
from archive.news.services import topics as topic_services

MAX_NEW_TOPICS = 12
MAX_CANDIDATE_TOPICS = 10
TOPICS_PER_PAGE = 24
STORIES_PER_PAGE = 50
CHANGES_PER_PAGE = 20
STORIES_PER_CHANGE = 3


def redirect_on_error(url_name: str) -> Callable[[Callable[..., HttpResponse]], Callable[..., HttpResponse]]:
    """Decorate a view to show a validation or conflict error as a message, and redirect to `url_name`."""

    def decorator(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
        @wraps(view)
        def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            with report_errors_as_messages(request):
                return view(request, **kwargs)
            return redirect(url_name, **kwargs)

        return wrapper

    return decorator


def build_story_page_context(request: HttpRequest, stories: QuerySet[Story]) -> dict[str, Any]:
    page: Page[Story] = Paginator(stories, STORIES_PER_PAGE).get_page(request.GET.get("page"))
    visible_stories = story_text.redact_stories(request.user, page)
    terms_by_segment = get_assigned_terms(
        request.user, segment__in=[story.segment_id for story in visible_stories]
    )
    return {
        "page": page,
        "stories": [
            (story, story.segment.title, terms_by_segment[story.segment_id]) for story in visible_stories
        ],
    }


@require_safe
@redirect_on_error("topics")
def list_topics(request: HttpRequest) -> HttpResponse:
    viewer, filters = request.user, get_validated_data(serializers.TopicFilterSerializer(data=request.GET))
    query_text, only_new = filters.get("query_text", ""), bool(filters.get("is_new"))
    day: date | None = filters.get("day") or topics.get_default_day(viewer)
    topic_ids = (
        topics.find_topic_ids(viewer, query_text=query_text)
        if query_text
        else topics.find_topic_ids(viewer, day=day, is_new=only_new)
    )
    page = Paginator(topic_ids, TOPICS_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "query_text": query_text,
        "day": day,
        "today": timezone.localdate(),
        "only_new": only_new,
        "page": page,
    }
    context["topics"] = summaries.summarize_topics(viewer, list(page))
    if day and not query_text:
        later_days = (
            Story.objects.visible_to(viewer).filter(day__gt=day).order_by("day").values_list("day", flat=True)
        )
        context |= {
            "previous_day": topics.get_latest_day(viewer, day__lt=day),
            "next_day": later_days.first(),
        }
        if not only_new and page.number == 1:
            new_topic_ids = list(topics.find_topic_ids(viewer, day=day, is_new=True))
            context |= {
                "new_topics": summaries.summarize_topics(viewer, new_topic_ids[:MAX_NEW_TOPICS]),
                "more_new_count": len(new_topic_ids[MAX_NEW_TOPICS:]),
            }
    return render(request, "news/topic_list.html", context)


@never_cache  # The Back button must not restore a form with a stale revision.
@require_safe
@redirect_on_error("topic")
def show_topic(request: HttpRequest, pk: int) -> HttpResponse:
    topic = topics.get_topic_or_404(request.user, pk)
    if topic.pk != pk:
        return redirect(topic)
    context = build_story_page_context(
        request, summaries.order_for_display(topic.stories.visible_to(request.user))
    )
    context["topic"] = summaries.summarize_topics(request.user, [pk])[0]
    user_subscriptions = TopicSubscription.objects.filter(
        user=request.user.pk or 0, matches__verdict=SubscriptionMatch.Verdict.ON, matches__story__topic=topic
    )
    context["user_subscription"] = user_subscriptions.first()
    context["candidate_topics"] = find_candidate_topics(request, excluded_id=pk)
    return render(request, "news/topic_detail.html", context)


def find_candidate_topics(
    request: HttpRequest, excluded_id: int | None = None
) -> list[summaries.TopicSummary]:
    """Return the topics that match an archivist's `q` parameter, as targets of a merge or an addition."""
    if not has_role(request.user, Role.ARCHIVIST):
        return []
    query = get_validated_data(serializers.TopicFilterSerializer(data=request.GET)).get("query_text")
    topic_ids = topics.find_topic_ids(request.user, query_text=query)[:MAX_CANDIDATE_TOPICS] if query else ()
    return summaries.summarize_topics(request.user, [pk for pk in topic_ids if pk != excluded_id])


@require_safe
@redirect_on_error("story-of")
def show_segment_story(request: HttpRequest, segment: int) -> HttpResponse:
    """Redirect to the segment's story on its topic page, or render the story if it has no topic."""
    story = get_object_or_404(Story.objects.visible_to(request.user), segment=segment)
    if story.topic_id:
        return redirect(reverse("topic", args=[story.topic_id], fragment=f"story-{story.pk}"))
    context = build_story_page_context(
        request, summaries.order_for_display(Story.objects.filter(pk=story.pk))
    )
    context |= {"unassigned_story_id": story.pk, "candidate_topics": find_candidate_topics(request)}
    return render(request, "news/topic_detail.html", context)


@require_role(Role.ARCHIVIST)
@require_POST
def change_topic(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    topic = get_object_or_404(Topic, pk=pk)
    with report_errors_as_messages(request):
        topic = apply_topic_form(request, topic)
    topic = topic.merged_into or topic
    return redirect(topic if topic.stories.visible_to(request.user).exists() else "topics")


def apply_topic_form(request: AuthenticatedRequest, topic: Topic) -> Topic:
    """Apply the posted action to `topic`, and return the topic to display next."""
    user, story_ids = request.user, get_selected_ids(request, "stories")
    revision = get_validated_data(serializers.TopicRevisionSerializer(data=request.POST)).get("revision")
    if "into" in request.POST:
        fields = get_validated_data(serializers.MergeSerializer(data=request.POST))
        target = get_object_or_404(Topic, pk=fields["into"])
        topic = topic_services.merge_topics(
            topic, target, user, revision=revision, target_revision=fields.get("into_revision")
        )
        message = "Merged. This topic now has the stories of both."
    elif "split" in request.POST:
        topic = topic_services.split_topic(topic, story_ids, user, revision=revision)
        message = "Split. This is the new topic."
    elif "remove" in request.POST:
        topic_services.remove_stories(topic, story_ids, user, revision=revision)
        message = "Removed from the topic. The stories stay in the archive."
    elif "add" in request.POST:
        topic_services.add_stories(topic, story_ids, user, revision=revision)
        message = "Added to this topic."
    else:
        title = get_validated_data(serializers.TitleSerializer(data=request.POST))["title"]
        try:
            topic_services.rename_topic(topic, title, revision=revision)
        except ConflictError as conflict:
            raise ConflictError(f"{conflict} The name that you entered was “{title}”.") from None
        return topic
    changes_url = reverse("topic-changes", query={"topic": topic.pk})
    messages.success(request, format_html('{} <a href="{}">Undo…</a>', message, changes_url))
    return topic


@never_cache
@require_role(Role.ARCHIVIST)
@require_safe
@redirect_on_error("topic-changes")
def list_changes(request: AuthenticatedRequest) -> HttpResponse:
    filters = get_validated_data(serializers.TopicChangeFilterSerializer(data=request.GET))
    changes = topics.list_topic_changes(**filters).annotate(story_count=Count("stories")).order_by("-pk")
    page = Paginator(changes, CHANGES_PER_PAGE).get_page(request.GET.get("page"))
    topic_ids = {pk for change in page for pk in (change.source_id, change.target_id) if pk}
    names = dict(Topic.objects.filter(pk__in=topic_ids).exclude(title="").values_list("pk", "title"))
    names |= {
        summary.id: summary.name for summary in summaries.summarize_topics(request.user, list(topic_ids))
    }
    rows = []
    for change in page:
        stories = story_text.redact_stories(
            request.user, summaries.order_for_display(change.stories.all())[:STORIES_PER_CHANGE]
        )
        rows.append(
            {
                "change": change,
                "source_name": names.get(change.source_id or 0),
                "target_name": names.get(change.target_id or 0),
                "stories": [(story.segment_id, story_text.get_headline(story)) for story in stories],
            }
        )
    return render(
        request, "news/topic_change_list.html", {"page": page, "rows": rows, "is_filtered": bool(filters)}
    )


@require_role(Role.ARCHIVIST)
@require_POST
def undo_change(request: HttpRequest, pk: int) -> HttpResponse:
    change = get_object_or_404(TopicChange, pk=pk)
    with report_errors_as_messages(request):
        topic_services.undo_change(change)
        messages.success(request, f"Undone: {change.describe_move()}.")
        if change.source and change.source.stories.visible_to(request.user).exists():
            return redirect(change.source)
    return redirect("topic-changes")


@require_role(Role.SEARCHER)
@redirect_on_error("follows")
def list_or_create_subscriptions(request: AuthenticatedRequest) -> HttpResponse:
    if request.method == "POST":
        story_ids = get_selected_ids(request, "stories")
        if not story_ids and (topic_id := request.POST.get("topic", "")).isdecimal():
            topic_stories = topics.get_topic_or_404(request.user, int(topic_id)).stories.visible_to(
                request.user
            )
            story_ids = list(
                topic_stories.order_by("-day").values_list("pk", flat=True)[: subscriptions.MAX_EXAMPLES]
            )
        return redirect(subscriptions.create_subscription(request.user, story_ids))
    page = Paginator(request.user.subscriptions.all(), TOPICS_PER_PAGE).get_page(request.GET.get("page"))
    return render(
        request,
        "news/subscription_list.html",
        {"page": page, "subscriptions": summaries.summarize_subscriptions(request.user, page)},
    )


@require_role(Role.SEARCHER)
@redirect_on_error("follow")
@return_json_errors
def show_or_update_subscription(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    subscription = get_object_or_404(request.user.subscriptions, pk=pk)
    if "stop" in request.POST:
        subscription.delete()
        return redirect("follows")
    if "title" in request.POST:
        subscriptions.rename_subscription(
            subscription, **get_validated_data(serializers.TitleSerializer(data=request.POST))
        )
        return redirect(subscription)
    if request.method == "POST":
        subscriptions.record_judgement(
            subscription, **get_validated_data(serializers.JudgementSerializer(data=request.POST))
        )
        return redirect(request.get_full_path())
    show_off_topic = "off" in request.GET
    if show_off_topic:
        stories = Story.objects.visible_to(request.user).filter(
            matches__subscription=subscription, matches__verdict=SubscriptionMatch.Verdict.OFF
        )
    else:
        stories = summaries.get_subscription_stories(request.user, [subscription.pk])
    context = build_story_page_context(
        request, summaries.order_for_display(stories.annotate(verdict=F("matches__verdict"))).reverse()
    ) | {
        "subscription": subscription,
        "topic": summaries.summarize_subscriptions(request.user, [subscription])[0],
        "show_off_topic": show_off_topic,
        "judgement_count": subscription.matches.exclude(verdict=SubscriptionMatch.Verdict.FOUND).count(),
        "is_tracking": Job.objects.filter_active().filter(kind="track").exists(),
    }
    return render(request, "news/subscription_detail.html", context)
