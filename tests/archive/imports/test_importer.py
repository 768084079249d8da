import errno
import json
import zipfile
from io import BytesIO

import pytest
from django.core.files.storage import FileSystemStorage

from archive.imports.models import ImportBatch
from archive.imports.services import importer, uploads
from archive.indexing.models import Assignment
from archive.jobs import foreground
from archive.jobs.models import Job
from archive.news.models import Story
from archive.recordings import transcripts
from archive.recordings.models import Collection, Recording
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_jsonl,
    build_ohms,
    build_silent_wav,
    build_upload,
    build_vtt,
    get_decisions,
    get_recording,
    get_text,
    list_stored_files,
)
from tests.support.factories import make_client, make_term, run_job


def test_new_recording_is_staff_only_and_labelled_automatically(run_import):
    make_term("Wheat")
    run_import({"OH-1.vtt": build_vtt(FARM_TEXT, SCHOOL_TEXT)})
    foreground.wait_for_jobs(quiet=True)
    assert (get_recording().access, get_recording().collection.show_suggestions) == ("staff", False)
    assert Assignment.objects.filter(
        segment__recording=get_recording(), term__label="Wheat", status="suggested"
    )


def test_term_uris_are_confirmed_and_mark_segment_reviewed(run_import):
    run_import(
        {
            "a.jsonl": build_jsonl(
                "OH-1", {"text": FARM_TEXT, "labels": [make_term("Threshing").uri]}, SCHOOL_TEXT
            )
        }
    )
    assert get_decisions(get_recording()) == {("Threshing", "confirmed")}
    assert list(get_recording().segments.values_list("reviewed", "pinned")) == [(True, True), (False, False)]


def test_unmatched_headings_match_after_terms_are_added(run_import):
    make_term("Threshing"), make_term("Łódź", "place"), make_term("Schools", synonyms=["Schooling"])
    point = "<time>0</time><title>Work</title><keywords>schooling;Sledges</keywords>"
    point += "<subjects>Threshing--Lodz--History;Steam engines</subjects>"
    run_import(
        {"a.xml": build_ohms(f"<index><point>{point}</point></index><transcript>{FARM_TEXT}</transcript>")}
    )
    assert {label for label, _ in get_decisions(get_recording())} == {"Threshing", "Łódź", "Schools"}
    segment = get_recording().segments.get()
    assert (segment.keywords, segment.reviewed) == (["Sledges"], False)

    make_term("Steam engines"), make_term("Sledges")
    run_job("match")
    assert {("Steam engines", "confirmed"), ("Sledges", "confirmed")} < get_decisions(get_recording())
    assert get_recording().segments.get().subjects == ["Threshing--Lodz--History"]
    revision = get_recording().revision
    run_job("match")
    assert get_recording().revision == revision


def test_ambiguous_label_matches_no_term(run_import):
    make_term("Washington", "place"), make_term("Washington", "name")
    run_import({"a.jsonl": build_jsonl("OH-1", {"text": FARM_TEXT, "subjects": ["Washington"]})})
    assert (get_decisions(get_recording()), get_recording().segments.get().subjects) == (
        set(),
        ["Washington"],
    )


def test_imported_decisions_apply_after_terms_are_added(run_import):
    confirmed_uri, rejected_uri = (
        "https://example.org/concept/threshing",
        "https://example.org/concept/fishing",
    )
    run_import(
        {
            "a.jsonl": build_jsonl(
                "OH-1", {"text": FARM_TEXT, "labels": [confirmed_uri], "rejected": [rejected_uri]}
            )
        }
    )
    make_term("Threshing"), make_term("Fishing")
    run_job("match")
    assert get_decisions(get_recording()) == {("Threshing", "confirmed"), ("Fishing", "rejected")}


@pytest.mark.parametrize(
    ("flags", "file_access", "sheet_access", "expected_access"),
    [
        (["--public"], None, "", "public"),
        ([], "public", "public", "staff"),
        (["--public"], "readers", "public", "readers"),
        (["--public"], "public", "readers", "readers"),
        (["--public"], None, "Ask the family first", "staff"),
    ],
)
def test_strictest_access_level_applies(run_import, flags, file_access, sheet_access, expected_access):
    run_import(
        {
            "a.jsonl": build_jsonl(access=file_access),
            "s.csv": f"Accession,Title,Access\nOH-1,Harvest,{sheet_access}\n",
        },
        *flags,
    )
    assert get_recording().access == expected_access


