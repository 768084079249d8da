from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("indexing", "0003_mark_drafted_terms"),
        ("jobs", "0002_task_retry_at"),
        ("news", "0003_topic_revision_and_changes"),
        ("recordings", "0008_term_visibility"),
        ("search", "0002_saved_passage_revision"),
        ("thesaurus", "0002_term_visibility"),
        ("transfer", "0005_erase_earlier_deletions"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="recording",
            name="recording_standing",
        ),
        migrations.RenameField(
            model_name="recording",
            old_name="worded_at",
            new_name="text_revision",
        ),
        migrations.RenameField(
            model_name="recording",
            old_name="restricted_at",
            new_name="restriction_revision",
        ),
        migrations.RenameField(
            model_name="recording",
            old_name="created",
            new_name="created_at",
        ),
        migrations.RenameField(
            model_name="recording",
            old_name="changed",
            new_name="updated_at",
        ),
        migrations.RenameField(
            model_name="segment",
            old_name="veiled",
            new_name="is_redacted",
        ),
        migrations.RenameField(
            model_name="restriction",
            old_name="adrift",
            new_name="is_unanchored",
        ),
        migrations.RenameField(
            model_name="savedsegmenter",
            old_name="boundaries",
            new_name="boundary_count",
        ),
        migrations.RenameModel(
            old_name="Part",
            new_name="MediaPart",
        ),
    ]
