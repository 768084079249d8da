from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.urls import get_resolver
from django.utils import timezone

from archive.core.exceptions import ConflictError, RetryTask
from archive.jobs import foreground, job_types, runner, worker
from archive.jobs import services as jobs_services
from archive.jobs.models import Job, Queue, Schedule, Task, Worker
from tests.support.factories import make_client

pytestmark = pytest.mark.django_db


@pytest.fixture
def task_log(monkeypatch, settings):
    """Register the job types `parallel` and `serial`, and return the log of their completed tasks.

    `task_log.handlers` maps an item id to a function that is called before its task completes.
    """

    class TaskLog(list):
        handlers = {}

    def run_task(task):
        task_log.handlers.get(task.item, lambda task: None)(task)
        task_log.append((task.job.kind, task.item))

    def plan_tasks(job):
        return [(item, f"item {item}") for item in job.recordings or (1, 2, 3)]

    get_resolver().check()  # Serializers read the job types at import, so load them before patching.
    task_log = TaskLog()
    definitions = {
        "parallel": job_types.JobDefinition("Parallel job", run_task, plan_tasks),
        "serial": job_types.JobDefinition("Serial job", run_task, plan_tasks, is_serial=True),
    }
    monkeypatch.setattr(job_types, "get_job_definition", definitions.__getitem__)
    settings.JOB_KINDS = dict.fromkeys(definitions)
    return task_log


def build_failing_handler(error):
    def raise_error(task):
        raise error

    return raise_error


def run_to_completion(job):
    foreground.wait_for_jobs(quiet=True)
    job.refresh_from_db()
    return job


def expire_leases():
    Task.objects.update(expires=timezone.now() - timedelta(seconds=1))
    runner.requeue_expired_tasks()


def test_retry_requeues_only_failed_tasks(task_log):
    task_log.handlers[2] = build_failing_handler(ValidationError("No transcript."))
    job = run_to_completion(jobs_services.start_job("parallel"))
    assert (job.state, [(task.name, task.error) for task in job.failed_tasks]) == (
        "failed",
        [("item 2", "No transcript.")],
    )
    del task_log.handlers[2]
    jobs_services.retry_job(job)
    assert run_to_completion(job).state == "done"
    assert [item for _, item in task_log] == [1, 3, 2]


def test_next_job_runs_on_same_recordings(task_log):
    run_to_completion(jobs_services.start_job("parallel", recordings=[7], next_job_types=["serial"]))
    assert task_log == [("parallel", 7), ("serial", 7)]


def test_upload_queue_runs_first_in_order_of_task_count(task_log):
    jobs_services.start_job("parallel", recordings=[1, 2])
    jobs_services.start_job("parallel", recordings=[3, 4], queue=Queue.UPLOADS)
    jobs_services.start_job("parallel", recordings=[5], queue=Queue.UPLOADS)
    while runner.run_next_task():
        pass
    assert [item for _, item in task_log] == [5, 3, 4, 1, 2]


def test_serial_tasks_do_not_run_concurrently(task_log):
    jobs_services.start_job("serial")
    jobs_services.start_job("serial")
    assert runner.claim_task(Queue.values).item == 1
    assert runner.claim_task(Queue.values) is None


def test_expired_lease_requeues_task_and_invalidates_token(task_log):
    job = jobs_services.start_job("parallel", recordings=[1])
    expired_task = runner.claim_task(Queue.values)
    expire_leases()
    runner.claim_task(Queue.values)
    assert not expired_task.select_leased_row().exists()
    expire_leases()
    assert run_to_completion(job).state == "done"


def test_task_fails_after_max_attempts(task_log):
    job = jobs_services.start_job("parallel")
    for _ in range(runner.MAX_ATTEMPTS):
        assert runner.claim_task(Queue.values).item == 1
        expire_leases()
    assert [task.item for task in run_to_completion(job).failed_tasks] == [1]
    assert [item for _, item in task_log] == [2, 3]


def test_retry_task_exception_requeues_task(task_log):
    def request_retry_once(task):
        del task_log.handlers[1]
        raise RetryTask

    task_log.handlers[1] = request_retry_once
    assert run_to_completion(jobs_services.start_job("parallel", recordings=[1])).state == "done"
    assert task_log == [("parallel", 1)]


def test_conflict_is_retried_without_limit_after_delay(task_log, monkeypatch):
    monkeypatch.setattr(runner, "CONFLICT_RETRY_DELAY", timedelta(hours=1))
    task_log.handlers[1] = build_failing_handler(ConflictError("The revision is stale."))
    job = jobs_services.start_job("parallel", recordings=[1, 2])
    assert [runner.run_next_task() for _ in range(3)] == [True, True, False]
    assert task_log == [("parallel", 2)]
    for _ in range(2 * runner.MAX_ATTEMPTS):
        assert not runner.select_runnable_jobs(Queue.values).exists()
        job.tasks.update(retry_at=timezone.now())
        assert [runner.run_next_task() for _ in range(2)] == [True, False]
    del task_log.handlers[1]
    job.tasks.update(retry_at=timezone.now())
    assert run_to_completion(job).state == "done"


def test_cancel_stops_running_task_and_skips_next_job(task_log):
    def cancel_and_report(task):
        jobs_services.cancel_job(task.job)
        task.report_progress(1, 2)

    task_log.handlers[2] = cancel_and_report
    assert (
        run_to_completion(jobs_services.start_job("parallel", next_job_types=["serial"])).state == "cancelled"
    )
    assert task_log == [("parallel", 1)]


def test_job_progress_includes_running_task(task_log):
    job = jobs_services.start_job("parallel", recordings=[1, 2])
    runner.run_next_task()
    runner.claim_task(Queue.values).report_progress(1, 2)
    assert job.progress == 0.75


def test_overdue_schedule_runs_once_and_keeps_time_of_day(task_log):
    next_run_at = timezone.now() - timedelta(days=3, hours=1)
    Schedule.objects.create(kind="parallel", next_run_at=next_run_at)
    worker.start_scheduled_jobs()
    worker.start_scheduled_jobs()
    assert Job.objects.count() == 1
    assert Schedule.objects.get().next_run_at == next_run_at + timedelta(days=4)


def test_job_command_runs_pending_jobs_first_and_reports_failure(task_log):
    jobs_services.start_job("parallel", recordings=[9], next_job_types=["serial"], queue=Queue.UPLOADS)
    task_log.handlers[3] = build_failing_handler(OSError("No space left on device"))
    with pytest.raises(CommandError, match="failed"):
        call_command("job", "parallel", "--wait")
    assert task_log == [("parallel", 9), ("serial", 9), ("parallel", 1), ("parallel", 2)]


def test_job_list_shows_time_since_last_heartbeat(task_log, admin):
    Worker.objects.create(name="old", last_heartbeat_at=timezone.now() - timedelta(hours=3))
    assert "last heartbeat was 3\xa0hours ago" in make_client(admin).get("/jobs/").text
    Worker.objects.create(name="new", last_heartbeat_at=timezone.now())
    assert "No worker" not in make_client(admin).get("/jobs/").text
