from typing import Any

from django.db import migrations
from django.http import QueryDict


def add_keyword_mode(apps: Any, schema_editor: Any) -> None:
    """Add `mode=keyword` to each saved search that has words, so that it returns the same hits as before."""
    saved_searches = apps.get_model("search", "SavedSearch").objects.using(schema_editor.connection.alias)
    for pk, query in list(saved_searches.values_list("pk", "query")):
        query_params = QueryDict(query)
        if query_params.get("q") and "mode" not in query_params:
            saved_searches.filter(pk=pk).update(query=f"{query}&mode=keyword")


class Migration(migrations.Migration):
    dependencies = [("search", "0003_standard_names")]

    operations = [migrations.RunPython(add_keyword_mode, migrations.RunPython.noop)]
