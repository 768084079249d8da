from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_standard_names"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="auditlogentry",
            options={"ordering": ["-pk"], "verbose_name_plural": "audit log"},
        ),
    ]
