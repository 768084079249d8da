from archive.jobs import services as jobs_services
from archive.jobs.models import Schedule
from tests.authorization.routes.route import Route


def create_job(route_fixtures):
    return [jobs_services.start_job("segment").pk]


def create_cancelled_job(route_fixtures):
    jobs_services.cancel_job(cancelled_job := jobs_services.start_job("segment"))
    return [cancelled_job.pk]


def create_schedule(route_fixtures):
    return [Schedule.objects.create(kind="label").pk]


def build_api_data(route_fixtures):
    return {"kind": "segment", "hours": 24, "due": "2030-01-01T03:00"}


def build_form_data(route_fixtures):
    return {"kind": "segment", "hours": 24, "next_run_at": "2030-01-01T03:00"}


ROUTES = [
    *(Route(name, "admin", "post", data=build_form_data) for name in ("jobs", "schedule")),
    *(Route(name, "admin") for name in ("jobs", "api:jobs", "api:workers", "api:schedules")),
    *(Route(name, "admin", "post", data=build_api_data) for name in ("api:jobs", "api:schedules")),
    *(Route(name, "admin", args=create_job) for name in ("job", "api:job")),
    *(Route(name, "admin", "post", create_job) for name in ("job-cancel", "api:job-cancel")),
    *(Route(name, "admin", "post", create_cancelled_job) for name in ("job-retry", "api:job-retry")),
    Route("unschedule", "admin", "post", create_schedule),
    Route("api:schedule", "admin", "delete", create_schedule),
]
