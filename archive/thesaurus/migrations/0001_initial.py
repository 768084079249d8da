import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Edition",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("stamp", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name="Facet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(unique=True)),
                ("name", models.CharField(max_length=100)),
                (
                    "shown",
                    models.PositiveSmallIntegerField(
                        default=4, help_text="The most terms suggested for a segment."
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("uri", models.TextField(unique=True, verbose_name="URI")),
                ("label", models.TextField(help_text="The preferred label in the archive's language.")),
                ("scope_note", models.TextField(blank=True)),
                ("scheme", models.TextField(blank=True)),
                ("latitude", models.FloatField(blank=True, null=True)),
                ("longitude", models.FloatField(blank=True, null=True)),
                (
                    "sensitive",
                    models.BooleanField(default=False, help_text="Shown outside staff only once confirmed."),
                ),
                ("barred", models.BooleanField(default=False, help_text="Never suggested.")),
                (
                    "unlisted",
                    models.BooleanField(
                        db_index=True,
                        default=False,
                        help_text="Known only to staff, until a public recording carries it.",
                    ),
                ),
                ("withdrawn", models.BooleanField(default=False)),
                (
                    "origin",
                    models.UUIDField(
                        blank=True,
                        editable=False,
                        help_text="Shared by the terms of one imported thesaurus.",
                        null=True,
                    ),
                ),
                (
                    "edited",
                    models.JSONField(
                        default=list, editable=False, help_text="What no import overwrites unasked."
                    ),
                ),
                (
                    "facet",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="terms",
                        to="thesaurus.facet",
                    ),
                ),
                ("related", models.ManyToManyField(blank=True, to="thesaurus.term")),
                (
                    "replaced_by",
                    models.ManyToManyField(blank=True, related_name="replaces", to="thesaurus.term"),
                ),
            ],
            options={
                "ordering": ["label"],
            },
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "hierarchy",
                    models.CharField(
                        choices=[("broader", "Broader"), ("part-whole", "Part Whole"), ("is-a", "Is A")],
                        default="broader",
                        max_length=10,
                    ),
                ),
                (
                    "child",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parent_links",
                        to="thesaurus.term",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="child_links",
                        to="thesaurus.term",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("language", models.CharField(blank=True, max_length=35)),
                (
                    "kind",
                    models.CharField(
                        choices=[("preferred", "Preferred"), ("synonym", "Synonym"), ("hidden", "Hidden")],
                        default="synonym",
                        max_length=10,
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="labels",
                        to="thesaurus.term",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="term",
            index=models.Index(fields=["label"], name="thesaurus_t_label_b1404d_idx"),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(fields=("child", "parent", "hierarchy"), name="link_once"),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.CheckConstraint(
                condition=models.Q(("child", models.F("parent")), _negated=True), name="link_joins_two_terms"
            ),
        ),
    ]
