import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import archive.recordings.models.recordings


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Recording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("accession", models.TextField(unique=True, verbose_name="accession number")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("interview", "Interview"),
                            ("broadcast", "Broadcast"),
                            ("newswire", "Newswire"),
                        ],
                        default="interview",
                        max_length=10,
                    ),
                ),
                ("title", models.TextField(blank=True)),
                ("narrator", models.TextField(blank=True)),
                ("interviewer", models.TextField(blank=True)),
                ("source", models.TextField(blank=True, help_text="A broadcaster or programme.")),
                (
                    "date",
                    models.TextField(blank=True, help_text='As the archive writes it, such as "ca. 1975".'),
                ),
                ("sort_date", models.DateField(blank=True, editable=False, null=True)),
                (
                    "language",
                    models.CharField(blank=True, help_text='A code such as "en" or "de".', max_length=35),
                ),
                ("description", models.TextField(blank=True)),
                ("rights", models.TextField(blank=True)),
                ("subjects", models.JSONField(blank=True, default=list)),
                ("keywords", models.JSONField(blank=True, default=list)),
                (
                    "machine_transcribed",
                    models.BooleanField(default=False, verbose_name="uncorrected machine transcription"),
                ),
                (
                    "edited_fields",
                    models.JSONField(default=list, editable=False, help_text="No import overwrites these."),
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
                        max_length=10,
                    ),
                ),
                (
                    "sealed",
                    models.BooleanField(
                        default=False, help_text="Listed, with the content closed until staff open it."
                    ),
                ),
                (
                    "sealed_until",
                    models.DateField(blank=True, help_text="When staff are reminded of the seal.", null=True),
                ),
                (
                    "media_withheld",
                    models.BooleanField(default=False, verbose_name="transcript without sound"),
                ),
                (
                    "review",
                    models.CharField(
                        choices=[("new", "Not started"), ("under-way", "Under way"), ("done", "Done")],
                        default="new",
                        max_length=10,
                    ),
                ),
                ("word_count", models.PositiveIntegerField(default=0, editable=False)),
                ("duration", models.FloatField(blank=True, editable=False, null=True)),
                ("revision", models.PositiveIntegerField(default=0, editable=False)),
                (
                    "worded_at",
                    models.PositiveIntegerField(
                        default=0, editable=False, help_text="The revision at which its words last changed."
                    ),
                ),
                (
                    "restricted_at",
                    models.PositiveIntegerField(
                        default=0, editable=False, help_text="The revision at which words were last withheld."
                    ),
                ),
                ("created", models.DateTimeField(auto_now_add=True)),
                ("changed", models.DateTimeField(auto_now=True)),
                (
                    "assignee",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="assigned",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["title", "pk"],
            },
        ),
        migrations.CreateModel(
            name="SavedSegmenter",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("interview", "Interview"),
                            ("broadcast", "Broadcast"),
                            ("newswire", "Newswire"),
                        ],
                        max_length=10,
                        unique=True,
                    ),
                ),
                ("boundaries", models.PositiveIntegerField(help_text="How many there were to learn from.")),
                ("state", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Collection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(unique=True)),
                ("description", models.TextField(blank=True)),
                (
                    "show_suggestions",
                    models.BooleanField(
                        default=False,
                        help_text="Show unreviewed suggestions, marked as automatic, outside staff.",
                    ),
                ),
                (
                    "segment_words",
                    models.PositiveIntegerField(
                        default=500,
                        help_text="In words. 500 is about four minutes of speech.",
                        validators=[
                            django.core.validators.MinValueValidator(100),
                            django.core.validators.MaxValueValidator(5000),
                        ],
                        verbose_name="typical length of a segment",
                    ),
                ),
                (
                    "indexers",
                    models.ManyToManyField(
                        blank=True, related_name="collections", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Institution",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "contact",
                    models.CharField(
                        blank=True, help_text="Where readers and narrators can write.", max_length=200
                    ),
                ),
                (
                    "rights",
                    models.TextField(
                        blank=True,
                        help_text="For recordings without their own.",
                        verbose_name="rights statement",
                    ),
                ),
                (
                    "allow_search_engines",
                    models.BooleanField(default=False, help_text="Let them index the public pages."),
                ),
            ],
            options={
                "verbose_name_plural": "institution",
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="one_institution")
                ],
            },
        ),
        migrations.CreateModel(
            name="Transcript",
            fields=[
                (
                    "recording",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="transcript",
                        serialize=False,
                        to="recordings.recording",
                    ),
                ),
                ("units", models.JSONField(default=list, help_text="Each is [text, start, end, speaker].")),
                (
                    "word_times",
                    models.JSONField(default=list, help_text="For each unit, where a recogniser gave them."),
                ),
                (
                    "extra",
                    models.JSONField(
                        default=dict, help_text="Footnotes, a second language and unknown fields."
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="recording",
            name="collection",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="recordings",
                to="recordings.collection",
            ),
        ),
        migrations.AddField(
            model_name="recording",
            name="readers",
            field=models.ManyToManyField(blank=True, related_name="grants", to=settings.AUTH_USER_MODEL),
        ),
        migrations.CreateModel(
            name="Part",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("offset", models.FloatField(default=0, help_text="Seconds into the recording.")),
                ("duration", models.FloatField(blank=True, null=True)),
                ("date", models.TextField(blank=True)),
                ("name", models.TextField(blank=True)),
                (
                    "file",
                    models.FileField(
                        blank=True, upload_to=archive.recordings.models.recordings.generate_storage_name
                    ),
                ),
                ("path", models.TextField(blank=True, editable=False)),
                ("url", models.TextField(blank=True)),
                ("video", models.BooleanField(default=False)),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="recordings.recording",
                    ),
                ),
            ],
            options={
                "ordering": ["offset", "pk"],
            },
        ),
        migrations.CreateModel(
            name="Restriction",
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
                ("reason", models.TextField(blank=True)),
                (
                    "adrift",
                    models.BooleanField(
                        default=False,
                        help_text="Its words were lost in a new transcript, so all of that is withheld.",
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="recordings.recording",
                    ),
                ),
            ],
            options={
                "ordering": ["first_word", "start", "pk"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Segment",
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
                ("title", models.TextField(blank=True)),
                ("summary", models.TextField(blank=True)),
                ("keywords", models.JSONField(blank=True, default=list)),
                (
                    "subjects",
                    models.JSONField(
                        blank=True, default=list, help_text="Headings or URIs that match no term yet."
                    ),
                ),
                ("extra", models.JSONField(blank=True, default=dict)),
                (
                    "source_id",
                    models.TextField(blank=True, help_text="Its id in the file that it came from."),
                ),
                ("automatic", models.BooleanField(default=False, help_text="A model drew its boundaries.")),
                (
                    "pinned",
                    models.BooleanField(
                        default=False, help_text="It carries a person's decision; no job re-cuts it."
                    ),
                ),
                (
                    "reviewed",
                    models.BooleanField(default=False, help_text="A person has called its terms complete."),
                ),
                (
                    "is_story",
                    models.BooleanField(default=True, help_text="False for adverts, teasers and music."),
                ),
                (
                    "veiled",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="It holds a restricted passage, so only staff see what people wrote or decided about it.",
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="recordings.recording",
                    ),
                ),
            ],
            options={
                "ordering": ["first_word", "start", "pk"],
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="recording",
            index=models.Index(fields=["kind", "title"], name="recordings__kind_e0c1ad_idx"),
        ),
        migrations.AddIndex(
            model_name="recording",
            index=models.Index(
                fields=["access", "sealed", "collection", "revision", "changed"], name="recording_standing"
            ),
        ),
        migrations.AddConstraint(
            model_name="recording",
            constraint=models.CheckConstraint(
                condition=models.Q(("access__in", ["public", "readers", "staff"])),
                name="recording_access_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="recording",
            constraint=models.CheckConstraint(
                condition=models.Q(("accession", ""), _negated=True), name="recording_has_accession"
            ),
        ),
        migrations.AddConstraint(
            model_name="restriction",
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
                name="recordings_restriction_is_a_range",
            ),
        ),
        migrations.AddConstraint(
            model_name="segment",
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
                name="recordings_segment_is_a_range",
            ),
        ),
    ]
