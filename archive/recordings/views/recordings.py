"""Pages that list recordings, edit their metadata and access, apply bulk changes and edit collections."""

from collections.abc import Callable, Container
from datetime import timedelta
from http import HTTPStatus
from typing import Any, TypeVar

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from archive.accounts.models import AuditLogEntry, Role, has_role
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.exceptions import ConflictError
from archive.core.http import get_next_url, get_selected_ids, report_errors_as_messages
from archive.jobs import job_types
from archive.recordings import forms
from archive.recordings.filters import RecordingFilter
from archive.recordings.locking import FieldConflictError
from archive.recordings.models import BulkChange, Collection, Permission, Recording, Restriction
from archive.recordings.redaction import redact_recordings
from archive.recordings.selectors import get_recording_or_404, list_redacted_collections, load_passage_texts
from archive.recordings.services import bulk_changes, metadata, restrictions

FormT = TypeVar("FormT", bound=forms.RevisionForm)

PAGE_SIZE = 50
UNDO_SHORTCUT_DURATION = timedelta(hours=1)  # Older changes are undone from the page that lists them.
BULK_FIELD_ID_FORMAT = "bulk_%s"


def process_form(
    request: HttpRequest,
    build_form: Callable[[Any], FormT],
    save_form: Callable[[FormT], HttpResponse],
    render_page: Callable[[FormT], HttpResponse],
) -> HttpResponse:
    """Save a valid form, or render it with its errors and the submitted values.

    `build_form(data)` must reload its instance, because validation assigns to the instance.
    """
    form = build_form(request.POST if request.method == "POST" else None)
    status = HTTPStatus.OK
    if form.is_valid():
        try:
            return save_form(form)
        except FieldConflictError as conflict:
            form, status = form.rebase_onto(build_form(None), conflict), HTTPStatus.CONFLICT
        except ConflictError as conflict:
            form.add_error(None, str(conflict))
            status = HTTPStatus.CONFLICT
        except ValidationError as error:
            form.add_error(None, error)
    response = render_page(form)
    response.status_code = status
    return response


@require_role(Role.INDEXER)
def edit_description(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)

    def build_form(data: Any) -> forms.DescriptionForm:
        return forms.DescriptionForm(
            data, instance=get_recording_or_404(request.user, pk, Permission.EDIT), user=request.user
        )

    def save_form(form: forms.DescriptionForm) -> HttpResponse:
        changes = metadata.update_recording(recording, request.user, **form.get_changes())
        if "assignee" in changes and "assignee" not in form.changed_data:
            messages.warning(request, "The assignee was removed: they do not index the new collection.")
        return redirect(recording)

    def render_page(form: forms.DescriptionForm) -> HttpResponse:
        return render(request, "recordings/edit.html", {"form": form, "recording": recording})

    return process_form(request, build_form, save_form, render_page)


@require_role(Role.ARCHIVIST)
def edit_access(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)

    def build_form(data: Any) -> forms.AccessForm:
        return forms.AccessForm(data, instance=get_recording_or_404(request.user, pk, Permission.EDIT))

    def save_form(form: forms.AccessForm) -> HttpResponse:
        changes = metadata.update_recording(recording, request.user, **form.get_changes())
        name = form.cleaned_data["phrase"]
        if changes or "show_suggestions" in form.changed_data:
            messages.success(request, "Visibility saved.")
        elif not name:
            messages.info(request, "Nothing was changed.")
        if name:
            messages.warning(request, "The name is not restricted yet. Check the matches, then confirm.")
            return redirect(reverse("name-restrictions", query={"name": name, "recording": pk}))
        return redirect("recording-access", pk)

    return process_form(
        request, build_form, save_form, lambda form: render_access_page(request, recording, form)
    )


def render_access_page(request: HttpRequest, recording: Recording, form: forms.AccessForm) -> HttpResponse:
    passages = list(recording.restrictions.filter(name_restriction=None))
    match_counts = dict(
        recording.restrictions.order_by().values_list("name_restriction").annotate(Count("pk"))
    )
    context = {
        "recording": recording,
        "form": form,
        "name_rules": [
            (rule, match_counts.get(rule.pk, 0)) for rule in restrictions.list_applicable_rules(recording)
        ],
        "restrictions": list(zip(passages, load_passage_texts(recording, passages), strict=True)),
        "audit_entries": AuditLogEntry.objects.filter(subject=metadata.get_audit_subject(recording))[:20],
    }
    return render(request, "recordings/access.html", context)


@require_role(Role.ARCHIVIST)
def edit_collection(request: AuthenticatedRequest, pk: int | None = None) -> HttpResponse:
    def load_collection() -> Collection:
        return Collection() if pk is None else get_object_or_404(Collection, pk=pk)

    collection = load_collection()

    def save_form(form: forms.CollectionForm) -> HttpResponse:
        metadata.save_collection(collection, request.user, **form.get_changes())
        return redirect(reverse("recordings", query={"collection": collection.pk}))

    def render_page(form: forms.CollectionForm) -> HttpResponse:
        return render(request, "recordings/collection.html", {"form": form, "collection": collection})

    return process_form(
        request, lambda data: forms.CollectionForm(data, instance=load_collection()), save_form, render_page
    )


