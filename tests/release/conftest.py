"""Archives of the released version, upgraded and served by the current one."""

import shutil
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from tests.release.support import ServedArchive, extract_fixture, read_json
from tests.support.processes import ArchiveInstance
from tests.support.servers import Postgres


@pytest.fixture(scope="package")
def release_directory(tmp_path_factory):
    directory = extract_fixture("archive", tmp_path_factory.mktemp("release"))
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="package")
def expected(release_directory):
    return read_json(release_directory / "expected.json")


@pytest.fixture(scope="package")
def get_upgraded_directory(release_directory, tmp_path_factory):
    """Return a function that upgrades the released "database", or restores the "backup", once on SQLite."""

    @cache
    def upgrade_source(source):
        archive = ArchiveInstance(tmp_path_factory.mktemp("upgraded"))
        if source == "database":
            shutil.copytree(release_directory / "home", archive.home, dirs_exist_ok=True)
            archive.run("shell", "--no-imports", "-c", "pass")  # Any command upgrades the database first.
        else:
            archive.run("restore", release_directory / "backup.zip")
        return archive.home

    return upgrade_source


@pytest.fixture(scope="package")
def serve_release(release_directory, get_upgraded_directory, expected, tmp_path_factory):
    """Return a context manager that serves a copy of `source`: "database", "backup" or "backup-postgres"."""

    @contextmanager
    def serve_source(source):
        with ExitStack() as stack:
            archive = ServedArchive(tmp_path_factory.mktemp("served"))
            stack.callback(shutil.rmtree, archive.home)
            if source == "backup-postgres":
                archive.env["DATABASE_URL"] = stack.enter_context(Postgres()).create_database()
                archive.run("restore", release_directory / "backup.zip")
            else:
                shutil.copytree(get_upgraded_directory(source), archive.home, dirs_exist_ok=True)
            stack.enter_context(archive).start_server(expected["tokens"])
            yield archive

    return serve_source
