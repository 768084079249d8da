import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("recordings", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="SavedSearch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "query",
                    models.TextField(
                        help_text="The search page's query string, such as `q=threshing&own=1`."
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="saved_searches",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="SavedPassage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_word", models.PositiveIntegerField(blank=True, null=True)),
                ("end_word", models.PositiveIntegerField(blank=True, null=True)),
                ("start", models.FloatField(blank=True, null=True)),
                ("end", models.FloatField(blank=True, null=True)),
                ("list", models.CharField(default="My segments", max_length=200)),
                ("note", models.TextField(blank=True, max_length=10000)),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="recordings.recording",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="saved_passages",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["first_word", "start", "pk"],
                "abstract": False,
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(
                                ("end_word__gte", models.F("first_word")),
                                ("end_word__isnull", False),
                                ("first_word__isnull", False),
                            ),
                            models.Q(("end_word__isnull", True), ("first_word__isnull", True)),
                            _connector="OR",
                        ),
                        name="search_savedpassage_is_a_range",
                    )
                ],
            },
        ),
    ]
