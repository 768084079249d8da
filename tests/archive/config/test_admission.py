import io
from dataclasses import replace

import pytest
from django.contrib.auth.models import AnonymousUser
from django.http import FileResponse, HttpResponse, StreamingHttpResponse

from archive.accounts.models import Token
from archive.config import admission
from tests.support.urls import iter_routes

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def create_sender(rf, monkeypatch):
    """Return a factory of functions that send a request through middleware with one slot per class."""

    def create(view=lambda request: StreamingHttpResponse(["body"]), max_queued=0):
        for request_class, limits in admission.LIMITS.items():
            test_limits = replace(limits, max_active=1, max_queued=max_queued, timeout_seconds=0)
            monkeypatch.setitem(admission.LIMITS, request_class, test_limits)
        middleware = admission.AdmissionMiddleware(view)

        def send_request(path, user=None, method="GET", **environ):
            request = rf.generic(method, path, **environ)
            request.user = user or AnonymousUser()
            return middleware(request)

        return send_request

    return create


@pytest.mark.parametrize(("max_queued", "expected_status"), [(0, 429), (1, 503)])
@pytest.mark.parametrize(
    ("path", "content_type"),
    [("/search/export/", "text/html"), ("/api/v1/search/export/", "application/json")],
)
def test_excess_request_is_rejected(create_sender, path, content_type, max_queued, expected_status):
    send_request = create_sender(max_queued=max_queued)
    send_request(path)
    response = send_request(path)
    assert (response.status_code, response["Retry-After"]) == (expected_status, "5")
    assert response["Content-Type"].startswith(content_type)
    assert b"busy" in response.content


def test_streaming_response_holds_slot_until_closed(create_sender):
    send_request = create_sender()
    response = send_request("/export/")
    assert b"".join(response) == b"body"
    assert send_request("/export/").status_code == 429
    response.close()
    response.close()
    send_request("/export/").close()  # Closed before its first chunk.
    assert [send_request("/export/").status_code for _ in range(2)] == [200, 429]


def test_complete_response_releases_slot(create_sender):
    send_request = create_sender(lambda request: HttpResponse())
    assert [send_request("/search/").status_code for _ in range(2)] == [200, 200]


def test_exception_releases_slot(create_sender):
    send_request = create_sender(lambda request: 1 / 0)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            send_request("/search/")


def test_file_is_left_to_server_file_wrapper(create_sender):
    send_request = create_sender(lambda request: FileResponse(io.BytesIO(b"audio")))
    for _ in range(2):
        assert send_request("/media/1/", **{"wsgi.file_wrapper": object}).file_to_stream.read() == b"audio"


def test_anonymous_load_does_not_block_other_classes(create_sender, searcher):
    send_request = create_sender()
    for path in ("/search/export/", "/search/", "/media/1/"):
        assert [send_request(path).status_code for _ in range(2)] == [200, 429]
    assert send_request("/missing/").status_code == 429
    assert send_request("/api/v1/search/", HTTP_AUTHORIZATION="Token unknown").status_code == 429
    assert send_request("/health/").status_code == 200
    assert send_request("/search/", searcher).status_code == 200
    authorization = f"Token {Token.issue_for_user(searcher)[1]}"
    assert send_request("/api/v1/search/export/", HTTP_AUTHORIZATION=authorization).status_code == 200


def test_authenticated_write_is_not_rejected(create_sender, indexer):
    send_request = create_sender()
    send_request("/search/", indexer)
    assert send_request("/api/v1/suggest/", indexer, "POST").status_code == 429
    assert send_request("/segments/1/terms/", indexer, "POST").status_code == 200


def test_classified_route_names_exist():
    route_names = {name.removeprefix("api:") for name, _ in iter_routes()}
    assert route_names >= admission.EXPORT_ROUTES | admission.MEDIA_ROUTES | admission.READ_ONLY_POST_ROUTES
