"""No route shows closed content or a restricted name to a viewer outside staff."""

from types import SimpleNamespace

import pytest
from django.core.cache import cache
from django.db import transaction
from django.test import override_settings
from django.urls import reverse

from archive.accounts.models import Role, User
from archive.indexing.models import Assignment
from archive.recordings.models import Segment
from archive.recordings.services import metadata
from archive.terms.services import drafts, imports
from archive.thesaurus.models import Term
from tests.authorization.leaks import fields
from tests.authorization.leaks.crawler import crawl_routes, fetch_response, find_leaks
from tests.authorization.leaks.scenarios import (
    PSEUDONYM,
    PUBLIC_TEXT,
    SCENARIOS,
    SURNAME_PREFIX,
    SecretArchive,
    run_pending_work,
)
from tests.support.factories import make_client, make_recording

CONTROL, *CLOSED_SCENARIOS = SCENARIOS
# Each API list with the parameter that searches or filters it.
FILTERS = [
    ("search", "q"),
    ("search", "narrator"),
    ("search", "source"),
    ("recordings", "q"),
    ("terms", "q"),
    ("topics", "q"),
]

pytestmark = pytest.mark.django_db


def build_queries(route, arguments):
    """Return queries that could find a surname. None contains one, because pages echo their query."""
    if route == "api:transcript":
        return [{"translation": 1}]
    if route == "cite":
        return [{"first_word": 0, "end_word": 40, "ris": 1}]
    if route == "api:citation":
        segment = Segment.objects.filter(recording=arguments[0]).first()
        return [{"segment": segment.pk}]
    if route == "api:export":
        return [{"unredacted": 1}]
    if arguments:
        return []
    queries = [{"q": "threshing", "text": f"{PUBLIC_TEXT} {SURNAME_PREFIX}", "page_size": 100}]
    if route == "search":  # Its chips show the title of `like` and of `recording`.
        segments = Segment.objects.filter(first_word=0, recording__kind="interview")
        queries += [{"like": segment.pk, "recording": segment.recording_id} for segment in segments]
    if route in ("search", "api:search", "api:terms", "thesaurus"):
        misspelled = [f"{scenario.surname[:-1]}q" for scenario in SCENARIOS]
        queries += [{"q": SURNAME_PREFIX}, {"letter": SURNAME_PREFIX[0]}, {"q": "harvest", "group": 1}]
        queries += [{"q": " ".join(misspelled[:5])}, {"q": " ".join(misspelled[5:])}]
    return queries


def count_filter_matches(client, surname):
    counts = {
        f"{path}?{parameter}": client.get(f"/api/v1/{path}/", {parameter: surname}).json()["count"]
        for path, parameter in FILTERS
    }
    return {name: count for name, count in counts.items() if count}


def observe_site(client, first_index):
    """Crawl every route, with every second id starting at `first_index`, and run every filter."""
    return SimpleNamespace(
        responses=list(crawl_routes(client, build_queries, select=slice(first_index, None, 2))),
        matches={scenario.name: count_filter_matches(client, scenario.surname) for scenario in SCENARIOS},
    )


def fetch_control_responses(client, archive):
    """Return each scenario's page, media and JSON Lines export, and a search for all of them."""
    urls = [("search", "/api/v1/search/?q=threshing&page_size=100")]
    for interview, *_ in archive.recordings.values():
        urls += [
            ("recording", interview.get_absolute_url()),
            ("export", reverse("export", args=[interview.pk, "jsonl"])),
            ("media", reverse("media", args=[interview.parts.first().pk])),
        ]
    return [fetch_response(client, route, url) for route, url in urls]


@pytest.fixture(scope="module")
def observations(django_db_setup, django_db_blocker, tmp_path_factory):
    """Build one archive, record what each viewer receives at each stage, and roll the database back."""
    home = tmp_path_factory.mktemp("leaks")
    cache.clear()
    with (
        django_db_blocker.unblock(),
        override_settings(HOME=home, MEDIA_ROOT=home / "files"),
        transaction.atomic(),
    ):
        archivist = User.objects.create_user("archivist", role=Role.ARCHIVIST)
        staff_client = make_client(archivist)
        clients = {"anonymous": make_client(), "reader": make_client(User.objects.create_user("reader"))}
        archive = SecretArchive(home, archivist, staff_client, clients["reader"])
        controls = [fetch_control_responses(clients["anonymous"], archive)]
        archive.apply_restrictions()
        # Two requests for each URL cover both viewers and both stages, at half the cost of four.
        views = {("anonymous", "stale"): observe_site(clients["anonymous"], 0)}
        views["reader", "stale"] = observe_site(clients["reader"], 1)
        run_pending_work()
        views["anonymous", "current"] = observe_site(clients["anonymous"], 1)
        views["reader", "current"] = observe_site(clients["reader"], 0)
        controls.append(fetch_control_responses(staff_client, archive))
        staff_matches = {
            scenario.name: count_filter_matches(staff_client, scenario.surname) for scenario in SCENARIOS
        }
        transaction.set_rollback(True)
    return SimpleNamespace(archive=archive, views=views, controls=controls, staff_matches=staff_matches)


