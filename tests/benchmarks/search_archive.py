"""Fast population of an archive for benchmarks, bypassing the importer."""

import os

import django
from django.db import connection


def open_archive(home):
    """Set up Django with the data directory `home`, and migrate. Call it before importing any model."""
    os.environ["EARMARK_HOME"] = str(home)
    os.environ["DJANGO_SETTINGS_MODULE"] = "archive.config.settings"
    django.setup()
    from archive.config.upgrade import prepare_database

    prepare_database()


def store_recording(passages, **fields):
    """Create a recording with one segment per list of units in `passages`. Return it and its segments."""
    from archive.recordings.models import Recording, Segment, Transcript

    segments, word_offset = [], 0
    for units in passages:
        end_word = word_offset + sum(len(unit.text.split()) for unit in units)
        times = {"start": units[0].start, "end": units[-1].end} if units else {}
        segments.append(Segment(first_word=word_offset, end_word=end_word, **times))
        word_offset = end_word
    recording = Recording.objects.create(
        word_count=word_offset, duration=segments[-1].end, revision=1, **fields
    )
    rows = [[unit.text, unit.start, unit.end, unit.speaker] for units in passages for unit in units]
    Transcript.objects.create(recording=recording, units=rows)
    for segment in segments:
        segment.recording = recording
    return recording, Segment.objects.bulk_create(segments)


def store_assignments(rows):
    """Insert (segment id, term id, status, score) rows with SQL, ten times faster than with the ORM."""
    with connection.cursor() as cursor:
        columns = "segment_id, term_id, status, score, revision"
        cursor.executemany(f"INSERT INTO indexing_assignment ({columns}) VALUES (%s, %s, %s, %s, 1)", rows)
