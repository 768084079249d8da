import pytest
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from archive.indexing.ml import datasets, evaluation, retraining, storage, training
from archive.indexing.models import Assignment, TrainedModel
from archive.jobs import foreground
from archive.jobs.models import Job
from archive.recordings.services import deletion
from archive.recordings.services.restrictions import create_restrictions
from archive.thesaurus.models import ThesaurusVersion
from tests.support.factories import make_assignment, make_client, make_recording, run_job

pytestmark = pytest.mark.django_db


def get_active_model():
    return TrainedModel.objects.active().first()


def run_training():
    ThesaurusVersion.rotate_cache_key()  # Training is skipped if its inputs are unchanged.
    assert run_job("train").state == "done"
    return TrainedModel.objects.first()


def list_model_files():
    return {f"models/{name}" for name in default_storage.listdir("models")[1]}


def test_partly_reviewed_segment_has_labels_but_is_incomplete(corpus):
    recording = make_recording("Some words")
    make_assignment(recording.segments.get(), corpus.terms["Alpha"])
    make_assignment(recording.segments.get(), corpus.terms["Beta"], "rejected")
    make_assignment(recording.segments.get(), corpus.terms["Gamma"], "suggested")
    (segment,) = datasets.build_classifier_recording(recording).segments
    assert (segment.confirmed, segment.rejected) == ([corpus.terms["Alpha"].uri], [corpus.terms["Beta"].uri])
    assert not segment.complete


def test_model_with_lower_validation_precision_is_rejected(corpus):
    corpus.add_recordings(20)
    accepted_model = run_training()
    assert accepted_model.precision_delta > 0
    alpha, beta, gamma = corpus.terms.values()
    for pk in range(10_001, 10_100):
        if pk % 5:
            corpus.add_recordings(1, dict(enumerate([beta, gamma, alpha])), pk=pk)
    rejected_model = run_training()
    assert (rejected_model.state, rejected_model.validation_segment_count, get_active_model()) == (
        "refused",
        12,
        accepted_model,
    )
    assert rejected_model.precision_delta < 0


def test_insignificant_loss_rejects_only_automatic_run():
    old, new = {"concept": [1, 1, 1, 0, 0] * 2}, {"concept": [0, 0, 1, 1, 0] * 2}
    assert [
        evaluation.compare_precisions(new, old, is_user_requested=is_user_requested)[1]
        for is_user_requested in (True, False)
    ] == [False, True]
    assert evaluation.compare_precisions(old, old, is_user_requested=False) == (0, False)


def test_only_validation_model_excludes_validation_recordings(corpus):
    recordings = corpus.add_recordings(5)
    model, thesaurus = run_training(), storage.get_active_classifier().thesaurus
    similar_ids_by_file = {
        name: set(
            storage.load_model_file(str(name), thesaurus)
            .evidence(corpus.texts["Alpha"], corpus.terms["Alpha"].uri)
            .similar
        )
        for name in (model.file, model.validation_model_file)
    }
    (validation_recording,) = (recording for recording in recordings if recording.pk % 5 == 0)
    assert similar_ids_by_file[model.file] - similar_ids_by_file[model.validation_model_file] == {
        str(validation_recording.segments.first().pk)
    }


def test_training_is_skipped_if_inputs_are_unchanged(corpus):
    (recording,) = corpus.add_recordings(1)
    run_job("train", next_job_types=["label", "train"])
    assert TrainedModel.objects.count() == 1
    make_assignment(recording.segments.first(), corpus.terms["Beta"], "rejected")
    run_job("train")
    assert TrainedModel.objects.count() == 2


def test_model_rollback_relabels_archive(corpus, admin):
    corpus.add_recordings(4)
    make_recording(corpus.texts["Alpha"])
    first_model, second_model = run_training(), run_training()
    assert get_active_model() == second_model
    assert make_client(admin).post(f"/api/v1/models/{first_model.pk}/use/").json()["standing"] == "in-use"
    foreground.wait_for_jobs(quiet=True)
    assert {suggestion.model for suggestion in Assignment.objects.filter(status="suggested")} == {first_model}


