"""Segments a recording automatically, preserving the segments that users created, pinned or reviewed."""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

from django.db.models import Q

from archive.formats.documents import Unit
from archive.formats.timing.timeline import WordTimeline
from archive.recordings.anchoring import get_time_fields
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Recording, SavedSegmenter, Segment
from archive.recordings.redaction import Audience, RecordingContent
from archive.text.offsets import iter_units_with_offsets
from tdt import segmentation
from tdt.state import StateError

PRESERVED_SEGMENT_FILTER = Q(automatic=False) | Q(pinned=True) | Q(reviewed=True)
MAX_CHUNK_WORDS = 60  # A longer unit is split at sentence boundaries.
MIN_TRAINING_BOUNDARIES = 50  # With fewer, the bundled model is more accurate.
MAX_TRAINING_WORDS = 1_000_000
# The distance in words within which a predicted boundary counts as correct.
TOLERANCE_WORDS_BY_KIND = {"interview": 200, "broadcast": 50}


class ChunkedTranscript:
    """The redacted transcript as segmenter input, split so that each of `preserved_ranges` is whole chunks.

    `chunk_starts` are word offsets, ending with the word count. The attributes `preserved_ranges` and
    `pinned_boundaries` are chunk indexes.
    """

    def __init__(self, recording: Recording, preserved_ranges: Sequence[range]) -> None:
        units = RecordingContent(recording, Audience.PUBLIC, word_times=True).units
        required_starts = collect_boundaries(preserved_ranges)
        self.timeline = WordTimeline(units)
        self.chunk_starts: list[int] = []
        chunks = []
        for unit_offset, unit in iter_units_with_offsets(units):
            words = unit.text.split()
            for start, stop in pairwise(
                [*iter_chunk_starts(words, unit_offset, required_starts), len(words)]
            ):
                times = get_time_fields(self.timeline, range(unit_offset + start, unit_offset + stop))
                start_time = unit.start if start == 0 else times["start"]
                end_time = unit.end if stop == len(words) else times["end"]
                chunks.append(Unit(" ".join(words[start:stop]), start_time, end_time, unit.speaker))
                self.chunk_starts.append(unit_offset + start)
        self.transcript = segmentation.Transcript(chunks, recording.source, recording.language)
        self.chunk_starts.append(recording.word_count)
        index_by_offset = {offset: index for index, offset in enumerate(self.chunk_starts)}
        self.preserved_ranges = [
            range(index_by_offset[word_range.start], index_by_offset[word_range.stop])
            for word_range in preserved_ranges
        ]
        self.pinned_boundaries = sorted(collect_boundaries(self.preserved_ranges) - {0, len(chunks)})


def collect_boundaries(ranges: Sequence[range]) -> set[int]:
    return {boundary for span in ranges for boundary in (span.start, span.stop)}


def iter_chunk_starts(
    words: Sequence[str], unit_offset: int, required_starts: Collection[int]
) -> Iterator[int]:
    """Yield the indexes into one unit's `words` that start a chunk. `required_starts` are word offsets."""
    is_long_unit, chunk_start = len(words) > MAX_CHUNK_WORDS, 0
    for index in range(len(words)):
        is_sentence_start = is_long_unit and words[index - 1].rstrip("\"'”’)").endswith((".", "?", "!"))
        chunk_length = index - chunk_start
        if (
            index == 0
            or unit_offset + index in required_starts
            or (is_sentence_start and chunk_length > 2)
            or chunk_length >= MAX_CHUNK_WORDS
        ):
            yield (chunk_start := index)


def list_preserved_ranges(recording: Recording) -> list[range]:
    segments = recording.segments.filter(PRESERVED_SEGMENT_FILTER)
    return [segment.word_range for segment in segments if segment.word_range]


