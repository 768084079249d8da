"""Finds imported subjects and keywords that are not in the thesaurus, and drafts terms from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import ValidationError

from archive.formats.concepts import Concept, ConceptLabel, Thesaurus
from archive.formats.parsing.metadata import list_candidate_labels, split_subdivisions
from archive.formats.readers.term_lists import build_term_uri
from archive.recordings.models import Recording, Segment
from archive.recordings.redaction import load_redactors
from archive.thesaurus import snapshot
from archive.thesaurus.label_keys import build_heading_keys, build_label_key

MIN_KEYWORD_USES = 2
MAX_HEADING_LENGTH = 120
URI_PATTERN = re.compile(r"\w+://|urn:")
# Cataloguers qualify a place by its containing region, as in "Lexington (Ky.)" or "Lyon (France)".
PLACE_PATTERN = re.compile(r"[^,()]+ \((?:[A-Z][\w.]*,? ?)+\)")
PERSON_PATTERN = re.compile(r"[A-Z][\w'’-]+, [A-Z][^,]*(?:, [JS]r\.?)?, \d{4}\??[-–](?:\d{4})?")


@dataclass
class HeadingUsage:
    spellings: Counter[str] = field(default_factory=Counter)
    is_subject: bool = False
    recording_ids: set[int] = field(default_factory=set)

    @property
    def label(self) -> str:
        spelling = self.spellings.most_common(1)[0][0]
        return spelling[0].upper() + spelling[1:] if spelling.islower() else spelling

    @property
    def facet(self) -> str:
        return (
            "name"
            if PERSON_PATTERN.fullmatch(self.label)
            else "place"
            if PLACE_PATTERN.fullmatch(self.label)
            else "concept"
        )


def load_label_keys() -> set[str]:
    """Return the keys of all term labels. Retired terms are included, so that they are not drafted again."""
    return {
        build_label_key(label.text)
        for concept in snapshot.get_snapshot().concepts.values()
        for label in concept.labels
    }


def iter_headings() -> Iterator[tuple[str, bool, int]]:
    """Yield (heading, is_subject, recording id) for each use outside sealed or restricted content."""
    recordings = Recording.objects.filter(sealed=False)
    redactors = load_redactors(recordings)
    segments = Segment.objects.filter(is_redacted=False, recording__in=recordings)
    for queryset, id_field in ((recordings, "pk"), (segments, "recording")):
        rows = queryset.exclude(subjects=[], keywords=[]).order_by("pk")
        for recording_id, subjects, keywords in rows.values_list(id_field, "subjects", "keywords").iterator():
            redactor = redactors.get(recording_id)
            for text in (*subjects, *keywords):
                if redactor is not None and not redactor.contains_name(text):
                    yield text, text in subjects, recording_id


def load_public_keys() -> set[str]:
    """Return the label keys of the headings that an anonymous user can read."""
    public_ids = set(Recording.objects.visible_to(AnonymousUser()).values_list("pk", flat=True))
    texts = {text for text, _, recording_id in iter_headings() if recording_id in public_ids}
    return {label_key for text in texts for label_key in build_heading_keys(text)}


def find_missing_headings() -> dict[str, HeadingUsage]:
    """Return the headings that match no term, by label key. Each subdivision is a separate heading."""
    known_keys, headings = load_label_keys(), defaultdict[str, HeadingUsage](HeadingUsage)

    def is_known(text: str) -> bool:
        return any(build_label_key(spelling) in known_keys for spelling in list_candidate_labels(text)[0])

    recording_ids = defaultdict(list)
    for text, is_subject, recording_id in iter_headings():
        recording_ids[text, is_subject].append(recording_id)
    for (text, is_subject), source_ids in recording_ids.items():
        if (
            not build_label_key(text)
            or URI_PATTERN.match(text)
            or not split_subdivisions(text)
            or is_known(text)
        ):
            continue
        for subdivision in split_subdivisions(text):
            if (
                len(subdivision) <= MAX_HEADING_LENGTH
                and any(map(str.isalpha, subdivision))
                and not is_known(subdivision)
            ):
                headings[build_label_key(subdivision)].spellings[subdivision] += len(source_ids)
                headings[build_label_key(subdivision)].recording_ids.update(source_ids)
                headings[build_label_key(subdivision)].is_subject |= is_subject
    return headings


def build_draft_thesaurus() -> Thesaurus:
    """Return a term for each missing subject and recurring keyword, unlisted until its sources are stored."""
    concepts = [
        Concept(build_term_uri(heading.label), [ConceptLabel(heading.label)], facet=heading.facet)
        for _, heading in sorted(find_missing_headings().items())
        if heading.is_subject or heading.spellings.total() >= MIN_KEYWORD_USES
    ]
    if not concepts:
        raise ValidationError("No imported subject or recurring keyword is missing from the thesaurus.")
    return Thesaurus(concepts, unlisted={concept.uri for concept in concepts})
