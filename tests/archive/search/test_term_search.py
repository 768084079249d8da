"""Term filters, facet refinements and term autocompletion."""

from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from archive.search.index.sync import sync_index
from archive.thesaurus.models import Term, ThesaurusVersion
from tests.support.factories import make_assignment, make_client, make_recording, make_term

pytestmark = pytest.mark.django_db


@pytest.fixture
def farm_corpus():
    farming = make_term("Farming")
    threshing = make_term("Threshing", parent=farming, synonyms=["Grain separating"])
    milking, lodz = make_term("Milking", parent=farming), make_term("Łódź", "place")
    recording = make_recording("work one", "work two", "work three", "rest four", "rest five", "rest six")
    segments = list(recording.segments.all())
    for index, term, status in [
        (0, threshing, "confirmed"),
        (1, threshing, "suggested"),
        (2, milking, "confirmed"),
        (3, threshing, "rejected"),
        *((index, lodz, "confirmed") for index in (0, 3, 4, 5)),
    ]:
        make_assignment(segments[index], term, status)
    return SimpleNamespace(**locals())


def get_completions(q, **params):
    sync_index()
    return make_client().get("/api/v1/terms/", {"q": q, **params}).json()["results"]


def test_query_matches_term_labels_and_reports_reason(farm_corpus, search_api, search_snippets):
    assert search_snippets("threshed") == ["work one", "work two"]
    assert search_api("separating")["results"][1]["reasons"] == [
        "the automatic term “Threshing”, also called “Grain separating”"
    ]
    assert len(search_snippets("lodz")) == 4
    assert search_snippets("threshed", confirmed=1) == ["work one"]
    assert search_snippets("threshing", exact=1) == search_snippets("threshing", own=1) == []


def test_term_filters_include_narrower_terms(farm_corpus, search_api, search_snippets):
    assert set(search_snippets(term=farm_corpus.farming.uri)) == {"work one", "work two", "work three"}
    assert search_snippets(term=farm_corpus.farming.uri, strict=1) == []
    assert search_snippets(term=[farm_corpus.farming.uri, farm_corpus.lodz.uri]) == ["work one"]
    assert search_snippets("work", without=farm_corpus.threshing.uri) == ["work three"]
    assert search_snippets(term=farm_corpus.threshing.uri) == ["work one", "work two"]
    assert search_snippets(term="https://example.org/unknown") == []
    assert (
        search_api("three", term=farm_corpus.farming.uri)["results"][0]["reasons"][1]
        == "the term “Milking”, under “Farming”"
    )


@pytest.mark.parametrize("params", [{}, {"confirmed": 1}, {"strict": 1}])
def test_refinement_count_equals_filtered_count(farm_corpus, search_api, params):
    refinements = search_api("work", **params)["refinements"]
    assert len(refinements) >= 3
    for term in refinements:
        assert search_api("work", term=term["uri"], **params)["count"] == term["count"]


def test_refinements_rank_distinctive_terms_and_omit_redundant_ones(farm_corpus, search_api):
    def get_labels(*args, **params):
        return [term["label"] for term in search_api(*args, **params)["refinements"]]

    assert get_labels("work") == ["Farming", "Threshing", "Milking", "Łódź"]
    assert get_labels("three") == ["Milking"]
    assert get_labels(term=farm_corpus.threshing.uri) == ["Łódź"]


def test_feedback_adds_segments_with_terms_of_top_hits(farm_corpus, search_api):
    assert search_api("two")["count"] == 1
    assert "1 more segment with the same terms" in make_client().get("/search/?q=two").text
    first, second = search_api("two", feedback=1)["results"]
    assert (first["snippet"], second["snippet"]) == ("work two", "work one")
    assert second["reasons"] == ["the term “Threshing”, shared with the top hits"]
    assert search_api("two", feedback=1, exact=1)["count"] == 1


def test_retired_term_resolves_to_replacement(farm_corpus, search_snippets):
    retired_term = make_term("Flailing", withdrawn=True)
    retired_term.replaced_by.add(farm_corpus.threshing)
    ThesaurusVersion.rotate_cache_key()
    assert search_snippets(term=retired_term.uri) == ["work one", "work two"]
    assert [(term["label"], term["synonym"]) for term in get_completions("flail")] == [
        ("Threshing", "Flailing")
    ]


def test_autocomplete_matches_word_prefixes_of_all_labels(farm_corpus):
    make_term("Thrift")
    assert [(term["label"], term["count"]) for term in get_completions("THR")] == [
        ("Threshing", 2),
        ("Thrift", 0),
    ]
    assert [term["synonym"] for term in get_completions("sep gra")] == ["Grain separating"]
    assert [term["uri"] for term in get_completions("lodz")] == [farm_corpus.lodz.uri]
    assert get_completions("resh") == get_completions("thr", facet="place") == get_completions("!") == []


def test_hidden_label_is_matched_but_not_displayed(farm_corpus, search_api):
    farm_corpus.threshing.labels.create(text="Thrashing", kind="hidden")
    ThesaurusVersion.rotate_cache_key()
    assert [(term["label"], term["synonym"]) for term in get_completions("thrash")] == [("Threshing", "")]
    assert search_api("thrashing")["results"][0]["reasons"] == ["the term “Threshing”"]


def test_thesaurus_change_is_indexed(farm_corpus, search_snippets):
    assert search_snippets("dairy") == []
    farm_corpus.milking.labels.create(text="Dairy work")
    farm_corpus.threshing.parent_links.all().delete()
    Term.objects.filter(pk=farm_corpus.threshing.pk).update(barred=True)
    ThesaurusVersion.rotate_cache_key()
    assert search_snippets("dairy") == search_snippets(term=farm_corpus.farming.uri) == ["work three"]
    assert search_snippets(term=farm_corpus.threshing.uri) == ["work one"]


@pytest.mark.parametrize(
    "path", ["/search/?q=work", "/search/?q=work&group=1", "/api/v1/search/?q=work", "/thesaurus/", "/saved/"]
)
def test_query_count_is_independent_of_hit_count(farm_corpus, searcher, path):
    client = make_client(searcher)

    def count_queries(segments):
        for segment in segments:
            client.post(f"/segments/{segment.pk}/save/")
        sync_index()
        client.get(path)
        with CaptureQueriesContext(connection) as captured:
            assert client.get(path).status_code == 200
        return len(captured)

    expected_count = count_queries(farm_corpus.segments[:1])
    extra_segments = [make_recording(f"work {number}").segments.get() for number in range(6)]
    for segment in extra_segments:
        make_assignment(segment, make_term(f"Chore {segment.pk}"))
    assert count_queries(extra_segments) == expected_count
