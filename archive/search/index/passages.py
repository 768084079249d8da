"""Splits a transcript into the passages that are indexed, and each passage into speaker turns."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

import classify.types
from archive.formats.documents import Unit
from archive.recordings.models import Recording, Segment
from archive.search.index.schema import SpeakerTurn
from archive.text.analyzer import EXACT_ANALYZER
from archive.text.offsets import WordOffsets, split_words
from classify.timeline import compute_relative_positions

INTERVIEWER_LABELS = {"q", "question", "interviewer"}
UNSEGMENTED_PASSAGE_WORDS = 500  # The maximum length of a document of words that no segment covers.


def count_shared_names(speaker: str, people: str) -> int:
    """Return the most names that `speaker` shares with one of the `;`-separated `people`.

    A match of initials counts as two names.
    """
    speaker_tokens = EXACT_ANALYZER.tokenize(speaker.split())
    counts = []
    for person in people.split(";"):
        surname, _, given_names = person.partition(",")
        names = [
            name for name in EXACT_ANALYZER.tokenize(f"{given_names} {surname}".split()) if name.isalpha()
        ]
        initials = "".join(name[0] for name in names)
        matches_initials = len(names) > 1 and "".join(speaker_tokens) in (
            initials,
            initials[0] + initials[-1],
        )
        shared_names = {name for name in names if len(name) > 1} & set(speaker_tokens)
        counts.append(2 if matches_initials else len(shared_names))
    return max(counts)


def find_interviewers(recording: Recording, units: Sequence[Unit]) -> set[str]:
    """Return the labels of the speakers who are not narrators.

    If no label matches `recording.narrator`, the narrator is the unidentified speaker with the most text.
    """
    if recording.kind != Recording.Kind.INTERVIEW:
        return set()
    text_lengths: Counter[str] = Counter()
    speaker = ""
    for unit in units:
        speaker = unit.speaker or speaker  # Some transcripts label only the first unit of a turn.
        text_lengths[speaker] += len(unit.text)
    del text_lengths[""]
    narrator_scores = {
        speaker: count_shared_names(speaker, recording.narrator)
        - count_shared_names(speaker, recording.interviewer)
        - len(INTERVIEWER_LABELS.intersection(EXACT_ANALYZER.tokenize(speaker.split())))
        for speaker in text_lengths
    }
    narrators = {speaker for speaker in text_lengths if narrator_scores[speaker] > 0}
    unidentified = [speaker for speaker, _ in text_lengths.most_common() if narrator_scores[speaker] == 0]
    return set(text_lengths) - (narrators or set(unidentified[:1]))


class TurnSplitter:
    """Splits any word range of one transcript into speaker turns."""

    def __init__(self, units: Sequence[Unit], visible_units: Sequence[Unit], interviewers: set[str]) -> None:
        """`visible_units` is `units` or their redacted form. Roles come from the labels in `units`."""
        self.offsets = WordOffsets(visible_units)
        self.words = split_words(visible_units)
        self.unit_speakers: list[tuple[str, bool]] = []  # (visible label, is_interviewer)
        speaker = ("", False)
        for unit, visible_unit in zip(units, visible_units, strict=False):
            speaker = (visible_unit.speaker, unit.speaker in interviewers) if unit.speaker else speaker
            self.unit_speakers.append(speaker)

    def get_turns(self, word_range: range) -> list[SpeakerTurn]:
        if not word_range or not self.words:
            return []
        first_unit, last_unit = (self.offsets.find_unit(word_range[index]) for index in (0, -1))
        unit_groups = groupby(range(first_unit, last_unit + 1), key=self.unit_speakers.__getitem__)
        first_units = [next(group) for _, group in unit_groups]
        bounds = [
            word_range.start,
            *(self.offsets.unit_starts[index] for index in first_units[1:]),
            word_range.stop,
        ]
        return [
            SpeakerTurn(" ".join(self.words[start:stop]), *self.unit_speakers[unit_index])
            for unit_index, (start, stop) in zip(first_units, pairwise(bounds), strict=True)
        ]


def fill_segment_gaps(segments: Sequence[Segment], transcript: TurnSplitter) -> list[Segment]:
    """Return `segments` in order, plus unsaved segments for the words that none of them covers.

    A recording with neither words nor segments gets one empty segment, so that its metadata is searchable.
    """
    passages, covered_end, word_count = list(segments), 0, transcript.offsets.word_count
    word_ranges = sorted(
        (segment.word_range for segment in segments), key=lambda word_range: word_range.start
    )
    for word_range in [*word_ranges, range(word_count, word_count)]:
        gap_end = min(word_range.start, word_count)
        for first_word in range(covered_end, gap_end, UNSEGMENTED_PASSAGE_WORDS):
            end_word = min(first_word + UNSEGMENTED_PASSAGE_WORDS, gap_end)
            start = transcript.offsets.units[transcript.offsets.find_unit(first_word)].start
            passages.append(Segment(first_word=first_word, end_word=end_word, start=start))
        covered_end = max(covered_end, word_range.stop)
    return sorted(passages, key=lambda segment: (segment.word_range.start, segment.start or 0)) or [Segment()]


def compute_positions(segments: Sequence[Segment]) -> list[float]:
    """Return the start of each segment as a fraction of the recording."""
    # Untimed segments are positioned by text length, so a placeholder of one character per word suffices.
    placeholders = [
        classify.types.Segment("", "w" * len(segment.word_range), segment.start, segment.end)
        for segment in segments
    ]
    return compute_relative_positions(placeholders)
