"""The data that a re-import applies, and the notes that its report gives for the rest."""

import pytest

from archive.imports.services import batches
from archive.jobs import foreground
from archive.recordings.models import Collection, Recording
from archive.recordings.services import metadata, restrictions
from archive.recordings.services.restrictions import create_restrictions
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_jsonl,
    build_silent_wav,
    build_upload,
    build_vtt,
    get_decisions,
    get_public_text,
    get_recording,
    get_text,
    undo_batch,
)
from tests.support.factories import make_assignment, make_client, make_recording, make_term

CORRECTED_TEXT = FARM_TEXT.replace("wheat", "barley")


def export_recording(user, key):
    return make_client(user).get(f"/recordings/{get_recording().pk}/export/{key}/").getvalue()


def run_check(user, files, pairs):
    batch = batches.create_batch([build_upload(*item) for item in files.items()], user)
    upload_ids = dict(batch.uploads.values_list("name", "pk"))
    batches.start_batch(batch, dry_run=True, pairs={upload_ids[name]: value for name, value in pairs.items()})
    foreground.wait_for_jobs(quiet=True)
    return batch


def test_report_notes_withheld_transcript(run_import, archivist):
    run_import({"OH-1.txt": f"{FARM_TEXT} {SCHOOL_TEXT} {HARBOR_TEXT}"}, "--public")
    create_restrictions(get_recording(), archivist, [range(8, 10)])
    reordered_text = f"{FARM_TEXT.replace('steam engine ', '')} {SCHOOL_TEXT} {HARBOR_TEXT} A steam engine."
    result = run_import({"OH-1.txt": reordered_text})
    assert "father" not in get_public_text(get_recording())
    assert "The whole transcript is now withheld" in result.output


def test_respelling_inside_restriction_leaves_rest_public(run_import, archivist):
    run_import({"OH-1.txt": f"{FARM_TEXT} {SCHOOL_TEXT}"}, "--public")
    create_restrictions(get_recording(), archivist, [range(6, 12)])
    result = run_import(
        {"OH-1.txt": f"{FARM_TEXT.replace('steam', 'steem')} {SCHOOL_TEXT.replace('boots', 'shoes')}"}
    )
    assert "teacher" in get_public_text(get_recording())
    assert "withheld" not in result.output


def test_report_counts_emptied_segments(run_import):
    run_import({"a.jsonl": build_jsonl("OH-1", FARM_TEXT, SCHOOL_TEXT, HARBOR_TEXT, "That is all.")})
    assert "now empty: 1" in run_import({"OH-1.txt": f"{FARM_TEXT} {SCHOOL_TEXT} {HARBOR_TEXT}"}).output


@pytest.mark.parametrize("has_sheet_digests", [True, False])
def test_corrected_heading_does_not_overwrite_sheet(run_import, has_sheet_digests):
    run_import({"OH-1.txt": FARM_TEXT, "s.csv": "Accession,Title,Date\nOH-1,Harvest,1975\n"})
    if not has_sheet_digests:
        get_recording().source_files.update(file_type="")
        for source_file in get_recording().source_files.all():
            source_file.digests = source_file.digests[:2]
            source_file.save()
    result = run_import({"OH-1.txt": f"Title: Draft 2\nDate: 2024\n\n{CORRECTED_TEXT}"})
    assert (get_recording().title, get_recording().date, get_text(get_recording())) == (
        "Harvest",
        "1975",
        CORRECTED_TEXT,
    )
    assert "The title from the sheet was retained; this file has “Draft 2”" in result.output


def test_changed_metadata_is_reported(run_import):
    run_import({"a.jsonl": build_jsonl(title="Harvst")})
    assert (
        "The title changed from “Harvst” to “Harvest”"
        in run_import({"a.jsonl": build_jsonl(title="Harvest")}).output
    )


def test_earlier_version_is_reported_as_skipped(run_import):
    for text in (FARM_TEXT, CORRECTED_TEXT, FARM_TEXT):
        result = run_import({"OH-1.txt": text})
    assert get_text(get_recording()) == CORRECTED_TEXT
    assert "1 skipped" in result.output
    assert "To revert to this version" in result.output


