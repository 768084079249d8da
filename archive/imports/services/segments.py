"""Imports a file's index points, passage restrictions and name restrictions, preserving staff edits."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from django.core.exceptions import ValidationError

from archive.accounts.models import User
from archive.exports.selectors import REJECTED_URIS_KEY
from archive.formats import documents
from archive.formats.exceptions import FormatError
from archive.formats.timing.timeline import WordTimeline
from archive.imports.services import heading_matcher
from archive.imports.services.changeset import compute_segment_digest
from archive.imports.services.transcripts import is_timed
from archive.indexing.models import Assignment, AssignmentStatus
from archive.indexing.services.snapshots import delete_segments
from archive.recordings import anchoring
from archive.recordings.locking import lock_for_update
from archive.recordings.models import NameRestriction, Passage, Recording, Restriction, Segment
from archive.recordings.services import restrictions
from archive.recordings.services.metadata import log_access_change
from archive.text.offsets import split_words

PassageT = TypeVar("PassageT", bound=Passage)


class PassageLocator:
    """Maps a file's passages onto the stored transcript, which staff may have corrected since."""

    def __init__(
        self,
        recording: Recording,
        file_units: Sequence[documents.Unit],
        stored_units: Sequence[documents.Unit],
    ):
        self.recording, self.file_units, self.stored_units = recording, file_units, stored_units
        self.needs_alignment = file_units is not stored_units

    @cached_property
    def alignment(self) -> anchoring.WordAlignment:
        return anchoring.WordAlignment(split_words(self.file_units), split_words(self.stored_units))

    @cached_property
    def timeline(self) -> WordTimeline | None:
        return WordTimeline(self.stored_units) if is_timed(self.stored_units) else None

    def set_position(
        self, passage: PassageT, source: documents.DocumentSegment | documents.DocumentRestriction
    ) -> PassageT:
        passage.recording, passage.start, passage.end = self.recording, source.start, source.end
        word_count = self.recording.word_count
        if source.first_word is None or not self.file_units:
            is_positioned = self.timeline and anchoring.anchor_by_time(passage, self.timeline, word_count)
            is_anchored = bool(is_positioned or not word_count)
        else:
            first, end, is_anchored = source.first_word, source.end_word, True
            if self.needs_alignment and isinstance(passage, Restriction):
                first, end, is_anchored = self.alignment.map_restricted_range(
                    range(first, end or len(self.alignment.old_codes))
                )
            elif self.needs_alignment:
                first, end = self.alignment.map_offset(first), end and self.alignment.map_offset(end)
            passage.first_word = min(first, word_count)
            passage.end_word = max(word_count if end is None else min(end, word_count), passage.first_word)
        if isinstance(passage, Restriction):
            passage.is_unanchored = not is_anchored
        return passage


def add_restrictions(
    locator: PassageLocator, sources: Sequence[documents.DocumentRestriction], user: User | None
) -> bool:
    recording = locator.recording
    stored_extents = {
        get_extent(restriction) for restriction in recording.restrictions.filter(name_restriction=None)
    }
    candidates = (
        locator.set_position(Restriction(reason=format_restriction_reason(source)), source)
        for source in sources
    )
    if new_restrictions := [
        restriction for restriction in candidates if get_extent(restriction) not in stored_extents
    ]:
        Restriction.objects.bulk_create(new_restrictions)
        recording.restriction_revision = recording.text_revision = recording.revision
        log_access_change(user, recording, f"passages restricted by an import: {len(new_restrictions)}")
    return bool(new_restrictions)


def format_restriction_reason(restriction: documents.DocumentRestriction) -> str:
    return f"{restriction.reason} (until {restriction.until})" if restriction.until else restriction.reason


def find_replaceable_segment_ids(recording: Recording, known_digests: set[str]) -> set[int]:
    """Return the ids of segments without staff edits: automatic, or exactly as an import wrote them."""
    return {
        segment.pk
        for segment in recording.segments.exclude(assignments__decided_at__isnull=False)
        if (segment.automatic and not segment.pinned) or compute_segment_digest(segment) in known_digests
    }


def add_segments(
    locator: PassageLocator,
    sources: Sequence[documents.DocumentSegment],
    replaceable_ids: set[int],
    notes: list[str],
) -> list[Segment]:
    """Store the index points `sources` and their terms. Returns the segments that now equal the file's.

    Only segments in `replaceable_ids` are overwritten or deleted. Warnings are appended to `notes`.
    """
    recording, matcher = locator.recording, heading_matcher.get_matcher()
    stored_by_extent = {get_extent(segment): segment for segment in recording.segments.all()}
    incoming = [locator.set_position(build_segment(source), source) for source in sources]
    matches = [stored_by_extent.pop(get_extent(segment), None) for segment in incoming]
    written, decisions, obsolete_ids = [], [], set()
    for segment, stored_match in zip(incoming, matches, strict=True):
        overlapping_ids = (
            set()
            if stored_match
            else {other.pk for other in stored_by_extent.values() if passages_overlap(segment, other)}
        )
        if overlapping_ids - replaceable_ids:
            notes.append(
                f"{describe_segment(segment)} was skipped: staff have segmented or indexed that "
                "passage differently."
            )
            continue
        obsolete_ids |= overlapping_ids
        if stored_match and stored_match.pk not in replaceable_ids:
            segment = merge_segment(stored_match, segment)
        else:
            segment.pk = stored_match.pk if stored_match else None
            written.append(segment)
        decisions.append((segment, matcher.extract_decisions(segment)))
    # The file may no longer have a term that an earlier import confirmed.
    if overwritten_ids := [segment.pk for segment in written if segment.pk]:
        Assignment.objects.filter(segment__in=overwritten_ids).exclude(
            status=AssignmentStatus.SUGGESTED
        ).delete()
    new_segments = [segment for segment, _ in decisions if not segment.pk]
    for segment, _ in decisions:
        segment.revision = recording.revision
        if segment.pk:
            segment.save()
    Segment.objects.bulk_create(new_segments, 500)
    delete_segments(recording.segments.filter(pk__in=obsolete_ids))
    heading_matcher.save_decisions(recording, {segment.pk: statuses for segment, statuses in decisions})
    if unmatched := sorted({subject for segment, _ in decisions for subject in segment.subjects}):
        examples = "; ".join(unmatched[:3])
        notes.append(f"Subjects not yet in the thesaurus: {len(unmatched)}, such as {examples}.")
    return written


