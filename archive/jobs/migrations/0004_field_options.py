from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_standard_names"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="schedule",
            options={"ordering": ["next_run_at"]},
        ),
        migrations.AlterField(
            model_name="job",
            name="collection",
            field=models.BigIntegerField(blank=True, help_text="Limit to this collection id.", null=True),
        ),
        migrations.AlterField(
            model_name="job",
            name="next_job_types",
            field=models.JSONField(
                blank=True, default=list, help_text="Job types to start next, on the same recordings."
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="recordings",
            field=models.JSONField(blank=True, help_text="Limit to these recording ids.", null=True),
        ),
        migrations.AlterField(
            model_name="schedule",
            name="collection",
            field=models.BigIntegerField(blank=True, help_text="Limit to this collection id.", null=True),
        ),
        migrations.AlterField(
            model_name="task",
            name="lease_token",
            field=models.UUIDField(blank=True, help_text="Regenerated on each claim.", null=True),
        ),
        migrations.AlterField(
            model_name="task",
            name="lock",
            field=models.CharField(blank=True, help_text="The job type, if it is serial.", max_length=30),
        ),
        migrations.AlterField(
            model_name="worker",
            name="queue",
            field=models.CharField(
                blank=True,
                choices=[("uploads", "Uploads"), ("batch", "Batch")],
                help_text="Empty for all queues.",
                max_length=10,
            ),
        ),
    ]
