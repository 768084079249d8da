"""Creates, edits and removes passage and name restrictions. Audit entries never contain restricted text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from archive.accounts.models import AuditLogEntry, User
from archive.core.exceptions import ConflictError
from archive.formats.timing.timeline import WordTimeline
from archive.recordings import pipeline, transcripts
from archive.recordings.anchoring import get_time_fields
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Collection, NameException, NameRestriction, Recording, Restriction
from archive.recordings.redaction import Redactor
from archive.recordings.services.metadata import log_access_change
from archive.recordings.services.redaction_state import iter_metadata_values
from archive.text.name_matcher import tokenize_word
from archive.text.offsets import split_words
from archive.thesaurus.services.versioning import lock_thesaurus

CONTEXT_WORD_COUNT = 12


def create_restrictions(
    recording: Recording,
    user: User | None,
    word_ranges: Sequence[range],
    reason: str = "",
    *,
    revision: int | None = None,
) -> list[Restriction]:
    """Restrict `word_ranges`. Raises `ConflictError` if the transcript changed after `revision`."""
    with lock_for_update(recording):
        if revision is not None and recording.text_revision > revision:
            raise ConflictError(
                "The transcript has been corrected since you selected these words. Select them again."
            )
        if not word_ranges or not all(
            0 <= word_range.start < word_range.stop <= recording.word_count for word_range in word_ranges
        ):
            spans = (
                ", ".join(f"{word_range.start}-{word_range.stop}" for word_range in word_ranges) or "(none)"
            )
            raise ValidationError(
                f"Word range {spans} is empty or outside the transcript (word_count={recording.word_count})."
            )
        timeline = WordTimeline(transcripts.load_unredacted_units(recording, word_times=True))
        restrictions = [
            recording.restrictions.create(
                first_word=word_range.start,
                end_word=word_range.stop,
                **get_time_fields(timeline, word_range),
                reason=reason,
            )
            for word_range in word_ranges
        ]
        recording.restriction_revision = recording.revision
        log_access_change(
            user,
            recording,
            "restricted words "
            + ", ".join(f"{word_range.start} to {word_range.stop}" for word_range in word_ranges),
        )
        pipeline.on_restricted([recording], user)
    return restrictions


def delete_restriction(restriction: Restriction, user: User | None) -> None:
    if restriction.name_restriction_id:
        raise ValidationError(
            f"Restriction {restriction.pk} is a match of name restriction {restriction.name_restriction_id}. "
            "Add an exception to that rule, or remove the rule."
        )
    with lock_for_update(restriction.recording) as recording:
        restriction.delete()
        recording.text_revision = recording.revision
        log_access_change(
            user,
            recording,
            f"removed the restriction on words {restriction.first_word} to {restriction.end_word}",
        )
        pipeline.on_restriction_removed([recording], user)


class NameOccurrence(NamedTuple):
    """One match of a rule: a word range of the transcript, or a metadata value (`text`)."""

    recording: Recording
    field: str
    before: str
    match: str
    after: str
    first_word: int | None = None
    end_word: int | None = None
    text: str = ""
    exception: int | None = None  # The id of the exception that leaves it public.


def find_occurrences(rule: NameRestriction, recordings: Iterable[Recording]) -> Iterator[NameOccurrence]:
    """Yield each match of `rule`, which may be unsaved, including those that are excepted."""
    redactor = Redactor([NameRestriction(pk=0, name=rule.name)])
    exceptions = {
        (item.recording_id, item.text or item.word_range): item.pk
        for item in (rule.exceptions.all() if rule.pk else ())
    }
    for recording in recordings:
        units = transcripts.load_unredacted_units(recording)
        speakers = (("Speaker label", unit.speaker) for unit in units)
        values = {text: field for field, text in reversed([*iter_metadata_values(recording), *speakers])}
        for text, field in reversed(values.items()):
            if matches := redactor.find_text_matches(text):
                span = range(matches[0].word_range.start, matches[-1].word_range.stop)
                context, exception = split_context(text.split(), span), exceptions.get((recording.pk, text))
                yield NameOccurrence(recording, field, *context, text=text, exception=exception)
        words = split_words(units)
        for _, span in redactor.find_transcript_matches(words):
            context, exception = split_context(words, span), exceptions.get((recording.pk, span))
            yield NameOccurrence(
                recording, "Transcript", *context, span.start, span.stop, exception=exception
            )


def split_context(words: list[str], span: range) -> tuple[str, str, str]:
    before = words[max(span.start - CONTEXT_WORD_COUNT, 0) : span.start]
    after = words[span.stop : span.stop + CONTEXT_WORD_COUNT]
    return " ".join(before), " ".join(words[span.start : span.stop]), " ".join(after)


def list_occurrences(rule: NameRestriction) -> list[NameOccurrence]:
    recordings = rule.get_recordings().select_related("collection").order_by("pk")
    if rule.pk:  # The stored flags avoid a scan of the whole scope.
        recordings_with_exceptions = recordings.filter(pk__in=rule.exceptions.values("recording"))
        recordings = recordings.filter(has_restricted_name=True) | recordings_with_exceptions
    return list(find_occurrences(rule, recordings.iterator()))


def list_applicable_rules(recording: Recording) -> list[NameRestriction]:
    return list(Redactor.for_recording(recording).rules.values())


def validate_rule(rule: NameRestriction) -> None:
    rule.name, rule.pseudonym = " ".join(rule.name.split()), " ".join(rule.pseudonym.split())
    rule.clean_fields()
    if len("".join(tokenize_word(rule.name))) < 2:
        raise ValidationError({"name": "Enter a name of at least two letters."})
    if rule.recording_id and rule.collection_id:
        raise ValidationError("Give a recording or a collection, not both.")
    if Redactor([NameRestriction(pk=0, name=rule.name)]).contains_name(rule.pseudonym):
        raise ValidationError({"pseudonym": "The pseudonym must not contain the restricted name."})


def create_name_restriction(
    name: str,
    user: User | None,
    *,
    recording: Recording | None = None,
    collection: Collection | None = None,
    pseudonym: str = "",
    reason: str = "",
) -> NameRestriction:
    """Create a rule that restricts `name`. A repeated request updates and returns the existing rule."""
    rule = NameRestriction(
        name=name, recording=recording, collection=collection, pseudonym=pseudonym, reason=reason
    )
    validate_rule(rule)
    # The scope is scanned before the write lock is taken. Recordings changed since are rescanned.
    scan_started_at = timezone.now()
    matched_ids = find_matching_ids(rule, rule.get_recordings())
    with transaction.atomic():
        lock_thesaurus()  # Before any recording: see `lock_thesaurus_before_recordings`.
        duplicates = NameRestriction.objects.filter(recording=recording, collection=collection)
        if existing_rule := duplicates.filter(name=rule.name).first():
            return update_name_restriction(
                existing_rule,
                user,
                pseudonym=rule.pseudonym or existing_rule.pseudonym,
                reason=reason or existing_rule.reason,
            )
        matched_ids |= find_matching_ids(rule, rule.get_recordings().filter(updated_at__gte=scan_started_at))
        rule.save()
        log_change(rule, user, "created")
        recordings = reapply_rules(matched_ids, user, f"{rule} applied", is_stricter=True)
        pipeline.on_restricted(recordings, user)
        pipeline.on_name_restrictions_changed(user)
    return rule


def find_matching_ids(rule: NameRestriction, recordings: QuerySet[Recording]) -> set[int]:
    occurrences = find_occurrences(rule, recordings.select_related("collection").iterator())
    return {occurrence.recording.pk for occurrence in occurrences}


def reapply_rules(
    recording_ids: Iterable[int], user: User | None, change: str, *, is_stricter: bool
) -> list[Recording]:
    """Store the matches of the current rules in each recording, and return those recordings."""
    recordings = list(Recording.objects.filter(pk__in=recording_ids).order_by("pk"))
    for recording in recordings:
        with lock_for_update(recording):
            if is_stricter:
                recording.restriction_revision = recording.revision
            log_access_change(user, recording, change)
    return recordings


def lock_rule(rule: NameRestriction, expected_revision: int | None = None) -> None:
    lock_thesaurus()  # Before any recording: see `lock_thesaurus_before_recordings`.
    try:
        rule.refresh_from_db(from_queryset=NameRestriction.objects.select_for_update())
    except NameRestriction.DoesNotExist:
        raise ConflictError("This name restriction has been removed.") from None
    if expected_revision not in (None, rule.revision):
        raise ConflictError("Another user has changed this name restriction. Reload it and try again.")


def log_change(rule: NameRestriction, user: User | None, change: str) -> None:
    AuditLogEntry.log_change(user, str(rule), change)


def get_flagged_ids(rule: NameRestriction) -> set[int]:
    return find_matching_ids(rule, rule.get_recordings().filter(has_restricted_name=True))


@transaction.atomic
def update_name_restriction(
    rule: NameRestriction,
    user: User | None,
    *,
    pseudonym: str | None = None,
    reason: str | None = None,
    revision: int | None = None,
) -> NameRestriction:
    """Change the pseudonym or the reason. Raises `ConflictError` if `revision` is stale."""
    lock_rule(rule, revision)
    previous_pseudonym, previous_reason = rule.pseudonym, rule.reason
    rule.pseudonym = previous_pseudonym if pseudonym is None else pseudonym
    rule.reason = previous_reason if reason is None else reason
    validate_rule(rule)
    if (rule.pseudonym, rule.reason) != (previous_pseudonym, previous_reason):
        rule.revision += 1
        rule.save()
    if rule.pseudonym != previous_pseudonym:
        log_change(rule, user, "pseudonym changed")
        recordings = reapply_rules(get_flagged_ids(rule), user, f"{rule} changed", is_stricter=True)
        pipeline.on_text_changed(recordings, user)
    return rule


@transaction.atomic
def delete_name_restriction(rule: NameRestriction, user: User | None, *, revision: int | None = None) -> None:
    lock_rule(rule, revision)
    recording_ids, change = get_flagged_ids(rule), f"{rule} removed"
    log_change(rule, user, "removed")
    rule.delete()
    pipeline.on_name_restrictions_changed(user)
    pipeline.on_restriction_removed(reapply_rules(recording_ids, user, change, is_stricter=False), user)


@transaction.atomic
def create_exception(
    rule: NameRestriction,
    recording: Recording,
    user: User | None,
    *,
    first_word: int | None = None,
    end_word: int | None = None,
    text: str = "",
    revision: int | None = None,
) -> NameException:
    """Leave one match public: the word range, or the metadata value `text`.

    `revision` is the recording's. Raises `ConflictError` if its transcript has changed since.
    """
    lock_rule(rule)
    with lock_for_update(recording):
        if revision is not None and not text and recording.text_revision > revision:
            raise ConflictError("The transcript has changed. Reload the matches and try again.")
        target = (first_word, end_word, text.split())  # A form normalizes the line breaks in `text`.
        occurrences = find_occurrences(rule, [recording] if rule.applies_to(recording) else [])
        match = next(
            (
                occurrence
                for occurrence in occurrences
                if (occurrence.first_word, occurrence.end_word, occurrence.text.split()) == target
            ),
            None,
        )
        if match is None:
            raise ValidationError(
                f"The given word range or text is not a match of {rule} in recording {recording.pk}."
            )
        exception, is_new = rule.exceptions.get_or_create(
            recording=recording, first_word=first_word, end_word=end_word, text=match.text
        )
        if is_new:
            log_access_change(user, recording, f"exception to {rule} added")
            pipeline.on_restriction_removed([recording], user)
    return exception


@transaction.atomic
def delete_exception(exception: NameException, user: User | None) -> None:
    rule = exception.name_restriction
    exception.delete()
    change = f"exception to {rule} removed"
    pipeline.on_restricted(reapply_rules([exception.recording_id], user, change, is_stricter=True), user)
