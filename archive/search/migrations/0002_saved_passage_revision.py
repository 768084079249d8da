from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("search", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="savedpassage",
            name="revision",
            field=models.PositiveIntegerField(
                default=0, editable=False, help_text="Incremented when the note or the list changes."
            ),
        ),
    ]
