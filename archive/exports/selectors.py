"""Converts a recording to the document that the format writers take."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import cast

from django.urls import reverse

from archive.accounts.models import Viewer
from archive.formats import documents
from archive.formats.writers.context import ExportContext
from archive.indexing.models import Assignment, AssignmentStatus
from archive.indexing.selectors.assignments import AssignedTerm, get_assigned_terms
from archive.news.models import Story
from archive.recordings.models import (
    Institution,
    MediaPart,
    NameException,
    NameRestriction,
    Permission,
    Recording,
    Segment,
)
from archive.recordings.redaction import Audience, RecordingContent, Redactor, get_audience
from archive.recordings.redaction.content import load_publication_content
from archive.recordings.selectors import load_origins
from archive.recordings.services.redaction_state import iter_strings
from archive.recordings.services.restrictions import list_applicable_rules
from archive.text.offsets import WordOffsets

METADATA_FIELDS = [
    "title",
    "narrator",
    "interviewer",
    "source",
    "date",
    "language",
    "description",
    "rights",
    "subjects",
    "keywords",
]
REJECTED_URIS_KEY = "rejected"  # Key in `Segment.extra` for rejected URIs that are not in the thesaurus yet.


def has_restricted_text(recording: Recording) -> bool:
    """Return whether the staff version of an export would contain a restricted passage or name."""
    if recording.has_restricted_name or recording.restrictions.exists():
        return True
    if not (redactor := Redactor.for_recording(recording)):
        return False
    # `has_restricted_name` does not cover staff-only fields, suggestions or a renamed collection.
    extra = RecordingContent(recording, Audience.STAFF).get_extra()
    labels = Assignment.objects.filter(segment__recording=recording).values_list("term__label", flat=True)
    return any(map(redactor.contains_name, iter_strings([recording.collection.name, extra, [*{*labels}]])))


class RecordingExport:
    """The exportable content of `recording` for `viewer`, who must have permission to read it.

    A recording with restricted text is redacted unless the viewer is its staff and passes `unredacted`.
    `base_url` is the archive's URL. Without it, stored media files are named but not linked.
    """

    def __init__(
        self, recording: Recording, viewer: Viewer, base_url: str = "", *, unredacted: bool = False
    ) -> None:
        self.viewer, self.base_url = viewer, base_url
        self.is_staff_viewer = get_audience(viewer, recording) is Audience.STAFF
        if self.is_staff_viewer and (unredacted or not has_restricted_text(recording)):
            self.content = RecordingContent(recording, Audience.STAFF, word_times=True)
        else:
            self.content = load_publication_content(recording)
        self.recording, self.is_sealed = self.content.recording, recording.sealed

    @cached_property
    def includes_media(self) -> bool:
        """False for a redacted export by staff, because the media has the restricted words."""
        if self.is_staff_viewer:
            return self.content.is_staff
        return self.recording.has_permission(self.viewer, Permission.PLAY_MEDIA)

    @cached_property
    def parts(self) -> list[MediaPart]:
        return self.content.get_parts(self.viewer) if self.includes_media else []

    @cached_property
    def terms_by_segment(self) -> dict[int, list[AssignedTerm]]:
        segment_terms = get_assigned_terms(self.viewer, segment__recording=self.recording)
        if self.content.is_staff:
            return segment_terms
        public_assignments = Assignment.objects.public().filter(segment__recording=self.recording)
        public_pairs = set(public_assignments.values_list("segment", "term"))
        return {
            segment_id: [
                term
                for term in terms
                if (segment_id, term.term_id) in public_pairs
                and not self.content.redactor.contains_name(term.label)
            ]
            for segment_id, terms in segment_terms.items()
        }

    def build_context(self) -> ExportContext:
        labels = {term.uri: term.label for terms in self.terms_by_segment.values() for term in terms}
        if not self.base_url:
            return ExportContext(labels)
        manifest_url, captions_url = (
            self.base_url + reverse("export", args=[self.recording.pk, key]) for key in ("iiif", "vtt")
        )
        return ExportContext(
            labels, manifest_url, self.base_url + self.recording.get_absolute_url(), captions_url
        )

    def build_document(self) -> documents.Document:
        recording, rejected = self.recording, self.get_rejected_uris()
        document = documents.Document(
            recording.accession,
            kind="interview" if recording.kind == Recording.Kind.INTERVIEW else "broadcast",
            collection=recording.collection.name,
            access=cast(documents.AccessLevel, recording.access),
            machine_transcribed=recording.machine_transcribed,
            media_withheld=recording.media_withheld,
            parts=[self.build_part(part) for part in self.parts],
            units=self.content.units,
            segments=[self.build_segment(segment, rejected[segment.pk]) for segment in self.content.segments],
            extra=self.content.get_extra(include_player=self.includes_media),
            sealed=self.is_sealed,
            sealed_until=str(recording.sealed_until or ""),
            restrictions=self.list_restrictions(),
            name_restrictions=self.list_name_restrictions(range(recording.word_count)),
            **{name: getattr(recording, name) for name in METADATA_FIELDS},
        )
        document.rights = document.rights or Institution.get_current().rights
        return document

    def list_restrictions(self) -> list[documents.DocumentRestriction]:
        """Return a passage for every withheld word, so that a reader that ignores name rules is safe."""
        return [
            documents.DocumentRestriction(0, self.recording.word_count, reason=item.reason)
            if item.is_unanchored
            else documents.DocumentRestriction(
                item.first_word,
                item.end_word,
                item.start,
                item.end,
                item.reason,
                is_name_match=item.name_restriction_id is not None,
            )
            for item in (self.content.restrictions if self.content.is_staff else ())
        ]

    @cached_property
    def name_rules(self) -> list[tuple[NameRestriction, list[NameException]]]:
        """Each name restriction that applies, with its exceptions in this recording. Empty if redacted."""
        rules = list_applicable_rules(self.recording) if self.content.is_staff else []
        exceptions = list(NameException.objects.filter(recording=self.recording)) if rules else []
        return [
            (rule, [exception for exception in exceptions if exception.name_restriction_id == rule.pk])
            for rule in rules
        ]

    def list_name_restrictions(self, words: range) -> list[documents.DocumentNameRestriction]:
        """Return the rules for the range `words` of the transcript. Offsets count from `words.start`."""
        return [
            documents.DocumentNameRestriction(
                rule.name,
                pseudonym=rule.pseudonym,
                reason=rule.reason,
                exceptions=[
                    documents.DocumentNameException(text=item.text)
                    if item.text
                    else documents.DocumentNameException(
                        item.word_range.start - words.start, item.word_range.stop - words.start
                    )
                    for item in exceptions
                    if item.text
                    or (item.word_range and item.word_range[0] in words and item.word_range[-1] in words)
                ],
            )
            for rule, exceptions in self.name_rules
        ]

    def iter_stories(self) -> Iterator[documents.StoryDocument]:
        """Yield the stories. The format has no passage restrictions, so any makes them staff-only."""
        recording, content, rejected = self.recording, self.content, self.get_rejected_uris()
        offsets, origins = WordOffsets(content.units), load_origins(content)
        is_restricted = self.is_sealed or bool(self.list_restrictions())
        stories = {story.segment_id: story for story in Story.objects.filter(recording=recording)}
        for segment in content.segments:
            if (story := stories.get(segment.pk)) and (origin := origins.get(segment.pk)):
                point = self.build_segment(segment, rejected[segment.pk])
                unit_indexes = offsets.find_units_starting_in(segment.word_range)
                yield documents.StoryDocument(
                    point.id or str(segment.pk),
                    "\n".join(content.units[index].text for index in unit_indexes),
                    title=point.title,
                    date=str(story.day) if story.has_date else "",
                    source=origin.source,
                    file=recording.accession,
                    url=story.url if content.is_staff else origin.url,
                    language=recording.language,
                    access="staff" if is_restricted else cast(documents.AccessLevel, recording.access),
                    indexing=point if segment.pinned else None,
                    name_restrictions=self.list_name_restrictions(segment.word_range),
                )

    def get_rejected_uris(self) -> dict[int, list[str]]:
        uris = defaultdict(list)
        decisions = Assignment.objects.filter(
            segment__recording=self.recording, status=AssignmentStatus.REJECTED
        )
        for segment_id, uri in (
            decisions.order_by("pk").values_list("segment", "term__uri") if self.content.is_staff else ()
        ):
            uris[segment_id].append(uri)
        return uris

    def build_part(self, part: MediaPart) -> documents.DocumentPart:
        is_served = self.base_url and (part.file or part.path)
        url = self.base_url + reverse("media", args=[part.pk]) if is_served else part.url
        return documents.DocumentPart(part.offset, part.duration, part.date, url, part.name, part.video)

    def get_terms(self, segment: Segment) -> list[AssignedTerm]:
        return self.terms_by_segment.get(segment.pk, [])

    def build_segment(self, segment: Segment, rejected: list[str]) -> documents.DocumentSegment:
        terms = self.get_terms(segment)
        return documents.DocumentSegment(
            segment.first_word,
            segment.end_word,
            segment.start,
            segment.end,
            id=segment.source_id,
            title=segment.title,
            summary=segment.summary,
            labels=[term.uri for term in terms if term.status == AssignmentStatus.CONFIRMED],
            subjects=segment.subjects,
            keywords=segment.keywords,
            rejected=rejected + segment.extra.get(REJECTED_URIS_KEY, []) if self.content.is_staff else [],
            suggested={
                term.uri: term.score or 0.0 for term in terms if term.status == AssignmentStatus.SUGGESTED
            },
            reviewed=segment.reviewed,
            automatic=segment.automatic,
            is_story=segment.is_story,
            extra={name: value for name, value in segment.extra.items() if name != REJECTED_URIS_KEY},
        )
