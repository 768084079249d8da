import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import archive.recordings.models.recordings


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        ("recordings", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("draft", "Not imported yet"),
                            ("begun", "Importing"),
                            ("imported", "Imported"),
                            ("undone", "Undone"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                (
                    "collection",
                    models.CharField(
                        blank=True,
                        help_text="Leave it empty to use the one that each file or row names.",
                        max_length=200,
                    ),
                ),
                (
                    "access",
                    models.CharField(
                        choices=[
                            ("public", "Everyone"),
                            ("readers", "Signed-in readers"),
                            ("staff", "Staff only"),
                        ],
                        default="staff",
                        help_text="A stricter setting in a file or a sheet wins.",
                        max_length=10,
                        verbose_name="who may read them",
                    ),
                ),
                (
                    "show_suggestions",
                    models.BooleanField(
                        default=False,
                        help_text="This applies to the whole collection. Sensitive terms still wait for confirmation.",
                        verbose_name="show automatic terms outside staff",
                    ),
                ),
                (
                    "broadcasts",
                    models.BooleanField(
                        default=False,
                        help_text="They are cut into stories, which join topics.",
                        verbose_name="these are news broadcasts",
                    ),
                ),
                (
                    "replacing",
                    models.BooleanField(
                        default=False, help_text="Its transcript replaces whatever is there."
                    ),
                ),
                (
                    "columns",
                    models.JSONField(
                        blank=True, default=dict, help_text="The field that each sheet column fills."
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "batches",
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("transcript", "Transcript"),
                            ("tape", "Tape"),
                            ("sheet", "Sheet"),
                            ("refused", "Refused"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "file",
                    models.FileField(
                        blank=True, upload_to=archive.recordings.models.recordings.generate_storage_name
                    ),
                ),
                ("path", models.TextField(blank=True)),
                (
                    "in_place",
                    models.BooleanField(default=False, help_text="A tape that is played from its path."),
                ),
                ("size", models.BigIntegerField(default=0)),
                (
                    "accession",
                    models.TextField(
                        blank=True, help_text="The recording that an archivist has paired it with."
                    ),
                ),
                ("refusal", models.TextField(blank=True)),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="transfer.batch",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Outcome",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("accession", models.TextField(blank=True)),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("created", "new"),
                            ("updated", "updated"),
                            ("unchanged", "unchanged"),
                            ("skipped", "skipped"),
                            ("failed", "not imported"),
                        ],
                        max_length=10,
                    ),
                ),
                ("summary", models.TextField(blank=True, help_text="What was read, or why nothing was.")),
                (
                    "notes",
                    models.JSONField(default=list, help_text="What was repaired, skipped or left as it was."),
                ),
                ("before", models.JSONField(default=dict, help_text="What an update replaced.")),
                (
                    "handiwork",
                    models.CharField(
                        blank=True, help_text="To tell if staff worked on it since.", max_length=16
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="transfer.batch",
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="recordings.recording",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="transfer.upload",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Original",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                (
                    "file",
                    models.FileField(
                        db_index=True, upload_to=archive.recordings.models.recordings.generate_storage_name
                    ),
                ),
                ("size", models.BigIntegerField()),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                (
                    "digests",
                    models.JSONField(
                        default=list,
                        help_text="Of each thing that it brought, to tell later what is new and what staff did.",
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="originals",
                        to="transfer.batch",
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="originals",
                        to="recordings.recording",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("recording", "sha256"), name="original_once")
                ],
            },
        ),
    ]