@require_safe
def list_recordings(request: HttpRequest) -> HttpResponse:
    return render_list(request, forms.BulkChangeForm(auto_id=BULK_FIELD_ID_FORMAT))


def render_list(
    request: HttpRequest, bulk_form: forms.BulkChangeForm, selected_ids: Container[int] = ()
) -> HttpResponse:
    filterset = RecordingFilter(request.GET, request.user)
    page = Paginator(filterset.get_recordings(), PAGE_SIZE).get_page(request.GET.get("page"))
    collections = {collection.pk: collection for collection in list_redacted_collections(request.user)}
    form = filterset.form
    form.fields["collection"].widget.choices = [
        ("", form.fields["collection"].empty_label),
        *((pk, collection.name) for pk, collection in collections.items()),
    ]
    filtered_collection = form.cleaned_data.get("collection")
    context: dict[str, Any] = {
        "form": form,
        "page": page,
        "rows": [(row, collections.get(row.collection_id)) for row in redact_recordings(request.user, page)],
        "collection": filtered_collection and collections.get(filtered_collection.pk),
        "list_url": reverse("recordings", query=request.GET),
    }
    if has_role(request.user, Role.ARCHIVIST):
        unanchored_ids = Restriction.objects.filter(is_unanchored=True).values("recording")
        context |= {
            "bulk_form": bulk_form,
            "selected_ids": selected_ids,
            "last_bulk_change": BulkChange.objects.filter(
                user=request.user.pk, undone_at=None, created_at__gt=timezone.now() - UNDO_SHORTCUT_DURATION
            ).first(),
            "recordings_due_for_review": Recording.objects.filter(
                sealed=True, sealed_until__lte=timezone.localdate()
            ),
            "unanchored_recordings": Recording.objects.filter(pk__in=unanchored_ids),
        }
    if has_role(request.user, Role.ADMIN):
        context["job_types"] = job_types.list_manual_job_types()
    status = HTTPStatus.BAD_REQUEST if bulk_form.errors else HTTPStatus.OK
    return render(request, "recordings/list.html", context, status=status)


@require_role(Role.ARCHIVIST)
def change_recordings(request: AuthenticatedRequest) -> HttpResponse:
    """Preview a bulk change, or apply it if the request has `confirm` and the previewed `revisions`."""
    list_url = reverse("recordings", query=request.GET)
    if request.method != "POST":
        return redirect(list_url)
    form = forms.BulkChangeForm(request.POST, auto_id=BULK_FIELD_ID_FORMAT)
    selection = forms.SelectionForm(request.POST)
    revisions = selection.cleaned_data["revisions"] if selection.is_valid() else {}
    selected_ids = set(revisions or get_selected_ids(request, "recordings"))
    if "all" in request.POST:
        recordings = RecordingFilter(request.GET, request.user).get_recordings()
    else:
        recordings = Recording.objects.filter(pk__in=selected_ids).select_related("collection", "assignee")
    if not recordings.exists():
        form.add_error(None, "Select the recordings to change.")
    if not form.is_valid() or "back" in request.POST:
        return render_list(request, form, selected_ids)
    context: dict[str, Any] = {"form": form}
    try:
        if "confirm" in request.POST and revisions:
            try:
                change = bulk_changes.apply_bulk_change(
                    revisions, request.user, revisions=revisions, **form.get_changes()
                )
                report_bulk_change(request, change)
                return redirect(list_url)
            except FieldConflictError as conflict:
                context["conflict"] = conflict
        plan = bulk_changes.plan_bulk_change(recordings, **form.get_changes())
    except ValidationError as error:
        form.add_error(None, error.messages)
        return render_list(request, form, selected_ids)
    context |= {
        "plan": plan,
        "selection": forms.SelectionForm(initial={"revisions": plan.revisions}),
        "changed_sample": list(plan.changes)[:PAGE_SIZE],
        "omitted_count": max(plan.recording_count - PAGE_SIZE, 0),
    }
    status = HTTPStatus.CONFLICT if "conflict" in context else HTTPStatus.OK
    return render(request, "recordings/bulk_confirm.html", context, status=status)


def report_bulk_change(request: HttpRequest, change: BulkChange | None) -> None:
    if change is None:
        messages.info(request, "Nothing was changed: the recordings already have those values.")
    else:
        messages.success(request, f"Changed {change.target_summary}.")


@require_role(Role.ARCHIVIST)
@require_safe
def list_bulk_changes(request: AuthenticatedRequest) -> HttpResponse:
    page = Paginator(BulkChange.objects.select_related("user"), PAGE_SIZE).get_page(request.GET.get("page"))
    return render(request, "recordings/bulk_changes.html", {"page": page})


@require_role(Role.ARCHIVIST)
@require_POST
def undo_bulk_change(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_errors_as_messages(request):
        bulk_changes.undo_bulk_change(get_object_or_404(BulkChange, pk=pk), request.user)
        messages.success(request, f"Bulk change {pk} is undone.")
    return redirect(get_next_url(request, "bulk-changes"))
