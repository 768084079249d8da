"""The entry point of `earmark` and `manage.py`. Django is imported only for commands that need it."""

import argparse
import gc
import os
import sys
from importlib import import_module

from archive.formats.exceptions import FormatError

ARCHIVE_COMMANDS = {
    "serve": "run the web server, workers and indexer (--demo for the invented demo)",
    "import": "import transcripts, recordings and stories from files or directories",
    "export": "export recordings as OHMS XML, WebVTT and other formats",
    "thesaurus": "import, draft or export the thesaurus",
    "job": "start a job: segment, train, label, detect, track, reindex, ...",
    "token": "print a new API token for a user",
    "password-link": "print a one-time link for setting a user's password",
    "worker": "run an additional worker",
    "backup": "back up the archive to one file",
    "restore": "restore a backup, on SQLite or PostgreSQL",
    "move": "copy this archive's database into PostgreSQL",
}
OFFLINE_COMMANDS = {
    "convert": "show what a transcript file is read as, or write it in another format",
    "classify": "rank thesaurus terms for each segment of a file",
    "segment": "find the boundaries of segments or stories",
    "detect": "group a stream of stories into topics",
    "track": "track topics through a stream of stories",
    "evaluate": "score output against reference labels with the papers' measures",
}
# These inspect the code or manage the schema themselves, so no migration runs before them.
COMMANDS_WITHOUT_MIGRATION = {
    "check",
    "help",
    "makemigrations",
    "migrate",
    "move",
    "restore",
    "showmigrations",
    "spectacular",
}


def build_usage() -> str:
    lines = ["usage: earmark COMMAND [--help]"]
    for heading, commands in (
        ("For the archive in EARMARK_HOME:", ARCHIVE_COMMANDS),
        ("For files, without an archive:", OFFLINE_COMMANDS),
    ):
        lines += ["", heading, *(f"  {name:<15}{summary}" for name, summary in commands.items())]
    return "\n".join([*lines, "", "Django's own commands work too; `earmark help` lists them."])


def run_offline_command(name: str, arguments: list[str]) -> None:
    command = import_module(f"archive.offline.{name}")
    parser = argparse.ArgumentParser(prog=f"earmark {name}", description=command.__doc__)
    command.add_arguments(parser)
    command.run_command(parser.parse_args(arguments))


def run_archive_command(name: str, arguments: list[str]) -> None:
    import django
    from django.core import management
    from django.core.exceptions import ImproperlyConfigured, ValidationError
    from django.db import OperationalError

    from archive.config import data_directory

    if name == "serve" and "--demo" in arguments:
        data_directory.switch_to_demo_directory()
    os.environ["DJANGO_SETTINGS_MODULE"] = "archive.config.settings"
    command = name.replace("-", "_")
    try:
        django.setup()
        if (
            command in management.get_commands()
            and name not in COMMANDS_WITHOUT_MIGRATION
            and not {"--help", "-h"} & {*arguments}
        ):
            from archive.config.upgrade import prepare_database

            prepare_database()
        management.execute_from_command_line(["earmark", command, *arguments])
    except ValidationError as error:
        sys.exit(f"earmark {name}: {' '.join(error.messages)}")
    except (ImproperlyConfigured, OperationalError) as error:
        sys.exit(f"earmark {name}: {error}")


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("--help", "-h"):
        print(build_usage())
        return
    # A transcript is many small acyclic objects, which the default threshold of 700 would scan repeatedly.
    gc.set_threshold(50_000)
    # Earmark parallelizes by process and thread itself; extra BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        (run_offline_command if name in OFFLINE_COMMANDS else run_archive_command)(name, arguments)
    except BrokenPipeError:  # Such as `earmark convert FILE | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (FormatError, OSError) as error:
        sys.exit(f"earmark {name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
