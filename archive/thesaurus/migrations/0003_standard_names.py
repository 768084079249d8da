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
            model_name="facet",
            old_name="shown",
            new_name="max_suggestions",
        ),
        migrations.RenameField(
            model_name="term",
            old_name="edited",
            new_name="edited_fields",
        ),
        migrations.RenameField(
            model_name="edition",
            old_name="stamp",
            new_name="cache_key",
        ),
        migrations.RenameModel(
            old_name="Label",
            new_name="TermLabel",
        ),
        migrations.RenameModel(
            old_name="Link",
            new_name="BroaderRelation",
        ),
        migrations.RenameModel(
            old_name="Edition",
            new_name="ThesaurusVersion",
        ),
    ]
