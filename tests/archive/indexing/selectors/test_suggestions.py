import pytest
from django.contrib.auth.models import AnonymousUser

from archive.indexing.selectors.suggestions import find_evidence
from archive.recordings.services import metadata
from tests.support.factories import make_client, make_recording, make_term, run_job

pytestmark = pytest.mark.django_db


def request_suggestions(user, text):
    response = make_client(user).post("/api/v1/suggest/", {"text": text})
    return {term["label"]: term["score"] for term in response.json()["terms"]}


def test_suggest_accepts_get_and_post():
    term = make_term("Threshing")
    suggestions = make_client().get("/api/v1/suggest/", {"text": "We went threshing"}).json()["terms"]
    assert [(suggestion["uri"], suggestion["facet"]) for suggestion in suggestions] == [(term.uri, "concept")]
    assert request_suggestions(None, "We went threshing") == {"Threshing": suggestions[0]["score"]}


@pytest.mark.parametrize("text", ["", "a\0b", "word " * 50_000], ids=["empty", "nul", "long"])
def test_suggest_rejects_invalid_text(text):
    assert make_client().post("/api/v1/suggest/", {"text": text}).status_code == 400


def test_sensitive_terms_are_suggested_only_to_staff(searcher, indexer):
    make_term("Divorce", sensitive=True)
    assert [list(request_suggestions(user, "After the divorce")) for user in (None, searcher, indexer)] == [
        [],
        [],
        ["Divorce"],
    ]


def test_anonymous_user_gets_untrained_model_if_training_data_is_not_public(corpus, archivist):
    text = corpus.texts["Alpha"]
    untrained_scores = request_suggestions(None, text)
    recordings = corpus.add_recordings(6, access="staff")
    run_job("train")
    assert request_suggestions(None, text) == untrained_scores != request_suggestions(archivist, text)
    for recording in recordings:
        metadata.set_access(recording, None, access="public")
    assert request_suggestions(None, text) == request_suggestions(archivist, text)


def test_evidence_offsets_are_relative_to_transcript():
    term = make_term("Threshing")
    segment = make_recording("One two three.", "We all went threshing.").segments.last()
    evidence = find_evidence(AnonymousUser(), segment, term)
    assert (evidence.mention_spans, evidence.mention_texts) == ([(6, 7)], ["threshing"])


def test_similar_segments_are_filtered_by_viewer(corpus, archivist):
    (public_recording,), (staff_recording,) = (
        corpus.add_recordings(1),
        corpus.add_recordings(1, access="staff"),
    )
    run_job("train")
    segment = make_recording(corpus.texts["Alpha"]).segments.get()
    for viewer, expected in (
        (AnonymousUser(), {public_recording}),
        (archivist, {public_recording, staff_recording}),
    ):
        assert {
            similar_segment.recording
            for similar_segment in find_evidence(viewer, segment, corpus.terms["Alpha"]).similar_segments
        } == expected
