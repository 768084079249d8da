"""Builds a recording's content for an audience, from the allow-lists in `fields`."""

import copy
import enum
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.db.models import Q, prefetch_related_objects

from archive.accounts.models import Role, Viewer, has_role
from archive.formats.documents import Unit
from archive.recordings import transcripts
from archive.recordings.models import (
    Collection,
    MediaPart,
    NameRestriction,
    Permission,
    Recording,
    Restriction,
    Segment,
    Transcript,
)
from archive.recordings.redaction import fields
from archive.recordings.redaction.fields import copy_allowed_fields
from archive.recordings.redaction.redactor import Redactor, load_redactors
from archive.text.offsets import split_words


class Audience(enum.Enum):
    STAFF = "staff"  # Users who may edit the recording.
    PUBLIC = "public"  # All other viewers, and every trained model.


class RecordingContent:
    """Everything that `audience` may read of a recording, loaded on demand.

    It does not decide whether a viewer may open the recording at all: `visible_to` does.
    To save queries over many recordings, pass `redactor` from `load_redactors` and `units` from
    `transcripts.load_units_by_recording`.
    """

    def __init__(
        self,
        recording: Recording,
        audience: Audience,
        *,
        word_times: bool = False,
        redactor: Redactor | None = None,
        units: list[Unit] | None = None,
    ) -> None:
        self._units = units
        self._recording, self._word_times, self._redactor = recording, word_times, redactor
        self.is_staff = audience is Audience.STAFF

    @cached_property
    def redactor(self) -> Redactor:
        """The redactor for text that other apps store about the recording. For staff it masks nothing."""
        if self.is_staff:
            return Redactor(())
        return Redactor.for_recording(self._recording) if self._redactor is None else self._redactor

    @cached_property
    def recording(self) -> Recording:
        return self._recording if self.is_staff else copy_recording(self._recording, self.redactor)

    @cached_property
    def restrictions(self) -> list[Restriction]:
        """The restricted passages and stored name matches. Their reasons are for staff."""
        restrictions = list(self._recording.restrictions.all())
        for restriction in () if self.is_staff else restrictions:
            restriction.reason, restriction.is_redacted_copy = "", True
        return restrictions

    @property
    def cache_key(self) -> Hashable:
        """A value that differs whenever `units` does."""
        recording = self._recording
        passages = tuple(
            (restriction.word_range, restriction.is_unanchored) for restriction in self.restrictions
        )
        text_version = (recording.pk, recording.created_at, recording.text_revision, self._word_times)
        return text_version, self.is_staff, passages, self.redactor.cache_key

    @cached_property
    def units(self) -> list[Unit]:
        """The transcript. Word offsets are the same for every audience."""
        units = self._units
        if units is None:
            units = transcripts.load_unredacted_units(self._recording, word_times=self._word_times)
        if self.is_staff:
            return units
        # Queried after the units, so that the restrictions are at least as recent as the units.
        passages = list(Restriction.objects.filter(recording=self._recording, name_restriction=None))
        if any(restriction.is_unanchored for restriction in passages):
            return self.redactor.redact_units(units, [range(len(split_words(units)))])
        return self.redactor.redact_units(units, [restriction.word_range for restriction in passages])

    @cached_property
    def segments(self) -> list[Segment]:
        return [self.redact_segment(segment) for segment in self._recording.segments.all()]

    def redact_segment(self, segment: Segment) -> Segment:
        if self.is_staff:
            return segment
        has_restrictions = bool(self._recording.restriction_revision and self.restrictions)
        return copy_segment(segment, self.recording, self.redactor, has_restrictions=has_restrictions)

    def get_parts(self, viewer: Viewer | None = None) -> list[MediaPart]:
        """Return the media parts, or none if `viewer` (by default, anonymous) may not play them."""
        if self.is_staff:
            return list(self._recording.parts.all())
        if not self._recording.has_permission(viewer or AnonymousUser(), Permission.PLAY_MEDIA):
            return []
        parts = self._recording.parts.all()
        return [copy_allowed_fields(part, fields.PART_FIELDS, self.redactor) for part in parts]

    def get_extra(self, *, include_player: bool = False) -> dict[str, Any]:
        """Return footnotes, the second-language transcript and the fields that are kept for export.

        Pass `include_player` only for a viewer who may play the media.
        """
        # A footnote or translation can repeat restricted words in another form, at an unknown position.
        if not self.is_staff and (self._recording.has_restricted_name or self.restrictions):
            return {}
        rows = Transcript.objects.filter(recording=self._recording)
        extra = rows.values_list("extra", flat=True).first() or {}
        if self.is_staff:
            return extra
        allowed_keys = fields.EXTRA_KEYS | (fields.PLAYER_EXTRA_KEYS if include_player else set())
        return {key: self.redactor.redact_json(value) for key, value in extra.items() if key in allowed_keys}


