"""The segmenter's input types: transcripts, training examples and the deferral."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

# The evaluation plan pairs 50 words with 15 seconds, and 1,000 words with 300.
WORDS_PER_SECOND = 10 / 3


class UnitLike(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def start(self) -> float | None: ...
    @property
    def end(self) -> float | None: ...
    @property
    def speaker(self) -> str: ...


class Unit(NamedTuple):
    """A cue, sentence or turn. Any object with these four attributes is accepted."""

    text: str
    start: float | None = None
    end: float | None = None
    speaker: str = ""


@dataclass(frozen=True, slots=True)
class Transcript:
    units: Sequence[UnitLike]
    source: str = ""
    language: str = ""


@dataclass(frozen=True, slots=True)
class Example:
    """A transcript with the indexes of the units that start a segment.

    For a partly annotated transcript, `marked` lists the annotated unit ranges. Outside them, only
    boundaries are used as labels.
    """

    transcript: Transcript
    boundaries: Sequence[int]
    marked: Sequence[range] | None = None


@dataclass(frozen=True, slots=True)
class Deferral:
    """How far beyond a boundary the segmenter may read before it decides."""

    amount: float = 10_000
    unit: Literal["words", "seconds"] = "words"

    @property
    def words(self) -> float:
        return self.amount * (WORDS_PER_SECOND if self.unit == "seconds" else 1)


class SegmentationError(ValueError):
    """The input or a saved model is invalid. The message names the cause."""
