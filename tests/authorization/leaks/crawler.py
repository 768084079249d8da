"""Request every route in the URL configuration, with the ids that fit it."""

import io
import re
from itertools import cycle, product
from typing import NamedTuple
from urllib.parse import urlencode
from zipfile import ZipFile, is_zipfile

from django.apps import apps
from django.db.models import Min
from django.urls import reverse

from archive.exports.services import FORMAT_LABELS
from archive.indexing.models import Assignment
from archive.news.models import TopicSubscription
from archive.recordings.models import Recording, Segment
from tests.support.urls import iter_routes

# These describe the API and read no row. Generating the schema takes seconds.
STATIC_ROUTES = {"api:schema", "api:docs"}
# The model that an integer parameter identifies, by the path component before the parameter.
MODELS_BY_PATH_COMPONENT = {
    "recordings": "recordings.Recording",
    "media": "recordings.MediaPart",
    "parts": "recordings.MediaPart",
    "collections": "recordings.Collection",
    "originals": "transfer.SourceFile",
    "terms": "thesaurus.Term",
    "topics": "news.Topic",
    "following": "news.TopicSubscription",
    "follows": "news.TopicSubscription",
    "passages": "search.SavedPassage",
}
PARAMETER = re.compile(r"([\w-]*)/?<(?:(\w+):)?\w+>")


class Response(NamedTuple):
    route: str
    url: str
    status_code: int
    content: str  # The body and the headers, in lower case. A ZIP is decompressed.


class UnknownParameter(Exception):
    """A route that serves the viewer has a parameter for which the crawler has no values."""


def fetch_response(client, route, url):
    response = client.get(url)
    body = response.getvalue()
    if is_zipfile(io.BytesIO(body)):
        archive = ZipFile(io.BytesIO(body))
        body = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    content = f"{body.decode(errors='replace')} {response.headers}".lower()
    # A redirect to the sign-in page is a refusal.
    is_refused = response.get("Location", "").startswith(reverse("login")) and route != "login"
    return Response(route, url, 401 if is_refused else response.status_code, content)


def list_parameter_values(component, converter):
    if component == "segments":  # Routes that list segments cover the others.
        return list(Segment.objects.filter(first_word=0).order_by("pk").values_list("pk", flat=True))
    if converter == "int" and component in MODELS_BY_PATH_COMPONENT:
        model = apps.get_model(MODELS_BY_PATH_COMPONENT[component])
        return list(model.objects.order_by("pk").values_list("pk", flat=True))
    if component == "export":
        return list(FORMAT_LABELS)
    if component == "facets" and converter == "slug":
        return ["concept"]
    if component == "feeds":
        return list(TopicSubscription.objects.values_list("feed_key", flat=True))
    return None


def list_arguments(route, pattern):
    """Return the route's argument tuples, or None if it has a parameter of an unknown kind."""
    if route == "api:evidence":  # One term of each recording's first segment.
        assignments = Assignment.objects.filter(segment__first_word=0).order_by("segment")
        return list(assignments.values_list("segment").annotate(first_term=Min("term")))
    if route == "api:export":  # It shares its code with the page, which is requested in every format.
        return list(zip(Recording.objects.order_by("pk").values_list("pk", flat=True), cycle(FORMAT_LABELS)))
    if route == "password-link":
        return [("user", "token")]
    values = [list_parameter_values(*parameter) for parameter in PARAMETER.findall(str(pattern.pattern))]
    return None if None in values else list(product(*values))


def crawl_routes(client, build_queries, *, only=None, select=slice(None)):
    """Yield the response of every route in `only`, or in the site, for each argument tuple and query.

    `build_queries(route, arguments)` returns the query strings to add to a plain request, as dicts.
    A route is requested once if it refuses the viewer's role or the GET method.
    `select` slices the argument tuples of each route that has several.
    """
    for route, pattern in iter_routes():
        if route in STATIC_ROUTES or (only and route not in only):
            continue
        argument_tuples = list_arguments(route, pattern)
        if argument_tuples and len(argument_tuples) > 1:
            argument_tuples = argument_tuples[select]
        for arguments in argument_tuples or [[1] * len(pattern.pattern.converters)]:
            url = reverse(route, args=arguments)
            response = fetch_response(client, route, url)
            yield response
            if response.status_code in (401, 403, 405):
                break
            if argument_tuples is None:
                raise UnknownParameter(f"Add the parameters of {route} ({pattern.pattern}) to {__name__}.")
            for query in build_queries(route, arguments) if response.status_code in (200, 400) else ():
                yield fetch_response(client, route, f"{url}?{urlencode(query)}")


def find_leaks(responses, surname):
    """Map each route that shows `surname` to one URL and the text around the first occurrence."""
    leaks = {}
    for response in responses:
        if (index := response.content.find(surname.lower())) >= 0:
            excerpt = response.content[max(index - 60, 0) : index + 30]
            leaks.setdefault(response.route, f"{response.url}: {excerpt!r}")
    return leaks
