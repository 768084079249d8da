"""Import batches, their uploads and results, and the source files of recordings."""

from pathlib import Path, PurePath
from typing import IO

from django.core.files.storage import default_storage
from django.db import models
from django.urls import reverse

from archive.accounts.models import User
from archive.formats import limits
from archive.formats.readers.tabular import TableType
from archive.jobs.models import Job
from archive.recordings.models import Access, Collection, Recording, generate_storage_name

TABLE_TYPES = {
    TableType.SHEET.value: "Metadata sheet",
    TableType.TRANSCRIPT.value: "Transcript",
    TableType.STORIES.value: "News stories",
}


class ImportBatch(models.Model):
    """A set of files that is imported, reported on and rolled back as a unit."""

    class State(models.TextChoices):
        DRAFT = "draft", "Not imported yet"  # Its results come from a dry run.
        IMPORTING = "begun", "Importing"
        IMPORTED = "imported", "Imported"
        UNDONE = "undone", "Undone"

    name = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    collection = models.CharField(
        max_length=200, blank=True, help_text="Leave empty to use the collection in each file or row."
    )
    access = models.CharField(
        "visibility",
        max_length=10,
        choices=Access,
        default=Access.STAFF,
        help_text="A stricter setting in a file or a sheet takes precedence.",
    )
    show_suggestions = models.BooleanField(
        "show automatic terms outside staff",
        default=False,
        help_text="This applies to the whole collection. Sensitive terms still need confirmation.",
    )
    broadcasts = models.BooleanField(
        "these are news broadcasts",
        default=False,
        help_text="They are split into stories, which are grouped by topic.",
    )
    is_replacement = models.BooleanField(
        default=False, help_text="Whether its transcript replaces the stored one unconditionally."
    )
    columns = models.JSONField(
        default=dict, blank=True, help_text="Maps each sheet column to a metadata field."
    )
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="Incremented when it is edited, checked, imported or undone."
    )
    request_digest = models.CharField(
        max_length=64, blank=True, editable=False, help_text="Identifies a repeat of the upload request."
    )
    created_collections = models.ManyToManyField(Collection, editable=False, related_name="+")
    suggestion_collections = models.ManyToManyField(
        Collection,
        editable=False,
        related_name="+",
        help_text="Collections in which it enabled `show_suggestions`.",
    )

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        return self.name or f"Batch {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.pk])

    @property
    def is_draft(self) -> bool:
        return self.state == self.State.DRAFT

    @property
    def is_busy(self) -> bool:
        return bool(self.job and self.job.is_active)

    @property
    def can_undo(self) -> bool:
        if self.state == self.State.UNDONE:
            return self.get_undoable_results().exists()
        return not self.is_draft

    def get_undoable_results(self) -> "models.QuerySet[ImportResult]":
        return self.results.exclude(edit_checksum="").exclude(recording=None)


class Upload(models.Model):
    """One file of a batch. Its content is in `file`, or at `path` if a command imported it."""

    class Role(models.TextChoices):
        TRANSCRIPT = "transcript"
        MEDIA = "tape"
        SHEET = "sheet"
        REJECTED = "refused"

    batch = models.ForeignKey(ImportBatch, models.CASCADE, related_name="uploads")
    name = models.TextField()
    role = models.CharField(max_length=10, choices=Role)
    file = models.FileField(upload_to=generate_storage_name, blank=True)
    path = models.TextField(blank=True)
    in_place = models.BooleanField(default=False, help_text="Whether the media file is played from `path`.")
    size = models.BigIntegerField(default=0)
    accession = models.TextField(blank=True, help_text="The accession number that staff paired it with.")
    error_message = models.TextField(blank=True)
    detected_type = models.CharField(
        max_length=10, choices=TABLE_TYPES, blank=True, help_text="Empty unless the file is a table."
    )
    file_type = models.CharField(
        max_length=10, choices=TABLE_TYPES, blank=True, help_text="Set by staff, to override `detected_type`."
    )

    sha256 = ""  # Not a column. Set when the importer reads a transcript or sheet.

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    @property
    def base_name(self) -> str:
        return PurePath(self.name).name

    @property
    def relative_name(self) -> str:
        """`name` without the directory or zip that the batch is named after."""
        return self.name.removeprefix(f"{self.batch.name}/")

    @property
    def table_type(self) -> str:
        return self.file_type or self.detected_type

    @property
    def is_pairable(self) -> bool:
        return self.role in (self.Role.TRANSCRIPT, self.Role.MEDIA)

    def open_stream(self) -> IO[bytes]:
        return default_storage.open(self.file.name) if self.file else Path(self.path).open("rb")

    def read_bytes(self) -> bytes:
        limits.check_size(self.size)
        with self.open_stream() as stream:
            return stream.read()


class ImportResult(models.Model):
    """One row of a batch's report: the effect of a file or sheet row on one recording."""

    class Result(models.TextChoices):
        CREATED = "created", "new"
        UPDATED = "updated", "updated"
        UNCHANGED = "unchanged", "unchanged"
        SKIPPED = "skipped", "skipped"
        FAILED = "failed", "not imported"

    NEWS_SUMMARY = "News stories"

    batch = models.ForeignKey(ImportBatch, models.CASCADE, related_name="results")
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="results")
    recording = models.ForeignKey(Recording, models.CASCADE, null=True, related_name="import_results")
    accession = models.TextField(blank=True)
    result = models.CharField(max_length=10, choices=Result)
    summary = models.TextField(blank=True, help_text="A summary of the content, or the error message.")
    notes = models.JSONField(default=list, help_text="Warnings about repaired, skipped or retained data.")
    snapshot = models.JSONField(default=dict, help_text="The replaced data, as `ImportSnapshot` JSON.")
    edit_checksum = models.CharField(
        max_length=16,
        blank=True,
        help_text="Detects edits made after the import. Empty if there is nothing to undo.",
    )

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.accession}: {self.get_result_display()}"

    @property
    def is_news(self) -> bool:
        """Whether the file contains news stories, which are not paired with a recording."""
        return self.upload.table_type == TableType.STORIES or self.summary == self.NEWS_SUMMARY


class SourceFile(models.Model):
    """An imported file, visible to staff only. Recordings from one file share its stored content."""

    recording = models.ForeignKey(Recording, models.CASCADE, related_name="source_files")
    batch = models.ForeignKey(ImportBatch, models.SET_NULL, null=True, related_name="source_files")
    name = models.TextField()
    file = models.FileField(upload_to=generate_storage_name, db_index=True)
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64, db_index=True)
    digests = models.JSONField(
        default=list, help_text="Digests of its values, to distinguish new data from staff edits."
    )
    file_type = models.CharField(
        max_length=10,
        choices=TABLE_TYPES,
        blank=True,
        help_text="The type that it was read as, if it is a table.",
    )
    is_extract = models.BooleanField(
        default=False, help_text="It contained a deleted recording, so only the other records are stored."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]
        constraints = [models.UniqueConstraint(fields=["recording", "sha256"], name="original_once")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_stored(self) -> bool:
        """False if the file contained a deleted recording and no extract could be made for this one."""
        return bool(self.file) and default_storage.exists(self.file.name or "")

    @property
    def download_name(self) -> str:
        return f"{self.name}.extract.jsonl" if self.is_extract else self.name
