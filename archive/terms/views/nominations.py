"""Pages for nominating, approving and declining terms."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from archive.accounts.models import Role
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.http import report_errors_as_messages
from archive.indexing.models import Nomination
from archive.indexing.selectors.assignments import get_segment_or_404
from archive.jobs.job_types import JobType
from archive.jobs.models import Job
from archive.jobs.services import ensure_queued
from archive.recordings.models import Permission
from archive.terms import forms
from archive.terms.services import nominations
from archive.terms.views.helpers import submit_form


@require_role(Role.INDEXER)
@require_safe
def nomination_list(request: AuthenticatedRequest) -> HttpResponse:
    visible_nominations = Nomination.objects.visible_to(request.user).select_related(
        "user", "facet", "term", "segment"
    )
    if request.user.is_archivist:
        visible_nominations = visible_nominations.filter(outcome=Nomination.Outcome.PENDING)
    context = {
        "page": Paginator(visible_nominations, 50).get_page(request.GET.get("page")),
        "is_proposing": Job.objects.filter_active().filter(kind=JobType.PROPOSE).exists(),
    }
    return render(request, "terms/nomination_list.html", context)


@require_role(Role.INDEXER)
def create_nomination(request: AuthenticatedRequest) -> HttpResponse:
    pk = request.GET.get("segment", "")[:18]
    segment = get_segment_or_404(request.user, int(pk), Permission.EDIT) if pk.isdecimal() else None
    form = forms.NominationForm(request.POST or None, initial={"label": request.GET.get("label", "")})
    if nomination := submit_form(
        form, lambda: nominations.create_nomination(request.user, segment=segment, **form.cleaned_data)
    ):
        messages.success(request, f"Nominated “{nomination}” for an archivist’s approval.")
        return redirect(segment or "nominations")
    return render(request, "terms/nomination_form.html", {"form": form, "segment": segment})


@require_role(Role.ARCHIVIST)
def approve_nomination(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    nomination = get_object_or_404(Nomination, pk=pk)
    form = forms.ApprovalForm(
        request.POST or None, initial={"label": nomination.label, "facet": nomination.facet}
    )
    if term := submit_form(
        form, lambda: nominations.approve_nomination(nomination, request.user, **form.cleaned_data)
    ):
        visibility = " Only staff see it, until a public recording uses it." if term.unlisted else ""
        messages.success(request, f"“{term}” is in the thesaurus.{visibility}")
        return redirect("nominations")
    return render(request, "terms/nomination_approve.html", {"form": form, "nomination": nomination})


@require_role(Role.ARCHIVIST)
@require_POST
def decline_nomination(request: HttpRequest, pk: int) -> HttpResponse:
    with report_errors_as_messages(request):
        nominations.decline_nomination(nomination := get_object_or_404(Nomination, pk=pk))
        messages.success(request, f"Declined “{nomination}”.")
    return redirect("nominations")


@require_role(Role.ARCHIVIST)
@require_POST
def start_proposal_job(request: HttpRequest) -> HttpResponse:
    ensure_queued(JobType.PROPOSE)
    return redirect("nominations")
