"""The REST API of jobs, workers and schedules."""
