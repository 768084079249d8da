import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from lxml import html

from archive.formats.documents import Unit
from archive.indexing.services.boundaries import merge_segments
from archive.indexing.services.corrections import correct_unit
from archive.recordings.models import Transcript
from archive.recordings.services.restrictions import create_restrictions
from tests.support.factories import make_assignment, make_client, make_recording, make_term

pytestmark = pytest.mark.django_db
TRANSLATION_VTT = (
    "WEBVTT\n\n00:00:00.000 --> 00:00:09.000\nWir droschen.\n\n00:00:10.000 --> 00:00:19.000\nOlga fuhr."
)


@pytest.fixture
def recording():
    units = (
        Unit("We threshed the wheat in August.", 0, 9, "Ivar"),
        Unit("Olga drove your team.", 10, 19, "Ivar"),
    )
    return make_recording(
        *units, narrator="Ivar Lund", interviewer="A. Berg", accession="OH-7", date="1975-06-24"
    )


def fetch_page(recording, user=None, **query):
    response = make_client(user).get(recording.get_absolute_url(), query)
    assert response.status_code == 200
    return html.fromstring(response.text)


def get_texts(page, xpath):
    return [element.text_content() for element in page.xpath(xpath)]


def test_page_and_api_include_segment_text_and_terms(recording):
    make_assignment(recording.segments.first(), term := make_term("Threshing"), "suggested", 0.7)
    page = fetch_page(recording)
    assert get_texts(page, "//section[1]//li/a[1]") == ["Threshing (concept, automatic)"]
    assert get_texts(page, "//section[2]//*[@data-word]") == ["Olga drove your team."]
    first_segment = make_client().get(reverse("api:segments", args=[recording.pk])).json()["results"][0]
    assert first_segment["text"] == "We threshed the wheat in August."
    expected = {
        "uri": term.uri,
        "label": "Threshing",
        "facet": "concept",
        "score": 0.7,
        "status": "suggested",
    }
    assert first_segment["terms"] == [{"id": term.pk, **expected}]


def test_page_escapes_user_supplied_html(archivist):
    payload = '"><script>x</script>'
    recording = make_recording(Unit(f"Hello {payload}", 0, 1, payload), Unit(payload), title=payload)
    recording.segments.update(
        title=payload, summary=payload, keywords=[payload], extra={"hyperlinks": [{"hyperlink": payload}]}
    )
    Transcript.objects.update(
        extra={"footnotes": [{"number": payload, "text": payload, "link": payload, "words": [0]}]}
    )
    make_assignment(recording.segments.first(), make_term(payload))
    for query in ({}, {"q": "script"}):
        assert not fetch_page(recording, archivist, **query).xpath("//script[not(@src)]")


def test_match_count_equals_highlight_count(recording):
    recording.segments.filter(first_word=6).update(title="After threshing")
    page = fetch_page(recording, q="threshing OR you")
    assert (get_texts(page, "//mark[@class='search-match']"), get_texts(page, "//*[@id='match-count']")) == (
        ["threshed", "threshing"],
        ["2 found"],
    )
    assert get_texts(fetch_page(recording, q="threshing", exact=1), "//mark[@class='search-match']") == [
        "threshing"
    ]


@pytest.mark.parametrize("value", ["", "-1", "nan", "1e400", "9" * 40, "\0", '{"[MUSIC] a:b', "x" * 5000])
def test_page_ignores_invalid_query_parameters(recording, value):
    for name in ("q", "t", "word", "passage", "why", "segment"):
        assert fetch_page(
            recording, **{"segment": recording.segments.first().pk, "why": 1, name: value}
        ).xpath("//section")


def test_restricted_passage_is_hidden_from_anonymous_user(recording, archivist):
    segment = recording.segments.last()
    recording.segments.filter(pk=segment.pk).update(
        title="Olga", summary="Olga", keywords=["Olga"], subjects=["Olga"]
    )
    footnote = {"number": "1", "text": "Olga", "words": [0]}
    Transcript.objects.update(extra={"footnotes": [footnote], "vtt_transcript_alt": TRANSLATION_VTT})
    recording.parts.create(url="https://example.org/Olga.mp3")
    make_assignment(segment, term := make_term("Olga"))
    create_restrictions(recording, archivist, [range(6, 7)], "Olga asked")
    targets_by_routes = {
        "recording cite api:segments api:transcript api:citation": recording,
        "section api:segment": segment,
    }
    for routes, target in targets_by_routes.items():
        for name in routes.split():
            for query in ({"segment": segment.pk, "why": term.pk}, {"translation": 1}, {"end_word": 99}):
                response = make_client().get(reverse(name, args=[target.pk]), query)
                assert (response.status_code, "Olga" in response.text) == (200, False), name
    assert make_client().get(reverse("api:evidence", args=[segment.pk, term.pk])).status_code == 404
    assert get_texts(fetch_page(recording, q="olga"), "//*[@id='match-count']") == ["None found"]
    assert get_texts(fetch_page(recording, archivist), "//mark[@class='restricted']") == ["Olga"]


