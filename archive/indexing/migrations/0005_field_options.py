import uuid

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("indexing", "0004_standard_names"),
        ("recordings", "0010_field_options"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="nomination",
            options={"ordering": ["origin", "-use_count", "-pk"]},
        ),
        migrations.AlterField(
            model_name="assignment",
            name="model",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                help_text="The model that suggested the term. Null for the untrained model.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="indexing.trainedmodel",
            ),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="revision",
            field=models.PositiveIntegerField(default=0, help_text="The recording's revision at prediction."),
        ),
        migrations.AlterField(
            model_name="assignment",
            name="score",
            field=models.FloatField(
                blank=True, help_text="Predicted probability; retained after a decision.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="nomination",
            name="outcome",
            field=models.CharField(
                choices=[("waiting", "Pending"), ("approved", "Approved"), ("declined", "Declined")],
                default="waiting",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="nomination",
            name="recordings",
            field=models.ManyToManyField(
                blank=True,
                help_text="The recordings in which it was found.",
                related_name="nominations",
                to="recordings.recording",
            ),
        ),
        migrations.AlterField(
            model_name="nomination",
            name="use_count",
            field=models.PositiveIntegerField(
                default=0, help_text="Import count of a keyword, or recording count of a name."
            ),
        ),
        migrations.AlterField(
            model_name="reviewaction",
            name="batch",
            field=models.UUIDField(
                db_index=True, default=uuid.uuid4, help_text="Shared by the rows of a bulk action."
            ),
        ),
        migrations.AlterField(
            model_name="reviewaction",
            name="description",
            field=models.TextField(help_text="Never quotes the transcript, a title or a summary."),
        ),
        migrations.AlterField(
            model_name="reviewqueueentry",
            name="priority",
            field=models.FloatField(help_text="Active learning score; highest is reviewed first."),
        ),
        migrations.AlterField(
            model_name="reviewqueueentry",
            name="segment",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="review_queue_entry",
                serialize=False,
                to="recordings.segment",
            ),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="digest",
            field=models.CharField(blank=True, help_text="SHA-256 of the training inputs.", max_length=64),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="learning_curve",
            field=models.JSONField(default=list, help_text="Validation precision by training set size."),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="precision_delta",
            field=models.FloatField(
                blank=True, help_text="Change in validation precision from the previous model.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="segment_count",
            field=models.PositiveIntegerField(help_text="Number of training segments with a decision."),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="state",
            field=models.CharField(
                choices=[
                    ("in-use", "Active"),
                    ("kept", "Retained"),
                    ("refused", "Failed validation"),
                    ("removed", "Deleted"),
                ],
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="validation_model_file",
            field=models.FileField(
                blank=True,
                help_text="Model trained without the validation recordings; used to compare training runs.",
                upload_to="",
            ),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="validation_segment_count",
            field=models.PositiveIntegerField(
                default=0, help_text="Number of segments on which the validation model was scored."
            ),
        ),
        migrations.AlterField(
            model_name="trainingsource",
            name="model",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="training_sources",
                to="indexing.trainedmodel",
            ),
        ),
        migrations.AddIndex(
            model_name="reviewqueueentry",
            index=models.Index(fields=["-priority", "segment"], name="indexing_re_priorit_69b8e5_idx"),
        ),
    ]
