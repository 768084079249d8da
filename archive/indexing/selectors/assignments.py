"""Segments and their assigned terms, filtered by the viewer's permissions."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import F
from django.shortcuts import get_object_or_404

from archive.accounts.models import Viewer
from archive.indexing.models import Assignment
from archive.recordings.models import Permission, Segment, build_permission_filter
from archive.recordings.redaction import redact_segments


class AssignedTerm(NamedTuple):
    term_id: int
    uri: str
    label: str
    facet: str
    score: float | None
    status: str


def get_assigned_terms(viewer: Viewer, **segment_filters: object) -> dict[int, list[AssignedTerm]]:
    """Return the terms visible to `viewer`, by segment id, in one query.

    `segment_filters` are `Assignment` lookups, such as `segment__in=ids` or `segment__recording=recording`.
    """
    assignments = Assignment.objects.visible_to(viewer).filter(**segment_filters)
    ordered_assignments = assignments.order_by(
        "term__facet", "status", F("score").desc(nulls_first=True), "pk"
    )
    terms_by_segment: dict[int, list[AssignedTerm]] = defaultdict(list)
    fields = ("term", "term__uri", "term__label", "term__facet__slug", "score", "status")
    for segment_id, *values in ordered_assignments.values_list("segment", *fields):
        terms_by_segment[segment_id].append(AssignedTerm._make(values))
    return terms_by_segment


def get_segment_or_404(viewer: Viewer, pk: int, permission: Permission = Permission.READ) -> Segment:
    """Return the segment, as a redacted copy unless `viewer` may edit its recording."""
    visible_segments = Segment.objects.filter(build_permission_filter(viewer, permission))
    segment = get_object_or_404(visible_segments.select_related("recording"), pk=pk)
    return segment if permission is Permission.EDIT else redact_segments(viewer, [segment])[0]
