"""Routes of the jobs pages and API."""

from django.urls import path

from archive.jobs import views

urlpatterns = [
    path("jobs/", views.job_list, name="jobs"),
    path("jobs/<int:pk>/", views.job_detail, name="job"),
    path("jobs/<int:pk>/cancel/", views.cancel_job, name="job-cancel"),
    path("jobs/<int:pk>/retry/", views.retry_job, name="job-retry"),
    path("schedules/", views.create_schedule, name="schedule"),
    path("schedules/<int:pk>/delete/", views.delete_schedule, name="unschedule"),
]
