import pytest
from playwright.sync_api import expect

from archive.formats.documents import Unit
from archive.indexing.services.corrections import edit_segment
from archive.indexing.services.snapshots import capture_segment_states
from archive.jobs import job_types
from archive.recordings import transcripts
from archive.recordings.redaction import Audience, RecordingContent
from archive.search.index.sync import sync_index
from tests.support.factories import make_assignment, make_recording, make_term, run_job


@pytest.fixture
def recording(transactional_db, page, sign_in, archivist):
    texts = [
        "We thrashed the wheat. The oats came later.",
        "School was far. We rode a sledge.",
        "It was cold.",
    ]
    recording = make_recording(*(Unit(text, speaker="S1") for text in texts))
    recording.segments.update(automatic=True)
    for label, score in (("Wheat", 0.9), ("Fishing", 0.8), ("Oats", 0.7)):
        make_assignment(recording.segments.first(), make_term(label), "suggested", score)
    make_term("Threshing", synonyms=["Harvest work"])
    sync_index()
    sign_in(archivist)
    page.goto(recording.get_absolute_url())
    return recording


def wait_until_idle(page):
    page.wait_for_timeout(50)
    expect(page.locator("[aria-busy], [inert]")).to_have_count(0)


def press_keys(page, keys):
    """Press the space-separated `keys` without delay, then wait until every write is saved and rendered."""
    for key in keys.split():
        page.keyboard.press(key)
    wait_until_idle(page)


def fill_fields(page, *values):
    for text in values:
        page.keyboard.type(text)
        page.keyboard.press("Tab")


def capture_state(recording):
    return capture_segment_states(
        recording.segments.values_list("pk", flat=True)
    ), transcripts.load_unredacted_units(recording)


def test_keyboard_review_is_saved_and_unchanged_by_jobs(page, recording):
    press_keys(page, "j n y x c a")
    page.keyboard.type("harvest w")
    press_keys(page, "Enter")
    expect(page.locator("li.confirmed")).to_have_count(3)
    press_keys(page, "t")
    fill_fields(page, "The harvest", "Grain, in order.")
    press_keys(page, "Control+Enter")
    press_keys(page, "w ArrowRight e")
    fill_fields(page, "threshed all", "Ivar", " ")
    press_keys(page, "Control+Enter")
    press_keys(page, "j m")
    press_keys(page, "w ArrowDown s")
    press_keys(page, "ArrowRight b")
    press_keys(page, "k m")
    expect(page.locator(".segment")).to_have_count(2)
    press_keys(page, "u")
    expect(page.locator(".segment")).to_have_count(3)

    first_segment = recording.segments.first()
    assert (first_segment.title, first_segment.summary, first_segment.reviewed) == (
        "The harvest",
        "Grain, in order.",
        True,
    )
    assert dict(first_segment.assignments.values_list("term__label", "status")) == {
        "Wheat": "confirmed",
        "Fishing": "rejected",
        "Oats": "confirmed",
        "Threshing": "confirmed",
    }
    assert list(recording.segments.values_list("first_word", "end_word")) == [(0, 9), (9, 13), (13, 19)]
    units = transcripts.load_unredacted_units(recording)
    assert (units[0].text[:24], units[2].speaker) == ("We threshed all the whea", "Ivar")

    expected_state = capture_state(recording)
    completed_job_types = {
        job_type for job_type, _ in job_types.list_manual_job_types() if run_job(job_type).state == "done"
    }
    assert completed_job_types >= {
        "segment",
        "train",
        "label",
        "match",
        "reindex",
    }  # `measure` needs more segments.
    assert capture_state(recording) == expected_state


def test_title_conflict_shows_other_value_and_preserves_input(page, recording, admin):
    page.get_by_role("button", name="Edit title").first.click()
    wait_until_idle(page)
    page.get_by_label("Title", exact=True).fill("Mine")
    edit_segment(recording.segments.first(), {"title": "Theirs"}, admin, expected={})
    press_keys(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Theirs")
    expect(page.get_by_label("Title", exact=True)).to_have_value("Mine")
    page.get_by_role("dialog").get_by_role("button", name="Save").click()
    expect(page.locator(".segment h2").first).to_have_text("Mine")


def test_mouse_actions_confirm_undo_and_restrict(page, recording):
    page.get_by_role("button", name="Confirm", exact=True).first.click()
    expect(page.locator("li.confirmed")).to_contain_text("Wheat")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("li.suggested")).to_have_count(3)
    page.get_by_text("School was far").dblclick(position={"x": 10, "y": 10})
    page.get_by_role("button", name="Restrict").click()
    wait_until_idle(page)
    page.get_by_role("dialog").get_by_role("button", name="Restrict").click()
    expect(page.locator("mark.restricted")).to_have_text("School")
    assert RecordingContent(recording, Audience.PUBLIC).units[1].text.startswith("▒ was far.")
