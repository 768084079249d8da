"""Quality metrics for suggestions, computed from the archive's own review decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from archive.indexing.ml import datasets, retraining
from archive.indexing.models import Assignment, AssignmentStatus, TrainedModel
from archive.recordings.models import Segment
from archive.thesaurus.models import Facet, Term

MIN_DECISIONS_FOR_RATE = 20
MAX_REJECTED_TERMS = 10


@dataclass(frozen=True)
class CurvePoint:
    """A learning curve point: mean clipped R-precision and its 95% confidence interval."""

    training_segment_count: int
    mean: float
    low: float
    high: float
    validation_segment_count: int


@dataclass(frozen=True)
class AcceptanceStats:
    """Counts over the suggestions that have been confirmed or rejected."""

    accepted_count: int
    decided_count: int

    @property
    def rate(self) -> float | None:
        if self.decided_count < MIN_DECISIONS_FOR_RATE:
            return None
        return self.accepted_count / self.decided_count


@dataclass(frozen=True)
class FacetQuality:
    facet: str
    name: str
    acceptance: AcceptanceStats
    curve: list[CurvePoint]

    @property
    def precision(self) -> CurvePoint | None:
        return self.curve[-1] if self.curve else None


@dataclass(frozen=True)
class RejectedTerm:
    term: Term
    rejected_count: int
    decided_count: int


@dataclass(frozen=True)
class CoverageStats:
    """Counts of story segments, and of terms that are not retired."""

    segment_count: int
    labelled_segment_count: int  # With a confirmed or suggested term.
    confirmed_segment_count: int
    reviewed_segment_count: int
    term_count: int
    confirmed_term_count: int


@dataclass(frozen=True)
class QualityReport:
    acceptance: AcceptanceStats
    facets: list[FacetQuality]
    most_rejected: list[RejectedTerm]
    coverage: CoverageStats
    decisions_until_training: int


class TermDecisionCounts(NamedTuple):
    term_id: int
    facet_id: int
    accepted_count: int
    decided_count: int


def build_quality_report() -> QualityReport:
    rows = count_decisions_by_term()
    curve = TrainedModel.objects.active().values_list("learning_curve", flat=True).first() or []
    facets = [
        FacetQuality(
            facet.slug,
            facet.name,
            sum_acceptance([row for row in rows if row.facet_id == facet.pk]),
            get_curve_points(curve, facet.slug),
        )
        for facet in Facet.objects.filter(Exists(Term.objects.filter(facet=OuterRef("pk"))))
    ]
    return QualityReport(
        sum_acceptance(rows),
        facets,
        get_most_rejected_terms(rows),
        compute_coverage(),
        retraining.count_decisions_until_training(),
    )


def count_decisions_by_term() -> list[TermDecisionCounts]:
    """Count the decided suggestions. A manually added term has no score, and is excluded."""
    decisions = get_assignments_by_status(*datasets.DECISION_STATUSES).filter(score__isnull=False)
    rows = decisions.values_list("term", "term__facet").annotate(
        accepted_count=Count("pk", filter=Q(status=AssignmentStatus.CONFIRMED)), decided_count=Count("pk")
    )
    return [TermDecisionCounts._make(row) for row in rows]


def sum_acceptance(rows: Sequence[TermDecisionCounts]) -> AcceptanceStats:
    return AcceptanceStats(sum(row.accepted_count for row in rows), sum(row.decided_count for row in rows))


def get_most_rejected_terms(rows: Sequence[TermDecisionCounts]) -> list[RejectedTerm]:
    """Return up to `MAX_REJECTED_TERMS` terms by descending rejection count, then by rejection rate."""
    top_rows = sorted(
        (row for row in rows if row.accepted_count < row.decided_count),
        key=lambda row: (row.accepted_count - row.decided_count, row.decided_count, row.term_id),
    )[:MAX_REJECTED_TERMS]
    terms = Term.objects.in_bulk([row.term_id for row in top_rows])
    return [
        RejectedTerm(terms[row.term_id], row.decided_count - row.accepted_count, row.decided_count)
        for row in top_rows
    ]


def get_curve_points(curve: list[dict[str, Any]], facet: str) -> list[CurvePoint]:
    """Return the points for the facet slug `facet` in a stored `TrainedModel.learning_curve`."""
    return [
        CurvePoint(point["learned"], stats["mean"], stats["low"], stats["high"], stats["segments"])
        for point in curve
        if (stats := point["facets"].get(facet))
    ]


def get_assignments_by_status(*statuses: str, **term_filters: bool) -> QuerySet[Assignment]:
    """Return the assignments with one of `statuses` whose term matches `term_filters`.

    The term subquery, even unfiltered, lets the database use the (term, status) index.
    """
    return Assignment.objects.filter(term__in=Term.objects.filter(**term_filters), status__in=statuses)


def compute_coverage() -> CoverageStats:
    stories = Segment.objects.filter(is_story=True)
    segment_assignments = Assignment.objects.filter(segment=OuterRef("pk"))
    segment_counts = stories.aggregate(
        segment_count=Count("pk"),
        labelled_segment_count=Count("pk", filter=Q(Exists(segment_assignments))),
        reviewed_segment_count=Count("pk", filter=Q(reviewed=True)),
    )
    # Inactive assignments are rare, so it is faster to subtract the segments that have only those.
    inactive_segment_ids = (
        get_assignments_by_status(AssignmentStatus.REJECTED)
        .values("segment")
        .union(
            get_assignments_by_status(AssignmentStatus.SUGGESTED, barred=True).values("segment"),
            get_assignments_by_status(AssignmentStatus.SUGGESTED, withdrawn=True).values("segment"),
        )
    )
    unlabelled_stories = stories.filter(~Exists(segment_assignments.active()), pk__in=inactive_segment_ids)
    segment_counts["labelled_segment_count"] -= unlabelled_stories.count()
    confirmed_segment_ids = get_assignments_by_status(AssignmentStatus.CONFIRMED).values("segment")
    segment_counts["confirmed_segment_count"] = stories.filter(pk__in=confirmed_segment_ids).count()
    is_confirmed = Exists(Assignment.objects.filter(term=OuterRef("pk"), status=AssignmentStatus.CONFIRMED))
    term_counts = Term.objects.filter(withdrawn=False).aggregate(
        term_count=Count("pk"), confirmed_term_count=Count("pk", filter=Q(is_confirmed))
    )
    return CoverageStats(**segment_counts, **term_counts)
