"""Input and output types of the classifiers. This module imports only the standard library."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

METHODS = ("auto", "knn", "tsc", "tlw", "tsc+tlw", "sequence", "decay")
DISPLAY_LIMITS = {"concept": 6, "place": 4}
DEFAULT_DISPLAY_LIMIT = 4
MAX_RANKED_TERMS = 20  # Per facet.

# Called with (completed steps, total steps). It may raise an exception to cancel the work.
ProgressCallback = Callable[[int, int], object]


class ModelError(ValueError):
    """Raised when a model file is corrupt or has an unsupported format version."""


class Label(NamedTuple):
    text: str
    language: str = ""  # A BCP 47 tag. An untagged label matches in every language.
    preferred: bool = True


class Parent(NamedTuple):
    uri: str
    hierarchy: str = "broader"  # "broader", "part-whole" or "is-a".


@dataclass(frozen=True, slots=True)
class Term:
    uri: str
    labels: Sequence[Label]
    facet: str = "concept"
    scope_note: str = ""
    parents: Sequence[Parent] = ()
    suggestible: bool = True  # False for a term that is retired or excluded from suggestions.


@dataclass(frozen=True, slots=True)
class Segment:
    """A segment's text, with the URIs of the terms that indexers confirmed or rejected for it.

    A term in neither collection is a negative example if `complete` is true, and unlabelled otherwise.
    """

    id: str
    text: str
    start: float | None = None
    end: float | None = None
    summary: str = ""
    confirmed: Collection[str] = ()
    rejected: Collection[str] = ()
    complete: bool = False

    @property
    def is_judged(self) -> bool:
        """Whether the segment is a positive or negative example of at least one term."""
        return bool(self.complete or self.confirmed or self.rejected)

    @property
    def is_scorable(self) -> bool:
        """Whether the segment has text and complete labels, so that a ranking can be evaluated on it."""
        return self.complete and bool(self.text.strip())


@dataclass(frozen=True, slots=True)
class Recording:
    """All segments of a recording in order, including unjudged ones: order and times are features."""

    id: str
    segments: Sequence[Segment]
    language: str = ""


@dataclass(frozen=True, slots=True)
class Options:
    """Training options.

    Attributes
    ----------
    summaries : bool
        Train on a segment's summary even if it has a transcript.
    reweight : bool
        Adapt the word weights of summaries to speech; see `summaries.adapt_to_speech`.
    shift : int
        Number of segments ahead that time-shifted classification predicts.
    features : int or None
        Number of stems to select by chi-square, or None for all. Used by the paper's methods only.
    """

    summaries: bool = False
    reweight: bool = True
    shift: int = 1
    features: int | None = None


DEFAULT_OPTIONS = Options()


class Suggestion(NamedTuple):
    uri: str
    facet: str
    score: float  # In [0, 1]. For `auto`, the probability that an indexer would assign the term.


class Evidence(NamedTuple):
    """Explanation of a suggestion. Ranges are half-open `(start, stop)` indices into `text.split()`."""

    words: list[tuple[int, int]]  # Matches of the term's labels.
    passage: tuple[int, int] | None  # The passage most similar to the term's embedding.
    similar: list[str]  # IDs of training segments that have the term, most similar first.


def get_display_limit(facet: str) -> int:
    """Return the default maximum number of terms of `facet` to display for one segment."""
    return DISPLAY_LIMITS.get(facet, DEFAULT_DISPLAY_LIMIT)
