"""Shared fixtures: one user per role, and an empty data directory for every test."""

import logging

import pytest
from django.core.cache import cache
from hypothesis import settings as hypothesis

from archive.accounts.models import Role, User
from tests.support.template_variables import UndefinedVariableHandler

hypothesis.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.load_profile("seeded")


# Path prefixes of tests that share expensive fixtures. Each group runs in one pytest-xdist worker, and
# these groups start first. Any other file is a group of its own.
SLOW_GROUPS = [
    "tests/system/test_deletion",
    "tests/system/test_faults",
    "tests/system/test_id_sequences",
    "tests/system/test_migrations",
    "tests/system/",
    "tests/release/",
]


def get_slow_group(item):
    return next((prefix for prefix in SLOW_GROUPS if item.nodeid.startswith(prefix)), None)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group(get_slow_group(item) or item.location[0]))
        if {"django_db_setup", "live_server"} & set(item.fixturenames) or item.get_closest_marker(
            "django_db"
        ):
            item.add_marker("database")
    result = yield
    items.sort(key=lambda item: get_slow_group(item) or "~")  # After pytest-django has ordered the rest.
    return result


@pytest.fixture(autouse=True)
def home(settings, tmp_path_factory):
    settings.HOME = tmp_path_factory.mktemp("home")
    settings.MEDIA_ROOT = settings.HOME / "files"
    cache.clear()
    return settings.HOME


@pytest.fixture(autouse=True)
def undefined_template_variables(monkeypatch):
    """Fail any test that renders a template with an undefined variable."""
    logger, handler = logging.getLogger("django.template"), UndefinedVariableHandler()
    # A filter that drops the record: formatting it would evaluate the querysets in the template context.
    monkeypatch.setattr(logger, "filters", [handler.emit])
    logger.setLevel(logging.DEBUG)
    yield handler.errors
    assert not handler.errors, f"Undefined template variables: {sorted(handler.errors)}"


def build_user_fixture(role):
    @pytest.fixture(name=role)
    def create_user(db):
        return User.objects.create_user(role, "correct horse battery", role=role)

    return create_user


searcher, indexer, archivist, admin = map(build_user_fixture, Role.values)
