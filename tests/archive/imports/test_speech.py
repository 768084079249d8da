"""Speech recognition with a stub model, because the real model must be downloaded."""

from io import BytesIO
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archive.formats.documents import Unit
from archive.imports.services import speech
from archive.imports.services.transcripts import transfer_timings
from archive.recordings import transcripts
from archive.text.offsets import split_words
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_silent_wav,
    get_recording,
    get_text,
)
from tests.support.factories import make_client, run_job

MEDIA_FILES = {"OH-1 tape 1.wav": build_silent_wav(1), "OH-1 tape 2.wav": build_silent_wav(1)}


@pytest.fixture
def stub_speech_model(monkeypatch):
    """Return a function that installs a stub model. Each file lasts 60 s and has one word per second."""

    def install_stub(*texts):
        def transcribe(audio, language, **options):
            tokens = next(remaining_texts).split()
            words = [
                SimpleNamespace(word=f" {word}", start=index, end=index + 0.5)
                for index, word in enumerate(tokens)
            ]
            return [SimpleNamespace(words=words, end=len(tokens))], SimpleNamespace(
                language="en", duration=60.0
            )

        remaining_texts, model = (
            iter(texts),
            SimpleNamespace(supported_languages=["en"], transcribe=transcribe),
        )
        monkeypatch.setattr(speech, "load_model", lambda name: model)

    return install_stub


def test_transcription_concatenates_parts_and_starts_pipeline(run_import, stub_speech_model):
    run_import(MEDIA_FILES)
    stub_speech_model(FARM_TEXT, SCHOOL_TEXT)
    run_job("transcribe")
    assert [(unit.text, unit.start) for unit in transcripts.load_unredacted_units(get_recording())] == [
        (FARM_TEXT, 0),
        (SCHOOL_TEXT, 60),
    ]
    assert (
        get_recording().machine_transcribed,
        get_recording().language,
        get_recording().segments.exists(),
    ) == (True, "en", True)


def test_alignment_adds_timestamps_without_changing_text(run_import, stub_speech_model):
    run_import(MEDIA_FILES | {"OH-1.txt": f"{FARM_TEXT}\n\n{SCHOOL_TEXT}"})
    stub_speech_model(f"um {FARM_TEXT}".replace("wheat", "weed").lower(), SCHOOL_TEXT)
    run_job("align")
    assert [(unit.text, unit.start) for unit in transcripts.load_unredacted_units(get_recording())] == [
        (FARM_TEXT, 1),
        (SCHOOL_TEXT, 60),
    ]
    assert not get_recording().machine_transcribed


def test_alignment_fails_for_mismatched_audio(run_import, stub_speech_model):
    run_import(MEDIA_FILES | {"OH-1.txt": FARM_TEXT})
    stub_speech_model(HARBOR_TEXT, SCHOOL_TEXT)
    assert "does not match the transcript" in run_job("align").failed_tasks.get().error
    assert (get_text(get_recording()), transcripts.load_unredacted_units(get_recording())[0].start) == (
        FARM_TEXT,
        None,
    )


def test_missing_dependency_is_reported_by_job_page_and_api(run_import, archivist, monkeypatch):
    run_import(MEDIA_FILES)
    monkeypatch.setattr(speech, "find_spec", lambda name: None)
    client = make_client(archivist)
    assert ".[speech]" in run_job("transcribe").failed_tasks.get().error
    assert ".[speech]" in client.get(f"/recordings/{get_recording().pk}/files/").text
    assert ".[speech]" in client.post(f"/api/v1/recordings/{get_recording().pk}/listen/").text


def test_tokens_without_leading_space_are_joined():
    tokens = [
        SimpleNamespace(word=text, start=index, end=index + 1)
        for index, text in enumerate([" forty", "-two", " acres"])
    ]
    assert speech.build_units(tokens, 10) == [
        Unit("forty-two acres", 10, 13, word_times=[(10, 12), (12, 13)])
    ]


sentence_lists = st.lists(
    st.lists(st.sampled_from(FARM_TEXT.split()), min_size=1, max_size=6).map(" ".join), min_size=1, max_size=6
)


@given(sentence_lists, sentence_lists)
def test_transfer_timings_preserves_text_and_is_monotonic(transcript_texts, recognized_texts):
    recognized_units = [
        Unit(
            text,
            10.0 * index,
            10.0 * index + 8,
            word_times=[
                (10.0 * index + word_index, 10.0 * index + word_index + 1)
                for word_index in range(len(text.split()))
            ],
        )
        for index, text in enumerate(recognized_texts)
    ]
    units = transfer_timings([Unit(text) for text in transcript_texts], recognized_units)
    times = [time for unit in units for pair in unit.word_times for time in pair]
    assert [unit.text for unit in units] == transcript_texts
    assert (times, len(times)) == (sorted(times), 2 * len(split_words(units)))


def test_installed_whisper_decodes_wav():
    whisper = pytest.importorskip("faster_whisper")
    assert len(whisper.decode_audio(BytesIO(build_silent_wav(1)))) == 16_000
