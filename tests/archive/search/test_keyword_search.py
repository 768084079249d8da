"""Keyword queries, filters, pagination and spelling correction."""

import csv
import io
from datetime import date

import pytest

from archive.formats.documents import StoryDocument, Unit
from archive.news.services import stories
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Collection
from archive.search.index.sync import sync_index
from tests.support.factories import make_client, make_recording

pytestmark = pytest.mark.django_db


def get_highlights(hit):
    return [run["text"] for line in hit["lines"] for run in line["runs"] if run["marked"]]


def test_hit_has_recording_id_and_segment_url(search_api):
    recording = make_recording("We went to school.", "We threshed the wheat.")
    segment = recording.segments.last()
    [hit] = search_api("threshing")["results"]
    assert (hit["recording"], hit["segment"]) == (recording.pk, segment.pk)
    assert hit["url"] == f"/recordings/{recording.pk}/?q=threshing#segment-{segment.pk}"
    assert get_highlights(hit) == ["threshed"]
    assert hit["reasons"] == ["1 match in the transcript"]


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("john smith", {0, 1}),
        ('"john smith"', {0}),
        ("“John Smith”", {0}),
        ("mr smith", {1}),
        ("smith -mr", {0}),
        ('smith NOT "john smith"', {1}),
        ("lodz OR mr", {1, 2}),
        ("-smith", {2, 3}),
        ("you", {2}),
        ("obrien", {3}),
        ("o'brien ill", set()),
        ("smith lodz", set()),
    ],
)
def test_query_syntax_selects_expected_segments(search_snippets, q, expected):
    texts = ["John Smith’s barn", "Mr. Smith met John", "Were you in Łódź?", "I’ll ask your O’Brien"]
    make_recording(*texts)
    assert set(search_snippets(q, mode="keyword")) == {texts[index] for index in expected}


def test_highlights_keep_original_spelling(search_api):
    make_recording("Żyliśmy w Łódź, with Mr. Smith and your dog.")
    assert get_highlights(search_api('Lodz "mr smith" you OR dog')["results"][0]) == [
        "Łódź,",
        "Mr. Smith",
        "dog.",
    ]


@pytest.mark.parametrize(
    "q", ["{", '"', "[MUSIC]", "a:b", "OR", "- -", "*", "said:x AND (", "▒", "\\", "é" * 400]
)
def test_malformed_query_does_not_fail(search_api, q):
    make_recording("[MUSIC] plays")
    assert search_api(q)["count"] == (q == "[MUSIC]")
    assert make_client().get("/search/", {"q": q}).status_code == 200


@pytest.mark.parametrize(
    "params", [{"q": "x" * 501}, {"q": "a\0"}, {"since": "soon"}, {"like": 10**30}, {"page": 0}]
)
@pytest.mark.parametrize("path", ["/search/", "/search/export/", "/api/v1/search/"])
def test_invalid_parameter_is_named_in_400_response(path, params):
    response = make_client().get(path, params)
    assert response.status_code == 400
    assert f"{next(iter(params))}" in response.text.lower()


def test_stemming_uses_recording_language(search_snippets):
    make_recording("Die Häuser brannten", language="de")
    make_recording("The dog had mange")
    make_recording("Nous allons manger", language="fr")
    assert search_snippets("haus") == ["Die Häuser brannten"]
    assert search_snippets("manger") == ["Nous allons manger"]


def test_exact_words_are_not_stemmed(search_snippets):
    make_recording("We threshed.", "The Threshing began.")
    assert search_snippets("threshing", exact=1) == ["The Threshing began."]


def test_higher_term_frequency_ranks_first(search_snippets):
    make_recording("A horse stood by the long fence near the barn.", "Horses, horses and more horses.")
    assert search_snippets("horse")[0].startswith("Horses")


def test_adjacent_query_words_rank_first(search_snippets):
    make_recording("Smith met John", "John met Smith", "We met John Smith")
    assert search_snippets("john smith")[0] == "We met John Smith"


def test_summaries_keywords_and_descriptions_are_searched(search_api):
    recording = make_recording("One.", "Two.", description="A life in the orchards.")
    with lock_for_update(recording):
        recording.segments.filter(first_word=1).update(
            title="Floods", summary="The dam.", keywords=["Levees"]
        )
    reasons = {
        q: [hit["reasons"] for hit in search_api(q)["results"]] for q in ("flood", "dam", "levee", "orchard")
    }
    assert reasons == {
        "flood": [["the title"]],
        "dam": [["the summary"]],
        "levee": [["the keywords"]],
        "orchard": [["the recording’s description"]],
    }


def test_unsegmented_text_and_empty_recording_are_searchable(search_api):
    unsegmented_recording = make_recording("word " * 700 + "sledge", segmented=False)
    empty_recording = make_recording(title="Recording of the sawmill")
    [hit] = search_api("sledge")["results"]
    assert (hit["segment"], hit["url"]) == (
        None,
        f"/recordings/{unsegmented_recording.pk}/?q=sledge&word=700#passage",
    )
    assert [hit["recording"] for hit in search_api("sawmill")["results"]] == [empty_recording.pk]


@pytest.mark.parametrize(
    ("metadata", "interviewer_label", "narrator_label"),
    [
        ({"narrator": "Adair, Ione"}, "SAM SCHRAGER", "IONE ADAIR"),
        ({"narrator": "Ione Adair", "interviewer": "Sam Adair"}, "Sam Adair", "Ione Adair"),
        ({"narrator": "Adair, Ione"}, "SS", "IA"),
        ({}, "Speaker 1", "Speaker 2"),
    ],
)
def test_own_flag_excludes_interviewer_text(search_snippets, metadata, interviewer_label, narrator_label):
    make_recording(
        Unit("Any cows?", speaker=interviewer_label),
        Unit("We had six cows there.", speaker=narrator_label),
        **metadata,
    )
    assert len(search_snippets("cows")) == 2
    assert search_snippets("cows", own=1) == ["We had six cows there."]


