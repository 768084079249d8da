"""Transcripts with optional reference boundaries, read from JSON Lines or from a TDT corpus."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from archive.formats.exceptions import FormatError
from archive.formats.readers import jsonl
from archive.formats.tdt.corpus import TdtCorpus
from archive.formats.tdt.index import read_index
from archive.formats.tdt.sources import TdtSourceFile
from archive.offline.command_io import read_input
from tdt.scoring.segmentation import ReferenceSegmentation
from tdt.segmentation import Example, Transcript


@dataclass(frozen=True, slots=True)
class ReferenceTranscript:
    """A transcript whose `references` hold the true boundaries, if known, in "words" and in "seconds"."""

    id: str
    programme: str
    transcript: Transcript
    references: dict[str, ReferenceSegmentation]

    def get_unit_offsets(self, unit: str) -> list[float]:
        """Return the start of each transcript unit, measured in `unit`: "words" or "seconds"."""
        offsets = _compute_unit_offsets(self.transcript, unit)
        if offsets is None:
            raise FormatError(f"{self.id} has no times, so it cannot be measured in seconds")
        return offsets[:-1]

    def get_reference(self, unit: str) -> ReferenceSegmentation:
        if unit not in self.references:
            raise FormatError(f"{self.id} has no boundaries in {unit}")
        return self.references[unit]

    @property
    def is_timed(self) -> bool:
        return "seconds" in self.references and _compute_unit_offsets(self.transcript, "seconds") is not None

    def clear_story_flags(self) -> "ReferenceTranscript":
        """Return a copy in which every reference segment counts as a story."""
        return replace(
            self,
            references={
                unit: replace(reference, is_story=None) for unit, reference in self.references.items()
            },
        )

    def to_example(self) -> Example:
        """Return a training example, with each reference boundary moved to the nearest unit start."""
        offsets, boundaries = self.get_unit_offsets("words"), []
        for start in self.get_reference("words").starts[1:]:
            next_index = bisect_left(offsets, start)
            nearest_indices = range(max(next_index - 1, 0), min(next_index + 1, len(offsets)))
            boundaries.append(min(nearest_indices, key=lambda index: abs(offsets[index] - start)))
        return Example(self.transcript, boundaries)


def read_transcripts(path: Path, corpus_path: Path | None) -> list[ReferenceTranscript]:
    """Read `path` as JSON Lines or, if `corpus_path` is given, as an index of that corpus's source files."""
    if corpus_path is None:
        return [_convert_json_transcript(line) for line in read_input(jsonl.read_transcripts, path)]
    corpus = TdtCorpus(corpus_path)
    return [convert_source_file(corpus.load_source_file(name)) for name in read_input(read_index, path).files]


def convert_source_file(source: TdtSourceFile) -> ReferenceTranscript:
    references = {}
    if word_extents := [(e.first_word, e.is_news) for e in source.extents if e.first_word is not None]:
        starts, story_flags = zip(*word_extents, strict=True)
        references["words"] = ReferenceSegmentation(starts, source.unit_starts[-1], story_flags)
    if time_extents := sorted(
        (e.start, e.end, e.is_news) for e in source.extents if e.start is not None and e.end
    ):
        times, ends, story_flags = zip(*time_extents, strict=True)
        references["seconds"] = ReferenceSegmentation(times, max(ends), story_flags)
    return ReferenceTranscript(
        source.id, source.programme, Transcript(source.units, source.source), references
    )


def _convert_json_transcript(record: jsonl.TranscriptRecord) -> ReferenceTranscript:
    transcript, references = Transcript(record.units, record.source, record.language), {}
    for unit in ("words", "seconds"):
        if record.boundaries is not None and (offsets := _compute_unit_offsets(transcript, unit)):
            references[unit] = ReferenceSegmentation(
                [offsets[unit_index] for unit_index in (0, *record.boundaries)], offsets[-1]
            )
    return ReferenceTranscript(record.id, record.source, transcript, references)


def _compute_unit_offsets(transcript: Transcript, unit: str) -> list[float] | None:
    """Return each unit's start and the last unit's end, made non-decreasing; None if there are no times."""
    units = transcript.units
    if unit == "words":
        return [0, *accumulate(len(u.text.split()) for u in units)]
    if units and all(u.start is None for u in units):
        return None
    return list(accumulate([*(u.start or 0 for u in units), (units[-1].end or 0) if units else 0], max))