def test_sealed_recording_shows_only_listing_and_staff_recording_returns_404():
    sealed_recording = make_recording("Threshing.", sealed=True, title="Harvest", description="Threshing.")
    page = fetch_page(sealed_recording).text_content()
    assert ("Harvest" in page, "Threshing" in page) == (True, False)
    staff_recording = make_recording("Threshing.", access="staff")
    assert make_client().get(staff_recording.get_absolute_url()).status_code == 404
    for recording in (sealed_recording, staff_recording):
        for name in ("cite", "api:segments", "api:transcript", "api:citation"):
            assert make_client().get(reverse(name, args=[recording.pk])).status_code == 404
        for name in ("section", "api:segment"):
            assert make_client().get(reverse(name, args=[recording.segments.get().pk])).status_code == 404


def test_page_renders_without_transcript_or_without_segments():
    index_only_recording = make_recording()
    index_only_recording.segments.create(start=65, title="Harvest")
    assert get_texts(fetch_page(index_only_recording), "//section//h2") == ["00:01:05Harvest"]
    assert get_texts(fetch_page(make_recording("Uncut.", segmented=False)), "//*[@data-word]") == ["Uncut."]


def test_broadcast_numbering_skips_non_story_segments():
    recording = make_recording("Floods.", "Buy soap.", "Votes.", kind="broadcast")
    recording.segments.filter(first_word=1).update(is_story=False)
    assert get_texts(fetch_page(recording), "//section//h2") == ["Story 1", "Not a story", "Story 2"]


def test_newswire_page_and_citation_include_publisher():
    recording = make_recording("The river rose.", kind="newswire", title="News")
    recording.segments.update(title="Floods")
    segment = recording.segments.get()
    recording.stories.create(
        segment=segment, source="The Echo", url="https://example.org/floods", day="1998-03-02", has_date=True
    )
    page = fetch_page(recording)
    assert get_texts(page, "//section/header/p") == ["The Echo", "Original article "]
    citation = make_client().get(reverse("api:citation", args=[recording.pk]), {"segment": segment.pk}).json()
    assert citation["chicago"].startswith("“Floods,” News, The Echo, ")


def test_page_shows_footnotes_and_translation(recording):
    footnote = {"number": "4", "text": "By steam.", "words": [1]}
    Transcript.objects.update(extra={"footnotes": [footnote], "vtt_transcript_alt": TRANSLATION_VTT})
    page = fetch_page(recording)
    assert page.xpath("//a[@class='footnote-link']/@href") == ["#note-1"]
    assert "By steam." in page.get_element_by_id("note-1").text_content()
    assert get_texts(fetch_page(recording, translation=1), "//section[2]//*[@data-word]") == ["Olga fuhr."]


def test_external_media_has_timestamp_links_and_notice(recording):
    recording.parts.create(url="https://youtu.be/abc")
    page = fetch_page(recording)
    assert page.xpath("//section[2]//h2/a[@class='timestamp']/@href") == ["https://youtu.be/abc?t=10s"]
    assert "Earmark cannot restrict" in page.text_content()


def test_evidence_highlights_term_mentions(recording):
    make_assignment(segment := recording.segments.first(), term := make_term("Wheat"), "suggested")
    page = fetch_page(recording, segment=segment.pk, why=term.pk)
    assert get_texts(page, "//*[@data-word]/mark[contains(@class, 'term-mention')]") == ["wheat"]


def test_citation_permalink_resolves_after_merge_and_correction(recording, archivist):
    type(recording).objects.update(machine_transcribed=True, sort_date="1975-06-24")
    url = reverse("api:citation", args=[recording.pk])
    citation = make_client().get(url, {"first_word": 6, "end_word": 10}).json()
    assert citation["chicago"] == (
        "Ivar Lund, interview by A. Berg, June 24, 1975, 00:00:10–00:00:19, OH-7, Open collection, "
        f"{citation['link']}. Uncorrected machine transcription."
    )
    ris = make_client().get(reverse("cite", args=[recording.pk]), {"ris": 1}).text.split("\r\n")
    assert (ris[0], ris[1], ris[-2]) == ("TY  - SOUND", "AU  - Ivar Lund", "ER  - ")

    merge_segments(recording.segments.first(), archivist)
    correct_unit(recording, 0, {"text": "Well, we threshed all the wheat in August."}, archivist, expected={})
    page = html.fromstring(make_client().get(citation["link"]).text)
    assert get_texts(page, "//mark[@class='cited']") == ["Olga drove your team."]


@pytest.mark.parametrize("is_staff", [False, True])
def test_query_count_is_independent_of_segment_count(archivist, is_staff):
    client, term, query_counts = make_client(archivist if is_staff else None), make_term("Wheat"), []
    for segment_count in (2, 20):
        recording = make_recording(*["We threshed."] * segment_count)
        for segment in recording.segments.all():
            make_assignment(segment, term)
        with CaptureQueriesContext(connection) as queries:
            client.get(recording.get_absolute_url())
            client.get(reverse("api:segments", args=[recording.pk]))
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]
