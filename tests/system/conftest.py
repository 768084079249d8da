"""Fixtures for tests on real processes, with an archive of the demo plus 40 generated interviews."""

import json
import random
import shutil
from functools import cache
from pathlib import Path

import pytest

import archive
from tests.support.processes import ArchiveInstance
from tests.support.servers import Postgres, Redis

DEMO_DIRECTORY = Path(archive.__file__).parent / "demo"


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="package")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="package")
def interviews_path(tmp_path_factory):
    demo = map(json.loads, (DEMO_DIRECTORY / "interviews.jsonl").read_text(encoding="utf-8").splitlines())
    texts = [segment["text"] for interview in demo for segment in interview["segments"]]
    path, choose = tmp_path_factory.mktemp("files") / "generated.jsonl", random.Random(1).choices
    with path.open("w") as lines:
        for number in range(40):
            segments = [{"id": f"R{number}-{n}", "text": text} for n, text in enumerate(choose(texts, k=12))]
            print(json.dumps({"id": f"R{number}", "segments": segments}), file=lines)
    return path


@pytest.fixture(scope="package")
def reference_archive(tmp_path_factory, interviews_path):
    """An archive that was imported, trained and labeled without faults."""
    archive = ArchiveInstance(tmp_path_factory.mktemp("original"))
    archive.run("thesaurus", "import", DEMO_DIRECTORY / "thesaurus.ttl")
    archive.run(
        "import", "--public", "--show-suggestions", DEMO_DIRECTORY / "interviews.jsonl", interviews_path
    )
    archive.run("job", "train", "--wait")
    archive.run("job", "label", "--wait")
    return archive


@pytest.fixture(scope="package")
def backup_path(reference_archive):
    return reference_archive.run("backup").stdout.strip()


@pytest.fixture
def create_archive(request, tmp_path_factory):
    """Return a factory of archives on SQLite with the filesystem broker, or on PostgreSQL with Redis.

    The archive is empty, or a copy of `template`.
    """

    def create_instance(database, template=None, **settings):
        if database == "postgres":
            template_url = template and template.env["DATABASE_URL"]
            settings["DATABASE_URL"] = request.getfixturevalue("postgres").create_database(template_url)
            settings["CELERY_BROKER_URL"] = request.getfixturevalue("redis").url
        archive = ArchiveInstance(tmp_path_factory.mktemp("archive"), EARMARK_LEASE_SECONDS="4", **settings)
        request.addfinalizer(archive.__exit__)
        if template:
            shutil.copytree(template.home, archive.home, dirs_exist_ok=True)
        return archive

    return create_instance


@pytest.fixture(scope="package")
def get_restored_template(tmp_path_factory, postgres, backup_path):
    """Return a function that restores the backup once per database. Tests work on copies of the result."""

    @cache
    def restore_template(database):
        archive = ArchiveInstance(tmp_path_factory.mktemp("template"))
        if database == "postgres":
            archive.env["DATABASE_URL"] = postgres.create_database()
        archive.run("restore", backup_path)
        return archive

    return restore_template


@pytest.fixture(params=["sqlite", "postgres"])
def restored_archive(request, create_archive, get_restored_template):
    return create_archive(request.param, get_restored_template(request.param))


@pytest.fixture(scope="package")
def read_contents():
    """Return a function that reads an archive's rows in a form that is equal on both databases."""

    def read_archive(archive):
        terms = archive.execute_sql(
            "SELECT segment_id, term_id, status, score FROM indexing_assignment ORDER BY 1, 2"
        )
        return {
            "recordings": archive.execute_sql(
                "SELECT id, accession, title, access FROM recordings_recording ORDER BY 1"
            ),
            "segments": archive.execute_sql(
                "SELECT id, first_word, end_word FROM recordings_segment ORDER BY 1"
            ),
            "terms": [(*row, score and round(score, 4)) for *row, score in terms],
        }

    return read_archive
