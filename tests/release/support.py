"""Helpers for the frozen fixtures of a release. They import nothing from the product."""

import json
import math
import tarfile
from pathlib import Path

from tests.support.processes import ArchiveInstance

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures" / "3198702"
# Display text and link formats, which a later release may change without losing data.
PRESENTATION_KEYS = frozenset({"what", "notes", "snippet", "url", "page", "feed"})


def extract_fixture(name, output_directory):
    with tarfile.open(FIXTURE_DIRECTORY / f"{name}.tar.xz") as tar_file:
        tar_file.extractall(output_directory, filter="data")
    return output_directory


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def find_differences(expected, actual, ignored_keys=PRESENTATION_KEYS, path=""):
    """List the values of `expected` that `actual` lacks or changes. `actual` may have additional keys."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        compared_keys = [key for key in expected if key not in ignored_keys]
        children = [(key, expected[key], actual.get(key, "<missing>")) for key in compared_keys]
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        children = zip(range(len(expected)), expected, actual, strict=True)
    elif isinstance(expected, float) and isinstance(actual, float):
        is_close = math.isclose(expected, actual, abs_tol=1e-3)
        return [] if is_close else [f"{path}: expected {expected}, got {actual}"]
    else:
        return [] if expected == actual else [f"{path}: expected {expected!r:.300}, got {actual!r:.300}"]
    return [
        difference
        for key, expected_child, actual_child in children
        for difference in find_differences(expected_child, actual_child, ignored_keys, f"{path}/{key}")
    ]


class ServedArchive(ArchiveInstance):
    """An archive served without workers, with API access as each user of the fixture."""

    def start_server(self, tokens):
        self.tokens = tokens
        self.client = self.serve("--workers", 0)[1]

    def send_request(self, method, path, user="admin", **options):
        """Send a request to `path`, which is relative to the API root unless it starts with a slash."""
        headers = {} if user == "anonymous" else {"Authorization": f"Token {self.tokens[user]}"}
        url = path if path.startswith("/") else f"/api/v1/{path}"
        return self.client.request(method, url, headers=headers, **options)

    def get_json(self, path, user="admin", **params):
        return parse_response(self.send_request("GET", path, user, params=params or None))

    def post_json(self, path, body=None):
        return parse_response(self.send_request("POST", path, json=body))

    def import_file(self, path):
        """Import one file through the API and return the rows of its report."""
        response = self.send_request("POST", "recordings/", files={"file": (path.name, path.read_bytes())})
        parse_response(response)
        return self.get_json(response.links["describedby"]["url"])["results"]


def parse_response(response):
    assert response.is_success, f"{response.url}: {response.status_code} {response.text[:500]}"
    return response.json()


def get_recording_state(archive, recording_id):
    path = f"recordings/{recording_id}/"
    return {
        "recording": archive.get_json(path),
        "segments": archive.get_json(path + "segments/")["results"],
        "transcript": archive.get_json(path + "transcript/"),
        "restrictions": archive.get_json(path + "restrictions/")["results"],
    }


def list_decisions(segment):
    return sorted([term["uri"], term["status"]] for term in segment["terms"] if term["status"] != "suggested")


def drop_suggestions(state):
    """Return a recording's state without its suggested terms, which jobs recompute."""
    return state | {
        "segments": [segment | {"terms": list_decisions(segment)} for segment in state["segments"]]
    }
