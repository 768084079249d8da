"""Search enforces the database's current permissions, even with a stale index."""

import pytest

from archive.formats.documents import Unit
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording
from archive.recordings.services import deletion, metadata
from archive.recordings.services.restrictions import create_restrictions
from archive.search.access_filter import AccessFilter
from archive.search.index.sync import sync_index
from archive.search.scope import get_search_scope
from archive.thesaurus.models import Term, ThesaurusVersion
from tests.support.factories import make_assignment, make_client, make_recording, make_term

pytestmark = pytest.mark.django_db

ACCESS_CHANGES = {
    "staff only": lambda recording: metadata.set_access(recording, None, access="staff"),
    "readers only": lambda recording: metadata.set_access(recording, None, access="readers"),
    "sealed": lambda recording: metadata.set_access(recording, None, sealed=True),
    "restricted": lambda recording: create_restrictions(recording, None, [range(2, 3)]),
    "deleted": lambda recording: deletion.delete_recording_rows(recording, None),
    "direct database update": lambda recording: Recording.objects.filter(pk=recording.pk).update(
        access="staff"
    ),
}


def find_leak_channels(search_api, segment, term, **search_options):
    """Return the names of the outputs that expose the segment's secret word, title or term."""
    client = make_client(search_options.get("user"))
    exposures = {
        "hit": search_api("zanzibar", **search_options)["count"],
        "exact": search_api("zanzibar", exact=1, **search_options)["count"],
        "title": search_api("quince", **search_options)["count"],
        "snippet": "zanzibar" in str(search_api("sailed", **search_options)).lower(),
        "like": "zanzibar" in str(search_api(like=segment.pk + 1, **search_options)).lower(),
        "spelling": search_api("zanzibor", **search_options)["did_you_mean"],
        "term": search_api(term=term.uri, **search_options)["count"],
        "label": search_api("smuggling", **search_options)["count"],
        "refinement": search_api(**search_options)["refinements"],
        "completion": client.get("/api/v1/terms/?q=smug").json()["results"][0]["count"],
        "term page": "zanzibar" in client.get(term.get_absolute_url()).text.lower(),
        "export": b"zanzibar" in client.get("/search/export/").content.lower(),
        "page": "quince" in client.get("/search/?q=sailed").text.lower(),
    }
    return {name for name, is_exposed in exposures.items() if is_exposed}


@pytest.mark.parametrize("stale", [True, False])
@pytest.mark.parametrize("access_change", ACCESS_CHANGES)
def test_restricted_content_does_not_leak_to_anonymous_user(search_api, access_change, stale):
    recording, term = (
        make_recording(Unit("We sailed Zanzibar way", speaker="Zanzibar")),
        make_term("Smuggling"),
    )
    make_recording("We sailed home")
    segment = recording.segments.get()
    with lock_for_update(recording):
        recording.segments.update(title="Quince")
    make_assignment(segment, term)
    assert len(find_leak_channels(search_api, segment, term)) == 13
    ACCESS_CHANGES[access_change](recording)
    assert find_leak_channels(search_api, segment, term, stale=stale) == set()


def test_restricted_words_are_searchable_only_by_staff(search_api, search_snippets, archivist):
    recording = make_recording("John Zanzibar Smith sailed")
    create_restrictions(recording, None, [range(1, 2)])
    assert (
        search_snippets("sailed", user=archivist)
        == search_snippets("zanzibar", user=archivist)
        == ["John Zanzibar Smith sailed"]
    )
    assert search_snippets("sailed") == search_snippets("sailed -zanzibar") == ["John ▒ Smith sailed"]
    assert search_snippets('"john smith"') == []


def test_recording_is_pending_until_restriction_is_indexed(search_api):
    recording = make_recording("We sailed away")
    sync_index()
    create_restrictions(recording, None, [range(1)])
    assert [
        (result["count"], result["pending"])
        for result in (search_api("away", stale=True), search_api("away"))
    ] == [
        (0, 1),
        (1, 0),
    ]


def test_indexer_has_staff_access_only_in_assigned_collections(search_snippets, indexer):
    assigned_recording, other_recording = (
        make_recording("secret one"),
        make_recording("secret two", suggestions=False),
    )
    make_recording("secret three", access="staff", suggestions=False)
    assigned_recording.collection.indexers.add(indexer)
    for recording in (assigned_recording, other_recording):
        create_restrictions(recording, None, [range(1)])
    assert search_snippets("secret", user=indexer) == ["secret one"]
    assert search_snippets(user=indexer) == ["secret one", "▒ two"]


def test_grant_applies_to_one_user_without_reindexing(search_snippets, searcher):
    recording = make_recording("secret", access="staff")
    assert search_snippets("secret", user=searcher) == []
    recording.readers.add(searcher)
    assert search_snippets("secret", user=searcher, stale=True) == ["secret"]
    assert search_snippets("secret", stale=True) == []


@pytest.mark.parametrize("stale", [True, False])
@pytest.mark.parametrize("change", ["suggestions disabled", "made sensitive"])
def test_hidden_suggestions_are_visible_only_to_staff(search_api, archivist, change, stale):
    recording, term = make_recording("We sailed"), make_term("Smuggling")
    make_assignment(recording.segments.get(), term, "suggested")
    assert search_api("smuggling")["count"] == 1
    if change == "suggestions disabled":
        metadata.save_collection(recording.collection, None, show_suggestions=False)
    else:
        Term.objects.update(sensitive=True)
        ThesaurusVersion.rotate_cache_key()
    for user, expected in ((None, 0), (archivist, 1)):
        assert search_api("smuggling", user=user, stale=stale)["count"] == expected
        assert len(search_api("sailed", user=user, stale=stale)["refinements"]) == expected
    assert search_api("sailed")["count"] == 1


def test_suggestion_rolls_up_to_sensitive_term_only_for_staff(search_api, archivist):
    crime = make_term("Crime", sensitive=True)
    make_assignment(
        make_recording("We sailed").segments.get(), make_term("Smuggling", parent=crime), "suggested"
    )
    assert [search_api(term=crime.uri, user=user)["count"] for user in (None, archivist)] == [0, 1]


def test_filters_omit_private_collections_sources_and_recordings():
    private_recording = make_recording(
        "x", access="staff", suggestions=False, source="Zanzibar Radio", title="Quince"
    )
    make_recording("y")
    sync_index()
    page = (
        make_client()
        .get("/search/", {"recording": private_recording.pk, "collection": private_recording.collection_id})
        .text
    )
    assert not any(name in page for name in ("Zanzibar", "Quince", private_recording.collection.name))


def test_access_filter_lists_indexed_readable_recordings_and_sensitive_terms(indexer):
    assigned_recording = make_recording("one", access="staff")
    public_recording = make_recording("two", suggestions=False)
    make_recording("three", access="staff", suggestions=False)
    assigned_recording.collection.indexers.add(indexer)
    sensitive_term = make_term("Crime", sensitive=True)
    make_term("Farming")
    sync_index()
    make_recording("not yet indexed")
    assert get_search_scope(indexer).access_filter == AccessFilter(
        recording_ids=frozenset({assigned_recording.pk, public_recording.pk}),
        staff_recording_ids=frozenset({assigned_recording.pk}),
        hidden_term_ids=frozenset(),
        sensitive_term_ids=frozenset({sensitive_term.pk}),
    )
