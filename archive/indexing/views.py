"""The review queue, history and quality pages, and the form endpoints for review actions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from itertools import chain
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from archive.accounts.models import Role
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.http import (
    View,
    get_next_url,
    get_validated_data,
    is_script_request,
    report_errors_as_messages,
)
from archive.indexing.api import serializers
from archive.indexing.forms import QueueFilterForm
from archive.indexing.ml import evaluation, training
from archive.indexing.models import Assignment, AssignmentStatus, ReviewAction, TrainedModel
from archive.indexing.selectors import review_queue
from archive.indexing.selectors.assignments import get_segment_or_404
from archive.indexing.selectors.quality import MIN_DECISIONS_FOR_RATE, CurvePoint, build_quality_report
from archive.indexing.services import decisions
from archive.indexing.services.undo import undo_action
from archive.jobs.models import Job
from archive.recordings.models import Permission, Segment
from archive.recordings.selectors import get_recording_or_404
from archive.thesaurus.forms import TermField
from archive.thesaurus.models import Term

SEGMENTS_PER_PAGE = 10
SUGGESTIONS_PER_PAGE = 25
ACTIONS_PER_PAGE = 50
RECENT_MODEL_COUNT = 8
PLOT_LEFT, PLOT_RIGHT, PLOT_TOP, PLOT_BOTTOM = 36, 330, 10, 170


def review_form_view(handler: Callable[..., str]) -> View:
    """Wrap `handler`, which returns a success message, as a POST view that redirects to `next`."""

    @require_role(Role.INDEXER)
    @require_POST
    @wraps(handler)
    def handle_form(request: AuthenticatedRequest, **route_kwargs: int) -> HttpResponse:
        with report_errors_as_messages(request):
            messages.success(request, handler(request, **route_kwargs))
        return redirect(get_next_url(request, "changes"))

    return handle_form


def format_undo_message(description: str) -> str:
    return format_html('{}. <a href="{}?mine=1">Undo…</a>', description, reverse("changes"))


@review_form_view
def decide_term(request: AuthenticatedRequest, pk: int) -> str:
    segment = get_segment_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.DecisionSerializer(data=request.POST))
    return format_undo_message(decisions.decide_term(segment, user=request.user, **fields).description)


@review_form_view
def complete_review(request: AuthenticatedRequest, pk: int) -> str:
    segment = get_segment_or_404(request.user, pk, Permission.EDIT)
    fields = get_validated_data(serializers.CompletionSerializer(data=request.POST))
    fields.setdefault("terms", ())
    return format_undo_message(decisions.complete_review(segment, request.user, **fields).description)


@review_form_view
def decide_in_bulk(request: AuthenticatedRequest) -> str:
    serializer = serializers.BulkDecisionSerializer(data=request.POST)
    status = get_validated_data(serializer)["status"]
    decision_count, _ = decisions.decide_in_bulk(serializer.get_assignments(), status, request.user)
    return format_undo_message(
        f"{status.capitalize()} {decision_count:,} suggestion{pluralize(decision_count)}"
    )


@review_form_view
def undo_review_action(request: AuthenticatedRequest, pk: int) -> str:
    action = get_object_or_404(ReviewAction.objects.visible_to(request.user), pk=pk)
    decision_count = undo_action(action, request.user)
    if ReviewAction.objects.filter(batch=action.batch).count() > 1:
        return f"Undone: {decision_count:,} decision{pluralize(decision_count)} of a bulk action."
    return f"Undone: {action}."


@require_role(Role.INDEXER)
@require_safe
def show_history(request: AuthenticatedRequest, pk: int | None = None) -> HttpResponse:
    """List the review actions on recording `pk`, or on every recording that the user may edit."""
    recording = None if pk is None else get_recording_or_404(request.user, pk, Permission.EDIT)
    actions = recording.changes.all() if recording else ReviewAction.objects.visible_to(request.user)
    if "mine" in request.GET:
        actions = actions.filter(user=request.user)
    paginator = Paginator(actions.select_related("recording", "user", "undone_by"), ACTIONS_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    return render(request, "indexing/history.html", {"recording": recording, "page": page})


@never_cache  # The back button must not restore stale cards.
@require_role(Role.INDEXER)
@require_safe
def show_review_queue(request: AuthenticatedRequest) -> HttpResponse:
    form = QueueFilterForm(request.GET, request.user)
    form.full_clean()  # Invalid filters are reported, and the valid ones still apply.
    if term := form.cleaned_data.get("named") or form.cleaned_data.get("term"):
        return render_term_suggestions(request, form, term)
    entries = review_queue.get_queue_entries(form.get_scope(), form.cleaned_data.get("after"))
    segments = [entry.segment for entry in entries[: SEGMENTS_PER_PAGE + 1]]
    page_segments = segments[:SEGMENTS_PER_PAGE]
    context = {
        "form": form,
        "cards": list(build_cards(page_segments)),
        "last_segment": page_segments[-1] if len(segments) > len(page_segments) else None,
        "has_terms": bool(page_segments) or Term.objects.exists(),
    }
    return render(request, "indexing/review_queue.html", context)


def render_term_suggestions(request: HttpRequest, form: QueueFilterForm, term: Term) -> HttpResponse:
    suggestions = review_queue.get_term_suggestions(form.get_scope(), term)
    page = Paginator(suggestions, SUGGESTIONS_PER_PAGE).get_page(request.GET.get("page"))
    excerpts = review_queue.iter_excerpts([suggestion.segment for suggestion in page], term)
    context = {"form": form, "term": term, "page": page, "rows": list(zip(page, excerpts, strict=True))}
    return render(request, "indexing/term_suggestions.html", context)


def build_cards(segments: Sequence[Segment]) -> Iterator[dict[str, Any]]:
    turns_by_segment = review_queue.load_speaker_turns(segments)
    assignments_by_segment = get_card_assignments(segments)
    all_assignments = chain.from_iterable(assignments_by_segment.values())
    prefetch_related_objects([assignment.term for assignment in all_assignments], "labels")
    for segment in segments:
        assignments = assignments_by_segment[segment.pk]
        terms = [assignment.term for assignment in assignments]
        turns = review_queue.highlight_turns(turns_by_segment[segment.pk], terms, segment.recording.language)
        yield {"segment": segment, "turns": turns, "assignments": assignments}


def get_card_assignments(segments: Sequence[Segment]) -> dict[int, list[Assignment]]:
    """Return active and rejected assignments by segment id, in an order that is independent of status."""
    assignments = Assignment.objects.filter(segment__in=segments)
    listed_assignments = assignments.active() | assignments.filter(status=AssignmentStatus.REJECTED)
    assignments_by_segment = defaultdict(list)
    for assignment in listed_assignments.select_related("term__facet").order_by("term__facet", "pk"):
        assignments_by_segment[assignment.segment_id].append(assignment)
    return assignments_by_segment


@never_cache
@require_role(Role.INDEXER)
@require_safe
def show_card(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    """Render one card: as a fragment for review_queue.js, and otherwise as a whole page."""
    [card] = build_cards([get_segment_or_404(request.user, pk, Permission.EDIT)])
    if is_script_request(request):
        return render(request, "indexing/includes/card.html", {"card": card, "is_fragment": True})
    context = {"form": QueueFilterForm(request.GET, request.user), "cards": [card]}
    return render(request, "indexing/review_queue.html", context)


@review_form_view
def add_term(request: AuthenticatedRequest, pk: int) -> str:
    segment = get_segment_or_404(request.user, pk, Permission.EDIT)
    term = TermField().clean(request.POST.get("named"))
    assert term
    revision = forms.IntegerField(required=False, min_value=0).clean(request.POST.get("revision"))
    action = decisions.decide_term(segment, term, AssignmentStatus.CONFIRMED, request.user, revision=revision)
    return format_undo_message(action.description)


@require_role(Role.ARCHIVIST)
@require_safe
def show_quality(request: HttpRequest) -> HttpResponse:
    report = build_quality_report()
    recent_ids = TrainedModel.objects.values_list("pk", flat=True)[:RECENT_MODEL_COUNT]
    context = {
        "quality": report,
        "facets": [(facet, LearningCurvePlot(facet.curve)) for facet in report.facets if facet.curve],
        "models": TrainedModel.objects.filter(pk__in=list(recent_ids)) | TrainedModel.objects.available(),
        "active_job": Job.objects.filter_active().filter(kind__in=["train", "measure"]).first(),
        "min_decision_count": MIN_DECISIONS_FOR_RATE,
        "min_validation_segments": evaluation.MIN_VALIDATION_SEGMENTS,
        "min_training_segments": training.MIN_TRAINING_SEGMENTS,
    }
    return render(request, "indexing/quality.html", context)


@require_role(Role.ADMIN)
@require_POST
def activate_model(request: HttpRequest, pk: int) -> HttpResponse:
    model = get_object_or_404(TrainedModel, pk=pk)
    with report_errors_as_messages(request):
        training.roll_back_model(model)
        messages.success(request, f"{model} is active. The archive is being relabelled.")
    return redirect("quality")


@dataclass(frozen=True)
class LearningCurvePlot:
    """The SVG coordinates of a learning curve. `points` is sorted by training set size."""

    points: Sequence[CurvePoint]

    @property
    def max_segment_count(self) -> int:
        return self.points[-1].training_segment_count

    def scale_x(self, segment_count: int) -> int:
        return round(PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * segment_count / max(self.max_segment_count, 1))

    @staticmethod
    def scale_y(precision: float) -> int:
        return round(PLOT_BOTTOM - (PLOT_BOTTOM - PLOT_TOP) * precision)

    @property
    def markers(self) -> list[tuple[int, int, CurvePoint]]:
        return [
            (self.scale_x(point.training_segment_count), self.scale_y(point.mean), point)
            for point in self.points
        ]

    @property
    def confidence_band(self) -> list[tuple[int, int]]:
        upper_edge = [(x, self.scale_y(point.high)) for x, _, point in self.markers]
        lower_edge = [(x, self.scale_y(point.low)) for x, _, point in reversed(self.markers)]
        return upper_edge + lower_edge

    @property
    def y_ticks(self) -> list[tuple[int, float]]:
        return [(self.scale_y(precision), precision) for precision in (0, 0.25, 0.5, 0.75, 1)]

    @property
    def x_ticks(self) -> list[tuple[int, int]]:
        segment_counts = sorted({0, self.max_segment_count // 2, self.max_segment_count})
        return [(self.scale_x(segment_count), segment_count) for segment_count in segment_counts]
