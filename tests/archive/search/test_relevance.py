"""The default ranking: questions, related hits, other spellings, and what stays strict."""

import csv
import io
from datetime import date
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.contrib.auth.models import AnonymousUser
from django.db import connection

from archive.accounts.models import Role, User
from archive.formats.documents import Unit
from archive.search.index.sync import sync_index
from archive.search.models import SavedSearch
from archive.search.params import SearchParams
from archive.search.relevance.spellings import compute_phonetic_key
from archive.search.scope import get_search_scope
from archive.search.searcher import Search
from tests.support.factories import make_client, make_recording

pytestmark = pytest.mark.django_db

ASYLUM = "The mentally ill were sent to the asylum at Orofino."
COMPLETE = "How were the mentally ill treated? Badly, I would say."
UNRELATED = ["How were the roads in the winter?", "We treated the seed wheat.", "Father kept bees."]
QUESTION = "how were the mentally ill treated"


def get_related_flags(results):
    return {hit["snippet"]: hit["related"] for hit in results["results"]}


def run_search(q, **params):
    sync_index()
    return Search(get_search_scope(AnonymousUser()), SearchParams(q=q, **params))


def test_question_finds_segment_that_lacks_some_words(search_api):
    make_recording(*UNRELATED, ASYLUM)
    results = search_api(QUESTION)
    assert (results["results"][0]["snippet"], results["results"][0]["related"]) == (ASYLUM, True)
    assert UNRELATED[0] not in get_related_flags(results)  # It has only stop words of the query.


def test_segment_with_all_words_ranks_first_and_is_not_related(search_api):
    make_recording(ASYLUM, *UNRELATED, COMPLETE)
    assert list(get_related_flags(search_api(QUESTION)).items())[:2] == [(COMPLETE, False), (ASYLUM, True)]


@pytest.mark.parametrize("params", [{"mode": "keyword"}, {"exact": 1}])
def test_keyword_mode_and_exact_flag_require_every_word(search_snippets, params):
    make_recording(ASYLUM, *UNRELATED, COMPLETE)
    assert search_snippets(QUESTION, **params) == [COMPLETE]


@pytest.mark.parametrize("q", ["xqzt blorfing", "what is the blorfing wheat", "bees zorp quantum blorfing"])
def test_nonsense_finds_nothing(search_api, q):
    make_recording(ASYLUM, *UNRELATED)
    assert search_api(q)["count"] == 0


def test_query_of_stop_words_requires_all_of_them(search_snippets):
    make_recording(ASYLUM, *UNRELATED)
    assert search_snippets("how were the") == [UNRELATED[0]]


def test_quotes_exclusions_and_filters_apply_to_related_hits(search_snippets):
    other_text = "Ill or not, he was mentally strong."
    recording = make_recording(ASYLUM, *UNRELATED)
    make_recording(other_text, sort_date=date(1980, 1, 1))
    assert set(search_snippets("mentally ill cousins")) == {ASYLUM, other_text}
    assert search_snippets('"mentally ill" cousins') == [ASYLUM]
    assert search_snippets('mentally ill "cousins"') == []
    assert search_snippets("mentally ill cousins -asylum") == [other_text]
    assert search_snippets("mentally ill cousins", recording=recording.pk) == [ASYLUM]
    assert search_snippets("mentally ill cousins", since="1980") == [other_text]


def test_named_speaker_ranks_first(search_api):
    for speaker in ("Ione Adair", "Carl Olson", "Mabel Hunt"):
        make_recording(Unit("The flood took the bridge.", speaker=speaker))
    for surname in ("Adair", "Olson", "Hunt"):
        top_hit = search_api(f"What did {surname} say about the flood?")["results"][0]
        assert top_hit["lines"][0]["speaker"].endswith(surname)


def test_narrator_name_finds_later_segments(search_snippets):
    make_recording("The flood came.", "We kept bees.")
    make_recording("I was born here.", "We sold bees.", narrator="Olson, Carl")
    assert search_snippets("olson bees")[0] == "We sold bees."


def test_own_flag_ignores_interviewer_text_in_related_hits(search_snippets):
    make_recording(
        Unit("Any cows or goats?", speaker="Interviewer"), Unit("We had cows and goats.", speaker="Ione")
    )
    assert search_snippets("did they milk cows and goats", own=1) == ["We had cows and goats."]


def test_matching_neighbor_raises_rank(search_api):
    text, neighbor = "The flood took the bridge.", "That flood was the worst."
    make_recording("We sang.", "We danced.", text, "We ate.")
    expected_recording = make_recording("We sang.", neighbor, text, neighbor)
    make_recording("We sang.", "We danced.", text, "We ate.")
    assert search_api("flood bridge")["results"][0]["recording"] == expected_recording.pk


