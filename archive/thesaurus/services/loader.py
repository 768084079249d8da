"""Stores an imported thesaurus. Terms are identified by URI, and an import never deletes one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from uuid import UUID

from django.db import connection, transaction
from django.db.models import F, Model, QuerySet

from archive.formats.concepts import Concept, Thesaurus
from archive.thesaurus.models import BroaderRelation, Facet, Term, TermLabel
from archive.thesaurus.services import versioning
from archive.thesaurus.services.diff import ThesaurusDiff, compute_diff, get_display_label

UPDATE_FIELDS = ["label", "facet", "scope_note", "scheme", "latitude", "longitude", "sensitive", "withdrawn"]
BATCH_SIZE = 10_000  # SQLite allows at most 32,766 parameters per query.


@transaction.atomic
def load_thesaurus(thesaurus: Thesaurus, *, overwrite: bool = False) -> ThesaurusDiff:
    """Store `thesaurus` and return the applied diff. Staff edits are kept unless `overwrite` is true."""
    versioning.lock_thesaurus()
    diff = compute_diff(thesaurus, overwrite=overwrite)
    if concepts := diff.added + diff.changed:
        write_terms(concepts, diff.origin, thesaurus.unlisted)
        write_relations(concepts, changed_concepts=diff.changed)
        for terms in iter_term_batches([concept.uri for concept in diff.changed]):
            terms.update(revision=F("revision") + 1)
    # A drafted term that a file redefines belongs to that file, and no longer depends on recordings.
    redefined_concepts = thesaurus.concepts if overwrite else diff.changed
    uris = [
        concept.uri
        for concept in redefined_concepts
        if not concept.withdrawn and concept.uri not in thesaurus.unlisted
    ]
    undrafted_count = sum(
        terms.filter(is_drafted=True).update(is_drafted=False, unlisted=False)
        for terms in iter_term_batches(uris)
    )
    if concepts or undrafted_count:
        versioning.invalidate_snapshots()
    if overwrite:
        for terms in iter_term_batches(list(diff.conflicts)):
            terms.update(edited_fields=[])
    return diff


def iter_term_batches(uris: Sequence[str]) -> Iterator[QuerySet[Term]]:
    for start in range(0, len(uris), BATCH_SIZE):
        yield Term.objects.filter(uri__in=uris[start : start + BATCH_SIZE])


def write_terms(concepts: Sequence[Concept], origin: UUID, unlisted_uris: set[str]) -> None:
    Facet.objects.ensure_defaults()
    for slug in sorted({concept.facet for concept in concepts}):
        Facet.objects.get_or_create(slug=slug, defaults={"name": slug.replace("-", " ").capitalize()})
    facet_ids = dict(Facet.objects.values_list("slug", "pk"))
    terms = [
        Term(
            uri=concept.uri,
            label=get_display_label(concept),
            facet_id=facet_ids[concept.facet],
            scope_note=concept.scope_note,
            scheme=concept.scheme,
            latitude=concept.coordinates and concept.coordinates[0],
            longitude=concept.coordinates and concept.coordinates[1],
            sensitive=concept.sensitive,
            withdrawn=concept.withdrawn,
            unlisted=concept.uri in unlisted_uris,
            is_drafted=concept.uri in unlisted_uris,
            origin=origin,
        )
        for concept in concepts
    ]
    Term.objects.bulk_create(
        terms, 2000, update_conflicts=True, update_fields=UPDATE_FIELDS, unique_fields=["uri"]
    )


def write_relations(concepts: Sequence[Concept], changed_concepts: Sequence[Concept]) -> None:
    """Insert the labels and relations of `concepts`, after deleting those of `changed_concepts`."""
    ids_by_uri = dict(Term.objects.order_by().values_list("uri", "pk"))
    related_model, replacement_model = Term.related.through, Term.replaced_by.through
    changed_ids = (ids_by_uri[concept.uri] for concept in changed_concepts)
    while batch := list(islice(changed_ids, BATCH_SIZE)):
        TermLabel.objects.filter(term__in=batch).delete()
        BroaderRelation.objects.filter(child__in=batch).delete()
        replacement_model.objects.filter(from_term__in=batch).delete()
        related_model.objects.filter(from_term__in=batch).delete()
        related_model.objects.filter(to_term__in=batch).delete()

    concepts_with_ids = [(ids_by_uri[concept.uri], concept) for concept in concepts]
    labels = ((pk, *label) for pk, concept in concepts_with_ids for label in concept.labels)
    links = (
        (pk, ids_by_uri[uri], hierarchy)
        for pk, concept in concepts_with_ids
        for uri, hierarchy in concept.parents
    )
    related_pairs = [(pk, ids_by_uri[uri]) for pk, concept in concepts_with_ids for uri in concept.related]
    successors = ((pk, ids_by_uri[uri]) for pk, concept in concepts_with_ids for uri in concept.replaced_by)
    insert_rows(TermLabel, ["term_id", "text", "language", "kind"], labels)
    insert_rows(BroaderRelation, ["child_id", "parent_id", "hierarchy"], links)
    insert_rows(
        related_model, ["from_term_id", "to_term_id"], related_pairs + [pair[::-1] for pair in related_pairs]
    )
    insert_rows(replacement_model, ["from_term_id", "to_term_id"], successors)


def insert_rows(model: type[Model], columns: Sequence[str], rows: Iterable[tuple[int | str, ...]]) -> None:
    """Like `bulk_create(ignore_conflicts=True)`, without the cost of constructing model instances."""
    table, placeholders = (
        f"{model._meta.db_table} ({', '.join(columns)})",
        f"({', '.join(['%s'] * len(columns))})",
    )
    row_iterator = iter(rows)
    with connection.cursor() as cursor:
        while batch := list(islice(row_iterator, BATCH_SIZE // len(columns))):
            sql = (
                f"INSERT INTO {table} VALUES {', '.join([placeholders] * len(batch))} ON CONFLICT DO NOTHING"
            )
            cursor.execute(sql, list(chain.from_iterable(batch)))
