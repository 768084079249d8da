from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("thesaurus", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="term",
            name="has_restricted_label",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="An archive-wide name restriction matches one of its labels.",
            ),
        ),
        migrations.AddField(
            model_name="term",
            name="has_restricted_scope_note",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="An archive-wide name restriction matches its scope note.",
            ),
        ),
        migrations.AddField(
            model_name="term",
            name="is_drafted",
            field=models.BooleanField(
                default=False,
                editable=False,
                help_text="Made from recordings, so unlisted or deleted together with the last of them.",
            ),
        ),
        migrations.AddField(
            model_name="term",
            name="revision",
            field=models.PositiveIntegerField(
                default=0, editable=False, help_text="Incremented by each edit."
            ),
        ),
    ]
