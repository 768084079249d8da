"""Conversion between per-story decisions and the pointer records of a TDT system output file."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from archive.formats.exceptions import FormatError
from archive.formats.tdt.output import DecisionRecord
from archive.formats.tdt.sources import StoryExtent, TdtSourceFile, get_file_id
from tdt.scoring.pointers import NO_DECISION, PointerDecision, SystemDecision, map_by_impulse, map_by_majority

StoryDecisions = Mapping[str, SystemDecision]  # By story ID.
MappingRule = Callable[[Sequence[PointerDecision], float, float], SystemDecision]
MAPPING_RULES: dict[str, MappingRule] = {"majority": map_by_majority, "impulse": map_by_impulse}
POINTER_TYPES = {"words": "RECID", "seconds": "TIME"}


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--to",
        choices=("jsonl", "tdt", "tdt-draft"),
        default="jsonl",
        help="output format: JSON Lines or TDT system output",
    )
    parser.add_argument(
        "--unit", choices=POINTER_TYPES, default="words", help="unit of the pointers in TDT output"
    )


def get_pointer_span(extent: StoryExtent, pointer_type: str) -> tuple[float, float] | None:
    """Return the half-open range of `extent` in `pointer_type` units, or None if it is unknown."""
    if pointer_type == "TIME":
        return None if extent.start is None or extent.end is None else (extent.start, extent.end)
    if extent.first_word is None or extent.end_word is None:
        return None
    return extent.first_word + 1, extent.end_word + 1


def build_records(
    files: Iterable[TdtSourceFile], decisions: StoryDecisions, pointer_type: str
) -> Iterator[DecisionRecord]:
    """Yield at least one record per file. A story not in `decisions` is NO, with the minimum score."""
    default_decision = SystemDecision(
        None, False, min((decision.score for decision in decisions.values()), default=0)
    )
    for file in files:
        pointer_decisions = {
            span[0]: decisions.get(e.docno, default_decision)
            for e in file.extents
            if (span := get_pointer_span(e, pointer_type))
        }
        if pointer_type == "TIME" and file.units and not pointer_decisions:
            raise FormatError(f"{file.id} has no times, so its pointers cannot be seconds")
        for pointer, (topic, is_on_topic, score) in sorted(
            (pointer_decisions or {1: default_decision}).items()
        ):
            yield DecisionRecord(topic or "0", file.id, pointer, is_on_topic, score)


def map_records_to_stories(
    files: Iterable[TdtSourceFile],
    records: Iterable[DecisionRecord],
    pointer_type: str,
    rule: MappingRule,
    *,
    has_topics: bool,
) -> StoryDecisions:
    """Return a decision for each story of `files`, by applying `rule` to `records`.

    `has_topics` is true for detection output, in which each record names a topic.
    """
    if pointer_type == "DOCNO":
        return {
            str(record.pointer): SystemDecision(None, record.decision, record.score) for record in records
        }
    decisions_by_file = defaultdict(list)
    for topic, name, pointer, is_on_topic, score in records:
        decisions_by_file[get_file_id(name)].append(
            PointerDecision(float(pointer), SystemDecision(topic if has_topics else None, is_on_topic, score))
        )
    decisions = {}
    for file in files:
        if not (file_decisions := decisions_by_file[get_file_id(file.id)]):
            raise FormatError(f"the output has no record for {file.id}")
        if (
            pointer_type == "TIME"
            and file.extents
            and not any(get_pointer_span(e, pointer_type) for e in file.extents)
        ):
            raise FormatError(f"the output's pointers are seconds, but {file.id} has no times")
        for extent in file.extents:
            span = get_pointer_span(extent, pointer_type) if extent.first_word is not None else None
            decisions[extent.docno] = rule(file_decisions, *span) if span else NO_DECISION
    return decisions