def test_old_and_orphaned_model_files_are_deleted(corpus):
    corpus.add_recordings(1, pk=1)
    default_storage.save("models/orphan.npz", ContentFile(b"half"))
    models = [run_training() for _ in range(6)]
    assert list_model_files() == {model.file.name for model in models[2:]}
    with pytest.raises(ValidationError, match="no longer available"):
        training.roll_back_model(models[0])
    assert get_active_model() == models[-1]


@pytest.mark.parametrize("damage", ["missing", "corrupt"])
def test_unreadable_model_file_triggers_retraining(corpus, damage):
    corpus.add_recordings(4)
    make_recording(corpus.texts["Alpha"])
    damaged_model = run_training()
    default_storage.delete(damaged_model.file.name)
    if damage == "corrupt":
        default_storage.save(damaged_model.file.name, ContentFile(b"PK\3\4 and no more"))
    run_job("label")
    assert not Job.objects.exclude(state="done").exists()
    assert get_active_model().pk > damaged_model.pk
    assert [
        (suggestion.term.label, suggestion.model)
        for suggestion in Assignment.objects.filter(status="suggested")
    ] == [("Alpha", get_active_model())]


@pytest.mark.parametrize(
    "revoke",
    [
        lambda recording: deletion.delete_recording_rows(recording, None),
        lambda recording: create_restrictions(recording, None, [range(3)]),
    ],
    ids=["deleted", "restricted"],
)
def test_revoked_training_data_deletes_every_affected_model(corpus, revoke):
    corpus.add_recordings(3)
    unaffected_model = run_training()
    (revoked_recording,) = corpus.add_recordings(1)
    segment_id, retained_model, latest_model = (
        revoked_recording.segments.first().pk,
        run_training(),
        run_training(),
    )
    revoke(revoked_recording)
    assert storage.get_active_classifier().trained_model is None
    with pytest.raises(ValidationError, match="deleted or restricted"):
        training.roll_back_model(retained_model)

    foreground.wait_for_jobs(quiet=True)
    assert set(TrainedModel.objects.available()) == {unaffected_model, get_active_model()}
    assert not list_model_files() & {retained_model.file.name, latest_model.file.name}
    similar_ids = (
        storage.get_active_classifier()
        .model.evidence(corpus.texts["Alpha"], corpus.terms["Alpha"].uri)
        .similar
    )
    assert len(similar_ids) == 3
    assert str(segment_id) not in similar_ids


def test_deleting_non_training_recording_does_not_retrain(corpus):
    corpus.add_recordings(2)
    model = run_training()
    deletion.delete_recording_rows(make_recording("Nothing was decided here"), None)
    foreground.wait_for_jobs(quiet=True)
    assert list(TrainedModel.objects.all()) == [model]


def test_decision_threshold_enqueues_one_train_and_one_label_job(corpus):
    corpus.add_recordings(4)
    retraining.record_decisions(retraining.MIN_RETRAINING_THRESHOLD - 1)
    assert not Job.objects.exists()
    for _ in range(30):
        retraining.record_decisions()
    foreground.wait_for_jobs(quiet=True)
    assert sorted(Job.objects.values_list("kind", "state")) == [("label", "done"), ("train", "done")]
    assert retraining.count_decisions_until_training() == retraining.MIN_RETRAINING_THRESHOLD


def test_small_training_set_is_used_only_on_request(corpus):
    corpus.add_recordings(3)
    retraining.record_decisions(retraining.MIN_RETRAINING_THRESHOLD)
    foreground.wait_for_jobs(quiet=True)
    assert list(Job.objects.values_list("kind", "state")) == [("train", "done")]
    assert not TrainedModel.objects.exists()
    run_training()
    assert get_active_model().segment_count == 9
