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
        migrations.RenameField(
            model_name="batch",
            old_name="by",
            new_name="user",
        ),
        migrations.RenameField(
            model_name="batch",
            old_name="created",
            new_name="created_at",
        ),
        migrations.RenameField(
            model_name="batch",
            old_name="replacing",
            new_name="is_replacement",
        ),
        migrations.RenameField(
            model_name="upload",
            old_name="refusal",
            new_name="error_message",
        ),
        migrations.RenameField(
            model_name="outcome",
            old_name="before",
            new_name="snapshot",
        ),
        migrations.RenameField(
            model_name="outcome",
            old_name="handiwork",
            new_name="edit_checksum",
        ),
        migrations.RenameField(
            model_name="original",
            old_name="created",
            new_name="created_at",
        ),
        migrations.RenameModel(
            old_name="Batch",
            new_name="ImportBatch",
        ),
        migrations.RenameModel(
            old_name="Outcome",
            new_name="ImportResult",
        ),
        migrations.RenameModel(
            old_name="Original",
            new_name="SourceFile",
        ),
    ]
