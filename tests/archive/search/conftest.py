import pytest

from archive.search.index.sync import sync_index
from tests.support.factories import make_client


@pytest.fixture
def search_api(db):
    """Return a function that calls the search API. It first syncs the index, unless `stale` is true."""

    def get_results(q="", *, user=None, stale=False, **params):
        if not stale:
            sync_index()
        response = make_client(user).get("/api/v1/search/", {"q": q, **params})
        assert response.status_code == 200, response.content
        return response.json()

    return get_results


@pytest.fixture
def search_snippets(search_api):
    """Like `search_api`, but the function returns the snippets of the hits, in order."""
    return lambda *args, **kwargs: [hit["snippet"] for hit in search_api(*args, **kwargs)["results"]]
