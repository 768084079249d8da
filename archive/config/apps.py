"""App configuration, which loads the Celery application at start-up."""

from importlib import import_module

from django.apps import AppConfig


class ProjectConfig(AppConfig):
    name = "archive.config"

    def ready(self) -> None:
        import_module("archive.config.celery")
