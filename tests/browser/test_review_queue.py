import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from archive.indexing.models import Assignment, ReviewQueueEntry
from archive.indexing.services import decisions
from tests.browser.network import HeldPosts, expire_session, submit_sign_in_dialog
from tests.support.factories import make_assignment, make_recording, make_term


@pytest.fixture
def segments(archivist, sign_in):
    sign_in(archivist)
    terms = [make_term(label) for label in ("Threshing", "Weather", "Horses")]
    segments = list(
        make_recording("We went threshing.", "More threshing.", "Threshing again.").segments.all()
    )
    for index, segment in enumerate(segments):
        ReviewQueueEntry.objects.create(segment=segment, priority=-index)
        for term in terms:
            make_assignment(segment, term, "suggested", 0.9 - index / 10)
    return segments


def get_statuses(segment):
    return dict(Assignment.objects.filter(segment=segment).values_list("term__label", "status"))


def test_keyboard_review_accepts_input_without_delay(page, segments):
    make_term("Sledges")
    page.goto("/review/")
    page.keyboard.type("yxc")
    expect(page.locator(f"#terms-{segments[0].pk}")).to_contain_text("Reviewed")
    expect(page.locator(f"#terms-{segments[1].pk} li").first).to_be_focused()
    assert get_statuses(segments[0]) == {
        "Threshing": "confirmed",
        "Weather": "rejected",
        "Horses": "confirmed",
    }

    page.keyboard.type("asle")
    expect(page.locator("#terms option")).to_have_attribute("value", "Sledges")
    page.keyboard.type("dges\n")
    expect(page.locator(f"#terms-{segments[1].pk} li.confirmed")).to_contain_text("Sledges")
    expect(page.locator(f"#terms-{segments[1].pk}").get_by_label("Add a term")).to_be_focused()
    page.keyboard.type("Zeppelins\n")
    expect(page.locator(".notice.error")).to_contain_text("No term matches “Zeppelins”")
    assert not Axe().run(page).violations_count


def test_navigation_shortcuts_match_recording_page(page, segments):
    page.goto("/review/")
    page.keyboard.type("jjkn")
    expect(page.locator(f"#terms-{segments[1].pk} li").nth(1)).to_be_focused()


def test_bulk_decision_applies_only_to_selected_suggestions(page, segments):
    page.goto(f"/review/?term={Assignment.objects.first().term_id}")
    assert not Axe().run(page).violations_count
    page.keyboard.type("y")
    expect(page.get_by_text("Confirmed 0 suggestions")).to_be_visible()
    expect(page.get_by_role("checkbox", name="We went threshing")).to_be_focused()
    page.keyboard.type("j x")
    expect(page.get_by_text("Rejected 1 suggestion")).to_be_visible()
    expect(page.get_by_role("checkbox", name="We went threshing")).to_be_focused()
    page.keyboard.type("ay")
    expect(page.get_by_text("This term has no pending suggestions")).to_be_visible()
    assert [get_statuses(segment)["Threshing"] for segment in segments] == [
        "confirmed",
        "rejected",
        "confirmed",
    ]


def get_card(page, segment):
    return page.locator(f"#segment-{segment.pk}")


def test_overlapping_clicks_are_all_stored_in_order(page, segments):
    page.goto("/review/")
    card, held_posts = get_card(page, segments[0]), HeldPosts(page)
    for name in ("Confirm Threshing", "Reject Weather", "Reject Threshing", "Confirm the rest and finish"):
        card.get_by_role("button", name=name).click()
    card.get_by_label("Add a term").fill("half typed")
    expect(card.locator('[data-write-state="pending"]')).to_have_count(3)
    held_posts.release()
    expect(card).to_contain_text("Reviewed")
    assert get_statuses(segments[0]) == {
        "Threshing": "rejected",
        "Weather": "rejected",
        "Horses": "confirmed",
    }
    expect(card.get_by_label("Add a term")).to_have_value("half typed")
    expect(card.get_by_label("Add a term")).to_be_focused()


def test_decision_keeps_url_for_paging_reload_and_back(page, segments, monkeypatch):
    monkeypatch.setattr("archive.indexing.views.SEGMENTS_PER_PAGE", 2)
    page.goto("/review/")
    confirm_button = get_card(page, segments[0]).get_by_role("button", name="Confirm Weather")
    confirm_button.click()
    expect(confirm_button).to_have_attribute("aria-pressed", "true")
    assert page.url.endswith("/review/")
    page.get_by_role("link", name="More segments").click()
    expect(get_card(page, segments[2])).to_be_visible()
    page.go_back()
    expect(confirm_button).to_have_attribute("aria-pressed", "true")
    page.goto(f"/review/{segments[0].pk}/")
    expect(page.get_by_role("heading", name="Review", exact=True)).to_be_visible()


def test_offline_decision_is_marked_failed_and_retried(page, segments):
    page.goto("/review/")
    card = get_card(page, segments[0])
    page.context.set_offline(True)
    card.get_by_role("button", name="Reject Weather").click()
    expect(card.locator('li[data-write-state="failed"]')).to_contain_text("Weather")
    expect(card.get_by_role("button", name="Reject Weather")).to_have_attribute("aria-pressed", "false")
    page.context.set_offline(False)
    card.get_by_role("button", name="Confirm the rest and finish").click()
    expect(card).to_contain_text("Reviewed")
    assert get_statuses(segments[0])["Weather"] == "rejected"
    expect(page.get_by_role("button", name="Retry")).to_have_count(0)


def test_discard_drops_failed_decision_and_later_ones(page, segments):
    page.goto("/review/")
    page.context.set_offline(True)
    page.keyboard.type("xc")
    expect(page.locator('[data-write-state="failed"]')).to_have_count(2)
    page.context.set_offline(False)
    page.get_by_role("button", name="Discard unsaved changes").click()
    expect(page.locator("[data-write-state]")).to_have_count(0)
    assert set(get_statuses(segments[0]).values()) == {"suggested"}


def test_stale_card_rejects_every_queued_decision_then_accepts_new_ones(page, segments, admin):
    page.goto("/review/")
    decisions.decide_term(segments[0], make_term("Sledges"), "confirmed", admin)
    card, held_posts = get_card(page, segments[0]), HeldPosts(page)
    page.keyboard.type("xc")
    held_posts.release()
    expect(page.get_by_role("alert")).to_contain_text("Not saved.")
    expect(page.locator("[data-write-state]")).to_have_count(0)
    expect(card.locator("li.confirmed")).to_contain_text("Sledges")
    assert get_statuses(segments[0])["Horses"] == "suggested"
    page.get_by_role("button", name="Close").click()
    card.get_by_role("button", name="Confirm the rest and finish").click()
    expect(card).to_contain_text("Reviewed")


def test_expired_session_keeps_typed_term_through_sign_in(page, segments):
    make_term("Sledges")
    page.goto("/review/")
    expire_session()
    page.keyboard.type("aSledges\n")
    submit_sign_in_dialog(page, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("The password is not correct.")
    assert not Axe().run(page).violations_count
    submit_sign_in_dialog(page)
    expect(get_card(page, segments[0]).locator("li.confirmed")).to_contain_text("Sledges")