def load_or_train_segmenter(kind: str) -> segmentation.Segmenter:
    """Return a segmenter trained on the preserved boundaries in recordings of `kind`.

    The saved one is reused until the number of boundaries changes by 25%.
    """
    segments = Segment.objects.filter(PRESERVED_SEGMENT_FILTER, recording__kind=kind, first_word__gt=0)
    if (boundary_count := segments.count()) < MIN_TRAINING_BOUNDARIES:
        return segmentation.Segmenter()
    saved_segmenter = SavedSegmenter.objects.filter(kind=kind).first()
    if (
        saved_segmenter
        and abs(boundary_count - saved_segmenter.boundary_count) < saved_segmenter.boundary_count / 4
    ):
        with suppress(StateError):
            return segmentation.Segmenter.load(io.BytesIO(saved_segmenter.state))
    examples, word_count = [], 0
    for recording in Recording.objects.filter(pk__in=segments.values("recording")).order_by("-pk").iterator():
        chunks = ChunkedTranscript(recording, list_preserved_ranges(recording))
        examples.append(
            segmentation.Example(chunks.transcript, chunks.pinned_boundaries, chunks.preserved_ranges)
        )
        if (word_count := word_count + recording.word_count) > MAX_TRAINING_WORDS:
            break
    segmenter = segmentation.Segmenter.train(examples, window=TOLERANCE_WORDS_BY_KIND[kind])
    segmenter.save(buffer := io.BytesIO())
    SavedSegmenter.objects.update_or_create(
        kind=kind, defaults={"boundary_count": boundary_count, "state": buffer.getvalue()}
    )
    return segmenter


def propose_segments(recording: Recording) -> list[Segment]:
    """Return unsaved segments that cover every word outside the preserved segments."""
    preserved_ranges = list_preserved_ranges(recording)
    if len(set().union(*preserved_ranges)) >= recording.word_count:
        return []
    chunks = ChunkedTranscript(recording, preserved_ranges)
    segmenter = load_or_train_segmenter(recording.kind)
    preserved_indexes = set().union(*chunks.preserved_ranges)
    if recording.kind == Recording.Kind.BROADCAST:
        predicted_boundaries = segmentation.split_asides(chunks.transcript, segmenter.cut(chunks.transcript))
        boundaries = sorted({*chunks.pinned_boundaries, *(set(predicted_boundaries) - preserved_indexes)})
        story_flags = segmentation.mark_stories(chunks.transcript, boundaries)
    else:
        target_length = recording.collection.segment_words
        boundaries = segmenter.cut_to_length(
            chunks.transcript, target_length, pinned=chunks.pinned_boundaries, whole=chunks.preserved_ranges
        )
        story_flags = [True] * (len(boundaries) + 1)
    chunk_spans = pairwise([0, *boundaries, len(chunks.transcript.units)])
    return [
        Segment(
            recording=recording,
            first_word=chunks.chunk_starts[start],
            end_word=chunks.chunk_starts[stop],
            **get_time_fields(chunks.timeline, range(chunks.chunk_starts[start], chunks.chunk_starts[stop])),
            automatic=True,
            revision=recording.text_revision,
            is_story=is_story,
        )
        for (start, stop), is_story in zip(chunk_spans, story_flags, strict=True)
        if start not in preserved_indexes
    ]


def segment_recording(recording: Recording) -> None:
    """Replace the automatic segments of `recording`. An unchanged one keeps its id and its suggestions."""
    proposals = {(segment.word_range, segment.is_story): segment for segment in propose_segments(recording)}
    keys_by_id = {
        segment.pk: (segment.word_range, segment.is_story)
        for segment in recording.segments.exclude(PRESERVED_SEGMENT_FILTER)
    }
    if set(proposals) != (stored_keys := set(keys_by_id.values())):
        with lock_for_update(recording, expected_revision=recording.revision):
            obsolete_ids = [pk for pk, key in keys_by_id.items() if key not in proposals]
            recording.segments.filter(pk__in=obsolete_ids).delete()
            Segment.objects.bulk_create(
                segment for key, segment in proposals.items() if key not in stored_keys
            )
