import base64
import struct

import pytest
from django.core.files.base import ContentFile
from playwright.sync_api import expect

from archive.formats.documents import Unit
from tests.support.factories import make_recording

ENCODE_FRAMES_SCRIPT = """gray_levels => gray_levels.map(level => {
    const canvas = Object.assign(document.createElement("canvas"), {width: 64, height: 48});
    const context = canvas.getContext("2d");
    context.fillStyle = `rgb(${level} ${level} ${level})`;
    context.fillRect(0, 0, 64, 48);
    return canvas.toDataURL("image/webp", 0.9).split(",")[1];
})"""
GRAY_LEVEL_SCRIPT = """video => {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    context.drawImage(video, 0, 0);
    return context.getImageData(0, 0, 1, 1).data[0];
}"""
ACTIVE_CUES_SCRIPT = "video => [...video.textTracks[0].activeCues].map(cue => cue.text)"


def encode_element(element_id, *children):
    """Return a Matroska element: the hexadecimal `element_id`, an 8-byte length and `children`."""
    body = b"".join(child.to_bytes(4) if isinstance(child, int) else child for child in children)
    return bytes.fromhex(element_id) + (1 << 56 | len(body)).to_bytes(8) + body


def build_webm(page, gray_levels):
    """Return a WebM that shows each gray level for 10 seconds. A lossy WebP image is a VP8 key frame."""
    video_settings = encode_element("E0", encode_element("B0", 64), encode_element("BA", 48))
    track = encode_element(
        "AE", encode_element("D7", 1), encode_element("83", 1), encode_element("86", b"V_VP8"), video_settings
    )
    duration = encode_element("4489", struct.pack(">d", 10_000 * len(gray_levels)))
    content = [
        encode_element("1549A966", encode_element("2AD7B1", 10**6), duration),
        encode_element("1654AE6B", track),
    ]
    for frame_index, webp in enumerate(page.evaluate(ENCODE_FRAMES_SCRIPT, gray_levels)):
        block = encode_element("A3", b"\x81\0\0\x80", base64.b64decode(webp).partition(b"VP8 ")[2][4:])
        content += [
            encode_element("1F43B675", encode_element("E7", 1000 * (10 * frame_index + second)), block)
            for second in range(10)
        ]
    return ContentFile(
        encode_element("1A45DFA3", encode_element("4282", b"webm")) + encode_element("18538067", *content),
        "a.webm",
    )


@pytest.fixture
def recording(transactional_db, page):
    """Six lines of 10 seconds in two video parts. The frame at line n has gray level 40 * n."""
    recording = make_recording(
        *(
            Unit(f"Line {line_number} tells of wheat.", 10 * line_number, 10 * line_number + 10)
            for line_number in range(6)
        )
    )
    for offset, gray_levels in ((0, [0, 40, 80]), (30, [120, 160, 200])):
        recording.parts.create(offset=offset, duration=30, video=True, file=build_webm(page, gray_levels))
    return recording


def wait_for_player_value(page, script, expected):
    for _ in range(100):
        if (actual := page.locator("#player").evaluate(script)) == expected:
            return
        page.wait_for_timeout(50)
    assert actual == expected


def test_line_click_shows_frame_and_caption_in_each_part(page, recording):
    page.goto(recording.get_absolute_url())
    page.locator("#player").evaluate("video => { video.textTracks[0].mode = 'showing' }")
    for line in (2, 4, 5, 1):
        page.get_by_text(f"Line {line} tells").click()
        wait_for_player_value(page, GRAY_LEVEL_SCRIPT, pytest.approx(40 * line, abs=8))
        wait_for_player_value(page, ACTIVE_CUES_SCRIPT, [f"Line {line} tells of wheat."])
        expect(page.locator(".playing")).to_contain_text(f"Line {line} ")


@pytest.mark.parametrize(("width", "height"), [(375, 667), (1280, 720)])
def test_video_does_not_cover_transcript(page, recording, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.goto(f"{recording.get_absolute_url()}?t=40#passage")
    wait_for_player_value(page, GRAY_LEVEL_SCRIPT, pytest.approx(160, abs=8))
    expect(page.locator("#player")).to_be_in_viewport(ratio=1)
    video_box, line_box = page.locator("#player").bounding_box(), page.locator(".playing").bounding_box()
    assert (
        video_box["x"] + video_box["width"] <= line_box["x"]
        or video_box["y"] + video_box["height"] <= line_box["y"]
    )
    assert page.locator(".player-bar").bounding_box()["height"] < height / 3
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_remote_file_is_not_requested_before_playback(page, recording, live_server):
    part, requested_urls = recording.parts.last(), []
    url = f"{live_server.url.replace('localhost', '127.0.0.1')}/remote.webm"
    recording.parts.filter(pk=part.pk).update(file="", url=url)
    page.route(url, lambda route: route.fulfill(path=part.file.path))
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(f"{recording.get_absolute_url()}?t=40#passage")
    expect(page.locator(".playing")).to_contain_text("Line 4 ")
    assert url not in requested_urls
    page.get_by_text("Line 3 tells").click()
    wait_for_player_value(page, "video => video.videoWidth", 64)
    assert url in requested_urls


def test_unsupported_file_shows_error_notice(page, recording):
    recording.parts.first().file.save("master.avi", ContentFile(b"RIFF"))
    page.goto(recording.get_absolute_url())
    expect(page.get_by_text("your browser cannot play it")).to_be_visible()
    page.get_by_text("Line 4 tells").click()
    expect(page.get_by_text("your browser cannot play it")).to_be_hidden()
