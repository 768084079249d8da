"""Splitting and merging segments, and moving their boundaries."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from archive.accounts.models import User
from archive.core.exceptions import ConflictError
from archive.formats.documents import Unit
from archive.formats.timing.timeline import WordTimeline
from archive.indexing.models import Assignment, AssignmentStatus, Nomination, ReviewAction
from archive.indexing.services import conflicts
from archive.indexing.services.history import record_action, track_and_refresh
from archive.recordings import pipeline, transcripts
from archive.recordings.models import Recording, Segment
from archive.recordings.services.redaction_state import update_redaction_flags
from archive.recordings.snapshots import SegmentSnapshot
from archive.text.offsets import WordOffsets


class Boundary(NamedTuple):
    """A position in a recording: a word offset, a time in seconds, or both."""

    word: int | None = None
    time: float | None = None


def record_boundary_action(
    recording: Recording, user: User, description: str
) -> AbstractContextManager[ReviewAction]:
    """Return `record_action`, except for newswire, whose source, URL and topic apply to whole stories."""
    if recording.kind == Recording.Kind.NEWSWIRE:
        raise ValidationError("Newswire stories keep the boundaries that they were published with.")
    return record_action(recording, user, description)


def split_segment(
    recording: Recording,
    boundary: Boundary,
    user: User,
    *,
    unit: int | None = None,
    word_count: int | None = None,
    revision: int | None = None,
) -> ReviewAction:
    """Start a segment at `boundary`, by splitting the segment that contains it or by filling a gap.

    `unit`, `word_count` and `revision` are as for `resolve_boundary`.
    """
    with record_boundary_action(recording, user, "Started a new segment") as action:
        boundary = resolve_boundary(recording, boundary, unit, word_count, revision)
        start_field, end_field, position = get_ordering_axis(boundary)
        if existing_segment := recording.segments.filter(**{start_field: position}).first():
            conflicts.check_segment_revision(existing_segment, revision)
            raise ValidationError("A segment already starts there.")
        next_segment = recording.segments.filter(**{f"{start_field}__gt": position}).first()
        enclosing_segments = recording.segments.filter(
            Q(**{f"{end_field}__gt": position}) | Q(**{end_field: None}), **{f"{start_field}__lt": position}
        )
        new_segment = Segment(recording=recording, first_word=boundary.word, start=boundary.time, pinned=True)
        if old_segment := enclosing_segments.last():
            track_and_refresh(action, old_segment)
            conflicts.check_segment_revision(old_segment, revision)
            new_segment.is_story = old_segment.is_story
            split_range(old_segment, new_segment, boundary)
        elif next_segment:
            set_end(new_segment, Boundary(next_segment.first_word, next_segment.start))
        else:
            set_end(new_segment, Boundary(recording.word_count or None, recording.duration))
        new_segment.save()
        action.after_snapshot.segments[new_segment.pk] = SegmentSnapshot.from_segment(new_segment)
        pipeline.on_text_changed([recording], user)
    return action


def split_range(old_segment: Segment, new_segment: Segment, boundary: Boundary) -> None:
    """Divide the range of `old_segment` at `boundary`, giving one part to `new_segment`.

    `old_segment` has the title and terms. It keeps the first part, unless only the second part contains
    a restricted passage, which they may describe.
    """
    first_part_restrictions = old_segment.recording.restrictions.filter(
        first_word__lt=boundary.word or 0, end_word__gt=old_segment.word_range.start
    )
    if old_segment.is_redacted and boundary.word and not first_part_restrictions.exists():
        set_start(new_segment, Boundary(old_segment.first_word, old_segment.start))
        set_end(new_segment, boundary)
        set_start(old_segment, boundary)
    else:
        set_end(new_segment, Boundary(old_segment.end_word, old_segment.end))
        set_end(old_segment, boundary)
    save_resized_segment(old_segment, reviewed=False)


def merge_segments(
    segment: Segment, user: User, *, revision: int | None = None, neighbor_revision: int | None = None
) -> ReviewAction:
    """Merge the next segment into `segment`, combining their metadata, decisions and nominations.

    `neighbor_revision` is the revision at which the next segment was read, by default `revision`.
    """
    with record_boundary_action(segment.recording, user, "Merged two segments") as action:
        track_and_refresh(action, segment)
        conflicts.check_segment_revision(segment, revision)
        next_segment = get_neighbors(segment, "gt").first()
        if next_segment is None:
            raise ValidationError("This is the last segment, so there is none to merge it with.")
        track_neighbor(action, next_segment, revision, neighbor_revision)
        if next_segment.word_range.stop >= segment.word_range.stop:
            set_end(segment, Boundary(next_segment.end_word, next_segment.end))
        segment.title = "; ".join(filter(None, dict.fromkeys([segment.title, next_segment.title])))
        segment.summary = "\n\n".join(filter(None, dict.fromkeys([segment.summary, next_segment.summary])))
        segment.keywords = list(dict.fromkeys(segment.keywords + next_segment.keywords))
        segment.subjects = list(dict.fromkeys(segment.subjects + next_segment.subjects))
        segment.extra = next_segment.extra | segment.extra
        segment.is_story |= next_segment.is_story
        # A confirmation on either segment overrides a rejection on the other.
        for status in (AssignmentStatus.CONFIRMED, AssignmentStatus.REJECTED):
            retained_terms = segment.assignments.filter(
                status__in=[AssignmentStatus.CONFIRMED, status]
            ).values("term")
            moved_assignments = Assignment.objects.filter(segment=next_segment, status=status).exclude(
                term__in=retained_terms
            )
            segment.assignments.filter(term__in=moved_assignments.values("term")).delete()
            moved_assignments.update(segment=segment)
        save_resized_segment(segment, reviewed=segment.reviewed and next_segment.reviewed)
        Nomination.objects.filter(segment=next_segment).update(segment=segment)
        next_segment.delete()
        pipeline.on_text_changed([action.recording], user)
    return action


def track_neighbor(
    action: ReviewAction, neighbor: Segment, revision: int | None, neighbor_revision: int | None
) -> None:
    track_and_refresh(action, neighbor)
    conflicts.check_segment_revision(neighbor, revision if neighbor_revision is None else neighbor_revision)


def move_boundary(
    segment: Segment,
    boundary: Boundary,
    user: User,
    *,
    unit: int | None = None,
    word_count: int | None = None,
    expected: float | None = None,
    revision: int | None = None,
    neighbor_revision: int | None = None,
) -> ReviewAction:
    """Move the start of `segment`, and the end of the previous segment, to `boundary`.

    `expected` is the start that the client read: a word offset, or a time if there is no transcript.
    `neighbor_revision` is the revision at which the previous segment was read, by default `revision`.
    """
    recording = segment.recording
    with record_boundary_action(recording, user, "Moved a boundary") as action:
        track_and_refresh(action, segment)
        conflicts.check_segment_revision(segment, revision)
        revisions = [value for value in (revision, neighbor_revision) if value is not None]
        boundary = resolve_boundary(recording, boundary, unit, word_count, max(revisions, default=None))
        start_field, end_field, position = get_ordering_axis(boundary)
        current_start, current_end = getattr(segment, start_field), getattr(segment, end_field)
        if current_start is None:
            raise ValidationError("This segment has no position in the transcript.")
        if expected not in (None, current_start):
            raise ConflictError("Another user has moved this boundary.")
        previous_segment = get_neighbors(segment, "lt").last()
        if (current_end is not None and position >= current_end) or (
            previous_segment and position <= getattr(previous_segment, start_field)
        ):
            raise ValidationError("A boundary can move only within the two segments that it divides.")
        if position == current_start:
            return action
        if previous_segment and (getattr(previous_segment, end_field) or current_start) >= min(
            current_start, position
        ):
            track_neighbor(action, previous_segment, revision, neighbor_revision)
            set_end(previous_segment, boundary)
            save_resized_segment(previous_segment, reviewed=previous_segment.reviewed)
        set_start(segment, boundary)
        save_resized_segment(segment, reviewed=segment.reviewed)
        pipeline.on_text_changed([recording], user)
    return action


def resolve_boundary(
    recording: Recording, boundary: Boundary, unit: int | None, word_count: int | None, revision: int | None
) -> Boundary:
    """Return `boundary` as both a word offset and a time, as far as the recording has them.

    With `unit`, `boundary.word` is an offset in the unit with that index, and so is unaffected by
    corrections elsewhere. `word_count` and `revision` describe the transcript that the client read.
    """
    if word_count not in (None, recording.word_count):
        raise ConflictError(conflicts.STALE_TEXT_MESSAGE)
    word, time = boundary
    if recording.word_count:
        units = transcripts.load_unredacted_units(recording, word_times=True)
        if word is not None:
            word = resolve_word(recording, units, word, unit, revision)
        if any(item.start is not None for item in units):
            timeline = WordTimeline(units)
            if word is not None:
                time = timeline.get_start_time(word)
            elif time is not None:
                word = timeline.find_word(time)
        if word is None or word >= recording.word_count:
            raise ValidationError("Choose a word of the transcript.")
    elif word is not None or time is None or time >= (recording.duration or float("inf")):
        raise ValidationError("This recording has no transcript, so choose a time within it.")
    return Boundary(word, time)


def resolve_word(
    recording: Recording, units: list[Unit], word: int, unit: int | None, revision: int | None
) -> int:
    if unit is None:
        conflicts.check_text_revision(recording, revision)
        return word
    unit_words = WordOffsets(units).get_word_range(unit)
    conflicts.check_unit_revision(recording, unit_words, revision)
    if word >= len(unit_words):
        raise ValidationError(f"Word {word} is outside unit {unit} (word_count={len(unit_words)}).")
    return unit_words[word]


def get_ordering_axis(boundary: Boundary) -> tuple[str, str, float]:
    """Return (start field, end field, position): word offsets if `boundary` has one, or else times."""
    if boundary.word is None:
        return "start", "end", boundary.time or 0
    return "first_word", "end_word", boundary.word


def get_neighbors(segment: Segment, lookup: str) -> QuerySet[Segment]:
    """Return the segments that start before (`lookup="lt"`) or after (`"gt"`) `segment`."""
    start_field, _, position = get_ordering_axis(Boundary(segment.first_word, segment.start))
    return Segment.objects.filter(recording=segment.recording_id, **{f"{start_field}__{lookup}": position})


def set_start(segment: Segment, boundary: Boundary) -> None:
    segment.first_word, segment.start = boundary


def set_end(segment: Segment, boundary: Boundary) -> None:
    segment.end_word, segment.end = boundary


def save_resized_segment(segment: Segment, *, reviewed: bool) -> None:
    """Save `segment`. Raise `ValidationError` if that makes metadata of a restricted passage public."""
    segment.automatic, segment.reviewed = False, reviewed
    segment.save()
    if not segment.is_redacted:
        return
    update_redaction_flags(segment.recording)
    has_metadata = any([segment.title, segment.summary, segment.keywords, segment.subjects, segment.extra])
    is_now_public = Segment.objects.filter(pk=segment.pk, is_redacted=False).exists()
    if is_now_public and (
        has_metadata or segment.assignments.filter(status=AssignmentStatus.CONFIRMED).exists()
    ):
        raise ValidationError(
            "That would move a restricted passage out of its segment, and so publish the segment's title, "
            "summary and terms. Split the segment there instead."
        )
