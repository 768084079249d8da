import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recordings", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="recording",
            name="has_restricted_name",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="A name restriction matches its transcript or metadata.",
            ),
        ),
        migrations.AddField(
            model_name="recording",
            name="name_match_key",
            field=models.CharField(
                blank=True,
                editable=False,
                help_text="Digest of the text revision and rules for which name matches were last stored.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="recording",
            name="restricted_phrases",
            field=models.JSONField(
                default=list,
                editable=False,
                help_text="The text of short restricted passages, masked in metadata.",
            ),
        ),
        migrations.AddField(
            model_name="segment",
            name="revision",
            field=models.PositiveIntegerField(
                default=0,
                editable=False,
                help_text="The recording's revision when a person last changed this.",
            ),
        ),
        migrations.CreateModel(
            name="NameRestriction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "pseudonym",
                    models.CharField(blank=True, help_text="Shown in place of the name.", max_length=100),
                ),
                ("reason", models.TextField(blank=True, help_text="For staff only.")),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "collection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="name_restrictions",
                        to="recordings.collection",
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="name_restrictions",
                        to="recordings.recording",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="NameException",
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
                (
                    "text",
                    models.TextField(blank=True, help_text="The whole metadata value or speaker label."),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="recordings.recording",
                    ),
                ),
                (
                    "name_restriction",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exceptions",
                        to="recordings.namerestriction",
                    ),
                ),
            ],
            options={
                "ordering": ["first_word", "start", "pk"],
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="restriction",
            name="name_restriction",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                help_text="The rule from which this row is derived. Empty where a person chose the passage.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="matches",
                to="recordings.namerestriction",
            ),
        ),
        migrations.AddConstraint(
            model_name="namerestriction",
            constraint=models.CheckConstraint(
                condition=models.Q(("recording", None), ("collection", None), _connector="OR"),
                name="name_restriction_has_one_scope",
            ),
        ),
        migrations.AddConstraint(
            model_name="nameexception",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("end_word__gte", models.F("first_word")),
                        ("end_word__isnull", False),
                        ("first_word__isnull", False),
                    ),
                    models.Q(("end_word__isnull", True), ("first_word__isnull", True)),
                    _connector="OR",
                ),
                name="recordings_nameexception_is_a_range",
            ),
        ),
    ]
