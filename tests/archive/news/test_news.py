"""Story import, incremental topic detection, tracking and topic summaries."""

from collections import defaultdict
from dataclasses import replace
from datetime import date, timedelta
from itertools import groupby
from pathlib import Path

import feedparser
import pytest
from django.contrib.auth.models import AnonymousUser
from django.core.files.storage import default_storage

import archive
import tdt.stories
from archive.formats.documents import StoryDocument
from archive.formats.readers.jsonl import read_stories
from archive.news.models import Story, StreamCheckpoint, Topic
from archive.news.selectors import summaries
from archive.news.services import stories, subscriptions
from archive.news.services import topics as topic_services
from archive.recordings import transcripts
from archive.recordings.models import Collection, Recording
from archive.recordings.services.deletion import delete_recording_rows
from archive.recordings.services.restrictions import create_restrictions
from archive.search.index.sync import sync_index
from archive.text.offsets import split_words
from tdt.detection import Detector
from tests.support.factories import make_client, make_recording, run_job

pytestmark = pytest.mark.django_db
DEMO_STORIES = read_stories(
    "news.jsonl", (Path(archive.__file__).parent / "demo" / "news.jsonl").read_bytes()
)
STORIES_BY_DAY = [list(day) for _, day in groupby(DEMO_STORIES, key=lambda story: story.file)]


def import_stories(documents, access="public"):
    recordings = stories.store_stories(
        documents, collection=Collection.objects.get_or_create(name="News")[0], access=access
    )
    assert run_job("detect", next_job_types=["track"]).state == "done"
    return recordings


def partition_by_topic(pairs):
    groups = defaultdict(set)
    for story, topic in pairs:
        groups[topic].add(story)
    return sorted(map(sorted, groups.values()))


def get_stored_partition():
    return partition_by_topic(Story.objects.values_list("segment__source_id", "topic"))


def detect_in_one_run(files):
    detector, topics = Detector(), {}
    for file in files:
        tdt_stories = [
            tdt.stories.Story(
                document.id,
                document.text,
                document.title,
                date.fromisoformat(document.date[:10]),
                document.source,
            )
            for document in file
        ]
        topics |= {placement.story: placement.topic for placement in detector.add_file(tdt_stories)}
    return partition_by_topic(topics.items())


def find_stories_with_word(word):
    return list(Story.objects.filter(excerpt__icontains=word).order_by("day", "pk"))


def test_incremental_detection_matches_single_run_and_keeps_settled_topics():
    settled_topics = {}
    for day in STORIES_BY_DAY:
        import_stories(day)
        assert not Story.objects.filter(topic=None).exists()
        current_topics = dict(Story.objects.filter(is_settled=True).values_list("pk", "topic"))
        assert settled_topics.items() <= current_topics.items()
        settled_topics = current_topics
    assert 0 < len(settled_topics) < len(DEMO_STORIES)
    assert get_stored_partition() == detect_in_one_run(STORIES_BY_DAY)
    assert max(map(len, get_stored_partition())) >= 4


@pytest.mark.parametrize(
    "corrupt_file", [default_storage.delete, lambda name: Path(default_storage.path(name)).write_text("x")]
)
def test_missing_or_corrupt_checkpoint_is_rebuilt(corrupt_file):
    import_stories([story for day in STORIES_BY_DAY[:14] for story in day])
    for checkpoint in StreamCheckpoint.objects.all():
        corrupt_file(checkpoint.state.name)
    import_stories([story for day in STORIES_BY_DAY[14:] for story in day])
    assert get_stored_partition() == detect_in_one_run(STORIES_BY_DAY)


def test_older_stories_can_be_imported_later():
    import_stories(DEMO_STORIES)
    import_stories(
        [
            replace(story, id=f"old-{story.id}", date=story.date.replace("1998", "1985"))
            for story in DEMO_STORIES
        ]
    )
    years = Story.objects.values_list("topic", "day__year").distinct()
    assert len(years) == len({topic for topic, _ in years})
    assert "21 March 1998" in make_client().get("/news/").text


