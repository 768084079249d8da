"""API routes of jobs, workers and schedules."""

from django.urls import path

from archive.jobs.api import views

urlpatterns = [
    path("jobs/", views.JobList.as_view(), name="jobs"),
    path("jobs/<int:pk>/", views.JobDetail.as_view(), name="job"),
    path("jobs/<int:pk>/cancel/", views.JobCancel.as_view(), name="job-cancel"),
    path("jobs/<int:pk>/retry/", views.JobRetry.as_view(), name="job-retry"),
    path("workers/", views.WorkerList.as_view(), name="workers"),
    path("schedules/", views.ScheduleList.as_view(), name="schedules"),
    path("schedules/<int:pk>/", views.ScheduleDetail.as_view(), name="schedule"),
]