def test_counts_pages_groups_orders_and_csv_agree(search_api):
    for year in (1970, 1971, 1972):
        make_recording(*["hay barn fire"] * 15, "hay barn " * 3, "a barn", sort_date=date(year, 1, 1))
    make_recording(*["a fire"] * 50, sort_date=date(1973, 1, 1))
    q = "hay barn fire"
    results = search_api(q, page_size=200)
    segment_ids = [hit["segment"] for hit in results["results"]]
    assert len(set(segment_ids)) == len(segment_ids) == results["count"]
    assert sum(not hit["related"] for hit in results["results"]) == 45 < results["count"]
    pages = [search_api(q, page=page, page_size=7) for page in range(1, 10)]
    assert [hit["segment"] for page in pages for hit in page["results"]] == segment_ids
    assert {page["count"] for page in pages} == {results["count"]}
    newest_hits = search_api(q, order="newest", page_size=200)["results"]
    assert sorted(hit["segment"] for hit in newest_hits) == sorted(segment_ids)
    assert newest_hits[0]["recording"] > newest_hits[-1]["recording"]
    groups = search_api(q, group=1)
    assert (sum(groups["recordings"].values()), len(groups["results"])) == (results["count"], 9)
    csv_text = make_client().get("/search/export/", {"q": q}).content.decode("utf-8-sig")
    assert len(list(csv.DictReader(io.StringIO(csv_text)))) == results["count"]


@pytest.mark.parametrize(("typed", "transcribed"), [("Deary", "Derry"), ("threshing", "thrashing")])
def test_other_spelling_is_included_and_reported(search_api, typed, transcribed):
    make_recording(f"We saw {transcribed} then.", "We sang.", f"We saw {typed} then.")
    results = search_api(typed)
    assert results["spellings"] == {typed.lower(): [transcribed.lower()]}
    assert [hit["related"] for hit in results["results"]] == [False, True]
    for strict_results in (search_api(f'"{typed}"'), search_api(typed, mode="keyword")):
        assert (strict_results["count"], strict_results["spellings"]) == (1, {})


def test_other_spelling_is_not_limited_to_reranked_candidates(search_api):
    make_recording(*["at Deary"] * 40, *["at Derry"] * 40)
    assert search_api("Deary")["count"] == 80


def test_common_word_has_no_other_spellings(search_api):
    make_recording("It was better.", "It was bitter.")
    results = search_api("better")
    assert (results["count"], results["spellings"]) == (1, {})


def test_phonetic_key_ignores_vowels_but_not_consonants():
    assert compute_phonetic_key("stephenson") == compute_phonetic_key("steffensen")
    assert compute_phonetic_key("deary") != compute_phonetic_key("deacy")


def test_spellings_come_only_from_readable_recordings(search_api):
    make_recording("We moved to Deary.")
    make_recording("We moved to Derry.", access="staff")
    archivist = User.objects.create_user("archivist", role=Role.ARCHIVIST)
    assert search_api("Deary", user=archivist)["spellings"] == {"deary": ["derry"]}
    results = search_api("Deary")
    assert (results["count"], results["spellings"]) == (1, {})


def test_unreadable_words_do_not_change_scores():
    def get_scores():
        return [score for score, _ in run_search("flood bridge mill").retriever.retrieve_hits(10).hits]

    make_recording("flood bridge road", "mill bridge road", "flood mill road")
    hidden_recording = make_recording(*["other words here"] * 5, access="staff")
    expected_scores = get_scores()
    hidden_recording.delete()
    make_recording(*["flood flood flood"] * 5, access="staff")
    assert len(expected_scores) == 3
    assert get_scores() == pytest.approx(expected_scores, abs=1e-4)


def test_best_passage_contains_most_query_words():
    make_recording("flood " + "word " * 400 + "the flood took the bridge " + "word " * 200)
    search = run_search("when did the flood take the bridge")
    passage = search.find_best_passage(search.get_page()[0])
    assert (len(passage), 402 in passage, 405 in passage) == (140, True, True)
    assert search.highlight_query.phrases == [("flood",), ("take",), ("bridge",)]


def test_migration_keeps_saved_searches_in_keyword_mode():
    user = User.objects.create_user("reader")
    for query in ("q=hay+barn&own=1", "term=urn%3Ahay"):
        SavedSearch.objects.create(user=user, name=query, query=query)
    migration = import_module("archive.search.migrations.0004_saved_search_keyword_mode")
    migration.add_keyword_mode(apps, SimpleNamespace(connection=connection))
    queries = set(SavedSearch.objects.values_list("query", flat=True))
    assert queries == {"q=hay+barn&own=1&mode=keyword", "term=urn%3Ahay"}


def test_page_labels_related_hits_and_lists_spellings():
    make_recording("The thrashing crew came.")
    sync_index()
    page = make_client().get("/search/", {"q": "when did the threshing crew come"}).text
    assert '<span class="badge">Related</span>' in page
    assert "Also searched for the spelling <i>thrashing</i>" in page
    assert "The <mark>thrashing</mark> <mark>crew</mark> came." in page
    assert "mode=keyword" in page
