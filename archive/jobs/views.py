"""Admin pages for starting, monitoring, cancelling and scheduling jobs."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from archive.accounts.models import Role
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.http import get_next_url, get_selected_ids
from archive.jobs import services
from archive.jobs.forms import JobForm, ScheduleForm
from archive.jobs.models import Job, Queue, Schedule, Worker


def get_worker_context() -> dict[str, object]:
    workers = list(Worker.objects.filter_alive())
    return {
        "workers": workers,
        "unserved_queues": [
            queue for queue in Queue.values if not any(worker.queue in (queue, "") for worker in workers)
        ],
        "last_heartbeat_at": Worker.objects.aggregate(latest=Max("last_heartbeat_at"))["latest"],
    }


@require_role(Role.ADMIN)
def job_list(request: AuthenticatedRequest) -> HttpResponse:
    form = JobForm(request.POST or None)
    if form.is_valid():
        # The recording list also posts here, with the selected recordings.
        selected_ids = get_selected_ids(request, "recordings")
        if selected_ids or "selection" not in request.POST:
            scope: dict[str, Any] = (
                {"recordings": selected_ids}
                if selected_ids
                else {"collection": form.cleaned_data["collection"]}
            )
            return redirect(services.start_job(form.cleaned_data["kind"], **scope, user=request.user))
        messages.error(request, "Select at least one recording.")
        return redirect(get_next_url(request, "recordings"))
    return render_job_list(request, form, ScheduleForm())


def render_job_list(request: HttpRequest, form: JobForm, schedule_form: ScheduleForm) -> HttpResponse:
    context = {
        "form": form,
        "page": Paginator(Job.objects.select_related("requested_by"), 25).get_page(request.GET.get("page")),
        "schedules": Schedule.objects.all(),
        "schedule_form": schedule_form,
    }
    return render(request, "jobs/job_list.html", context | get_worker_context())


@require_role(Role.ADMIN)
@require_safe
def job_detail(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    page = Paginator(job.failed_tasks, 100).get_page(request.GET.get("page"))
    return render(request, "jobs/job_detail.html", {"job": job, "page": page} | get_worker_context())


@require_role(Role.ADMIN)
@require_POST
def cancel_job(request: HttpRequest, pk: int) -> HttpResponse:
    services.cancel_job(job := get_object_or_404(Job, pk=pk))
    return redirect(job)


@require_role(Role.ADMIN)
@require_POST
def retry_job(request: HttpRequest, pk: int) -> HttpResponse:
    services.retry_job(job := get_object_or_404(Job, pk=pk))
    return redirect(job)


@require_role(Role.ADMIN)
@require_POST
def create_schedule(request: HttpRequest) -> HttpResponse:
    form = ScheduleForm(request.POST)
    if not form.is_valid():
        messages.error(request, "The job was not scheduled. Correct the form under Recurring jobs.")
        return render_job_list(request, JobForm(), form)
    messages.success(request, f"Scheduled {form.save()}.")
    return redirect("jobs")


@require_role(Role.ADMIN)
@require_POST
def delete_schedule(request: HttpRequest, pk: int) -> HttpResponse:
    get_object_or_404(Schedule, pk=pk).delete()
    return redirect("jobs")
