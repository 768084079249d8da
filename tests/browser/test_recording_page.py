import io
import wave

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.core.files.base import ContentFile
from playwright.sync_api import expect

from archive.formats.documents import Unit
from archive.recordings.services.restrictions import create_restrictions
from tests.support.factories import make_assignment, make_recording, make_term

PLAYER = "document.getElementById('player')"


def build_silent_wav(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(b"\x80" * 8000 * seconds)
    return ContentFile(file.getvalue(), "audio.wav")


@pytest.fixture
def recording(transactional_db):
    """Thirty lines of 4 seconds, in two media parts of 60 seconds."""
    lines = [
        Unit(f"Line {line_number} tells of wheat.", 4 * line_number, 4 * line_number + 4, "Ivar")
        for line_number in range(30)
    ]
    recording = make_recording(*lines)
    for offset in (0, 60):
        recording.parts.create(offset=offset, duration=60, file=build_silent_wav(60))
    return recording


def assert_player_position(page, part, seconds):
    expect(page.locator("[data-part][aria-current]")).to_have_text(f"Part {part}")
    for _ in range(100):
        if page.evaluate(f"!{PLAYER}.seeking && {PLAYER}.readyState > 0"):
            break
        page.wait_for_timeout(50)
    assert seconds <= page.evaluate(f"{PLAYER}.currentTime") < seconds + 3.5


def test_line_click_seeks_in_correct_part(page, recording):
    page.goto(recording.get_absolute_url())
    for line, part, seconds in ((5, 1, 20), (20, 2, 20), (2, 1, 8)):
        page.get_by_text(f"Line {line} tells").click()
        expect(page.locator(".playing")).to_contain_text(f"Line {line} ")
        assert_player_position(page, part, seconds)


def test_auto_scroll_continues_into_next_part_until_disabled(page, recording):
    page.goto(recording.get_absolute_url())
    page.get_by_text("Line 0 tells").click()
    page.evaluate(f"{PLAYER}.currentTime = 59.5")
    expect(page.locator(".playing")).to_contain_text("Line 15 ")
    expect(page.locator(".playing")).to_be_in_viewport()
    expect(page.locator("#player")).to_be_in_viewport()

    page.get_by_label("Auto-scroll").uncheck()
    page.evaluate(f"{PLAYER}.currentTime = 53")
    expect(page.locator(".playing")).to_contain_text("Line 28 ")
    expect(page.locator(".playing")).not_to_be_in_viewport()


def test_selection_permalink_opens_at_passage_and_time(page, recording):
    page.goto(recording.get_absolute_url())
    page.get_by_text("Line 25 tells").dblclick(position={"x": 10, "y": 10})
    page.keyboard.press("Shift+ArrowDown")
    page.get_by_role("button", name="Link and cite").click()
    page.goto(page.locator("#citation p a").first.text_content())
    expect(page.locator("mark.cited")).to_have_text("Line 25 tells of wheat.")
    expect(page.locator("mark.cited")).to_be_in_viewport()
    assert_player_position(page, 2, 40)


def test_recording_without_transcript_splits_at_playback_time(page, sign_in, archivist):
    recording = make_recording()
    recording.parts.create(file=build_silent_wav(60), duration=60)
    sign_in(archivist)
    page.goto(f"{recording.get_absolute_url()}?t=30")
    expect(page.locator("#player")).to_have_js_property("currentTime", 30)
    page.get_by_role("button", name="start a segment").click()
    expect(page.locator(".segment .timestamp")).to_have_text("00:00:30")


def test_previous_match_button_wraps_to_last_match(page, recording):
    page.goto(recording.get_absolute_url())
    page.get_by_label("Search this recording").fill("7 OR 27")
    page.keyboard.press("Enter")
    expect(page.locator("#match-count")).to_have_text("2 found")
    page.get_by_label("Previous match").click()
    expect(page.locator("mark.current")).to_have_text("27")
    expect(page.locator("mark.current")).to_be_in_viewport()


def test_evidence_link_highlights_mention_and_updates_url(page, recording):
    make_assignment(recording.segments.first(), make_term("Wheat"), "suggested")
    page.goto(recording.get_absolute_url())
    page.get_by_label("Evidence for Wheat").click()
    expect(page.locator(".segment-text mark.term-mention")).to_have_text("wheat.", timeout=60_000)
    assert "why=" in page.url


@pytest.mark.parametrize(("is_staff", "width", "color_scheme"), [(False, 375, "dark"), (True, 1280, "light")])
def test_page_has_no_serious_axe_violations_or_overflow(
    page, sign_in, archivist, is_staff, width, color_scheme
):
    recording = make_recording(Unit("We threshed wheat.", 0, 2, "Ivar"), Unit("Olga drove.", 2, 4, "Ivar"))
    recording.parts.create(file=build_silent_wav(4))
    for label, status in (("Wheat", "suggested"), ("Harvest", "confirmed"), ("Oats", "rejected")):
        make_assignment(recording.segments.first(), make_term(label), status)
    create_restrictions(recording, archivist, [range(3, 4)], "")
    if is_staff:
        sign_in(archivist)
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=color_scheme)
    page.goto(f"{recording.get_absolute_url()}?q=wheat")
    for dialog in [None, *page.locator("dialog").all()]:
        if dialog:
            dialog.evaluate("dialog => dialog.showModal()")
        violations = Axe().run(page).response["violations"]
        assert [violation for violation in violations if violation["impact"] in ("serious", "critical")] == []
        page.keyboard.press("Escape")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
