from typing import Any

from django.db import migrations
from django.db.models import Q, TextField, Value
from django.db.models.functions import Concat


def mark_published_recordings(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    entries = apps.get_model("accounts", "AccessChange").objects.using(alias)
    publications = entries.filter(
        Q(change="imported with access public") | Q(change__startswith="access: ", change__contains="public")
    )
    recordings = apps.get_model("recordings", "Recording").objects.using(alias)
    named = recordings.alias(subject=Concat(Value("recording "), "accession", output_field=TextField()))
    named.filter(Q(access="public") | Q(subject__in=publications.values("subject"))).update(was_public=True)


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("recordings", "0006_field_revisions_and_bulk_changes")]

    operations = [migrations.RunPython(mark_published_recordings, migrations.RunPython.noop)]
