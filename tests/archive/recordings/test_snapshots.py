import json

import pytest

from archive.formats.documents import Unit
from archive.recordings import snapshots, transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Segment
from archive.recordings.redaction import Audience, RecordingContent
from archive.recordings.services.restrictions import create_restrictions
from archive.recordings.snapshots import Position, SegmentSnapshot, Snapshot
from archive.search.models import SavedPassage
from tests.support.factories import make_recording

pytestmark = pytest.mark.django_db


@pytest.fixture
def recording():
    return make_recording(
        Unit("one two", 0, 2, "Ann", [(0, 1), (1, 2)]), Unit("three four", 2, 4), Unit("five six", 4, 6)
    )


def test_restore_after_truncation_is_exact(recording, archivist):
    create_restrictions(recording, archivist, [range(4, 5)])
    SavedPassage.objects.create(recording=recording, user=archivist, first_word=3, end_word=6)
    expected = snapshots.capture_recording(recording)
    stored = json.loads(json.dumps(expected.to_json()))
    with lock_for_update(recording):
        transcripts.save_units(recording, [Unit("zero one two three")])
        recording.segments.first().delete()
    assert recording.restrictions.get().is_unanchored

    with lock_for_update(recording):
        snapshots.restore_transcript(recording, Snapshot.from_json(stored))
        snapshots.restore_segments(recording, Snapshot.from_json(stored))
    assert snapshots.capture_recording(recording) == expected
    assert (SavedPassage.objects.get().word_range, recording.restrictions.get().is_unanchored) == (
        range(3, 6),
        False,
    )


def test_restore_keeps_newer_restriction_on_its_words(recording, archivist):
    snapshot = snapshots.capture_recording(recording)
    with lock_for_update(recording):
        transcripts.save_units(recording, [Unit("zero one two three four five six")])
    create_restrictions(recording, archivist, [range(4, 5)])
    with lock_for_update(recording):
        snapshots.restore_transcript(recording, snapshot)
    assert RecordingContent(recording, Audience.PUBLIC).units[1].text == "three ▒"


def test_segment_snapshot_covers_every_stored_field():
    derived_fields = {"id", "recording", "is_redacted", "revision"}
    expected = {field.name for field in Segment._meta.fields} - derived_fields
    assert SegmentSnapshot(Position()).to_model_fields().keys() == expected


def test_unknown_version_is_rejected():
    with pytest.raises(ValueError, match="version 2"):
        Snapshot.from_json({"version": 2})
