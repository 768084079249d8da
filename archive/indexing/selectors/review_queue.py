"""The review queue: segments by priority, or one term's suggestions by score."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from django.db.models import Q, QuerySet

from archive.accounts.models import User
from archive.formats.documents import Unit
from archive.indexing.ml import storage
from archive.indexing.models import Assignment, AssignmentStatus, ReviewQueueEntry
from archive.recordings import transcripts
from archive.recordings.models import Collection, Permission, Recording, Segment
from archive.recordings.redaction import Audience, RecordingContent
from archive.text import (
    ParsedQuery,
    TextRun,
    find_match_ranges,
    parse_query,
    select_excerpt_range,
    split_into_runs,
)
from archive.thesaurus.models import Term

EXCERPT_WORD_COUNT = 60


@dataclass(frozen=True)
class QueueScope:
    """The recordings that `user` may edit, optionally filtered by collection and assignee."""

    user: User
    collection: Collection | None = None
    is_assigned_only: bool = False

    def build_filter(self) -> Q:
        recordings = Recording.objects.visible_to(self.user, Permission.EDIT)
        if self.collection:
            recordings = recordings.filter(collection=self.collection)
        if self.is_assigned_only:
            recordings = recordings.filter(assignee=self.user)
        is_filtered = self.collection or self.is_assigned_only or not self.user.is_archivist
        return Q(segment__recording__in=recordings) if is_filtered else Q()


def get_queue_entries(scope: QueueScope, after_segment_id: int | None = None) -> QuerySet[ReviewQueueEntry]:
    """Return the unreviewed segments' entries that follow `after_segment_id`, highest priority first.

    Pagination is by keyset: reviewed segments leave the queue, so an offset would skip entries.
    """
    entries = ReviewQueueEntry.objects.filter(
        scope.build_filter(), segment__reviewed=False, segment__is_story=True
    )
    if last_entry := after_segment_id and ReviewQueueEntry.objects.filter(pk=after_segment_id).first():
        entries = entries.filter(priority__lte=last_entry.priority).exclude(
            priority=last_entry.priority, pk__lte=after_segment_id
        )
    return entries.order_by("-priority", "segment_id").select_related("segment__recording")


def get_term_suggestions(scope: QueueScope, term: Term) -> QuerySet[Assignment]:
    """Return the pending suggestions of `term`, highest score first."""
    suggestions = Assignment.objects.active().filter(
        scope.build_filter(), term=term, status=AssignmentStatus.SUGGESTED
    )
    return suggestions.order_by("-score", "segment_id").select_related("segment__recording")


def load_speaker_turns(segments: Sequence[Segment]) -> dict[int, list[Unit]]:
    """Return each segment's speaker turns by id. The caller must have checked `Permission.EDIT`."""
    recordings = list({segment.recording for segment in segments})
    stored_units = transcripts.load_units_by_recording(recordings)
    units = {
        recording.pk: RecordingContent(recording, Audience.STAFF, units=stored_units[recording.pk]).units
        for recording in recordings
    }
    return {
        segment.pk: list(iter_speaker_turns(units[segment.recording_id], segment.word_range))
        for segment in segments
    }


def iter_speaker_turns(units: Sequence[Unit], words: range) -> Iterator[Unit]:
    """Yield the text in the range `words`, with consecutive units of one speaker joined."""
    turn, end = None, 0
    for unit in units:
        unit_words = unit.text.split()
        first, end = end, end + len(unit_words)
        if first >= words.stop:
            break
        if end > words.start and (
            text := " ".join(unit_words[max(words.start - first, 0) : words.stop - first])
        ):
            if turn and turn.speaker == unit.speaker:
                turn.text += f" {text}"
                continue
            if turn:
                yield turn
            turn = Unit(text, speaker=unit.speaker)
    if turn:
        yield turn


def load_segment_texts(segments: Sequence[Segment]) -> dict[int, str]:
    return {pk: " ".join(turn.text for turn in turns) for pk, turns in load_speaker_turns(segments).items()}


def build_label_query(terms: Iterable[Term]) -> ParsedQuery:
    """Return a query with one phrase for each label of `terms`."""
    label_queries = [parse_query(f'"{label}"') for term in terms for label in term.labels.all()]
    return ParsedQuery(tuple(group for label in label_queries for group in label.required))


def highlight_turns(
    turns: Sequence[Unit], terms: Iterable[Term], language: str
) -> list[tuple[str, list[TextRun]]]:
    """Return each turn's speaker and text runs, with the labels of `terms` highlighted."""
    query, words_by_turn = build_label_query(terms), [(turn.speaker, turn.text.split()) for turn in turns]
    return [
        (speaker, split_into_runs(words, find_match_ranges(query, words, language)))
        for speaker, words in words_by_turn
    ]


def iter_excerpts(segments: Sequence[Segment], term: Term) -> Iterator[list[TextRun]]:
    """Yield an excerpt per segment: around a label of `term`, or else the most similar passage."""
    query, texts = build_label_query([term]), load_segment_texts(segments)
    get_model = cache(lambda: storage.get_active_classifier().model)
    for segment in segments:
        text, language = texts[segment.pk] or segment.summary, segment.recording.language
        words = text.split()
        match_ranges = find_match_ranges(query, words, language)
        window = select_excerpt_range(words, match_ranges, EXCERPT_WORD_COUNT)
        if not match_ranges and len(words) > EXCERPT_WORD_COUNT:
            passage = get_model().evidence(text, term.uri, language, similar=0).passage
            window = range(*passage) if passage else window
        yield split_into_runs(words, match_ranges, window)
