"""Checks every route's outcome for an anonymous user and for each role. The tables are in routes/."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib import admin as django_admin
from django.contrib.messages import ERROR, get_messages
from django.db import connection, transaction
from django.urls import reverse
from drf_spectacular.generators import SchemaGenerator
from lxml import html

from archive.accounts.models import Role
from tests.authorization.routes.route import ANONYMOUS
from tests.support.factories import make_assignment, make_client, make_recording, make_term
from tests.support.urls import iter_routes

TABLES = sorted(path.stem for path in (Path(__file__).parent / "routes").glob("*.py") if path.stem != "route")
ROUTES = [route for table in TABLES for route in import_module(f"tests.authorization.routes.{table}").ROUTES]
ROLES_BY_RANK = [ANONYMOUS, *Role.values]
BOOKKEEPING_COLUMNS = {"revision", "updated_at", "last_login"}
ERROR_XPATH = (
    "//*[contains(@class, 'errorlist') or contains(@class, 'notice error')]"
    "[ancestor::main][not(ancestor-or-self::*[@hidden])]"
)


@pytest.fixture
def route_fixtures(searcher, indexer, archivist, admin):
    recording = make_recording("We threshed the wheat in August.", "In winter we went to school by sledge.")
    recording.collection.indexers.add(indexer)
    segment, term = recording.segments.first(), make_term("Threshing")
    make_assignment(segment, term, "suggested")
    return SimpleNamespace(**locals())


@pytest.fixture(autouse=True)
def enable_speech_extra(monkeypatch):
    """The speech routes only enqueue a job, so the extra does not have to be installed."""
    monkeypatch.setattr("archive.imports.services.speech.is_installed", lambda: True)


@cache
def load_schema_paths():
    return SchemaGenerator().get_schema(public=True)["paths"]


def get_expected_status(route, url):
    if route.status:
        return route.status
    if not route.name.startswith("api:"):
        return 200 if route.method == "get" else 302
    patterns = {re.sub(r"{\w+}", "[^/]+", path): item for path, item in load_schema_paths().items()}
    operations = patterns.get(url) or next(item for path, item in patterns.items() if re.fullmatch(path, url))
    statuses = [int(status) for status in operations[route.method]["responses"] if status.startswith("2")]
    assert len(statuses) == 1, f"The schema documents statuses {statuses}: set Route.status."
    return statuses[0]


def get_refusal_status(route, role):
    if role != ANONYMOUS:
        return 403
    return 302 if route.method == "get" and not route.name.startswith("api:") else 401


def is_sign_in_redirect(response):
    return response.get("Location", "").startswith(reverse("login"))


def list_page_errors(response):
    """Return the error messages that are queued for the next page, and the errors drawn on this one."""
    errors = [message.message for message in get_messages(response.wsgi_request) if message.level >= ERROR]
    if not response.streaming and response.content and "text/html" in response.get("Content-Type", ""):
        elements = html.fromstring(response.content).xpath(ERROR_XPATH)
        errors += filter(None, (element.text_content().strip() for element in elements))
    return errors


def dump_tables():
    """Return each model's rows, without the columns that even a write of unchanged values advances."""
    tables = {}
    with connection.cursor() as cursor:
        for label, query in build_dump_queries().items():
            cursor.execute(query)
            tables[label] = sorted(map(repr, cursor.fetchall()))
    return tables


@cache
def build_dump_queries():
    queries = {}
    for model in apps.get_models(include_auto_created=True):
        if model.__module__.startswith("archive."):
            columns = [field.attname for field in model._meta.concrete_fields]
            rows = model._base_manager.values_list(*(set(columns) - BOOKKEEPING_COLUMNS))
            queries[model._meta.label] = str(rows.order_by().query)
    return queries


def send_request(route, route_fixtures):
    """Return the URL, the response and the labels of the models whose rows the request changed."""
    url, data = reverse(route.name, args=route.args(route_fixtures)), route.data(route_fixtures)
    as_form = route.multipart or not route.name.startswith("api:")
    encoding = {} if route.method == "get" else {"format": "multipart" if as_form else "json"}
    client, tables_before = make_client(route_fixtures.user), dump_tables()
    response = getattr(client, route.method)(url, data, **encoding)
    return url, response, {label for label, rows in dump_tables().items() if rows != tables_before[label]}


def test_route_matrix_lists_all_routes_and_methods():
    listed_routes, unlisted_routes = {(route.name, route.method) for route in ROUTES}, []
    for name, pattern in iter_routes():
        view = pattern.callback
        methods = view.cls().allowed_methods if hasattr(view, "cls") else []
        unlisted_routes += [
            (name, method_name)
            for method_name in map(str.lower, methods)
            if method_name not in ("head", "options") and (name, method_name) not in listed_routes
        ]
        unlisted_routes += [] if name in dict(listed_routes) else [name]
    assert not unlisted_routes


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: f"{route.method} {route.name}")
def test_route_outcome_for_each_role(route, route_fixtures):
    for rank, role in enumerate(ROLES_BY_RANK):
        with transaction.atomic():
            route_fixtures.user = getattr(route_fixtures, role, None)
            url, response, changed_models = send_request(route, route_fixtures)
            transaction.set_rollback(True)
        route_fixtures.recording.refresh_from_db()
        if rank < ROLES_BY_RANK.index(route.min_role):
            assert (response.status_code, changed_models) == (get_refusal_status(route, role), set()), role
            assert response.status_code != 302 or is_sign_in_redirect(response), role
            continue
        assert not list_page_errors(response), role
        assert response.status_code == get_expected_status(route, url), (role, getattr(response, "data", ""))
        assert not is_sign_in_redirect(response), role
        expects_write = route.method != "get" if route.writes is None else route.writes
        assert bool(changed_models) == expects_write, (role, changed_models)
        assert route.changed_model is None or route.changed_model in changed_models, role


def test_django_admin_requires_admin_role(route_fixtures):
    changelist_urls = [
        reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        for model in django_admin.site._registry
    ]
    for role in ROLES_BY_RANK:
        client = make_client(getattr(route_fixtures, role, None))
        statuses = {client.get(url).status_code for url in [reverse("admin:index"), *changelist_urls]}
        assert statuses == ({200} if role == "admin" else {302}), role
