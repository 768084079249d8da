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
            model_name="token",
            old_name="created",
            new_name="created_at",
        ),
        migrations.RenameField(
            model_name="accesschange",
            old_name="when",
            new_name="created_at",
        ),
        migrations.RenameField(
            model_name="accesschange",
            old_name="by",
            new_name="user",
        ),
        migrations.RenameModel(
            old_name="AccessChange",
            new_name="AuditLogEntry",
        ),
    ]
