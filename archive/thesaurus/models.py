"""Facets, terms, their labels and their hierarchical relations."""

import uuid
from typing import ClassVar

from django.db import models
from django.db.models import F, Q
from django.urls import reverse


class FacetManager(models.Manager["Facet"]):
    def ensure_defaults(self) -> None:
        for slug, name, limit in (("concept", "Concepts", 6), ("place", "Places", 4), ("name", "Names", 4)):
            self.get_or_create(slug=slug, defaults={"name": name, "max_suggestions": limit})


class Facet(models.Model):
    """A category of terms, such as places. Each facet has its own term list beside a segment."""

    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=100)
    max_suggestions = models.PositiveSmallIntegerField(
        default=4, help_text="Maximum suggestions per segment."
    )

    objects: ClassVar[FacetManager] = FacetManager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


def build_public_term_filter(prefix: str = "") -> Q:
    """Match the terms visible to non-staff users. `prefix` is the lookup path, such as "term__"."""
    return Q(**{f"{prefix}unlisted": False, f"{prefix}has_restricted_label": False})


class Term(models.Model):
    uri = models.TextField("URI", unique=True)
    label = models.TextField(help_text="The preferred label in the archive's language.")
    facet = models.ForeignKey(Facet, models.PROTECT, related_name="terms")
    scope_note = models.TextField(blank=True)
    scheme = models.TextField(blank=True)
    latitude = models.FloatField(null=True, blank=True)
    longitude = models.FloatField(null=True, blank=True)
    sensitive = models.BooleanField(default=False, help_text="Public only where it is confirmed.")
    barred = models.BooleanField(default=False, help_text="Excluded from suggestions.")
    unlisted = models.BooleanField(
        default=False, db_index=True, help_text="Visible only to staff until a public recording uses it."
    )
    is_drafted = models.BooleanField(
        default=False,
        editable=False,
        help_text="Derived from recordings; unlisted or deleted with the last of them.",
    )
    has_restricted_label = models.BooleanField(
        default=False, editable=False, help_text="An archive-wide name restriction matches one of its labels."
    )
    has_restricted_scope_note = models.BooleanField(
        default=False, editable=False, help_text="An archive-wide name restriction matches its scope note."
    )
    revision = models.PositiveIntegerField(default=0, editable=False, help_text="Incremented by each edit.")
    withdrawn = models.BooleanField(default=False)
    related = models.ManyToManyField("self", blank=True)
    replaced_by = models.ManyToManyField("self", symmetrical=False, blank=True, related_name="replaces")
    origin = models.UUIDField(
        null=True, blank=True, editable=False, help_text="Shared by the terms of one imported thesaurus."
    )
    edited_fields = models.JSONField(default=list, editable=False, help_text="Fields edited by staff.")

    class Meta:
        ordering = ["label"]
        indexes = [models.Index(fields=["label"])]

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return reverse("term", args=[self.pk])


class TermLabel(models.Model):
    class Kind(models.TextChoices):
        PREFERRED = "preferred"
        SYNONYM = "synonym"
        HIDDEN = "hidden"  # Matched in text, but never displayed.

    term = models.ForeignKey(Term, models.CASCADE, related_name="labels")
    text = models.TextField()
    language = models.CharField(max_length=35, blank=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.SYNONYM)

    def __str__(self) -> str:
        return self.text


class BroaderRelation(models.Model):
    class Hierarchy(models.TextChoices):
        BROADER = "broader"  # The source does not specify the relation type.
        PART_WHOLE = "part-whole"
        IS_A = "is-a"

    child = models.ForeignKey(Term, models.CASCADE, related_name="parent_links")
    parent = models.ForeignKey(Term, models.CASCADE, related_name="child_links")
    hierarchy = models.CharField(max_length=10, choices=Hierarchy, default=Hierarchy.BROADER)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["child", "parent", "hierarchy"], name="link_once"),
            models.CheckConstraint(condition=~Q(child=F("parent")), name="link_joins_two_terms"),
        ]

    def __str__(self) -> str:
        return f"{self.child} under {self.parent}"


class ThesaurusVersion(models.Model):
    """A single row whose `cache_key` changes with every write to the thesaurus."""

    cache_key = models.UUIDField(default=uuid.uuid4)

    def __str__(self) -> str:
        return str(self.cache_key)

    @classmethod
    def get_cache_key(cls) -> str:
        return str(cls.objects.values_list("cache_key", flat=True).first() or "")

    @classmethod
    def rotate_cache_key(cls) -> None:
        cls.objects.update_or_create(pk=1, defaults={"cache_key": uuid.uuid4()})
