"""API views for jobs, workers and schedules. All require the admin role."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response

from archive.accounts.permissions import get_authenticated_user
from archive.jobs import services
from archive.jobs.api.serializers import (
    JobDetailSerializer,
    JobSerializer,
    ScheduleSerializer,
    WorkerSerializer,
)
from archive.jobs.models import Job, Schedule, Worker


class JobList(generics.ListCreateAPIView[Job]):
    """List jobs, newest first, or start one on the whole archive, a collection or selected recordings."""

    serializer_class = JobSerializer
    queryset = Job.objects.all()

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = services.start_job(
            **serializer.validated_data, user=get_authenticated_user(self.request)
        )


class BaseJobView(generics.GenericAPIView[Job]):
    serializer_class = JobDetailSerializer
    queryset = Job.objects.all()


class JobDetail(BaseJobView, generics.RetrieveAPIView[Job]):
    """Return a job's progress and the error of each failed task."""


class JobCancel(BaseJobView):
    """Cancel a job. The results of completed tasks are kept."""

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        services.cancel_job(job := self.get_object())
        return Response(self.get_serializer(job).data)


class JobRetry(BaseJobView):
    """Requeue the failed and cancelled tasks of a job."""

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        services.retry_job(job := self.get_object())
        return Response(self.get_serializer(job).data)


class WorkerList(generics.ListAPIView[Worker]):
    """List the running workers."""

    serializer_class = WorkerSerializer

    def get_queryset(self) -> Any:
        return Worker.objects.filter_alive()


class BaseScheduleView(generics.GenericAPIView[Schedule]):
    serializer_class = ScheduleSerializer
    queryset = Schedule.objects.all()


class ScheduleList(BaseScheduleView, generics.ListCreateAPIView[Schedule]):
    """List or create schedules of recurring jobs."""


class ScheduleDetail(BaseScheduleView, generics.DestroyAPIView[Schedule]):
    """Delete a schedule."""
