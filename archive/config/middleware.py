"""Response headers that control caching and indexing by search engines."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.utils.cache import patch_cache_control

from archive.recordings.models import Institution


def privacy_headers_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def add_privacy_headers(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # A recording can be restricted at any time, so every cached response must be revalidated.
        patch_cache_control(response, private=True, no_cache=True)
        if response.status_code != 200 or not Institution.get_current().allow_search_engines:
            response["X-Robots-Tag"] = "noindex, nofollow"
        return response

    return add_privacy_headers
