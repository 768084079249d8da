"""Serializers of recordings, collections and restrictions. Each returns only what the viewer may see."""

from functools import cached_property
from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from archive.accounts.models import Role, User, has_role
from archive.core.http import MAX_ID
from archive.recordings.models import (
    BulkChange,
    Collection,
    MediaPart,
    NameException,
    NameRestriction,
    Permission,
    Recording,
    Restriction,
)
from archive.recordings.redaction import Audience, RecordingContent, redact_collections, redact_recordings
from archive.recordings.selectors import select_assignable_users
from archive.recordings.services import metadata

LISTING_FIELDS = [
    "id",
    "url",
    "accession",
    "kind",
    "title",
    "narrator",
    "source",
    "date",
    "collection",
    "access",
    "sealed",
]
STAFF_ONLY_FIELDS = ["sealed_until", "readers", "review", "assignee", "revision"]
REVISION_HELP_TEXT = "Send the revision that you read to get 409 if a field that you set has changed since."


class PartSerializer(serializers.ModelSerializer[MediaPart]):
    url = serializers.SerializerMethodField()

    class Meta:
        model = MediaPart
        fields = ["id", "offset", "duration", "date", "video", "url"]

    def get_url(self, part: MediaPart) -> str:
        return reverse("media", args=[part.pk]) if part.file or part.path else part.url


class ChangeSerializer(serializers.ModelSerializer[Recording]):
    subjects = serializers.ListField(child=serializers.CharField(), required=False)
    keywords = serializers.ListField(child=serializers.CharField(), required=False)
    assignee = serializers.SlugRelatedField(
        "username", queryset=select_assignable_users(), required=False, allow_null=True
    )
    readers = serializers.SlugRelatedField("username", queryset=User.objects.all(), required=False, many=True)
    show_suggestions = serializers.BooleanField(
        required=False, write_only=True, help_text="Applies to the whole collection."
    )

    class Meta:
        model = Recording
        fields = [
            *metadata.DESCRIPTIVE_FIELDS,
            *metadata.ARCHIVIST_ONLY_FIELDS,
            *metadata.ACCESS_FIELDS,
            "readers",
            "show_suggestions",
        ]
        extra_kwargs = {"collection": {"required": False}}


class RecordingSerializer(ChangeSerializer):
    """A sealed recording has only its listing fields. Workflow fields are returned only to its staff."""

    url = serializers.CharField(source="get_absolute_url", read_only=True)
    parts = serializers.SerializerMethodField()
    revision = serializers.IntegerField(required=False, min_value=0, help_text=REVISION_HELP_TEXT)

    class Meta(ChangeSerializer.Meta):
        fields = list(
            dict.fromkeys(
                [
                    *LISTING_FIELDS,
                    *ChangeSerializer.Meta.fields,
                    "word_count",
                    "duration",
                    "parts",
                    "revision",
                ]
            )
        )
        read_only_fields = ["accession", "kind"]

    def list_instances(self) -> list[Recording]:
        instances: Any = self.parent.instance if self.parent else [self.instance]
        return list(instances)

    @cached_property
    def redacted_recordings(self) -> dict[int, Recording]:
        recordings = redact_recordings(self.context["request"].user, self.list_instances())
        return {recording.pk: recording for recording in recordings}

    @cached_property
    def ids_by_permission(self) -> dict[Permission, set[int]]:
        recordings = Recording.objects.filter(pk__in=self.redacted_recordings).order_by()
        viewer = self.context["request"].user
        return {
            permission: set(recordings.visible_to(viewer, permission).values_list("pk", flat=True))
            for permission in Permission
            if permission > Permission.LIST
        }

    @extend_schema_field(PartSerializer(many=True))
    def get_parts(self, recording: Recording) -> Any:
        if recording.pk not in self.ids_by_permission[Permission.PLAY_MEDIA] or not recording.parts.all():
            return []
        content = RecordingContent(
            recording, Audience.PUBLIC if recording.is_redacted_copy else Audience.STAFF
        )
        return PartSerializer(content.get_parts(self.context["request"].user), many=True).data

    def to_representation(self, instance: Recording) -> dict[str, Any]:
        fields = super().to_representation(self.redacted_recordings[instance.pk])
        if instance.pk not in self.ids_by_permission[Permission.READ]:
            empty_content: dict[str, Any] = {"word_count": 0, "duration": None, "parts": []}
            return {name: fields[name] for name in LISTING_FIELDS} | empty_content
        if instance.pk not in self.ids_by_permission[Permission.EDIT]:
            return {name: value for name, value in fields.items() if name not in STAFF_ONLY_FIELDS}
        return fields


