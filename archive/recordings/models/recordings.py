"""Recordings with their media, transcripts and passages, and the permission query."""

import enum
import uuid
from pathlib import PurePath
from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.urls import reverse

from archive.accounts.models import Role, User, Viewer, has_role

# Storage directories that differ from the plural of the model name. Existing files are stored in them.
STORAGE_DIRECTORIES = {"mediapart": "parts", "sourcefile": "originals", "streamcheckpoint": "streams"}


class Institution(models.Model):
    """The institution that runs the archive. There is at most one row."""

    name = models.CharField(max_length=200, blank=True)
    contact = models.CharField(
        max_length=200, blank=True, help_text="Contact details for readers and narrators."
    )
    rights = models.TextField(
        "rights statement", blank=True, help_text="The default for recordings that have none."
    )
    allow_search_engines = models.BooleanField(
        default=False, help_text="Allow search engines to index the public pages."
    )

    class Meta:
        verbose_name_plural = "institution"
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_institution")]

    def __str__(self) -> str:
        return self.name or "Earmark"

    @classmethod
    def get_current(cls) -> Self:
        return cls.objects.first() or cls(pk=1)


class RedactableModel(models.Model):
    """A model of which `redaction` makes copies. Saving such a copy would erase the restricted text."""

    is_redacted_copy = False

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.is_redacted_copy:
            raise TypeError(f"A redacted copy of {self._meta.label} {self.pk} cannot be saved.")
        super().save(*args, **kwargs)


