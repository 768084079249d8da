import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=300, unique=True)),
                (
                    "queue",
                    models.CharField(
                        blank=True,
                        choices=[("uploads", "Uploads"), ("batch", "Batch")],
                        help_text="Empty for both.",
                        max_length=10,
                    ),
                ),
                ("seen", models.DateTimeField()),
                ("stopped", models.BooleanField(default=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=30)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "queue",
                    models.CharField(
                        choices=[("uploads", "Uploads"), ("batch", "Batch")], default="batch", max_length=10
                    ),
                ),
                (
                    "collection",
                    models.BigIntegerField(blank=True, help_text="Only this collection, by id.", null=True),
                ),
                (
                    "recordings",
                    models.JSONField(blank=True, help_text="Only these recordings, by id.", null=True),
                ),
                ("options", models.JSONField(blank=True, default=dict)),
                (
                    "then",
                    models.JSONField(
                        blank=True, default=list, help_text="Kinds that follow, on the same recordings."
                    ),
                ),
                ("total", models.PositiveIntegerField(default=0)),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("started", models.DateTimeField(blank=True, null=True)),
                ("finished", models.DateTimeField(blank=True, null=True)),
                (
                    "requested_by",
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
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=30)),
                (
                    "collection",
                    models.BigIntegerField(blank=True, help_text="Only this collection, by id.", null=True),
                ),
                (
                    "hours",
                    models.PositiveSmallIntegerField(
                        default=24,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(8784),
                        ],
                        verbose_name="hours between runs",
                    ),
                ),
                ("due", models.DateTimeField(default=django.utils.timezone.now, verbose_name="next run")),
            ],
            options={
                "ordering": ["due"],
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("hours__gt", 0)), name="schedule_has_a_period")
                ],
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("item", models.BigIntegerField()),
                ("name", models.TextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "lock",
                    models.CharField(blank=True, help_text="The kind, where it is serial.", max_length=30),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("holder", models.UUIDField(blank=True, help_text="New for each claim.", null=True)),
                ("expires", models.DateTimeField(blank=True, null=True)),
                ("fraction", models.FloatField(default=0)),
                ("error", models.TextField(blank=True)),
                (
                    "job",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tasks",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["job", "state", "id"], name="jobs_task_job_id_edb67e_idx"),
                    models.Index(fields=["state", "expires"], name="jobs_task_state_315f7f_idx"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state", "running"), models.Q(("lock", ""), _negated=True)),
                        fields=("lock",),
                        name="one_serial_task_runs",
                    )
                ],
            },
        ),
    ]
