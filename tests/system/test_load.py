"""A real server under a large upload and under concurrent requests."""

import io
import resource
import wave
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from archive.config.admission import LIMITS, RequestClass
from tests.support.servers import wait_until

FILE_COUNT = 5_000
READER_COUNT = 30


def limit_file_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


def test_maximum_batch_uploads_with_1024_file_descriptors(create_archive):
    archive = create_archive("sqlite")
    _, client = archive.serve("--workers", 0, preexec_fn=limit_file_descriptors)
    with wave.open(audio := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(8000))
    # The body exceeds FILE_UPLOAD_MAX_MEMORY_SIZE, so each file is written to disk.
    files = [("files", (f"{index}.txt", f"Field {index}. " * 60)) for index in range(FILE_COUNT - 1)]
    files.append(("files", ("0.wav", audio.getvalue())))
    response = archive.create_admin_client(client).post("/api/v1/batches/", files=files, timeout=600)
    assert response.status_code == 202
    uploads = response.json()["uploads"]
    assert [(row["name"], row["size"]) for row in uploads] == [(name, len(data)) for _, (name, data) in files]
    assert "refused" not in {row["role"] for row in uploads}
    assert client.get("/health/").status_code == 200
    wait_until(lambda: not list((archive.home / "scratch").glob("*.upload")))


@pytest.fixture
def client(create_archive, get_restored_template):
    archive = create_archive("sqlite", get_restored_template("sqlite"))
    _, anonymous_client = archive.serve("--workers", 0)
    wait_until(lambda: anonymous_client.get("/api/v1/search/?q=threshing").json()["count"])
    return anonymous_client


def test_excess_exports_are_rejected_while_readers_are_served(client):
    export_limits = LIMITS[RequestClass.ANONYMOUS_EXPORT]
    export_count = 4 * (export_limits.max_active + export_limits.max_queued)
    reader_paths = ["/search/?q=school", "/recordings/1/", "/api/v1/search/?q=mill", "/health/"]
    path_lists = [["/search/export/?q=the"]] * export_count + [reader_paths] * READER_COUNT
    with ThreadPoolExecutor(len(path_lists)) as executor:
        results = list(executor.map(lambda paths: list(map(client.get, paths)), path_lists))
    exports = [responses[0] for responses in results[:export_count]]
    reads = [response for responses in results[export_count:] for response in responses]
    assert Counter(response.status_code for response in reads) == {200: READER_COUNT * len(reader_paths)}
    assert {200, 429} <= {response.status_code for response in exports} <= {200, 429, 503}
    assert all(response.is_success or response.headers["Retry-After"] for response in exports)
    assert client.get("/search/export/?q=the").status_code == 200