def test_reimport_updates_text_without_duplicates():
    import_stories(STORIES_BY_DAY[0])
    first, *other_stories = STORIES_BY_DAY[0]
    [recording] = import_stories([replace(first, text=f"Correction: {first.text}"), *other_stories])
    assert Story.objects.count() == len(STORIES_BY_DAY[0])
    words = split_words(transcripts.load_unredacted_units(recording))
    texts = [" ".join(words[segment.first_word : segment.end_word]) for segment in recording.segments.all()]
    assert texts == [f"Correction: {first.text}", *(story.text for story in other_stories)]
    assert make_client().get("/api/v1/stories/").json()["results"][0]["opening"].startswith("Correction:")


def test_stories_with_same_id_in_different_files_are_kept():
    import_stories([StoryDocument("1", "The mill burned.")])
    import_stories([StoryDocument("1", "The ferry sank.")])
    assert Story.objects.count() == 2


def test_non_story_segments_get_no_topic():
    broadcast = make_recording(
        DEMO_STORIES[0].text, "Buy soap now.", kind="broadcast", source="Radio", sort_date=date(1998, 3, 2)
    )
    broadcast.segments.filter(first_word__gt=0).update(is_story=False)
    run_job("detect")
    assert Story.objects.exclude(topic=None).values_list("source", "segment__first_word").get() == (
        "Radio",
        0,
    )


def test_manual_changes_persist_after_later_detection():
    import_stories([story for day in STORIES_BY_DAY[:12] for story in day])
    largest_topic, second_topic = sorted(Topic.objects.all(), key=lambda topic: -topic.stories.count())[:2]
    first, second, *_ = largest_topic.stories.order_by("pk").values_list("pk", flat=True)
    split_topic = topic_services.split_topic(largest_topic, [first])
    topic_services.remove_stories(largest_topic, [second])
    merged_ids = list(second_topic.stories.values_list("pk", flat=True))
    topic_services.merge_topics(second_topic, largest_topic)
    import_stories([story for day in STORIES_BY_DAY[12:] for story in day])
    topics = dict(Story.objects.values_list("pk", "topic"))
    assert (topics[first], topics[second], {topics[pk] for pk in merged_ids}) == (
        split_topic.pk,
        None,
        {largest_topic.pk},
    )
    assert not second_topic.stories.exists()
    assert make_client().get(second_topic.get_absolute_url()).url == largest_topic.get_absolute_url()


def test_subscription_matches_new_stories_and_applies_judgements_to_feed(searcher):
    import_stories([story for day in STORIES_BY_DAY[:3] for story in day])
    subscription = subscriptions.create_subscription(searcher, [find_stories_with_word("flood")[0].pk])
    import_stories([story for day in STORIES_BY_DAY[3:] for story in day])
    matched_ids = list(subscription.matches.filter(verdict="found").values_list("story", flat=True))
    assert len(matched_ids) >= 2
    assert len(matched_ids) < 12
    subscriptions.record_judgement(subscription, matched_ids[-1], on_topic=False)
    run_job("track")
    listed_ids = [
        story["id"]
        for story in make_client(searcher).get(f"/api/v1/stories/?follow={subscription.pk}").json()["results"]
    ]
    assert matched_ids[-1] not in listed_ids
    feed = feedparser.parse(make_client().get(f"/news/feeds/{subscription.feed_key}/").content)
    assert (feed.bozo, len(feed.entries)) == (False, len(listed_ids))


def test_topic_summary_uses_only_visible_stories(archivist):
    text = DEMO_STORIES[0].text
    import_stories(
        [StoryDocument("a", text, "Zanzibar secret", "1998-03-02", "Hidden Post", "a")], access="staff"
    )
    [_, recording] = import_stories(
        [StoryDocument(name, text, f"Open {name}", "1998-03-03", file=name) for name in "bc"]
    )
    create_restrictions(recording, archivist, [range(3)])
    subscription = subscriptions.create_subscription(
        archivist, list(Story.objects.values_list("pk", flat=True))
    )
    sync_index()
    [topic] = make_client().get("/api/v1/topics/").json()["results"]
    assert (topic["name"], topic["count"], topic["sources"]) == ("Open b", 1, [])
    assert make_client().get("/api/v1/topics/?q=zanzibar").json()["count"] == 0
    assert "Zanzibar" not in make_client().get(f"/news/feeds/{subscription.feed_key}/").text
    assert make_client(archivist).get("/api/v1/topics/?q=zanzibar").json()["results"][0]["count"] == 3


