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
            model_name="question",
            name="indexing_qu_worth_76f3a1_idx",
        ),
        migrations.RenameField(
            model_name="assignment",
            old_name="decided",
            new_name="decided_at",
        ),
        migrations.RenameField(
            model_name="change",
            old_name="what",
            new_name="description",
        ),
        migrations.RenameField(
            model_name="change",
            old_name="by",
            new_name="user",
        ),
        migrations.RenameField(
            model_name="change",
            old_name="when",
            new_name="created_at",
        ),
        migrations.RenameField(
            model_name="change",
            old_name="undone",
            new_name="undone_at",
        ),
        migrations.RenameField(
            model_name="trainedmodel",
            old_name="created",
            new_name="created_at",
        ),
        migrations.RenameField(
            model_name="trainedmodel",
            old_name="trial_file",
            new_name="validation_model_file",
        ),
        migrations.RenameField(
            model_name="trainedmodel",
            old_name="segments",
            new_name="segment_count",
        ),
        migrations.RenameField(
            model_name="trainedmodel",
            old_name="decisions",
            new_name="decision_count",
        ),
        migrations.RenameField(
            model_name="trainedmodel",
            old_name="held_out",
            new_name="validation_segment_count",
        ),
        migrations.RenameField(
            model_name="trainedmodel",
            old_name="gain",
            new_name="precision_delta",
        ),
        migrations.RenameField(
            model_name="trainedmodel",
            old_name="curve",
            new_name="learning_curve",
        ),
        migrations.RenameField(
            model_name="backlog",
            old_name="decisions",
            new_name="decision_count",
        ),
        migrations.RenameField(
            model_name="question",
            old_name="worth",
            new_name="priority",
        ),
        migrations.RenameField(
            model_name="nomination",
            old_name="ground",
            new_name="origin",
        ),
        migrations.RenameField(
            model_name="nomination",
            old_name="uses",
            new_name="use_count",
        ),
        migrations.RenameField(
            model_name="nomination",
            old_name="by",
            new_name="user",
        ),
        migrations.RenameField(
            model_name="nomination",
            old_name="created",
            new_name="created_at",
        ),
        migrations.RenameModel(
            old_name="Change",
            new_name="ReviewAction",
        ),
        migrations.RenameModel(
            old_name="Share",
            new_name="TrainingSource",
        ),
        migrations.RenameModel(
            old_name="Backlog",
            new_name="PendingDecisionCounter",
        ),
        migrations.RenameModel(
            old_name="Question",
            new_name="ReviewQueueEntry",
        ),
    ]
