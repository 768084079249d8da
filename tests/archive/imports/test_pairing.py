import pytest

from archive.imports.services.pairing import normalize_name
from archive.recordings import transcripts
from archive.recordings.models import Recording, Transcript
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_silent_wav,
    build_vtt,
    get_recording,
    get_text,
    list_stored_files,
)


def get_part_names():
    return {
        recording.accession: [part.name for part in recording.parts.all()]
        for recording in Recording.objects.all()
    }


@pytest.mark.parametrize("name", ["oh_12", "OH 12 transcript", "Oh-12_master"])
def test_normalize_name_ignores_case_separators_and_suffixes(name):
    assert normalize_name(name) == normalize_name("OH-12") != normalize_name("OH-1-2")


def test_media_files_pair_with_matching_transcript_in_order(run_import):
    media_files = {name: build_silent_wav(2) for name in ("oh_1_tape10.wav", "oh_1_tape2.wav", "OH-12.wav")}
    run_import({"OH-1 transcript.txt": FARM_TEXT} | media_files)
    assert get_part_names() == {
        "OH-1 transcript": ["oh_1_tape2.wav", "oh_1_tape10.wav"],
        "OH-12": ["OH-12.wav"],
    }
    assert [part.offset for part in get_recording("OH-1 transcript").parts.all()] == [0, 2]


def test_media_file_imported_later_is_attached_once(run_import, home):
    run_import({"OH-1.txt": FARM_TEXT})
    for _ in range(2):
        run_import({"OH-1.wav": build_silent_wav(1)})
    assert "has a different media file with this name" in run_import({"OH-1.wav": build_silent_wav(2)}).output
    assert (get_part_names(), len(list_stored_files(home))) == ({"OH-1": ["OH-1.wav"]}, 2)


def test_second_encoding_of_media_file_is_skipped(run_import):
    assert (
        "another copy of OH-1.flac"
        in run_import({"OH-1.flac": b"fLaC" + bytes(60), "OH-1.wav": build_silent_wav(1)}).output
    )
    assert get_part_names() == {"OH-1": ["OH-1.flac"]}


def test_in_place_media_file_is_not_copied(run_import, home):
    result = run_import({"OH-1.wav": build_silent_wav(1)}, "--in-place")
    assert (get_recording().parts.get().path, list_stored_files(home)) == (
        str(result.directory / "OH-1.wav"),
        [],
    )


def test_generic_file_names_use_directory_name(run_import):
    run_import(
        {
            "Ada/transcript.txt": FARM_TEXT,
            "Ada/tape 1.wav": build_silent_wav(1),
            "Ben/transcript.txt": HARBOR_TEXT,
            "Ben/audio.wav": build_silent_wav(1),
        }
    )
    assert get_part_names() == {"Ada": ["tape 1.wav"], "Ben": ["audio.wav"]}


def test_numbered_transcripts_merge_into_one_recording(run_import):
    files = {"OH-1 tape 1.vtt": build_vtt(FARM_TEXT, SCHOOL_TEXT), "OH-1 tape 2.vtt": build_vtt(HARBOR_TEXT)}
    files |= {"OH-1 tape 1.wav": build_silent_wav(19), "OH-1 tape 2.wav": build_silent_wav(9)}
    for _ in range(2):
        assert not run_import(files).failed
    assert get_text(get_recording()) == f"{FARM_TEXT} {SCHOOL_TEXT} {HARBOR_TEXT}"
    assert get_part_names() == {"OH-1": ["OH-1 tape 1.wav", "OH-1 tape 2.wav"]}
    assert (
        transcripts.load_unredacted_units(get_recording())[-1].start
        == get_recording().parts.last().offset
        == 20
    )


def test_row_pairs_files_and_retains_unknown_columns_and_approximate_date(run_import):
    sheet = "Ref,Who,Date,File,Donor\nOH-1,Ada Holm,ca. 1975,ada.txt; reel.wav,Holm family\nOH-2,Ben Ek,,,\n"
    files = {"sheet.csv": sheet, "ada.txt": FARM_TEXT, "reel.wav": build_silent_wav(1)}
    assert "OH-2: skipped" in run_import(files, "--column", "Ref=id", "--column", "Who=narrator").output
    assert (get_recording().narrator, get_recording().date, get_recording().sort_date.year) == (
        "Ada Holm",
        "ca. 1975",
        1975,
    )
    assert Transcript.objects.get(recording=get_recording()).extra == {"Donor": "Holm family"}
    run_import({"ada.txt": FARM_TEXT})
    assert get_part_names() == {"OH-1": ["reel.wav"]}


def test_earlier_sheet_does_not_publish_later_transcripts(run_import):
    run_import({"sheet.csv": "Accession,Title,Restrictions\nOH-1,Harvest,\nOH-2,Quay,Closed\n"}, "--public")
    run_import({"OH-1.txt": FARM_TEXT})
    run_import({"OH-2.txt": HARBOR_TEXT}, "--public")
    assert [
        (recording.title, recording.access, get_text(recording)) for recording in Recording.objects.all()
    ] == [
        ("Harvest", "staff", FARM_TEXT),
        ("Quay", "staff", HARBOR_TEXT),
    ]


@pytest.mark.parametrize(
    "sheet",
    [
        {"sheet.csv": "Accession,Title,Restrictions\nHolm-1975,Harvest,Closed until 2051\n"},
        {"sheet.csv": "Ref,Title,Restrictions\nholm,Harvest,Closed until 2051\n"},
        {"sheet.xlsx": b"damaged"},
        {"sheet.xls": b"\xd0\xcf"},
    ],
    ids=["misnamed row", "unmapped column", "damaged sheet", "old sheet"],
)
def test_unpaired_restriction_makes_unpaired_file_staff_only(run_import, sheet):
    run_import(sheet | {"holm.txt": FARM_TEXT}, "--public")
    assert get_recording("holm").access == "staff"


def test_media_file_of_unreadable_transcript_is_rejected(run_import):
    result = run_import({"OH-1.xml": "<ROOT><record>", "OH-1.wav": build_silent_wav(1)}, "--public")
    assert "OH-1.wav: its transcript was not imported" in result.output
    assert not Recording.objects.exists()
