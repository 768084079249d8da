import pytest

from archive.recordings.services.restrictions import create_name_restriction
from tests.support.factories import make_client, make_recording


@pytest.mark.django_db
@pytest.mark.parametrize("pseudonym", ["Ann", "Mary Ann van Dyke"])
def test_excerpt_shows_pseudonym_as_plain_text(archivist, pseudonym):
    recording = make_recording("Olga Quillfeather drove the team.", kind="newswire")
    create_name_restriction("Olga Quillfeather", archivist, recording=recording, pseudonym=pseudonym)
    html = make_client().get(recording.get_absolute_url()).text
    assert f">[{pseudonym}] drove the team. …" in html
    assert "Quillfeather" not in html
