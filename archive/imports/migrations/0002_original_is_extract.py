from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("transfer", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="original",
            name="is_extract",
            field=models.BooleanField(
                default=False,
                help_text="It held a withdrawn recording, so only the others' share of it is kept.",
            ),
        ),
    ]
