from io import StringIO
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from archive.imports.models import ImportBatch
from tests.archive.imports.samples import to_bytes


@pytest.fixture
def run_import(transactional_db, tmp_path_factory):
    """Return a function that writes `files` to a new directory and runs `earmark import` on it."""

    def import_files(files, *flags):
        directory, output, failed = tmp_path_factory.mktemp("input"), StringIO(), False
        for name, content in files.items():
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_bytes(to_bytes(content))
        try:
            call_command("import", directory, *flags, stdout=output, stderr=output)
        except CommandError:
            failed = True
        return SimpleNamespace(
            output=output.getvalue(), failed=failed, directory=directory, batch=ImportBatch.objects.first()
        )

    return import_files
