from playwright.sync_api import expect

from tests.support.factories import make_recording


def test_plain_form_keeps_input_while_offline(page, sign_in, archivist):
    recording = make_recording("Words.")
    sign_in(archivist)
    page.goto(f"/recordings/{recording.pk}/edit/")
    page.get_by_label("Title").fill("Harvest")
    page.context.set_offline(True)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Not saved. The archive cannot be reached.")
    page.context.set_offline(False)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", level=1, name="Harvest")).to_be_visible()
