"""Converts review history to snapshot version 1, and pins the segments that have a nomination."""

import re
from typing import Any

from django.db import migrations

POSITION_KEYS = {"first_word": "first_word", "end_word": "end_word", "start": "start_time", "end": "end_time"}
SEGMENT_KEYS = {
    **{name: name for name in ("title", "summary", "keywords", "subjects", "extra", "source_id", "is_story")},
    "automatic": "is_automatic",
    "pinned": "is_pinned",
    "reviewed": "is_reviewed",
}
DECISION_KEYS = {"status": "status", "score": "score", "decided_by": "user_id", "decided": "decided_at"}
BULK_DESCRIPTION = re.compile(r"(Confirmed|Rejected) ([\d,]+) in bulk")


def rename_keys(values: dict[str, Any], keys: dict[str, str]) -> dict[str, Any]:
    return {new: values[old] for old, new in keys.items() if old in values}


def convert_segment(state: dict[str, Any]) -> dict[str, Any]:
    # Decisions were stored beside the fields, under the id of their term.
    decisions = {key: rename_keys(value, DECISION_KEYS) for key, value in state.items() if key.isdecimal()}
    return rename_keys(state, SEGMENT_KEYS) | {
        "position": rename_keys(state, POSITION_KEYS),
        "decisions": decisions,
    }


def convert_snapshot(data: dict[str, Any]) -> dict[str, Any]:
    # An empty state stood for a segment that did not exist.
    segments = {pk: convert_segment(state) for pk, state in data.get("segments", {}).items() if state}
    return {"version": 1, "segments": segments, "units": data.get("units", {})}


def convert_changes(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    changes = apps.get_model("indexing", "Change").objects.using(database)
    restrictions = apps.get_model("recordings", "Restriction").objects.using(database)
    recordings = apps.get_model("recordings", "Recording").objects.using(database)
    for recording_id, restricted_at in list(
        recordings.filter(pk__in=changes.values("recording")).values_list("pk", "restricted_at")
    ):
        restriction_ids = list(restrictions.filter(recording=recording_id).values_list("pk", flat=True))
        for change in changes.filter(recording=recording_id).exclude(before__has_key="version"):
            is_restricted_since = change.before.get("restricted_at") != restricted_at
            change.before, change.after = convert_snapshot(change.before), convert_snapshot(change.after)
            change.after["restriction_ids"] = [] if is_restricted_since else restriction_ids
            change.save(update_fields=["before", "after"])


def describe_bulk_changes(apps: Any, schema_editor: Any) -> None:
    changes = apps.get_model("indexing", "Change").objects.using(schema_editor.connection.alias)
    batches: dict[Any, list[tuple[int, str, int]]] = {}
    for pk, batch, description in changes.filter(what__endswith=" in bulk").values_list(
        "pk", "batch", "what"
    ):
        if match := BULK_DESCRIPTION.fullmatch(description):
            batches.setdefault(batch, []).append((pk, match[1], int(match[2].replace(",", ""))))
    for members in batches.values():
        total = sum(count for _, _, count in members)
        for pk, verb, count in members:
            description = f"{verb} {total:,} suggestion{'' if total == 1 else 's'} in bulk"
            suffix = "" if count == total else f" ({count:,} in this recording)"
            changes.filter(pk=pk).update(what=description + suffix)


def pin_nominated_segments(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    nominations = apps.get_model("indexing", "Nomination").objects.using(database).filter(outcome="waiting")
    segments = apps.get_model("recordings", "Segment").objects.using(database)
    segments.filter(pk__in=nominations.values("segment")).update(pinned=True)


class Migration(migrations.Migration):
    dependencies = [("indexing", "0001_initial"), ("recordings", "0001_initial")]

    operations = [
        migrations.RunPython(convert_changes, migrations.RunPython.noop),
        migrations.RunPython(describe_bulk_changes, migrations.RunPython.noop),
        migrations.RunPython(pin_nominated_segments, migrations.RunPython.noop),
    ]
