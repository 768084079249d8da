import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("indexing", "0002_change_snapshots"),
        ("recordings", "0008_term_visibility"),
        ("thesaurus", "0002_term_visibility"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="nomination",
            name="recordings",
            field=models.ManyToManyField(
                blank=True,
                help_text="The recordings that it was made from.",
                related_name="nominations",
                to="recordings.recording",
            ),
        ),
        migrations.CreateModel(
            name="TermMerge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("decision_count", models.PositiveIntegerField()),
                (
                    "undo_data",
                    models.JSONField(help_text="A `MergeUndoData` of `archive.terms.services.merging`."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "successor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="incoming_merges",
                        to="thesaurus.term",
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="merges",
                        to="thesaurus.term",
                    ),
                ),
                (
                    "user",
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
    ]
