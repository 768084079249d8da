from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="task",
            name="retry_at",
            field=models.DateTimeField(
                blank=True, help_text="Earliest next claim after a conflict.", null=True
            ),
        ),
    ]
