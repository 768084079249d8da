from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from archive.imports import views as imports_views
from archive.imports.models import ImportBatch
from archive.jobs import foreground
from archive.recordings.models import Recording
from tests.archive.imports.samples import FARM_TEXT, HARBOR_TEXT, build_silent_wav, get_recording, get_text
from tests.support.factories import make_recording


def test_directory_is_checked_paired_and_imported(page, sign_in, archivist, tmp_path):
    def run_job_and_check_accessibility():
        expect(page.get_by_text("No worker is running")).to_be_visible()
        foreground.wait_for_jobs(quiet=True)
        expect(page.locator(".result-counts")).to_be_visible()
        assert not Axe().run(page).response["violations"]

    (tmp_path / "OH-1").mkdir()
    (tmp_path / "OH-1" / "transcript.txt").write_text(FARM_TEXT)
    (tmp_path / "0007.wav").write_bytes(build_silent_wav(1))
    (tmp_path / "sheet.csv").write_text("Accession,Title,Who\nOH-1,Harvest,Ada Holm\n")
    sign_in(archivist)
    page.goto("/imports/")
    assert not Axe().run(page).response["violations"]
    page.get_by_label("Choose a folder").set_input_files(tmp_path)
    page.get_by_role("button", name="Check first").click()
    run_job_and_check_accessibility()
    expect(page.locator(".result-counts")).to_contain_text("2 would be new")

    page.get_by_label("0007.wav with").fill("OH-1")
    page.get_by_label("Who:").select_option("Narrator")
    page.get_by_role("button", name="Import", exact=True).click()
    run_job_and_check_accessibility()
    expect(page.locator(".result-counts")).to_contain_text("1 new")
    assert (get_recording().narrator, get_recording().parts.get().name) == ("Ada Holm", "0007.wav")

    for path in ("files", "export/print"):
        page.goto(f"/recordings/{get_recording().pk}/{path}/")
        assert not Axe().run(page).response["violations"]


def choose_files(page, files, label="Choose files"):
    payloads = [
        {"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()
    ]
    page.get_by_label(label).set_input_files(payloads)


def run_batch_job(page):
    expect(page.get_by_text("No worker is running")).to_be_visible()
    foreground.wait_for_jobs(quiet=True)
    expect(page.get_by_text("No worker is running")).to_be_hidden()


def test_check_retains_files_pairs_and_types(page, sign_in, archivist, monkeypatch):
    monkeypatch.setattr(imports_views, "REPORT_PAGE_SIZE", 2)
    sign_in(archivist)
    page.goto("/imports/")
    choose_files(page, {"mistake.txt": FARM_TEXT})
    page.get_by_role("button", name="Clear selection").click()
    choose_files(page, {"a.txt": FARM_TEXT, "b.txt": HARBOR_TEXT})
    choose_files(
        page, {"list.csv": "ID,Title,Content,Restrictions\nU-1,Harvest,Farm life,Closed\nU-2,Quay,Fish,\n"}
    )
    expect(page.locator("output")).to_contain_text("3 files")
    page.get_by_label("Visibility").select_option("Everyone")
    page.get_by_role("button", name="Check first").dblclick()
    run_batch_job(page)
    assert ImportBatch.objects.count() == 1

    page.get_by_label("Pair a.txt with").fill("u-1")
    page.get_by_label("Pair b.txt with").fill("u-2")
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_text("may be a metadata sheet")).to_be_visible()
    page.get_by_label("list.csv:").select_option("Metadata sheet")
    assert not Axe().run(page).response["violations"]
    page.get_by_role("button", name="Previous").click()
    expect(page.get_by_label("Pair a.txt with")).to_have_value("u-1")
    page.get_by_label("Pair a.txt with").press("Enter")
    run_batch_job(page)
    page.get_by_role("button", name="Import", exact=True).click()
    run_batch_job(page)
    assert set(Recording.objects.values_list("accession", "access")) == {("U-1", "staff"), ("U-2", "public")}


def test_different_interview_requires_confirmation(page, sign_in, archivist):
    recording = make_recording(FARM_TEXT, accession="OH-1")
    sign_in(archivist)
    page.goto(f"/recordings/{recording.pk}/files/")
    for button_name in ("Discard this file", "Replace the transcript"):
        choose_files(page, {"other.txt": HARBOR_TEXT}, label="Transcript, audio or video file")
        page.get_by_role("button", name="Upload").click()
        expect(page.get_by_text("looks like a different interview")).to_be_visible()
        assert get_text(get_recording()) == FARM_TEXT
        page.get_by_role("button", name=button_name).click()
    run_batch_job(page)
    assert get_text(get_recording()) == HARBOR_TEXT
    page.get_by_text("Undo this batch").click()
    page.get_by_role("button", name="Undo import").click()
    run_batch_job(page)
    assert get_text(get_recording()) == FARM_TEXT
