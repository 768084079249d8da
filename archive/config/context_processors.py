"""Template context for the site header and footer."""

from functools import cache
from typing import Any

from django.http import HttpRequest

from archive.recordings.models import Institution, Recording
from archive.thesaurus.models import Term


def get_site_context(request: HttpRequest) -> dict[str, Any]:
    """Return callables, so that a fragment without the header runs no query."""

    def has_news() -> bool:
        news = Recording.objects.filter(kind__in=[Recording.Kind.BROADCAST, Recording.Kind.NEWSWIRE])
        # Checked without the access filter first, with which SQLite would scan every public interview.
        return news.exists() and news.visible_to(request.user).exists()

    return {
        "institution": cache(Institution.get_current),
        "has_news": has_news,
        "lacks_thesaurus": lambda: not Term.objects.exists(),
    }
