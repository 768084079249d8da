"""Pages on which archivists create and remove passage restrictions, and manage name restrictions."""

from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST

from archive.accounts.models import Role
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.exceptions import ConflictError
from archive.core.http import get_next_url, report_errors_as_messages, validate_form
from archive.recordings.forms import NameExceptionForm, NameRestrictionForm, PseudonymForm, RestrictionForm
from archive.recordings.models import NameException, NameRestriction, Permission, Recording, Restriction
from archive.recordings.selectors import get_recording_or_404, load_passage_texts
from archive.recordings.services import restrictions

MATCHES_PER_PAGE = 100


@require_role(Role.ARCHIVIST)
@require_POST
def create_restriction(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recording = get_recording_or_404(request.user, pk, Permission.EDIT)
    with report_errors_as_messages(request):
        values = validate_form(RestrictionForm(request.POST))
        if values["phrase"]:
            rule = restrictions.create_name_restriction(
                values["phrase"], request.user, recording=recording, reason=values["reason"]
            )
            if restrictions.list_occurrences(rule):
                messages.success(request, "The name is restricted in this recording.")
            else:
                messages.warning(request, "The rule is saved, but it matches nothing. Check the spelling.")
        else:
            word_range = range(values["first_word"] or 0, values["end_word"])
            restrictions.create_restrictions(
                recording, request.user, [word_range], values["reason"], revision=values["revision"]
            )
            messages.success(request, "The passage is restricted.")
    # No fragment: the browser would scroll the message off screen.
    return redirect("recording-access", pk)


@require_role(Role.ARCHIVIST)
@require_http_methods(["GET", "HEAD", "POST"])
def remove_restriction(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    """GET shows the passage and asks for confirmation; POST removes the restriction."""
    restriction = get_object_or_404(Restriction, pk=pk)
    recording = restriction.recording
    if request.method == "POST":
        with report_errors_as_messages(request):
            restrictions.delete_restriction(restriction, request.user)
            messages.success(request, "The restriction is removed.")
        return redirect("recording-access", recording.pk)
    if restriction.name_restriction:
        return redirect(restriction.name_restriction)
    [text] = load_passage_texts(recording, [restriction])
    context = {"recording": recording, "restriction": restriction, "text": text}
    return render(request, "recordings/remove_restriction.html", context)


def build_match_context(request: HttpRequest, rule: NameRestriction) -> dict[str, Any]:
    occurrences = restrictions.list_occurrences(rule)
    return {
        "page": Paginator(occurrences, MATCHES_PER_PAGE).get_page(request.GET.get("page")),
        "recording_count": len({occurrence.recording.pk for occurrence in occurrences}),
        "exception_count": sum(occurrence.exception is not None for occurrence in occurrences),
    }


@require_role(Role.ARCHIVIST)
@require_http_methods(["GET", "HEAD", "POST"])
def list_name_restrictions(request: AuthenticatedRequest) -> HttpResponse:
    """List the rules. A GET with `name` previews a new rule, and a POST creates it."""
    data = (request.POST or request.GET).copy()
    recording_id = data.get("recording", "")
    recording = get_object_or_404(Recording, pk=recording_id) if recording_id.isdecimal() else None
    if "preview" in request.POST:
        fields = {name: data.get(name, "") for name in [*NameRestrictionForm.base_fields, "recording"]}
        return redirect(reverse("name-restrictions", query=fields, fragment="matches"))
    data.setdefault("scope", "recording" if recording else "")
    is_bound = request.method == "POST" or bool(data.get("name"))
    form = NameRestrictionForm(data if is_bound else None, initial=data.dict(), recording=recording)
    rules = NameRestriction.objects.select_related("recording", "collection")
    context: dict[str, Any] = {"form": form, "recording": recording, "rules": rules}
    if form.is_valid():
        try:
            if request.method == "POST":
                rule = restrictions.create_name_restriction(user=request.user, **form.get_rule_fields())
                messages.success(request, "The name is restricted.")
                return redirect(rule)
            restrictions.validate_rule(rule := NameRestriction(**form.get_rule_fields()))
            context |= build_match_context(request, rule)
        except ValidationError as error:
            form.add_error(None, error)
    return render(request, "recordings/name_restriction_list.html", context)


@require_role(Role.ARCHIVIST)
@require_http_methods(["GET", "HEAD", "POST"])
def show_name_restriction(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(NameRestriction, pk=pk)
    initial = {name: getattr(rule, name) for name in PseudonymForm.base_fields}
    form, status = PseudonymForm(request.POST or None, initial=initial), 200
    if form.is_valid():
        try:
            restrictions.update_name_restriction(rule, request.user, **form.cleaned_data)
            messages.success(request, "The name restriction is saved.")
            return redirect(rule)
        except ValidationError as error:
            form.add_error(None, error)
            rule.refresh_from_db()
        except ConflictError:
            form, status = PseudonymForm(request.POST.dict() | {"revision": rule.revision}), 409
            message = f"Another user changed this first; the pseudonym is now “{rule.pseudonym}”."
            form.add_error(None, f"{message} Save again to replace their change.")
    context = {"rule": rule, "form": form} | build_match_context(request, rule)
    return render(request, "recordings/name_restriction_detail.html", context, status=status)


@require_role(Role.ARCHIVIST)
@require_POST
def delete_name_restriction(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_errors_as_messages(request):
        if rule := NameRestriction.objects.filter(pk=pk).first():
            restrictions.delete_name_restriction(rule, request.user)
        messages.success(request, "The name restriction is removed.")
    return redirect("name-restrictions")


@require_role(Role.ARCHIVIST)
@require_POST
def create_name_exception(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    rule = get_object_or_404(NameRestriction, pk=pk)
    with report_errors_as_messages(request):
        fields = validate_form(NameExceptionForm(request.POST))
        restrictions.create_exception(rule, user=request.user, **fields)
        return redirect(get_next_url(request, rule.get_absolute_url()))
    return redirect(rule)


@require_role(Role.ARCHIVIST)
@require_POST
def delete_name_exception(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    if exception := NameException.objects.filter(pk=pk).first():
        restrictions.delete_exception(exception, request.user)
    return redirect(get_next_url(request, reverse("name-restrictions")))
