from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from archive.thesaurus.models import Term
from archive.thesaurus.services import editing
from tests.support.factories import make_assignment, make_recording, make_term


def test_import_after_preview_reuses_selected_file(page, sign_in, archivist):
    sign_in(archivist)
    page.goto("/care/")
    file = {"name": "terms.txt", "mimeType": "text/plain", "buffer": b"Threshing\nSledges\n"}
    page.get_by_label("File", exact=True).set_input_files(file)
    page.get_by_role("button", name="Preview import").click()
    expect(page.locator("#report")).to_contain_text("2 terms added")
    assert not Term.objects.exists()
    assert not Axe().run(page).violations_count
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("The thesaurus has 2 terms")).to_be_visible()


def select_file(page, content):
    file = {"name": "terms.txt", "mimeType": "text/plain", "buffer": content}
    page.get_by_label("File", exact=True).set_input_files(file)


def test_import_needs_a_preview_of_the_same_file_and_thesaurus(page, sign_in, archivist):
    sign_in(archivist)
    page.goto("/care/")
    report, import_button = page.locator("#report"), page.get_by_role("button", name="Import", exact=True)
    select_file(page, b"Threshing\nSledges\n")
    page.get_by_role("button", name="Preview import").click()
    expect(report).to_contain_text("2 terms added")
    select_file(page, b"Coal\nIron\nTin\n")
    expect(import_button).to_have_count(0)
    page.get_by_role("button", name="Preview import").click()
    expect(report).to_contain_text("3 terms added")
    make_term("Wheat")
    import_button.click()
    expect(report).to_contain_text("This is a new preview")
    assert Term.objects.count() == 1
    import_button.dblclick()
    expect(page.get_by_text("The thesaurus has 4 terms")).to_be_visible()


def test_stale_term_form_keeps_both_users_synonyms(page, sign_in, archivist):
    term = make_term("Sleds", synonyms=["sleighs", "luges"], parent=make_term("Winter"))
    sign_in(archivist)
    page.goto(f"/care/terms/{term.pk}/")
    editing.update_term(
        term, synonyms=["sleighs", "luges", "pulks"], sensitive=True, scope_note="For <b>snow</b>."
    )
    page.get_by_label("Synonyms").fill("sleighs\ntoboggans")
    page.get_by_label("Scope note").fill("On runners.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("another user also changed the synonyms")).to_be_visible()
    expect(page.get_by_text("Their scope note: “For <b>snow</b>.”")).to_be_visible()
    expect(page.get_by_label("Synonyms")).to_have_value("sleighs\npulks\ntoboggans")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved “Sleds”")).to_be_visible()
    term.refresh_from_db()
    assert list(map(str, editing.get_synonyms(term))) == ["sleighs", "pulks", "toboggans"]
    assert (term.sensitive, term.scope_note, term.parent_links.count()) == (True, "On runners.", 1)


def test_merge_is_confirmed_with_its_count_and_undone(page, sign_in, archivist):
    term, successor = make_term("Sleds"), make_term("Sledges")
    for segment in make_recording("One", "Two").segments.all():
        make_assignment(segment, term)
    sign_in(archivist)
    page.goto(f"/care/terms/{term.pk}/")
    page.get_by_label("Merge into").fill("Sledges")
    page.get_by_role("button", name="Merge…").click()
    expect(page.get_by_text("receives its labels, 2 decisions")).to_be_visible()
    assert not successor.assignments.exists()
    assert not Axe().run(page).violations_count
    page.get_by_role("button", name="Merge", exact=True).dblclick()
    expect(page.get_by_text("Merged “Sleds” into “Sledges”, with 2 decisions")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Undo merge").click()
    expect(page.get_by_text("Confirmed on 2 segments")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sleds")
    assert not successor.assignments.exists()


def test_draft_is_confirmed_with_its_count(page, sign_in, archivist):
    make_recording("Words", subjects=["Coal", "Iron"])
    sign_in(archivist)
    page.goto("/care/")
    page.get_by_role("button", name="Draft terms").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Add 2 terms to the thesaurus?")
    assert not Term.objects.exists()
    page.get_by_role("button", name="Add terms").click()
    expect(page.get_by_text("The thesaurus has 2 terms")).to_be_visible()
