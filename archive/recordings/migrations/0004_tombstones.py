import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recordings", "0003_restricted_phrases"),
    ]

    operations = [
        migrations.CreateModel(
            name="PendingFileDeletion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Tombstone",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "recording_id",
                    models.BigIntegerField(
                        help_text="Null if the deletion predates tombstones and no job named the id.",
                        null=True,
                        unique=True,
                    ),
                ),
                ("deleted_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("deleted", "Deleted by an archivist"),
                            ("import-undone", "Its import was undone"),
                        ],
                        max_length=15,
                    ),
                ),
                (
                    "was_public",
                    models.BooleanField(help_text="Anonymous users could list the recording at some time."),
                ),
                ("accession_digest", models.CharField(db_index=True, max_length=64)),
            ],
        ),
    ]