def test_topic_name_samples_full_history_unless_renamed():
    texts = ["It rained on the hills."] * 8 + ["It is a flood in Brackenford."] * 24
    import_stories(
        [
            StoryDocument(str(index), text, "", str(date(1998, 3, 1) + timedelta(index)))
            for index, text in enumerate(texts)
        ]
    )
    Story.objects.update(topic=(topic := Topic.objects.create(key="floods")))
    assert summaries.summarize_topics(AnonymousUser(), [topic.pk])[0].name == "Brackenford, flood"
    topic_services.rename_topic(topic, "THE FLOODS")
    assert summaries.summarize_topics(AnonymousUser(), [topic.pk])[0].name == "THE FLOODS"


def test_deleted_stories_are_removed_from_detector():
    import_stories(STORIES_BY_DAY[0] + STORIES_BY_DAY[1])
    delete_recording_rows(Recording.objects.first(), None)
    run_job("detect")
    with StreamCheckpoint.objects.get(name="detector").state.open() as state:
        assert set(Detector.load(state).story_ids) == {
            str(pk) for pk in Story.objects.values_list("pk", flat=True)
        }


def test_news_link_is_hidden_without_stories():
    assert 'href="/news/"' not in make_client().get("/").text
    import_stories(STORIES_BY_DAY[0])
    assert 'href="/news/"' in make_client().get("/").text


def test_default_day_ignores_undated_stories(client):
    import_stories([*STORIES_BY_DAY[0], replace(STORIES_BY_DAY[1][0], date="")])
    assert client.get("/news/").context["day"] == Story.objects.filter(has_date=True).latest("day").day


def test_untitled_story_shows_excerpt_once(client):
    import_stories([replace(STORIES_BY_DAY[0][0], title="", text="The river rose overnight.")])
    page = client.get(Topic.objects.get().get_absolute_url()).text
    assert page.partition("<article")[2].count("The river rose overnight") == 1


def test_topic_search_matches_story_text_and_title(client):
    story = STORIES_BY_DAY[0][0]
    import_stories(
        [
            replace(
                story,
                title="",
                text="The leadership met (briefly). " + "More was said. " * 30 + "Ferries sailed.",
            )
        ]
    )
    make_recording("The dentist had a boat.", access="public")
    topic_services.rename_topic(Topic.objects.get(), "Harbour talks")
    sync_index()

    def count_topics(**query):
        return client.get("/api/v1/topics/", query).json()["count"]

    assert [count_topics(q=q) for q in ["LEADERSHIP", "(briefly", "ferry", "harb talk"]] == [1, 1, 1, 1]
    assert [count_topics(q=q) for q in ["ship", "dentist", "our", "?"]] == [0, 0, 0, 0]
    assert [count_topics(q="ferry", day=day) for day in [story.date, "2001-01-01"]] == [1, 0]


def test_subscription_keeps_user_title(searcher):
    import_stories(STORIES_BY_DAY[0])
    story, client = Story.objects.first(), make_client(searcher)
    subscription = subscriptions.create_subscription(searcher, [story.pk])
    assert subscription.get_absolute_url() in client.get(story.topic.get_absolute_url()).text
    assert subscription.get_absolute_url() not in make_client().get(story.topic.get_absolute_url()).text
    client.post(subscription.get_absolute_url(), {"title": "High water"}, format="multipart")
    import_stories(STORIES_BY_DAY[1])
    assert client.get(f"/api/v1/follows/{subscription.pk}/").json()["name"] == "High water"
    assert client.patch(f"/api/v1/follows/{subscription.pk}/", {"title": "Senn"}).json()["name"] == "Senn"
