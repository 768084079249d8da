import pytest
from django.urls import reverse

from archive.formats.documents import Unit
from archive.indexing.services.boundaries import Boundary, split_segment
from archive.indexing.services.corrections import correct_unit
from archive.indexing.services.decisions import decide_term
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_update
from tests.support.factories import make_client, make_recording, make_term, run_job

pytestmark = pytest.mark.django_db


@pytest.fixture
def recording():
    return make_recording("we cut the wheat", "the oats came later", "snow fell all week")


@pytest.fixture
def post_stale(recording, archivist):
    """Post with the revision that `recording` had at the start of the test."""
    client, revision = make_client(archivist), recording.revision

    def post_action(name, *args, **body):
        return client.post(reverse(f"api:{name}", args=args), {"revision": revision} | body)

    return post_action


def list_ranges(recording):
    return list(recording.segments.values_list("first_word", "end_word"))


def test_repeated_merge_conflicts(recording, post_stale):
    segment_id = recording.segments.first().pk
    assert [post_stale("merge", segment_id).status_code for _ in range(2)] == [200, 409]
    assert list_ranges(recording) == [(0, 8), (8, 12)]


def test_merge_conflicts_if_next_segment_changed(recording, post_stale, admin):
    action = split_segment(recording, Boundary(6), admin)
    segment_id = recording.segments.first().pk
    assert post_stale("merge", segment_id).status_code == 409
    assert post_stale("merge", segment_id, neighbor_revision=action.revision).status_code == 200


def test_segment_writes_conflict_after_split_by_another_user(recording, post_stale, admin):
    segment_id, term = recording.segments.all()[1].pk, make_term("Oats")
    split_segment(recording, Boundary(6), admin)
    responses = [
        post_stale("complete", segment_id, terms=[term.uri]),
        post_stale("decide", segment_id, term=term.uri, status="confirmed"),
        post_stale("segment-edit", segment_id, title="Oats"),
        post_stale("move", segment_id, word=3),
        post_stale("split", recording.pk, word=5),
    ]
    assert [response.status_code for response in responses] == [409] * 5
    assert recording.changes.count() == 1


def test_word_position_conflicts_after_correction_that_keeps_word_count(recording, post_stale, admin):
    correct_unit(recording, 1, {"text": "oats came much later"}, admin, expected={})
    assert post_stale("split", recording.pk, word=5).status_code == 409
    assert post_stale("split", recording.pk, unit=1, word=1).status_code == 409
    assert post_stale("correct", recording.pk, 1, text="the rye came later").status_code == 409


def test_unit_index_conflicts_after_transcript_replacement(recording, post_stale):
    with lock_for_update(recording):
        transcripts.save_units(
            recording, [Unit("a new first line"), *transcripts.load_unredacted_units(recording)]
        )
    assert post_stale("correct", recording.pk, 2, text="rain fell all week").status_code == 409


def test_other_segments_and_labelling_do_not_conflict(recording, post_stale, admin):
    (first, second, _), term = recording.segments.all(), make_term("Wheat")
    correct_unit(recording, 0, {"text": "we cut all of the wheat"}, admin, expected={})
    decide_term(first, term, "confirmed", admin)
    assert run_job("label").state == "done"
    assert post_stale("complete", second.pk).status_code == 200
    assert post_stale("split", recording.pk, unit=2, word=2).status_code == 200
    assert list_ranges(recording) == [(0, 6), (6, 10), (10, 12), (12, 14)]


def test_resent_write_is_idempotent_and_response_revision_allows_next_write(recording, post_stale):
    segment_id, decision = (
        recording.segments.first().pk,
        {"term": make_term("Wheat").uri, "status": "confirmed"},
    )
    revision = post_stale("decide", segment_id, **decision).json()["revision"]
    assert post_stale("decide", segment_id, **decision).json()["id"] is None
    assert [post_stale("complete", segment_id, revision=revision).status_code for _ in range(2)] == [200, 200]