class Collection(RedactableModel):
    name = models.TextField(unique=True)
    description = models.TextField(blank=True)
    show_suggestions = models.BooleanField(
        default=False, help_text="Show unreviewed suggestions, marked as automatic, outside staff."
    )
    segment_words = models.PositiveIntegerField(
        "typical length of a segment",
        default=500,
        validators=[MinValueValidator(100), MaxValueValidator(5000)],
        help_text="In words. 500 is about four minutes of speech.",
    )
    indexers = models.ManyToManyField(User, blank=True, related_name="collections")
    revision = models.PositiveIntegerField(default=0, editable=False)
    field_revisions = models.JSONField(
        default=dict, editable=False, help_text="The revision at which each field last changed."
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Access(models.TextChoices):
    """Visibility levels, from least to most restrictive."""

    PUBLIC = "public", "Everyone"
    READERS = "readers", "Signed-in readers"
    STAFF = "staff", "Staff only"


class Permission(enum.IntEnum):
    """A viewer's permission level on a recording. Each permission includes the lower ones."""

    LIST = enum.auto()  # Its title, narrator, date and collection.
    READ = enum.auto()  # Its description, terms and redacted transcript.
    PLAY_MEDIA = enum.auto()
    EDIT = enum.auto()  # Unredacted content, and writes. Users with it are the recording's staff.


class RecordingQuerySet(models.QuerySet["Recording"]):
    def visible_to(self, viewer: Viewer, permission: Permission = Permission.READ) -> Self:
        """Return the recordings on which `viewer` has `permission`. Every access check uses this query."""
        if has_role(viewer, Role.ARCHIVIST):
            return self.all()
        condition = Q(access=Access.PUBLIC)
        if isinstance(viewer, User):
            condition |= Q(access=Access.READERS) | Q(pk__in=viewer.grants.values("pk"))
        if permission >= Permission.READ:
            condition &= Q(sealed=False)
        if permission >= Permission.PLAY_MEDIA:
            condition &= Q(media_withheld=False, has_restricted_name=False)
            condition &= ~Q(pk__in=Restriction.objects.values("recording"))
        if permission >= Permission.EDIT:
            condition = Q(pk__in=[])
        if isinstance(viewer, User) and viewer.is_indexer:
            condition |= Q(collection__in=viewer.collections.values("pk"))
        return self.filter(condition)


def build_permission_filter(
    viewer: Viewer, permission: Permission = Permission.READ, *, recording_lookup: str = "recording"
) -> Exists:
    """Return a filter for rows on whose recording (`recording_lookup`) `viewer` has `permission`.

    Unlike `__in`, the correlated subquery does not enumerate all visible recordings.
    """
    return Exists(Recording.objects.visible_to(viewer, permission).filter(pk=OuterRef(recording_lookup)))


def generate_storage_name(instance: models.Model, name: str) -> str:
    """Return a random storage path with the suffix of `name`. User file names never appear in paths."""
    model_name = str(instance._meta.model_name)
    directory = STORAGE_DIRECTORIES.get(model_name, f"{model_name}s")
    return f"{directory}/{uuid.uuid4().hex}{PurePath(name).suffix.lower()[:10]}"


class Recording(RedactableModel):
    """An interview, broadcast or newswire file. Write it and its related rows inside `lock_for_update`."""

    class Kind(models.TextChoices):
        INTERVIEW = "interview"
        BROADCAST = "broadcast"
        NEWSWIRE = "newswire"

    class Review(models.TextChoices):
        NEW = "new", "Not started"
        IN_PROGRESS = "under-way", "In progress"
        DONE = "done", "Done"

    accession = models.TextField("accession number", unique=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.INTERVIEW)
    collection = models.ForeignKey(Collection, models.PROTECT, related_name="recordings")
    title = models.TextField(blank=True)
    narrator = models.TextField(blank=True)
    interviewer = models.TextField(blank=True)
    source = models.TextField(blank=True, help_text="A broadcaster or programme.")
    date = models.TextField(blank=True, help_text='Free text, such as "ca. 1975".')
    sort_date = models.DateField(null=True, blank=True, editable=False)
    language = models.CharField(max_length=35, blank=True, help_text='A code such as "en" or "de".')
    description = models.TextField(blank=True)
    rights = models.TextField(blank=True)
    subjects = models.JSONField(default=list, blank=True)
    keywords = models.JSONField(default=list, blank=True)
    machine_transcribed = models.BooleanField("uncorrected machine transcription", default=False)
    edited_fields = models.JSONField(
        default=list, editable=False, help_text="Imports do not overwrite these."
    )

    access = models.CharField(max_length=10, choices=Access, default=Access.STAFF)
    sealed = models.BooleanField(
        default=False,
        help_text="Hides the content until staff unseal it. It is listed only for users who may read it.",
    )
    sealed_until = models.DateField(
        null=True, blank=True, help_text="When staff are reminded to review the seal."
    )
    was_public = models.BooleanField(
        default=False, editable=False, help_text="It has been public at some time."
    )
    media_withheld = models.BooleanField("withhold media", default=False)
    readers = models.ManyToManyField(User, blank=True, related_name="grants")

    review = models.CharField(max_length=10, choices=Review, default=Review.NEW)
    assignee = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="assigned")

    word_count = models.PositiveIntegerField(default=0, editable=False)
    duration = models.FloatField(null=True, blank=True, editable=False)
    revision = models.PositiveIntegerField(default=0, editable=False)
    field_revisions = models.JSONField(
        default=dict, editable=False, help_text="The revision at which each field last changed."
    )
    text_revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="The revision of the last transcript change."
    )
    restriction_revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="The revision at which text was last restricted."
    )
    restricted_phrases = models.JSONField(
        default=list, editable=False, help_text="The text of short restricted passages, masked in metadata."
    )
    has_restricted_name = models.BooleanField(
        default=False, editable=False, help_text="A name restriction matches its transcript or metadata."
    )
    name_match_key = models.CharField(
        max_length=64,
        blank=True,
        editable=False,
        help_text="Digest of the text revision and rules for which name matches were last stored.",
    )
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)  # Unlike a revision, it never repeats after a restore.

    objects = RecordingQuerySet.as_manager()

    class Meta:
        ordering = ["title", "pk"]
        indexes = [
            models.Index(fields=["kind", "title"]),
            # A covering index for the columns that search reads on every query.
            models.Index(
                fields=["access", "sealed", "collection", "revision", "updated_at"], name="recording_standing"
            ),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(access__in=Access.values), name="recording_access_known"),
            models.CheckConstraint(condition=~Q(accession=""), name="recording_has_accession"),
        ]

    def __str__(self) -> str:
        return self.title or self.accession

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.was_public |= self.access == Access.PUBLIC
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        return reverse("recording", args=[self.pk])

    def has_permission(self, viewer: Viewer, permission: Permission) -> bool:
        return Recording.objects.visible_to(viewer, permission).filter(pk=self.pk).exists()


