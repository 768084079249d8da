import json
import os
import re
import signal
import subprocess

import psutil
import pytest

from tests.support.servers import wait_until


def test_demo_is_served_and_sigint_stops_children(create_archive):
    archive = create_archive("sqlite")
    serve, client = archive.serve("--demo", stdout=subprocess.PIPE, text=True)
    serve.stdout.readline(), serve.stdout.readline()
    link = serve.stdout.readline().strip()
    assert "Set your password" in client.get(link, follow_redirects=True).text

    def list_suggested_terms():
        hits = client.get("/api/v1/search/?q=threshing").json()["results"]
        return [term for hit in hits for term in hit["terms"] if term["status"] == "suggested"]

    wait_until(list_suggested_terms, 300)
    assert client.get("/static/css/earmark.css").status_code == 200
    children = psutil.Process(serve.pid).children()
    assert [os.getpgid(child.pid) for child in children] == [serve.pid] * 3
    listening_addresses = [
        link.laddr.ip for link in psutil.Process(serve.pid).net_connections() if link.status == "LISTEN"
    ]
    assert listening_addresses == ["127.0.0.1"]

    children[1].kill()
    wait_until(lambda: children[1] not in (now := psutil.Process(serve.pid).children()) and len(now) == 3)
    children = psutil.Process(serve.pid).children()
    os.killpg(serve.pid, signal.SIGINT)
    assert serve.wait(30) == 0
    assert not any(child.is_running() for child in children)
    archive.run("token", "admin")
    assert archive.count_rows("recordings_recording") == 0


def test_upload_is_segmented_labeled_and_indexed(restored_archive):
    _, client = restored_archive.serve()
    admin = restored_archive.create_admin_client(client)
    cues = "WEBVTT\n\n00:00.000 --> 00:09.000\n<v Ida>The threshing machine stood beside the zeppelin.\n"
    recording = admin.post("/api/v1/recordings/", files={"file": ("ida.vtt", cues)}).json()["id"]

    def list_labeled_hits():
        return [hit for hit in admin.get("/api/v1/search/?q=zeppelin").json()["results"] if hit["terms"]]

    [hit] = wait_until(list_labeled_hits)
    assert hit["recording"] == recording
    assert "Threshing" in [term["label"] for term in hit["terms"]]
    assert client.get("/api/v1/search/?q=zeppelin").json()["count"] == 0


@pytest.mark.parametrize("restored_archive", ["postgres"], indirect=True)
def test_web_hosts_return_equal_results(restored_archive, create_archive):
    shared = {name: restored_archive.env[name] for name in ("DATABASE_URL", "CELERY_BROKER_URL")}
    storage = json.dumps({"location": str(restored_archive.home / "files")})
    other = create_archive("sqlite", EARMARK_STORAGE_OPTIONS=storage, **shared)
    first = restored_archive.serve("--workers", 0)[1]
    wait_until(lambda: first.get("/api/v1/search/?q=threshing").json()["count"])
    admin = restored_archive.create_admin_client(first)
    admin.delete("/api/v1/recordings/9/").raise_for_status()
    admin.post(
        "/api/v1/recordings/10/restrictions/", json={"first_word": 0, "end_word": 900}
    ).raise_for_status()
    second = other.serve()[1]
    restored_archive.wait_for_jobs()

    def fetch_results(client):
        bodies = [
            client.get("/api/v1/search/", params={"q": q}).text
            for q in ("threshing", "school OR mill", '"my father"')
        ]
        return [json.loads(re.sub(r"http://[\d.:]+", "", text)) for text in bodies]

    wait_until(lambda: fetch_results(first) == fetch_results(second))
    assert all(result["count"] for result in fetch_results(second))


def test_production_settings_pass_deploy_checks(create_archive):
    archive = create_archive("sqlite", EARMARK_URL="https://archive.example.org")
    archive.run("check", "--deploy", "--fail-level", "WARNING")
    _, client = archive.serve("--workers", 0)
    assert (
        client.get("/", headers={"Host": "archive.example.org"}).headers["Location"]
        == "https://archive.example.org/"
    )
    page = client.get("/sign-in/", headers={"Host": "archive.example.org", "X-Forwarded-Proto": "https"})
    assert "Secure" in page.headers["Set-Cookie"]
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert page.headers["X-Robots-Tag"].startswith("noindex")


def test_serve_deletes_stale_uploads_unless_another_server_runs(create_archive):
    archive = create_archive("sqlite")
    upload_path = archive.home / "scratch" / "stale.upload"
    upload_path.parent.mkdir()
    for expected_to_remain in (False, True):
        upload_path.touch()
        archive.serve("--workers", 0)
        assert upload_path.exists() == expected_to_remain


def test_port_in_use_reports_error(create_archive):
    archive = create_archive("sqlite")
    _, client = archive.serve("--workers", 0)
    result = archive.run("serve", "--port", client.base_url.port, check=False)
    assert "Try another --port" in result.stderr