class BulkSerializer(ChangeSerializer):
    recordings = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_ID),
        write_only=True,
        min_length=1,
        max_length=20_000,
    )
    dry_run = serializers.BooleanField(required=False, help_text="Return the counts, and change nothing.")
    revisions = serializers.DictField(
        child=serializers.IntegerField(min_value=0),
        required=False,
        help_text="From a dry run. Gives 409 if a field that you set has changed since.",
    )

    class Meta(ChangeSerializer.Meta):
        fields = ["recordings", "dry_run", "revisions", *ChangeSerializer.Meta.fields]

    def validate_revisions(self, revisions: dict[str, int]) -> dict[int, int]:
        id_field = serializers.IntegerField(min_value=1, max_value=MAX_ID)
        return {id_field.run_validation(pk): revision for pk, revision in revisions.items()}


class BulkChangePlanSerializer(serializers.Serializer[Any]):
    recording_count = serializers.IntegerField(help_text="How many recordings would change.")
    collection_count = serializers.IntegerField(help_text="How many collections would change.")
    unassigned_count = serializers.IntegerField(help_text="How many recordings would lose their assignee.")
    revisions = serializers.DictField(child=serializers.IntegerField(), help_text="By recording id.")


class BulkChangeSerializer(serializers.ModelSerializer[BulkChange]):
    user = serializers.CharField(source="user.username", read_only=True, allow_null=True)
    field_names = serializers.ListField(child=serializers.CharField(), read_only=True)

    class Meta:
        model = BulkChange
        fields = [
            "id",
            "user",
            "field_names",
            "recording_count",
            "collection_count",
            "created_at",
            "undone_at",
        ]


class CollectionSerializer(serializers.ModelSerializer[Collection]):
    indexers = serializers.SlugRelatedField(
        "username", queryset=User.objects.filter(role=Role.INDEXER), required=False, many=True
    )
    revision = serializers.IntegerField(required=False, min_value=0, help_text=REVISION_HELP_TEXT)

    class Meta:
        model = Collection
        fields = ["id", "name", "description", "show_suggestions", "segment_words", "indexers", "revision"]

    def to_representation(self, instance: Collection) -> dict[str, Any]:
        viewer = self.context["request"].user
        redacted = instance if instance.is_redacted_copy else redact_collections(viewer, [instance])[0]
        fields = super().to_representation(redacted)
        return fields if has_role(viewer, Role.INDEXER) else fields | {"indexers": []}

    def save(self, **kwargs: Any) -> Collection:
        self.instance = self.instance or Collection()
        metadata.save_collection(self.instance, self.context["request"].user, **self.validated_data)
        return self.instance


class RestrictionSerializer(serializers.ModelSerializer[Restriction]):
    adrift = serializers.BooleanField(
        source="is_unanchored",
        read_only=True,
        help_text="Its words were not found in a new transcript, so the whole transcript is withheld.",
    )
    revision = serializers.IntegerField(
        source="recording.revision",
        required=False,
        min_value=0,
        help_text="The recording revision that you read. Gives 409 if the transcript has changed since.",
    )

    class Meta:
        model = Restriction
        fields = [
            "id",
            "first_word",
            "end_word",
            "start",
            "end",
            "reason",
            "adrift",
            "name_restriction",
            "revision",
        ]
        read_only_fields = ["start", "end"]
        extra_kwargs = {name: {"required": True, "allow_null": False} for name in ("first_word", "end_word")}


class NameRestrictionSerializer(serializers.ModelSerializer[NameRestriction]):
    url = serializers.CharField(source="get_absolute_url", read_only=True)

    class Meta:
        model = NameRestriction
        fields = ["id", "url", "name", "pseudonym", "reason", "recording", "collection", "revision"]


class NameRestrictionUpdateSerializer(serializers.ModelSerializer[NameRestriction]):
    revision = serializers.IntegerField(required=False, help_text="The revision that you last read.")

    class Meta:
        model = NameRestriction
        fields = ["pseudonym", "reason", "revision"]


class NamePreviewSerializer(serializers.ModelSerializer[NameRestriction]):
    class Meta:
        model = NameRestriction
        fields = ["name", "recording", "collection"]


class NameMatchSerializer(serializers.Serializer[Any]):
    recording = serializers.IntegerField(source="recording.pk")
    revision = serializers.IntegerField(source="recording.revision", help_text="The recording's revision.")
    field = serializers.CharField()
    before = serializers.CharField()
    match = serializers.CharField()
    after = serializers.CharField()
    first_word = serializers.IntegerField(allow_null=True)
    end_word = serializers.IntegerField(allow_null=True)
    text = serializers.CharField(help_text="The whole value, for a match outside the transcript.")
    exception = serializers.IntegerField(allow_null=True, help_text="The exception that keeps it public.")


class NameExceptionSerializer(serializers.ModelSerializer[NameException]):
    revision = serializers.IntegerField(
        required=False, write_only=True, max_value=MAX_ID, help_text="The match's `revision`."
    )

    class Meta:
        model = NameException
        fields = ["id", "recording", "first_word", "end_word", "text", "revision"]
