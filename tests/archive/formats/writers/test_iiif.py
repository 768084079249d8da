import json
from dataclasses import replace

from archive.formats.documents import DocumentPart
from tests.archive.formats.writers.helpers import CONTEXT, INTERVIEW, write_document


def test_manifest_has_audio_captions_ranges_and_tags():
    manifest = json.loads(write_document("iiif"))
    (canvas,) = manifest["items"]
    captions, tags = (page["items"] for page in canvas["annotations"])
    assert (canvas["duration"], canvas["items"][0]["items"][0]["body"]["type"]) == (100, "Sound")
    assert (captions[0]["motivation"], captions[0]["body"]["id"]) == ("supplementing", CONTEXT.captions_url)
    assert tags[0]["body"][0] == {"type": "SpecificResource", "source": "urn:farms"}
    assert tags[0]["target"] == manifest["structures"][0]["items"][0]["id"] == f"{canvas['id']}#t=0,70"


def test_segment_spanning_two_parts_targets_both_canvases():
    manifest = json.loads(
        write_document("iiif", replace(INTERVIEW, parts=[DocumentPart(0), DocumentPart(60)]))
    )
    assert [canvas["duration"] for canvas in manifest["items"]] == [60, 41]
    assert [item["id"].rpartition("/")[2] for item in manifest["structures"][1]["items"]] == [
        "1#t=50,60",
        "2#t=0,40",
    ]
