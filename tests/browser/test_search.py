"""Search refinement and the thesaurus browser, in a browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from archive.search.index.sync import sync_index
from tests.support.factories import make_assignment, make_client, make_recording, make_term


@pytest.fixture
def farm_recording(transactional_db):
    farming, idaho = make_term("Farming"), make_term("Idaho", "place")
    threshing = make_term(
        "Threshing",
        parent=farming,
        hierarchy="is-a",
        synonyms=["Grain separating"],
        scope_note="Parting grain from straw.",
    )
    cooking, troy = make_term("Cooking"), make_term("Troy", "place", parent=idaho, hierarchy="part-whole")
    recording = make_recording(
        "The crew fed the machine.", "Mother cooked for the crew.", "The crew milked.", "We sang."
    )
    first_segment, second_segment, third_segment, _ = recording.segments.all()
    for segment, term in [
        (first_segment, threshing),
        (second_segment, threshing),
        (third_segment, farming),
        (first_segment, troy),
    ]:
        make_assignment(segment, term)
    make_assignment(second_segment, cooking, "suggested")
    sync_index()
    return recording


def expect_result_count(page, heading):
    expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()


def run_refinement_steps(page):
    sidebar = page.get_by_role("complementary")
    page.goto("/search/")
    page.get_by_label("Words to search for").fill("crew")
    page.get_by_role("button", name="Search").click()
    expect_result_count(page, "3 segments")
    sidebar.get_by_role("link", name="Threshing", exact=True).click()
    expect_result_count(page, "2 segments")
    sidebar.get_by_role("link", name="Exclude Troy").click()
    expect_result_count(page, "1 segment")
    page.locator("summary", has_text="Threshing").click()
    page.get_by_role("link", name="Farming", exact=True).click()
    expect_result_count(page, "2 segments")
    page.get_by_role("link", name="Remove Troy").click()
    expect_result_count(page, "3 segments")
    page.get_by_role("article").get_by_role("link", name="Cooking").click()
    expect_result_count(page, "1 segment")
    page.get_by_role("article").get_by_role("heading").get_by_role("link").click()
    expect(page.locator(":target")).to_contain_text("Mother cooked")


def test_refinement_links_filter_results_and_hit_opens_segment(page, farm_recording):
    run_refinement_steps(page)


def test_refinement_works_without_javascript(browser, live_server, farm_recording):
    with browser.new_context(base_url=live_server.url, java_script_enabled=False) as context:
        run_refinement_steps(context.new_page())


def test_autocomplete_selects_term_for_synonym_by_keyboard(page, farm_recording):
    page.goto("/search/?own=1")
    page.get_by_role("combobox", name="Words to search for").fill("separ")
    expect(page.get_by_role("listbox")).to_contain_text("for “Grain separating”")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_result_count(page, "2 segments")
    assert page.url.endswith("/search/?own=1&term=https%3A%2F%2Fexample.org%2Fconcept%2Fthreshing")


def test_saved_segment_and_search_appear_on_saved_page(page, farm_recording, sign_in, searcher):
    sign_in(searcher)
    page.goto("/search/?q=milked")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("link", name="My segments")).to_be_focused()
    page.get_by_role("button", name="Save this search").click()
    page.get_by_role("link", name="Saved", exact=True).click()
    expect(page.get_by_role("article")).to_contain_text("The crew milked.")
    page.get_by_role("link", name="milked", exact=True).click()
    expect_result_count(page, "1 segment")


def test_thesaurus_tree_expands_inline_and_links_to_term_page(page, farm_recording):
    page.goto("/thesaurus/")
    page.get_by_role("link", name="Kinds").click()
    expect(page.get_by_role("link", name="Idaho")).to_have_count(0)
    page.get_by_label("Terms under Farming").click()
    page.get_by_role("link", name="Threshing").click()
    expect(page.get_by_text("Parting grain from straw.")).to_be_visible()
    expect_result_count(page, "2 segments")
    page.get_by_role("complementary").get_by_role("link", name="Farming").click()
    expect(page.get_by_role("img", name="The term is most frequent")).to_be_visible()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (375, "dark")])
def test_pages_fit_viewport_without_serious_axe_violations(
    page, farm_recording, sign_in, searcher, width, scheme
):
    segment = farm_recording.segments.all()[2]
    term = segment.assignments.get().term
    make_client(searcher).post(f"/segments/{segment.pk}/save/")
    sign_in(searcher)
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=scheme)
    search_paths = ["/search/", f"/search/?q=crew&term={term.uri}&own=1", "/search/?q=crew&group=1"]
    for path in [*search_paths, "/saved/", "/thesaurus/", "/thesaurus/?letter=G", term.get_absolute_url()]:
        page.goto(path)
        page.locator("main details:not([name])").evaluate_all(
            "items => items.forEach(item => (item.open = true))"
        )
        if path == "/search/":
            page.get_by_label("Words to search for").fill("t")
            expect(page.get_by_role("listbox")).to_be_visible()
        violations = Axe().run(page).response["violations"]
        assert [
            violation for violation in violations if violation["impact"] in ("serious", "critical")
        ] == [], path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
