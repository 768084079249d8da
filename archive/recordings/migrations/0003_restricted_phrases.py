from typing import Any

from django.db import migrations

MAX_PHRASE_WORDS = 6


def store_restricted_phrases(apps: Any, schema_editor: Any) -> None:
    """Record the text of short restricted passages, so that metadata which repeats it is masked."""
    transcripts = apps.get_model("recordings", "Transcript").objects.using(schema_editor.connection.alias)
    for transcript in transcripts.filter(recording__restricted_at__gt=0).iterator(chunk_size=20):
        recording, phrases = transcript.recording, set()
        words = " ".join(unit[0] for unit in transcript.units).split()
        for first_word, end_word in recording.restrictions.values_list("first_word", "end_word"):
            passage = words[first_word or 0 : end_word or 0]
            if len(passage) <= MAX_PHRASE_WORDS:
                capitalized = [word for word in passage if word[0].isupper() and len(word) > 2]
                phrases |= {" ".join(passage), " ".join(capitalized)}
        recording.restricted_phrases = sorted(phrases - {""})
        recording.save(update_fields=["restricted_phrases"])


class Migration(migrations.Migration):
    dependencies = [("recordings", "0002_name_restrictions")]

    operations = [migrations.RunPython(store_restricted_phrases, migrations.RunPython.noop)]
