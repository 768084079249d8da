"""Maps a system's decisions at pointers to one decision per reference story, as NIST's scorer does."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from math import inf
from operator import attrgetter
from typing import NamedTuple


class SystemDecision(NamedTuple):
    topic: str | None
    decision: bool
    score: float


class PointerDecision(NamedTuple):
    """A decision that applies from `pointer` to the next pointer in the same source file."""

    pointer: float
    system_decision: SystemDecision


NO_DECISION = SystemDecision(None, False, -inf)
_get_pointer = attrgetter("pointer")


def map_by_majority(pointers: Sequence[PointerDecision], start: float, end: float) -> SystemDecision:
    """Return the majority decision for the story from `start` to `end`.

    Its topic covers most of the story. It is YES if YES covers at least half of that topic's span, and its
    score is the length-weighted mean. Text before the first pointer is `NO_DECISION`. In tracking every
    topic is None, so the span is the whole story.
    """
    first, stop = (
        bisect_right(pointers, start, key=_get_pointer),
        bisect_left(pointers, end, key=_get_pointer),
    )
    edges = [start, *map(_get_pointer, pointers[first:stop]), end]
    spans_by_topic: dict[str | None, list[tuple[float, SystemDecision]]] = defaultdict(list)
    for index, left, right in zip(range(first - 1, stop), edges, edges[1:], strict=False):
        if right > left:
            system_decision = pointers[index].system_decision if index >= 0 else NO_DECISION
            spans_by_topic[system_decision.topic].append((right - left, system_decision))
    if not spans_by_topic:
        return NO_DECISION
    totals = {
        topic: (
            sum(length for length, _ in spans),
            sum(length * system_decision.score for length, system_decision in spans),
        )
        for topic, spans in spans_by_topic.items()
    }
    topic = max(totals, key=totals.__getitem__)
    covered_length, score = totals[topic]
    yes_length = sum(length for length, system_decision in spans_by_topic[topic] if system_decision.decision)
    return SystemDecision(topic, yes_length >= covered_length - yes_length, score / covered_length)


def map_by_impulse(pointers: Sequence[PointerDecision], start: float, end: float) -> SystemDecision:
    """Return the highest-scoring decision whose pointer lies between `start` and `end`."""
    story_pointers = pointers[
        bisect_left(pointers, start, key=_get_pointer) : bisect_left(pointers, end, key=_get_pointer)
    ]
    return max(
        (item.system_decision for item in story_pointers), key=attrgetter("score"), default=NO_DECISION
    )
