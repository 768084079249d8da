import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recordings", "0009_standard_names"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="institution",
            name="allow_search_engines",
            field=models.BooleanField(
                default=False, help_text="Allow search engines to index the public pages."
            ),
        ),
        migrations.AlterField(
            model_name="institution",
            name="contact",
            field=models.CharField(
                blank=True, help_text="Contact details for readers and narrators.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="institution",
            name="rights",
            field=models.TextField(
                blank=True,
                help_text="The default for recordings that have none.",
                verbose_name="rights statement",
            ),
        ),
        migrations.AlterField(
            model_name="mediapart",
            name="offset",
            field=models.FloatField(default=0, help_text="Seconds from the start of the recording."),
        ),
        migrations.AlterField(
            model_name="recording",
            name="date",
            field=models.TextField(blank=True, help_text='Free text, such as "ca. 1975".'),
        ),
        migrations.AlterField(
            model_name="recording",
            name="edited_fields",
            field=models.JSONField(default=list, editable=False, help_text="Imports do not overwrite these."),
        ),
        migrations.AlterField(
            model_name="recording",
            name="media_withheld",
            field=models.BooleanField(default=False, verbose_name="withhold media"),
        ),
        migrations.AlterField(
            model_name="recording",
            name="restriction_revision",
            field=models.PositiveIntegerField(
                default=0, editable=False, help_text="The revision at which text was last restricted."
            ),
        ),
        migrations.AlterField(
            model_name="recording",
            name="review",
            field=models.CharField(
                choices=[("new", "Not started"), ("under-way", "In progress"), ("done", "Done")],
                default="new",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="recording",
            name="sealed",
            field=models.BooleanField(
                default=False,
                help_text="Hides the content until staff unseal it. It is listed only for users who may read it.",
            ),
        ),
        migrations.AlterField(
            model_name="recording",
            name="text_revision",
            field=models.PositiveIntegerField(
                default=0, editable=False, help_text="The revision of the last transcript change."
            ),
        ),
        migrations.AlterField(
            model_name="restriction",
            name="is_unanchored",
            field=models.BooleanField(
                default=False,
                help_text="Its words were not found in a new transcript, so the whole transcript is withheld.",
            ),
        ),
        migrations.AlterField(
            model_name="restriction",
            name="name_restriction",
            field=models.ForeignKey(
                blank=True,
                editable=False,
                help_text="The rule from which this row is derived. Null if a user selected the passage.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="matches",
                to="recordings.namerestriction",
            ),
        ),
        migrations.AlterField(
            model_name="savedsegmenter",
            name="boundary_count",
            field=models.PositiveIntegerField(help_text="The number of training boundaries."),
        ),
        migrations.AlterField(
            model_name="segment",
            name="automatic",
            field=models.BooleanField(default=False, help_text="A model predicted its boundaries."),
        ),
        migrations.AlterField(
            model_name="segment",
            name="is_redacted",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="It contains restricted text, so only staff see its metadata and confirmed terms.",
            ),
        ),
        migrations.AlterField(
            model_name="segment",
            name="pinned",
            field=models.BooleanField(
                default=False, help_text="It has a user's decision, so jobs do not re-segment it."
            ),
        ),
        migrations.AlterField(
            model_name="segment",
            name="reviewed",
            field=models.BooleanField(default=False, help_text="A user has marked its terms as complete."),
        ),
        migrations.AlterField(
            model_name="segment",
            name="revision",
            field=models.PositiveIntegerField(
                default=0, editable=False, help_text="The recording's revision when a user last changed it."
            ),
        ),
        migrations.AlterField(
            model_name="segment",
            name="source_id",
            field=models.TextField(blank=True, help_text="Its id in the source file."),
        ),
        migrations.AlterField(
            model_name="transcript",
            name="word_times",
            field=models.JSONField(default=list, help_text="Per unit, if speech recognition gave them."),
        ),
        migrations.AddIndex(
            model_name="recording",
            index=models.Index(
                fields=["access", "sealed", "collection", "revision", "updated_at"], name="recording_standing"
            ),
        ),
    ]
