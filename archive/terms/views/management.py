"""Pages for importing a thesaurus and for editing and merging terms and facets."""

from collections.abc import Callable
from contextlib import suppress

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.urls import reverse
from django.views.decorators.http import require_POST

from archive.accounts.models import Role
from archive.accounts.permissions import AuthenticatedRequest, require_role
from archive.core.exceptions import ConflictError
from archive.core.http import report_errors_as_messages, validate_form
from archive.formats.concepts import Thesaurus
from archive.indexing.models import AssignmentStatus, Nomination, TermMerge
from archive.terms import forms
from archive.terms.services import imports, merging, terms
from archive.terms.views.helpers import is_confirmed, render_confirmation, submit_form
from archive.thesaurus.models import Facet, Term
from archive.thesaurus.services import editing


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count)}"


def import_or_preview(
    form: forms.ThesaurusUploadForm, preview_token: str | None
) -> tuple[imports.ImportReport, str]:
    """Import the file if `preview_token` is current. Return the report and the outcome."""
    thesaurus, overwrite = form.cleaned_data["file"], form.cleaned_data["overwrite"]
    if preview_token is not None:
        with suppress(imports.StalePreviewError):
            return imports.import_thesaurus(
                thesaurus, overwrite=overwrite, preview_token=preview_token
            ), "imported"
    return imports.preview_import(
        thesaurus, overwrite=overwrite
    ), "preview" if preview_token is None else "stale"


@require_role(Role.ARCHIVIST)
def manage_thesaurus(request: HttpRequest) -> HttpResponse:
    form = (
        forms.ThesaurusUploadForm(request.POST, request.FILES)
        if request.method == "POST"
        else forms.ThesaurusUploadForm()
    )
    report, outcome = submit_form(
        form, lambda: import_or_preview(form, request.POST.get("preview_token"))
    ) or (
        None,
        "",
    )
    facets = Facet.objects.annotate(term_count=Count("terms", filter=Q(terms__withdrawn=False))).order_by(
        "pk"
    )
    context = {
        "form": form,
        "report": report,
        "is_imported": outcome == "imported",
        "is_preview_stale": outcome == "stale",
        "facets": facets,
        "term_count": sum(facet.term_count for facet in facets),
        "move_form": forms.MoveToFacetForm(),
        "pending_count": Nomination.objects.filter(outcome=Nomination.Outcome.PENDING).count(),
        "barred_terms": Term.objects.filter(barred=True, withdrawn=False),
    }
    return render(request, "terms/manage_thesaurus.html", context)


@require_role(Role.ARCHIVIST)
@require_POST
def import_generated_terms(request: HttpRequest, load_thesaurus: Callable[[], Thesaurus]) -> HttpResponse:
    with report_errors_as_messages(request):
        thesaurus = load_thesaurus()
        report = imports.preview_import(thesaurus)
        if not is_confirmed(request, count := report.added_count + report.changed_count):
            return render_confirmation(
                request,
                count,
                question=f"Add {format_count(report.added_count, 'term')} to the thesaurus?",
                consequence=f"Nothing has been saved yet. Expected result: {report}",
                button_label="Add terms",
                cancel_url=reverse("thesaurus-care"),
            )
        messages.success(
            request, f"{imports.import_thesaurus(thesaurus)} Suggestions will be updated shortly."
        )
    return redirect("thesaurus-care")


@require_role(Role.ARCHIVIST)
@require_POST
def save_facet(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    form = forms.FacetForm(request.POST, instance=None if pk is None else get_object_or_404(Facet, pk=pk))
    with report_errors_as_messages(request):
        validate_form(form)
        messages.success(request, f"Saved {terms.save_facet(form.instance)}.")
    return redirect("thesaurus-care")


@require_role(Role.ARCHIVIST)
@require_POST
def move_terms_to_facet(request: HttpRequest) -> HttpResponse:
    form = forms.MoveToFacetForm(request.POST)
    with report_errors_as_messages(request):
        fields = validate_form(form)
        count = len(editing.select_terms_for_facet(**fields))
        summary = f"{format_count(count, 'term')} to {fields['facet']}"
        if not is_confirmed(request, count):
            return render_confirmation(
                request,
                count,
                question=f"Move {summary}?",
                consequence="Their decisions are kept. Each segment lists them under that facet.",
                button_label="Move terms",
                cancel_url=reverse("thesaurus-care"),
            )
        terms.move_terms_to_facet(**fields)
        messages.success(request, f"Moved {summary}.")
    return redirect("thesaurus-care")


@require_role(Role.ARCHIVIST)
def add_term(request: HttpRequest) -> HttpResponse:
    form = forms.TermForm(request.POST or None)
    if term := submit_form(form, lambda: terms.create_term(**form.get_service_arguments())):
        messages.success(request, f"Added “{term}”.")
        return redirect("term-edit", term.pk)
    return render(request, "terms/term_form.html", {"form": form})


@require_role(Role.ARCHIVIST)
def edit_term(request: HttpRequest, pk: int) -> HttpResponse:
    term = get_object_or_404(Term, pk=pk)
    form = forms.TermForm(request.POST or None, term)
    if submit_form(form, lambda: terms.update_term(term, **form.get_service_arguments())):
        messages.success(request, f"Saved “{term}”.")
        return redirect("term-edit", pk)
    context = {
        "term": term,
        "form": form,
        "merge_form": forms.MergeForm(),
        "merges": TermMerge.objects.filter(Q(term=term) | Q(successor=term), term__withdrawn=True)
        .select_related("term", "successor", "user")
        .defer("undo_data"),
        "confirmed_count": term.assignments.filter(status=AssignmentStatus.CONFIRMED).count(),
    }
    return render(request, "terms/term_form.html", context, status=409 if form.conflicting_labels else 200)


@require_role(Role.ARCHIVIST)
@require_POST
def merge_term(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    term = get_object_or_404(Term, pk=pk)
    with report_errors_as_messages(request):
        successor = validate_form(forms.MergeForm(request.POST))["into"]
        count = merging.preview_merge(term, successor)
        decisions = format_count(count, "decision")
        if not is_confirmed(request, count):
            narrower_terms = format_count(
                term.child_links.values("child").distinct().count(), "narrower term"
            )
            return render_confirmation(
                request,
                count,
                question=f"Merge “{term}” into “{successor}”?",
                consequence=f"“{term}” is retired. “{successor}” receives its labels, {decisions} and "
                f"{narrower_terms}. You can undo this on the page of either term.",
                button_label="Merge",
                cancel_url=reverse("term-edit", args=[pk]),
            )
        merging.merge_terms(term, successor, request.user)
        messages.success(request, f"Merged “{term}” into “{successor}”, with {decisions}.")
        return redirect("term-edit", successor.pk)
    return redirect("term-edit", pk)


@require_role(Role.ARCHIVIST)
@require_POST
def undo_merge(request: HttpRequest, pk: int, merge_id: int) -> HttpResponse:
    term = get_object_or_404(Term, pk=pk)
    with report_errors_as_messages(request):
        if not (merge := term.merges.filter(pk=merge_id).first()):
            raise ConflictError("This merge has already been undone.")
        description = str(merge)
        skipped_count = merging.undo_merge(merge)
        messages.success(request, f"Undid the {description}.")
        if skipped_count:
            messages.warning(
                request,
                f"“{merge.successor}” keeps {format_count(skipped_count, 'decision')} on segments "
                "that have been merged or re-segmented since.",
            )
    return redirect("term-edit", pk)
