"""Scores models on a validation set of reviewed segments.

The validation recordings are those whose id is a multiple of `VALIDATION_MODULUS`. The active model is
trained on all recordings, so a validation model trained without these is scored instead.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import classify

VALIDATION_MODULUS = 5
MIN_VALIDATION_SEGMENTS = 10
MAX_VALIDATION_SEGMENTS = 1000
PRECISION_LOSS_TOLERANCE = 0.01

PrecisionsByFacet = dict[str, list[float]]  # One clipped R-precision per segment.


def is_validation_recording(recording: classify.Recording) -> bool:
    return int(recording.id) % VALIDATION_MODULUS == 0


def get_labelled_segments(recordings: Sequence[classify.Recording]) -> list[classify.Segment]:
    return [segment for recording in recordings for segment in recording.segments if segment.is_judged]


def is_scorable(segment: classify.Segment) -> bool:
    """Return whether `segment` is reviewed and has both text and a confirmed term."""
    return segment.complete and bool(segment.confirmed) and bool(segment.text or segment.summary)


class ValidationSplit:
    """Training and validation recordings. Validation stops growing at `MAX_VALIDATION_SEGMENTS`."""

    def __init__(self, recordings: Sequence[classify.Recording], facet_limits: Mapping[str, int]) -> None:
        self.facet_limits = {facet: limit or 1 for facet, limit in facet_limits.items()}
        self.training_recordings = [
            recording for recording in recordings if not is_validation_recording(recording)
        ]
        self.validation_recordings: list[classify.Recording] = []
        self.validation_segment_count = 0
        for recording in filter(is_validation_recording, recordings):
            if self.validation_segment_count < MAX_VALIDATION_SEGMENTS and (
                scorable_count := sum(map(is_scorable, recording.segments))
            ):
                self.validation_recordings.append(recording)
                self.validation_segment_count += scorable_count

    @property
    def has_enough_segments(self) -> bool:
        return self.validation_segment_count >= MIN_VALIDATION_SEGMENTS

    def score_model(self, model: "classify.Model") -> PrecisionsByFacet:
        from classify import metrics

        predictions_and_labels = [
            ([suggestion.uri for suggestion in ranking], segment.confirmed)
            for recording, rankings in zip(
                self.validation_recordings, model.label(self.validation_recordings), strict=True
            )
            for segment, ranking in zip(recording.segments, rankings, strict=True)
            if is_scorable(segment)
        ]
        return metrics.compute_precisions(predictions_and_labels, model.terms, self.facet_limits)


def compare_precisions(
    new_precisions: PrecisionsByFacet, old_precisions: PrecisionsByFacet, *, is_user_requested: bool
) -> tuple[float, bool]:
    """Return the mean paired difference (new minus old), and whether the new model is rejected.

    It is rejected if the 95% interval is below zero or, unless `is_user_requested`, if the mean loss
    exceeds `PRECISION_LOSS_TOLERANCE`: an automatic run can wait for more data.
    """
    from classify import metrics

    deltas = [
        after - before
        for facet in new_precisions
        for after, before in zip(new_precisions[facet], old_precisions[facet], strict=True)
    ]
    interval = metrics.bootstrap_mean(deltas)
    return interval.mean, interval.high < 0 or (
        not is_user_requested and interval.mean < -PRECISION_LOSS_TOLERANCE
    )


def build_curve_point(
    training_recordings: Sequence[classify.Recording], precisions: PrecisionsByFacet
) -> dict[str, Any]:
    """Return one element of `TrainedModel.learning_curve`."""
    from classify import metrics

    facets = {
        # These keys are stored, so they do not follow the field names of `Interval`.
        facet: dict(zip(("mean", "low", "high", "segments"), metrics.bootstrap_mean(values), strict=True))
        for facet, values in precisions.items()
        if len(values) >= MIN_VALIDATION_SEGMENTS
    }
    return {"learned": len(get_labelled_segments(training_recordings)), "facets": facets}