@pytest.mark.parametrize("key", ["ohms", "csv", "chapters", "iiif", "jsonl", "vtt"])
def test_own_export_does_not_store_suggestions(run_import, archivist, key):
    run_import(
        {"OH-1.vtt": build_vtt(FARM_TEXT, SCHOOL_TEXT), "s.csv": "Accession,Title\nOH-1,Harvest\n"},
        "--public",
    )
    segment = get_recording().segments.create(first_word=0, end_word=16, start=0, end=9, automatic=True)
    make_term("Mills")
    make_assignment(segment, make_term("Mills | Engines"), "suggested")
    suffix = {"ohms": "xml", "chapters": "vtt", "iiif": "json"}.get(key, key)
    content = export_recording(archivist, key)
    assert (b"Engines" in content) == (key not in ("vtt", "jsonl"))
    run_import({f"OH-1.{suffix}": content}, "--public")
    assert list(get_recording().segments.values_list("title", "subjects", "keywords")) == [("", [], [])]
    assert (get_decisions(get_recording()), get_text(get_recording())) == (
        set(),
        f"{FARM_TEXT} {SCHOOL_TEXT}",
    )
    assert Recording.objects.get().title == "Harvest"


def test_csv_index_does_not_rename_recording(run_import, archivist):
    run_import({"a.jsonl": build_jsonl("OH-1", {"text": FARM_TEXT, "title": "Threshing"}, title="Harvest")})
    assert "an Earmark CSV export" in run_import({"OH-1.csv": export_recording(archivist, "csv")}).output
    assert get_recording().title == "Harvest"


def test_redacted_export_does_not_overwrite_restricted_name(run_import, archivist):
    text = f"Ada Quill came. {FARM_TEXT}"
    run_import(
        {"a.jsonl": build_jsonl("OH-1", {"text": text, "title": "Ada Quill"}, title="On Ada Quill")},
        "--public",
    )
    restrictions.create_name_restriction(
        "Ada Quill", archivist, recording=get_recording(), pseudonym="Mrs Ash"
    )
    content = export_recording(None, "ohms")
    assert b"Quill" not in content
    run_import({"OH-1.xml": content})
    assert (get_recording().title, get_text(get_recording()), get_recording().segments.get().title) == (
        "On Ada Quill",
        text,
        "Ada Quill",
    )


def test_typed_pair_ignores_case(transactional_db, archivist):
    batch = run_check(archivist, {"U-1.txt": FARM_TEXT, "0007.wav": build_silent_wav(1)}, {"0007.wav": "u-1"})
    assert set(batch.results.values_list("accession", flat=True)) == {"U-1"}


@pytest.mark.parametrize("pairs", [{"a.txt": "u 1"}, {"a.txt": "x-9", "U-1.txt": "X-9"}])
def test_check_notes_two_transcripts_with_one_number(transactional_db, archivist, pairs):
    batch = run_check(archivist, {"a.txt": FARM_TEXT, "U-1.txt": HARBOR_TEXT}, pairs)
    first, second = batch.results.all()
    assert first.accession == second.accession
    assert "a.txt is also paired with" in second.notes[0]


def test_duplicate_rows_are_noted(run_import):
    result = run_import({"OH-1.txt": FARM_TEXT, "s.csv": "Accession,Title\nOH-1,Harvest\nOH-1,Quay\n"})
    assert "Several rows have this accession number: row 2 of s.csv, row 3 of s.csv" in result.output


def test_later_sheet_moves_recording_and_undo_moves_it_back(run_import, archivist):
    run_import({"OH-1.txt": FARM_TEXT})
    result = run_import({"s.csv": "Accession,Collection\nOH-1,Farms\n"})
    assert get_recording().collection.name == "Farms"
    undo_batch(result.batch, archivist)
    assert list(Collection.objects.all()) == [get_recording().collection]
    assert get_recording().collection.name == "General"


def test_later_sheet_does_not_override_staff_or_show_suggestions(run_import, archivist):
    run_import({"OH-1.txt": FARM_TEXT, "OH-2.txt": HARBOR_TEXT}, "--public")
    Collection.objects.create(name="Farms", show_suggestions=True)
    metadata.update_metadata(get_recording(), archivist, collection=Collection.objects.create(name="Chosen"))
    result = run_import({"s.csv": "Accession,Collection\nOH-1,Other\nOH-2,Farms\n"})
    assert [get_recording(accession).collection.name for accession in ("OH-1", "OH-2")] == [
        "Chosen",
        "General",
    ]
    assert "staff moved it there" in result.output
    assert "would show its automatic terms" in result.output


