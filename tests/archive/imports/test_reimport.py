from django.utils import timezone

from archive.imports.services.deletion import delete_recording
from archive.indexing.models import Assignment
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording
from archive.recordings.services import metadata
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_jsonl,
    build_vtt,
    get_decisions,
    get_public_text,
    get_recording,
    get_text,
    list_stored_files,
    undo_batch,
)
from tests.support.factories import make_term

CORRECTED_TEXT = FARM_TEXT.replace("wheat", "winter barley")


def test_identical_file_changes_nothing(run_import, home):
    run_import({"a.jsonl": build_jsonl()})
    revision = get_recording().revision
    assert "1 unchanged" in run_import({"a.jsonl": build_jsonl()}).output
    assert (get_recording().revision, get_recording().segments.count(), len(list_stored_files(home))) == (
        revision,
        2,
        1,
    )


def test_reimport_changes_access_only_for_new_restriction(run_import, archivist):
    run_import({"a.jsonl": build_jsonl()})
    assert (
        "a re-import never widens visibility"
        in run_import({"a.jsonl": build_jsonl(access="public")}, "--public").output
    )
    assert get_recording().access == "staff"
    metadata.set_access(get_recording(), archivist, access="public")
    run_import({"a.jsonl": build_jsonl()})
    assert get_recording().access == "public"
    run_import({"a.jsonl": build_jsonl(access="readers", sealed=True)})
    assert (get_recording().access, get_recording().sealed) == ("readers", True)


def test_metadata_precedence_is_staff_then_sheet_then_file(run_import, archivist):
    run_import({"a.jsonl": build_jsonl(title="From the file", narrator="A. Holm")})
    metadata.update_metadata(get_recording(), archivist, title="By staff")
    result = run_import({"sheet.csv": "Accession,Title,Narrator\noh_1,From the sheet,Ada Holm\n"})
    run_import({"a.jsonl": build_jsonl(title="From the file", narrator="A. Holm")})
    assert (get_recording().title, get_recording().narrator) == ("By staff", "Ada Holm")
    assert "The title was retained, because staff edited it." in result.output


def test_corrected_transcript_reanchors_segments_and_supersedes_older_version(run_import):
    run_import(
        {
            "a.jsonl": build_jsonl(
                "OH-1", FARM_TEXT, {"text": SCHOOL_TEXT, "labels": [make_term("Schools").uri]}
            )
        }
    )
    segment_ids = list(get_recording().segments.values_list("pk", flat=True))
    run_import({"OH-1.txt": f"{CORRECTED_TEXT}\n\n{SCHOOL_TEXT}"})
    run_import({"OH-1.txt": f"{FARM_TEXT}\n\n{SCHOOL_TEXT}"})
    assert get_text(get_recording()) == f"{CORRECTED_TEXT} {SCHOOL_TEXT}"
    assert list(get_recording().segments.values_list("pk", "first_word")) == [
        (segment_ids[0], 0),
        (segment_ids[1], len(CORRECTED_TEXT.split())),
    ]
    assert get_decisions(get_recording()) == {("Schools", "confirmed")}


def test_untimed_correction_retains_timestamps(run_import):
    run_import({"OH-1.vtt": build_vtt(FARM_TEXT, SCHOOL_TEXT)})
    run_import({"OH-1.txt": f"{CORRECTED_TEXT}\n\n{SCHOOL_TEXT}"})
    assert [(unit.text, unit.start) for unit in transcripts.load_unredacted_units(get_recording())] == [
        (CORRECTED_TEXT, 0),
        (SCHOOL_TEXT, 10),
    ]


def test_staff_corrected_transcript_is_retained(run_import):
    run_import({"OH-1.txt": FARM_TEXT})
    with lock_for_update(get_recording()) as recording:
        [unit] = transcripts.load_unredacted_units(recording)
        unit.text = CORRECTED_TEXT
        transcripts.save_units(recording, [unit])
    assert "staff have corrected it" in run_import({"OH-1.txt": FARM_TEXT.replace("August", "July")}).output
    assert get_text(get_recording()) == CORRECTED_TEXT


