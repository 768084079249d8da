"""Writes to terms and facets, with the pipeline events that follow them."""

from typing import Any

from django.db import transaction

from archive.core.exceptions import ConflictError
from archive.recordings import pipeline
from archive.thesaurus.models import Facet, Term
from archive.thesaurus.services import editing, versioning


@transaction.atomic
def create_term(label: str, facet: Facet, **fields: Any) -> Term:
    term = editing.create_term(label, facet, **fields)
    pipeline.on_thesaurus_changed([term.pk])
    return term


def lock_term(term: Term, expected_revision: int | None = None) -> None:
    """Lock the thesaurus and refresh `term`. Raise `ConflictError` if `expected_revision` is stale."""
    versioning.lock_thesaurus()
    try:
        term.refresh_from_db()
    except Term.DoesNotExist:
        raise ConflictError("This term has been deleted.") from None
    if expected_revision not in (None, term.revision):
        raise ConflictError(f"Another user has changed “{term}”. Reload it and try again.")


@transaction.atomic
def update_term(term: Term, *, revision: int | None = None, **fields: Any) -> Term:
    """Apply the `fields` of `editing.update_term`. Raise `ConflictError` if `revision` is stale."""
    lock_term(term, revision)
    previous_revision = term.revision
    if fields.get("unlisted", term.unlisted) != term.unlisted and not (
        term.is_drafted and fields["unlisted"]
    ):
        # The archivist's choice replaces the visibility that the term's recordings gave it.
        term.sources.all().delete()
        fields["is_drafted"] = False
    editing.update_term(term, **fields)
    if term.revision != previous_revision:
        pipeline.on_thesaurus_changed([term.pk])
    return term


@transaction.atomic
def move_terms_to_facet(facet: Facet, *, branch: Term | None = None, scheme: str = "") -> int:
    term_count = editing.move_terms_to_facet(facet, branch=branch, scheme=scheme)
    pipeline.on_thesaurus_changed([])
    return term_count


@transaction.atomic
def save_facet(facet: Facet) -> Facet:
    editing.save_facet(facet)
    pipeline.on_thesaurus_changed([])
    return facet