def test_ohms_record_with_use_restrictions_is_staff_only(run_import):
    run_import(
        {"a.xml": build_ohms(f"<transcript>{FARM_TEXT}</transcript><userestrict>1</userestrict>")}, "--public"
    )
    assert get_recording().access == "staff"


def test_show_suggestions_does_not_affect_later_import(run_import):
    run_import({"a.jsonl": build_jsonl("OH-1")}, "--public", "--show-suggestions")
    run_import({"b.jsonl": build_jsonl("OH-2", HARBOR_TEXT)}, "--public")
    assert [get_recording(accession).collection.show_suggestions for accession in ("OH-1", "OH-2")] == [
        True,
        False,
    ]


def test_invalid_file_is_reported_and_other_files_are_imported(run_import, home):
    result = run_import(
        {"bad.jsonl": build_jsonl("OH-2") + "{oops\n", "old.doc": b"\xd0\xcf", "good.jsonl": build_jsonl()}
    )
    assert result.failed
    assert "bad.jsonl: line 2: " in result.output
    assert "old.doc: a .doc file cannot be read here; open it in Word" in result.output
    assert [recording.accession for recording in Recording.objects.all()] == ["OH-1"]
    assert len(list_stored_files(home)) == 1


def test_value_over_max_length_is_rejected(run_import):
    assert "longer than 600 characters" in run_import({"a.jsonl": build_jsonl(title="long " * 900)}).output


def test_dry_run_prints_report_and_stores_nothing(run_import, home):
    zip_buffer = BytesIO()
    with zipfile.ZipFile(zip_buffer, "w") as archive:
        archive.writestr("OH-2.txt", HARBOR_TEXT)
    result = run_import(
        {"a.jsonl": build_jsonl(), "OH-1.wav": build_silent_wav(1), "more.zip": zip_buffer.getvalue()},
        "--dry-run",
    )
    assert "2 new. Dry run" in result.output
    assert not any(model.objects.exists() for model in (Recording, Collection, ImportBatch, Job))
    assert not list_stored_files(home)


def test_zip_is_extracted_without_path_traversal(run_import, home):
    zip_buffer = BytesIO()
    with zipfile.ZipFile(zip_buffer, "w") as archive:
        for name, content in {
            "../OH-1.txt": FARM_TEXT,
            "OH-1.wav": build_silent_wav(2),
            "__MACOSX/._OH-1.txt": "x",
        }.items():
            archive.writestr(name, content)
    result = run_import({"box.zip": zip_buffer.getvalue(), "torn.zip": zip_buffer.getvalue()[:50]})
    assert "torn.zip: the zip file is damaged" in result.output
    assert (get_text(get_recording()), get_recording().parts.get().file.read()) == (
        FARM_TEXT,
        build_silent_wav(2),
    )
    assert [path.parent.name for path in list_stored_files(home)] == ["uploads", "uploads"]


def test_full_disk_leaves_no_partial_data(run_import, home, monkeypatch):
    def save_then_raise(storage, name, content, save=FileSystemStorage._save):
        save(storage, name, content)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(FileSystemStorage, "_save", save_then_raise)
    with pytest.raises(OSError, match="No space"):
        run_import({"a.jsonl": build_jsonl()})
    assert not any([Recording.objects.all(), list_stored_files(home)])


def test_interrupted_import_resumes_without_duplicates(transactional_db, tmp_path):
    def raise_interrupt(completed, total):
        raise KeyboardInterrupt

    (tmp_path / "a.jsonl").write_text(build_jsonl("OH-1") + build_jsonl("OH-2", HARBOR_TEXT))
    uploads.add_local_paths(batch := ImportBatch.objects.create(state="begun"), [tmp_path])
    with pytest.raises(KeyboardInterrupt):
        importer.import_batch(batch, raise_interrupt)
    assert Recording.objects.count() == 1
    importer.import_batch(batch)
    assert list(batch.results.values_list("accession", "result")) == [
        ("OH-1", "created"),
        ("OH-2", "created"),
    ]