class MediaPart(RedactableModel):
    """One media file or session: an uploaded file, a file used in place, an external URL, or no media."""

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="parts")
    offset = models.FloatField(default=0, help_text="Seconds from the start of the recording.")
    duration = models.FloatField(null=True, blank=True)
    date = models.TextField(blank=True)
    name = models.TextField(blank=True)
    file = models.FileField(upload_to=generate_storage_name, blank=True)
    path = models.TextField(blank=True, editable=False)
    url = models.TextField(blank=True)
    video = models.BooleanField(default=False)

    class Meta:
        ordering = ["offset", "pk"]

    def __str__(self) -> str:
        return self.name or f"part {self.pk}"


class Transcript(models.Model):
    """The units of a recording, stored in one row because they are always read together."""

    recording = models.OneToOneField(Recording, models.CASCADE, primary_key=True, related_name="transcript")
    units = models.JSONField(default=list, help_text="Each is [text, start, end, speaker].")
    word_times = models.JSONField(default=list, help_text="Per unit, if speech recognition gave them.")
    extra = models.JSONField(default=dict, help_text="Footnotes, a second language and unknown fields.")

    def __str__(self) -> str:
        return f"Transcript of {self.recording}"


class Passage(RedactableModel):
    """A word range [`first_word`, `end_word`), a time range, or both.

    Every subclass, in any app, is re-anchored when its recording's transcript changes.
    """

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="%(class)ss")
    first_word = models.PositiveIntegerField(null=True, blank=True)
    end_word = models.PositiveIntegerField(null=True, blank=True)
    start = models.FloatField(null=True, blank=True)
    end = models.FloatField(null=True, blank=True)

    class Meta:
        abstract = True
        ordering = ["first_word", "start", "pk"]
        constraints = [
            models.CheckConstraint(
                condition=Q(first_word__isnull=False, end_word__isnull=False, end_word__gte=F("first_word"))
                | Q(first_word__isnull=True, end_word__isnull=True),
                name="%(app_label)s_%(class)s_is_a_range",
            )
        ]

    @property
    def word_range(self) -> range:
        return range(self.first_word or 0, self.end_word or 0)


class Segment(Passage):
    title = models.TextField(blank=True)
    summary = models.TextField(blank=True)
    keywords = models.JSONField(default=list, blank=True)
    subjects = models.JSONField(
        default=list, blank=True, help_text="Headings or URIs that match no term yet."
    )
    extra = models.JSONField(default=dict, blank=True)
    source_id = models.TextField(blank=True, help_text="Its id in the source file.")
    automatic = models.BooleanField(default=False, help_text="A model predicted its boundaries.")
    pinned = models.BooleanField(
        default=False, help_text="It has a user's decision, so jobs do not re-segment it."
    )
    reviewed = models.BooleanField(default=False, help_text="A user has marked its terms as complete.")
    is_story = models.BooleanField(default=True, help_text="False for adverts, teasers and music.")
    is_redacted = models.BooleanField(
        default=False,
        editable=False,
        help_text="It contains restricted text, so only staff see its metadata and confirmed terms.",
    )
    revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="The recording's revision when a user last changed it."
    )

    def __str__(self) -> str:
        return f"segment {self.pk}"

    def get_absolute_url(self) -> str:
        return f"{reverse('recording', args=[self.recording_id])}#segment-{self.pk}"


class Restriction(Passage):
    reason = models.TextField(blank=True)
    name_restriction = models.ForeignKey(
        "recordings.NameRestriction",
        models.CASCADE,
        null=True,
        blank=True,
        editable=False,
        related_name="matches",
        help_text="The rule from which this row is derived. Null if a user selected the passage.",
    )
    is_unanchored = models.BooleanField(
        default=False,
        help_text="Its words were not found in a new transcript, so the whole transcript is withheld.",
    )

    def __str__(self) -> str:
        return f"restriction {self.pk}"


class SavedSegmenter(models.Model):
    """A segmenter trained on the manual boundaries in one kind of recording."""

    kind = models.CharField(max_length=10, choices=Recording.Kind, unique=True)
    boundary_count = models.PositiveIntegerField(help_text="The number of training boundaries.")
    state = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.kind} segmenter"
