"""Manual edits to terms. Each is recorded in `Term.edited_fields`, so that imports preserve it by default."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils.text import slugify

from archive.formats import concepts
from archive.thesaurus import snapshot
from archive.thesaurus.models import BroaderRelation, Facet, Term, TermLabel
from archive.thesaurus.services import versioning
from archive.thesaurus.services.diff import select_display_label
from archive.thesaurus.services.loader import BATCH_SIZE

Parents = Sequence[tuple[Term, str]]  # (parent, hierarchy) pairs.


@transaction.atomic
def create_term(label: str, facet: Facet, **fields: Any) -> Term:
    versioning.lock_thesaurus()
    validate_unique_label(label, facet)
    term = Term.objects.create(uri=uuid.uuid4().urn, label=label, facet=facet)
    term.labels.create(text=label, kind=TermLabel.Kind.PREFERRED)
    update_term(term, **fields)
    versioning.invalidate_snapshots()
    return term


@transaction.atomic
def update_term(
    term: Term,
    *,
    label: str | None = None,
    synonyms: Sequence[str] | None = None,
    parents: Parents | None = None,
    **fields: Any,
) -> Term:
    """Update `term` and record which fields changed.

    `fields` are any of facet, scope_note, sensitive, barred, unlisted, is_drafted and withdrawn.
    """
    versioning.lock_thesaurus()
    term.refresh_from_db()
    changed_fields = {name for name, value in fields.items() if value != getattr(term, name)}
    if parents is not None and set_parents(term, parents):
        changed_fields.add("parents")
    for name in changed_fields & fields.keys():
        setattr(term, name, fields[name])
    if label not in (None, term.label):
        rename_term(term, str(label))
        changed_fields.add("labels")
    if changed_fields & {"facet", "withdrawn"} and not term.withdrawn:
        validate_unique_label(term.label, term.facet, exclude_id=term.pk)
    if synonyms is not None and set_synonyms(term, synonyms):
        changed_fields.add("labels")
    if "withdrawn" in changed_fields and not term.withdrawn:
        term.replaced_by.clear()
        changed_fields.add("replaced_by")
    if changed_fields:
        save_edit(term, *changed_fields - {"barred", "unlisted", "is_drafted"})  # Imports never set these.
        versioning.invalidate_snapshots()
    return term


def save_edit(term: Term, *field_names: str) -> None:
    """Save `term`, increment its revision and add `field_names` to its `edited_fields`."""
    term.edited_fields = sorted({*term.edited_fields, *field_names})
    term.revision += 1
    term.save()


def validate_unique_label(label: str, facet: Facet, exclude_id: int = 0) -> None:
    if facet.terms.filter(label__iexact=label, withdrawn=False).exclude(pk=exclude_id).exists():
        raise ValidationError(f"{facet} already has “{label}”. Add a qualifier, or merge the two.")


def get_display_language(term: Term) -> str:
    """Return the language of the term's display label. Edits affect only labels in this language."""
    display_label = select_display_label(
        [concepts.ConceptLabel._make(row) for row in term.labels.values_list(*concepts.ConceptLabel._fields)]
    )
    return display_label.language if display_label else ""


def get_synonyms(term: Term) -> QuerySet[TermLabel]:
    return term.labels.filter(
        kind=TermLabel.Kind.SYNONYM, language__in=["", get_display_language(term)]
    ).order_by("pk")


def set_synonyms(term: Term, texts: Sequence[str]) -> bool:
    """Replace the synonyms in the display language with `texts`. Return whether they changed."""
    synonyms, language = get_synonyms(term), get_display_language(term)
    existing_texts = {label.text for label in synonyms}
    synonyms.exclude(text__in=texts).delete()
    added_texts = [text for text in dict.fromkeys(texts) if text not in existing_texts and text != term.label]
    term.labels.filter(kind=TermLabel.Kind.HIDDEN, text__in=added_texts, language=language).delete()
    TermLabel.objects.bulk_create(TermLabel(term=term, text=text, language=language) for text in added_texts)
    return existing_texts != set(texts) - {term.label}


def rename_term(term: Term, label: str) -> None:
    """Set the preferred label. The previous one becomes a hidden label: matched, but not displayed."""
    validate_unique_label(label, term.facet, exclude_id=term.pk)
    language = get_display_language(term)
    term.labels.filter(text=label, language__in=["", language]).delete()
    term.labels.filter(kind=TermLabel.Kind.PREFERRED, language=language).update(kind=TermLabel.Kind.HIDDEN)
    term.labels.create(text=label, language=language, kind=TermLabel.Kind.PREFERRED)
    term.label = label


def load_ancestor_ids(term_ids: set[int]) -> set[int]:
    """Return `term_ids` and their ancestors. Queries the database, since a snapshot lacks pending writes."""
    ancestor_ids, frontier = set(), term_ids
    while frontier:
        ancestor_ids |= frontier
        frontier = (
            set(BroaderRelation.objects.filter(child__in=frontier).values_list("parent", flat=True))
            - ancestor_ids
        )
    return ancestor_ids