def test_truncated_or_machine_transcript_does_not_replace_stored_transcript(run_import):
    run_import({"OH-1.txt": f"{FARM_TEXT} {SCHOOL_TEXT}"})
    assert "much shorter" in run_import({"OH-1.txt": FARM_TEXT}).output
    machine_transcript = build_jsonl(
        "OH-1", {"text": f"{CORRECTED_TEXT} {SCHOOL_TEXT}", "start": 3, "end": 20}, machine_transcribed=True
    )
    assert "a machine transcript" in run_import({"heard.jsonl": machine_transcript}).output
    assert (get_text(get_recording()), transcripts.load_unredacted_units(get_recording())[0].start) == (
        f"{FARM_TEXT} {SCHOOL_TEXT}",
        3,
    )


def test_different_interview_with_same_file_name_creates_recording(run_import):
    for text in (FARM_TEXT, HARBOR_TEXT, HARBOR_TEXT):
        run_import({"Smith.txt": text})
    assert {recording.accession: get_text(recording) for recording in Recording.objects.all()} == {
        "Smith": FARM_TEXT,
        "Smith-2": HARBOR_TEXT,
    }


def test_different_text_with_existing_accession_rejects_whole_file(run_import):
    run_import({"a.jsonl": build_jsonl("OH-1", FARM_TEXT)})
    result = run_import({"b.jsonl": build_jsonl("OH-2", SCHOOL_TEXT) + build_jsonl("OH-1", HARBOR_TEXT)})
    assert "OH-1 is already the accession number of a recording with different text" in result.output
    assert [get_text(recording) for recording in Recording.objects.all()] == [FARM_TEXT]


def test_revised_index_updates_only_unedited_segments(run_import, archivist):
    wheat_uri, fishing_uri, schools_uri = (make_term(label).uri for label in ("Wheat", "Fishing", "Schools"))
    run_import(
        {
            "a.jsonl": build_jsonl(
                "OH-1",
                {"text": FARM_TEXT, "title": "Frm", "labels": [fishing_uri]},
                {"text": SCHOOL_TEXT, "title": "Two", "labels": [wheat_uri]},
            )
        }
    )
    get_recording().segments.filter(title="Two").update(title="By staff")
    Assignment.objects.filter(term__uri=wheat_uri).update(
        status="rejected", decided_at=timezone.now(), decided_by=archivist
    )
    run_import(
        {
            "a.jsonl": build_jsonl(
                "OH-1",
                {"text": FARM_TEXT, "title": "Farm"},
                {"text": SCHOOL_TEXT, "title": "2", "labels": [wheat_uri, schools_uri]},
            )
        }
    )
    assert list(get_recording().segments.values_list("title", flat=True)) == ["Farm", "By staff"]
    assert get_decisions(get_recording()) == {("Wheat", "rejected"), ("Schools", "confirmed")}


def test_imported_restriction_is_aligned_to_corrected_transcript(run_import):
    run_import({"a.jsonl": build_jsonl("OH-1", FARM_TEXT)})
    run_import({"OH-1.txt": CORRECTED_TEXT})
    run_import({"a.jsonl": build_jsonl("OH-1", FARM_TEXT, restrictions=[{"first_word": 8, "end_word": 10}])})
    public_words = get_public_text(get_recording()).split()
    assert set(CORRECTED_TEXT.split()) - set(public_words) == {"steam", "engine"}


def test_reimport_publishes_undone_recording_but_not_deleted_recording(run_import, archivist):
    files = {"a.jsonl": build_jsonl("OH-1") + build_jsonl("OH-2", HARBOR_TEXT)}
    batch = run_import(files, "--public").batch
    delete_recording(get_recording("OH-1"), archivist)
    undo_batch(batch, archivist)
    assert "was deleted" in run_import(files, "--public").output
    assert [get_recording(accession).access for accession in ("OH-1", "OH-2")] == ["staff", "public"]


def test_identical_files_share_one_stored_copy(run_import, archivist, home):
    run_import({"OH-1.txt": FARM_TEXT})
    run_import({"copy.txt": FARM_TEXT})
    assert len(list_stored_files(home)) == 1
    delete_recording(get_recording(), archivist)
    delete_recording(get_recording("copy"), archivist)
    assert not list_stored_files(home)
