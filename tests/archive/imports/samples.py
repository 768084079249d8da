"""Builders for small fictional input files, and helpers that read the imported data."""

import json
import wave
from io import BytesIO

from django.core.files.uploadedfile import SimpleUploadedFile

from archive.imports.services import batches
from archive.indexing.models import Assignment
from archive.jobs import foreground
from archive.recordings import transcripts
from archive.recordings.models import Recording
from archive.recordings.redaction import Audience, RecordingContent
from archive.text.offsets import split_words

FARM_TEXT = "We threshed the wheat in August with a steam engine that went from farm to farm."
SCHOOL_TEXT = "In winter we went to school by sledge and the teacher dried our boots."
HARBOR_TEXT = "My father gutted herring on the quay until the fleet was sold abroad."


def build_vtt(*texts):
    cues = (f"00:00:{index}0.000 --> 00:00:{index}9.000\n{text}\n" for index, text in enumerate(texts))
    return "WEBVTT\n\n" + "\n".join(cues)


def build_jsonl(accession="OH-1", *segments, **fields):
    points = [
        {"text": segment} if isinstance(segment, str) else segment
        for segment in segments or (FARM_TEXT, SCHOOL_TEXT)
    ]
    return json.dumps({"id": accession, "segments": points} | fields) + "\n"


def build_ohms(body, accession="OH-1"):
    head = f"<version>5.4</version><title>Harvest</title><accession>{accession}</accession>"
    return f'<ROOT><record id="1" dt="2020-01-01">{head}{body}</record></ROOT>'


def build_silent_wav(seconds):
    buffer = BytesIO()
    with wave.open(buffer, "wb") as wav_file:
        wav_file.setparams((1, 1, 8000, 0, "NONE", ""))
        wav_file.writeframes(b"\x80" * 8000 * seconds)
    return buffer.getvalue()


def to_bytes(content):
    return content.encode() if isinstance(content, str) else content


def build_upload(name, content):
    return SimpleUploadedFile(name, to_bytes(content))


def get_recording(accession="OH-1"):
    return Recording.objects.get(accession=accession)


def get_text(recording):
    return " ".join(split_words(transcripts.load_unredacted_units(recording)))


def get_public_text(recording):
    return " ".join(unit.text for unit in RecordingContent(recording, Audience.PUBLIC).units)


def get_decisions(recording):
    decided = Assignment.objects.filter(segment__recording=recording).exclude(status="suggested")
    return set(decided.values_list("term__label", "status"))


def list_stored_files(home):
    return [path for path in (home / "files").rglob("*") if path.is_file()]


def undo_batch(batch, user):
    """Roll back `batch`, and return the recordings that were skipped."""
    batches.undo_batch(batch, user)
    foreground.wait_for_jobs(quiet=True)
    batch.refresh_from_db()
    assert batch.state == "undone"
    return list(Recording.objects.filter(pk__in=batch.results.values("recording")))
