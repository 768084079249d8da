import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from archive.core.exceptions import ConflictError
from archive.indexing.models import Assignment, ReviewAction
from archive.indexing.services import decisions
from archive.indexing.services.decisions import complete_review, decide_in_bulk, decide_term
from archive.indexing.services.undo import undo_action
from archive.recordings.services.deletion import delete_recording_rows
from tests.support.factories import make_assignment, make_client, make_recording, make_term

pytestmark = pytest.mark.django_db


@pytest.fixture
def segment():
    return make_recording("We threshed the wheat.").segments.get()


@pytest.fixture
def suggested_term(segment):
    term = make_term("Wheat")
    make_assignment(segment, term, "suggested", 0.8)
    return term


def get_statuses(segment):
    return dict(segment.assignments.values_list("term__label", "status"))


def test_decision_records_user_keeps_score_and_pins_segment(segment, suggested_term, archivist):
    action = decide_term(segment, suggested_term, "confirmed", archivist)
    assignment = Assignment.objects.get()
    assert (assignment.status, assignment.score, assignment.decided_by) == ("confirmed", 0.8, archivist)
    assert (action.user, assignment.segment.pinned, segment.recording.review) == (
        archivist,
        True,
        "under-way",
    )


def test_undo_restores_suggestion_and_deletes_added_term(segment, suggested_term, archivist):
    rejection = decide_term(segment, suggested_term, "rejected", archivist)
    addition = decide_term(segment, make_term("Harvest"), "confirmed", archivist)
    undo_action(addition, archivist)
    undo_action(rejection, archivist)
    segment.refresh_from_db()
    assert (get_statuses(segment), segment.pinned) == ({"Wheat": "suggested"}, False)
    with pytest.raises(ConflictError, match="already been undone"):
        undo_action(rejection, archivist)


def test_undo_preserves_later_decision_and_pin(segment, suggested_term, archivist, admin):
    first = decide_term(segment, suggested_term, "confirmed", archivist)
    decide_term(segment, make_term("Harvest"), "confirmed", admin)
    undo_action(first, archivist)
    segment.refresh_from_db()
    assert (get_statuses(segment), segment.pinned) == ({"Wheat": "suggested", "Harvest": "confirmed"}, True)


def test_later_decision_blocks_stale_write_and_undo(segment, suggested_term, archivist, admin):
    first = decide_term(segment, suggested_term, "confirmed", archivist, expected="suggested")
    with pytest.raises(ConflictError, match="archivist has already confirmed"):
        decide_term(segment, suggested_term, "rejected", admin, expected="suggested")
    decide_term(segment, suggested_term, "rejected", admin, expected="confirmed")
    with pytest.raises(ConflictError):
        undo_action(first, archivist)
    assert get_statuses(segment) == {"Wheat": "rejected"}


def test_repeated_decision_is_not_recorded(segment, suggested_term, archivist, admin):
    decide_term(segment, suggested_term, "confirmed", archivist)
    assert decide_term(segment, suggested_term, "confirmed", admin, expected="suggested").pk is None
    assert Assignment.objects.get().decided_by == archivist


def test_complete_review_uses_submitted_terms_after_relabelling(segment, suggested_term, archivist):
    Assignment.objects.all().delete()
    make_assignment(segment, make_term("Barley"), "suggested")
    complete_review(segment, archivist, terms=[suggested_term], rejected=[make_term("Oats")])
    segment.refresh_from_db()
    assert (get_statuses(segment), segment.reviewed) == ({"Wheat": "confirmed", "Oats": "rejected"}, True)


def test_complete_review_confirms_suggestions_and_keeps_rejections(segment, suggested_term, archivist):
    make_assignment(segment, oats := make_term("Oats"), "rejected")
    complete_review(segment, archivist)
    complete_review(segment, archivist, terms=[oats])
    assert get_statuses(segment) == {"Wheat": "confirmed", "Oats": "rejected"}


def test_retired_term_cannot_be_confirmed(segment, archivist):
    with pytest.raises(ValidationError, match="retired"):
        decide_term(segment, make_term("Corn", withdrawn=True), "confirmed", archivist)


def test_bulk_decision_and_undo_affect_only_editable_suggestions(segment, suggested_term, indexer):
    second, decided = make_recording("Wheat again.", "And again.").segments.all()
    inaccessible = make_recording("Wheat elsewhere.", suggestions=False).segments.get()
    for other, status in ((second, "suggested"), (decided, "confirmed"), (inaccessible, "suggested")):
        make_assignment(other, suggested_term, status)
    segment.recording.collection.indexers.add(indexer)
    client, segments = make_client(indexer), (segment, second, decided, inaccessible)

    result = client.post(reverse("api:decide-all"), {"term": suggested_term.uri, "status": "rejected"}).json()
    assert result["decided"] == 2
    assert [get_statuses(checked_segment)["Wheat"] for checked_segment in segments] == [
        "rejected",
        "rejected",
        "confirmed",
        "suggested",
    ]
    assert client.post(reverse("api:undo", args=[result["change"]])).json()["undone_by"] == "indexer"
    assert [get_statuses(checked_segment)["Wheat"] for checked_segment in segments] == [
        "suggested",
        "suggested",
        "confirmed",
        "suggested",
    ]


def test_bulk_form_filters_by_score_and_ignores_external_redirect(segment, suggested_term, archivist):
    make_assignment(segment, make_term("Oats"), "suggested", 0.2)
    form = {"recordings": [segment.recording_id], "status": "confirmed", "min_score": 0.5}
    response = make_client(archivist).post(
        reverse("decide-all"), form | {"next": "//example.org"}, "multipart"
    )
    assert response.url == reverse("changes")
    assert get_statuses(segment) == {"Wheat": "confirmed", "Oats": "suggested"}


def test_bulk_decision_requires_filter_and_enforces_recording_limit(
    segment, suggested_term, archivist, monkeypatch
):
    client = make_client(archivist)
    assert client.post(reverse("api:decide-all"), {"status": "confirmed"}).status_code == 400
    client.post(reverse("decide-all"), {"status": "confirmed", "term": ""}, "multipart")
    monkeypatch.setattr(decisions, "MAX_BULK_RECORDINGS", 0)
    with pytest.raises(ValidationError, match="Choose fewer"):
        decide_in_bulk(Assignment.objects.all(), "confirmed", archivist)
    assert get_statuses(segment) == {"Wheat": "suggested"}


def test_history_is_staff_only_and_deleted_with_recording(segment, suggested_term, archivist, indexer):
    action = decide_term(segment, suggested_term, "confirmed", archivist)
    indexer_client = make_client(indexer)
    assert "Wheat" in make_client(archivist).get(reverse("changes")).text
    assert "Wheat" not in indexer_client.get(reverse("changes")).text
    assert indexer_client.post(reverse("api:undo", args=[action.pk])).status_code == 404
    assert indexer_client.post(reverse("api:complete", args=[segment.pk])).status_code == 404
    delete_recording_rows(segment.recording, archivist)
    assert not ReviewAction.objects.exists()
