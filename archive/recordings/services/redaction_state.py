"""Recomputes the stored redaction flags and name matches of a recording, on which queries filter."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q

from archive.formats.timing.timeline import WordTimeline
from archive.recordings import transcripts
from archive.recordings.anchoring import get_time_fields
from archive.recordings.models import (
    NameRestriction,
    Recording,
    Restriction,
    Transcript,
    copy_restricted_labels,
)
from archive.recordings.redaction import Redactor, fields
from archive.recordings.selectors import load_unredacted_origins
from archive.text.offsets import split_words

MAX_PHRASE_WORDS = 6  # A longer restricted passage is not treated as a name.


def update_redaction_state(recording: Recording, previous_collection_id: int) -> None:
    """Recompute name matches, restricted phrases and segment flags. The caller holds the row lock."""
    if recording.has_restricted_name and previous_collection_id != recording.collection_id:
        retain_collection_rules(recording, previous_collection_id)
    if recording.revision in (recording.text_revision, recording.restriction_revision):
        recording.restricted_phrases = extract_restricted_phrases(recording)
    redactor = Redactor.for_recording(recording)
    if redactor.rules or recording.name_match_key:
        store_name_matches(recording, redactor)
    if recording.restriction_revision:
        update_redaction_flags(recording, redactor)


def retain_collection_rules(recording: Recording, collection_id: int) -> None:
    """Copy the collection's rules to a recording that leaves it, so that the move publishes no name."""
    for rule in NameRestriction.objects.filter(collection=collection_id):
        defaults = {"pseudonym": rule.pseudonym, "reason": rule.reason}
        retained_rule, _ = recording.name_restrictions.get_or_create(name=rule.name, defaults=defaults)
        rule.exceptions.filter(recording=recording).update(name_restriction=retained_rule)
        copy_restricted_labels(rule, retained_rule)


def extract_restricted_phrases(recording: Recording) -> list[str]:
    passages = recording.restrictions.filter(name_restriction=None)
    if not (spans := [item.word_range for item in passages if 0 < len(item.word_range) <= MAX_PHRASE_WORDS]):
        return []
    words = split_words(transcripts.load_unredacted_units(recording))
    return sorted({phrase for span in spans for phrase in iter_phrases(words[span.start : span.stop])})


def iter_phrases(words: list[str]) -> Iterator[str]:
    """Yield a passage's text, and its capitalized words, which may be a name within it."""
    yield " ".join(words)
    if capitalized_words := [word for word in words if word[0].isupper() and len(word) > 2]:
        yield " ".join(capitalized_words)


def store_name_matches(recording: Recording, redactor: Redactor) -> None:
    """Replace the derived restrictions if the text or the rules have changed since they were stored."""
    stored_matches = recording.restrictions.exclude(name_restriction=None)
    key = hashlib.sha256(f"{recording.text_revision} {redactor.cache_key}".encode()).hexdigest()
    speakers = None
    if key != recording.name_match_key:
        units = transcripts.load_unredacted_units(recording, word_times=True)
        timeline, speakers = WordTimeline(units), {unit.speaker for unit in units}
        stored_matches.delete()
        Restriction.objects.bulk_create(
            Restriction(
                recording=recording,
                name_restriction_id=rule_id,
                first_word=span.start,
                end_word=span.stop,
                **get_time_fields(timeline, span),
            )
            for rule_id, span in redactor.find_transcript_matches(split_words(units))
        )
    recording.name_match_key = key if redactor.rules else ""
    if recording.has_restricted_name and speakers is None:
        return  # The flag is cleared only by a full scan, which a change of the text or the rules causes.
    texts = [*(speakers or ()), *(text for _, text in iter_metadata_values(recording))]
    had_restricted_name = recording.has_restricted_name
    recording.has_restricted_name = stored_matches.exists() or any(
        match.key in redactor.rules for text in texts for match in redactor.find_text_matches(text)
    )
    if recording.has_restricted_name and not had_restricted_name:
        recording.restriction_revision = recording.revision


def iter_metadata_values(recording: Recording) -> Iterator[tuple[str, str]]:
    """Yield (field label, text) for all text outside the transcript that non-staff could be shown."""
    yield from iter_field_values(recording, fields.RECORDING_FIELDS, "")
    yield "Collection", recording.collection.name
    for segment in recording.segments.all():
        yield from iter_field_values(segment, fields.SEGMENT_FIELDS, "Segment")
    for part in recording.parts.all():
        yield from iter_field_values(part, fields.PART_FIELDS, "Media")
    for origin in load_unredacted_origins([recording]).values():
        yield from (("Story source", origin.source), ("Story URL", origin.url))
    for extra in Transcript.objects.filter(recording=recording).values_list("extra", flat=True):
        for key in sorted(extra.keys() & (fields.EXTRA_KEYS | fields.PLAYER_EXTRA_KEYS)):
            yield from ((key.replace("_", " ").capitalize(), text) for text in iter_strings(extra[key]))
    labels = recording.segments.filter(assignments__status="confirmed")
    for label in labels.order_by().values_list("assignments__term__label", flat=True).distinct():
        yield "Confirmed term", label


def iter_field_values(instance: Any, names: set[str], prefix: str) -> Iterator[tuple[str, str]]:
    for field in instance._meta.concrete_fields:
        if field.name in names and field.name not in fields.VERBATIM_FIELDS:
            for text in iter_strings(getattr(instance, field.attname)):
                yield f"{prefix} {field.verbose_name}".strip().capitalize(), text


def iter_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value:
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iter_strings(item)


def update_redaction_flags(recording: Recording, redactor: Redactor | None = None) -> None:
    """Flag the segments whose title, summary and confirmed terms could reveal restricted text."""
    redactor = Redactor.for_recording(recording) if redactor is None else redactor
    overlaps = Q(first_word__lt=OuterRef("end_word"), end_word__gt=OuterRef("first_word"))
    passages = Restriction.objects.filter(recording=recording, name_restriction=None)
    recording.segments.update(
        is_redacted=Exists(passages.filter(overlaps | Q(is_unanchored=True) | Q(first_word=None)))
    )
    # A segment without a word range may overlap any passage.
    redaction_filter = Q(first_word=None) if passages.exists() else Q(pk__in=[])
    redaction_filter |= Q(pk__in=find_revealing_segments(recording, redactor) if redactor else [])
    recording.segments.filter(redaction_filter).update(is_redacted=True)


def find_revealing_segments(recording: Recording, redactor: Redactor) -> list[int]:
    """Return the ids of segments with a restricted phrase in their text or a restricted name in a term."""
    segments = recording.segments.filter(is_redacted=False)
    texts: dict[int, list[tuple[Redactor, str]]] = defaultdict(list)
    if phrase_redactor := Redactor((), phrases=recording.restricted_phrases):
        for pk, *values in segments.values_list("pk", "title", "summary", "keywords", "subjects"):
            texts[pk] += ((phrase_redactor, text) for text in iter_strings(values))
    segments_with_terms = segments.filter(assignments__status="confirmed")
    for pk, label in segments_with_terms.values_list("pk", "assignments__term__label"):
        texts[pk].append((redactor, label))
    return [pk for pk, pairs in texts.items() if any(matcher.contains_name(text) for matcher, text in pairs)]
