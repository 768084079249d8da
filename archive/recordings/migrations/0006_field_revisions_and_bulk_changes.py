import django.core.serializers.json
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recordings", "0005_tombstones_from_audit_log"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="collection",
            name="field_revisions",
            field=models.JSONField(
                default=dict, editable=False, help_text="The revision at which each field last changed."
            ),
        ),
        migrations.AddField(
            model_name="collection",
            name="revision",
            field=models.PositiveIntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="recording",
            name="field_revisions",
            field=models.JSONField(
                default=dict, editable=False, help_text="The revision at which each field last changed."
            ),
        ),
        migrations.AddField(
            model_name="recording",
            name="was_public",
            field=models.BooleanField(
                default=False, editable=False, help_text="It has been public at some time."
            ),
        ),
        migrations.AlterField(
            model_name="recording",
            name="sealed",
            field=models.BooleanField(
                default=False,
                help_text="Closes the content until staff open it. Only those who may read it see it listed.",
            ),
        ),
        migrations.AlterField(
            model_name="recording",
            name="sealed_until",
            field=models.DateField(
                blank=True, help_text="When staff are reminded to review the seal.", null=True
            ),
        ),
        migrations.CreateModel(
            name="BulkChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("field_names", models.JSONField(default=list)),
                ("recording_count", models.PositiveIntegerField(help_text="How many recordings it changed.")),
                (
                    "collection_count",
                    models.PositiveIntegerField(help_text="How many collections it changed."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("undone_at", models.DateTimeField(blank=True, null=True)),
                (
                    "user",
                    models.ForeignKey(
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
        migrations.CreateModel(
            name="BulkChangeItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("field_name", models.CharField(max_length=50)),
                (
                    "previous_value",
                    models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder, null=True),
                ),
                (
                    "previous_revision",
                    models.PositiveIntegerField(help_text="The field's revision before the change."),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(help_text="The field's revision that undo requires."),
                ),
                (
                    "was_edited",
                    models.BooleanField(default=False, help_text="The field was already in `edited_fields`."),
                ),
                (
                    "bulk_change",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="recordings.bulkchange",
                    ),
                ),
                (
                    "collection",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bulk_items",
                        to="recordings.collection",
                    ),
                ),
                (
                    "recording",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bulk_items",
                        to="recordings.recording",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("collection__isnull", False), ("recording", None)),
                            models.Q(("collection", None), ("recording__isnull", False)),
                            _connector="OR",
                        ),
                        name="bulk_change_item_has_one_target",
                    )
                ],
            },
        ),
    ]
