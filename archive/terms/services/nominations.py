"""Creates, approves and declines term nominations (Olsson and Oard 2007, section 3.1)."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.indexing.models import AssignmentStatus, Nomination
from archive.indexing.services import decisions
from archive.recordings import pipeline
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording, Segment, TermSource
from archive.recordings.services import term_sources
from archive.thesaurus.models import BroaderRelation, Facet, Term, TermLabel
from archive.thesaurus.services import editing, versioning


@transaction.atomic
def create_nomination(
    user: User, label: str, facet: Facet, note: str = "", segment: Segment | None = None
) -> Nomination:
    if facet.terms.filter(label__iexact=label, withdrawn=False).exists():
        raise ValidationError(f"{facet} already has “{label}”.")
    if segment is None:
        return Nomination.objects.create(user=user, label=label, facet=facet, note=note)
    with lock_for_update(segment.recording) as recording:
        if not Segment.objects.filter(pk=segment.pk).update(pinned=True):  # Prevents re-segmentation.
            raise ConflictError(
                "This segment no longer exists. Reload the recording and nominate the term again."
            )
        nomination = Nomination.objects.create(
            user=user, label=label, facet=facet, note=note, segment=segment
        )
        nomination.recordings.add(recording)
    return nomination


@transaction.atomic
def approve_nomination(
    nomination: Nomination,
    user: User,
    *,
    label: str = "",
    facet: Facet | None = None,
    parent: Term | None = None,
    synonym_of: Term | None = None,
) -> Term:
    """Create a term or synonym from `nomination`, and confirm it wherever that label was nominated."""
    nominations = resolve_nominations(nomination, Nomination.Outcome.APPROVED)
    label, facet = label or nomination.label, facet or nomination.facet
    recording_ids = Nomination.objects.filter(pk__in=[item.pk for item in nominations]).values("recordings")
    recordings = Recording.objects.filter(pk__in=recording_ids)
    if synonym_of and synonym_of.withdrawn:
        raise ValidationError(f"“{synonym_of}” is retired.")
    if synonym_of and not recordings.exists():
        term = editing.update_term(synonym_of, synonyms=[*map(str, editing.get_synonyms(synonym_of)), label])
        add_nominated_spelling(term, nomination)
        changed_terms = [term]
    else:
        draft = create_drafted_term(nomination, label, facet, parent, recordings)
        term, changed_terms = synonym_of or draft, [draft]
        if synonym_of:  # As a merged term's label, the synonym inherits its recordings' visibility.
            editing.replace_term(draft, synonym_of)
            changed_terms.append(synonym_of)
    Nomination.objects.filter(pk__in=[item.pk for item in nominations]).update(term=term)
    for item in nominations:
        if (
            item.segment
            and not item.segment.assignments.filter(term=term, status=AssignmentStatus.REJECTED).exists()
        ):
            decisions.decide_term(item.segment, term, AssignmentStatus.CONFIRMED, user)
    term_sources.rescan_recordings(recordings)
    pipeline.on_thesaurus_changed([changed_term.pk for changed_term in changed_terms])
    nomination.refresh_from_db()
    term.refresh_from_db()
    return term


def create_drafted_term(
    nomination: Nomination, label: str, facet: Facet, parent: Term | None, recordings: QuerySet[Recording]
) -> Term:
    parents = [(parent, BroaderRelation.Hierarchy.BROADER)] if parent else []
    term = editing.create_term(label, facet, parents=parents, is_drafted=True, unlisted=True)
    add_nominated_spelling(term, nomination)
    phrase = nomination.label if nomination.origin == Nomination.Origin.NAME else ""
    TermSource.objects.bulk_create(
        TermSource(term=term, recording=recording, transcript_phrase=phrase) for recording in recordings
    )
    return term


def add_nominated_spelling(term: Term, nomination: Nomination) -> None:
    """Keep a spelling that the archivist corrected as a hidden label, which is matched but not displayed."""
    if not term.labels.filter(text__iexact=nomination.label).exists():
        term.labels.create(text=nomination.label, kind=TermLabel.Kind.HIDDEN)
        versioning.invalidate_snapshots()


def decline_nomination(nomination: Nomination) -> None:
    resolve_nominations(nomination, Nomination.Outcome.DECLINED)
    nomination.refresh_from_db()


@transaction.atomic
def resolve_nominations(nomination: Nomination, outcome: str) -> list[Nomination]:
    """Set `outcome` on all pending nominations with the label and facet of `nomination`, and return them."""
    pending_nominations = Nomination.objects.filter(
        outcome=Nomination.Outcome.PENDING, label__iexact=nomination.label, facet=nomination.facet
    )
    nominations = list(pending_nominations.select_for_update())
    if nomination not in nominations:
        raise ValidationError(f"“{nomination}” has already been approved or declined.")
    Nomination.objects.filter(pk__in=[item.pk for item in nominations]).update(outcome=outcome)
    return nominations
