"""Re-anchors passages to their words when a transcript is corrected or replaced."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile

from django.db.models import F, Q, QuerySet
from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein, Opcode

from archive.formats.documents import Unit
from archive.formats.timing.timeline import WordTimeline
from archive.recordings.models import Passage, Recording, Restriction
from archive.text.offsets import split_words

KEY_FIELDS, POSITION_FIELDS = ["id"], ["first_word", "end_word", "start", "end"]
PUNCTUATION = ".,;:!?\"'“”‘’()[]-–—"
# Normalized Indel similarity of two spellings, from 0 to 100.
MIN_RESPELLING_SIMILARITY = 50
MIN_MOVED_WORD_SIMILARITY = 70


class WordAlignment:
    """A Levenshtein alignment that maps offsets in `old_words` to offsets in `new_words`.

    Each word is encoded as an integer code that ignores case and surrounding punctuation.
    """

    def __init__(self, old_words: Sequence[str], new_words: Sequence[str]) -> None:
        code_by_spelling: dict[str, int] = {}
        code_by_word = {
            word: code_by_spelling.setdefault(word.casefold().strip(PUNCTUATION), len(code_by_spelling))
            for word in {*old_words, *new_words}
        }
        self.spellings = list(code_by_spelling)
        self.old_codes = [*map(code_by_word.__getitem__, old_words)]
        self.new_codes = [*map(code_by_word.__getitem__, new_words)]
        # `score_hint` limits the search to a narrow band, which takes near-linear time for few edits.
        self.blocks = list(Levenshtein.opcodes(self.old_codes, self.new_codes, score_hint=64))
        self.block_ends = [block.src_end for block in self.blocks]
        self.edits = [block for block in self.blocks if block.tag != "equal"]

    def map_offset(self, offset: int) -> int:
        """Return the new offset. Insertions join the preceding passage, so adjacency is preserved."""
        index = bisect_left(self.block_ends, offset + 1)
        if offset == 0 or index == len(self.blocks):
            return 0 if offset == 0 else len(self.new_codes)
        block = self.blocks[index]
        return min(block.dest_start + offset - block.src_start, block.dest_end)

    def map_restricted_range(
        self, word_range: range, restricted_ranges: Sequence[range] = ()
    ) -> tuple[int, int, bool]:
        """Return (first_word, end_word, is_anchored) for `word_range`, extended over adjacent edits.

        `is_anchored` is false if a word may have moved out of the range. `restricted_ranges` are the
        ranges of the other restrictions, whose words are not public either.
        """
        first_word, end_word = self.map_offset(word_range.start), self.map_offset(word_range.stop)
        adjacent_edits, other_edits = list[Opcode](), list[Opcode]()
        for edit in self.edits:
            is_adjacent = edit.src_start <= word_range.stop and edit.src_end >= word_range.start
            (adjacent_edits if is_adjacent else other_edits).append(edit)
        first_word = min([first_word, *(edit.dest_start for edit in adjacent_edits)])
        end_word = max([end_word, *(edit.dest_end for edit in adjacent_edits)])
        old_counts = Counter(self.old_codes[word_range.start : word_range.stop])
        new_counts = Counter(self.new_codes[first_word:end_word])
        removed_counts = old_counts - new_counts
        if not removed_counts or all(edit.tag == "delete" for edit in other_edits):
            return first_word, end_word, True
        deleted_count = sum(
            count
            for code, count in removed_counts.items()
            if not self.has_similar_word(code, new_counts - old_counts, MIN_RESPELLING_SIMILARITY)
        )
        is_mostly_deleted = 2 * deleted_count > len(word_range)
        all_ranges = [word_range, *restricted_ranges]
        has_moved = is_mostly_deleted or self.has_moved_words(removed_counts, other_edits, all_ranges)
        return first_word, end_word, not has_moved

    def has_moved_words(
        self, removed_codes: Iterable[int], edits: list[Opcode], restricted_ranges: list[range]
    ) -> bool:
        """Return whether `edits` insert one of `removed_codes` that occurred only in `restricted_ranges`."""
        restricted_offsets = set[int]().union(*restricted_ranges)
        public_codes = {
            code for offset, code in enumerate(self.old_codes) if offset not in restricted_offsets
        }
        inserted_codes = set()
        for edit in edits:
            replaced_codes = self.old_codes[edit.src_start : edit.src_end]
            inserted_codes |= {
                code
                for code in self.new_codes[edit.dest_start : edit.dest_end]
                if not self.has_similar_word(code, replaced_codes, MIN_MOVED_WORD_SIMILARITY)
            }
        return any(
            self.has_similar_word(code, inserted_codes, MIN_MOVED_WORD_SIMILARITY)
            for code in set(removed_codes) - public_codes
        )

    def has_similar_word(self, code: int, candidates: Iterable[int], min_similarity: float) -> bool:
        spelling = self.spellings[code]
        return any(fuzz.ratio(spelling, self.spellings[other]) >= min_similarity for other in candidates)


class TranscriptDiff:
    """A `WordAlignment` of only the units that differ, so that a one-line edit is fast in a long transcript.

    `start_offset` and `end_offset` bound the aligned words in `old_units`.
    """

    def __init__(self, old_units: Sequence[Unit], new_units: Sequence[Unit]) -> None:
        prefix_length = count_common_prefix_units(old_units, new_units)
        self.start_offset = len(split_words(old_units[:prefix_length]))
        old_units, new_units = old_units[prefix_length:], new_units[prefix_length:]
        suffix_length = count_common_prefix_units(old_units[::-1], new_units[::-1])
        self.alignment = WordAlignment(
            split_words(old_units[: len(old_units) - suffix_length]),
            split_words(new_units[: len(new_units) - suffix_length]),
        )
        self.end_offset = self.start_offset + len(self.alignment.old_codes)
        self.word_count_delta = len(self.alignment.new_codes) - len(self.alignment.old_codes)

    def map_offset(self, offset: int) -> int:
        if offset < self.start_offset:
            return offset
        if offset > self.end_offset:
            return offset + self.word_count_delta
        return self.start_offset + self.alignment.map_offset(offset - self.start_offset)

    def clip_to_changed_range(self, word_range: range) -> range:
        """Return the aligned part of `word_range`, relative to `start_offset`."""
        start, stop = max(word_range.start, self.start_offset), min(word_range.stop, self.end_offset)
        return range(start - self.start_offset, stop - self.start_offset)

    def map_restricted_range(
        self, word_range: range, restricted_ranges: Sequence[range] = ()
    ) -> tuple[int, int, bool]:
        """Apply `WordAlignment.map_restricted_range` to offsets in the whole transcript."""
        first_word, end_word = self.map_offset(word_range.start), self.map_offset(word_range.stop)
        clipped_range = self.clip_to_changed_range(word_range)
        if clipped_range.start > clipped_range.stop:
            return first_word, end_word, True
        start, stop, is_anchored = self.alignment.map_restricted_range(
            clipped_range, [*map(self.clip_to_changed_range, restricted_ranges)]
        )
        return (
            min(first_word, self.start_offset + start),
            max(end_word, self.start_offset + stop),
            is_anchored,
        )


def count_common_prefix_units(old_units: Sequence[Unit], new_units: Sequence[Unit]) -> int:
    """Return the length of the common prefix, excluding its last non-empty unit.

    That unit is aligned too, because it determines which passage an insertion joins.
    """
    unit_pairs = zip(old_units, new_units, strict=False)
    equal_count = sum(1 for _ in takewhile(lambda pair: pair[0].text == pair[1].text, unit_pairs))
    return next((index for index in reversed(range(equal_count)) if old_units[index].text.split()), 0)


def list_passage_querysets(recording: Recording) -> list[QuerySet[Passage]]:
    """Return a queryset per `Passage` subclass, without name matches, which `lock_for_update` recomputes."""
    models = (relation.field.model for relation in Recording._meta.related_objects)
    return [
        model._default_manager.filter(
            Q(name_restriction=None) if model is Restriction else Q(), recording=recording
        )
        for model in models
        if issubclass(model, Passage)
    ]


def get_position_values(passage: Passage) -> tuple[float | None, ...]:
    return tuple(getattr(passage, name) for name in POSITION_FIELDS)


def get_time_fields(timeline: WordTimeline, word_range: range) -> dict[str, float | None]:
    """Return the `start` and `end` fields of a passage over `word_range`; None in an untimed transcript."""
    if not timeline.is_timed:
        return {"start": None, "end": None}
    return {"start": timeline.get_start_time(word_range.start), "end": timeline.get_end_time(word_range.stop)}


def reanchor_passages(recording: Recording, old_units: Sequence[Unit], new_units: Sequence[Unit]) -> None:
    """Move each passage of `recording` from its words in `old_units` to the same words in `new_units`."""
    if old_units is new_units:
        return
    if not (querysets := [passages for passages in list_passage_querysets(recording) if passages.exists()]):
        return
    diff, get_timeline = TranscriptDiff(old_units, new_units), cache(lambda: WordTimeline(new_units))
    is_timed = any(unit.start is not None for unit in new_units)
    restricted_ranges = [restriction.word_range for restriction in recording.restrictions.all()]

    def reanchor_passage(passage: Passage) -> bool:
        """Update the position of `passage` in memory, and return whether it changed."""
        previous_position, word_range, is_anchored = get_position_values(passage), passage.word_range, True
        if not old_units or passage.first_word is None:
            is_anchored = (
                anchor_by_time(passage, get_timeline(), recording.word_count) if is_timed else not new_units
            )
        elif isinstance(passage, Restriction):
            passage.first_word, passage.end_word, is_anchored = diff.map_restricted_range(
                word_range, restricted_ranges
            )
        else:
            passage.first_word, passage.end_word = map(diff.map_offset, (word_range.start, word_range.stop))
        if is_timed and passage.start is None and passage.word_range:
            passage.start, passage.end = get_time_fields(get_timeline(), passage.word_range).values()
        if isinstance(passage, Restriction) and not is_anchored:
            recording.restrictions.filter(pk=passage.pk).update(is_unanchored=True)
            recording.restriction_revision = recording.revision
        return get_position_values(passage) != previous_position

    # Passages after the changed range that need no new times are shifted in one UPDATE.
    shift_filter = Q(first_word__gt=diff.end_offset) if old_units else Q(pk__in=[])
    if is_timed:
        shift_filter &= Q(start__isnull=False)
    for passages in querysets:
        moved_passages = list(filter(reanchor_passage, passages.exclude(shift_filter)))
        passages.filter(shift_filter).update(
            first_word=F("first_word") + diff.word_count_delta,
            end_word=F("end_word") + diff.word_count_delta,
        )
        save_positions(passages, moved_passages)
    # The unit indexes and word offsets in open pages may now be stale.
    recording.segments.update(revision=recording.revision)


def save_positions(queryset: QuerySet[Passage], passages: Sequence[Passage]) -> None:
    # An upsert, since `bulk_update` builds a CASE for every row and is many times slower.
    queryset.bulk_create(
        passages, update_conflicts=True, update_fields=POSITION_FIELDS, unique_fields=KEY_FIELDS
    )


def anchor_by_time(passage: Passage, timeline: WordTimeline, word_count: int) -> bool:
    """Set the word range of `passage` from its times. Return False if it has no start time."""
    if passage.start is None:
        return False
    passage.first_word = timeline.find_word(passage.start)
    passage.end_word = (
        word_count if passage.end is None else max(timeline.find_word(passage.end), passage.first_word)
    )
    return True
