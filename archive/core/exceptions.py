"""Exceptions that control task retries and HTTP conflict responses."""


class RetryTask(Exception):
    """The task's input changed while it ran. The runner queues it again."""


class ConflictError(RetryTask):
    """The data that a write was based on has changed. A task is retried; a request gets HTTP 409."""


class TaskCancelled(Exception):
    """Raised by `Task.report_progress` if the task was cancelled or its lease was lost."""
