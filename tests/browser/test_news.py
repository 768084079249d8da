"""Changing and following topics in a browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from archive.news.models import Story, TopicChange
from archive.news.services import subscriptions
from archive.news.services import topics as topic_services
from archive.search.index.sync import sync_index
from tests.archive.news.factories import create_topic
from tests.browser.network import HeldPosts


@pytest.fixture
def topics(transactional_db, archivist, sign_in):
    sign_in(archivist)
    topics = create_topic("Flood"), create_topic("Strike")
    sync_index()
    return topics


def find_topic(page, query):
    page.get_by_label("Search topics").fill(query)
    page.get_by_role("button", name="Find").click()


def test_double_clicked_merge_is_applied_once_and_undone(page, topics):
    page.goto(topics[0].get_absolute_url())
    find_topic(page, "strike")
    page.get_by_role("button", name="Merge into").dblclick()
    expect(page.get_by_role("article")).to_have_count(6)
    expect(page.locator(".notice.error")).to_have_count(0)
    page.get_by_role("link", name="Undo…").click()
    assert not Axe().run(page).violations_count
    page.get_by_role("button", name=f"Undo {TopicChange.objects.get()}").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Flood")
    expect(page.get_by_role("article")).to_have_count(3)


def test_removed_story_joins_another_topic(page, topics):
    page.goto(topics[0].get_absolute_url())
    page.get_by_label("Select this story").first.check()
    page.get_by_role("button", name="Remove selected from this topic").click()
    page.get_by_role("link", name="Undo…").click()
    page.get_by_role("link", name="Flood report 0").click()
    find_topic(page, "strike")
    page.get_by_role("button", name="Add to").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Strike")
    expect(page.get_by_role("article")).to_have_count(4)


def test_rename_in_tab_of_merged_topic_conflicts(page, topics):
    page.goto(topics[0].get_absolute_url())
    topic_services.merge_topics(*topics)
    page.get_by_label("Name", exact=True).fill("High water")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator(".notice.error")).to_contain_text("merged into another")
    expect(page.locator(".notice.error")).to_contain_text("High water")
    expect(page.get_by_role("heading", level=1)).to_have_text("Strike")


def test_overlapping_judgements_are_all_stored(page, topics, archivist):
    story_ids = list(Story.objects.filter(topic=topics[0]).values_list("pk", flat=True))
    subscription = subscriptions.create_subscription(archivist, story_ids)
    page.goto(subscription.get_absolute_url())
    page.get_by_label("Name", exact=True).fill("half typed")
    held_posts = HeldPosts(page)
    for story_id in story_ids:
        page.locator(f"#off-{story_id}").click()
    held_posts.release()
    expect(page.get_by_role("alert")).to_contain_text("That is the only example")
    expect(page.get_by_role("article")).to_have_count(1)
    expect(page.get_by_label("Name", exact=True)).to_have_value("half typed")