def load_publication_content(recording: Recording) -> RecordingContent:
    """Return the public content, with word times, for a viewer who may read `recording`.

    The seal is ignored, because it controls who may read a recording and not which words are restricted.
    """
    unsealed = copy.copy(recording)
    unsealed.sealed = False
    return RecordingContent(unsealed, Audience.PUBLIC, word_times=True)


def get_audience(viewer: Viewer, recording: Recording) -> Audience:
    return Audience.STAFF if select_editable_ids(viewer, [recording.pk]) else Audience.PUBLIC


def select_editable_ids(viewer: Viewer, recording_ids: Iterable[int]) -> set[int]:
    if has_role(viewer, Role.ARCHIVIST):
        return set(recording_ids)
    if not has_role(viewer, Role.INDEXER):
        return set()
    editable_recordings = Recording.objects.visible_to(viewer, Permission.EDIT).filter(pk__in=recording_ids)
    return set(editable_recordings.values_list("pk", flat=True))


def copy_recording(recording: Recording, redactor: Redactor) -> Recording:
    if recording.is_redacted_copy:
        return recording
    allowed_fields = fields.LISTING_FIELDS if recording.sealed else fields.RECORDING_FIELDS
    redacted = copy_allowed_fields(recording, allowed_fields, redactor)
    vars(redacted)["redactor"] = redactor
    if redactor:
        redacted.collection = copy_allowed_fields(recording.collection, fields.COLLECTION_FIELDS, redactor)
    return redacted


def copy_segment(
    segment: Segment, redacted_recording: Recording, redactor: Redactor, *, has_restrictions: bool
) -> Segment:
    allowed_fields = fields.SEGMENT_BOUNDARY_FIELDS if segment.is_redacted else fields.SEGMENT_FIELDS
    if has_restrictions or redacted_recording.has_restricted_name:
        # `extra` quotes the segment's opening words, and the quotation can extend into a restriction.
        allowed_fields = allowed_fields - {"extra"}
    redacted = copy_allowed_fields(segment, allowed_fields, redactor)
    redacted.recording = redacted_recording
    return redacted


def redact_recordings(viewer: Viewer, recordings: Iterable[Recording]) -> list[Recording]:
    """Return `recordings` in order, with a redacted copy of each one that `viewer` may not edit."""
    recordings = list(recordings)
    editable_ids = select_editable_ids(viewer, [recording.pk for recording in recordings])
    redactors = load_redactors(recording for recording in recordings if recording.pk not in editable_ids)
    if any(redactors.values()):
        prefetch_related_objects(recordings, "collection")
    return [
        recording if recording.pk in editable_ids else copy_recording(recording, redactors[recording.pk])
        for recording in recordings
    ]


def redact_segments(viewer: Viewer, segments: Iterable[Segment]) -> list[Segment]:
    """Like `redact_recordings`. The `recording` of each redacted segment is redacted too."""
    segments = list(segments)
    prefetch_related_objects(segments, "recording")
    originals = {segment.recording_id: segment.recording for segment in segments}
    recordings = dict(zip(originals, redact_recordings(viewer, originals.values()), strict=True))
    redactors = load_redactors(recording for recording in recordings.values() if recording.is_redacted_copy)
    restrictions = Restriction.objects.filter(
        recording__in=[pk for pk in redactors if recordings[pk].restriction_revision]
    )
    restricted_ids = set(restrictions.values_list("recording", flat=True))
    return [
        copy_segment(segment, recordings[pk], redactors[pk], has_restrictions=pk in restricted_ids)
        if (pk := segment.recording_id) in redactors
        else segment
        for segment in segments
    ]


def redact_collections(viewer: Viewer, collections: Iterable[Collection]) -> list[Collection]:
    """Return `collections` with every name masked that is restricted in any of their recordings."""
    collections = list(collections)
    if has_role(viewer, Role.ARCHIVIST):
        return collections
    is_archive_wide = Q(recording=None, collection=None)
    in_scope = is_archive_wide | Q(collection__in=collections) | Q(recording__collection__in=collections)
    rules = list(NameRestriction.objects.filter(in_scope).select_related("recording"))
    redacted = []
    for collection in collections:
        redactor = Redactor(
            rule for rule in rules if (rule.recording or rule).collection_id in (None, collection.pk)
        )
        redacted.append(copy_allowed_fields(collection, fields.COLLECTION_FIELDS, redactor))
    return redacted
