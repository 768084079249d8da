"""CSV export of search results and saved passages."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.utils.text import slugify

from archive.accounts.models import User
from archive.accounts.services import get_site_url
from archive.core.http import build_attachment_response
from archive.formats.containers.tables import CSV_MEDIA_TYPE, write_csv
from archive.search.params import SearchParams
from archive.search.results import Hit, build_hits
from archive.search.scope import get_search_scope
from archive.search.searcher import Search
from archive.search.selectors import get_saved_passages, load_passage_results

MAX_ROWS = 2000
COLUMNS = [
    "Accession",
    "Recording",
    "Narrator or source",
    "Date",
    "Time",
    "Segment",
    "Terms",
    "Automatic terms",
    "Link",
]


def build_row(request: HttpRequest, hit: Hit) -> list[str]:
    """Return the values of `COLUMNS` for `hit`."""
    recording = hit.recording
    term_lists = (
        "; ".join(term.label for term in hit.terms if term.status == status)
        for status in ("confirmed", "suggested")
    )
    metadata = [recording.accession, recording.title, recording.narrator or hit.source, hit.date]
    return [*metadata, hit.timecode, hit.title_text, *term_lists, get_site_url(request) + hit.url]


def build_csv_response(name: str, rows: Iterable[Sequence[str]]) -> HttpResponse:
    return build_attachment_response(
        f"{slugify(name)[:60] or 'segments'}.csv", CSV_MEDIA_TYPE, write_csv(rows)
    )


def export_search(request: HttpRequest, params: SearchParams) -> HttpResponse:
    """Return one ungrouped page of `MAX_ROWS` hits."""
    search = Search(get_search_scope(request.user), replace(params, group=False, page_size=MAX_ROWS))
    rows = [[*build_row(request, hit), hit.excerpt_text] for hit in build_hits(search, search.get_page())]
    return build_csv_response(params.q, [[*COLUMNS, "Excerpt"], *rows])


def export_passages(request: HttpRequest, user: User, list_name: str) -> HttpResponse:
    """Return the passages of one list, or of all lists if `list_name` is empty."""
    rows = [
        [passage.list_name, *build_row(request, hit), passage.note, text]
        for passage, hit, text in load_passage_results(user, list(get_saved_passages(user, list_name)))
    ]
    return build_csv_response(list_name, [["List", *COLUMNS, "Note", "Text"], *rows])
