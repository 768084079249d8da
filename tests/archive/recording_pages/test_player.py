import pytest

from archive.recording_pages.player import Player
from archive.recordings.models import MediaPart


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        ("https://www.youtube.com/watch?v=abc&t=3s", "https://www.youtube.com/watch?v=abc&t=65s"),
        ("https://www.youtube.com/embed/abc", "https://www.youtube.com/embed/abc?start=65"),
        ("https://vimeo.com/123", "https://vimeo.com/123#t=65s"),
        ("https://soundcloud.com/a/b", "https://soundcloud.com/a/b#t=1:05"),
        ("https://mediaspace.example.edu/1_a", "https://mediaspace.example.edu/1_a?kalturaStartTime=65"),
        ("https://example.org/listen/7", "https://example.org/listen/7#t=65"),
        ("https://example.org/audio.MP3?key=1", "?t=165.0#passage"),
        ("https://example.org/audio.M4A", "?t=165.0#passage"),
        ("javascript:alert(1)", ""),
        ("http://[", ""),
    ],
)
def test_time_link_uses_offset_within_part(url, expected_url):
    assert Player([MediaPart(offset=0), MediaPart(offset=100, url=url)]).build_time_link(165) == expected_url
