"""Saving from search results and editing saved segments, with failed requests and stale tabs."""

import pytest
from playwright.sync_api import expect

from archive.search import services as search_services
from archive.search.index.sync import sync_index
from tests.browser.network import PASSWORD, HeldPosts, expire_session, submit_sign_in_dialog
from tests.support.factories import make_recording


@pytest.fixture
def segments(transactional_db, searcher, sign_in):
    sign_in(searcher)
    recording = make_recording("The crew fed the machine.", "Mother cooked for the crew.", "The crew milked.")
    sync_index()
    return list(recording.segments.all())


@pytest.fixture
def passages(segments, searcher):
    return [search_services.save_segment(searcher, segment.pk) for segment in segments]


def open_note_forms(page):
    page.goto("/saved/")
    for summary in page.get_by_text("Note, move or remove").all():
        summary.click()
    return page.get_by_role("article").all()


def get_notes(user):
    return list(user.saved_passages.order_by("pk").values_list("note", flat=True))


def test_failed_save_is_reported_and_retried(page, segments, searcher):
    page.goto("/search/?q=milked")
    page.context.set_offline(True)
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The archive cannot be reached.")
    expect(page.locator('form[data-write-state="failed"]')).to_be_visible()
    page.context.set_offline(False)
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_text("Saved in My segments")).to_be_visible()
    assert searcher.saved_passages.count() == 1


def test_save_of_deleted_segment_is_explained(page, segments):
    page.goto("/search/?q=milked")
    segments[2].delete()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("changed or removed")


def test_expired_session_saves_after_sign_in_and_plain_forms_get_new_token(page, segments, searcher):
    page.goto("/search/?q=milked")
    expire_session()
    page.get_by_role("button", name="Save", exact=True).click()
    submit_sign_in_dialog(page)
    expect(page.get_by_text("Saved in My segments")).to_be_visible()
    page.get_by_role("button", name="Save this search").click()
    expect(page.get_by_text("Saved the search")).to_be_visible()


@pytest.mark.parametrize(
    ("button_name", "expected_text"), [("Save", "Saved in"), ("Save this search", "Saved the search")]
)
def test_write_without_any_cookie_continues_after_sign_in(page, segments, button_name, expected_text):
    page.goto("/search/?q=milked")
    page.context.clear_cookies()
    page.get_by_role("button", name=button_name, exact=True).click()
    submit_sign_in_dialog(page)
    expect(page.get_by_text(expected_text)).to_be_visible()


def test_saving_one_note_keeps_text_of_other_notes(page, passages, searcher):
    first, second, _ = open_note_forms(page)
    second.get_by_label("Note").fill("unsaved")
    held_posts = HeldPosts(page)
    for text in ("draft", "final"):
        first.get_by_label("Note").fill(text)
        first.get_by_role("button", name="Save changes").click()
    held_posts.release()
    expect(first).to_contain_text("Your note final")
    expect(second.get_by_label("Note")).to_have_value("unsaved")
    assert get_notes(searcher) == ["final", "", ""]


def test_stale_note_shows_both_versions_and_survives_double_click(page, passages, searcher):
    first, *_ = open_note_forms(page)
    search_services.update_passage(passages[0], note="from another tab")
    first.get_by_label("Note").fill("from this tab")
    first.get_by_role("button", name="Save changes").dblclick()
    expect(first.get_by_role("alert")).to_contain_text("changed after you opened it")
    expect(first).to_contain_text("Your note from another tab")
    assert get_notes(searcher)[0] == "from another tab"
    first.get_by_role("button", name="Save changes").click()
    expect(first).to_contain_text("Your note from this tab")


def test_removal_and_list_deletion_are_confirmed(page, passages, searcher):
    first, second, _ = open_note_forms(page)
    second.get_by_label("Note").fill("unsaved")
    page.once("dialog", lambda dialog: dialog.dismiss())
    first.get_by_role("button", name="Remove").click()
    expect(page.locator("[data-write-state]")).to_have_count(0)
    assert searcher.saved_passages.count() == 3
    page.once("dialog", lambda dialog: dialog.accept())
    first.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("article")).to_have_count(2)
    expect(page.get_by_label("Note").first).to_have_value("unsaved")
    page.get_by_text("Delete “My segments”…").click()
    page.get_by_role("button", name="Delete 2 saved segments").click()
    expect(page.get_by_text("No segments yet")).to_be_visible()


def test_note_survives_expired_session_and_conflict_without_javascript(page, browser, live_server, passages):
    with browser.new_context(base_url=live_server.url, java_script_enabled=False) as context:
        context.add_cookies(page.context.cookies())
        plain_page = context.new_page()
        first, *_ = open_note_forms(plain_page)
        first.get_by_label("Note").fill('Two lines,\n"quoted" <b>')
        expire_session()
        search_services.update_passage(passages[0], note="from another tab")
        first.get_by_role("button", name="Save changes").click()
        plain_page.get_by_label("Username").fill("searcher")
        for password in ("wrong", PASSWORD):
            plain_page.get_by_label("Password").fill(password)
            plain_page.get_by_role("button", name="Sign in").click()
        plain_page.get_by_role("button", name="Save and continue").click()
        expect(plain_page.get_by_text("from another tab")).to_be_visible()
        plain_page.get_by_role("button", name="Save changes").click()
        expect(plain_page.locator(".note").first).to_contain_text("Two lines,")
    assert get_notes(passages[0].user)[0] == 'Two lines,\r\n"quoted" <b>'