def get_responses(observations, viewer):
    return [*observations.views[viewer, "stale"].responses, *observations.views[viewer, "current"].responses]


def test_text_fields_are_seeded_or_exempt():
    seeded_fields = fields.get_seeded_fields()
    assert not seeded_fields & fields.EXEMPT_FIELDS.keys()
    assert fields.find_text_fields() == seeded_fields | fields.EXEMPT_FIELDS.keys()


def test_seeded_fields_have_rows(observations):
    assert observations.archive.seeded_fields == fields.get_seeded_fields()


@pytest.mark.parametrize("stage", ["stale", "current"])
@pytest.mark.parametrize("viewer", ["anonymous", "reader"])
@pytest.mark.parametrize("scenario", CLOSED_SCENARIOS, ids=lambda scenario: scenario.name)
def test_secret_is_on_no_route_and_matches_no_filter(observations, scenario, viewer, stage):
    view = observations.views[viewer, stage]
    leaks = find_leaks(view.responses, scenario.surname)
    if (scenario.name, viewer) == ("readers-only", "reader"):
        assert leaks
    else:
        assert not leaks, "\n".join(f"{route} {excerpt}" for route, excerpt in leaks.items())
        assert view.matches[scenario.name] == {}


@pytest.mark.parametrize("scenario", CLOSED_SCENARIOS, ids=lambda scenario: scenario.name)
def test_secret_is_visible_to_staff_and_before_closing(observations, scenario):
    for responses in observations.controls:
        assert find_leaks(responses, scenario.surname).keys() >= {"recording", "export", "media", "search"}
    assert "search?q" in observations.staff_matches[scenario.name]


@pytest.mark.parametrize("viewer", ["anonymous", "reader"])
def test_public_recording_stays_visible(observations, viewer):
    routes = find_leaks(get_responses(observations, viewer), CONTROL.surname).keys()
    assert routes >= {
        "recording",
        "export",
        "media",
        "search",
        "search-export",
        "api:recordings",
        "feed",
        "cite",
    }
    assert observations.views[viewer, "current"].matches[CONTROL.name].keys() >= {
        "search?q",
        "search?narrator",
        "recordings?q",
    }


def test_no_route_returns_a_server_error(observations):
    responses = [response for view in observations.views.values() for response in view.responses]
    assert {response.url for response in responses if response.status_code >= 500} == set()


def test_pseudonym_replaces_the_name(observations):
    routes = find_leaks(get_responses(observations, "anonymous"), PSEUDONYM).keys()
    assert routes >= {"recordings", "recording", "cite", "export", "search", "api:transcript"}


def test_term_drafted_from_a_closed_recording_is_hidden_until_it_is_published(archivist):
    label, expected_routes = "Zyzzyvas", {"thesaurus", "term", "api:terms", "thesaurus-export", "recording"}
    closed_recording = make_recording(PUBLIC_TEXT, access="staff")
    closed_recording.segments.update(subjects=[label])
    # The singular produces a suggestion, and is not itself the secret.
    make_recording(f"{PUBLIC_TEXT} {label[:-1]} came. {label[:-1]} stayed.", subjects=["Threshing"])
    imports.import_thesaurus(drafts.build_draft_thesaurus())
    run_pending_work()

    def find_routes(client, only=None):
        queries = [{"q": "threshing", "text": f"{label[:-1]} came."}, {"q": "zyzz"}, {"q": "zyzzyvaz"}]
        responses = crawl_routes(client, lambda route, arguments: [] if arguments else queries, only=only)
        return find_leaks(responses, label).keys()

    assert Assignment.objects.filter(term__label=label, segment__recording__access="public").exists()
    assert list(Term.objects.filter(unlisted=False).values_list("label", flat=True)) == ["Threshing"]
    assert not find_routes(make_client())
    assert find_routes(make_client(archivist), expected_routes) == expected_routes

    metadata.update_recording(closed_recording, archivist, access="public")
    run_pending_work()
    assert find_routes(make_client(), expected_routes | {"api:suggest"}) == expected_routes | {"api:suggest"}
