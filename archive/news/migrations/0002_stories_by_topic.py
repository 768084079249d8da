import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("news", "0001_initial"),
        ("recordings", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="story",
            name="topic",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="stories",
                to="news.topic",
            ),
        ),
        migrations.AddIndex(
            model_name="story",
            index=models.Index(fields=["topic", "segment", "recording"], name="stories_by_topic"),
        ),
    ]
