"""Redaction of restricted passages and names in staff exports."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command

from archive.exports.services import FORMAT_LABELS, LOSSLESS_FORMAT
from archive.formats.documents import Unit
from archive.recordings.models import NameRestriction, Recording
from archive.recordings.redaction import PSEUDONYM_SPACE
from archive.recordings.services import restrictions
from archive.recordings.services.restrictions import create_restrictions
from tests.archive.imports.samples import build_silent_wav
from tests.support.factories import make_client, make_recording

PUBLICATION_FORMATS = [key for key in FORMAT_LABELS if key != LOSSLESS_FORMAT]


@pytest.fixture
def recording(archivist):
    recording = make_recording(
        Unit("We took the sledge to school.", 0, 4, "Ada"),
        Unit("Ida Quill taught us. Quill Lane was icy. Then Quill left.", 5, 9, "Ada"),
        accession="OH-1",
        title="Memories of Ida Quill",
    )
    recording.segments.filter(first_word=0).update(title="By sledge")
    recording.parts.create(name="reel.wav", duration=9, file=ContentFile(build_silent_wav(9), "reel.wav"))
    create_restrictions(recording, archivist, [range(3, 4)])
    return recording


@pytest.fixture
def name_rule(recording, archivist):
    """An archive-wide rule with a pseudonym, and an exception for "Quill Lane"."""
    rule = restrictions.create_name_restriction("Ida Quill", archivist, pseudonym="Mrs Ash")
    restrictions.create_exception(rule, recording, archivist, first_word=10, end_word=11)
    return rule


def fetch_export(recording, key, user=None, prefix="", **query):
    response = make_client(user).get(f"{prefix}/recordings/{recording.pk}/export/{key}/", query)
    assert response.status_code == 200
    return response.text


@pytest.mark.parametrize("key", PUBLICATION_FORMATS)
def test_publication_format_is_redacted_by_default(recording, archivist, searcher, key):
    for prefix in ("", "/api/v1"):
        assert "sledge" not in fetch_export(recording, key, archivist, prefix)
        assert "sledge" not in fetch_export(recording, key, archivist, prefix, unredacted=0)
        assert "sledge" not in fetch_export(recording, key, searcher, prefix, unredacted=1)
        assert "sledge" in fetch_export(recording, key, archivist, prefix, unredacted=1)


@pytest.mark.parametrize("path", ["/export/", "/api/v1/export/"])
def test_zip_is_redacted_by_default(recording, archivist, path):
    def read_zip(**query):
        content = make_client(archivist).get(path, {"to": "vtt", **query}).getvalue()
        return ZipFile(BytesIO(content)).read("OH-1.vtt").decode()

    assert "We took the ▒ to school" in read_zip()
    assert "We took the sledge to school" in read_zip(unredacted=1)


def test_command_withholds_words_and_media_unless_unredacted(recording, tmp_path, capsys):
    call_command("export", "--to", "ohms", "--tapes", "--output", tmp_path)
    assert "sledge" not in (tmp_path / "OH-1.xml").read_text()
    assert not (tmp_path / "OH-1").exists()
    assert "only with --unredacted" in capsys.readouterr().err
    call_command("export", "--to", "ohms", "--tapes", "--output", tmp_path, "--unredacted")
    assert "sledge" in (tmp_path / "OH-1.xml").read_text()
    assert (tmp_path / "OH-1" / "reel.wav").read_bytes() == build_silent_wav(9)
    with pytest.raises(CommandError, match="--public"):
        call_command("export", "--public", "--unredacted")


def test_redacted_export_of_sealed_recording_includes_unrestricted_text(recording, archivist):
    Recording.objects.update(sealed=True, description="Winter in the valley")
    text = fetch_export(recording, "ohms", archivist)
    assert [word in text for word in ("Winter in the valley", "school", "sledge")] == [True, True, False]


def test_download_menu_offers_unredacted_links_only_to_staff(recording, archivist):
    link = f"/recordings/{recording.pk}/export/ohms/?unredacted=1"
    assert link in make_client(archivist).get(recording.get_absolute_url()).text
    assert "unredacted" not in make_client().get(recording.get_absolute_url()).text


@pytest.mark.parametrize("key", ["vtt", "ohms", "print"])
def test_pseudonym_is_exported_as_plain_text(recording, name_rule, archivist, key):
    text = fetch_export(recording, key, archivist)
    assert "[Mrs Ash] taught us. Quill Lane was icy. Then [Mrs Ash] left." in text
    assert PSEUDONYM_SPACE not in text


def test_jsonl_lists_all_restrictions_and_name_rule(recording, name_rule, archivist):
    row = json.loads(fetch_export(recording, "jsonl", archivist))
    words = " ".join(unit["text"] for unit in row["units"]).split()
    withheld_texts = [" ".join(words[item["first_word"] : item["end_word"]]) for item in row["restrictions"]]
    assert withheld_texts == ["sledge", "Ida Quill", "Quill"]
    [rule] = row["name_restrictions"]
    assert (rule["name"], rule["pseudonym"], len(rule["exceptions"])) == ("Ida Quill", "Mrs Ash", 1)
    assert "name_restrictions" not in json.loads(fetch_export(recording, "jsonl"))


def test_jsonl_round_trip_preserves_public_text(recording, name_rule, archivist, run_import):
    def fetch_public_text():
        return fetch_export(Recording.objects.get(), "print")

    expected, exported = fetch_public_text(), fetch_export(recording, "jsonl", archivist)
    NameRestriction.objects.all().delete()
    Recording.objects.all().delete()
    run_import({"copy.jsonl": exported}, "--public")
    assert "Memories of [Mrs Ash]" in expected
    assert fetch_public_text() == expected


def test_story_round_trip_preserves_name_restriction_in_title(archivist, run_import):
    story = {"id": "1", "title": "Ida Quill retires", "text": "A teacher has left.", "file": "wire"}
    run_import({"wire.jsonl": json.dumps(story)}, "--public")
    restrictions.create_name_restriction("Ida Quill", archivist)
    exported = fetch_export(Recording.objects.get(), "jsonl", archivist)
    NameRestriction.objects.all().delete()
    Recording.objects.all().delete()
    run_import({"copy.jsonl": exported}, "--public")
    assert json.loads(fetch_export(Recording.objects.get(), "jsonl"))["title"] == "[name withheld] retires"
