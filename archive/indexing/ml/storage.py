"""Model files, and the per-process cache of the active model."""

import io
import logging
import threading
import uuid
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from django.core.files.base import File
from django.core.files.storage import default_storage

import classify
from archive.accounts.models import Viewer
from archive.indexing.ml import datasets, retraining
from archive.indexing.models import TrainedModel, TrainingSource
from archive.thesaurus import snapshot
from archive.thesaurus.snapshot import ThesaurusSnapshot

logger = logging.getLogger(__name__)

MODEL_DIRECTORY = "models"
MAX_RETAINED_MODELS = 3
MODEL_LOAD_ERRORS = (OSError, classify.ModelError)


class ActiveClassifier(NamedTuple):
    model: "classify.Model"
    thesaurus: ThesaurusSnapshot
    trained_model: TrainedModel | None = None


def save_model_file(model: "classify.Model") -> str:
    """Write `model` to the default storage and return the file name."""
    with io.BytesIO() as file:
        model.save(file)
        return default_storage.save(f"{MODEL_DIRECTORY}/{uuid.uuid4().hex}.npz", File(file))


def load_model_file(name: str, thesaurus: ThesaurusSnapshot) -> "classify.Model":
    with default_storage.open(name) as file:
        return classify.load(io.BytesIO(file.read()), datasets.get_classifier_terms(thesaurus))


@lru_cache(maxsize=1)
def get_untrained_model(thesaurus: ThesaurusSnapshot) -> "classify.Model":
    return classify.train(datasets.get_classifier_terms(thesaurus))


_load_cached_model = lru_cache(maxsize=1)(load_model_file)
_load_lock = threading.Lock()  # Prevents concurrent requests from each loading a copy.


def get_active_classifier(viewer: Viewer | None = None) -> ActiveClassifier:
    """Return the active model, or the untrained one if it is unusable or inaccessible to `viewer`."""
    thesaurus, trained_model = snapshot.get_snapshot(), TrainedModel.objects.active().first()
    if trained_model and (viewer is None or trained_model.is_accessible_to(viewer)):
        if not trained_model.has_revoked_training_data():
            try:
                with _load_lock:
                    model = _load_cached_model(str(trained_model.file), thesaurus)
                return ActiveClassifier(model, thesaurus, trained_model)
            except MODEL_LOAD_ERRORS as error:
                logger.warning("%s cannot be loaded and will be retrained: %s", trained_model, error)
        retraining.enqueue_model_repair()
    with _load_lock:
        return ActiveClassifier(get_untrained_model(thesaurus), thesaurus)


def mark_model_deleted(model: TrainedModel) -> None:
    TrainedModel.objects.filter(pk=model.pk).update(
        state=TrainedModel.State.DELETED, file="", validation_model_file=""
    )


def prune_model_files() -> None:
    """Delete the files of models beyond `MAX_RETAINED_MODELS`, and orphaned files.

    Only the `train` job, which runs serially, may call this.
    """
    for model in TrainedModel.objects.filter(state=TrainedModel.State.RETAINED)[MAX_RETAINED_MODELS:]:
        mark_model_deleted(model)
    available_models = TrainedModel.objects.available()
    TrainingSource.objects.exclude(model__in=available_models).delete()
    referenced_names = {
        name for names in available_models.values_list("file", "validation_model_file") for name in names
    }
    with suppress(FileNotFoundError):
        _, file_names = default_storage.listdir(MODEL_DIRECTORY)
        for name in {f"{MODEL_DIRECTORY}/{file_name}" for file_name in file_names} - referenced_names:
            default_storage.delete(name)
