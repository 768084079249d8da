from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recordings", "0008_term_visibility"),
        ("transfer", "0002_original_is_extract"),
    ]

    operations = [
        migrations.AddField(
            model_name="batch",
            name="created_collections",
            field=models.ManyToManyField(editable=False, related_name="+", to="recordings.collection"),
        ),
        migrations.AddField(
            model_name="batch",
            name="request_digest",
            field=models.CharField(
                blank=True,
                editable=False,
                help_text="Identifies a repeat of the upload request.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="revision",
            field=models.PositiveIntegerField(
                default=0,
                editable=False,
                help_text="Incremented when it is edited, checked, imported or undone.",
            ),
        ),
        migrations.AddField(
            model_name="batch",
            name="suggestion_collections",
            field=models.ManyToManyField(
                editable=False,
                help_text="Where it turned on `show_suggestions`.",
                related_name="+",
                to="recordings.collection",
            ),
        ),
        migrations.AddField(
            model_name="original",
            name="file_type",
            field=models.CharField(
                blank=True,
                choices=[
                    ("sheet", "Metadata sheet"),
                    ("transcript", "Transcript"),
                    ("stories", "News stories"),
                ],
                help_text="How it was read, if it is a table.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="detected_type",
            field=models.CharField(
                blank=True,
                choices=[
                    ("sheet", "Metadata sheet"),
                    ("transcript", "Transcript"),
                    ("stories", "News stories"),
                ],
                help_text="Empty unless the file is a table.",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="file_type",
            field=models.CharField(
                blank=True,
                choices=[
                    ("sheet", "Metadata sheet"),
                    ("transcript", "Transcript"),
                    ("stories", "News stories"),
                ],
                help_text="Set by staff, to override `detected_type`.",
                max_length=10,
            ),
        ),
    ]
