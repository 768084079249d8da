"""Restricted names in stories, topics, subscriptions and feeds."""

import pytest

from archive.formats.documents import StoryDocument
from archive.news.models import Story, Topic
from archive.news.selectors import story_text
from archive.news.services import subscriptions, topics
from archive.recordings.services.restrictions import create_name_restriction, delete_name_restriction
from archive.search.index.sync import sync_index
from tests.archive.news.factories import store_stories
from tests.support.factories import make_client

pytestmark = pytest.mark.django_db
URL = "https://example.org/1998/ida-quillfeather-rescued"


def create_story_topic():
    text = "Ida Quillfeather was rescued from the river."
    document = StoryDocument(URL, text, "Quillfeather rescued", "1998-03-02", "Quillfeather Post", url=URL)
    recording = store_stories([document])
    recording.stories.update(topic=(topic := Topic.objects.create(key="rescue")))
    return recording, topic


def list_leaking_urls(client, topic, subscription):
    urls = [
        *("/news/", "/news/following/", "/api/v1/stories/", "/api/v1/topics/", "/api/v1/follows/"),
        *(topic.get_absolute_url(), subscription.get_absolute_url(), f"/news/feeds/{subscription.feed_key}/"),
    ]
    responses = {url: client.get(url) for url in urls}
    assert {response.status_code for response in responses.values()} == {200}
    return [url for url, response in responses.items() if "quillfeather" in response.text.lower()]


@pytest.mark.parametrize("title", ["", "The Quillfeather rescue"])
@pytest.mark.parametrize("scope", ["recording", "archive"])
def test_name_restriction_is_applied_and_removed_without_jobs(searcher, archivist, title, scope):
    recording, topic = create_story_topic()
    topics.rename_topic(topic, title)
    subscription = subscriptions.create_subscription(searcher, [Story.objects.get().pk], title)
    client = make_client(searcher)
    urls_with_name = list_leaking_urls(client, topic, subscription)
    assert len(urls_with_name) == 8
    scope_arguments = {"recording": recording} if scope == "recording" else {}
    rule = create_name_restriction("Ida Quillfeather", archivist, **scope_arguments)
    assert list_leaking_urls(client, topic, subscription) == []
    assert make_client(archivist).get("/api/v1/stories/").json()["results"][0]["url"] == URL
    delete_name_restriction(rule, archivist)
    assert list_leaking_urls(client, topic, subscription) == urls_with_name


def test_name_restriction_applies_to_later_import_and_model_input(searcher, archivist):
    create_name_restriction("Ida Quillfeather", archivist)
    _, topic = create_story_topic()
    subscription = subscriptions.create_subscription(searcher, [Story.objects.get().pk])
    assert list_leaking_urls(make_client(searcher), topic, subscription) == []
    [model_input] = story_text.load_tdt_stories(Story.objects.all())
    assert "rescued from the river" in model_input.text
    assert "Quillfeather" not in repr(model_input)


def test_topic_is_not_found_by_restricted_word_of_title(archivist):
    recording, topic = create_story_topic()
    topics.rename_topic(topic, "The Quillfeather affair")
    create_name_restriction("Ida Quillfeather", archivist, recording=recording)
    sync_index()
    counts = [make_client().get("/api/v1/topics/", {"q": q}).json()["count"] for q in ("quillf", "affair")]
    assert counts == [0, 1]
