"""Serializers for batches, import results, source files and media links."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from archive.formats import limits
from archive.formats.readers import sheets
from archive.imports import selectors
from archive.imports.forms import OPTION_FIELDS, validate_http_url
from archive.imports.models import TABLE_TYPES, ImportBatch, ImportResult, SourceFile, Upload
from archive.imports.services import batches


class OneFileSerializer(serializers.ModelSerializer[ImportBatch]):
    file = serializers.FileField()

    class Meta:
        model = ImportBatch
        fields = ["file", *OPTION_FIELDS]


class FileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="A transcript, which replaces the current one, or a media file.")
    confirm_replacement = serializers.BooleanField(
        default=False, help_text="Needed if the file looks like a different interview, or a redacted copy."
    )
    revision = serializers.IntegerField(
        required=False, help_text="The recording's revision. Returns 409 if its transcript has changed since."
    )


class NewBatchSerializer(serializers.ModelSerializer[ImportBatch]):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)
    dry_run = serializers.BooleanField(default=False, help_text="Only write the report; import it later.")

    class Meta:
        model = ImportBatch
        fields = ["files", "dry_run", *OPTION_FIELDS]


class PairSerializer(serializers.Serializer[Any]):
    upload = serializers.IntegerField()
    accession = serializers.CharField(max_length=300, allow_blank=True)


class FileTypeSerializer(serializers.Serializer[Any]):
    upload = serializers.IntegerField()
    file_type = serializers.ChoiceField(
        list(TABLE_TYPES.items()), allow_blank=True, help_text="Blank to detect it."
    )


class BatchRevisionSerializer(serializers.Serializer[Any]):
    revision = serializers.IntegerField(
        required=False, help_text="The batch's revision. Returns 409 if the batch has changed since."
    )


class StartSerializer(BatchRevisionSerializer, serializers.ModelSerializer[ImportBatch]):
    dry_run = serializers.BooleanField(default=False)
    pairs = PairSerializer(many=True, required=False)
    file_types = FileTypeSerializer(many=True, required=False)
    columns = serializers.DictField(
        child=serializers.ChoiceField(list(sheets.FIELD_LABELS), allow_blank=True), required=False
    )

    class Meta:
        model = ImportBatch
        fields = ["dry_run", "revision", "pairs", "file_types", "columns", *OPTION_FIELDS]

    def validate_pairs(self, pairs: list[dict[str, Any]]) -> dict[int, str]:
        return {pair["upload"]: pair["accession"] for pair in pairs}

    def validate_file_types(self, file_types: list[dict[str, Any]]) -> dict[int, str]:
        return {item["upload"]: item["file_type"] for item in file_types}

    def validate_columns(self, columns: dict[str, str]) -> dict[str, str]:
        return {serializers.CharField().run_validation(column): field for column, field in columns.items()}


class UploadSerializer(serializers.ModelSerializer[Upload]):
    class Meta:
        model = Upload
        fields = ["id", "name", "role", "size", "accession", "detected_type", "file_type"]


class BatchSerializer(serializers.ModelSerializer[ImportBatch]):
    url = serializers.CharField(source="get_absolute_url", read_only=True)
    stage = serializers.ChoiceField(ImportBatch.State.choices, source="state", read_only=True)
    busy = serializers.BooleanField(source="is_busy", read_only=True, help_text="Poll until it is false.")
    created = serializers.DateTimeField(source="created_at", read_only=True)

    class Meta:
        model = ImportBatch
        fields = ["id", "url", "name", "stage", "busy", "revision", "job", "created", *OPTION_FIELDS]


class BatchDetailSerializer(BatchSerializer):
    uploads = UploadSerializer(many=True, read_only=True)
    tally = serializers.SerializerMethodField()
    columns = serializers.SerializerMethodField()
    job_errors = serializers.SerializerMethodField()

    class Meta(BatchSerializer.Meta):
        fields = [*BatchSerializer.Meta.fields, "tally", "columns", "uploads", "job_errors"]

    def get_tally(self, batch: ImportBatch) -> dict[str, int]:
        return selectors.count_results(batch)

    def get_columns(self, batch: ImportBatch) -> dict[str, str]:
        return batches.get_column_mapping(batch)

    @extend_schema_field(serializers.ListField(child=serializers.CharField()))
    def get_job_errors(self, batch: ImportBatch) -> list[str]:
        return [task.error for task in batch.job.failed_tasks] if batch.job else []


class OutcomeSerializer(serializers.ModelSerializer[ImportResult]):
    file = serializers.CharField(source="upload.name")
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = ImportResult
        fields = ["batch", "upload", "file", "accession", "recording", "result", "summary", "notes"]


class OriginalSerializer(serializers.ModelSerializer[SourceFile]):
    created = serializers.DateTimeField(source="created_at", read_only=True)
    is_kept = serializers.BooleanField(
        source="is_stored",
        read_only=True,
        help_text="False if deleting another recording removed the file.",
    )

    class Meta:
        model = SourceFile
        fields = ["id", "name", "size", "sha256", "batch", "created", "is_kept", "is_extract"]


class SharedFileSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(source="source_file.name")
    whole = serializers.BooleanField(
        source="is_retained", help_text="Whether it is retained as another recording's transcript."
    )
    kept_for = serializers.ListField(
        source="retaining_accessions",
        child=serializers.CharField(),
        help_text="The recordings that retain the file, or an extract of it.",
    )
    lost_to = serializers.ListField(
        source="losing_accessions",
        child=serializers.CharField(),
        help_text="The recordings that lose the file.",
    )


class WithdrawalSerializer(serializers.Serializer[Any]):
    shared_files = SharedFileSerializer(many=True)


class LinkedPartSerializer(serializers.Serializer[Any]):
    url = serializers.URLField(max_length=2000, validators=[validate_http_url])
    video = serializers.BooleanField(default=False)
    duration = serializers.IntegerField(
        required=False, help_text="In seconds.", min_value=0, max_value=limits.MAX_SECONDS
    )


class ListeningSerializer(serializers.Serializer[Any]):
    job = serializers.IntegerField(source="pk")
    kind = serializers.CharField()
