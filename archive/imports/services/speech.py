"""Transcription and alignment with faster-whisper, which is an optional dependency."""

from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.imports.services.transcripts import are_similar, is_timed, transfer_timings
from archive.jobs.job_types import JobType
from archive.jobs.models import Job
from archive.jobs.services import ensure_queued
from archive.recordings import pipeline, transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import MediaPart, Recording
from archive.recordings.selectors import open_media_file

ProgressCallback = Callable[[float, float], None]
NOT_INSTALLED_MESSAGE = (
    'Speech recognition is not installed. Run `pip install ".[speech]"` in the source directory, and restart.'
)


def is_installed() -> bool:
    return find_spec("faster_whisper") is not None


def filter_with_stored_media(recordings: QuerySet[Recording]) -> QuerySet[Recording]:
    """Return the `recordings` that have a local media file. Linked media is never fetched."""
    return recordings.filter(pk__in=MediaPart.objects.exclude(file="", path="").values("recording"))


def get_required_job_type(recording: Recording) -> str:
    """Return the speech job that applies to `recording`, or an empty string."""
    if not filter_with_stored_media(Recording.objects.filter(pk=recording.pk)).exists():
        return ""
    units = transcripts.load_unredacted_units(recording)
    return "" if is_timed(units) else JobType.ALIGN if units else JobType.TRANSCRIBE


def enqueue_speech_job(recording: Recording, user: User) -> Job:
    if not is_installed():
        raise ValidationError(NOT_INSTALLED_MESSAGE)
    if not (job_type := get_required_job_type(recording)):
        raise ValidationError(
            "Speech recognition needs an uploaded media file, and a transcript that is missing or untimed."
        )
    return ensure_queued(job_type, recordings=[recording.pk], user=user)


@lru_cache(maxsize=1)
def load_model(name: str) -> Any:
    if not is_installed():
        raise ValidationError(NOT_INSTALLED_MESSAGE)
    from faster_whisper import WhisperModel

    try:
        return WhisperModel(
            name, device="cpu", compute_type="int8", download_root=str(settings.HOME / "speech")
        )
    except Exception as error:  # The hub, its HTTP client and CTranslate2 raise unrelated types.
        raise ValidationError(
            f"The speech model “{name}” could not be loaded. Set EARMARK_SPEECH_MODEL to the name of a "
            f"faster-whisper model that can be downloaded, or to a model directory. ({error})"
        ) from error


def recognize_speech(
    recording: Recording, progress: ProgressCallback
) -> tuple[list[Unit], list[MediaPart], str]:
    """Return the recognized units, the parts with their measured offsets and durations, and the language."""
    model, parts, units = load_model(settings.SPEECH_MODEL), list(recording.parts.all()), []
    language, end = recording.language.partition("-")[0], 0.0
    for index, part in enumerate(parts):
        part.offset = max(part.offset, end)
        if part.file or part.path:
            language_hint = language if language in model.supported_languages else None
            try:
                with open_media_file(part) as audio:
                    # Whisper hallucinates in silence, and loops when conditioned on its own output.
                    segments, audio_info = model.transcribe(
                        audio,
                        language_hint,
                        word_timestamps=True,
                        vad_filter=True,
                        condition_on_previous_text=False,
                    )
            except (ValueError, IndexError, EOFError) as error:  # From PyAV, also for a video without audio.
                raise ValidationError(f"{part} has no readable audio.") from error
            language, part.duration = language or audio_info.language, audio_info.duration
            for segment in segments:
                units += build_units(segment.words, part.offset)
                progress(index + segment.end / audio_info.duration, len(parts))
        end = part.offset + (part.duration or 0)
    return units, parts, language


def build_units(words: list[Any], offset: float) -> list[Unit]:
    """Return `words` as at most one unit, shifted by `offset` seconds.

    Whisper marks the start of a word with a space, so `forty` and `-two` are joined into one word.
    """
    texts: list[str] = []
    times: list[tuple[float, float]] = []
    for word in words:
        start, end = round(float(offset + word.start), 2), round(float(offset + word.end), 2)
        for index, text in enumerate(word.word.split()):
            if texts and not index and not word.word[0].isspace():
                texts[-1], times[-1] = texts[-1] + text, (times[-1][0], end)
            else:
                texts.append(text)
                times.append((start, end))
    return [Unit(" ".join(texts), times[0][0], times[-1][1], word_times=times)] if texts else []


def transcribe_recording(recording: Recording, progress: ProgressCallback) -> None:
    units, parts, language = recognize_speech(recording, progress)
    if not units:
        raise ValidationError("No speech was detected.")
    with lock_for_update(recording):  # No `expected_revision`: a title edit must not discard hours of work.
        if recording.word_count:
            return
        save_recognition_result(recording, units, parts)
        recording.machine_transcribed, recording.language = True, recording.language or language
    pipeline.on_imported(Recording.objects.filter(pk=recording.pk))


def align_recording(recording: Recording, progress: ProgressCallback) -> None:
    if is_timed(transcripts.load_unredacted_units(recording)):
        return
    recognized_units, parts, _ = recognize_speech(recording, progress)
    with lock_for_update(recording):
        units = transcripts.load_unredacted_units(recording)
        if is_timed(units):
            return
        if not are_similar(units, recognized_units):
            raise ValidationError(
                "The audio does not match the transcript. Check for wrong or missing media files."
            )
        save_recognition_result(recording, transfer_timings(units, recognized_units), parts)


def save_recognition_result(recording: Recording, units: list[Unit], parts: list[MediaPart]) -> None:
    if list(recording.parts.values_list("pk", "name")) != [(part.pk, part.name) for part in parts]:
        raise ConflictError("The media files changed during speech recognition.")
    MediaPart.objects.bulk_update(parts, ["offset", "duration"])
    recording.duration = parts[-1].offset + (parts[-1].duration or 0)
    transcripts.save_units(recording, units)
