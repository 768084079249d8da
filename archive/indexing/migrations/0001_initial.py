import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("recordings", "0001_initial"),
        ("thesaurus", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Backlog",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("decisions", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("what", models.TextField(help_text="It never quotes the transcript, a title or a summary.")),
                (
                    "batch",
                    models.UUIDField(
                        db_index=True, default=uuid.uuid4, help_text="Shared across a bulk action."
                    ),
                ),
                ("before", models.JSONField(default=dict)),
                ("after", models.JSONField(default=dict)),
                ("when", models.DateTimeField(auto_now_add=True)),
                ("undone", models.DateTimeField(blank=True, null=True)),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="recordings.recording",
                    ),
                ),
                (
                    "undone_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="Nomination",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("label", models.CharField(max_length=300)),
                ("note", models.TextField(blank=True, max_length=5000, verbose_name="why it is needed")),
                (
                    "ground",
                    models.CharField(
                        choices=[("indexer", "Indexer"), ("keyword", "Keyword"), ("name", "Name")],
                        default="indexer",
                        max_length=10,
                    ),
                ),
                (
                    "uses",
                    models.PositiveIntegerField(
                        default=0, help_text="Times imported, or recordings that speak it."
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("approved", "Approved"), ("declined", "Declined")],
                        default="waiting",
                        max_length=10,
                    ),
                ),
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
                    "facet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="thesaurus.facet"
                    ),
                ),
                (
                    "segment",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="recordings.segment",
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="thesaurus.term",
                    ),
                ),
            ],
            options={
                "ordering": ["ground", "-uses", "-pk"],
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "segment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="question",
                        serialize=False,
                        to="recordings.segment",
                    ),
                ),
                ("worth", models.FloatField(help_text="How much reviewing it would teach.")),
            ],
            options={
                "indexes": [models.Index(fields=["-worth", "segment"], name="indexing_qu_worth_76f3a1_idx")],
            },
        ),
        migrations.CreateModel(
            name="TrainedModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("in-use", "In use"),
                            ("kept", "Kept"),
                            ("refused", "Did worse, so never used"),
                            ("removed", "Removed"),
                        ],
                        max_length=10,
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("file", models.FileField(blank=True, upload_to="")),
                (
                    "trial_file",
                    models.FileField(
                        blank=True,
                        help_text="Its twin, which never saw the held-out recordings.",
                        upload_to="",
                    ),
                ),
                (
                    "segments",
                    models.PositiveIntegerField(
                        help_text="How many segments with decisions it learned from."
                    ),
                ),
                ("decisions", models.PositiveIntegerField()),
                (
                    "digest",
                    models.CharField(blank=True, help_text="Of all that went into it.", max_length=64),
                ),
                (
                    "held_out",
                    models.PositiveIntegerField(
                        default=0, help_text="How many segments its twin was tried on."
                    ),
                ),
                (
                    "gain",
                    models.FloatField(
                        blank=True, help_text="Over the model before, on those segments.", null=True
                    ),
                ),
                (
                    "curve",
                    models.JSONField(default=list, help_text="Held-out precision by the amount of training."),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "in-use")), fields=("state",), name="one_model_in_use"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Share",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recording", models.BigIntegerField()),
                ("revision", models.PositiveIntegerField()),
                (
                    "model",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="shares",
                        to="indexing.trainedmodel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("suggested", "Suggested"),
                            ("confirmed", "Confirmed"),
                            ("rejected", "Rejected"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "score",
                    models.FloatField(
                        blank=True, help_text="Kept after a decision on a suggestion.", null=True
                    ),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=0, help_text="Of the recording, when this was suggested."
                    ),
                ),
                ("decided", models.DateTimeField(blank=True, null=True)),
                (
                    "decided_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "segment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="assignments",
                        to="recordings.segment",
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="assignments",
                        to="thesaurus.term",
                    ),
                ),
                (
                    "model",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        help_text="What suggested it. Empty where the thesaurus alone did.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="indexing.trainedmodel",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["term", "status"], name="indexing_as_term_id_b350ff_idx")],
                "constraints": [
                    models.UniqueConstraint(fields=("segment", "term"), name="one_assignment_per_term"),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("status", "suggested"), _negated=True),
                            ("score__isnull", False),
                            _connector="OR",
                        ),
                        name="suggestion_has_a_score",
                    ),
                ],
            },
        ),
    ]