def test_metadata_filters_and_date_orders_apply(search_snippets):
    oldest_recording = make_recording("rain one", narrator="Wałęsa, Ewa", sort_date=date(1975, 12, 31))
    make_recording(
        "rain two", kind="broadcast", source="Valley News", sort_date=date(1976, 6, 30), suggestions=False
    )
    make_recording("rain three")
    for params in (
        {"narrator": "ewa walesa"},
        {"until": "1975"},
        {"until": "May 1976"},
        {"recording": oldest_recording.pk},
    ):
        assert search_snippets("rain", **params) == ["rain one"]
    for params in ({"source": "valley news"}, {"since": "1976"}, {"kind": "broadcast"}):
        assert search_snippets("rain", **params) == ["rain two"]
    assert len(search_snippets("rain", until="1976-06")) == len(search_snippets("rain", until="1970s")) == 2
    assert set(search_snippets("rain", collection=oldest_recording.collection_id)) == {
        "rain one",
        "rain three",
    }
    assert search_snippets("rain", order="oldest") == ["rain one", "rain two", "rain three"]
    assert search_snippets("rain", order="newest") == ["rain two", "rain one", "rain three"]


def test_story_is_filtered_by_its_own_source_and_date(search_api):
    documents = [
        StoryDocument("1", "Rain fell.", date="2020-01-01", source="Post"),
        StoryDocument("2", "Rain again.", date="2020-02-02", source="Star"),
    ]
    stories.store_stories(documents, collection=Collection.objects.create(name="News"), access="public")
    for params in ({"source": "star"}, {"since": "2020-02"}):
        assert [(hit["source"], hit["date"]) for hit in search_api("rain", **params)["results"]] == [
            ("Star", "2020-02-02")
        ]
    assert '<option value="Star">' in make_client().get("/search/").text


def test_pagination_returns_each_hit_once(search_api):
    make_recording(*["the same words"] * 25)
    pages = [search_api("same", page=page) for page in (1, 2, 3, 4)]
    assert len({hit["segment"] for page in pages for hit in page["results"]}) == 25
    assert [bool(page["next"]) for page in pages] == [True, True, False, False]


def test_grouping_returns_top_three_hits_per_recording(search_api):
    frequent_recording, rare_recording = (
        make_recording(*["hay hay"] * 60),
        make_recording("some hay in a long dull sentence"),
    )
    first, second = (search_api("hay", group=1, page_size=1, page=page) for page in (1, 2))
    assert [hit["recording"] for hit in first["results"]] == [frequent_recording.pk] * 3
    assert (first["recordings"], second["recordings"]) == (
        {str(frequent_recording.pk): 60},
        {str(rare_recording.pk): 1},
    )
    assert "All 60 segments in this recording" in make_client().get("/search/?q=hay&group=1").text


def test_more_like_this_is_limited_to_most_similar(search_snippets, monkeypatch):
    monkeypatch.setattr("archive.search.query_builder.MAX_SIMILAR_SEGMENTS", 1)
    texts = ["We milked the cows.", "We sold the cows.", "We milked the cows by hand.", "They sang."]
    assert search_snippets(like=make_recording(*texts).segments.first().pk) == [texts[2]]


def test_more_like_this_ranks_same_subject_first(search_snippets):
    recording = make_recording(
        "We milked the cows.", "We walked to school.", "Father milked six cows.", "We sang."
    )
    assert search_snippets(like=recording.segments.first().pk)[0] == "Father milked six cows."


@pytest.mark.parametrize(
    ("q", "expected_correction"),
    [("Thresing crew", "Threshing crew"), ("ktreshing", None), ("hreshing", "threshing"), ("crew", None)],
)
def test_spelling_correction_suggests_nearest_word(search_api, q, expected_correction):
    make_recording("The threshing crew came.")
    assert search_api(q)["did_you_mean"] == expected_correction


def test_page_suggests_any_flag_when_no_segment_has_all_words(search_snippets):
    make_recording("wheat", "barley")
    assert search_snippets("wheat barley") == []
    assert "2 segments with some of these words" in make_client().get("/search/?q=wheat+barley").text
    assert len(search_snippets("wheat barley", any=1)) == 2


def test_html_and_csv_formulas_are_escaped():
    make_recording(Unit("=cmd <script>alert(1)</script>", speaker="<i>"), title="<s>Title")
    sync_index()
    page = make_client().get("/search/", {"q": "<script>alert"}).text
    assert "<mark>&lt;script&gt;alert(1)&lt;/script&gt;</mark>" in page
    assert not any(tag in page for tag in ("<script>", "<s>", "<i>"))
    csv_text = make_client().get("/search/export/?q=alert").content.decode("utf-8-sig")
    assert next(csv.DictReader(io.StringIO(csv_text)))["Excerpt"].startswith("'=cmd")


def test_page_and_api_share_rate_limit(monkeypatch):
    monkeypatch.setattr("rest_framework.throttling.ScopedRateThrottle.THROTTLE_RATES", {"search": "2/minute"})
    paths = ["/search/", "/api/v1/search/"] * 2
    assert [make_client().get(path).status_code for path in paths] == [200, 200, 429, 429]
