"""Converts `Outcome.before` to version 1 of `ImportSnapshot`, and records where batches showed suggestions."""

from typing import Any

from django.db import migrations

PART_KEYS = ("id", "offset", "duration", "date", "name", "file", "path", "url", "video")
SEGMENT_KEYS = {
    **{key: key for key in ("title", "summary", "keywords", "subjects", "extra", "source_id", "is_story")},
    "automatic": "is_automatic",
    "pinned": "is_pinned",
    "reviewed": "is_reviewed",
}
POSITION_KEYS = {"first_word": "first_word", "end_word": "end_word", "start": "start_time", "end": "end_time"}
UNIT_KEYS = {
    "text": "text",
    "start": "start_time",
    "end": "end_time",
    "speaker": "speaker",
    "word_times": "word_times",
}


def rename_keys(row: dict[str, Any], keys: dict[str, str]) -> dict[str, Any]:
    return {new_key: row[old_key] for old_key, new_key in keys.items() if old_key in row}


def convert_snapshot(before: dict[str, Any]) -> dict[str, Any]:
    snapshot: dict[str, Any] = {"version": 1, "metadata": before.get("fields", {})}
    if "extra" in before:
        snapshot["extra"] = before["extra"]
    if "parts" in before:
        snapshot["parts"] = [{key: part[key] for key in PART_KEYS} for part in before["parts"]]
    if "units" in before:
        units = {str(index): rename_keys(unit, UNIT_KEYS) for index, unit in enumerate(before["units"])}
        snapshot["transcript"] = {"version": 1, "units": units, "unit_count": len(units)}
    if "index" in before:
        segments = {
            str(row["id"]): rename_keys(row, SEGMENT_KEYS) | {"position": rename_keys(row, POSITION_KEYS)}
            for row in before["index"]["segments"]
        }
        snapshot["segments"] = {"version": 1, "segments": segments}
        snapshot["decisions"] = before["index"]["decisions"]
    return snapshot


def convert_outcomes(apps: Any, schema_editor: Any) -> None:
    outcomes = apps.get_model("transfer", "Outcome").objects.using(schema_editor.connection.alias)
    for pk in list(outcomes.exclude(before={}).values_list("pk", flat=True)):
        before = outcomes.values_list("before", flat=True).get(pk=pk)
        if "version" not in before:
            outcomes.filter(pk=pk).update(before=convert_snapshot(before))


def link_suggestion_collections(apps: Any, schema_editor: Any) -> None:
    """Attribute `show_suggestions` to a batch if the audit log shows that it was turned on since the upload."""
    alias = schema_editor.connection.alias
    batches = apps.get_model("transfer", "Batch").objects.using(alias)
    collections = (
        apps.get_model("recordings", "Collection").objects.using(alias).filter(show_suggestions=True)
    )
    entries = (
        apps.get_model("accounts", "AccessChange").objects.using(alias).filter(change="suggestions shown")
    )
    for batch in batches.filter(show_suggestions=True, state__in=["begun", "imported"]):
        for collection in collections.filter(pk__in=batch.outcomes.values("recording__collection")):
            if entries.filter(subject=f"collection {collection.name}", when__gte=batch.created).exists():
                batch.suggestion_collections.add(collection)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("transfer", "0003_table_types_and_batch_revision")]

    operations = [migrations.RunPython(convert_outcomes), migrations.RunPython(link_suggestion_collections)]
