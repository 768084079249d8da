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
            model_name="story",
            name="stories_moved",
        ),
        migrations.RemoveConstraint(
            model_name="match",
            name="one_match_per_story",
        ),
        migrations.RenameField(
            model_name="topic",
            old_name="retired",
            new_name="is_retired",
        ),
        migrations.RenameField(
            model_name="story",
            old_name="dated",
            new_name="has_date",
        ),
        migrations.RenameField(
            model_name="story",
            old_name="opening",
            new_name="excerpt",
        ),
        migrations.RenameField(
            model_name="story",
            old_name="opening_of",
            new_name="excerpt_version",
        ),
        migrations.RenameField(
            model_name="story",
            old_name="settled",
            new_name="is_settled",
        ),
        migrations.RenameField(
            model_name="story",
            old_name="placed_by_hand",
            new_name="is_manually_assigned",
        ),
        migrations.RenameField(
            model_name="story",
            old_name="moved",
            new_name="has_pending_move",
        ),
        migrations.RenameField(
            model_name="story",
            old_name="detected",
            new_name="detection_file_number",
        ),
        migrations.RenameField(
            model_name="story",
            old_name="tracked",
            new_name="tracking_file_number",
        ),
        migrations.RenameField(
            model_name="follow",
            old_name="tracked_from",
            new_name="judgement_checksum",
        ),
        migrations.RenameField(
            model_name="match",
            old_name="follow",
            new_name="subscription",
        ),
        migrations.RenameField(
            model_name="stream",
            old_name="files",
            new_name="file_count",
        ),
        migrations.RenameModel(
            old_name="Follow",
            new_name="TopicSubscription",
        ),
        migrations.RenameModel(
            old_name="Match",
            new_name="SubscriptionMatch",
        ),
        migrations.RenameModel(
            old_name="Stream",
            new_name="StreamCheckpoint",
        ),
    ]
