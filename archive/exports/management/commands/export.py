"""`earmark export [ACCESSION...]`."""

import shutil
import sys
from pathlib import Path, PurePath
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db.models import QuerySet
from tqdm import tqdm

from archive.accounts.models import Role, User, Viewer
from archive.exports import services
from archive.formats.exceptions import FormatError
from archive.recordings.models import MediaPart, Recording
from archive.recordings.selectors import open_media_file


class Command(BaseCommand):
    help = "Export the whole archive, a collection, or recordings by accession number."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        add_argument = parser.add_argument
        add_argument("accessions", nargs="*", metavar="ACCESSION")
        add_argument(
            "--to",
            choices=[*services.FORMAT_LABELS, "skos"],
            default="jsonl",
            help="the format; skos is the thesaurus",
        )
        add_argument("--collection", metavar="NAME")
        add_argument(
            "--output",
            "-o",
            type=Path,
            metavar="DIRECTORY",
            help="write one file per recording instead of standard output",
        )
        add_argument(
            "--tapes", action="store_true", help="also copy audio and video files into the output directory"
        )
        add_argument(
            "--unredacted",
            action="store_true",
            help="include restricted passages and names; jsonl always has them, with its restrictions",
        )
        viewer_group = parser.add_mutually_exclusive_group()
        viewer_group.add_argument("--public", action="store_true", help="only what the public may see")
        viewer_group.add_argument("--user", metavar="NAME", help="only what this user may see")

    def handle(self, *, to: str, output: Path | None, unredacted: bool, **options: Any) -> None:
        if unredacted and options["public"]:
            raise CommandError("--unredacted cannot be combined with --public.")
        viewer = resolve_viewer(options["user"], public=options["public"])
        if to == "skos":
            write_file(services.export_thesaurus(viewer), output)
            return
        recordings = select_recordings(viewer, options["accessions"], options["collection"])
        recording_count, failure_count = recordings.count(), 0
        if not output and (options["tapes"] or (recording_count > 1 and to != "jsonl")):
            raise CommandError("This export has several files; specify a directory with --output.")
        files = services.export_recordings(recordings, viewer, to, settings.PUBLIC_URL, unredacted=unredacted)
        for recording, file in tqdm(
            files, "export", recording_count, disable=None if recording_count > 1 else True
        ):
            if isinstance(file, FormatError):
                failure_count += 1
                self.stderr.write(str(file))
                continue
            write_file(file, output)
            if output and options["tapes"]:
                parts = services.list_media_parts(recording, viewer, to, unredacted=unredacted)
                if parts is None:
                    self.stderr.write(
                        f"{file.name}: restricted, so its media is copied only with --unredacted."
                    )
                copy_media_files(parts or [], output / file.name.partition(".")[0])
        if failure_count:
            raise CommandError(f"{failure_count} of {recording_count} could not be written in that format.")


def resolve_viewer(name: str | None, *, public: bool) -> Viewer:
    if public:
        return AnonymousUser()
    if name is None:
        return User(role=Role.ADMIN)
    if user := User.objects.filter(username=name).first():
        return user
    raise CommandError(f"There is no user {name}.")


def select_recordings(viewer: Viewer, accessions: list[str], collection: str | None) -> QuerySet[Recording]:
    recordings = Recording.objects.visible_to(viewer)
    if collection is not None and not (recordings := recordings.filter(collection__name=collection)).exists():
        raise CommandError(f"There is nothing to export in a collection named {collection}.")
    if accessions:
        recordings = recordings.filter(accession__in=accessions)
        if missing := set(accessions) - set(recordings.values_list("accession", flat=True)):
            raise CommandError(
                f"There is no recording to export with accession number {', '.join(sorted(missing))}."
            )
    return recordings


def write_file(file: services.Download, output_directory: Path | None) -> None:
    if output_directory:
        output_directory.mkdir(parents=True, exist_ok=True)
        (output_directory / file.name).write_bytes(file.content)
    else:
        sys.stdout.buffer.write(file.content)


def copy_media_files(parts: list[MediaPart], output_directory: Path) -> None:
    """Copy each file under its original name. An import pairs it again by the name of `output_directory`."""
    for part in parts:
        output_directory.mkdir(exist_ok=True)
        name = PurePath(part.name or part.file.name or part.path).name
        with open_media_file(part) as source, (output_directory / name).open("wb") as destination:
            shutil.copyfileobj(source, destination)
