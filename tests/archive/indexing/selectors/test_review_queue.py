import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

import classify
from archive.indexing.ml.prediction import compute_review_priorities
from archive.indexing.models import Assignment
from archive.recordings.models import Segment
from tests.support.factories import make_assignment, make_client, make_recording, make_term, run_job

pytestmark = pytest.mark.django_db

TEXTS = ["We went threshing in August.", "Threshing was hard work.", "The threshing crew ate well."]


def get_queue_rows(user, **query):
    return make_client(user).get("/api/v1/review/", query).json()["results"]


def test_uncertainty_raises_priority_only_for_trained_model():
    recording = classify.Recording("1", [classify.Segment(name, "words") for name in ("yes", "maybe", "no")])
    rankings = [[classify.Suggestion("uri", "concept", probability)] for probability in (0.99, 0.5, 0.01)]
    priorities = compute_review_priorities(recording, rankings, is_trained=True)
    assert max(priorities, key=priorities.get) == "maybe"
    assert compute_review_priorities(recording, rankings, is_trained=False) == compute_review_priorities(
        recording, rankings[::-1], is_trained=False
    )


def test_queue_interleaves_recordings(archivist):
    make_term("Threshing")
    recordings = [make_recording(*TEXTS) for _ in range(3)]
    run_job("label")
    assert {row["recording"] for row in get_queue_rows(archivist)[:3]} == {
        recording.pk for recording in recordings
    }


def test_queue_is_limited_to_indexer_collections(indexer):
    term = make_term("Threshing")
    assigned_recording, other_recording = (
        make_recording(TEXTS[0]),
        make_recording(TEXTS[1], suggestions=False),
    )
    assigned_recording.collection.indexers.add(indexer)
    run_job("label")
    for query in ({}, {"term": term.pk}):
        assert [row["text"] for row in get_queue_rows(indexer, **query)] == [TEXTS[0]]
        assert other_recording.title not in make_client(indexer).get("/review/", query).text
    assert make_client(indexer).get(f"/review/{other_recording.segments.get().pk}/").status_code == 404


def test_pagination_skips_no_segment_after_first_page_is_reviewed(archivist):
    make_term("Threshing")
    for _ in range(4):
        make_recording(*TEXTS)
    run_job("label")
    first_page = make_client(archivist).get("/review/").context
    Segment.objects.filter(pk__in=[card["segment"].pk for card in first_page["cards"]]).update(reviewed=True)
    second_page = make_client(archivist).get("/review/", {"after": first_page["last_segment"].pk}).context
    assert {card["segment"] for card in second_page["cards"]} == set(Segment.objects.filter(reviewed=False))
    assert len(second_page["cards"]) == 2


def test_term_suggestions_are_sorted_by_score_and_highlighted(archivist):
    term = make_term("Threshing")
    segments = list(make_recording(*TEXTS).segments.all())
    make_assignment(segments[0], term, "suggested", 0.3), make_assignment(segments[1], term, "suggested", 0.8)
    make_assignment(segments[2], term, "rejected")
    assert [row["score"] for row in get_queue_rows(archivist, named="threshing")] == [0.8, 0.3]
    assert "<mark>Threshing</mark> was hard" in make_client(archivist).get("/review/", {"term": term.pk}).text


def test_term_is_added_by_synonym(archivist):
    term, segment = make_term("Threshing", synonyms=["thrashing"]), make_recording("Words").segments.get()
    make_client(archivist).post(f"/review/{segment.pk}/add/", {"named": "Thrashing"}, format="multipart")
    assert list(Assignment.objects.values_list("term", "status")) == [(term.pk, "confirmed")]


@pytest.mark.parametrize(
    "query", [{"term": "9" * 30}, {"collection": "x"}, {"named": "a\0"}, {"named": "None"}]
)
def test_invalid_filter_is_reported(archivist, query):
    assert make_client(archivist).get("/api/v1/review/", query).json().keys() == query.keys()
    assert "notice error" in make_client(archivist).get("/review/", query).text


def test_query_count_is_independent_of_segment_count(archivist):
    make_term("Threshing")
    client, query_counts = make_client(archivist), []
    for added_count in (1, 9):
        for _ in range(added_count):
            make_recording(TEXTS[0])
        run_job("label")
        with CaptureQueriesContext(connection) as queries:
            client.get("/review/")
        query_counts.append(len(queries))
    assert query_counts[0] == query_counts[1]