def test_stories_are_stored_once_and_queued_for_detection_and_tracking(run_import):
    news_files = {
        "news.jsonl": "".join(
            json.dumps({"id": index, "text": text}) + "\n"
            for index, text in enumerate([FARM_TEXT, HARBOR_TEXT])
        )
    }
    assert "1 new" in run_import(news_files, "--dry-run").output
    assert not Story.objects.exists()
    run_import(news_files)
    assert "1 unchanged" in run_import(news_files).output
    assert Story.objects.count() == 2
    assert Job.objects.filter(kind="segment").first().next_job_types == ["label", "detect", "track"]


def test_broadcasts_option_sets_recording_kind(run_import):
    run_import({"OH-1.vtt": build_vtt(FARM_TEXT)}, "--broadcasts")
    assert get_recording().kind == "broadcast"


def test_demo_loads_once_as_public_archive_with_suggestions(db):
    importer.load_demo()
    counts = [model.objects.count() for model in (Recording, Assignment, Story, Job)]
    importer.load_demo()
    assert all(counts)
    assert [model.objects.count() for model in (Recording, Assignment, Story, Job)] == counts
    assert set(Recording.objects.values_list("access", "collection__show_suggestions")) == {("public", True)}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_page_api_and_command_decode_text_identically(run_import, archivist, encoding, newline):
    data = build_vtt("<v Zoë>The café opened at six.", SCHOOL_TEXT).replace("\n", newline).encode(encoding)
    client = make_client(archivist)
    run_import({"command.vtt": data})
    client.post("/api/v1/recordings/", {"file": build_upload("api.vtt", data)}, format="multipart")
    client.post(
        "/imports/",
        {"files": build_upload("page.vtt", data), "access": "staff", "import": ""},
        format="multipart",
    )
    foreground.wait_for_jobs(quiet=True)
    units = [transcripts.load_unredacted_units(get_recording(name)) for name in ("command", "api", "page")]
    assert units[0] == units[1] == units[2]
    assert (units[0][0].speaker, units[0][0].text) == ("Zoë", "The café opened at six.")


def test_malformed_captions_retain_words_without_markup(run_import):
    cues = "00:01.000 --> 00:04.000\nFirst<br><br>second\n\nstray words\n\n00:05.000 --> 00:00.000\nlast"
    run_import({"OH-1.vtt": f"WEBVTT\nKind: captions\n\n{cues}"})
    assert get_text(get_recording()) == "First second stray words last"


def test_duplicate_and_out_of_range_sync_marks_create_no_empty_unit(run_import):
    sync = "<sync>1:|2(1)|2(1)|3(1)|90(4)</sync>"
    run_import(
        {"a.xml": build_ohms(f"{sync}<transcript>{FARM_TEXT}\n{SCHOOL_TEXT}\n{HARBOR_TEXT}</transcript>")}
    )
    units = transcripts.load_unredacted_units(get_recording())
    assert all(unit.text for unit in units)
    assert (units[-1].text, units[-1].start) == (HARBOR_TEXT, 180)


def test_timecode_reset_starts_new_media_part(run_import):
    text = f"[00:00:01] {FARM_TEXT}\n\n[00:20:00] {SCHOOL_TEXT}\n\n"
    text += f"[00:00:02] {HARBOR_TEXT}\n\n[00:05:00] That is all.\n"
    run_import(
        {"OH-1.txt": text, "OH-1 tape 1.wav": build_silent_wav(1), "OH-1 tape 2.wav": build_silent_wav(2)}
    )
    starts, parts = (
        [unit.start for unit in transcripts.load_unredacted_units(get_recording())],
        list(get_recording().parts.all()),
    )
    assert starts == sorted(starts)
    assert [(part.name, part.duration) for part in parts] == [("OH-1 tape 1.wav", 1), ("OH-1 tape 2.wav", 2)]
    assert starts[1] < parts[1].offset <= starts[2]


def test_footnote_mark_without_note_adds_warning(run_import):
    result = run_import(
        {"a.xml": build_ohms(f"<transcript>{FARM_TEXT}[[footnote]]7[[/footnote]]</transcript>")}
    )
    assert get_text(get_recording()) == FARM_TEXT
    assert "7" in result.batch.results.get().notes[0]


def test_undated_broadcast_takes_date_from_file_name(run_import):
    run_import(
        {"KWSU_20150102_100000.vtt": build_vtt(FARM_TEXT), "tape_20159999.vtt": build_vtt(SCHOOL_TEXT)},
        "--broadcasts",
    )
    rows = Recording.objects.order_by("date").values_list("date", "collection__name")
    assert list(rows) == [("", "News"), ("2015-01-02", "News")]
