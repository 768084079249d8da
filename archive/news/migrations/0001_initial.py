import secrets

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import archive.recordings.models.recordings


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("recordings", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Stream",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=10, unique=True)),
                ("files", models.PositiveIntegerField(default=0)),
                (
                    "state",
                    models.FileField(
                        blank=True, upload_to=archive.recordings.models.recordings.generate_storage_name
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Follow",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Without one, its examples name it.", max_length=200
                    ),
                ),
                ("feed_key", models.CharField(default=secrets.token_urlsafe, max_length=64, unique=True)),
                (
                    "tracked_from",
                    models.CharField(
                        blank=True, help_text="A digest of the judgements in use.", max_length=64
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="follows",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(help_text="What the detector calls it.", max_length=40, unique=True),
                ),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="Without one, its stories name it.", max_length=200
                    ),
                ),
                (
                    "retired",
                    models.BooleanField(
                        db_index=True, default=False, help_text="Idle, so no more stories join it."
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="news.topic",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Story",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        blank=True, help_text="By which an imported story is known again.", max_length=64
                    ),
                ),
                ("source", models.TextField(blank=True)),
                ("url", models.TextField(blank=True)),
                ("day", models.DateField(db_index=True)),
                (
                    "dated",
                    models.BooleanField(help_text="False where `day` is only the day that it arrived."),
                ),
                (
                    "opening",
                    models.TextField(
                        help_text="Its first words, so that a list of stories loads no transcript."
                    ),
                ),
                (
                    "opening_of",
                    models.CharField(help_text="The `wording` from which that was copied.", max_length=60),
                ),
                ("score", models.FloatField(blank=True, null=True)),
                ("settled", models.BooleanField(default=False, help_text="It has left the deferral window.")),
                ("placed_by_hand", models.BooleanField(default=False)),
                (
                    "moved",
                    models.BooleanField(
                        default=False, help_text="By hand, and the detector has yet to hear of it."
                    ),
                ),
                (
                    "detected",
                    models.PositiveIntegerField(
                        db_index=True, default=0, help_text="In this file of the stream, from 1."
                    ),
                ),
                ("tracked", models.PositiveIntegerField(db_index=True, default=0, help_text="Likewise.")),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="stories",
                        to="recordings.recording",
                    ),
                ),
                (
                    "segment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="story",
                        to="recordings.segment",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="stories",
                        to="news.topic",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "stories",
            },
        ),
        migrations.CreateModel(
            name="Match",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "verdict",
                    models.CharField(
                        choices=[("found", "Found"), ("on", "On"), ("off", "Off")],
                        default="found",
                        max_length=5,
                    ),
                ),
                ("score", models.FloatField(blank=True, null=True)),
                (
                    "follow",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="matches",
                        to="news.follow",
                    ),
                ),
                (
                    "story",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="matches", to="news.story"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("follow", "story"), name="one_match_per_story")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="story",
            index=models.Index(condition=models.Q(("moved", True)), fields=["moved"], name="stories_moved"),
        ),
        migrations.AddConstraint(
            model_name="story",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True), fields=("key",), name="story_imported_once"
            ),
        ),
    ]
