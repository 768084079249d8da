import pytest
from django.core.files.base import ContentFile

from tests.support.factories import make_client, make_recording

pytestmark = pytest.mark.django_db


def create_media_url(name="interview.mp3", **fields):
    part = make_recording("Words.", **fields).parts.create(file=ContentFile(b"0123456789", name), name=name)
    return f"/media/{part.pk}/"


@pytest.mark.parametrize(
    ("range_header", "status", "body", "content_range"),
    [
        ("bytes=2-4", 206, b"234", "bytes 2-4/10"),
        ("bytes=7-", 206, b"789", "bytes 7-9/10"),
        ("bytes=-2", 206, b"89", "bytes 8-9/10"),
        ("bytes=8-99", 206, b"89", "bytes 8-9/10"),
        ("bytes=10-", 416, b"", "bytes */10"),
        ("nonsense", 200, b"0123456789", None),
    ],
)
def test_range_request_returns_requested_bytes(range_header, status, body, content_range):
    response = make_client().get(create_media_url(), headers={"Range": range_header})
    assert (response.status_code, response.getvalue(), response.get("Content-Range")) == (
        status,
        body,
        content_range,
    )


@pytest.mark.parametrize("fields", [{"access": "readers"}, {"sealed": True}, {"media_withheld": True}])
def test_media_without_permission_returns_404(fields):
    assert make_client().get(create_media_url(**fields)).status_code == 404


def test_html_upload_is_served_as_binary():
    response = make_client().get(create_media_url("interview.html"))
    assert response.getvalue() == b"0123456789"
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Security-Policy"] == "sandbox"
