"""Applies name restrictions to the labels and scope notes of thesaurus terms."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import Q, QuerySet

from archive.recordings.locking import lock_for_update
from archive.recordings.models import NameRestriction, Recording, RestrictedLabel
from archive.recordings.redaction import Redactor
from archive.thesaurus.models import Term, TermLabel
from archive.thesaurus.services import versioning


@transaction.atomic
def update_restricted_terms(term_ids: Collection[int] | None = None) -> list[Recording]:
    """Match every name restriction against the given terms, by default all.

    Return the recordings on which an assigned term has just become restricted.
    """
    versioning.lock_thesaurus()
    terms = Term.objects.order_by() if term_ids is None else Term.objects.order_by().filter(pk__in=term_ids)
    redactor = Redactor(NameRestriction.objects.all())
    stored_rows = RestrictedLabel.objects.filter(term__in=terms)
    ids_by_match = {
        tuple(row): pk for pk, *row in stored_rows.values_list("pk", "name_restriction", "term", "text")
    }
    labels = TermLabel.objects.filter(term__in=terms).values_list("term", "text") if redactor else ()
    matches = {(match.key, pk, text) for pk, text in labels for match in redactor.find_text_matches(text)}

    RestrictedLabel.objects.filter(
        pk__in=[ids_by_match[row] for row in ids_by_match.keys() - matches]
    ).delete()
    new_labels = RestrictedLabel.objects.bulk_create(
        RestrictedLabel(name_restriction_id=rule_id, term_id=term_id, text=text)
        for rule_id, term_id, text in sorted(matches - ids_by_match.keys())
    )
    update_archive_wide_flags(terms)
    versioning.invalidate_snapshots()
    return invalidate_recordings(new_labels, redactor.rules)


def update_archive_wide_flags(terms: QuerySet[Term]) -> None:
    rules = NameRestriction.objects.filter(recording=None, collection=None)
    redactor = Redactor(rules)
    scope_notes = terms.exclude(scope_note="").values_list("pk", "scope_note") if redactor else ()
    filters = {
        "has_restricted_label": Q(
            pk__in=RestrictedLabel.objects.filter(name_restriction__in=rules).values("term")
        ),
        "has_restricted_scope_note": Q(
            pk__in=[pk for pk, note in scope_notes if redactor.contains_name(note)]
        ),
    }
    for flag, is_matched in filters.items():
        terms.filter(**{flag: True}).exclude(is_matched).update(**{flag: False})
        terms.filter(is_matched).update(**{flag: True})


def invalidate_recordings(
    labels: list[RestrictedLabel], rules: dict[int, NameRestriction]
) -> list[Recording]:
    """Increment the restriction revision where `labels` are assigned, so that search omits stale entries."""
    recording_ids: set[int] = set()
    for rule_id, term_id in {(label.name_restriction_id, label.term_id) for label in labels}:
        assigned_recordings = rules[rule_id].get_recordings().filter(segments__assignments__term=term_id)
        recording_ids.update(assigned_recordings.values_list("pk", flat=True))
    recordings = list(Recording.objects.filter(pk__in=recording_ids).order_by("pk"))
    for recording in recordings:
        with lock_for_update(recording):
            recording.restriction_revision = recording.revision
    return recordings