@pytest.mark.parametrize(
    "files",
    [
        {"OH-2.txt": "Then Ada Quill came."},
        {"s.csv": "Accession,Title\nOH-1,On Ada Quill\n"},
        {"n.jsonl": '{"id": "1", "title": "Ada Quill wins", "text": "Rain."}'},
    ],
    ids=["transcript", "metadata", "story"],
)
def test_name_rule_covers_later_import(run_import, archivist, files):
    make_recording(FARM_TEXT, accession="OH-1")
    restrictions.create_name_restriction("Ada Quill", archivist)
    assert run_import(files, "--public").batch.results.get().recording.has_restricted_name


def test_imported_name_rule_applies_with_its_exception(run_import):
    rule = {"name": "Ada Quill", "exceptions": [{"first_word": 4, "end_word": 6}]}
    match = {"first_word": 0, "end_word": 2, "is_name_match": True}
    text = "Ada Quill met another Ada Quill today."
    run_import(
        {"a.jsonl": build_jsonl("OH-1", text, name_restrictions=[rule], restrictions=[match])}, "--public"
    )
    assert get_public_text(get_recording()) == "▒ ▒ met another Ada Quill today."
    assert (get_recording().access, get_recording().restrictions.filter(name_restriction=None).count()) == (
        "public",
        0,
    )


def test_invalid_name_rule_fails_whole_file(run_import):
    assert run_import({"a.jsonl": build_jsonl("OH-2") + build_jsonl(name_restrictions=[{"name": ""}])}).failed
    assert not Recording.objects.exists()


def test_unmapped_columns_are_reported_once_per_sheet(run_import):
    sheet = "Accession,Donor,Title,Shelf,Series\nOH-1,Holm,Harvest,3,A\nOH-2,Ek,Quay,4,B\n"
    result = run_import({"s.csv": sheet})
    assert result.output.count("Unmapped columns") == 1
    assert "Unmapped columns of s.csv, stored for staff only: Donor, Shelf." in result.output


@pytest.mark.parametrize(
    ("name", "content", "has_pair_input"),
    [
        ("news.csv", f"id,title,text,file\n1,A,{FARM_TEXT},wire\n2,B,{SCHOOL_TEXT},wire\n", False),
        ("news.jsonl", '{"id": "1", "text": "Rain."}', False),
        ("OH-1.csv", f"start,speaker,text\n00:00:01,Ada,{FARM_TEXT}\n", True),
    ],
    ids=["news table", "news jsonl", "transcript table"],
)
def test_check_page_has_no_pair_input_for_news(transactional_db, archivist, name, content, has_pair_input):
    batch = run_check(archivist, {name: content}, {})
    assert batch.results.get().result == "created"
    html = make_client(archivist).get(batch.get_absolute_url()).text
    assert ('name="pair-' in html) == has_pair_input


def test_check_page_retains_pair_input_of_paired_news_table(transactional_db, archivist):
    table = f"id,title,text\n1,A,{FARM_TEXT}\n2,B,{SCHOOL_TEXT}\n"
    batch = run_check(archivist, {"news.csv": table}, {"news.csv": "OH-7"})
    assert batch.results.get().result == "failed"
    assert 'value="OH-7"' in make_client(archivist).get(batch.get_absolute_url()).text


@pytest.mark.parametrize(
    ("cell", "expected_access"),
    [
        ("Closed until 2050", "staff"),
        ("RESTRICTED", "staff"),
        ("Embargoed at the family's request", "staff"),
        ("Farm life. Sealed for 30 years", "staff"),
        ("Interview is closed until 2050", "staff"),
        ("How the mill closed", "public"),
        ("Closed captions available", "public"),
        ("Not restricted", "public"),
    ],
)
def test_closure_statement_in_unmapped_column_restricts_its_row(run_import, cell, expected_access):
    sheet = f"Identifier,Title,Creator,Date,Content\nC1,Quay,Ek,1975,Fishing\nC2,Talk,Son,1976,{cell}\n"
    files = {"C1.txt": HARBOR_TEXT, "C2.vtt": build_vtt(FARM_TEXT), "s.csv": sheet}
    result = run_import(files, "--public")
    assert (get_recording("C1").access, get_recording("C2").access) == ("public", expected_access)
    assert ("the unmapped column “Content”" in result.output) == (expected_access == "staff")
