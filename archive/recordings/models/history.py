"""Bulk-change history for undo, tombstones of deleted recordings, and pending file deletions."""

import hashlib
import unicodedata

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.template.defaultfilters import pluralize
from django.utils import timezone

from archive.accounts.models import User


class BulkChange(models.Model):
    """One change to many recordings. Values are stored only in its items, which cascade on deletion."""

    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    field_names = models.JSONField(default=list)
    recording_count = models.PositiveIntegerField(help_text="How many recordings it changed.")
    collection_count = models.PositiveIntegerField(help_text="How many collections it changed.")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"bulk change {self.pk}"

    @property
    def field_labels(self) -> str:
        return ", ".join(name.replace("_", " ") for name in self.field_names)

    @property
    def target_summary(self) -> str:
        counts = {"recording": self.recording_count, "collection": self.collection_count}
        return " and ".join(f"{count} {noun}{pluralize(count)}" for noun, count in counts.items() if count)


class BulkChangeItem(models.Model):
    """The previous state of one field of one recording or collection."""

    bulk_change = models.ForeignKey(BulkChange, models.CASCADE, related_name="items")
    recording = models.ForeignKey(
        "recordings.Recording", models.CASCADE, null=True, related_name="bulk_items"
    )
    collection = models.ForeignKey(
        "recordings.Collection", models.CASCADE, null=True, related_name="bulk_items"
    )
    field_name = models.CharField(max_length=50)
    previous_value = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    previous_revision = models.PositiveIntegerField(help_text="The field's revision before the change.")
    revision = models.PositiveIntegerField(help_text="The field's revision that undo requires.")
    was_edited = models.BooleanField(default=False, help_text="The field was already in `edited_fields`.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(recording=None, collection__isnull=False)
                | Q(recording__isnull=False, collection=None),
                name="bulk_change_item_has_one_target",
            )
        ]

    def __str__(self) -> str:
        return f"{self.field_name} in {self.bulk_change}"


def compute_accession_digest(accession: str) -> str:
    """Hash an accession number, which may be a narrator's name. Case and Unicode form are ignored.

    The digest is stored, so this function must not change. It has no key: backups omit the secret key.
    """
    normalized = unicodedata.normalize("NFKC", accession).casefold()
    return hashlib.sha256(f"earmark accession\0{normalized}".encode(errors="surrogatepass")).hexdigest()


class Tombstone(models.Model):
    """The record of a deleted recording. It contains no identifying text."""

    class Reason(models.TextChoices):
        DELETED = "deleted", "Deleted by an archivist"
        IMPORT_UNDONE = "import-undone", "Its import was undone"

    recording_id = models.BigIntegerField(
        null=True, unique=True, help_text="Null if the deletion predates tombstones and no job named the id."
    )
    deleted_at = models.DateTimeField(default=timezone.now)
    reason = models.CharField(max_length=15, choices=Reason)
    was_public = models.BooleanField(help_text="Anonymous users could list the recording at some time.")
    accession_digest = models.CharField(max_length=64, db_index=True)

    def __str__(self) -> str:
        return f"deleted recording {self.recording_id}"


class PendingFileDeletion(models.Model):
    """A stored file to delete. The row is committed with the change that removes the file's references."""

    name = models.TextField()

    def __str__(self) -> str:
        return self.name


def is_deleted_accession(accession: str) -> bool:
    """Return whether an archivist deleted a recording with this number. An undone import does not count."""
    digest = compute_accession_digest(accession)
    return Tombstone.objects.filter(accession_digest=digest, reason=Tombstone.Reason.DELETED).exists()