def set_parents(term: Term, parents: Parents) -> bool:
    """Replace the broader terms of `term`. Return whether they changed; raise if they would form a cycle."""
    previous_links = set(term.parent_links.values_list("parent", "hierarchy"))
    links = {(parent.pk, hierarchy) for parent, hierarchy in parents}
    if previous_links == links:
        return False
    if term.pk in load_ancestor_ids({parent for parent, _ in links - previous_links}):
        raise ValidationError(f"“{term}” cannot be moved under itself or one of its narrower terms.")
    term.parent_links.all().delete()
    BroaderRelation.objects.bulk_create(
        BroaderRelation(child=term, parent_id=pk, hierarchy=hierarchy_name)
        for pk, hierarchy_name in sorted(links)
    )
    return True


def validate_replacement(term: Term, successor: Term) -> None:
    if successor == term or successor.withdrawn:
        raise ValidationError("A term cannot be merged into itself or into a retired term.")
    if term.withdrawn and len(successors := list(term.replaced_by.all())) == 1:
        raise ValidationError(f"“{term}” has already been merged into “{successors[0]}”.")


@transaction.atomic
def replace_term(term: Term, successor: Term) -> None:
    """Retire `term`, and give its labels, narrower terms and sensitivity to `successor`."""
    versioning.lock_thesaurus()
    term.refresh_from_db()
    successor.refresh_from_db()
    validate_replacement(term, successor)
    successor_ancestor_ids = load_ancestor_ids({successor.pk})
    for link in term.child_links.select_related("child"):
        # A child that is an ancestor of `successor` moves to the parents of `term`, to avoid a cycle.
        parent_ids = term.parent_links.values_list("parent", flat=True)
        for pk in {*(parent_ids if link.child_id in successor_ancestor_ids else [successor.pk])} - {
            link.child_id
        }:
            BroaderRelation.objects.get_or_create(child=link.child, parent_id=pk, hierarchy=link.hierarchy)
        link.delete()
        save_edit(link.child, "parents")

    successor.refresh_from_db()
    existing_labels = set(successor.labels.values_list("text", "language"))
    for label in term.labels.all():  # The public snapshot omits these for as long as `term` is hidden.
        if (label.text, label.language) not in existing_labels:
            kind = TermLabel.Kind.SYNONYM if label.kind == TermLabel.Kind.PREFERRED else label.kind
            successor.labels.create(text=label.text, language=label.language, kind=kind)
    successor.sensitive |= term.sensitive
    save_edit(successor, "labels")
    term.withdrawn = True
    term.replaced_by.set([successor])
    save_edit(term, "withdrawn", "replaced_by")
    versioning.invalidate_snapshots()


def select_terms_for_facet(facet: Facet, *, branch: Term | None = None, scheme: str = "") -> set[int]:
    """Return the ids of the terms in `branch` or `scheme`. Raise if `facet` would get duplicate labels."""
    if bool(branch) == bool(scheme):
        raise ValidationError("Select either a branch or a scheme.")
    if branch:
        term_ids = snapshot.get_snapshot().get_descendant_ids(branch.pk)
    elif not (term_ids := set(Term.objects.filter(scheme=scheme).values_list("pk", flat=True))):
        raise ValidationError(f"Scheme {scheme} has no terms.")
    # Terms that share both a label and a facet were imported as homonyms, and may move together.
    facet_ids_by_label: dict[str, set[int]] = defaultdict(set)
    for pk, label, facet_id in Term.objects.filter(withdrawn=False).values_list("pk", "label", "facet"):
        if pk in term_ids or facet_id == facet.pk:
            facet_ids = facet_ids_by_label[label.casefold()]
            facet_ids.add(facet_id)
            if len(facet_ids) > 1:
                raise ValidationError(
                    f"{facet} would have “{label}” twice. Add a qualifier, or merge the two."
                )
    return term_ids


@transaction.atomic
def move_terms_to_facet(facet: Facet, *, branch: Term | None = None, scheme: str = "") -> int:
    """Move `branch` and its descendants, or all terms of `scheme`, to `facet`. Return the term count."""
    versioning.lock_thesaurus()
    term_ids = select_terms_for_facet(facet, branch=branch, scheme=scheme)
    ids_by_edited_fields = defaultdict(list)
    for pk, edited_fields in Term.objects.values_list("pk", "edited_fields"):
        if pk in term_ids:
            ids_by_edited_fields[frozenset([*edited_fields, "facet"])].append(pk)
    for field_names, pks in ids_by_edited_fields.items():
        for start in range(0, len(pks), BATCH_SIZE):
            Term.objects.filter(pk__in=pks[start : start + BATCH_SIZE]).update(
                facet=facet, edited_fields=sorted(field_names), revision=F("revision") + 1
            )
    versioning.invalidate_snapshots()
    return len(term_ids)


@transaction.atomic
def save_facet(facet: Facet) -> Facet:
    versioning.lock_thesaurus()
    facet.slug = facet.slug or slugify(facet.name)[:50] or f"facet-{Facet.objects.count() + 1}"
    if Facet.objects.filter(Q(slug=facet.slug) | Q(name__iexact=facet.name)).exclude(pk=facet.pk).exists():
        raise ValidationError(f"A facet named “{facet}” already exists.")
    facet.save()
    versioning.invalidate_snapshots()
    return facet
