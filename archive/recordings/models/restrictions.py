"""Name restrictions, and the derived tables that determine which terms are visible outside staff."""

from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.urls import reverse

from archive.recordings.models.recordings import Collection, Passage, Recording, RecordingQuerySet
from archive.thesaurus.models import Term


class NameRestriction(models.Model):
    """A rule that redacts a name in one recording, one collection or, if both are null, everywhere."""

    name = models.CharField(max_length=200)
    pseudonym = models.CharField(max_length=100, blank=True, help_text="Shown in place of the name.")
    reason = models.TextField(blank=True, help_text="For staff only.")
    recording = models.ForeignKey(
        Recording, models.CASCADE, null=True, blank=True, related_name="name_restrictions"
    )
    collection = models.ForeignKey(
        Collection, models.CASCADE, null=True, blank=True, related_name="name_restrictions"
    )
    revision = models.PositiveIntegerField(default=0, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(
                condition=Q(recording=None) | Q(collection=None), name="name_restriction_has_one_scope"
            )
        ]

    def __str__(self) -> str:
        return f"name restriction {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("name-restriction", args=[self.pk])

    def applies_to(self, recording: Recording) -> bool:
        matches_recording = self.recording_id in (None, recording.pk)
        return matches_recording and self.collection_id in (None, recording.collection_id)

    def get_recordings(self) -> RecordingQuerySet:
        """Return the recordings in the rule's scope."""
        scope = {"pk": self.recording_id, "collection": self.collection_id}
        return Recording.objects.filter(**{name: pk for name, pk in scope.items() if pk})


class NameException(Passage):
    """A match that stays public: a word range of the transcript, or a metadata value (`text`)."""

    name_restriction = models.ForeignKey(NameRestriction, models.CASCADE, related_name="exceptions")
    text = models.TextField(blank=True, help_text="The whole metadata value or speaker label.")

    def __str__(self) -> str:
        return f"name exception {self.pk}"


class TermSource(models.Model):
    """A recording that uses, or once used, a drafted or unlisted term. `term_sources` maintains the rows."""

    term = models.ForeignKey(Term, models.CASCADE, related_name="sources", db_index=False)
    recording = models.ForeignKey(Recording, models.CASCADE, related_name="term_sources")
    transcript_phrase = models.TextField(blank=True, help_text="The spoken name that the term was made from.")
    is_current = models.BooleanField(default=False, help_text="The recording still uses the term.")
    is_public = models.BooleanField(default=False, help_text="An anonymous user can read that use.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["term", "recording"], name="unique_term_source")]

    def __str__(self) -> str:
        return f"term {self.term_id} in recording {self.recording_id}"


class RestrictedLabel(models.Model):
    """A term label that a name restriction matches. `term_restrictions` maintains the rows."""

    name_restriction = models.ForeignKey(NameRestriction, models.CASCADE, related_name="restricted_labels")
    term = models.ForeignKey(Term, models.CASCADE, related_name="restricted_labels")
    text = models.TextField()

    def __str__(self) -> str:
        return f"label of term {self.term_id} under name restriction {self.name_restriction_id}"


def build_restricted_label_filter(term_lookup: str, recording_lookup: str) -> Exists:
    """Match rows whose term has a label that a rule restricts in their recording, without an exception."""
    exceptions = NameException.objects.filter(
        name_restriction=OuterRef("name_restriction"),
        recording=OuterRef(OuterRef(recording_lookup)),
        text=OuterRef("text"),
    )
    in_scope = (
        Q(name_restriction__recording=None, name_restriction__collection=None)
        | Q(name_restriction__recording=OuterRef(recording_lookup))
        | Q(name_restriction__collection=OuterRef(f"{recording_lookup}__collection"))
    )
    return Exists(RestrictedLabel.objects.filter(in_scope, ~Exists(exceptions), term=OuterRef(term_lookup)))


def copy_restricted_labels(source_rule: NameRestriction, target_rule: NameRestriction) -> None:
    """Give `target_rule` the matches of `source_rule`, which restricts the same name."""
    target_rule.restricted_labels.all().delete()
    RestrictedLabel.objects.bulk_create(
        RestrictedLabel(name_restriction=target_rule, term_id=term_id, text=text)
        for term_id, text in source_rule.restricted_labels.values_list("term", "text")
    )
