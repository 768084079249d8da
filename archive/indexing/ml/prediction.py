"""Predicts and stores suggestions, and review priorities by uncertainty sampling."""

from collections.abc import Sequence
from functools import cache
from random import Random

import classify
from archive.core.exceptions import ConflictError
from archive.indexing.ml import datasets, storage
from archive.indexing.models import Assignment, AssignmentStatus, ReviewQueueEntry, TrainedModel
from archive.jobs.models import Task
from archive.recordings.locking import lock_for_derived_write
from archive.recordings.models import Recording
from archive.recordings.redaction import Redactor
from archive.thesaurus import snapshot
from archive.thesaurus.models import ThesaurusVersion

UNCERTAINTY_TOP_K = 10


def run_label_task(task: Task) -> None:
    if recording := Recording.objects.filter(pk=task.item).first():
        label_recording(recording)


def get_labeller_version() -> object:
    """Return a value that differs whenever the active model or the thesaurus does."""
    active_model_id = TrainedModel.objects.active().values_list("pk", flat=True).first()
    return active_model_id, ThesaurusVersion.get_cache_key()


def label_recording(recording: Recording) -> None:
    """Replace the suggestions and review queue entries of `recording`. Decisions are not modified."""
    labeller_version = get_labeller_version()
    suggestions, entries = predict_suggestions(recording) if snapshot.get_snapshot().concepts else ([], [])
    old_suggestions = Assignment.objects.filter(
        segment__recording=recording, status=AssignmentStatus.SUGGESTED
    )
    old_entries = ReviewQueueEntry.objects.filter(segment__recording=recording)
    if not (suggestions or entries or old_suggestions.exists() or old_entries.exists()):
        return  # A write would trigger reindexing of the recording.
    with lock_for_derived_write(recording):
        # Derived writes do not conflict, so this task could overwrite the result of a later one.
        if get_labeller_version() != labeller_version:
            raise ConflictError(
                f"The model or the thesaurus changed while recording {recording.pk} was labelled."
            )
        for suggestion in suggestions:
            suggestion.revision = recording.revision
        old_suggestions.delete()
        Assignment.objects.bulk_create(suggestions)
        old_entries.delete()
        ReviewQueueEntry.objects.bulk_create(entries)


def predict_suggestions(recording: Recording) -> tuple[list[Assignment], list[ReviewQueueEntry]]:
    """Return unsaved suggestions and queue entries for the unreviewed story segments."""
    unreviewed_ids = set(
        recording.segments.filter(is_story=True, reviewed=False).values_list("pk", flat=True)
    )
    if not unreviewed_ids:
        return [], []
    model, thesaurus, trained_model = storage.get_active_classifier()
    classifier_recording = datasets.build_classifier_recording(recording)
    decisions, facet_limits = datasets.load_decisions(recording), datasets.get_facet_limits()
    redactor = Redactor.for_recording(recording)

    @cache
    def has_restricted_label(uri: str) -> bool:
        labels = thesaurus.concepts[thesaurus.ids_by_uri[uri]].labels if redactor else []
        return any(redactor.contains_name(label.text) for label in labels)

    (rankings,) = model.label([classifier_recording])
    suggestions, entries = [], []
    priorities = compute_review_priorities(
        classifier_recording, rankings, is_trained=trained_model is not None
    )
    for segment, ranking in zip(classifier_recording.segments, rankings, strict=True):
        segment_id = int(segment.id)
        if segment_id not in unreviewed_ids or segment.id not in priorities:
            continue
        candidates = [
            suggestion
            for suggestion in ranking
            if suggestion.uri not in decisions[segment_id, AssignmentStatus.REJECTED]
            and not has_restricted_label(suggestion.uri)
        ]
        selected_suggestions = classify.shorten(
            candidates,
            model.terms,
            caps=facet_limits,
            confirmed=decisions[segment_id, AssignmentStatus.CONFIRMED],
        )
        suggestions += [
            Assignment(
                segment_id=segment_id,
                term_id=thesaurus.ids_by_uri[uri],
                status=AssignmentStatus.SUGGESTED,
                score=score,
                model=trained_model,
            )
            for uri, _, score in selected_suggestions
        ]
        entries.append(ReviewQueueEntry(segment_id=segment_id, priority=priorities[segment.id]))
    return suggestions, entries


def compute_uncertainty(ranking: Sequence[classify.Suggestion]) -> float:
    """Return the label variance Σ p(1 - p) over the `UNCERTAINTY_TOP_K` most probable terms."""
    top_probabilities = sorted((suggestion.score for suggestion in ranking), reverse=True)[:UNCERTAINTY_TOP_K]
    return sum(probability * (1 - probability) for probability in top_probabilities)


def compute_review_priorities(
    recording: classify.Recording, rankings: Sequence[Sequence[classify.Suggestion]], *, is_trained: bool
) -> dict[str, float]:
    """Return uncertainty / √rank for each unreviewed segment, by segment id.

    `rank` counts the recording's reviewed segments and those with higher uncertainty. Segments of one
    narrator are redundant, so the discount spreads the queue over recordings. Unless `is_trained`, a
    random score replaces the uncertainty, which would otherwise select near-duplicate segments.
    """
    uncertainties = {
        segment.id: compute_uncertainty(ranking) if is_trained else Random(segment.id).uniform(0.8, 1)
        for segment, ranking in zip(recording.segments, rankings, strict=True)
        if not segment.complete and (segment.text or segment.summary)
    }
    reviewed_count = sum(segment.complete for segment in recording.segments)
    ranked_ids = sorted(uncertainties, key=uncertainties.__getitem__, reverse=True)
    return {
        segment_id: uncertainties[segment_id] / rank**0.5
        for rank, segment_id in enumerate(ranked_ids, reviewed_count + 1)
    }