def apply_story_indexing(recording: Recording, points: Mapping[str, documents.DocumentSegment]) -> None:
    """Apply the exported titles and decisions in `points`, by story key, to a new newswire recording."""
    stories = [story for story in recording.stories.select_related("segment") if story.key in points]
    if not stories:
        return
    with lock_for_update(recording):
        matcher, decisions = heading_matcher.get_matcher(), {}
        for story in stories:
            point = points[story.key]
            segment = merge_segment(story.segment, build_segment(point))
            segment.reviewed, segment.is_story, segment.pinned = point.reviewed, point.is_story, True
            decisions[segment.pk] = matcher.extract_decisions(segment)
            segment.save()
        heading_matcher.save_decisions(recording, decisions)


def build_segment(source: documents.DocumentSegment) -> Segment:
    return Segment(
        title=source.title,
        summary=source.summary,
        subjects=[*source.labels, *source.subjects],
        keywords=source.keywords,
        extra=source.extra | {REJECTED_URIS_KEY: source.rejected},
        source_id=source.id,
        automatic=source.automatic,
        reviewed=source.reviewed,
        is_story=source.is_story,
        pinned=any([source.reviewed, source.labels, source.subjects, source.keywords, source.rejected]),
    )


def merge_segment(stored: Segment, incoming: Segment) -> Segment:
    """Add the headings of `incoming` to `stored`, fill its empty fields, and return `stored`."""
    stored.title, stored.summary = stored.title or incoming.title, stored.summary or incoming.summary
    stored.subjects += incoming.subjects
    stored.keywords += incoming.keywords
    stored.extra = incoming.extra | stored.extra
    stored.pinned |= incoming.pinned
    return stored


def get_extent(passage: Passage) -> tuple[float | None, ...]:
    return (passage.first_word, passage.end_word) if passage.word_range else (passage.start,)


def passages_overlap(left: Passage, right: Passage) -> bool:
    if left.word_range and right.word_range:
        return left.word_range.start < right.word_range.stop and right.word_range.start < left.word_range.stop
    if left.start is None or right.start is None:
        return False
    return left.start < (right.end or right.start) and right.start < (left.end or left.start)


def describe_segment(segment: Segment) -> str:
    return f"The segment “{segment.title}”" if segment.title else f"The segment at word {segment.first_word}"


def build_name_rule(source: documents.DocumentNameRestriction) -> NameRestriction:
    """Return an unsaved name restriction. Raises `FormatError` if `source` is invalid."""
    rule = NameRestriction(name=source.name, pseudonym=source.pseudonym, reason=source.reason)
    try:
        restrictions.validate_rule(rule)
    except ValidationError as error:
        raise FormatError(
            f"an entry of `name_restrictions` is not valid: {' '.join(error.messages)}"
        ) from error
    return rule


def list_missing_name_rules(
    recording: Recording, sources: Iterable[documents.DocumentNameRestriction]
) -> list[documents.DocumentNameRestriction]:
    if not (by_name := {build_name_rule(source).name: source for source in sources}):
        return []
    applied_names = {rule.name for rule in restrictions.list_applicable_rules(recording)}
    return [source for name, source in by_name.items() if name not in applied_names]


def add_name_rules(
    recording: Recording,
    sources: Iterable[documents.DocumentNameRestriction],
    user: User | None,
    *,
    has_same_offsets: bool,
) -> bool:
    """Create the missing rules, scoped to `recording`, and return whether there were any.

    Call it inside `lock_for_update`. An exception for a word range is imported only if `has_same_offsets`.
    """
    missing = list_missing_name_rules(recording, sources)
    for source in missing:
        rule = build_name_rule(source)
        rule.recording = recording
        rule.save()
        for item in source.exceptions:
            first, end = item.first_word, item.end_word
            if item.text:
                rule.exceptions.create(recording=recording, text=item.text)
            elif has_same_offsets and first is not None and end and 0 <= first < end <= recording.word_count:
                rule.exceptions.create(recording=recording, first_word=first, end_word=end)
        recording.restriction_revision = recording.revision
        log_access_change(user, recording, f"{rule} added by an import")
    return bool(missing)


def add_story_name_rules(
    recording: Recording,
    rules_by_key: Mapping[str, Sequence[documents.DocumentNameRestriction]],
    user: User | None,
) -> bool:
    """Call `add_name_rules` for the stories of a newswire recording. Acquires the lock itself."""
    keys = recording.stories.values_list("key", flat=True)
    rules = (rule for key in keys for rule in rules_by_key.get(key, ()))
    if not (missing := list_missing_name_rules(recording, rules)):
        return False
    with lock_for_update(recording):
        return add_name_rules(recording, missing, user, has_same_offsets=False)
