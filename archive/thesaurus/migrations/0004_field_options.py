from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("thesaurus", "0003_standard_names"),
    ]

    operations = [
        migrations.AlterField(
            model_name="facet",
            name="max_suggestions",
            field=models.PositiveSmallIntegerField(default=4, help_text="Maximum suggestions per segment."),
        ),
        migrations.AlterField(
            model_name="term",
            name="barred",
            field=models.BooleanField(default=False, help_text="Excluded from suggestions."),
        ),
        migrations.AlterField(
            model_name="term",
            name="edited_fields",
            field=models.JSONField(default=list, editable=False, help_text="Fields edited by staff."),
        ),
        migrations.AlterField(
            model_name="term",
            name="is_drafted",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="Derived from recordings; unlisted or deleted with the last of them.",
            ),
        ),
        migrations.AlterField(
            model_name="term",
            name="sensitive",
            field=models.BooleanField(default=False, help_text="Public only where it is confirmed."),
        ),
        migrations.AlterField(
            model_name="term",
            name="unlisted",
            field=models.BooleanField(
                db_index=True,
                default=False,
                help_text="Visible only to staff until a public recording uses it.",
            ),
        ),
    ]
