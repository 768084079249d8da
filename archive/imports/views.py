"""Pages for import batches, a recording's files and its deletion."""

from urllib.parse import urlencode

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from archive.accounts.models import Role, Viewer
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.exceptions import ConflictError
from archive.core.http import SANDBOX_HEADERS, report_errors_as_messages, validate_form
from archive.exports.forms import ExportForm
from archive.imports import forms, selectors
from archive.imports.models import ImportBatch
from archive.imports.services import batches, deletion, media, speech
from archive.jobs.job_types import JobType
from archive.jobs.models import Job
from archive.jobs.views import get_worker_context
from archive.recordings.models import Collection, MediaPart, Permission
from archive.recordings.selectors import get_recording_or_404
from archive.recordings.services.deletion import is_collection_deleted_with

BATCH_PAGE_SIZE = 20
REPORT_PAGE_SIZE = 200


@require_role(Role.ARCHIVIST)
def list_batches(request: AuthenticatedRequest) -> HttpResponse:
    form = forms.UploadForm(request.POST, request.FILES) if request.method == "POST" else forms.UploadForm()
    if form.is_valid():
        batch = batches.submit_batch(
            form.get_uploaded_files(),
            request.user,
            request.POST.getlist("paths"),
            dry_run="import" not in request.POST,
            token=form.cleaned_data["token"],
            **form.get_options(),
        )
        return redirect(batch)
    all_batches = selectors.annotate_counts(ImportBatch.objects.select_related("user", "job"))
    context = {
        "form": form,
        "max_file_count": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        "export_form": ExportForm(auto_id="export_%s"),
        "collections": Collection.objects.all(),
        "page": Paginator(all_batches, BATCH_PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "imports/batch_list.html", context)


@require_role(Role.ARCHIVIST)
def show_batch(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    if request.method == "POST" and not ImportBatch.objects.filter(pk=pk).exists():
        messages.error(request, "This batch has been discarded.")
        return redirect("imports")
    batch = get_object_or_404(ImportBatch.objects.select_related("job", "user"), pk=pk)
    if batch.is_busy:
        if request.method == "POST":
            messages.error(request, "This batch is still being processed, so nothing was changed.")
            return redirect(batch)
        return render(
            request, "imports/batch_detail.html", {"batch": batch, "job": batch.job} | get_worker_context()
        )
    page = Paginator(selectors.list_results(batch), REPORT_PAGE_SIZE).get_page(request.GET.get("page"))
    form = forms.DraftForm(
        request.POST or None,
        instance=batch,
        columns=batches.get_column_mapping(batch),
        visible_uploads=[result.upload for result in page],
    )
    status = 200
    if form.is_valid():
        try:
            return submit_draft(request, batch, form)
        except ConflictError as conflict:
            messages.error(request, str(conflict))
            if not ImportBatch.objects.filter(pk=pk, state=ImportBatch.State.DRAFT).exists():
                return redirect(batch)
            status = 409  # The form is shown again with the submitted values, and with the current revision.
    if batch.is_draft and batch.is_replacement:
        context: dict[str, object] = {
            "batch": batch,
            "recording": batches.get_replacement_target(batch),
            "warning": batches.get_replacement_warning(batch),
        }
        return render(request, "imports/confirm_replacement.html", context, status=status)
    for result in page:
        result.upload.accession = request.POST.get(f"pair-{result.upload_id}", result.upload.accession)

    context = {
        "batch": batch,
        "form": form,
        "is_stale": status == 409,
        "counts": selectors.count_results(batch),
        "page": page,
        "pairable_upload_ids": selectors.find_pairable_upload_ids(batch, page),
        "collections": Collection.objects.all(),
    }
    return render(request, "imports/batch_detail.html", context, status=status)


def submit_draft(request: AuthenticatedRequest, batch: ImportBatch, form: forms.DraftForm) -> HttpResponse:
    """Save `form`, then change page, check again or import, depending on the submit button."""
    if page_number := request.POST.get("page"):
        batches.update_draft(batch, **form.get_options())
        return redirect(f"{batch.get_absolute_url()}?{urlencode({'page': page_number})}")
    batches.start_batch(batch, dry_run="import" not in request.POST, **form.get_options())
    return redirect(batch)


def get_posted_revision(request: HttpRequest) -> int | None:
    revision: int | None = validate_form(forms.RevisionForm(request.POST))["revision"]
    return revision


@require_role(Role.ARCHIVIST)
@require_POST
def discard_batch(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    if not (batch := ImportBatch.objects.filter(pk=pk).first()):  # A repeated request.
        return redirect("imports")
    recording = batches.get_replacement_target(batch) if batch.is_replacement else None
    with report_errors_as_messages(request):
        batches.discard_batch(batch)
    return redirect("recording-files", recording.pk) if recording else redirect("imports")


@require_role(Role.ARCHIVIST)
@require_POST
def undo_batch(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    batch = get_object_or_404(ImportBatch, pk=pk)
    with report_errors_as_messages(request):
        batches.undo_batch(batch, request.user, revision=get_posted_revision(request))
    return redirect(batch)


@require_role(Role.INDEXER)
@require_safe
def list_recording_files(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)
    speech_job = Job.objects.filter(kind__in=[JobType.TRANSCRIBE, JobType.ALIGN], tasks__item=pk).first()
    context = {
        "recording": recording,
        "source_files": selectors.list_source_files(request.user).filter(recording=recording),
        "parts": recording.parts.all(),
        "upload_form": forms.FileForm(initial={"revision": recording.revision}),
        "link_form": forms.LinkForm(),
        "required_job_type": speech.get_required_job_type(recording),
        "installation_error": "" if speech.is_installed() else speech.NOT_INSTALLED_MESSAGE,
        "job": speech_job,
        "failed_task": speech_job and speech_job.failed_tasks.filter(item=pk).first(),
    }
    return render(request, "imports/recording_files.html", context | get_worker_context())


@require_role(Role.ARCHIVIST)
@require_POST
def add_file(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)
    with report_errors_as_messages(request):
        data = validate_form(forms.FileForm(request.POST, request.FILES))
        batch = batches.create_replacement_batch(
            data["file"], request.user, recording, revision=data["revision"]
        )
        if not batches.get_replacement_warning(batch):  # Otherwise the draft's page asks for confirmation.
            batches.import_synchronously(batch)
        return redirect(batch)
    return redirect("recording-files", pk)


@require_role(Role.ARCHIVIST)
@require_POST
def link_media(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)
    with report_errors_as_messages(request):
        data = validate_form(forms.LinkForm(request.POST))
        duration = data["minutes"] and data["minutes"] * 60
        media.link_media_url(recording, data["url"], video=data["video"], duration=duration)
    return redirect("recording-files", pk)


@require_role(Role.ARCHIVIST)
@require_POST
def remove_media(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    part = get_object_or_404(MediaPart, pk=pk)
    with report_errors_as_messages(request):
        media.remove_media(part, expected_revision=get_posted_revision(request))
    return redirect("recording-files", part.recording_id)


@require_role(Role.ARCHIVIST)
@require_POST
def start_speech_recognition(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)
    with report_errors_as_messages(request):
        speech.enqueue_speech_job(recording, request.user)
    return redirect("recording-files", pk)


@require_role(Role.ARCHIVIST)
def delete_recording(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)
    if request.method != "POST":
        context = {
            "recording": recording,
            "shared_files": deletion.list_shared_files(recording, preview=True),
            "deletes_collection": is_collection_deleted_with(recording),
        }
        return render(request, "imports/confirm_deletion.html", context)
    if request.POST.get("accession", "").strip() != recording.accession.strip():
        messages.error(request, "That is not this recording's accession number, so nothing was deleted.")
        return redirect("withdraw", pk)
    with report_errors_as_messages(request):
        deletion.delete_recording(recording, request.user)
        messages.success(request, "The recording is deleted.")
        return redirect("recordings")
    return redirect("withdraw", pk)


@require_role(Role.INDEXER)
@require_safe
def download_source_file(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    return build_source_file_response(request.user, pk)


def build_source_file_response(viewer: Viewer, pk: int) -> FileResponse:
    source_file = get_object_or_404(selectors.list_source_files(viewer), pk=pk)
    try:
        stream = source_file.file.open("rb")
    except (FileNotFoundError, ValueError):  # ValueError: the row has no file.
        raise Http404(
            "This file also contained a recording that has been deleted, so it was removed."
        ) from None
    return FileResponse(
        stream,
        as_attachment=True,
        filename=source_file.download_name,
        content_type="application/octet-stream",
        headers=SANDBOX_HEADERS,
    )
