import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from archive.recordings.models import NameRestriction
from archive.recordings.services import restrictions
from tests.support.factories import make_client, make_recording


@pytest.fixture
def recording(page, sign_in, archivist):
    sign_in(archivist)
    page.on("dialog", lambda dialog: dialog.accept())
    return make_recording("Ada Quill ran the mill.", "Her cousin Tom Quill farmed.", title="Quill, Ada")


def get_public_page(recording):
    return make_client().get(recording.get_absolute_url()).text


def test_preview_restrict_except_and_remove(page, recording):
    page.goto(f"/name-restrictions/?recording={recording.pk}")
    page.get_by_label("Name:").fill("Ada Quill")
    page.get_by_label("Pseudonym").fill("Jo Doe")
    page.get_by_role("button", name="Preview matches").click()
    expect(page.get_by_text("3 matches in 1 recording")).to_be_visible()
    assert not NameRestriction.objects.exists()
    assert not Axe().run(page).violations_count

    page.get_by_role("button", name="Restrict name").dblclick()
    expect(page.get_by_text("The name is restricted.")).to_be_visible()
    assert NameRestriction.objects.get().recording == recording
    assert "Quill" not in get_public_page(recording)
    assert "[Jo Doe] ran the mill" in get_public_page(recording)
    assert not Axe().run(page).violations_count

    page.get_by_role("button", name="Keep public").last.click()
    expect(page.get_by_text("of which 1 is kept public")).to_be_visible()
    assert get_public_page(recording).count("Quill") == 1

    page.get_by_role("button", name="Remove restriction").click()
    expect(page.get_by_text("The name restriction is removed.")).to_be_visible()
    assert "Ada Quill ran the mill" in get_public_page(recording)


def test_stale_pseudonym_form_conflicts_and_keeps_input(page, recording, admin):
    rule = restrictions.create_name_restriction("Ada Quill", admin)
    page.goto(rule.get_absolute_url())
    restrictions.update_name_restriction(rule, admin, pseudonym="Al Roe")
    page.get_by_label("Pseudonym").fill("Jo Doe")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("the pseudonym is now “Al Roe”")).to_be_visible()
    expect(page.get_by_label("Pseudonym")).to_have_value("Jo Doe")
    assert NameRestriction.objects.get().pseudonym == "Al Roe"
