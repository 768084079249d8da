"""Lists a drafted term only while a public recording uses it outside restricted text."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache

from django.contrib.auth.models import AnonymousUser
from django.db import connection, transaction
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Replace

from archive.recordings.models import Recording, Segment, TermSource
from archive.recordings.redaction import Audience, RecordingContent, Redactor, load_redactors
from archive.thesaurus import snapshot
from archive.thesaurus.label_keys import build_heading_keys, build_label_key
from archive.thesaurus.models import Term, TermLabel, ThesaurusVersion
from archive.thesaurus.services import versioning

RECORDING_BATCH_SIZE = 100
TERM_BATCH_SIZE = 10_000


class TrackedTerms:
    """The drafted and unlisted terms of one thesaurus version."""

    def __init__(self, version: str) -> None:
        self.version = version
        terms = Term.objects.filter(Q(is_drafted=True) | Q(unlisted=True)).order_by()
        self.id_by_uri = dict(terms.values_list("uri", "pk"))
        self.labels: dict[int, list[str]] = {pk: [] for pk in self.id_by_uri.values()}
        self.ids_by_key: dict[str, set[int]] = defaultdict(set)
        self.successor_ids: dict[int, list[int]] = defaultdict(list)
        if not self.labels:
            return
        for pk, text in TermLabel.objects.filter(term__in=terms).values_list("term", "text"):
            self.labels.setdefault(pk, []).append(text)
            self.ids_by_key[build_label_key(text)].add(pk)
        for pk, successor_id in Term.replaced_by.through.objects.values_list("from_term", "to_term"):
            self.successor_ids[pk].append(successor_id)

    def match_heading(self, heading: str) -> Iterator[tuple[int, str]]:
        """Yield the id of each term that `heading` names, with the spelling that names it."""
        if heading in self.id_by_uri:
            yield self.id_by_uri[heading], heading
        for key, spelling in build_heading_keys(heading).items():
            yield from ((pk, spelling) for pk in self.ids_by_key.get(key, ()) if key)


load_tracked_terms = lru_cache(maxsize=1)(TrackedTerms)


def lock_thesaurus_before_recordings() -> None:
    """Acquire the thesaurus lock if `update_term_sources` may need it. Call it before locking a recording.

    Thesaurus writes lock the thesaurus and then recordings, so the opposite order can deadlock on
    PostgreSQL. SQLite has no row locks: it runs one write transaction at a time.
    """
    if (
        connection.features.has_select_for_update
        and load_tracked_terms(ThesaurusVersion.get_cache_key()).labels
    ):
        versioning.lock_thesaurus()


class RecordingUsage:
    """The tracked terms that one recording uses, and those of them that it uses in unrestricted text."""

    def __init__(self, recording: Recording, terms: TrackedTerms, redactor: Redactor) -> None:
        self.recording, self.terms, self.redactor = recording, terms, redactor
        self.used_ids: set[int] = set()
        self.unrestricted_ids: set[int] = set()
        self.confirmations: dict[int, bool] = {}  # By term id: whether an unredacted segment has it.

    def add_use(self, term_id: int, *, is_unrestricted: bool) -> None:
        self.used_ids.add(term_id)
        if is_unrestricted:
            self.unrestricted_ids.add(term_id)

    def add_headings(self, headings: Iterable[str], *, is_redacted: bool = False) -> None:
        for heading in headings:
            has_name = self.redactor.contains_name(heading)
            for term_id, spelling in self.terms.match_heading(heading):
                is_masked = has_name and self.redactor.contains_name(spelling)
                self.add_use(term_id, is_unrestricted=not (is_redacted or is_masked))

    def add_confirmation(self, term_id: int, *, is_redacted: bool) -> None:
        self.confirmations[term_id] = self.confirmations.get(term_id, False) or not is_redacted
        if term_id in self.terms.labels:
            is_masked = any(map(self.redactor.contains_name, self.terms.labels[term_id]))
            self.add_use(term_id, is_unrestricted=not (is_redacted or is_masked))

    def add_stored_sources(self, sources: Iterable[TermSource]) -> None:
        """Add the uses that only a stored row identifies: merged terms and spoken names."""
        transcript_text = None
        for source in sources:
            if source.term_id in self.terms.successor_ids:
                successor_ids = snapshot.find_reachable(self.terms.successor_ids, [source.term_id])
                for term_id in successor_ids & self.confirmations.keys():
                    self.add_confirmation(source.term_id, is_redacted=not self.confirmations[term_id])
            if source.transcript_phrase:
                if transcript_text is None:
                    content = RecordingContent(self.recording, Audience.PUBLIC, redactor=self.redactor)
                    transcript_text = " ".join(unit.text for unit in content.units)
                match = re.search(rf"\b{re.escape(source.transcript_phrase)}\b", transcript_text)
                self.add_use(source.term_id, is_unrestricted=bool(match))


def load_usages(recordings: Sequence[Recording], terms: TrackedTerms) -> dict[int, RecordingUsage]:
    redactors = load_redactors(recordings)
    usages = {
        recording.pk: RecordingUsage(recording, terms, redactors[recording.pk]) for recording in recordings
    }
    for recording in recordings:
        usages[recording.pk].add_headings([*recording.subjects, *recording.keywords])
    segments = Segment.objects.filter(recording__in=recordings).order_by()
    rows = segments.exclude(subjects=[], keywords=[]).values_list(
        "recording", "is_redacted", "subjects", "keywords"
    )
    for recording_id, is_redacted, subjects, keywords in rows:
        usages[recording_id].add_headings([*subjects, *keywords], is_redacted=is_redacted)
    segments_with_terms = segments.filter(assignments__status="confirmed")
    for recording_id, is_redacted, term_id in segments_with_terms.values_list(
        "recording", "is_redacted", "assignments__term"
    ):
        usages[recording_id].add_confirmation(term_id, is_redacted=is_redacted)
    return usages


def update_term_sources(recordings: Sequence[Recording]) -> None:
    """Store which tracked terms `recordings` use, and list or unlist those terms.

    The caller holds the row locks of `recordings`, and has saved them.
    """
    terms = load_tracked_terms(ThesaurusVersion.get_cache_key())
    if not terms.labels:
        return
    usages = load_usages(recordings, terms)
    public_recordings = Recording.objects.visible_to(AnonymousUser()).filter(pk__in=usages)
    public_ids = set(public_recordings.values_list("pk", flat=True))
    sources_by_recording: dict[int, dict[int, TermSource]] = defaultdict(dict)
    for source in TermSource.objects.filter(recording__in=recordings):
        sources_by_recording[source.recording_id][source.term_id] = source
    changed_sources = []
    for recording_id, usage in usages.items():
        sources = sources_by_recording[recording_id]
        usage.add_stored_sources(sources.values())
        for term_id in (usage.used_ids | sources.keys()) & terms.labels.keys():
            state = (
                term_id in usage.used_ids,
                recording_id in public_ids and term_id in usage.unrestricted_ids,
            )
            if term_id not in sources or state != (sources[term_id].is_current, sources[term_id].is_public):
                changed_sources.append(
                    TermSource(
                        term_id=term_id, recording_id=recording_id, is_current=state[0], is_public=state[1]
                    )
                )
    if changed_sources:
        # Without the lock, concurrently restricting the last two public sources would leave the term listed.
        versioning.lock_thesaurus()
        TermSource.objects.bulk_create(
            changed_sources,
            2000,
            update_conflicts=True,
            update_fields=["is_current", "is_public"],
            unique_fields=["term", "recording"],
        )
        update_listing({source.term_id for source in changed_sources})


@transaction.atomic
def rescan_recordings(recordings: QuerySet[Recording]) -> None:
    """Lock `recordings` and update their term sources, after the set of tracked terms has changed."""
    lock_thesaurus_before_recordings()
    recording_ids = list(recordings.order_by("pk").values_list("pk", flat=True))
    for start in range(0, len(recording_ids), RECORDING_BATCH_SIZE):
        batch = Recording.objects.filter(pk__in=recording_ids[start : start + RECORDING_BATCH_SIZE])
        update_term_sources(list(batch.order_by("pk").select_for_update()))


def update_listing(term_ids: Collection[int]) -> None:
    """List each of the terms that has a public source, and unlist each drafted one that has none."""
    has_public_source = Exists(TermSource.objects.filter(term=OuterRef("pk"), is_public=True))
    sorted_ids, changed_count = sorted(term_ids), 0
    for start in range(0, len(sorted_ids), TERM_BATCH_SIZE):
        terms = Term.objects.filter(pk__in=sorted_ids[start : start + TERM_BATCH_SIZE])
        changed_count += terms.filter(has_public_source, unlisted=True).update(unlisted=False)
        changed_count += terms.filter(~has_public_source, is_drafted=True, unlisted=False).update(
            unlisted=True
        )
    if changed_count:
        versioning.invalidate_snapshots()


def remove_source_recording(recording: Recording) -> list[str]:
    """Delete the drafted terms that only `recording` uses, and unlist those that lose their public source.

    Return the labels of the deleted terms.
    """
    sources = TermSource.objects.filter(recording=recording)
    if not (term_ids := list(sources.values_list("term", flat=True))):
        return []
    versioning.lock_thesaurus()
    sources.delete()
    has_source = Exists(TermSource.objects.filter(term=OuterRef("pk"), is_current=True))
    orphaned_terms = list(Term.objects.filter(~has_source, is_drafted=True, pk__in=term_ids))
    successor_ids = load_tracked_terms(ThesaurusVersion.get_cache_key()).successor_ids
    deleted_labels = []
    for term in orphaned_terms:
        texts = list(term.labels.values_list("text", flat=True))
        deleted_labels += texts
        merged_labels = TermLabel.objects.filter(
            term__in=snapshot.find_reachable(successor_ids, [term.pk]),
            text__in=texts,
        )
        merged_labels.exclude(kind=TermLabel.Kind.PREFERRED).delete()
        term.assignments.all().delete()
        term.delete()
    if orphaned_terms:
        versioning.invalidate_snapshots()
    update_listing(term_ids)
    return deleted_labels


def delete_nominations(recording: Recording) -> None:
    """Delete the nominations, with their notes, that were made from `recording` alone."""
    nominations = recording.nominations.model.objects  # The model belongs to an app in a higher layer.
    source_counts = nominations.annotate(recording_count=Count("recordings"))
    source_counts.filter(pk__in=recording.nominations.values("pk"), recording_count=1).delete()
    nominations.filter(segment__recording=recording).delete()


def erase_labels_from_history(recording: Recording, labels: Iterable[str]) -> None:
    """Remove the quoted `labels` of deleted terms from the review history of every recording."""
    history = recording.changes.model.objects
    for quoted_label in (f"“{label}”" for label in labels):
        description = Replace(
            "description", Value(quoted_label), Value("a deleted term"), output_field=TextField()
        )
        history.filter(description__contains=quoted_label).update(description=description)
