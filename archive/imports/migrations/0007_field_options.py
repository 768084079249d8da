import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recordings", "0010_field_options"),
        ("transfer", "0006_standard_names"),
    ]

    operations = [
        migrations.AlterField(
            model_name="importbatch",
            name="access",
            field=models.CharField(
                choices=[("public", "Everyone"), ("readers", "Signed-in readers"), ("staff", "Staff only")],
                default="staff",
                help_text="A stricter setting in a file or a sheet takes precedence.",
                max_length=10,
                verbose_name="visibility",
            ),
        ),
        migrations.AlterField(
            model_name="importbatch",
            name="broadcasts",
            field=models.BooleanField(
                default=False,
                help_text="They are split into stories, which are grouped by topic.",
                verbose_name="these are news broadcasts",
            ),
        ),
        migrations.AlterField(
            model_name="importbatch",
            name="collection",
            field=models.CharField(
                blank=True, help_text="Leave empty to use the collection in each file or row.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="importbatch",
            name="columns",
            field=models.JSONField(
                blank=True, default=dict, help_text="Maps each sheet column to a metadata field."
            ),
        ),
        migrations.AlterField(
            model_name="importbatch",
            name="is_replacement",
            field=models.BooleanField(
                default=False, help_text="Whether its transcript replaces the stored one unconditionally."
            ),
        ),
        migrations.AlterField(
            model_name="importbatch",
            name="show_suggestions",
            field=models.BooleanField(
                default=False,
                help_text="This applies to the whole collection. Sensitive terms still need confirmation.",
                verbose_name="show automatic terms outside staff",
            ),
        ),
        migrations.AlterField(
            model_name="importbatch",
            name="suggestion_collections",
            field=models.ManyToManyField(
                editable=False,
                help_text="Collections in which it enabled `show_suggestions`.",
                related_name="+",
                to="recordings.collection",
            ),
        ),
        migrations.AlterField(
            model_name="importresult",
            name="batch",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="results", to="transfer.importbatch"
            ),
        ),
        migrations.AlterField(
            model_name="importresult",
            name="edit_checksum",
            field=models.CharField(
                blank=True,
                help_text="Detects edits made after the import. Empty if there is nothing to undo.",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="importresult",
            name="notes",
            field=models.JSONField(
                default=list, help_text="Warnings about repaired, skipped or retained data."
            ),
        ),
        migrations.AlterField(
            model_name="importresult",
            name="recording",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="import_results",
                to="recordings.recording",
            ),
        ),
        migrations.AlterField(
            model_name="importresult",
            name="snapshot",
            field=models.JSONField(default=dict, help_text="The replaced data, as `ImportSnapshot` JSON."),
        ),
        migrations.AlterField(
            model_name="importresult",
            name="summary",
            field=models.TextField(blank=True, help_text="A summary of the content, or the error message."),
        ),
        migrations.AlterField(
            model_name="importresult",
            name="upload",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="results", to="transfer.upload"
            ),
        ),
        migrations.AlterField(
            model_name="sourcefile",
            name="batch",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="source_files",
                to="transfer.importbatch",
            ),
        ),
        migrations.AlterField(
            model_name="sourcefile",
            name="digests",
            field=models.JSONField(
                default=list, help_text="Digests of its values, to distinguish new data from staff edits."
            ),
        ),
        migrations.AlterField(
            model_name="sourcefile",
            name="file_type",
            field=models.CharField(
                blank=True,
                choices=[
                    ("sheet", "Metadata sheet"),
                    ("transcript", "Transcript"),
                    ("stories", "News stories"),
                ],
                help_text="The type that it was read as, if it is a table.",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="sourcefile",
            name="is_extract",
            field=models.BooleanField(
                default=False,
                help_text="It contained a deleted recording, so only the other records are stored.",
            ),
        ),
        migrations.AlterField(
            model_name="sourcefile",
            name="recording",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="source_files",
                to="recordings.recording",
            ),
        ),
        migrations.AlterField(
            model_name="upload",
            name="accession",
            field=models.TextField(blank=True, help_text="The accession number that staff paired it with."),
        ),
        migrations.AlterField(
            model_name="upload",
            name="in_place",
            field=models.BooleanField(
                default=False, help_text="Whether the media file is played from `path`."
            ),
        ),
        migrations.AlterField(
            model_name="upload",
            name="role",
            field=models.CharField(
                choices=[
                    ("transcript", "Transcript"),
                    ("tape", "Media"),
                    ("sheet", "Sheet"),
                    ("refused", "Rejected"),
                ],
                max_length=10,
            ),
        ),
    ]
