"""Proposes frequent keywords and spoken names that are not in the thesaurus."""

import calendar
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from archive.indexing.models import Nomination
from archive.jobs.models import Task
from archive.recordings.models import Recording
from archive.recordings.redaction import Audience, RecordingContent
from archive.terms.services import drafts
from archive.thesaurus.label_keys import build_label_key
from archive.thesaurus.models import Facet
from classify.types import ProgressCallback

MAX_PROPOSALS_PER_ORIGIN = 100
MIN_USE_COUNT = 2
MIN_PLACE_RATIO = 0.25

LETTERS = [chr(code) for code in range(0x530)]  # Latin, Greek and Cyrillic.
UPPERCASE, LOWERCASE = ("".join(filter(case, LETTERS)) for case in (str.isupper, str.islower))
CAPITALIZED_WORD = rf"[{UPPERCASE}][{LOWERCASE}]+(?:[{UPPERCASE}][{LOWERCASE}]+)?"
CAPITALIZED_PHRASE = rf"{CAPITALIZED_WORD}(?: {CAPITALIZED_WORD}){{0,3}}"
# Capitalized words inside a sentence, other than an abbreviated title such as "Mrs."
NAME_PATTERN = re.compile(
    rf"(?<=[{LOWERCASE},] )(?![{UPPERCASE}][{LOWERCASE}]{{1,3}}\. )({CAPITALIZED_PHRASE})(?![\w-])"
)
PLACE_PATTERN = re.compile(rf" (?:in|near|from) ({CAPITALIZED_PHRASE})(?![\w'’-])")
CALENDAR_NAMES = {*calendar.month_name, *calendar.day_name}


class TermCandidate(NamedTuple):
    use_count: int
    label: str
    facet: str
    recording_ids: set[int]


def find_spoken_names(progress: ProgressCallback) -> Iterator[tuple[str, str, set[int]]]:
    """Yield each name with its facet and the ids of the recordings in which it is spoken.

    A name is a place if at least `MIN_PLACE_RATIO` of its mentions follow "in", "near" or "from". Other
    single-word names are skipped, because most are first names or adjectives.
    """
    recording_ids, mention_counts, place_counts = defaultdict(set), Counter[str](), Counter[str]()
    recordings = list(Recording.objects.filter(word_count__gt=0))
    for index, recording in enumerate(recordings):
        progress(index, len(recordings))
        text = "\n".join(unit.text for unit in RecordingContent(recording, Audience.PUBLIC).units)
        for name in NAME_PATTERN.findall(text):
            mention_counts[name] += 1
            recording_ids[name].add(recording.pk)
        place_counts.update(PLACE_PATTERN.findall(text))
    for name, ids in recording_ids.items():
        if place_counts[name] >= MIN_PLACE_RATIO * mention_counts[name] and name not in CALENDAR_NAMES:
            yield name, "place", ids
        elif " " in name:
            yield name, "name", ids


def propose_terms(task: Task) -> None:
    """Replace the pending proposals. Labels that were declined are not proposed again."""
    Facet.objects.ensure_defaults()
    facets = Facet.objects.in_bulk(field_name="slug")
    keywords = [
        TermCandidate(heading.spellings.total(), heading.label, heading.facet, heading.recording_ids)
        for heading in drafts.find_missing_headings().values()
    ]
    names = [
        TermCandidate(len(recording_ids), name, facet, recording_ids)
        for name, facet, recording_ids in find_spoken_names(task.report_progress)
        if len(name) <= drafts.MAX_HEADING_LENGTH
    ]
    known_keys = drafts.load_label_keys()
    with transaction.atomic():
        select_pending_proposals().delete()
        existing_ids = set(Recording.objects.values_list("pk", flat=True))  # Some may have been deleted.
        known_keys.update(map(build_label_key, Nomination.objects.values_list("label", flat=True)))
        for origin, candidates in (("keyword", keywords), ("name", names)):
            eligible_candidates = [
                candidate
                for candidate in candidates
                if candidate.use_count >= MIN_USE_COUNT
                and candidate.recording_ids & existing_ids
                and build_label_key(candidate.label) not in known_keys
            ]
            eligible_candidates.sort(key=lambda candidate: (-candidate.use_count, candidate.label))
            for use_count, label, facet, recording_ids in reversed(
                eligible_candidates[:MAX_PROPOSALS_PER_ORIGIN]
            ):
                nomination = Nomination.objects.create(
                    label=label, facet=facets[facet], origin=origin, use_count=use_count
                )
                nomination.recordings.set(recording_ids & existing_ids)
                known_keys.add(build_label_key(label))


def delete_redundant_proposals() -> None:
    """Delete the pending proposals whose labels are now in the thesaurus."""
    if labels := dict(select_pending_proposals().values_list("pk", "label")):
        known_keys = drafts.load_label_keys()
        select_pending_proposals().filter(
            pk__in=[pk for pk in labels if build_label_key(labels[pk]) in known_keys]
        ).delete()


def select_pending_proposals() -> QuerySet[Nomination]:
    return Nomination.objects.filter(outcome="waiting").exclude(origin="indexer")
