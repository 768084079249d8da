import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recordings", "0007_was_public"),
        ("thesaurus", "0002_term_visibility"),
    ]

    operations = [
        migrations.CreateModel(
            name="RestrictedLabel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                (
                    "name_restriction",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="restricted_labels",
                        to="recordings.namerestriction",
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="restricted_labels",
                        to="thesaurus.term",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TermSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "transcript_phrase",
                    models.TextField(blank=True, help_text="The spoken name that the term was made from."),
                ),
                (
                    "is_current",
                    models.BooleanField(default=False, help_text="The recording still uses the term."),
                ),
                (
                    "is_public",
                    models.BooleanField(default=False, help_text="An anonymous user can read that use."),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="term_sources",
                        to="recordings.recording",
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sources",
                        to="thesaurus.term",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("term", "recording"), name="unique_term_source")
                ],
            },
        ),
    ]
