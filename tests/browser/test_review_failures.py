"""The recording page with slow and failed requests, a second user and an expired session."""

import pytest
from playwright.sync_api import expect

from archive.indexing.services.boundaries import Boundary, split_segment
from archive.indexing.services.corrections import correct_unit
from archive.indexing.services.decisions import decide_term
from archive.recordings import transcripts
from archive.recordings.redaction import Audience, RecordingContent
from archive.thesaurus.models import Term
from tests.browser.network import PASSWORD, HeldPosts, expire_session, submit_sign_in_dialog
from tests.support.factories import make_assignment, make_recording, make_term


@pytest.fixture
def recording(transactional_db, page, sign_in, archivist):
    recording = make_recording("We cut the wheat early.", "School was far away.", "It was cold.")
    for label, score in (("Wheat", 0.9), ("Fishing", 0.8), ("Oats", 0.7)):
        make_assignment(recording.segments.first(), make_term(label), "suggested", score)
    archivist.set_password(PASSWORD)
    archivist.save()
    sign_in(archivist)
    page.goto(recording.get_absolute_url())
    return recording


def get_term_item(page, label):
    return page.locator("li[data-uri]", has_text=label)


def click_term(page, label, action="confirm"):
    get_term_item(page, label).locator(f"[data-action={action}Term]").click()


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def select_first_word(page, text):
    page.locator("[data-word]", has_text=text).dblclick(position={"x": 8, "y": 10})


def wait_until_idle(page):
    expect(page.locator("[aria-busy], [inert]")).to_have_count(0)


def get_statuses(recording):
    return dict(recording.segments.first().assignments.values_list("term__label", "status"))


def list_ranges(recording):
    return list(recording.segments.values_list("first_word", "end_word"))


def test_clicks_during_slow_request_are_all_saved(page, recording):
    held_posts = HeldPosts(page)
    click_term(page, "Wheat")
    click_term(page, "Fishing", "reject")
    click_button(page, "Confirm list")
    click_button(page, "Merge with next")
    click_button(page, "Merge with next")
    held_posts.release()
    wait_until_idle(page)
    assert get_statuses(recording) == {"Wheat": "confirmed", "Fishing": "rejected", "Oats": "confirmed"}
    assert list_ranges(recording) == [(0, 9), (9, 12)]
    expect(page.locator(".request-notice")).to_have_count(0)


def test_click_that_spans_a_rendering_is_saved(page, recording):
    held_posts = HeldPosts(page)
    click_term(page, "Wheat")
    get_term_item(page, "Oats").locator("[data-action=rejectTerm]").hover()
    page.mouse.down()
    with page.expect_response("**/section/") as response:
        held_posts.release()
    response.value.finished()
    page.wait_for_timeout(200)  # Time for a rendering to replace the pressed button, if it were not deferred.
    page.mouse.up()
    wait_until_idle(page)
    assert get_statuses(recording)["Oats"] == "rejected"


@pytest.mark.parametrize("is_discarded", [False, True])
def test_failed_decision_is_marked_as_failed_and_survives_confirm_list(page, recording, is_discarded):
    page.route("**/terms/", lambda route: route.abort(), times=1)
    click_term(page, "Wheat")
    expect(get_term_item(page, "Wheat")).to_have_attribute("data-write-state", "failed")
    if is_discarded:
        click_button(page, "Discard unsaved changes")
        expect(page.locator("li.suggested.unsaved")).to_contain_text("Wheat")
    click_button(page, "Confirm list")
    expect(page.locator(".segment.reviewed")).to_have_count(1)
    assert get_statuses(recording) == dict.fromkeys(["Wheat", "Fishing", "Oats"], "confirmed")
    expect(page.locator(".unsaved")).to_have_count(0)


@pytest.mark.parametrize("failure", ["request_lost", "response_lost", "discarded"])
def test_retry_of_failed_undo_undoes_same_change(page, recording, failure):
    for label in ("Wheat", "Oats"):
        click_term(page, label)
        wait_until_idle(page)

    def fail_request(route):
        if failure == "response_lost":
            route.fetch()
        route.abort()

    page.route("**/undo/", fail_request, times=1)
    page.keyboard.press("u")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    if failure == "discarded":
        click_button(page, "Discard unsaved changes")
    page.keyboard.press("u")
    expect(page.locator("#status")).to_contain_text("Undone: Confirmed “Oats”")
    wait_until_idle(page)
    assert get_statuses(recording) == {"Wheat": "confirmed", "Fishing": "suggested", "Oats": "suggested"}


def test_double_click_on_confirm_list_does_not_reopen_it(page, recording):
    page.get_by_role("button", name="Confirm list").first.click()
    expect(page.locator(".segment.reviewed")).to_have_count(1)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    wait_until_idle(page)
    assert recording.segments.first().reviewed
    click_button(page, "✓ Reviewed")
    expect(page.locator(".segment.reviewed")).to_have_count(0)


def test_confirm_list_reports_conflict_after_concurrent_split(page, recording, admin):
    split_segment(recording, Boundary(2), admin)
    click_button(page, "Confirm list")
    expect(page.locator(".request-notice")).to_contain_text("changed since you saw it")
    expect(page.locator(".segment")).to_have_count(4)
    assert not recording.segments.first().reviewed


def test_concurrent_edit_of_another_segment_does_not_conflict(page, recording, admin):
    decide_term(recording.segments.first(), Term.objects.get(label="Oats"), "confirmed", admin)
    correct_unit(recording, 0, {"text": "We cut all of the wheat early."}, admin, expected={})
    select_first_word(page, "School")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("s")
    expect(page.locator(".segment")).to_have_count(4)
    assert list_ranges(recording) == [(0, 7), (7, 8), (8, 11), (11, 14)]


def test_restriction_applies_to_selected_word_after_concurrent_correction(page, recording, admin):
    select_first_word(page, "School")
    click_button(page, "Restrict")
    wait_until_idle(page)
    correct_unit(recording, 0, {"text": "We cut all of the wheat early."}, admin, expected={})
    page.get_by_role("dialog").get_by_role("button", name="Restrict").click()
    expect(page.locator("mark.restricted")).to_have_text("School")
    assert RecordingContent(recording, Audience.PUBLIC).units[1].text == "▒ was far away."


@pytest.mark.parametrize("is_sign_in_postponed", [False, True])
def test_expired_session_keeps_typed_correction(page, recording, is_sign_in_postponed):
    select_first_word(page, "School")
    click_button(page, "Correct")
    wait_until_idle(page)
    page.get_by_label("Text", exact=True).fill("Church was far away.")
    expire_session()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".sign-in-dialog")).to_be_visible()
    if is_sign_in_postponed:
        page.keyboard.press("Escape")
        click_button(page, "Discard unsaved changes")
        expect(page.get_by_label("Text", exact=True)).to_have_value("Church was far away.")
        page.get_by_role("dialog").get_by_role("button", name="Save").click()
    submit_sign_in_dialog(page)
    expect(page.locator("#transcript")).to_contain_text("Church was far away.")
    assert transcripts.load_unredacted_units(recording)[1].text == "Church was far away."
