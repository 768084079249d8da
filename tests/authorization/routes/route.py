"""One row of an app's authorization table."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

ANONYMOUS = "anonymous"


@dataclass(frozen=True)
class Route:
    """`min_role` is the lowest role that may use the route; every lower one must be refused.

    `args` and `data` take `route_fixtures` (see test_routes.py), whose recording is public and in the
    indexer's collection. They may create any other row that the route needs.

    An allowed request must answer exactly `status`, with no error message or form error. The default is
    the success status that the OpenAPI schema documents or, for a page, 200 after GET and 302 after POST.
    A write must change the database, and `changed_model` (such as "recordings.Restriction") in particular.
    Set `writes=False` for a POST that stores nothing. A refused request must change nothing.
    """

    name: str
    min_role: str
    method: str = "get"
    args: Callable[[SimpleNamespace], list] = lambda route_fixtures: []
    data: Callable[[SimpleNamespace], dict] = lambda route_fixtures: {}
    multipart: bool = False  # Pages always post forms; the API takes JSON unless this is set.
    status: int | None = None
    writes: bool | None = None  # By default, every method but GET writes.
    changed_model: str | None = None


def get_recording_args(route_fixtures):
    return [route_fixtures.recording.pk]


def get_segment_args(route_fixtures):
    return [route_fixtures.segment.pk]


def get_term_args(route_fixtures):
    return [route_fixtures.term.pk]
