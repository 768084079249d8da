import pytest

from archive.core.exceptions import ConflictError
from archive.indexing.ml import datasets, prediction
from archive.indexing.models import Assignment, ReviewQueueEntry, TrainedModel
from archive.recordings.services import restrictions
from archive.recordings.services.restrictions import create_restrictions
from archive.thesaurus.models import Facet
from archive.thesaurus.services import editing
from tests.support.factories import make_assignment, make_recording, make_term, run_job

pytestmark = pytest.mark.django_db

THRESHING_TEXT = "The threshing crew came in August, and threshing went on for weeks."


def get_suggested_labels(recording):
    suggestions = Assignment.objects.filter(segment__recording=recording, status="suggested")
    return list(suggestions.order_by("-score").values_list("term__label", flat=True))


def test_train_and_label_jobs_succeed_without_thesaurus():
    recording = make_recording(THRESHING_TEXT)
    assert [run_job(kind).state for kind in ("train", "label")] == ["done", "done"]
    assert not get_suggested_labels(recording)


def test_untrained_model_suggests_terms():
    make_term("Threshing"), make_term("Weddings")
    recording = make_recording(THRESHING_TEXT)
    run_job("label")
    assert get_suggested_labels(recording) == ["Threshing"]
    assert Assignment.objects.get().model is None


def test_label_job_uses_and_records_active_model(corpus):
    corpus.add_recordings(6)
    recording = make_recording(corpus.texts["Beta"])
    run_job("train")
    run_job("label")
    assert get_suggested_labels(recording) == ["Beta"]
    assert Assignment.objects.get(status="suggested").model == TrainedModel.objects.active().get()


@pytest.mark.parametrize("status", ["confirmed", "rejected"])
def test_label_job_preserves_decisions(status):
    make_assignment(make_recording(THRESHING_TEXT).segments.get(), make_term("Threshing"), status)
    before = list(Assignment.objects.values())
    run_job("label")
    assert list(Assignment.objects.values()) == before


@pytest.mark.parametrize("segment_fields", [{"reviewed": True}, {"is_story": False}])
def test_label_job_clears_suggestions_and_queue_entry_of_reviewed_or_non_story_segment(segment_fields):
    make_term("Threshing")
    recording = make_recording(THRESHING_TEXT)
    run_job("label")
    assert (get_suggested_labels(recording), ReviewQueueEntry.objects.count()) == (["Threshing"], 1)
    recording.segments.update(**segment_fields)
    run_job("label")
    assert (get_suggested_labels(recording), ReviewQueueEntry.objects.count()) == ([], 0)


def test_facet_limit_caps_suggestion_count():
    for label in ("Threshing", "Wheat", "Horses"):
        make_term(label)
    recording = make_recording("Threshing wheat with horses. Horses, wheat and threshing were all we knew.")
    run_job("label")
    assert len(get_suggested_labels(recording)) > 1
    Facet.objects.filter(slug="concept").update(max_suggestions=1)
    run_job("label")
    assert len(get_suggested_labels(recording)) == 1


def test_prediction_ignores_restricted_words():
    make_term("Threshing"), make_term("Letters")
    public_text = "Then my sister wrote a letter."
    recording, control_recording = (
        make_recording(f"Threshing and more threshing. {public_text}"),
        make_recording(public_text),
    )

    def get_scores(target_recording):
        return dict(target_recording.segments.get().assignments.values_list("term__label", "score"))

    run_job("label")
    assert get_scores(recording) != get_scores(control_recording)
    create_restrictions(recording, None, [range(4)])
    run_job("label")
    assert get_scores(recording) == get_scores(control_recording) != {}


@pytest.mark.parametrize("flag", ["barred", "withdrawn"])
def test_trained_model_does_not_suggest_barred_or_retired_term(corpus, flag):
    corpus.add_recordings(6)
    recording = make_recording(corpus.texts["Beta"])
    run_job("train", next_job_types=["label"])
    assert "Beta" in get_suggested_labels(recording)
    editing.update_term(corpus.terms["Beta"], **{flag: True})
    run_job("label")
    assert "Beta" not in get_suggested_labels(recording)


def test_model_input_has_no_restricted_name():
    recording = make_recording("Ida Quill ran the threshing.")
    recording.segments.update(title="Quill's engine", summary="Ida Quill remembers.")
    restrictions.create_name_restriction("Ida Quill", None)
    recording.refresh_from_db()
    [segment] = datasets.build_classifier_recording(recording).segments
    assert (segment.text, segment.summary.split()) == ("ran the threshing.", ["'s", "engine", "remembers."])


def test_term_with_restricted_name_is_not_suggested():
    make_term("Threshing", synonyms=["Ida Quill"])
    recording, other_recording = make_recording(THRESHING_TEXT), make_recording(THRESHING_TEXT)
    restrictions.create_name_restriction("Ida Quill", None, recording=recording)
    run_job("label")
    assert (get_suggested_labels(recording), get_suggested_labels(other_recording)) == ([], ["Threshing"])


def test_suggestions_from_replaced_thesaurus_are_not_stored(monkeypatch):
    make_term("Threshing")
    recording, predict_suggestions = make_recording(THRESHING_TEXT), prediction.predict_suggestions

    def predict_then_edit_thesaurus(recording):
        result = predict_suggestions(recording)
        make_term("Weddings")
        return result

    monkeypatch.setattr(prediction, "predict_suggestions", predict_then_edit_thesaurus)
    with pytest.raises(ConflictError):
        prediction.label_recording(recording)
    assert get_suggested_labels(recording) == []
