"""Imports a thesaurus or a new edition, and previews the effect on assignments."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from importlib.resources import files
from operator import attrgetter

import msgspec
from django.db import transaction
from django.db.models import Count

from archive.core.exceptions import ConflictError
from archive.formats.concepts import Concept, Thesaurus
from archive.formats.readers.thesauri import read_thesaurus
from archive.indexing.models import Assignment, AssignmentStatus
from archive.recordings import pipeline
from archive.recordings.models import Recording
from archive.recordings.services import term_sources
from archive.terms.services import drafts, proposals
from archive.terms.services.merging import move_decisions_to_successors
from archive.thesaurus import snapshot
from archive.thesaurus.label_keys import build_label_key
from archive.thesaurus.models import Term, ThesaurusVersion
from archive.thesaurus.services import loader
from archive.thesaurus.services.diff import ThesaurusDiff, compute_diff, get_display_label
from archive.thesaurus.services.versioning import lock_thesaurus

FIELD_DISPLAY_NAMES = {"parents": "broader terms", "scope_note": "scope note", "replaced_by": "replacement"}


@dataclass(frozen=True)
class TermChange:
    """The effect of an import on one term.

    `decision_count` is the number of segments on which the term is confirmed or rejected. `detail` is its
    new label, its successor's label or its conflicting fields.
    """

    uri: str
    label: str
    decision_count: int
    detail: str = ""


@dataclass
class ImportReport:
    added_count: int
    changed_count: int
    unchanged_count: int
    warnings: list[str]
    unlisted_count: int = 0
    preview_token: str = ""
    renamed: list[TermChange] = field(default_factory=list)
    replaced: list[TermChange] = field(default_factory=list)
    retired: list[TermChange] = field(default_factory=list)
    conflicts: list[TermChange] = field(default_factory=list)

    def __str__(self) -> str:
        summary = (
            f"{self.added_count:,} terms added, {self.changed_count:,} changed, "
            f"{self.unchanged_count:,} unchanged."
        )
        visibility_note = (
            f" Only staff see {self.unlisted_count:,} of them, until a public recording uses them."
        )
        return summary + visibility_note if self.unlisted_count else summary


class StalePreviewError(ConflictError):
    """The file, the options or the stored thesaurus differ from those that were previewed."""


def compute_preview_token(thesaurus: Thesaurus, *, overwrite: bool) -> str:
    version = ThesaurusVersion.objects.get_or_create(pk=1)[0].cache_key
    get_values = attrgetter(*Concept.__slots__)
    # The order of values within a concept can depend on the hash seed of the process that parsed the file.
    concepts = sorted(
        msgspec.json.encode(
            [sorted(value) if isinstance(value, list) else value for value in get_values(concept)]
        )
        for concept in thesaurus.concepts
    )
    state = (version, overwrite, concepts, sorted(thesaurus.unlisted))
    return hashlib.sha256(msgspec.msgpack.encode(state)).hexdigest()


def preview_import(thesaurus: Thesaurus, *, overwrite: bool = False) -> ImportReport:
    token = compute_preview_token(thesaurus, overwrite=overwrite)
    diff = compute_diff(thesaurus, overwrite=overwrite)
    report = build_report(thesaurus, diff, snapshot.get_snapshot())
    report.preview_token = token
    return report


@transaction.atomic
def import_thesaurus(
    thesaurus: Thesaurus, *, overwrite: bool = False, preview_token: str | None = None
) -> ImportReport:
    """Store `thesaurus`, and move decisions from replaced terms to their successors.

    Raises `StalePreviewError` if `preview_token` is not the one that `preview_import` would return now.
    """
    lock_thesaurus()
    token = compute_preview_token(thesaurus, overwrite=overwrite)
    if preview_token not in (None, token):
        raise StalePreviewError("The file, the options or the thesaurus changed after the preview.")
    previous_snapshot = snapshot.get_snapshot()
    diff = loader.load_thesaurus(thesaurus, overwrite=overwrite)
    report = build_report(thesaurus, diff, previous_snapshot)
    report.preview_token = token
    if diff.added and thesaurus.unlisted:
        term_sources.rescan_recordings(Recording.objects.all())
        unlisted_uris = set(Term.objects.filter(unlisted=True).values_list("uri", flat=True))
        report.unlisted_count = sum(concept.uri in unlisted_uris for concept in diff.added)
    move_decisions_to_successors()
    proposals.delete_redundant_proposals()
    if diff.added or diff.changed:
        pipeline.on_thesaurus_changed()
    return report


def load_starter_thesaurus() -> Thesaurus:
    """Return the bundled thesaurus of life-story subjects, which a language model wrote."""
    return read_thesaurus("starter.csv", (files("archive.thesaurus") / "starter.csv").read_bytes())


def build_report(
    thesaurus: Thesaurus, diff: ThesaurusDiff, stored_snapshot: snapshot.ThesaurusSnapshot
) -> ImportReport:
    report = ImportReport(len(diff.added), len(diff.changed), diff.unchanged_count, thesaurus.warnings)
    unlisted_concepts = [concept for concept in diff.added if concept.uri in thesaurus.unlisted]
    public_keys = drafts.load_public_keys() if unlisted_concepts else set()
    report.unlisted_count = sum(
        build_label_key(get_display_label(concept)) not in public_keys for concept in unlisted_concepts
    )
    if not diff.changed and not diff.conflicts:
        return report
    old_concepts = {concept.uri: concept for concept in stored_snapshot.concepts.values()}
    new_concepts = old_concepts | {concept.uri: concept for concept in diff.added + diff.changed}
    count_rows = (
        Assignment.objects.exclude(status=AssignmentStatus.SUGGESTED)
        .values_list("term")
        .annotate(Count("pk"))
    )
    decision_counts = Counter(dict(count_rows))

    def describe_change(uri: str, detail: str = "") -> TermChange:
        return TermChange(
            uri,
            get_display_label(old_concepts[uri]),
            decision_counts[stored_snapshot.ids_by_uri[uri]],
            detail,
        )

    for new_concept in diff.changed:
        old_concept = old_concepts[new_concept.uri]
        if new_concept.withdrawn and (
            not old_concept.withdrawn or old_concept.replaced_by != new_concept.replaced_by
        ):
            if successor := snapshot.find_successor_uri(new_concept.uri, new_concepts.__getitem__):
                report.replaced.append(
                    describe_change(new_concept.uri, get_display_label(new_concepts[successor]))
                )
            else:
                report.retired.append(describe_change(new_concept.uri))
        elif get_display_label(old_concept) != get_display_label(new_concept):
            report.renamed.append(describe_change(new_concept.uri, get_display_label(new_concept)))
    for uri, field_names in diff.conflicts.items():
        report.conflicts.append(
            describe_change(uri, ", ".join(FIELD_DISPLAY_NAMES.get(name, name) for name in field_names))
        )
    for term_changes in (report.renamed, report.replaced, report.retired, report.conflicts):
        term_changes.sort(key=lambda change: (-change.decision_count, change.label))
    return report
