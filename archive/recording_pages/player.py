"""Playback URLs for a recording's media parts, in the embedded player or on an external site."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.urls import reverse

from archive.recordings.models import MediaPart
from archive.recordings.views.media import guess_content_type


class MediaHost(NamedTuple):
    name: str
    url_substrings: tuple[str, ...]  # A URL that contains any of these belongs to the host.
    time_parameter: str  # The query parameter for the start time, or "" to use the fragment.
    time_format: str = "{seconds}"


MEDIA_HOSTS = [
    MediaHost("YouTube", ("youtube.com/embed/", "youtube-nocookie.com/embed/"), "start"),
    MediaHost("YouTube", ("youtube.com/", "youtu.be/"), "t", "{seconds}s"),
    MediaHost("Vimeo", ("vimeo.com/",), "", "t={seconds}s"),
    MediaHost("SoundCloud", ("soundcloud.com/",), "", "t={minutes}:{second:02}"),
    MediaHost(
        "Kaltura",
        ("/embedIframeJs/", "kaltura.com/index.php/extwidget/"),
        "flashvars[mediaProxy.mediaPlayFrom]",
    ),
    MediaHost("Kaltura", ("kaltura.com/", "//mediaspace.", "/embedPlaykitJs/"), "kalturaStartTime"),
    MediaHost("Aviary", ("aviaryplatform.com/",), "t"),
    MediaHost("Avalon", ("/media_objects/", "/master_files/"), "t"),
    MediaHost("Brightcove", ("players.brightcove.net/",), "t"),
]


class MediaSource(NamedTuple):
    """A media part's URL, which is "" if it is unplayable. `host` is set if it plays only externally."""

    offset: float
    date: str
    is_video: bool
    url: str
    host: MediaHost | None = None

    def build_url(self, seconds: float) -> str:
        """Return the URL that starts playback at `seconds` from the start of the recording."""
        part_seconds = max(int(seconds - self.offset), 0)
        host, url_parts = self.host or DIRECT_FILE_HOST, urlsplit(self.url)
        time_value = host.time_format.format(
            seconds=part_seconds, minutes=part_seconds // 60, second=part_seconds % 60
        )
        if not host.time_parameter:
            return url_parts._replace(fragment=time_value).geturl()
        query = dict(parse_qsl(url_parts.query, keep_blank_values=True)) | {host.time_parameter: time_value}
        return url_parts._replace(query=urlencode(query)).geturl()


DIRECT_FILE_HOST = MediaHost("", (), "", "t={seconds}")


def build_media_source(part: MediaPart) -> MediaSource:
    source = MediaSource(part.offset, part.date, part.video, "")
    if part.file or part.path:
        return source._replace(url=reverse("media", args=[part.pk]))
    if not is_http_url(part.url):
        return source
    url_parts = urlsplit(part.url)
    media_type = guess_content_type(url_parts.path).partition("/")[0]
    if media_type in ("audio", "video"):
        return source._replace(url=part.url, is_video=part.video or media_type == "video")
    matching_hosts = (
        host for host in MEDIA_HOSTS if any(substring in part.url for substring in host.url_substrings)
    )
    return source._replace(
        url=part.url, host=next(matching_hosts, DIRECT_FILE_HOST._replace(name=url_parts.hostname or ""))
    )


def is_http_url(url: str) -> bool:
    """Return whether `url` is HTTP or HTTPS, so that an imported `javascript:` URL is never linked."""
    try:
        url_parts = urlsplit(url)
    except ValueError:
        return False
    return url_parts.scheme in ("http", "https") and bool(url_parts.hostname)


class Player:
    def __init__(self, parts: Iterable[MediaPart]) -> None:
        self.sources = [build_media_source(part) for part in parts]
        self.offsets = [source.offset for source in self.sources]
        self.embedded_sources = [source for source in self.sources if source.url and not source.host]
        self.external_sources = [source for source in self.sources if source.host]
        self.has_remote_source = any(source.url.startswith("http") for source in self.sources)

    def get_source_at(self, seconds: float) -> MediaSource | None:
        return self.sources[max(bisect_right(self.offsets, seconds) - 1, 0)] if self.sources else None

    def get_initial_url(self, seconds: float, candidates: list[MediaSource]) -> str:
        """Return the URL at `seconds` if its source is in `candidates`, else the first one's start."""
        source = self.get_source_at(seconds)
        if source and source in candidates:
            return source.build_url(seconds)
        return candidates[0].build_url(0) if candidates else ""

    def build_time_link(self, seconds: float) -> str:
        """Return the URL that plays the recording from `seconds`, or "" if that part is unplayable."""
        source = self.get_source_at(seconds)
        if source and source.host:
            return source.build_url(seconds)
        return f"?t={seconds:.1f}#passage" if source and source.url else ""

    def get_playlist(self) -> list[dict[str, object]]:
        return [
            {"offset": source.offset, "url": "" if source.host else source.url} for source in self.sources
        ]
