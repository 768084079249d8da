import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("news", "0004_standard_names"),
        ("recordings", "0010_field_options"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="story",
            name="detection_file_number",
            field=models.PositiveIntegerField(
                db_index=True,
                default=0,
                help_text="1-based source file number in the detector's stream; 0 if pending.",
            ),
        ),
        migrations.AlterField(
            model_name="story",
            name="excerpt",
            field=models.TextField(
                help_text="The first words, cached so that story lists load no transcript."
            ),
        ),
        migrations.AlterField(
            model_name="story",
            name="excerpt_version",
            field=models.CharField(
                help_text="The text version from which `excerpt` was copied.", max_length=60
            ),
        ),
        migrations.AlterField(
            model_name="story",
            name="has_date",
            field=models.BooleanField(help_text="False if `day` is the import date."),
        ),
        migrations.AlterField(
            model_name="story",
            name="has_pending_move",
            field=models.BooleanField(
                default=False, help_text="A manual move that the detector has not applied yet."
            ),
        ),
        migrations.AlterField(
            model_name="story",
            name="is_settled",
            field=models.BooleanField(default=False, help_text="Whether it has left the deferral window."),
        ),
        migrations.AlterField(
            model_name="story",
            name="key",
            field=models.CharField(
                blank=True, help_text="Hash that identifies a reimported story.", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="story",
            name="tracking_file_number",
            field=models.PositiveIntegerField(
                db_index=True,
                default=0,
                help_text="1-based source file number in the tracker's stream; 0 if pending.",
            ),
        ),
        migrations.AlterField(
            model_name="topic",
            name="is_retired",
            field=models.BooleanField(
                db_index=True, default=False, help_text="The detector assigns no more stories to it."
            ),
        ),
        migrations.AlterField(
            model_name="topic",
            name="key",
            field=models.CharField(
                help_text="The topic's identifier in the detector.", max_length=40, unique=True
            ),
        ),
        migrations.AlterField(
            model_name="topic",
            name="revision",
            field=models.PositiveIntegerField(
                default=0, editable=False, help_text="Incremented by each manual change, not by jobs."
            ),
        ),
        migrations.AlterField(
            model_name="topic",
            name="title",
            field=models.CharField(
                blank=True, help_text="If empty, a name is generated from the stories.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="topicsubscription",
            name="judgement_checksum",
            field=models.CharField(
                blank=True, help_text="Hash of the judgements that the tracker was trained on.", max_length=64
            ),
        ),
        migrations.AlterField(
            model_name="topicsubscription",
            name="title",
            field=models.CharField(
                blank=True, help_text="If empty, a name is generated from the stories.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="topicsubscription",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="subscriptions",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddIndex(
            model_name="story",
            index=models.Index(
                condition=models.Q(("has_pending_move", True)),
                fields=["has_pending_move"],
                name="stories_moved",
            ),
        ),
        migrations.AddConstraint(
            model_name="subscriptionmatch",
            constraint=models.UniqueConstraint(fields=("subscription", "story"), name="one_match_per_story"),
        ),
    ]
