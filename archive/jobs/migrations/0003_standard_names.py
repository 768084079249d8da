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
            model_name="job",
            old_name="then",
            new_name="next_job_types",
        ),
        migrations.RenameField(
            model_name="job",
            old_name="total",
            new_name="task_count",
        ),
        migrations.RenameField(
            model_name="job",
            old_name="created",
            new_name="created_at",
        ),
        migrations.RenameField(
            model_name="job",
            old_name="started",
            new_name="started_at",
        ),
        migrations.RenameField(
            model_name="job",
            old_name="finished",
            new_name="finished_at",
        ),
        migrations.RenameField(
            model_name="task",
            old_name="holder",
            new_name="lease_token",
        ),
        migrations.RenameField(
            model_name="task",
            old_name="attempts",
            new_name="attempt_count",
        ),
        migrations.RenameField(
            model_name="task",
            old_name="fraction",
            new_name="progress",
        ),
        migrations.RenameField(
            model_name="worker",
            old_name="seen",
            new_name="last_heartbeat_at",
        ),
        migrations.RenameField(
            model_name="worker",
            old_name="stopped",
            new_name="is_stopped",
        ),
        migrations.RenameField(
            model_name="schedule",
            old_name="due",
            new_name="next_run_at",
        ),
    ]
