"""App configuration."""

from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "archive.imports"
    label = "transfer"  # Table names and backups contain this label.
