"""The released database and its backup open with all data intact."""

import hashlib
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest

from tests.release.support import PRESENTATION_KEYS, find_differences
from tests.support.servers import wait_until

RESTRICTED_WORDS = ["Baldwin", "round of beef"]
# A report's summary is display text. The upgrade removes deleted recordings' names from the access log.
IGNORED_KEYS_BY_RESOURCE = {"report": {"summary"}, "access-log": {"subject"}}


@pytest.fixture(scope="module", params=["database", "backup", "backup-postgres"])
def archive(request, serve_release):
    with serve_release(request.param) as served_archive:
        yield served_archive


def drop_withdrawn_batch(responses):
    """The upgrade deletes the batch that imported only the withdrawn recording, since it names the file."""
    withdrawn_batch, *other_batches = responses["batches/"]["results"]
    assert withdrawn_batch["name"] == "WITHDRAWN-1.vtt"
    return responses | {
        "batches/": {"results": other_batches},
        f"batches/{withdrawn_batch['id']}/report/": None,
    }


def add_keyword_mode(responses):
    """The upgrade adds `mode=keyword` to a saved search, so that it returns the same hits."""
    [saved_search] = responses["saved/searches/"]["results"]
    upgraded_search = saved_search | {"query": f"{saved_search['query']}&mode=keyword"}
    return responses | {"saved/searches/": responses["saved/searches/"] | {"results": [upgraded_search]}}


def test_api_returns_released_data(archive, expected):
    differences = []
    responses_by_user = expected["responses"] | {
        "admin": drop_withdrawn_batch(expected["responses"]["admin"]),
        "searcher": add_keyword_mode(expected["responses"]["searcher"]),
    }
    for user, responses in responses_by_user.items():
        for path, expected_body in responses.items():
            response = archive.send_request("GET", path, user)
            actual_body = None if response.status_code == 404 else response.json()
            ignored_keys = PRESENTATION_KEYS | IGNORED_KEYS_BY_RESOURCE.get(Path(path).name, set())
            differences += find_differences(expected_body, actual_body, ignored_keys, f"{user} {path}")
    assert not differences, "\n".join(differences)


def test_stored_files_are_intact(archive, expected, release_directory):
    responses = expected["responses"]["admin"]
    checksums = {
        original["id"]: original["sha256"]
        for path, body in responses.items()
        if path.endswith("/files/")
        for original in body["results"]
    }
    assert checksums
    for original_id, checksum in checksums.items():
        content = archive.send_request("GET", f"originals/{original_id}/").content
        assert hashlib.sha256(content).hexdigest() == checksum
    [part] = expected["undoable_batches"]["media"]["after"]["recording"]["parts"]
    audio = archive.send_request("GET", part["url"], "anonymous").content
    assert audio == (release_directory / "inputs" / "STABLE-1.wav").read_bytes()


def test_password_signs_in(archive, expected):
    with httpx.Client(base_url=archive.client.base_url, trust_env=False, timeout=120) as client:
        csrf_token = client.get("/sign-in/").cookies["csrftoken"]
        form = {"username": "searcher", "password": expected["password"], "csrfmiddlewaretoken": csrf_token}
        client.post("/sign-in/", data=form)
        assert "For chapter two" in client.get("/api/v1/saved/passages/").text


@pytest.mark.parametrize(
    "path",
    ["/recordings/1/", "recordings/1/segments/", "recordings/1/export/jsonl/", "recordings/1/export/ohms/"],
)
def test_restricted_words_stay_hidden(archive, path):
    text = re.sub(r"<[^>]*>", "", archive.send_request("GET", path, "anonymous").text)
    assert "traction engine" in text
    assert [words for words in RESTRICTED_WORDS if words in text] == []


def test_search_respects_restrictions(archive):
    def count_hits(query, user):
        return archive.get_json("search/", user, q=query)["count"]

    for query in ['"Mrs Baldwin"', '"round of beef"', '"Averil Harbour on the decks"']:
        wait_until(lambda query=query: count_hits(query, "admin"))
        assert count_hits(query, "anonymous") == 0
    assert count_hits('"barley chaff"', "anonymous") == 1


def test_passage_links_open_same_words(archive, expected):
    for link in expected["links"]:
        [token] = parse_qs(urlsplit(link["link"]).query)["passage"]
        transcript = archive.get_json(f"recordings/{link['recording']}/transcript/", passage=token)
        words, passage = " ".join(unit["text"] for unit in transcript["units"]).split(), transcript["passage"]
        assert " ".join(words[passage["first_word"] : passage["end_word"]]) == link["words"]
        assert archive.send_request("GET", link["link"], "anonymous").status_code == 200


def test_trained_model_gives_same_suggestions(archive, expected):
    suggestions = archive.get_json("suggest/", text=expected["suggest"]["text"])
    assert find_differences(expected["suggest"]["response"], suggestions) == []


def test_feed_url_lists_followed_stories(archive, expected):
    feed = archive.send_request("GET", expected["feed"], "anonymous").text
    stories = expected["responses"]["searcher"][f"stories/?follow={expected['follow']}"]["results"]
    assert stories[-1]["title"] in feed
