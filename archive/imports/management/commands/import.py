"""`earmark import PATH...`."""

from argparse import ArgumentTypeError
from pathlib import Path, PurePath
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db.models import Q
from tqdm import tqdm

from archive.formats.readers import sheets
from archive.imports import selectors
from archive.imports.models import TABLE_TYPES, ImportBatch, ImportResult
from archive.imports.services import batches, importer
from archive.imports.services import uploads as imports_uploads
from archive.imports.services.pairing import read_table_bytes
from archive.jobs.models import Worker
from archive.recordings.models import Access


def parse_column_mapping(text: str) -> tuple[str, str]:
    name, _, field = text.rpartition("=")
    if not name or (field and field not in sheets.FIELD_LABELS):
        raise ArgumentTypeError(
            f"expected COLUMN=FIELD, where FIELD is one of {', '.join(sheets.FIELD_LABELS)}"
        )
    return name, field


def parse_file_type(text: str) -> tuple[str, str]:
    name, _, file_type = text.rpartition("=")
    if not name or file_type not in TABLE_TYPES:
        raise ArgumentTypeError(f"expected FILE=TYPE, where TYPE is one of {', '.join(TABLE_TYPES)}")
    return name, file_type


def set_file_types(batch: ImportBatch, file_types: dict[str, str]) -> None:
    """Set `Upload.file_type` from `file_types`, which is keyed by file name or path suffix."""
    for name, file_type in file_types.items():
        path = PurePath(name).as_posix()
        uploads = batch.uploads.filter(
            Q(name=path) | Q(name__endswith=f"/{path}") | Q(path=Path(name).absolute())
        )
        if not uploads or any(read_table_bytes(upload) is None for upload in uploads):
            raise CommandError(f"--type: {name} is not a table among the files to import.")
        uploads.update(file_type=file_type)


class Command(BaseCommand):
    help = "Import transcripts, media, metadata sheets and news stories from files, directories or zips."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        add_argument = parser.add_argument
        add_argument("paths", nargs="+", type=Path, metavar="PATH")
        add_argument(
            "--public",
            action="store_true",
            help="publish new recordings, unless a file or sheet restricts them",
        )
        add_argument(
            "--show-suggestions",
            action="store_true",
            help="show their collection's automatic terms to readers",
        )
        add_argument("--collection", default="", metavar="NAME")
        add_argument(
            "--column",
            type=parse_column_mapping,
            action="append",
            default=[],
            metavar="COLUMN=FIELD",
            help="map a sheet's column",
        )
        add_argument(
            "--type",
            dest="file_types",
            type=parse_file_type,
            action="append",
            default=[],
            metavar="FILE=TYPE",
            help="read a table as sheet, transcript or stories",
        )
        add_argument(
            "--in-place", action="store_true", help="play media files from their paths without copying them"
        )
        add_argument("--broadcasts", action="store_true", help="these are news broadcasts, not interviews")
        add_argument("--dry-run", action="store_true", help="print the report and store nothing")

    def handle(self, *, paths: list[Path], dry_run: bool, **options: Any) -> None:
        batch = ImportBatch(
            name=batches.build_batch_name([path.resolve().name for path in paths]),
            state=ImportBatch.State.DRAFT if dry_run else ImportBatch.State.IMPORTING,
            collection=options["collection"].strip(),
            access=Access.PUBLIC if options["public"] else Access.STAFF,
            show_suggestions=options["show_suggestions"],
            broadcasts=options["broadcasts"],
            columns=dict(options["column"]),
        )
        batch.full_clean()
        batch.save()
        try:
            imports_uploads.add_local_paths(batch, paths, in_place=options["in_place"])
            set_file_types(batch, dict(options["file_types"]))
            with tqdm(
                desc="import", total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", disable=None
            ) as progress_bar:
                importer.import_batch(
                    batch, lambda completed, total: progress_bar.update(completed / total - progress_bar.n)
                )
            self.print_report(batch, verbose=dry_run or options["verbosity"] > 1)
        finally:
            if dry_run or not batch.results.exclude(recording=None).exists():
                batches.discard_batch(batch)

    def print_report(self, batch: ImportBatch, *, verbose: bool) -> None:
        results = batch.results.select_related("upload").defer("snapshot")
        if not results:
            raise CommandError("No files to import were found at the given paths.")
        for result in results:
            if result.result == ImportResult.Result.FAILED:
                self.stderr.write(result.summary)
            elif result.notes or verbose or result.result == ImportResult.Result.SKIPPED:
                self.stdout.write(f"{result.upload} → {result} ({result.summary})")
                self.stdout.write("".join(f"  {note}\n" for note in result.notes), ending="")
        self.stdout.write(
            selectors.format_result_counts(batch)
            + (". Dry run: nothing was stored." if batch.is_draft else ".")
        )
        counts = selectors.count_results(batch)
        if counts["created"] and not batch.is_draft and not Worker.objects.filter_alive():
            self.stdout.write(
                "They will be segmented and labelled by `earmark serve` or `earmark job label --wait`."
            )
        if counts["failed"]:
            raise CommandError(f"{selectors.format_count(counts['failed'], 'file')} could not be imported.")
