"""Derived writes are indexed, and a version that predates a name restriction is never served."""

from datetime import timedelta

import pytest

from archive.recordings.locking import lock_for_update
from archive.recordings.models import Collection, Recording
from archive.recordings.services import restrictions
from archive.search.index.sync import get_change_token, sync_index
from tests.support.factories import make_recording, make_term, run_job

pytestmark = pytest.mark.django_db


def test_label_job_is_indexed_without_new_revision(search_api):
    term, recording = make_term("Threshing"), make_recording("Threshing went on, and threshing was hard.")
    assert search_api(term=term.uri)["count"] == 0
    revision, change_token = recording.revision, get_change_token()
    run_job("label")
    recording.refresh_from_db()
    assert recording.revision == revision
    assert get_change_token() != change_token
    assert search_api(term=term.uri)["count"] == 1


def test_change_token_detects_out_of_order_commit():
    older_recording, _ = make_recording("Rain fell."), make_recording("Snow fell.")
    change_token = get_change_token()
    Recording.objects.filter(pk=older_recording.pk).update(
        updated_at=older_recording.updated_at + timedelta(microseconds=1)
    )
    assert get_change_token() != change_token


def test_stale_version_with_removed_name_is_not_served_after_new_rule(search_api, archivist):
    recording = make_recording("Rain fell.", description="With Ida Quill")
    assert search_api("Quill")["count"] == 1
    with lock_for_update(recording):
        recording.description = ""
    restrictions.create_name_restriction("Ida Quill", archivist)
    assert search_api("Quill", stale=True)["count"] == 0
    assert search_api("rain")["count"] == 1


def test_stale_version_is_not_served_after_move_to_restricted_collection(search_api, archivist):
    recording = make_recording("Rain fell.", description="With Ida Quill and Tom Varga")
    destination = Collection.objects.create(name="Closed names")
    restrictions.create_name_restriction("Tom Varga", archivist)
    restrictions.create_name_restriction("Ida Quill", archivist, collection=destination)
    with lock_for_update(recording):
        recording.title = "Edited after both rules"
    assert search_api("Quill")["count"] == 1
    with lock_for_update(recording):
        recording.collection = destination
    assert search_api("Quill", stale=True)["count"] == 0


def test_unrelated_rule_does_not_hide_current_version(search_api, archivist):
    make_recording("Rain fell.")
    sync_index()
    restrictions.create_name_restriction("Ida Quill", archivist)
    assert search_api("rain", stale=True)["count"] == 1


def test_pseudonym_replaces_name_in_results_and_queries(search_api, archivist):
    make_recording("Then Quill left.", narrator="Ida Quill")
    restrictions.create_name_restriction("Ida Quill", archivist, pseudonym="Mrs Ash")
    [hit] = search_api('"Mrs Ash"', narrator="Ash")["results"]
    assert (hit["narrator"], hit["snippet"]) == ("[Mrs Ash]", "Then [Mrs Ash] left.")
    assert search_api(narrator="Quill")["count"] == 0
    assert search_api(narrator="Quill", user=archivist)["results"][0]["snippet"] == "Then Quill left."
