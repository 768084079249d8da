"""The Visibility page, the list of recordings and the account page."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from archive.accounts.models import Token
from archive.recordings.models import BulkChange, NameRestriction, Recording
from archive.recordings.services import metadata
from archive.recordings.services.restrictions import create_restrictions
from tests.support.factories import make_recording


@pytest.fixture
def recording(page, sign_in, archivist):
    sign_in(archivist)
    return make_recording("I met Ada Quill at the mill.", title="Harvest")


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_seal_date_without_seal_shows_error_in_viewport(page, recording):
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto(f"/recordings/{recording.pk}/access/#restrictions")
    page.get_by_label("Sealed until").fill("2040-01-01")
    click_button(page, "Save")
    expect(page.get_by_role("alert").filter(has_text="Select Sealed")).to_be_in_viewport()
    expect(page.get_by_text("Visibility saved")).to_have_count(0)
    assert not Axe().run(page).violations_count
    page.get_by_label("Sealed", exact=True).check()
    click_button(page, "Save")
    expect(page.locator("#access-status")).to_have_text("Now: Everyone, sealed.")
    assert Recording.objects.get().sealed_until.year == 2040


@pytest.mark.parametrize("button", ["Save", "Preview matches"])
def test_entered_name_redirects_to_preview(page, recording, button):
    page.goto(f"/recordings/{recording.pk}/access/")
    page.get_by_label("Withhold media").check()
    page.get_by_label("Name to restrict").fill("Ada Quill")
    click_button(page, button)
    expect(page.get_by_text("The name is not restricted yet")).to_be_in_viewport()
    expect(page.locator("main mark")).to_have_text("Ada Quill")
    assert Recording.objects.get().media_withheld
    assert not NameRestriction.objects.exists()


def test_second_grant_keeps_the_first(page, recording, searcher, indexer):
    recording.readers.add(searcher)
    page.goto(f"/recordings/{recording.pk}/access/")
    page.get_by_text("indexer", exact=True).click()
    click_button(page, "Save")
    expect(page.get_by_text("Visibility saved")).to_be_visible()
    assert set(recording.readers.all()) == {searcher, indexer}


def test_restriction_removal_requires_confirmation(page, recording):
    create_restrictions(recording, None, [range(2, 4)])
    page.goto(f"/recordings/{recording.pk}/access/")
    page.get_by_role("link", name="Remove restriction").click()
    expect(page.locator("blockquote")).to_have_text("Ada Quill")
    assert recording.restrictions.exists()
    page.get_by_role("button", name="Remove restriction").dblclick()
    expect(page.get_by_text("The restriction is removed")).to_be_in_viewport()
    assert not recording.restrictions.exists()


def test_stale_description_keeps_typed_text(page, recording, admin):
    page.goto(f"/recordings/{recording.pk}/edit/")
    metadata.update_recording(recording, admin, title="Threshing", narrator="Ruth")
    page.get_by_label("Title").fill("Milling")
    click_button(page, "Save")
    expect(page.get_by_role("alert").filter(has_text="“Threshing”")).to_be_in_viewport()
    expect(page.get_by_label("Title")).to_have_value("Milling")
    click_button(page, "Save")
    expect(page.get_by_role("heading", name="Milling")).to_be_visible()
    assert Recording.objects.values_list("narrator", "edited_fields").get() == ("Ruth", ["narrator", "title"])


def test_bulk_change_is_confirmed_and_undone(page, recording):
    make_recording("Other words.")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/recordings/")
    page.locator("#bulk_access").select_option("staff")
    click_button(page, "Change all 2 in this list")
    expect(page.get_by_role("heading", name="Change 2 recordings?")).to_be_visible()
    assert not Recording.objects.filter(access="staff").exists()
    assert not Axe().run(page).violations_count
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.get_by_text("Changed 2 recordings.")).to_be_visible()
    assert Recording.objects.filter(access="staff").count() == 2
    click_button(page, f"Undo bulk change {BulkChange.objects.get().pk}")
    expect(page.get_by_text("is undone")).to_be_visible()
    assert Recording.objects.filter(access="public").count() == 2


def test_invalid_bulk_change_keeps_selection_and_values(page, recording, indexer):
    page.goto("/recordings/?q=harvest")
    page.get_by_label("Select Harvest").check()
    page.locator("#bulk_assignee").select_option(label="indexer")
    page.get_by_label("Rights").fill("Ask first")
    click_button(page, "Change selected recordings")
    expect(page.get_by_role("alert").filter(has_text="is not an indexer")).to_be_in_viewport()
    page.locator("#bulk_assignee").select_option("")
    click_button(page, "Change selected recordings")
    click_button(page, "Back to the list")
    expect(page.get_by_label("Select Harvest")).to_be_checked()
    expect(page.get_by_label("Rights")).to_have_value("Ask first")
    expect(page.get_by_role("searchbox")).to_have_value("harvest")


def test_reload_creates_no_second_token(page, sign_in, searcher):
    sign_in(searcher)
    page.goto("/account/")
    click_button(page, "Create token")
    key = page.locator(".notice.success code").inner_text()
    page.reload()
    assert Token.objects.get().digest == Token.compute_digest(key)
    assert key not in page.content()


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_highlight_contrast(page, recording, color_scheme):
    page.emulate_media(color_scheme=color_scheme)
    page.goto("/recordings/")
    page.locator("main").evaluate(
        """main => main.innerHTML = `<p class="text-muted">A <mark>match</mark></p>
        <p class="preview-banner">
        <span class="text-muted">Muted text</span> and <a href="/">a link</a></p>`"""
    )
    results = Axe().run(page, options={"runOnly": ["color-contrast"]})
    assert results.response["passes"]
    assert not results.violations_count
