"""Serializers of jobs, workers and schedules."""

from typing import Any

from django.conf import settings
from rest_framework import serializers

from archive.jobs import job_types
from archive.jobs.forms import get_collections
from archive.jobs.models import Job, Schedule, Task, Worker


class BaseJobSerializer(serializers.ModelSerializer[Any]):
    kind = serializers.ChoiceField(list(settings.JOB_KINDS))

    def validate_kind(self, kind: str) -> str:
        if not job_types.get_job_definition(kind).allow_manual_start:
            raise serializers.ValidationError(f"Jobs of type {kind} cannot be started manually.")
        return kind

    def validate_collection(self, pk: int | None) -> int | None:
        if pk is not None and not get_collections().filter(pk=pk).exists():
            raise serializers.ValidationError(f"Collection {pk} does not exist.")
        return pk


class FailureSerializer(serializers.ModelSerializer[Task]):
    class Meta:
        model = Task
        fields = ["item", "name", "error"]


class JobSerializer(BaseJobSerializer):
    recordings = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**62), required=False, allow_null=True
    )
    progress = serializers.FloatField(read_only=True)
    seconds_left = serializers.FloatField(read_only=True, allow_null=True)

    class Meta:
        model = Job
        read_only_fields = ["state", "total", "created", "started", "finished"]
        fields = ["id", "kind", "collection", "recordings", "progress", "seconds_left", *read_only_fields]
        extra_kwargs = {
            "total": {"source": "task_count"},
            "created": {"source": "created_at"},
            "started": {"source": "started_at"},
            "finished": {"source": "finished_at"},
        }


class JobDetailSerializer(JobSerializer):
    errors_by_item = FailureSerializer(source="failed_tasks", many=True, read_only=True)

    class Meta(JobSerializer.Meta):
        fields = [*JobSerializer.Meta.fields, "errors_by_item"]


class WorkerSerializer(serializers.ModelSerializer[Worker]):
    class Meta:
        model = Worker
        fields = ["name", "queue", "seen"]
        extra_kwargs = {"seen": {"source": "last_heartbeat_at"}}


class ScheduleSerializer(BaseJobSerializer):
    class Meta:
        model = Schedule
        fields = ["id", "kind", "collection", "hours", "due"]
        extra_kwargs = {"due": {"source": "next_run_at"}}
